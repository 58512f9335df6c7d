//! Reading `tokenizer.json`, and the older files of BART and BERT that amount to one.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::codec::{Codec, Splitter};
use super::segment::{Method, Segmenter};
use super::vocabulary::{AddedToken, Spelling, Vocabulary};
use crate::model::error::{ModelError, Result};
use crate::model::settings::{Settings, parse_json, read_json, read_text};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    decoder: Value,
    #[serde(borrow)]
    model: FileModel<'a>,
}

#[derive(Deserialize)]
struct FileModel<'a> {
    #[serde(borrow)]
    vocab: &'a RawValue,
    #[serde(default)]
    byte_fallback: bool,
}

#[derive(Deserialize)]
struct Scored<'a>(#[serde(borrow)] Cow<'a, str>, f64);

/// Reads `tokenizer.json` for a table of `rows`.
pub fn read(path: &Path, rows: usize) -> Result<Codec> {
    parse(path, &read_text(path)?, rows)
}

fn parse(path: &Path, text: &str, rows: usize) -> Result<Codec> {
    let file: File = parse_json(path, text)?;
    let spelling = if has_step(&file.decoder, "ByteLevel") {
        Spelling::Bytes
    } else if has_step(&file.decoder, "WordPiece") {
        Spelling::WordPiece
    } else if has_step(&file.pre_tokenizer, "Metaspace") {
        Spelling::Marked { byte_fallback: file.model.byte_fallback }
    } else {
        let feature = "a tokeniser other than SentencePiece, WordPiece and byte-level BPE";
        return Err(ModelError::unsupported(path, feature));
    };
    let build = |text| tokenizers::from_str(text).map_err(|error| ModelError::invalid(path, error));

    // Only a Unigram model lists its vocabulary, and older files do not name their model.
    if !file.model.vocab.get().starts_with('[') {
        let ids: FxHashMap<String, u32> = parse_json(path, file.model.vocab.get())?;
        let vocabulary = Vocabulary::new(path, rows, ids, file.added_tokens, spelling)?;
        return Ok(Codec {
            vocabulary: Arc::new(vocabulary),
            splitter: Splitter::Pipeline(build(text)?),
        });
    }
    let scored: Vec<Scored> = parse_json(path, file.model.vocab.get())?;
    let pieces = scored.iter().map(|piece| &piece.0).zip(0..);
    let vocabulary = Vocabulary::new(path, rows, pieces, file.added_tokens, spelling)?;
    if vocabulary.unknown.is_none() || !matches!(spelling, Spelling::Marked { .. }) {
        return Err(ModelError::unsupported(path, "a Unigram model unlike SentencePiece's"));
    }
    let method = Method::Unigram { single_precision: false };
    let segmenter =
        Segmenter::new(method, scored.iter().map(|piece| (&*piece.0, piece.1)), &vocabulary);
    let model = json!({"type": "BPE", "vocab": {"a": 0}, "merges": []});
    let normalizer = build(&document(file.normalizer, Value::Null, Value::Null, model, &[]))?;
    Ok(Codec {
        vocabulary: Arc::new(vocabulary),
        splitter: Splitter::Words { normalizer, segmenter },
    })
}

/// Whether a stage of the pipeline is, or is a sequence that holds, a step of `kind`.
fn has_step(stage: &Value, kind: &str) -> bool {
    let steps = ["pretokenizers", "decoders"].iter().filter_map(|key| stage[key].as_array());
    stage["type"] == kind || steps.flatten().any(|step| has_step(step, kind))
}

/// Reads BART's `vocab.json` and `merges.txt`.
pub fn read_merges(
    folder: &Path,
    settings: &Settings,
    mut added: Vec<AddedToken>,
    rows: usize,
) -> Result<Codec> {
    let path = folder.join("vocab.json");
    let ids: FxHashMap<String, u32> = read_json(&path)?;
    let merges = read_text(&folder.join("merges.txt"))?;
    let merges: Vec<&str> =
        merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version")).collect();
    added.extend(specials(&ids, &["<s>", "<pad>", "</s>", "<unk>", "<mask>"]));
    let bytes = json!({
        "type": "ByteLevel",
        "add_prefix_space": settings.get_or("add_prefix_space", false)?,
        "trim_offsets": true,
        "use_regex": true,
    });
    let model = json!({"type": "BPE", "vocab": ids, "merges": merges});
    parse(&path, &document(Value::Null, bytes.clone(), bytes, model, &added), rows)
}

/// Reads BERT's `vocab.txt`.
pub fn read_word_pieces(
    path: &Path,
    settings: &Settings,
    mut added: Vec<AddedToken>,
    rows: usize,
) -> Result<Codec> {
    let ids: FxHashMap<String, u32> =
        read_text(path)?.lines().map(str::to_owned).zip(0..).collect();
    added.extend(specials(&ids, &["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]));
    let normalizer = json!({
        "type": "BertNormalizer",
        "clean_text": true,
        "handle_chinese_chars": settings.get_or("tokenize_chinese_chars", true)?,
        "strip_accents": settings.get::<bool>("strip_accents")?,
        "lowercase": settings.get_or("do_lower_case", true)?,
    });
    let model = json!({
        "type": "WordPiece",
        "vocab": ids,
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    });
    let words = json!({"type": "BertPreTokenizer"});
    let decoder = json!({"type": "WordPiece", "prefix": "##", "cleanup": true});
    parse(path, &document(normalizer, words, decoder, model, &added), rows)
}

/// Those of the special tokens `names` that a vocabulary has.
pub fn specials(ids: &FxHashMap<String, u32>, names: &[&str]) -> Vec<AddedToken> {
    let present = names.iter().filter_map(|&name| Some((name, *ids.get(name)?)));
    present.map(|(name, id)| AddedToken::special(name, id as usize)).collect()
}

fn document(
    normalizer: Value,
    pre_tokenizer: Value,
    decoder: Value,
    model: Value,
    added: &[AddedToken],
) -> String {
    let added = added.iter().map(|token| {
        json!({
            "id": token.id, "content": token.content, "special": token.special,
            "lstrip": token.lstrip, "rstrip": token.rstrip,
            "single_word": false, "normalized": false,
        })
    });
    json!({
        "version": "1.0", "truncation": null, "padding": null, "post_processor": null,
        "added_tokens": added.collect::<Value>(),
        "normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "decoder": decoder, "model": model,
    })
    .to_string()
}
