//! Guesses the language of a text.

use serde::Serialize;
use whatlang::{Detector, Info, Lang};

use crate::model::language::primary;

/// More text than this makes no guess better.
const SAMPLE_BYTES: usize = 4096;
/// On news text, even of three words, a guess with this confidence is hardly ever wrong.
const SURE: f64 = 0.5;

#[derive(Clone, Debug, Serialize)]
pub struct Detected {
    /// From 0 to 100.
    confidence: f64,
    pub language: String,
}

/// A short text fits many languages, so in doubt one of the `likely` is taken, if any is written
/// in its script. A text without letters gets the first of them.
pub fn guess(text: &str, likely: &[&str]) -> Detected {
    let text = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let free = whatlang::detect(text);
    let among_likely = || {
        let known = Lang::all().iter().filter(|known| likely.contains(&&*primary(known.code())));
        Detector::with_allowlist(known.copied().collect()).detect(text)
    };
    let likelier =
        free.as_ref().is_none_or(|free| free.confidence() < SURE).then(among_likely).flatten();
    let chosen = likelier.as_ref().or(free.as_ref()).map(Info::lang);
    // Among few languages any guess looks sure, so only an open one has a confidence.
    let agreeing = free.filter(|free| chosen == Some(free.lang()));
    let code = chosen.map_or(likely.first().copied().unwrap_or("en"), |chosen| chosen.code());
    Detected {
        confidence: agreeing.map_or(0.0, |info| (100.0 * info.confidence()).round()),
        language: primary(code),
    }
}

#[cfg(test)]
mod tests {
    use super::guess;

    #[test]
    fn a_clear_text_gets_its_own_language_and_a_doubtful_one_a_likely_one() {
        let french = "Le pont a été construit au début du siècle, et il relie toujours les deux \
            rives de la ville que les habitants traversent chaque matin.";
        for (text, expected) in
            [(french, "fr"), ("Hello", "en"), ("12:30", "en"), ("今天的天气很好", "zh")]
        {
            assert_eq!(guess(text, &["en"]).language, expected, "{text}");
        }
    }
}
