//! Signs that a translation lost or invented something.

pub(crate) mod numbers;
pub(crate) mod repetition;

use super::passage::is_positional;
use super::words::is_unspaced;
use super::{Flag, FlagKind, Glossary, Languages};

/// One flag for each fault of a translation, so that two translations can be compared by their flags.
/// Loops are left to [`repetition::surplus`].
pub(crate) fn check(
    source: &str,
    target: &str,
    languages: &Languages,
    glossary: &Glossary,
) -> Vec<Flag> {
    let mut flags = Vec::new();
    let (expected, actual) = (length(source) * languages.expansion(), length(target));
    if actual > 1.9 * expected + 25.0 {
        flags
            .push(Flag::new(FlagKind::Addition, "The translation is much longer than the source."));
    }
    if actual < 0.66 * expected - 10.0 || actual == 0.0 && expected > 0.0 {
        flags.push(Flag::new(
            FlagKind::Omission,
            "The translation is much shorter than the source.",
        ));
    }
    if is_untranslated(source, target) {
        flags.push(Flag::new(FlagKind::Untranslated, "The translation is the same as the source."));
    }
    for number in numbers::missing(source, target, &languages.to) {
        flags.push(Flag::new(
            FlagKind::Numbers,
            format!("The number {number} is missing or changed."),
        ));
    }
    if let Some(sign) = numbers::exchanged_currency(source, target) {
        flags.push(Flag::new(
            FlagKind::Numbers,
            format!("An amount in {sign} changed its currency."),
        ));
    }
    flags.extend(glossary.breaches(source, target));
    flags
}

/// Flags placeholders that are missing, new or out of order.
pub(crate) fn check_placeholders(wanted: &[&str], found: &[&str]) -> Vec<Flag> {
    let mut balance = std::collections::BTreeMap::<&str, isize>::new();
    for (list, step) in [(wanted, 1), (found, -1)] {
        for placeholder in list {
            *balance.entry(placeholder).or_default() += step;
        }
    }
    let mut messages: Vec<String> = balance
        .into_iter()
        .filter(|(_, lack)| *lack != 0)
        .map(|(name, lack)| {
            format!(
                "The placeholder {name} is {}.",
                if lack > 0 { "missing" } else { "not in the source" }
            )
        })
        .collect();
    let [wanted, found] =
        [wanted, found].map(|list| list.iter().filter(|placeholder| is_positional(placeholder)));
    if messages.is_empty() && !wanted.eq(found) {
        messages.push("Unnumbered placeholders have changed places.".to_owned());
    }
    messages.into_iter().map(|message| Flag::new(FlagKind::Markup, message)).collect()
}

/// How much a text says, in Latin letters.
pub(crate) fn length(text: &str) -> f32 {
    let weight = |character: char| match character {
        _ if !character.is_alphanumeric() => 0.0,
        '\u{AC00}'..='\u{D7AF}' => 2.2,
        '\u{3040}'..='\u{30FF}' => 1.3,
        '\u{3400}'.. if is_unspaced(character) => 2.8,
        // These scripts leave out vowels, or write them as marks.
        '\u{590}'..='\u{DFF}' => 1.2,
        _ => 1.0,
    };
    text.chars().map(weight).sum()
}

/// Names and titles may stay as they are; running text may not.
fn is_untranslated(source: &str, target: &str) -> bool {
    let is_plain_word = |word: &str| word.len() > 3 && word.chars().all(char::is_lowercase);
    source == target && source.split(' ').count() > 2 && source.split(' ').any(is_plain_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(source: &str, target: &str) -> Vec<FlagKind> {
        check(source, target, &Languages::new("en", "de"), &Glossary::default())
            .iter()
            .map(|flag| flag.kind)
            .collect()
    }

    #[test]
    fn numbers_may_change_their_form_only() {
        for (source, target) in [
            ("1,234,567.50 and 0.125", "1.234.567,5 und 0,125"),
            ("12,000 or 12000", "12\u{a0}000"),
            ("at 2:30 pm on 03/04/2021", "um 14.30 Uhr am 4.3.2021"),
            ("3 days in the 1980s", "drei Tage in den 80ern"),
            ("won 2-1 in 2013-14", "gewann 2013/2014 2:1"),
            ("£12 in the euro area", "12 Pfund im Euro-Raum"),
            ("$5 for Europe", "5 ドル für Europa"),
            ("page 45", "صفحة ٤٥"),
            ("30,000 people", "3万人"),
            (
                "44 thousand flats of 50 m2, in 30 days",
                "44.000 Wohnungen mit 50 m², in dreißig Tagen",
            ),
        ] {
            assert_eq!(kinds(source, target), [], "{target}");
        }
        for (source, target) in [
            ("1.5 mg", "15 mg"),
            ("1.5 mg", "5,1 mg"),
            ("10³ m", "103 m"),
            ("1,000 m", "100 m"),
            ("3 days", "vier Tage"),
            ("£12.50", "€ 12,50"),
            ("$40", "40 Euro"),
        ] {
            assert_eq!(kinds(source, target), [FlagKind::Numbers], "{target}");
        }
    }

    #[test]
    fn loops_are_repetition_that_the_source_lacks() {
        for (source, target) in [
            ("Pending", "Offen Offen"),
            ("Undo it", "Bitte zurück, zurück, zurück"),
            ("Undo", "Rückgängigigigigigigigig"),
            ("Wait", "等等等等等等"),
        ] {
            assert!(repetition::surplus(source, target).is_some(), "{target}");
        }
        assert_eq!(repetition::surplus("No, no, no!", "Nein, nein, nein!"), None);
        assert_eq!(
            repetition::surplus("Those who have the choice", "Die, die die Wahl haben"),
            None
        );
    }

    #[test]
    fn length_is_compared_across_scripts() {
        let source =
            "The committee met on Monday and agreed to postpone the vote until the spring.";
        assert_eq!(kinds(source, "委员会周一开会，同意将表决推迟到春季。"), []);
        assert_eq!(kinds(source, "Der Ausschuss tagte."), [FlagKind::Omission]);
        assert_eq!(kinds("Vote", source), [FlagKind::Addition]);
        assert_eq!(kinds(source, source), [FlagKind::Untranslated]);
    }

    #[test]
    fn only_numbered_placeholders_may_change_places() {
        assert_eq!(check_placeholders(&["%1$s", "{a}", "%2$d"], &["%2$d", "%1$s", "{a}"]), []);
        assert_eq!(check_placeholders(&["%s", "%d"], &["%d", "%s"]).len(), 1);
        assert_eq!(check_placeholders(&["{a}", "%s"], &["{b}", "%s"]).len(), 2);
    }
}
