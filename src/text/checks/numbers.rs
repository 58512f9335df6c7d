//! Compares the numbers of two texts, whatever their separators.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::text::{Language, pattern};

/// The source's numbers that the target has in no form, as the source writes them.
pub(crate) fn missing<'a>(source: &'a str, target: &str, language: &Language) -> Vec<&'a str> {
    if !source.contains(char::is_numeric) {
        return Vec::new();
    }
    let mut found = FxHashSet::default();
    for number in numbers(target) {
        found.extend(number.pieces().chain(number.other_clock()));
        found.extend(number.unscaled());
        found.insert(number.value);
    }
    let words = std::cell::LazyCell::new(|| target.to_lowercase());
    let is_found = |value: &str| found.contains(value) || is_spelled(value, &words, language);
    let is_kept = |number: &Number| {
        is_found(&number.value)
            || number.pieces().next().is_some()
                && number.pieces().all(|piece| found.contains(&piece))
            || number.other_clock().is_some_and(|time| is_found(&time))
            || number.other_century().any(|year| found.contains(&year))
            || number.unscaled().is_some_and(|value| found.contains(&value))
    };
    numbers(source).iter().filter(|number| !is_kept(number)).map(|number| number.written).collect()
}

/// A currency sign of the source that the target has exchanged for another currency.
pub(crate) fn exchanged_currency(source: &str, target: &str) -> Option<char> {
    const CURRENCIES: [(char, &str); 4] = [
        ('$', "dollar dollars usd"),
        ('€', "euro euros eur"),
        ('£', "pound pounds pfund livre livres gbp"),
        ('¥', "yen yuan jpy cny"),
    ];
    let names = |text: &str, (sign, names): &(char, &str)| {
        let is_name = |word| names.split(' ').any(|name| name.eq_ignore_ascii_case(word));
        text.contains(*sign) || text.split(|next: char| !next.is_alphabetic()).any(is_name)
    };
    let (lost, _) = CURRENCIES.iter().find(|own| source.contains(own.0) && !names(target, own))?;
    CURRENCIES.iter().any(|other| names(target, other) && !names(source, other)).then_some(*lost)
}

struct Number<'a> {
    written: &'a str,
    /// ASCII digits without grouping or idle zeros, with `.` for any other separator.
    value: String,
    /// The text that follows.
    after: &'a str,
}

fn numbers(text: &str) -> Vec<Number<'_>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\d+(?:(?:[.,:'’h٫٬]|\sh\s)\d+|[\s&&[^\n\t]]\d{3}(?-u:\b))*[⁰¹²³⁴-⁹¼-¾]*")
    });
    let number = |found: regex::Match<'_>| (found.range(), value(found.as_str()));
    // The `2` of `m2` is a unit's.
    let is_power = |found: &regex::Match| {
        matches!(found.as_str(), "2" | "3") && text[..found.start()].ends_with('m')
    };
    let found = NUMBER.find_iter(text).filter(|found| !is_power(found)).map(number);
    found
        .map(|(range, value)| Number { after: &text[range.end..], written: &text[range], value })
        .collect()
}

fn groups(written: &str) -> impl Iterator<Item = String> {
    let groups =
        written.split(|character: char| !character.is_numeric()).filter(|group| !group.is_empty());
    groups.map(|group| group.chars().map(ascii_digit).collect())
}

fn value(written: &str) -> String {
    let mut parts: Vec<String> = Vec::new();
    for group in groups(written) {
        match parts.as_mut_slice() {
            [whole] if group.len() == 3 && whole != "0" => whole.push_str(&group),
            _ => parts.push(group),
        }
    }
    match parts.as_slice() {
        [whole, fraction] => format!("{}.{}", unpadded(whole), fraction.trim_end_matches('0'))
            .trim_end_matches('.')
            .to_owned(),
        _ => parts.iter().map(|part| unpadded(part)).collect::<Vec<_>>().join("."),
    }
}

fn unpadded(digits: &str) -> &str {
    Some(digits.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0")
}

/// Arabic, Persian, Indic, Thai and full-width digits as ASCII ones.
fn ascii_digit(digit: char) -> char {
    const ZEROS: [u32; 7] = [0x660, 0x6F0, 0x966, 0x9E6, 0xBE6, 0xE50, 0xFF10];
    ZEROS
        .iter()
        .find_map(|zero| char::from_digit(u32::from(digit).checked_sub(*zero)?, 10))
        .unwrap_or(digit)
}

impl Number<'_> {
    /// The groups of a date, a score or two numbers with only a space between, which may be written apart.
    fn pieces(&self) -> impl Iterator<Item = String> {
        let is_compound = self.value.matches('.').count() > 1
            || self.written.contains([':', ' '])
            || self.after.starts_with('.');
        groups(self.written).filter(move |_| is_compound).map(|group| unpadded(&group).to_owned())
    }

    /// `2.30 pm` on the 24-hour clock.
    fn other_clock(&self) -> Option<String> {
        let after = self.after.trim_start().as_bytes();
        let is_afternoon =
            matches!(after, [b'p' | b'P', b'm' | b'M', ..] | [b'p' | b'P', b'.', b'm' | b'M', ..]);
        let hour =
            self.value.split('.').next().filter(|_| is_afternoon || self.written.contains(':'))?;
        Some(format!("{}{}", u32::from(hour.parse::<u8>().ok()?) + 12, &self.value[hour.len()..]))
    }

    /// `5 thousand` or `3万` written out.
    fn unscaled(&self) -> Option<String> {
        const SCALES: [(i32, &[&str]); 5] = [
            (3, &["thousand", "tausend", "mille ", "mil ", "千", "천"]),
            (4, &["万", "萬", "만"]),
            (6, &["million", "mio", "millon", "milio"]),
            (8, &["億", "亿", "억"]),
            (9, &["billion", "bn", "milliard", "mrd"]),
        ];
        let word: String =
            self.after.trim_start().chars().take(8).flat_map(char::to_lowercase).collect();
        let (power, _) =
            SCALES.iter().find(|(_, names)| names.iter().any(|name| word.starts_with(name)))?;
        Some(format!("{:.0}", self.value.parse::<f64>().ok()? * 10f64.powi(*power)))
    }

    /// `1980s` as `80`, and the `14` of `2013-14` as `2014`.
    fn other_century(&self) -> impl Iterator<Item = String> {
        let is_decade =
            self.value.len() == 4 && self.value.is_ascii() && self.after.starts_with(['s', '\'']);
        let short = is_decade.then(|| self.value[2..].to_owned());
        let long = ["19", "20"]
            .into_iter()
            .filter(|_| self.written.len() == 2)
            .map(|century| [century, self.written].concat());
        short.into_iter().chain(long)
    }
}

/// Small numbers may be written as words. In a language without a word list, they are assumed to be.
fn is_spelled(value: &str, lower_case: &str, language: &Language) -> bool {
    let Ok(number) = value.parse() else { return false };
    match language.number_words(number) {
        Some(mut words) => words.any(|word| lower_case.contains(word)),
        None => number <= 12,
    }
}
