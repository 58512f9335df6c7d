//! The same kinds of input through a real model.

use postedit::model::LoadOptions;
use postedit::tasks::engine::Generator;
use postedit::tasks::{TranslateOptions, Translator};
use postedit::text::{Glossary, Markup, Term};

#[test]
#[ignore = "needs google-t5/t5-small"]
fn t5_keeps_content_markup_and_terms() {
    let cases: [(&str, &[&str]); 11] = [
        (
            "The pump stopped.  Dr. Lee checked valve no. 4. Nobody was hurt.",
            &["Pumpe", ".  Dr. Lee", "4. Niemand"],
        ),
        ("We shipped it. 🚀 Please update tonight 👩🏽‍💻", &[". 🚀 Bitte", " 👩🏽‍💻"]),
        ("SHIPPING AND RETURNS\n \nCONTACT US", &["VERSAND", "\n \nKONTAKT"]),
        ("%1$s moved %2$d files, 100%% done", &["%1$s", "%2$d Dateien", "100%%"]),
        ("Invoice {{order.id}} is due on {date}.", &["Rechnung {{order.id}}", "{date}"]),
        (
            "Please <b>turn</b> the <a href=\"/p?a=1&amp;b=2\">printer</a> off.",
            &["<b>schalten</b>", "b=2\">", "Drucker</a>"],
        ),
        ("The room of Dvořák has 25 m².", &["Dvořák", "25 m²"]),
        ("The changes in Austria", &["Österreich"]),
        (
            "You have {n, plural, one {# message} other {# messages}}.",
            &["one {# Nachricht} other {# Nachrichten}}"],
        ),
        ("The car is in the garage of Blue Sky.", &["Kraftwagen", "Blue Sky"]),
        ("She chose “Later” and didn’t return.", &["„", "“"]),
    ];
    let generator =
        Generator::load(&["google-t5/t5-small"], Some("en"), Some("de"), &LoadOptions::default())
            .unwrap();
    let glossary = Glossary::new(vec![
        Term::required("car", "Kraftwagen"),
        Term::do_not_translate("Blue Sky"),
    ])
    .unwrap();
    let mut translator =
        Translator::new(generator, TranslateOptions { glossary, ..TranslateOptions::default() });
    let outcomes =
        translator.translate(&cases.map(|(source, _)| Markup::from(source)), &mut |_| {}).unwrap();
    for ((_, parts), outcome) in cases.iter().zip(outcomes) {
        assert!(
            parts.iter().all(|part| outcome.target.text.contains(part)) && outcome.flags.is_empty(),
            "{outcome:?}"
        );
    }
}
