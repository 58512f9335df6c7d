//! Translating and editing each segment as it is, for comparison with other engines.
//!
//! Nothing is split, protected or retried. Blank segments are still copied, a cut-off output is
//! still flagged, and an edit still changes only its own bytes of the draft.

use super::TaskError;
use super::engine::{Corrector, Generator, Request, Translation};
use crate::search::Settings;
use crate::text::{Flag, FlagKind, Markup, Outcome, apply, transfer};

/// Returns each text's translations, best first. A blank text is its own translation.
pub fn translate_n_best(
    generator: &mut Generator,
    settings: &Settings,
    prefix: &str,
    texts: &[&str],
    progress: &mut dyn FnMut(usize),
) -> Result<Vec<Vec<Translation>>, TaskError> {
    let owners: Vec<_> =
        (0..texts.len()).filter(|&index| !texts[index].trim().is_empty()).collect();
    let requests: Vec<_> = owners
        .iter()
        .map(|&index| Request { prefix, ..Request::new(texts[index], settings) })
        .collect();
    let found = generator.generate(&requests, &mut |_| progress(1));
    let found =
        found.map_err(|error| TaskError::in_segment(error, |index| owners.get(index).copied()))?;
    let copy = |text: &&str| vec![Translation { text: text.to_string(), ..Translation::default() }];
    let mut translations: Vec<_> = texts.iter().map(copy).collect();
    owners.into_iter().zip(found).for_each(|(index, found)| translations[index] = found);
    Ok(translations)
}

/// Returns each segment's best translation.
pub fn translate(
    generator: &mut Generator,
    settings: &Settings,
    prefix: &str,
    segments: &[Markup],
    progress: &mut dyn FnMut(usize),
) -> Result<Vec<Outcome>, TaskError> {
    let texts = segments.iter().enumerate().map(|(index, segment)| plain(index, segment));
    let texts = texts.collect::<Result<Vec<_>, _>>()?;
    let outcome = |translations: Vec<Translation>| {
        let best = translations.into_iter().next().unwrap_or_default();
        let flag = Flag {
            kind: FlagKind::Truncated,
            message: "the translation was cut off at the token limit".into(),
        };
        Outcome {
            target: best.text.into(),
            flags: best.truncated.then_some(flag).into_iter().collect(),
            ..Outcome::default()
        }
    };
    Ok(translate_n_best(generator, settings, prefix, &texts, progress)?
        .into_iter()
        .map(outcome)
        .collect())
}

/// Returns each `(source, draft)`'s edited draft.
pub fn edit(
    corrector: &mut Corrector,
    segments: &[(Markup, Markup)],
    progress: &mut dyn FnMut(usize),
) -> Result<Vec<Outcome>, TaskError> {
    let texts = segments
        .iter()
        .enumerate()
        .map(|(index, (source, draft))| Ok((plain(index, source)?, plain(index, draft)?)));
    let pairs = texts.collect::<Result<Vec<_>, TaskError>>()?;
    let proposals = corrector.correct(&pairs, &mut |_| progress(1));
    let proposals = proposals.map_err(|error| TaskError::in_segment(error, Some))?;
    let outcomes = segments.iter().zip(proposals).map(|((source, draft), proposal)| {
        let blank = [source, draft].iter().any(|side| side.text.trim().is_empty());
        let edits = proposal
            .filter(|_| !blank)
            .and_then(|edit| transfer(draft, &edit.before, &edit.after).ok());
        Outcome { target: apply(draft, &edits.unwrap_or_default()), ..Outcome::default() }
    });
    Ok(outcomes.collect())
}

fn plain(index: usize, segment: &Markup) -> Result<&str, TaskError> {
    if segment.codes.is_empty() { Ok(&segment.text) } else { Err(TaskError::RawTags { index }) }
}
