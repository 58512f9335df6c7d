//! Language codes as people write them and as models spell them.

use super::error::{ModelError, Result};

/// Codes that models and older systems use for the standard form of a language.
#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("als", "sq"), ("arb", "ar"), ("ayr", "ay"), ("azj", "az"), ("cmn", "zh"), ("ekk", "et"),
    ("fil", "tl"), ("fuv", "ff"), ("gaz", "om"), ("in", "id"), ("iw", "he"), ("jw", "jv"),
    ("khk", "mn"), ("kmr", "ku"), ("lvs", "lv"), ("nb", "no"), ("nob", "no"), ("npi", "ne"),
    ("ns", "nso"), ("ory", "or"), ("pbt", "ps"), ("pes", "fa"), ("plt", "mg"), ("pob", "pt"),
    ("quy", "qu"), ("swh", "sw"), ("uzn", "uz"), ("ydd", "yi"), ("zlm", "ms"), ("zsm", "ms"),
];

/// How many codes an error message offers.
const SUGGESTIONS: usize = 8;

/// A code's parts, in lower case.
#[derive(Debug, PartialEq)]
struct Tag {
    primary: String,
    /// Whether `primary` came through [`ALIASES`].
    aliased: bool,
    script: Option<String>,
    region: Option<String>,
}

impl Tag {
    fn parse(code: &str) -> Tag {
        let code = code.trim().to_ascii_lowercase().replace("@latin", "-latn");
        // A POSIX locale may end in an encoding or a modifier: `de_DE.UTF-8@euro`.
        let mut parts = code.split(['.', '@']).next().unwrap_or_default().split(['-', '_']);
        let first = parts.next().unwrap_or_default();
        let alias = ALIASES.iter().find(|(alias, _)| *alias == first).map(|&(_, primary)| primary);
        let short = isolang::Language::from_639_3(first).and_then(|language| language.to_639_1());
        let primary = alias.or(short).unwrap_or(first).to_owned();

        let mut script = parts.clone().find(|part| part.len() == 4);
        // OPUS-MT writes `pob` for Brazilian Portuguese, and mBART `XX` for no region.
        let region = parts.find(|part| matches!(part.len(), 2 | 3) && *part != "xx");
        let region = region.or((first == "pob").then_some("br"));
        if primary == "zh" {
            script = script.or(match region {
                Some("tw" | "hk" | "mo") => Some("hant"),
                Some(_) => Some("hans"),
                None => None,
            });
        }
        Tag {
            primary,
            aliased: alias.is_some(),
            script: script.map(str::to_owned),
            region: region.map(str::to_owned),
        }
    }

    /// The script of text written for this code. Plain `zh` gets simplified characters.
    fn written_script(&self) -> Option<&str> {
        self.script.as_deref().or((self.primary == "zh").then_some("hans"))
    }

    fn language(&self) -> Option<isolang::Language> {
        isolang::Language::from_639_1(&self.primary)
            .or_else(|| isolang::Language::from_639_3(&self.primary))
    }
}

fn agree(first: Option<&str>, second: Option<&str>) -> bool {
    first.is_none() || second.is_none() || first == second
}

/// The language alone, in two letters where it has them: `de` for `de-DE` and for `deu_Latn`.
pub fn primary(code: &str) -> String {
    Tag::parse(code).primary
}

/// Whether two codes name one language and do not name different scripts. Regions may differ.
pub fn same(first: &str, second: &str) -> bool {
    let (first, second) = (Tag::parse(first), Tag::parse(second));
    first.primary == second.primary && agree(first.script.as_deref(), second.script.as_deref())
}

/// The English name of a code's language.
pub fn name(code: &str) -> Option<&'static str> {
    Tag::parse(code).language().map(|language| language.to_name())
}

/// Finds the place of `requested` among a model's own `codes`.
///
/// It never settles for another script. The error suggests codes that are close.
pub fn resolve(requested: &str, codes: &[&str]) -> Result<usize> {
    let spelling = requested.trim().replace('-', "_");
    if let Some(exact) = codes.iter().position(|code| code.eq_ignore_ascii_case(&spelling)) {
        return Ok(exact);
    }
    let wanted = Tag::parse(requested);
    let mut matches: Vec<(usize, Tag)> = (codes.iter().map(|code| Tag::parse(code)).enumerate())
        .filter(|(_, tag)| tag.primary == wanted.primary)
        .filter(|(_, tag)| agree(tag.written_script(), wanted.written_script()))
        .collect();
    let distance = |tag: &Tag| {
        let other_script = tag.script.as_deref() != wanted.written_script();
        let other_region = tag.region != wanted.region;
        (other_script, other_region, tag.region.is_some(), tag.aliased != wanted.aliased)
    };
    matches.sort_by_key(|(_, tag)| distance(tag));
    match &matches[..] {
        [] => Err(ModelError::Language(format!(
            "`{requested}` is not among the model's languages; {}",
            advice(requested, codes)
        ))),
        [(first, best), (second, next), ..]
            if distance(best) == distance(next) && best.script != next.script =>
        {
            Err(ModelError::Language(format!(
                "`{requested}` could mean `{}` or `{}`; name one of them",
                codes[*first], codes[*second]
            )))
        }
        [(best, _), ..] => Ok(*best),
    }
}

