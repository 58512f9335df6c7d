//! Nothing is lost or invented.

use postedit::search::Settings;
use postedit::tasks::TaskError;
use postedit::text::FlagKind::*;
use postedit::text::{Code, CodeKind, Markup};

use crate::support::*;

/// Like many real models, stops after the first sentence.
fn first_sentence_only(text: &str) -> String {
    faithful(text.split_inclusive("ed.").next().unwrap())
}

#[test]
fn every_sentence_is_translated_and_the_spacing_restored() {
    let mut translator = translator(first_sentence_only);
    let source = " The pump stopped.  Dr. Lee checked valve no. 4. Nobody was hurt.\n";
    assert_translates(
        &mut translator,
        source,
        " Theo pumpo stoppedo.  Dro. Leeo checkedo valveo noo. 4. Nobodyo waso hurto.\n",
        &[],
    );
    assert_eq!(
        translator.model.calls,
        [["The pump stopped.", "Dr. Lee checked valve no. 4.", "Nobody was hurt."]]
    );
}

#[test]
fn an_endless_line_is_chunked_and_its_neighbours_are_unaffected() {
    let long = (0..1500).map(|index| format!("word{index}")).collect::<Vec<_>>().join(" ");
    let mut done = 0;
    let outcomes = translator(faithful)
        .translate(&["Go".into(), format!("Say {long}").into(), "Stop".into()], &mut |count| {
            done += count
        });
    let expected = format!("Sayo {long}");
    assert_eq!(
        outcomes.unwrap().iter().map(summary).collect::<Vec<_>>(),
        [("Goo", vec![]), (&expected, vec![Chunked]), ("Stopo", vec![])]
    );
    assert_eq!(done, 3);
}

#[test]
fn the_tail_survives_at_the_position_limit() {
    for (tokens, flags) in [(31, &[][..]), (32, &[]), (33, &[Chunked])] {
        let mut translator = translator(faithful);
        translator.model.token_limit = 32;
        let source =
            (4..tokens).map(|index| format!("part{index} ")).collect::<String>() + "called ZX-42";
        assert_translates(&mut translator, &source, &faithful(&source), flags);
    }
}

#[test]
fn a_token_limit_is_kept_and_flagged() {
    let mut translator = translator(faithful);
    translator.options.settings = Some(Settings { max_tokens: Some(3), ..Settings::default() });
    assert_translates(&mut translator, "We came, and it rained.", "Weo cameo, ando", &[Truncated]);
    assert_eq!(translator.model.calls.len(), 1);
}

#[test]
fn a_dropped_clause_is_recovered_in_parts_or_flagged() {
    let mut translator =
        translator(|text| faithful(text.split_inclusive([',', '-']).next().unwrap()));
    let source =
        "The council met on Monday, and its members agreed to postpone the vote until the spring.";
    assert_translates(&mut translator, source, &faithful(source), &[Chunked]);
    assert_translates(
        &mut translator,
        &source.replace(", ", "-"),
        "Theo councilo meto ono Mondayo-",
        &[Omission],
    );
}

#[test]
fn an_empty_translation_leaves_the_source() {
    assert_translates(
        &mut translator(|_| String::new()),
        "Open ⟦1⟧it⟦/1⟧",
        "Open ⟦1⟧it⟦/1⟧",
        &[Omission],
    );
}

#[test]
fn lines_with_nothing_to_translate_never_reach_the_model() {
    let mut translator = translator(|_| "Invented".into());
    for text in
        ["", "   ", "***", "—", "407", "5520-8841-0093", "€14.30", "⟦1⟧%s⟦/1⟧ 🚀", "jo@example.org"]
    {
        assert_translates(&mut translator, text, text, &[]);
    }
    assert!(translator.model.calls.is_empty());
}

#[test]
fn a_changed_number_is_retried_then_flagged() {
    let mut translator =
        searching_translator(|_| vec!["Nimm 15 mg.".into(), "Nimm 1,5 mg.".into()]);
    assert_translates(&mut translator, "Take 1.5 mg.", "Nimm 1,5 mg.", &[]);
    assert_translates(&mut translator, "Take 2.5 mg.", "Nimm 15 mg.", &[Numbers]);
    let mut miscounter = crate::support::translator(|text| faithful(&text.replace(" 1 ", " 7 ")));
    assert_translates(&mut miscounter, "Take 1 of {x}", "Takeo 7 ofo {x}", &[Numbers]);
}

