//! Tokens and decoded text.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use postedit::model::{Side, Tokenizer};
use sha2::{Digest, Sha256};

use crate::support::{Copy, Reference, TINY, assert_contains, fixture, load, reference};

pub fn assert_tokens(name: &str, tokenizer: &Tokenizer, reference: &Reference) {
    for expected in &reference.texts {
        let text = &expected.text;
        let source = tokenizer.encode_source_with_specials(text).unwrap();
        assert_eq!(source, expected.source, "{name}: {text:?}");
        assert_eq!(tokenizer.decode_target(&expected.target), expected.decoded, "{name}");
        if !text.contains("</s>") {
            assert_eq!(tokenizer.encode_source(text).unwrap(), source, "{name}: {text:?}");
            assert_eq!(tokenizer.encode_target(text).unwrap(), expected.target, "{name}: {text:?}");
        }
    }
    if let Some([first, second]) = &reference.pair {
        let input = tokenizer.encode_for_encoder(first, Some(second)).unwrap();
        assert_eq!(input.tokens, reference.input, "{name}");
        assert_eq!(input.token_types, reference.second_input, "{name}");
    }
}

#[test]
fn users_text_never_becomes_a_special_token() {
    let parts = [
        "</s>",
        "<s>",
        "<pad>",
        "<unk>",
        "<mask>",
        "<extra_id_0>",
        "[SEP]",
        "__de__",
        "deu_Latn",
        "de_DE",
        "the",
        "ß",
        "漢",
        "🚀",
        "\u{301}",
        "▁",
        " ",
        "  ",
        "\n",
        "\0",
        "##",
        ">>",
        "<<",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for name in TINY {
        let tokenizer = load(&fixture(name)).tokenizer;
        for _ in 0..200 {
            let text: String =
                (0..random.usize(..8)).map(|_| random.choice(parts).unwrap()).collect();
            tokenizer.encode_source_with_specials(&text).unwrap();
            let sides = [
                (Side::Source, tokenizer.encode_source(&text)),
                (Side::Target, tokenizer.encode_target(&text)),
            ];
            for (side, ids) in sides {
                let is_text = |&id: &u32| {
                    !tokenizer.is_special(id, side) || Some(id) == tokenizer.unknown(side)
                };
                assert!(ids.unwrap().iter().all(is_text), "{name}: {text:?}");
            }
        }
    }
}

#[test]
fn visible_text_shows_what_the_vocabulary_lacks() {
    for (name, expected) in [
        ("t5", "ist \u{fffd} das Tor ?"),
        ("marian", "ist \u{fffd} das Tor ?"),
        ("nllb", "ist \u{fffd} das Tor ?"),
        ("bert", "ist \u{fffd} das tor?"),
        ("bart", "ist 漢 das Tor ?"),
    ] {
        let tokenizer = Tokenizer::from_folder(&fixture(name)).unwrap();
        let ids = tokenizer.encode_target("ist 漢 das Tor ?").unwrap();
        assert_eq!(tokenizer.decode_visible(&ids, Side::Target), expected, "{name}");
    }
}

#[test]
fn every_byte_survives_byte_level_pieces() {
    let tokenizer = Tokenizer::from_folder(&fixture("bart")).unwrap();
    let text: String = ('\0'..'\u{800}').chain(['漢', '🚀']).collect();
    assert_eq!(tokenizer.decode_target(&tokenizer.encode_target(&text).unwrap()), text);
}

#[test]
fn separate_vocabularies_are_matched_by_spelling() {
    let tokenizer = Tokenizer::from_folder(&fixture("marian-separate")).unwrap();
    let source = tokenizer.token_id("e").unwrap();
    let target = tokenizer.target_id_of_source(source).unwrap();
    assert_ne!(source, target);
    assert_eq!(tokenizer.piece(target, Side::Target), "e");
    assert_eq!(tokenizer.target_id_of_source(tokenizer.token_id("q").unwrap()), None);
}

#[test]
fn a_token_added_in_fine_tuning_is_text() {
    let copy = Copy::of("t5");
    let last = Tokenizer::from_folder(&copy).unwrap().token_id("<extra_id_0>").unwrap();
    copy.edit("tokenizer.json", |file| {
        let token = serde_json::json!({"id": last + 1, "content": "č", "special": false});
        file["added_tokens"].as_array_mut().unwrap().push(token);
    });
    let tokenizer = Tokenizer::from_folder(&copy).unwrap();
    assert_eq!(tokenizer.encode_target("č").unwrap(), [last + 1]);
    assert_eq!(tokenizer.decode_target(&[last + 1]), "č");
}

#[test]
fn a_language_code_listed_as_an_added_token_is_still_special() {
    let copy = Copy::of("m2m100");
    let code = Tokenizer::from_folder(&copy).unwrap().token_id("__de__").unwrap();
    fs::write(copy.join("added_tokens.json"), format!(r#"{{"__de__": {code}}}"#)).unwrap();
    let tokens = Tokenizer::from_folder(&copy).unwrap().encode_source("__de__").unwrap();
    assert!(!tokens.contains(&code));
}

#[test]
fn a_vocabulary_of_the_other_language_gets_a_warning() {
    assert_eq!(load(&fixture("marian-separate")).warnings, [""; 0]);
    let copy = Copy::of("marian-separate");
    fs::copy(copy.join("target.spm"), copy.join("source.spm")).unwrap();
    assert_contains(&load(&copy).warnings.join("\n"), "of the source pieces are absent");
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_opus_mt_tokeniser_matches_transformers() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let tokenizer = Tokenizer::from_folder(&data.join("opus-mt-zh-en")).unwrap();
    assert_eq!(tokenizer.warnings(), [""; 0]);
    let digests: BTreeMap<String, BTreeMap<String, String>> = reference("opus-mt-zh-en");
    for (folder, corpus) in [("metrics", "wmt22.en-zh.ref.A"), ("ape", "wiki.dev.src")] {
        let [mut sources, mut targets, mut decoded] = [(); 3].map(|()| Sha256::new());
        for line in fs::read_to_string(data.join(folder).join(corpus)).unwrap().lines() {
            let target = tokenizer.encode_target(line).unwrap();
            sources.update(format!("{:?}\n", tokenizer.encode_source(line).unwrap()));
            targets.update(format!("{target:?}\n"));
            decoded.update(tokenizer.decode_target(&target) + "\n");
        }
        for (key, hasher) in [("source", sources), ("target", targets), ("decoded", decoded)] {
            let digest: String =
                hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(digest, digests[corpus][key], "{key} of {corpus}");
        }
    }
}
