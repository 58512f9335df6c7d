//! Writes decisions into the file that they were made for, or refuses them all.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::tags::{check, parse, tags_of};
use super::{Decision, Decisions, Error, Tag, Verdict, harmless};
use crate::formats::{Document, Mark, Output, Unit, Written};
use crate::text::Markup;

const PROBLEMS_SHOWN: usize = 10;

/// What applying decisions did.
#[derive(Clone, Debug, PartialEq)]
pub struct Applied {
    /// What changed in the file.
    pub written: Written,
    /// Segments with text and without a decision. They were left alone.
    pub undecided: usize,
}

/// Why one decision cannot be applied.
enum Problem {
    /// The file does not hold what the reviewer saw.
    Mismatch(&'static str),
    Retyped(String),
}

impl Decisions {
    /// Rewrites `document`, which is the job's input or its output, and marks approved segments
    /// as reviewed. Nothing is written unless every decision fits.
    pub fn apply(&self, document: &mut Document, output: Output) -> Result<Applied, Error> {
        let mut waiting: BTreeMap<usize, &Decision> =
            self.decisions.iter().map(|decision| (decision.index, decision)).collect();
        let (name, is_bilingual) = (document.name().to_owned(), document.is_bilingual());
        let (mut targets, mut problems) = (HashMap::new(), Vec::new());
        let (mut undecided, mut mismatches) = (0, 0);
        for (index, unit) in document.units()?.enumerate() {
            let unit = unit?;
            let Some(decision) = waiting.remove(&index) else {
                undecided += usize::from(unit.is_open());
                continue;
            };
            let place = || format!("{name}, line {}", unit.line);
            match decision.resolve(&unit, is_bilingual) {
                Ok(target) => targets.extend(target.map(|target| (index, target))),
                Err(Problem::Mismatch(cause)) => {
                    mismatches += 1;
                    problems.push(format!("{}: {cause}", place()));
                }
                Err(Problem::Retyped(cause)) => {
                    problems.push(format!("{}: the retyped text is refused, as {cause}", place()));
                }
            }
        }
        mismatches += waiting.len();
        problems.extend(
            waiting
                .keys()
                .map(|index| format!("{name} ends before segment {}", index.saturating_add(1))),
        );
        if !problems.is_empty() {
            return Err(self.refusal(&name, problems, mismatches));
        }
        Ok(Applied { written: document.rewrite(&targets, output)?, undecided })
    }

    fn refusal(&self, name: &str, mut problems: Vec<String>, mismatches: usize) -> Error {
        let (refused, total) = (problems.len(), self.decisions.len());
        let mut verdict =
            format!("{refused} of {total} decisions do not fit, so nothing was written");
        if mismatches == total && total > 1 {
            let reviewed = self.file.as_deref().unwrap_or("another file");
            verdict += &format!("; they were made for {reviewed}, and {name} matches none");
        }
        problems.truncate(PROBLEMS_SHOWN);
        problems.insert(0, verdict);
        Error::Refused { problems: problems.iter().map(|problem| harmless(problem)).collect() }
    }
}

impl Decision {
    /// The unit's new text and state; none if it stays as it is.
    fn resolve(&self, unit: &Unit, is_bilingual: bool) -> Result<Option<(Markup, Mark)>, Problem> {
        if is_bilingual && unit.source.text != self.source {
            return Err(Problem::Mismatch("the source is not the one that was reviewed"));
        }
        let current = if is_bilingual { unit.draft() } else { Some(&unit.source) };
        let current_text = current.map_or("", |current| &current.text);
        let untranslated = if is_bilingual { "" } else { &self.source };
        let before = self.draft.as_deref().unwrap_or(untranslated);
        let wanted = self.approved().unwrap_or(before);
        if ![before, &self.target, wanted].contains(&current_text) {
            return Err(Problem::Mismatch("the text has changed since the review"));
        }
        if wanted == current_text && (unit.locked || self.approved().is_none()) {
            return Ok(None);
        }
        if unit.locked {
            return Err(Problem::Mismatch("the segment was locked or approved since the review"));
        }

        // Only tags that the file has can be written as tags, whatever the decisions list.
        let tags = tags_of([&unit.source].into_iter().chain(&unit.target));
        let known: HashSet<&str> = tags.iter().map(|tag| &*tag.text).collect();
        let is_gone = |tag: &Tag| !known.contains(&*tag.text) && wanted.contains(&tag.text);
        if wanted != current_text && self.tags.iter().any(is_gone) {
            return Err(Problem::Mismatch("it needs a tag that only the job's input still has"));
        }
        let markup = |text: &str| match current {
            Some(current) if current.text == text => current.clone(),
            _ => parse(text, &tags, &unit.source),
        };
        let target = markup(wanted);
        if let Verdict::Retype { text } = &self.verdict {
            if text.trim().is_empty() {
                return Err(Problem::Retyped("it is empty".to_owned()));
            }
            check(&target, &markup(&self.source), &markup(&self.target))
                .map_err(Problem::Retyped)?;
        }
        Ok(Some((target, if self.approved().is_some() { Mark::Reviewed } else { Mark::Machine })))
    }
}