/// The `codes` whose spelling or English name is close to `requested`, closest first.
pub fn suggestions<'a>(requested: &str, codes: &[&'a str]) -> Vec<&'a str> {
    let wanted = primary(requested);
    let distance = |code: &str| {
        let name = name(code).unwrap_or_default().to_lowercase();
        let own = code.split(['-', '_']).next().unwrap_or_default().to_lowercase();
        if primary(code) == wanted || (wanted.len() > 2 && name.starts_with(&wanted)) {
            return 0;
        }
        let spellings = [own, primary(code), name];
        spellings.iter().map(|spelling| strsim::osa_distance(spelling, &wanted)).min().unwrap_or(2)
    };
    let ranked: Vec<(usize, &str)> = codes.iter().map(|&code| (distance(code), code)).collect();
    let least = ranked.iter().map(|&(distance, _)| distance).min().unwrap_or(0).min(1);
    let closest = ranked.into_iter().filter(|&(distance, _)| distance == least);
    closest.map(|(_, code)| code).take(SUGGESTIONS).collect()
}

/// The end of a message about a code that is not among `codes`.
pub(super) fn advice(requested: &str, codes: &[&str]) -> String {
    match &suggestions(requested, codes)[..] {
        [] => format!("choose from {}", list(codes)),
        close => format!("did you mean {}?", list(close)),
    }
}

/// The first few of `codes`, with their names.
pub(super) fn list(codes: &[&str]) -> String {
    let describe = |code: &&str| match name(code) {
        Some(name) => format!("`{code}` ({name})"),
        None => format!("`{code}`"),
    };
    let shown = codes.iter().take(SUGGESTIONS).map(describe).collect::<Vec<_>>().join(", ");
    match codes.len().saturating_sub(SUGGESTIONS) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NLLB: &[&str] = &[
        "ace_Arab", "ace_Latn", "arb_Arab", "ary_Arab", "deu_Latn", "eng_Latn", "nob_Latn",
        "por_Latn", "srp_Cyrl", "zho_Hans", "zho_Hant",
    ];
    const MARIAN: &[&str] = &["cmn", "cmn_Hans", "cmn_Hant", "pob", "por", "yue"];
    const MBART: &[&str] = &["de_DE", "en_XX", "pt_XX", "zh_CN"];

    #[test]
    fn spellings_resolve_to_the_models_own_code() {
        for (requested, codes, expected) in [
            ("de", NLLB, "deu_Latn"),
            ("DE-de", NLLB, "deu_Latn"),
            ("de_AT.UTF-8", NLLB, "deu_Latn"),
            ("pt_BR", NLLB, "por_Latn"),
            ("ar-EG", NLLB, "arb_Arab"),
            ("no", NLLB, "nob_Latn"),
            ("zh", NLLB, "zho_Hans"),
            ("zh-TW", NLLB, "zho_Hant"),
            ("zh", MARIAN, "cmn_Hans"),
            ("zh-Hant-HK", MARIAN, "cmn_Hant"),
            ("pt-BR", MARIAN, "pob"),
            ("pt-PT", MARIAN, "por"),
            ("pt", MARIAN, "por"),
            ("deu_Latn", MBART, "de_DE"),
            ("en-GB", MBART, "en_XX"),
        ] {
            assert_eq!(codes[resolve(requested, codes).unwrap()], expected, "{requested}");
        }
    }

    #[test]
    fn a_code_that_does_not_fit_gets_suggestions() {
        for (requested, codes, expected) in [
            ("ger_Latn", NLLB, "did you mean `deu_Latn` (German)?"),
            ("German", MBART, "did you mean `de_DE` (German)?"),
            ("sr-Latn", NLLB, "did you mean `srp_Cyrl`"),
            ("zh-TW", MBART, "did you mean `zh_CN`"),
            ("ace", NLLB, "could mean `ace_Arab` or `ace_Latn`"),
            ("", MBART, "choose from `de_DE`"),
        ] {
            let message = resolve(requested, codes).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn regions_do_not_separate_languages_but_scripts_do() {
        assert!(same("de-CH", "deu_Latn") && same("zh", "zh-TW") && same("iw", "he-IL"));
        assert!(!same("zh-CN", "zh-TW") && !same("sr@latin", "sr-Cyrl") && !same("de", "nl"));
    }
}
