//! Models whose files are missing, cut off or at odds with each other.

use std::fs;

use postedit::compute::DeviceChoice;
use postedit::model::Model;
use serde_json::{Value, json};

use crate::support::{Copy, assert_contains, fixture, load, load_error, on};

#[test]
fn a_missing_file_is_named() {
    for (name, file, cause) in [
        ("t5", "config.json", "has no config.json"),
        ("t5", "model.safetensors", "has no weights (model.safetensors or "),
        ("t5", "tokenizer.json", "has no tokeniser (tokenizer.json or spiece.model)"),
        ("marian", "target.spm", "has no target.spm"),
        ("nllb", "pytorch_model-2-of-2.bin", "has no pytorch_model-2-of-2.bin"),
        ("t5-editor", "adapter_model.safetensors", "has no weights (adapter_model"),
    ] {
        let copy = Copy::of(name);
        fs::remove_file(copy.join(file)).unwrap();
        assert_contains(&load_error(&copy), cause);
    }
}

#[test]
fn a_truncated_file_is_named() {
    for (name, original, file) in [
        ("t5", "model.safetensors", "model.safetensors"),
        ("t5", "tokenizer.json", "tokenizer.json"),
        ("t5", "config.json", "config.json"),
        ("t5-editor", "adapter_model.safetensors", "adapter_model.safetensors"),
        ("marian", "pytorch_model.bin", "pytorch_model.bin"),
        ("marian", "legacy.bin", "pytorch_model.bin"),
        ("marian", "source.spm", "source.spm"),
    ] {
        let copy = Copy::of(name);
        let bytes = fs::read(copy.join(original)).unwrap();
        for length in [0, 5, 100, bytes.len() / 2, bytes.len() - 3] {
            fs::write(copy.join(file), &bytes[..length]).unwrap();
            assert_contains(&load_error(&copy), &format!("{file}: "));
        }
    }
}

#[test]
fn a_git_lfs_pointer_is_recognised() {
    for (name, file) in [("t5", "model.safetensors"), ("marian", "pytorch_model.bin")] {
        let copy = Copy::of(name);
        fs::write(copy.join(file), "version https://git-lfs.github.com/spec/v1\nsize 1\n").unwrap();
        assert_contains(&load_error(&copy), "Git LFS pointer");
    }
}

#[test]
fn a_missing_tensor_is_never_replaced_by_another() {
    for (name, tensor) in [("madlad", "lm_head.weight"), ("bart", "encoder.layers.0.fc1.bias")] {
        let copy = Copy::of(name);
        copy.rename_tensor("model.safetensors", tensor, &tensor.to_uppercase());
        assert_contains(&load_error(&copy), &format!("tensor `{tensor}` is missing"));
    }
}

#[test]
fn a_setting_that_is_wrong_or_unsupported_is_named() {
    let (config, adapter) = ("config.json", "adapter_config.json");
    let cases: [(&str, &str, &str, Value, &str); 17] = [
        ("t5", config, "model_type", json!("gpt2"), "unknown architecture `gpt2`"),
        ("t5", config, "d_ff", json!(36), "is [32, 16], but the settings imply [36, 16]"),
        ("t5", config, "d_model", json!(18), "not a multiple of 4"),
        ("t5", config, "num_layers", json!(0), "`num_layers` is 0"),
        ("t5", config, "num_layers", json!(1), "settings do not account for"),
        ("t5", config, "num_heads", json!("three"), "`num_heads`: invalid type"),
        ("t5", config, "quantization_config", json!({"bits": 4}), "`quantization_config`"),
        ("t5", "tokenizer_config.json", "tokenizer_class", json!("ByT5Tokenizer"), "ByT5"),
        ("t5", "generation_config.json", "penalty_alpha", json!(0.6), "`penalty_alpha` = 0.6"),
        ("marian", config, "activation_function", json!("mish"), "the activation `mish`"),
        ("marian", "vocab.json", "extra", json!(9999), "token `extra` has id 9999"),
        ("bert", config, "position_embedding_type", json!("relative_key"), "relative_key"),
        ("t5-editor", adapter, "use_dora", json!(true), "`use_dora` = true is not supported"),
        ("t5-editor", adapter, "modules_to_save", json!(["lm_head"]), "`modules_to_save`"),
        ("t5-editor", adapter, "init_lora_weights", json!("pissa"), "pissa"),
        ("t5-editor", adapter, "r", json!(4), "is [2, 16], but the settings imply [4, 16]"),
        ("t5-editor", adapter, "base_model_name_or_path", json!("../gone"), "no folder `../gone`"),
    ];
    for (name, file, key, value, cause) in cases {
        let copy = Copy::of(name);
        copy.set(file, key, value);
        assert_contains(&load_error(&copy), cause);
    }
}

#[test]
fn an_adapter_for_another_model_is_refused() {
    let copy = Copy::of("t5-editor");
    copy.set("adapter_config.json", "base_model_name_or_path", fixture("bart").to_str());
    assert_contains(&load_error(&copy), "adapts no attention or feed-forward layer");
}

#[test]
fn a_shard_outside_the_folder_is_refused() {
    let copy = Copy::of("mt5");
    copy.edit("model.safetensors.index.json", |index| index["weight_map"]["x"] = json!("../x"));
    assert_contains(&load_error(&copy), "`../x` is not a file name");
}

#[test]
fn a_mistyped_folder_is_reported_as_a_folder() {
    assert_contains(&load_error(&fixture("t6")), "there is no folder");
    assert_eq!(load_error("tests/t6".as_ref()), "there is no folder `tests/t6`");
    assert_contains(&load_error(&fixture("t5/config.json")), "is a file; name the model's folder");
}

#[test]
fn settings_may_have_a_byte_order_mark_and_windows_line_ends() {
    let copy = Copy::of("t5");
    let text = fs::read_to_string(copy.join("config.json")).unwrap();
    fs::write(copy.join("config.json"), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(load(&copy).transformer, load(&fixture("t5")).transformer);
}

#[test]
fn flipped_bytes_give_an_error_or_a_model_but_no_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut errors = 0;
    for (name, file) in [
        ("t5", "model.safetensors"),
        ("t5", "config.json"),
        ("t5", "tokenizer.json"),
        ("m2m100", "pytorch_model.bin"),
        ("m2m100", "sentencepiece.bpe.model"),
        ("nllb", "tokenizer.json"),
    ] {
        let copy = Copy::of(name);
        let original = fs::read(copy.join(file)).unwrap();
        for _ in 0..25 {
            let mut bytes = original.clone();
            bytes[random.usize(..original.len().min(5000))] ^= 1 << random.u8(..7);
            fs::write(copy.join(file), bytes).unwrap();
            match Model::load(copy.to_str().unwrap(), &on(DeviceChoice::Cpu)) {
                Ok(model) => drop(model.tokenizer.encode_source("ﬁne 25 m²")),
                Err(_) => errors += 1,
            }
        }
    }
    assert!(errors > 0);
}
