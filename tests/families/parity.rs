//! Logits, hidden states, and greedy and beam output against Transformers'.

use std::fs;

use postedit::compute::{self, ComputeError, DeviceChoice};
use postedit::model::EncoderInput;
use postedit::model::Model;
use postedit::model::network::{Input, Member, Reader, Reading};
use postedit::search::Settings;
use postedit::tasks::engine::{Generator, Request};
use serde_json::{Value, json};

use crate::support::{Copy, Reference, TINY, fixture, load, on, reference};
use crate::tokenizers::assert_tokens;

/// The largest difference from a reference, as a share of the reference's largest number.
const TOLERANCE: f32 = 1e-4;

fn generator(model: Model, reference: &Reference) -> Generator {
    let (from, to) = (reference.from.as_deref(), reference.to.as_deref());
    let mut generator = Generator::new(vec![model], from, to).unwrap();
    generator.parse_special_tokens = true;
    generator
}

fn error_of(rows: &[Vec<f32>], reference: &Reference) -> f32 {
    let sample = &reference.output;
    assert_eq!(rows.len(), sample.rows.last().unwrap() + 1);
    let (mut difference, mut largest) = (0f32, 0f32);
    for (&row, expected) in sample.rows.iter().zip(&sample.values) {
        let actual = rows[row].iter().step_by(sample.column_step);
        assert_eq!(actual.len(), expected.len());
        for (actual, expected) in actual.zip(expected) {
            assert!(actual.is_finite());
            difference = difference.max((actual - expected).abs());
            largest = largest.max(expected.abs());
        }
    }
    difference / largest
}

fn logits_error(generator: &mut Generator, reference: &Reference) -> f32 {
    let pair = (reference.input.clone(), reference.second_input.clone());
    error_of(&generator.force(&[pair], Reading::WholeRows).unwrap()[0].rows, reference)
}

fn states_error(model: Model, reference: &Reference) -> f32 {
    let width = model.transformer.encoders[0].width;
    let mut reader =
        Reader::new(Member { executor: model.executor, transformer: model.transformer });
    let (tokens, token_types) = (reference.input.clone(), reference.second_input.clone());
    let input = Input { sequences: vec![EncoderInput { tokens, token_types }], second: Vec::new() };
    let states = reader.read(&[input], &mut |_| {}).unwrap();
    error_of(&states[0].chunks(width).map(<[f32]>::to_vec).collect::<Vec<_>>(), reference)
}

fn output_error(model: Model, reference: &Reference) -> f32 {
    match reference.pair {
        Some(_) => states_error(model, reference),
        None => logits_error(&mut generator(model, reference), reference),
    }
}

fn assert_parity(name: &str, model: Model) {
    let reference: Reference = reference(name);
    assert_tokens(name, &model.tokenizer, &reference);
    let error = match reference.pair {
        Some(_) => states_error(model, &reference),
        None => logits_error(&mut assert_searches(name, model, &reference), &reference),
    };
    println!("{name}: relative error {error:.1e}");
    assert!(error < TOLERANCE, "{name}: relative error {error}");
}

fn assert_searches(name: &str, model: Model, reference: &Reference) -> Generator {
    let direction = model.direction(reference.from.as_deref(), reference.to.as_deref()).unwrap();
    let opening = [&[direction.decoder_start][..], &direction.forced].concat();
    let end = model.generation.end_tokens[0];
    let mut generator = generator(model, reference);
    for case in &reference.cases {
        assert_eq!(generator.encoder().encode(&case.text).unwrap(), case.input, "{name}");
    }
    for beam in [1, 4] {
        let settings =
            Settings { beam, max_tokens: reference.max_new_tokens, ..generator.settings() };
        let requests: Vec<Request> =
            reference.cases.iter().map(|case| Request::new(&case.text, &settings)).collect();
        let translations = generator.generate(&requests, &mut |_| {}).unwrap();
        for (case, found) in reference.cases.iter().zip(translations) {
            let expected = if beam == 1 { &case.greedy } else { &case.beam };
            let expected = expected.strip_suffix(&[end]).unwrap_or(expected);
            let actual = [&opening[..], &found[0].tokens].concat();
            assert_eq!(actual, expected, "{name}, beam {beam}: {}", case.text);
        }
    }
    generator
}

