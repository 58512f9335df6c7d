//! The `models` command, without a network.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{assert_contains, fails, fixture, load, postedit, succeeds};

#[test]
fn the_list_shows_the_built_in_models_and_a_pairs_models() {
    let home = TempDir::new().unwrap();
    let local = succeeds(postedit(home.path()).arg("models"));
    assert_eq!(local.lines().count(), 3, "{local}");
    assert_contains(&local, "multilingual-qe");
    assert_contains(&local, "wiki-en-de");

    let arguments = ["models", "list", "--from", "ko", "--to", "en", "--json"];
    let rows: Value =
        serde_json::from_str(&succeeds(postedit(home.path()).args(arguments))).unwrap();
    assert_eq!(rows[0]["model"], "Helsinki-NLP/opus-mt-ko-en");
    assert_eq!(rows[0]["place"], "hub");
}

#[test]
fn inspect_shows_languages_and_settings() {
    let home = TempDir::new().unwrap();
    let inspect =
        |name| succeeds(postedit(home.path()).args(["models", "inspect"]).arg(fixture(name)));
    assert_contains(&inspect("marian"), "eng to nld, deu");
    assert_contains(&inspect("t5-editor"), "t5 with a LoRA adapter");
    assert_contains(&inspect("t5-editor"), "{src} <extra_id_0> {mt}");
}

#[test]
fn an_exported_editor_holds_its_base_and_can_be_moved() {
    let home = TempDir::new().unwrap();
    let export = |folder| {
        let mut command = postedit(home.path());
        command.args(["models", "export", "-o", folder]).arg(fixture("t5-editor"));
        command
    };
    succeeds(&mut export("first"));
    assert_contains(&fails(&mut export("first")), "not a new or empty folder");

    let moved = home.path().join("moved");
    fs::rename(home.path().join("first"), &moved).unwrap();
    assert_eq!(load(&moved).transformer, load(&fixture("t5-editor")).transformer);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
    for (file, original) in [
        ("base/model.safetensors", "t5/model.safetensors"),
        ("adapter_model.safetensors", "t5-editor/adapter_model.safetensors"),
        ("editor.json", "t5-editor/editor.json"),
    ] {
        assert!(fs::read(moved.join(file)).unwrap() == fs::read(fixture(original)).unwrap());
    }
}

#[test]
fn remove_never_deletes_a_folder_of_the_users() {
    let home = TempDir::new().unwrap();
    fs::create_dir_all(home.path().join("my/model")).unwrap();
    for name in ["my/model", "my", "../hub", "."] {
        let message = fails(postedit(home.path()).args(["models", "remove", name]));
        assert_contains(&message, "is not in the cache");
    }
    assert!(home.path().join("my/model").is_dir());
}

#[test]
fn offline_an_absent_model_is_an_error() {
    let home = TempDir::new().unwrap();
    let message = fails(postedit(home.path()).args(["models", "pull", "t5-small"]));
    assert_contains(&message, "google-t5/t5-small is not a folder");
    assert_contains(&message, "downloads are switched off");
}
