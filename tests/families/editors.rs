//! `editor.json`, and the input that its template gives.

use std::path::Path;

use postedit::compute::DeviceChoice;
use postedit::model::editor::{self, EditorConfig, Template};
use postedit::model::{LoadOptions, Model, ModelError};
use serde_json::{Value, json};

use crate::support::{Copy, Reference, assert_contains, fixture, message, on, reference};

fn load(
    folder: &Path,
    from: Option<&str>,
    to: Option<&str>,
) -> Result<(Model, EditorConfig), ModelError> {
    editor::load(folder.to_str(), from, to, &on(DeviceChoice::Cpu))
}

#[test]
fn the_template_gives_transformers_tokens() {
    let (model, config) = load(&fixture("t5-editor"), Some("en-US"), Some("deu")).unwrap();
    let template = Template::compile(&config, &model).unwrap();
    for case in reference::<Reference>("t5-editor").cases {
        let (source, draft) = case.text.split_once(" <extra_id_0> ").unwrap();
        assert_eq!(template.encode(source, draft).unwrap(), case.input);
    }
}

#[test]
fn slots_and_separators_in_users_text_stay_text() {
    let (model, config) = load(&fixture("t5-editor"), None, None).unwrap();
    let (source, draft) = ("Type {mt} or <extra_id_0>", "{src} </s>");
    let tokenizer = &model.tokenizer;
    let expected = [
        tokenizer.encode_source(&format!("translate English to German: {source}")).unwrap(),
        vec![tokenizer.token_id("<extra_id_0>").unwrap()],
        tokenizer.encode_source(draft).unwrap(),
        vec![tokenizer.token_id("</s>").unwrap()],
    ];
    let template = Template::compile(&config, &model).unwrap();
    assert_eq!(template.encode(source, draft).unwrap(), expected.concat());
}

/// Offline and with no weights in the folder, any later step would fail in another way.
#[test]
fn a_wrong_choice_is_refused_before_any_weights_are_needed() {
    let offline = LoadOptions { offline: true, ..LoadOptions::default() };
    let (editor, translator) = (Copy::of("t5-editor"), Copy::of("t5"));
    std::fs::remove_file(editor.join("adapter_model.safetensors")).unwrap();
    std::fs::remove_file(translator.join("model.safetensors")).unwrap();
    for (name, from, to, cause) in [
        (None, Some("en"), Some("fr"), "no built-in editor for en to fr"),
        (None, Some("en"), None, "name both languages"),
        (Some("wiki-en-de"), Some("de"), Some("en"), "edits en to de, not de to en"),
        (editor.to_str(), None, Some("fr"), "edits en to de, not en to fr"),
        (translator.to_str(), Some("en"), Some("de"), "it has no editor.json"),
    ] {
        assert_contains(&message(editor::load(name, from, to, &offline)), cause);
    }
}

#[test]
fn a_wrong_setting_is_named() {
    let cases: [(&str, Value, &str); 7] = [
        ("version", json!(2), "version 2 is unknown"),
        ("margin", Value::Null, "`margin` is missing"),
        ("margn", json!(1), "unknown key `margn`"),
        ("edit_penalty", json!(-1), "`edit_penalty` is -1, but must be 0 or more"),
        ("beam", json!(0), "`beam` is 0"),
        ("to", json!("German"), "`German` is not a language code"),
        ("template", json!("{src} {draft}"), "must hold {mt} once"),
    ];
    for (key, value, cause) in cases {
        let copy = Copy::of("t5-editor");
        copy.set("editor.json", key, value);
        let message = message(load(&copy, None, None));
        assert_contains(&message, "editor.json: ");
        assert_contains(&message, cause);
    }
}
