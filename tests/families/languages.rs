//! Language codes in the right places, and pairs that a model does not serve.

use postedit::model::{Model, Side};

use crate::support::{Copy, assert_contains, fixture, load, message};

/// The source's frame, then the decoder's opening, as pieces.
fn layout(model: &Model, from: Option<&str>, to: Option<&str>) -> String {
    let direction = model.direction(from, to).unwrap();
    let spell = |ids: &[u32], side| -> String {
        ids.iter().map(|&id| model.tokenizer.piece(id, side)).collect()
    };
    format!(
        "{}{}…{} | {}{}",
        spell(&direction.source_before, Side::Source),
        direction.text_prefix,
        spell(&direction.source_after, Side::Source),
        spell(&[direction.decoder_start], Side::Target),
        spell(&direction.forced, Side::Target),
    )
}

#[test]
fn each_family_gets_its_own_codes_in_its_own_places() {
    for (name, from, to, expected) in [
        ("nllb", Some("en-GB"), Some("de"), "eng_Latn…</s> | </s>deu_Latn"),
        ("nllb", Some("deu_Latn"), Some("zh-TW"), "deu_Latn…</s> | </s>zho_Hant"),
        ("m2m100", Some("zh-TW"), Some("pt_BR"), "__zh__…</s> | </s>__pt__"),
        ("mbart50", Some("eng"), Some("sl"), "en_XX…</s> | </s>sl_SI"),
        ("mbart", Some("en"), Some("ro-RO"), "…</s>en_XX | ro_RO"),
        ("marian", None, Some("nl-BE"), ">>nld<<…</s> | <pad>"),
        ("marian-separate", None, None, "…</s> | <pad>"),
        ("madlad", None, Some("pt-BR"), "▁<2pt_BR>…</s> | <unk>"),
        ("t5", None, Some("fra_Latn"), "translate English to French: …</s> | <pad>"),
        ("t5", None, None, "…</s> | <pad>"),
        ("bart", None, None, "<s>…</s> | </s><s>"),
    ] {
        assert_eq!(layout(&load(&fixture(name)), from, to), expected, "{name}");
    }
}

#[test]
fn a_marian_model_with_one_declared_target_needs_no_language() {
    let copy = Copy::of("marian");
    copy.set("tokenizer_config.json", "target_lang", "de");
    assert_eq!(layout(&load(&copy), None, None), ">>deu<<…</s> | <pad>");
}

#[test]
fn nllb_can_ask_for_the_old_order() {
    let copy = Copy::of("nllb");
    copy.set("tokenizer_config.json", "legacy_behaviour", true);
    assert_eq!(layout(&load(&copy), Some("en"), Some("de")), "…</s>eng_Latn | </s>deu_Latn");
}

#[test]
fn a_missing_or_unserved_language_is_an_error() {
    for (name, from, to, cause) in [
        ("nllb", None, Some("de"), "needs a source language"),
        ("nllb", Some("en"), None, "needs a target language"),
        ("nllb", Some("en"), Some("ger_Latn"), "did you mean `deu_Latn` (German)?"),
        ("m2m100", Some("en"), Some("zh-TW"), "`zh-TW` is not among the model's languages"),
        ("marian", Some("en"), None, "needs a target language: one of `nld` (Dutch), `deu`"),
        ("marian", Some("fr"), Some("de"), "only from `eng` (English), not `fr`"),
        ("marian-separate", Some("en"), Some("fr"), "only into `de` (German), not `fr`"),
        ("t5", Some("de"), Some("en"), "translates en to de, en to fr, not de to en"),
        ("t5", Some("en"), None, "name both languages"),
        ("bert", None, None, "is an encoder alone"),
    ] {
        assert_contains(&message(load(&fixture(name)).direction(from, to)), cause);
    }
}

#[test]
fn a_model_that_forces_one_target_serves_no_other() {
    let copy = Copy::of("mbart50");
    let english = load(&copy).tokenizer.token_id("en_XX");
    copy.set("generation_config.json", "forced_bos_token_id", english);
    let model = load(&copy);
    assert_eq!(layout(&model, Some("de"), None), "de_DE…</s> | </s>en_XX");
    assert_contains(&message(model.direction(Some("de"), Some("fr"))), "only into `en_XX`");
}
