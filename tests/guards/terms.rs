//! Glossaries and rules.

use postedit::text::{FlagKind, Glossary, Matching, Rule, Term};

use crate::support::*;

fn glossary() -> Glossary {
    let terms = [
        Term::required("printer", "Drucker"),
        Term::forbidden("", "Handy"),
        Term::do_not_translate("Blue Sky"),
    ];
    Glossary::new(terms.into()).unwrap()
}

#[test]
fn terms_are_forced_only_where_the_model_misses_them() {
    let mut translator = searching_translator(|request| {
        vec![match (request.text, request.required.first(), request.forbidden.first()) {
            ("Two printers", ..) => "Zwei Laserdruckern".into(),
            (_, Some(terms), _) => format!("Der {}", terms[0]),
            (_, _, Some(_)) => "Das Telefon".into(),
            ("The phone", ..) => "Das Handy".into(),
            (text, ..) => faithful(text),
        }]
    });
    translator.options.glossary = glossary();
    assert_translates(&mut translator, "Two printers", "Zwei Laserdruckern", &[]);
    assert_translates(&mut translator, "Try Blue Sky now", "Tryo Blue Sky nowo", &[]);
    assert_eq!(translator.model.calls.len(), 2);
    assert_translates(&mut translator, "The printer", "Der Drucker", &[]);
    assert_translates(&mut translator, "The phone", "Das Telefon", &[]);
}

#[test]
fn an_unmet_term_is_flagged_unless_a_rule_meets_it() {
    let mut translator = translator(faithful);
    translator.options.glossary = glossary();
    assert_translates(&mut translator, "The printer", "Theo printero", &[FlagKind::Glossary]);
    translator.options.rules = vec![Rule::new("printero", "Drucker", Matching::default()).unwrap()];
    assert_translates(
        &mut translator,
        "The ⟦1⟧printer⟦/1⟧ {printero}",
        "Theo ⟦1⟧Drucker⟦/1⟧ {printero}",
        &[],
    );
}

#[test]
fn an_edit_may_not_break_the_glossary() {
    let mut editor = editor(|draft| {
        draft.replace("Drucker", "Printer").replace("Blue", "Blauer").replace("Telefon", "Handy")
    });
    editor.options.glossary = glossary();
    for (source, draft) in [
        ("The printer", "Der Drucker"),
        ("Try Blue Sky", "Teste Blue Sky"),
        ("The phone", "Das Telefon"),
    ] {
        assert_eq!(
            summary(&editor.edit_text(source, draft).unwrap()),
            (draft, vec![FlagKind::EditRejected])
        );
    }
    assert_eq!(
        summary(&editor.edit_text("The printer", "Das Gerät").unwrap()),
        ("Das Gerät", vec![FlagKind::Glossary])
    );
}

#[test]
fn rules_follow_the_model_and_are_reported() {
    let mut editor = editor(|draft| draft.replace("Die", "Das"));
    let rule = |find, replace| Rule::new(find, replace, Matching::default()).unwrap();
    editor.options.rules = vec![rule("Das Auto", "Der Wagen"), rule("Bus", "Zug")];
    let outcome = editor.edit_text("The car", "Die Auto").unwrap();
    assert_eq!(
        (outcome.target.text.as_str(), outcome.rules),
        ("Der Wagen", vec!["Das Auto → Der Wagen".to_owned()])
    );
}

#[test]
fn text_invented_to_hold_a_term_is_refused() {
    for padded in
        ["Prüfe das Gerät. Ein Drucker.", "Prüfe das Gerät und danach auch noch bitte den Drucker"]
    {
        let mut translator = searching_translator(move |request| {
            vec![if request.required.is_empty() { "Prüfe das Gerät." } else { padded }.into()]
        });
        translator.options.glossary = glossary();
        let flags = [FlagKind::Glossary];
        assert_translates(&mut translator, "Check the printer.", "Prüfe das Gerät.", &flags);
    }
}

#[test]
fn a_term_with_signs_in_it_is_kept() {
    let mut translator = translator(faithful);
    let terms = ["C#", "AT&T"].map(Term::do_not_translate);
    translator.options.glossary = Glossary::new(terms.into()).unwrap();
    assert_translates(&mut translator, "Use C# at AT&T now", "Useo C# ato AT&T nowo", &[]);
}