fn assert_tiny_models(device: DeviceChoice) {
    for name in TINY {
        assert_parity(name, Model::load(fixture(name).to_str().unwrap(), &on(device)).unwrap());
    }
}

#[test]
fn tiny_models_match_transformers_on_the_cpu() {
    assert_tiny_models(DeviceChoice::Cpu);
}

#[test]
fn tiny_models_match_transformers_through_wgsl() {
    match compute::open(DeviceChoice::Gpu, None).map(drop) {
        Err(ComputeError::NoDevice(reason))
            if std::env::var_os("POSTEDIT_REQUIRE_GPU").is_none() =>
        {
            eprintln!("skipped: {reason}");
        }
        _ => assert_tiny_models(DeviceChoice::Gpu),
    }
}

#[test]
fn a_wrong_setting_would_fail_the_comparison() {
    let cases: [(&str, &str, &str, Value); 10] = [
        ("marian", "config.json", "activation_function", json!("gelu")),
        ("marian", "config.json", "scale_embedding", json!(false)),
        ("bart", "config.json", "activation_function", json!("gelu_new")),
        ("mt5", "config.json", "dense_act_fn", json!("gelu")),
        ("m2m100", "config.json", "pad_token_id", json!(0)),
        ("xlm-roberta", "config.json", "pad_token_id", json!(0)),
        ("t5", "config.json", "relative_attention_max_distance", json!(30)),
        ("t5", "config.json", "scale_decoder_outputs", json!(false)),
        ("t5-editor", "adapter_config.json", "use_rslora", json!(false)),
        ("t5-editor", "adapter_config.json", "alpha_pattern", json!({})),
    ];
    for (name, file, key, value) in cases {
        let copy = Copy::of(name);
        copy.set(file, key, value);
        let error = output_error(load(&copy), &reference(name));
        assert!(error > TOLERANCE, "{name} with another {key}: relative error {error}");
    }
    let copy = Copy::of("bart");
    copy.rename_tensor("model.safetensors", "final_logits_bias", "final_logits_gone");
    assert!(output_error(load(&copy), &reference("bart")) > TOLERANCE);
}

#[test]
fn a_pickle_of_the_old_format_gives_the_same_model() {
    let copy = Copy::of("marian");
    fs::rename(copy.join("legacy.bin"), copy.join("pytorch_model.bin")).unwrap();
    assert_parity("marian", load(&copy));
}

/// Transformers 5 writes these two settings whatever the output layer is.
#[test]
fn a_t5_saved_as_tied_keeps_its_own_output_layer() {
    let copy = Copy::of("madlad");
    copy.set("config.json", "tie_word_embeddings", true);
    copy.set("config.json", "scale_decoder_outputs", false);
    assert_parity("madlad", load(&copy));
}

#[test]
fn a_tied_table_is_stored_once() {
    for name in ["t5", "marian", "nllb"] {
        let transformer = load(&fixture(name)).transformer;
        let (table, decoder) = (transformer.encoders[0].embedding, transformer.decoder.unwrap());
        assert_eq!([decoder.stack.embedding, decoder.logits.weight], [table; 2], "{name}");
    }
}

#[test]
#[ignore = "needs four checkpoints from huggingface.co (4.4 GB)"]
fn real_checkpoints_match_transformers() {
    for id in [
        "facebook/bart-large-cnn",
        "google/flan-t5-base",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/xlm-roberta-base",
    ] {
        let (_, name) = id.split_once('/').unwrap();
        assert_parity(name, Model::load(id, &on(DeviceChoice::Cpu)).unwrap());
    }
}
