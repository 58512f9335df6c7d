//! Decides which of an editor's proposals a draft can take.

use std::ops::Range;

use super::EditOptions;
use super::mask::MaskedPair;
use super::pairing::pair;
use crate::tasks::engine::Proposal;
use crate::tasks::rules::apply_rules;
use crate::text::checks::{check, check_placeholders, length, numbers, repetition};
use crate::text::edit_script::transfer_with;
use crate::text::passage::{Passage, Role};
use crate::text::words::append_sentence;
use crate::text::{
    Alphabet, Edit, Flag, FlagKind, Languages, Markup, Outcome, Refusal, apply, letters,
};

const TOO_LONG: &str = "A sentence is too long for the editor, so its draft was kept.";

/// What the segments of a batch share.
pub(super) struct Context<'a> {
    pub options: &'a EditOptions,
    pub alphabet: &'a Alphabet,
    pub languages: Languages,
}

pub(super) struct Segment<'a> {
    source: Passage<'a>,
    draft: Passage<'a>,
    pairs: Vec<MaskedPair>,
    flags: Vec<Flag>,
}

impl<'a> Segment<'a> {
    pub fn new(source: &'a Markup, draft: &'a Markup, context: &Context) -> Self {
        let source = Passage::new(source, &context.options.glossary, context.languages.from);
        let draft = Passage::new(draft, &context.options.glossary, context.languages.to);
        let ranges = pair(&source, &draft, &context.languages);
        let message =
            "The sentences of the source and the draft do not match, so the draft was kept.";
        let mut flags =
            Vec::from_iter(ranges.is_none().then(|| Flag::new(FlagKind::Unaligned, message)));
        let mut pairs = Vec::new();
        for ranges in ranges.into_iter().flatten() {
            if source.is_oversized(&ranges[0]) || draft.is_oversized(&ranges[1]) {
                flags.push(Flag::new(FlagKind::Unaligned, TOO_LONG));
            } else {
                pairs.push(MaskedPair::new([&source, &draft], ranges));
            }
        }
        Segment { source, draft, pairs, flags }
    }

    /// Leaves out the pairs that are too long for the model.
    pub fn keep_fitting(&mut self, fits: impl Fn(&str, &str) -> bool) {
        let count = self.pairs.len();
        self.pairs.retain(|pair| fits(&pair.source, &pair.draft.text));
        if self.pairs.len() < count {
            self.flags.push(Flag::new(FlagKind::Unaligned, TOO_LONG));
        }
    }

