//! Translating after earlier sentences, with models that use them well and badly.

use postedit::tasks::Translator;
use postedit::tasks::engine::Request;
use postedit::text::Markup;

use crate::support::{Scripted, coded, faithful, searching_translator};

/// Translates faithfully alone. In context, `rest` writes what follows the forced translations.
fn translator(context: usize, rest: fn(&Request, &str) -> String) -> Translator<Scripted> {
    let mut translator = searching_translator(move |request| {
        let whole = faithful(request.text);
        vec![match whole.strip_prefix(request.prefix).filter(|_| !request.prefix.is_empty()) {
            Some(right) => format!("{}{}", request.prefix, rest(request, right)),
            None => whole,
        }]
    });
    translator.options.context = context;
    translator
}

fn agree(request: &Request, right: &str) -> String {
    if request.prefix.contains("dooro") { right.replace("Ito", "Sheo") } else { right.into() }
}

fn translate(translator: &mut Translator<Scripted>, texts: &[&str]) -> Vec<String> {
    let texts: Vec<Markup> = texts.iter().map(|text| coded(text)).collect();
    let segments: Vec<_> = (0..texts.len()).map(|at| (&texts[..at], &texts[at])).collect();
    let mut done = 0;
    let outcomes = translator.translate_after(&segments, &mut |count| done += count).unwrap();
    assert_eq!(done, texts.len());
    assert!(outcomes.iter().all(|outcome| outcome.flags.is_empty()), "{outcomes:?}");
    outcomes.into_iter().map(|outcome| outcome.target.text).collect()
}

#[test]
fn context_reaches_as_far_as_asked_in_two_calls() {
    let texts = ["The door", "It is ⟦1⟧red⟦/1⟧. It creaks.", "It has %d locks."];
    let mut one = translator(1, agree);
    let expected = ["Theo dooro", "Sheo iso ⟦1⟧redo⟦/1⟧. Ito creakso.", "Ito haso %d lockso."];
    assert_eq!(translate(&mut one, &texts), expected);
    assert_eq!(one.model.calls.len(), 2);
    assert_eq!(one.model.calls[1][..2], ["The door. It is red.", "It is red. It creaks."]);

    let two = translate(&mut translator(2, agree), &texts);
    assert_eq!(two[1..], ["Sheo iso ⟦1⟧redo⟦/1⟧. Sheo creakso.", "Ito haso %d lockso."]);
    assert!(!translate(&mut translator(0, agree), &texts).concat().contains("Sheo"));
}

#[test]
fn context_from_outside_the_batch_gives_the_same_and_is_not_returned() {
    let texts = ["Shut the door.", "It creaks."].map(Markup::from);
    let outcomes = translator(1, agree).translate_after(&[(&texts[..1], &texts[1])], &mut |_| {});
    let targets: Vec<_> =
        outcomes.unwrap().into_iter().map(|outcome| outcome.target.text).collect();
    assert_eq!(targets, ["Sheo creakso."]);
}

#[test]
fn no_sentence_is_lost_or_repeated_whatever_the_model_does_in_context() {
    let texts =
        ["We shut the heavy door.", "Nobody heard a sound.", "Then all the lamps went out."];
    let faults: [fn(&Request, &str) -> String; 6] = [
        |_, _| String::new(),
        |request, _| format!(" {}", request.prefix),
        |request, right| format!(" {}{right}", request.prefix),
        |_, right| format!("{right} Yeso."),
        |_, right| right[..8].into(),
        |_, right| format!("”{right}"),
    ];
    for fault in faults {
        assert_eq!(translate(&mut translator(1, fault), &texts), texts.map(faithful));
    }
}

#[test]
fn context_that_does_not_fit_is_left_out() {
    let mut translator = translator(2, agree);
    translator.model.token_limit = 8;
    translate(&mut translator, &["We shut the door.", "Rain fell.", "It creaks."]);
    assert_eq!(
        translator.model.calls[1],
        ["We shut the door. Rain fell.", "Rain fell. It creaks."]
    );
}