#[test]
fn a_loop_is_retried_then_cut_and_flagged() {
    let mut curable =
        translator(|text| if text.ends_with('.') { faithful(text) } else { "Offen ".repeat(9) });
    assert_translates(&mut curable, "Pending", "Pendingo", &[]);
    assert_translates(&mut translator(|_| "Zurück ".repeat(9)), "Undo", "Zurück", &[Repetition]);
    assert_translates(&mut translator(faithful), "No, no, no!", "Noo, noo, noo!", &[]);
}

#[test]
fn capitals_are_translated_in_normal_case() {
    let mut translator = translator(faithful);
    assert_translates(
        &mut translator,
        "SHIPPING AND RETURNS\n \nCONTACT US",
        "SHIPPINGO ANDO RETURNSO\n \nCONTACTO USO",
        &[],
    );
    assert_translates(&mut translator, "SAVE {name} AS PDF", "SAVEO {name} ASO PDFO", &[]);
    assert_eq!(
        translator.model.calls.concat(),
        ["Shipping and returns", "Contact us", "Save X1 as PDF"]
    );
}

#[test]
fn characters_that_the_tokeniser_loses_come_back() {
    let mut translator = translator(faithful);
    for (source, target) in [
        (
            "We shipped it. 🚀 Please update tonight 👩🏽‍💻",
            "Weo shippedo ito. 🚀 Pleaseo updateo tonighto 👩🏽‍💻",
        ),
        ("Great 🎉 see you", "Greato 🎉 seeo youo"),
        ("Ask Dvořák → now", "Asko Dvořáko → nowo"),
        ("Add 10³ m² of Acme™ soil", "Addo 10³ m² ofo Acmeo™ soilo"),
    ] {
        assert_translates(&mut translator, source, target, &[]);
    }
    assert!(!translator.model.calls.concat().iter().any(|text| view(text) != *text));
    let mut copier = crate::support::translator(|text| view(text).replace("Say", "Sag"));
    assert_translates(
        &mut copier,
        "Say می\u{200c}روم 5\u{a0}km",
        "Sag می\u{200c}روم 5\u{a0}km",
        &[],
    );
}

#[test]
fn quotations_are_normalised_for_the_model_and_kept() {
    let mut translator = translator(|text| faithful(&text.replace('"', "")));
    assert_translates(
        &mut translator,
        "She chose “Later” and didn’t return.",
        "Sheo choseo \"Latero\" ando didno'to returno.",
        &[],
    );
    assert_eq!(translator.model.calls[0], ["She chose \"Later\" and didn't return."]);
}

#[test]
fn unknown_characters_are_reported_on_either_side() {
    assert_translates(
        &mut translator(|_| "This X1 is too long.".into()),
        "这条裤子太长了。",
        "This 裤 is too long.",
        &[UnknownCharacters],
    );
    assert_translates(&mut translator(|_| "Invented".into()), "裤", "裤", &[UnknownCharacters]);
    assert_translates(&mut translator(|_| view("Die Änderung")), "The change", "Die Änderung", &[]);
    assert_translates(
        &mut translator(|_| view("Aus Telč")),
        "From there",
        "Aus Tel\u{fffd}",
        &[UnknownCharacters],
    );
}

#[test]
fn the_prefix_opens_the_segment_only() {
    let mut translator =
        searching_translator(|request| vec![request.prefix.to_owned() + &faithful(request.text)]);
    translator.options.prefix = "So: ".into();
    assert_translates(&mut translator, "Stop. Wait.", "So: Stopo. Waito.", &[]);
}

#[test]
fn errors_name_their_segment() {
    let mut translator = translator(faithful);
    let broken =
        Markup { text: "é".into(), codes: vec![Code { range: 0..1, kind: CodeKind::Open }] };
    assert!(matches!(
        translator.translate(&["".into(), broken], &mut |_| {}),
        Err(TaskError::InvalidCodes { index: 1 })
    ));
    translator.model.token_limit = 1;
    assert_eq!(
        translator
            .translate(&["".into(), "".into(), "文".into()], &mut |_| {})
            .unwrap_err()
            .index(),
        Some(2)
    );
}
