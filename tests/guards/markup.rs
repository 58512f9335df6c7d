//! Tags and placeholders come back, whatever the model does.

use postedit::text::FlagKind::*;
use postedit::text::{CodeKind, Markup};

use crate::support::*;

#[test]
fn numbered_placeholders_move_and_unnumbered_ones_keep_their_order() {
    let mut translator = translator(reversed);
    assert_translates(
        &mut translator,
        "%1$s moved %2$d files 100%% done",
        "doneo 100%% fileso %2$d movedo %1$s",
        &[],
    );
    assert_translates(&mut translator, "%s moved %d files", "fileso %s movedo %d", &[Markup]);
    assert_translates(
        &mut translator,
        "<a href=\"%s\">Open</a> all %d",
        "<a href=\"%s\"> allo </a>Openo%d",
        &[Markup],
    );
}

#[test]
fn a_lost_stand_in_is_retried_with_another() {
    let mut translator = translator(|text| faithful(&text.replace("X1", "one")));
    assert_translates(
        &mut translator,
        "Invoice {{order.id}} is due on {date}.",
        "Invoiceo {{order.id}} iso dueo ono {date}.",
        &[],
    );
}

#[test]
fn placeholders_are_written_once_when_the_model_drops_or_repeats_them() {
    let mut dropper = translator(|_| "Invoiceo iso dueo ono.".into());
    assert_translates(
        &mut dropper,
        "Invoice {{order.id}} is due on {date}.",
        "Invoiceo {{order.id}} iso dueo ono {date}.",
        &[Markup],
    );
    let mut repeater =
        translator(|text| format!("{} {}", faithful(text), text.rsplit(' ').next().unwrap()));
    assert_translates(&mut repeater, "Open the file {name}", "Openo theo fileo {name}", &[Markup]);
}

#[test]
fn stand_ins_avoid_the_words_of_the_sentence() {
    assert_translates(
        &mut translator(reversed),
        "Model X1 has {a} and 46 or %d",
        "%d oro 46 ando {a} haso X1 Modelo",
        &[],
    );
}

#[test]
fn placeholders_stay_glued_to_their_neighbours() {
    let mut translator = translator(|text| text.split(' ').rev().collect::<Vec<_>>().join(" "));
    assert_translates(&mut translator, "Use {w}x{h}px now", "now {w}x{h}px Use", &[]);
    assert_translates(&mut translator, "Use →{tag} files{s} now", "now files{s} →{tag} Use", &[]);
}

#[test]
fn a_tagged_sentence_is_translated_whole_and_its_tags_follow_their_words() {
    let mut translator = translator(reversed);
    let source = "Please <b>turn</b> the <a href=\"/p?a=1&amp;b=2\">printer</a> off.";
    assert_translates(
        &mut translator,
        source,
        "offo <a href=\"/p?a=1&amp;b=2\">printero</a> theo <b>turno</b> Pleaseo.",
        &[],
    );
    assert_eq!(translator.model.calls, [["Please turn the printer off."]]);
    for (source, target) in [
        ("Use ⟦1⟧very ⟦2⟧cold⟦/2⟧ water⟦/1⟧ only", "onlyo ⟦1⟧watero ⟦2⟧coldo⟦/2⟧ veryo⟦/1⟧ Useo"),
        ("Press ⟦x/⟧ twice", "twiceo ⟦x/⟧ Presso"),
        ("Use⟦1⟧ cold ⟦/1⟧water", "watero⟦1⟧ coldo ⟦/1⟧Useo"),
        ("⟦1⟧Use cold⟦/1⟧ ⟦2⟧fresh water⟦/2⟧", "⟦2⟧watero fresho⟦/2⟧ ⟦1⟧coldo Useo⟦/1⟧"),
        ("Add CO<sub>2</sub> slowly", "slowlyo CO<sub>2</sub> Addo"),
        ("Tom &amp; Jerry", "Jerryo &amp; Tomo"),
    ] {
        assert_translates(&mut translator, source, target, &[]);
    }
}

#[test]
fn a_pair_may_span_sentences() {
    let target = "Weo cameo ⟦1⟧lateo. Ito rainedo⟦/1⟧ hardo.";
    assert_translates(
        &mut translator(faithful),
        "We came ⟦1⟧late. It rained⟦/1⟧ hard.",
        target,
        &[],
    );
}

#[test]
fn a_wrapped_sentence_is_translated_whole_and_wrapped_again() {
    let mut translator = translator(faithful);
    assert_translates(
        &mut translator,
        "<p>Your parcel has\n\tnot arrived.</p>",
        "<p>Youro parcelo haso\n\tnoto arrivedo.</p>",
        &[],
    );
    assert_translates(
        &mut translator,
        "Your parcel has<br>not arrived.",
        "Youro parcelo haso<br>noto arrivedo.",
        &[],
    );
    assert_eq!(translator.model.calls.concat(), ["Your parcel has not arrived."; 2]);
}