    /// What the editor should read.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|pair| (pair.source.trim(), pair.draft.text.trim()))
    }

    /// The source and draft that precede each of [`Segment::pairs`], after the segments `before`.
    pub fn earlier(&self, before: &[(Markup, Markup)], context: &Context) -> Vec<[String; 2]> {
        let count = context.options.context;
        let before = before[before.len().saturating_sub(count)..].iter();
        let before: Vec<_> =
            before.map(|(source, draft)| Segment::new(source, draft, context)).collect();
        // Sentences that were left out would leave a gap.
        let whole = before
            .iter()
            .rev()
            .take_while(|one| one.flags.is_empty() && !one.pairs.is_empty())
            .count();
        let all: Vec<_> = before[before.len() - whole..]
            .iter()
            .flat_map(Segment::pairs)
            .chain(self.pairs())
            .collect();
        let join = |end: usize| {
            let mut texts = [String::new(), String::new()];
            for &(source, draft) in &all[end.saturating_sub(count)..end] {
                texts
                    .iter_mut()
                    .zip([source, draft])
                    .for_each(|(text, sentence)| append_sentence(text, sentence));
            }
            texts
        };
        (all.len() - self.pairs.len()..all.len()).map(join).collect()
    }

    /// Takes a proposal, or none, for each of [`Segment::pairs`].
    pub fn finish(self, proposals: Vec<Option<Proposal>>, context: &Context) -> Outcome {
        let mut flags = self.flags.clone();
        let mut edits = Vec::new();
        for (pair, proposal) in self.pairs.iter().zip(proposals) {
            match proposal.map(|proposal| self.review(pair, &proposal, context)) {
                Some(Ok(accepted)) => edits.extend(accepted),
                Some(Err(reason)) => flags.push(Flag::new(
                    FlagKind::EditRejected,
                    format!("An edit was rejected: {reason}."),
                )),
                None => {}
            }
        }
        let mut outcome =
            Outcome { target: apply(self.draft.markup, &edits), flags, ..Outcome::default() };
        let EditOptions { glossary, rules, .. } = context.options;
        apply_rules(rules, glossary, self.source.markup, &mut outcome);

        let changed = (outcome.target != *self.draft.markup)
            .then(|| Passage::new(&outcome.target, glossary, context.languages.to));
        let faults =
            self.faults(&self.source.range, changed.as_ref().unwrap_or(&self.draft), context);
        outcome.flags.extend(faults);
        if outcome.target.codes.len() < self.source.markup.codes.len() {
            outcome
                .flags
                .push(Flag::new(FlagKind::Markup, "The draft lacks some of the source's tags."));
        }
        outcome.drop_repeated_flags();
        outcome
    }

    /// The proposal as edits of the draft, or what it would make worse.
    fn review(
        &self,
        pair: &MaskedPair,
        proposal: &Proposal,
        context: &Context,
    ) -> Result<Vec<Edit>, String> {
        let glossary = &context.options.glossary;
        let complete =
            |text| letters::complete(text, &pair.source, glossary, &context.languages.to);
        let edits = transfer_with(&pair.draft, &proposal.before, &proposal.after, complete)
            .map_err(|refusal| refusal.to_string())?;
        let edits: Option<Vec<Edit>> = edits.into_iter().map(|edit| pair.unmask(edit)).collect();
        let edits = edits.ok_or_else(|| Refusal::ProtectedSpan.to_string())?;

        let [source_range, draft_range] = &pair.ranges;
        let mut old = Markup::default();
        old.push_from(self.draft.markup, draft_range.clone());
        let local = |edit: &Edit| Edit {
            range: edit.range.start - draft_range.start..edit.range.end - draft_range.start,
            text: edit.text.clone(),
        };
        let new = apply(&old, &edits.iter().map(local).collect::<Vec<_>>());
        let [old, new] =
            [&old, &new].map(|markup| Passage::new(markup, glossary, context.languages.to));

        if !structure(&old).eq(structure(&new)) {
            return Err(Refusal::ProtectedSpan.to_string());
        }
        if moves_words_across_tags(&old, &new) {
            return Err("it puts a tag on other words".into());
        }
        if old.text().matches('\n').count() != new.text().matches('\n').count() {
            return Err("it removes a line break".into());
        }
        let known = self.faults(source_range, &old, context);
        if let Some(fault) = self
            .faults(source_range, &new, context)
            .into_iter()
            .find(|fault| !known.contains(fault))
        {
            let mut letters = fault.message.trim_end_matches('.').chars();
            return Err(format!(
                "after it, {}",
                letters
                    .next()
                    .into_iter()
                    .flat_map(char::to_lowercase)
                    .chain(letters)
                    .collect::<String>()
            ));
        }
        let [source, old, new] =
            [self.source.plain(source_range), old.plain(&old.range), new.plain(&new.range)];
        if let Some(number) =
            numbers::missing(&new, &format!("{source}\n{old}"), &context.languages.from).first()
        {
            return Err(format!("it brings in the number {number}"));
        }
        // The checks above miss a cut in a draft that was too short already.
        if length(&new) < 0.6 * length(&old).min(length(&source)) - 5.0 {
            return Err("it drops much of the text".into());
        }
        let is_lost = |&letter: &char| {
            let count = |text: &str| text.matches(letter).count();
            letter.is_alphanumeric()
                && !context.alphabet.keeps(letter)
                && count(&new) < count(&old).min(count(&source))
        };
        match source.chars().find(is_lost) {
            Some(letter) => {
                Err(format!("it drops the character {letter}, which the model cannot see"))
            }
            None => Ok(edits),
        }
    }

    /// What is wrong with `target` as a translation of a range of the source.
    fn faults(&self, range: &Range<usize>, target: &Passage, context: &Context) -> Vec<Flag> {
        let sides = [(&self.source, range), (target, &target.range)];
        let [source_text, target_text] = sides.map(|(passage, range)| passage.plain(range));
        let [wanted, found]: [Vec<&str>; 2] = sides.map(|(passage, range)| {
            passage.placeholders(range).into_iter().map(|place| &passage.text()[place]).collect()
        });
        let mut faults =
            check(&source_text, &target_text, &context.languages, &context.options.glossary);
        if repetition::surplus(&source_text, &target_text).is_some() {
            faults.push(Flag::new(FlagKind::Repetition, "The translation repeats itself."));
        }
        faults.extend(check_placeholders(&wanted, &found));
        faults
    }
}

/// Each protected span, and whether it opens a pair with nothing inside.
fn structure<'a>(passage: &'a Passage) -> impl Iterator<Item = (&'a str, bool)> {
    passage.spans.iter().map(|span| {
        let content = span
            .partner
            .filter(|_| span.role == Role::Open)
            .map(|end| &passage.text()[span.range.end..end]);
        (
            &passage.text()[span.range.clone()],
            content.is_some_and(|content| content.trim().is_empty()),
        )
    })
}

/// Whether a pair kept none of its words because they, or its new ones, moved. The editor does
/// not see tags, so they stay where they were. Both passages have the same spans.
fn moves_words_across_tags(old: &Passage, new: &Passage) -> bool {
    const MOST_PAIRS: usize = 128;
    let words = |passage: &Passage, range| passage.plain(&range).to_lowercase();
    let [all_old, all_new] = [old, new].map(|passage| words(passage, passage.range.clone()));
    let contents = |passage: &Passage| -> Vec<String> {
        let openings = passage.spans.iter().filter(|span| span.role == Role::Open);
        let contents = openings.filter_map(|span| Some(span.range.end..span.partner?));
        contents.take(MOST_PAIRS).map(|content| words(passage, content)).collect()
    };
    let any_word = |text: &str, test: &dyn Fn(&str) -> bool| {
        text.split(|next: char| !next.is_alphanumeric()).any(|word| word.len() > 3 && test(word))
    };
    let surplus = |word: &str| all_new.matches(word).count().cmp(&all_old.matches(word).count());
    contents(old).iter().zip(&contents(new)).any(|(before, after)| {
        !any_word(before, &|word| after.contains(word))
            && !any_word(after, &|word| before.contains(word))
            && (any_word(before, &|word| surplus(word).is_ge())
                || any_word(after, &|word| surplus(word).is_le()))
    })
}
