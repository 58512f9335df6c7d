//! Writes translated sentences into the layout of their segments.

use std::ops::Range;

use rayon::prelude::*;

use super::batch::{Batch, Translated};
use super::unmask::Piece;
use crate::tasks::engine::Alignment;
use crate::tasks::rules::apply_rules;
use crate::text::passage::Passage;
use crate::text::{Flag, FlagKind, Markup, Outcome};

impl Batch<'_> {
    /// The outcomes of the first `count` segments. `translated` is in the order of the segments.
    pub fn assemble(
        &self,
        count: usize,
        translated: &[Translated],
        alignments: &[Alignment],
    ) -> Vec<Outcome> {
        let outcomes = (0..count).into_par_iter().map(|segment| {
            let [start, end] = [segment, segment + 1]
                .map(|next| translated.partition_point(|item| item.sentence.segment < next));
            self.outcome(segment, &translated[start..end], &alignments[start..end])
        });
        outcomes.collect()
    }

    fn outcome(
        &self,
        segment: usize,
        translated: &[Translated],
        alignments: &[Alignment],
    ) -> Outcome {
        let passage = &self.passages[segment][0];
        let mut outcome =
            Outcome { flags: self.flags[segment].iter().cloned().collect(), ..Outcome::default() };
        let mut sentences = Vec::with_capacity(translated.len());
        for (Translated { sentence, reading }, alignment) in translated.iter().zip(alignments) {
            outcome.flags.extend(reading.flags.iter().cloned());
            if sentence.is_chunk {
                outcome
                    .flags
                    .push(Flag::new(FlagKind::Chunked, "A sentence was translated in parts."));
            }
            for word in &reading.masked.unreadable {
                let message = format!(
                    "The model cannot read “{}”, which was copied.",
                    excerpt(&passage.text()[word.clone()])
                );
                outcome.flags.push(Flag::new(FlagKind::UnknownCharacters, message));
            }
            // Without any translation, the source stays.
            if !reading.text.is_empty() {
                let (pieces, flags) = reading.unmask(sentence.passage, alignment);
                outcome.flags.extend(flags);
                sentences.push((sentence.range.clone(), pieces));
            }
        }
        sentences.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        write(passage.markup, passage.range.clone(), &sentences, &mut outcome.target);

        let glossary = &self.options.glossary;
        apply_rules(&self.options.rules, glossary, passage.markup, &mut outcome);
        if !glossary.terms().is_empty() {
            // The rules may have met a demand or broken one, and masking may have hidden one.
            outcome
                .flags
                .retain(|flag| flag.kind != FlagKind::Glossary || outcome.rules.is_empty());
            let target = Passage::new(&outcome.target, glossary, self.languages.to);
            let breaches =
                glossary.breaches(&passage.plain(&passage.range), &target.plain(&target.range));
            outcome.flags.extend(breaches);
        }
        outcome.drop_repeated_flags();
        outcome
    }
}

/// Copies a range of the source, with the sentences in it replaced. ICU choices put sentences inside sentences.
fn write(
    source: &Markup,
    range: Range<usize>,
    sentences: &[(Range<usize>, Vec<Piece>)],
    target: &mut Markup,
) {
    let mut end = range.start;
    let first = sentences.partition_point(|(sentence, _)| sentence.start < range.start);
    for (index, (sentence, pieces)) in sentences
        .iter()
        .enumerate()
        .skip(first)
        .take_while(|(_, (sentence, _))| sentence.start < range.end)
    {
        if sentence.start < end || sentence.end > range.end {
            continue;
        }
        target.push_from(source, end..sentence.start);
        for piece in pieces {
            match piece {
                Piece::Text(text) => target.push_text(text),
                Piece::Source(part) => {
                    // In ICU messages `l'{name}` would quote the brace.
                    let is_new = !source.text[..part.start].ends_with('\'')
                        && !target.touches_code(
                            &(target.text.len().saturating_sub(1)..target.text.len()),
                        );
                    if source.text[part.clone()].starts_with(['{', '#'])
                        && target.text.ends_with('\'')
                        && is_new
                    {
                        target.text.pop();
                        target.push_text("’");
                    }
                    write(source, part.clone(), &sentences[index + 1..], target);
                }
            }
        }
        end = sentence.end;
    }
    target.push_from(source, end..range.end);
}

fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    text.char_indices()
        .nth(LONGEST)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