#[test]
fn the_branches_of_an_icu_choice_are_translated() {
    assert_translates(
        &mut translator(faithful),
        "{g, select, other {They have {n, plural, =0 {no files} one {# file} other {# <b>new</b> files}}}} left",
        "{g, select, other {Theyo haveo {n, plural, =0 {noo fileso} one {# fileo} other {# <b>newo</b> fileso}}}} lefto",
        &[],
    );
}

#[test]
fn extreme_nesting_is_handled() {
    let tags = format!("Say {}it{} now", "<b>".repeat(5000), "</b>".repeat(5000));
    assert_translates(
        &mut translator(faithful),
        &tags,
        &tags.replace("Say", "Sayo").replace("it", "ito").replace("now", "nowo"),
        &[Markup],
    );
    let choices = format!("{}deep{}", "{n, select, other {".repeat(5000), "}}".repeat(5000));
    assert_translates(&mut translator(faithful), &choices, &choices, &[Untranslated]);
}

#[test]
fn every_code_comes_back_once_and_nested_from_a_model_that_scrambles() {
    let mut random = fastrand::Rng::with_seed(4);
    let segments: Vec<Markup> = (0..3000).map(|_| random_segment(&mut random)).collect();
    let mut translator = translator(scramble);
    for (source, outcome) in
        segments.iter().zip(translator.translate(&segments, &mut |_| {}).unwrap())
    {
        let context = format!("{:?} became {:?}", source.text, outcome.target.text);
        assert_eq!(outcome.target, coded(&outcome.target.text), "{context}");
        let [wanted, found] = [source, &outcome.target].map(|markup| {
            let mut codes: Vec<&str> =
                markup.parts().filter(|(_, kind)| kind.is_some()).map(|(raw, _)| raw).collect();
            codes.sort_unstable();
            codes
        });
        assert_eq!(wanted, found, "{context}");
        let mut open = Vec::new();
        for (raw, kind) in outcome.target.parts() {
            match kind {
                Some(CodeKind::Open) => open.push(raw.to_owned()),
                Some(CodeKind::Close) => {
                    assert_eq!(open.pop(), Some(raw.replace('/', "")), "{context}")
                }
                _ => {}
            }
        }
        for kept in ["{a}", "<b>", "</b>", "<br>", "👩🏽‍💻", "裤", "→"] {
            assert_eq!(
                source.text.matches(kept).count(),
                outcome.target.text.matches(kept).count(),
                "{context}"
            );
        }
    }
    assert_eq!(translator.model.calls.len(), 2);
}

/// Reads each `<…>` as one of the file's codes: `<g>` and `</g>` pair, and the others stand alone.
fn xliff(text: &str) -> Markup {
    let mut markup = Markup::default();
    for part in text.split_inclusive('>') {
        let (text, code) = part.split_at(part.find('<').unwrap_or(part.len()));
        markup.push_text(text);
        match code {
            "" => {}
            "<g>" => markup.push_code(code, CodeKind::Open),
            "</g>" => markup.push_code(code, CodeKind::Close),
            _ => markup.push_code(code, CodeKind::Standalone),
        }
    }
    markup
}

#[test]
fn codes_that_touch_neither_join_words_nor_become_words() {
    let cases: [(&str, &[&str], &str); 4] = [
        ("<g>Taxi<x/></g>Book one", &["Taxi", "Book one"], "<g>Taxio<x/></g>oneo Booko"),
        (
            r#"Taxi <ph subType="xlf:lb"/>Book one"#,
            &["Taxi", "Book one"],
            r#"Taxio <ph subType="xlf:lb"/>oneo Booko"#,
        ),
        (
            "Visit <g><bpt i='1'/>Naples</g><ept i='1'/> soon",
            &["Visit Naples soon"],
            "soono <g><bpt i='1'/>Napleso</g><ept i='1'/> Visito",
        ),
        ("Press <g><x/></g> twice", &["Press X1 twice"], "twiceo <g><x/></g> Presso"),
    ];
    for (source, seen, target) in cases {
        let mut translator = translator(reversed);
        let outcome = translator.translate(&[xliff(source)], &mut |_| {}).unwrap().remove(0);
        assert_eq!(translator.model.calls, [seen]);
        assert_eq!(summary(&outcome), (target, Vec::new()));
    }
}

#[test]
fn an_access_key_is_hidden_and_comes_back_before_a_letter() {
    let mut translator = translator(reversed);
    for (source, target) in [
        ("&Save file", "&fileo Saveo"),
        ("Now e&xit here", "hereo &exito Nowo"),
        ("Find && replace", "replaceo && Findo"),
        ("Ask R&D", "Ro&Do Asko"),
    ] {
        assert_translates(&mut translator, source, target, &[]);
    }
}

#[test]
fn columns_stay_apart_after_protected_text() {
    let mut translator = translator(faithful);
    for (source, target) in [
        ("Name %s\tSize %d", "Nameo %s\tSizeo %d"),
        ("Use --help     show this", "Useo --help     showo thiso"),
        ("My <b>name</b>\tyour size", "Myo <b>nameo</b>\tyouro sizeo"),
    ] {
        assert_translates(&mut translator, source, target, &[]);
    }
}
