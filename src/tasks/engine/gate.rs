//! Decides which of an editor's changes are likely enough to be made.

use std::ops::Range;

use super::Proposal;
use crate::text::{ChangeKind, word_diff};

/// A stretch of words that a proposal changes.
#[derive(Clone, Debug, PartialEq)]
struct Change {
    before: Range<usize>,
    after: Range<usize>,
    /// Nats that the proposal would lose without it.
    gain: f32,
}

/// A proposal, with what each of its changes adds to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Weighed {
    proposal: Proposal,
    changes: Vec<Change>,
}

impl Weighed {
    /// Until they are weighed, every change has the whole proposal's gain.
    pub(in crate::tasks) fn new(proposal: Proposal) -> Self {
        let (mut changes, mut ends, mut is_open) = (Vec::<Change>::new(), [0; 2], false);
        for stretch in word_diff(&proposal.before, &proposal.after) {
            let starts = ends;
            ends[0] += if stretch.kind == ChangeKind::Added { 0 } else { stretch.text.len() };
            ends[1] += if stretch.kind == ChangeKind::Removed { 0 } else { stretch.text.len() };
            let was_open = std::mem::replace(&mut is_open, stretch.kind != ChangeKind::Same);
            match changes.last_mut() {
                _ if !is_open => {}
                Some(last) if was_open => (last.before.end, last.after.end) = (ends[0], ends[1]),
                _ => changes.push(Change {
                    before: starts[0]..ends[0],
                    after: starts[1]..ends[1],
                    gain: proposal.gain,
                }),
            }
        }
        Weighed { proposal, changes }
    }

    /// The proposal without each change in turn, if it has several.
    pub(in crate::tasks) fn alternatives(&self) -> impl Iterator<Item = String> {
        let count = if self.changes.len() > 1 { self.changes.len() } else { 0 };
        (0..count).map(|left_out| self.with(|index| index != left_out))
    }

    /// Takes the nats by which the proposal beats each of [`Weighed::alternatives`].
    pub(super) fn weigh(&mut self, gains: &mut impl Iterator<Item = f32>) {
        if self.changes.len() > 1 {
            self.changes.iter_mut().zip(gains).for_each(|(change, gain)| change.gain = gain);
        }
    }

    /// The changes that each gain `edit_margin`, if together they gain more than `margin`. An edit
    /// margin of 0 keeps them all. Both halves of a move stay, since neither is likely alone.
    pub fn gate(&self, margin: f32, edit_margin: f32) -> Option<Proposal> {
        let kept =
            self.keep(|index, _| edit_margin == 0.0 || self.changes[index].gain >= edit_margin);
        kept.filter(|kept| kept.gain > margin)
    }

    /// The proposal with only the changes that `stays` accepts, by number and bytes of the draft.
    pub(in crate::tasks) fn keep(
        &self,
        stays: impl Fn(usize, &Range<usize>) -> bool,
    ) -> Option<Proposal> {
        let stays = |index: usize| stays(index, &self.changes[index].before);
        let dropped = (0..self.changes.len()).filter(|&index| !stays(index));
        let gain = self.proposal.gain - dropped.map(|index| self.changes[index].gain).sum::<f32>();
        let (before, after) = (self.proposal.before.clone(), self.with(stays));
        (before != after).then_some(Proposal { before, after, gain })
    }

    fn with(&self, stays: impl Fn(usize) -> bool) -> String {
        let Proposal { before, after, .. } = &self.proposal;
        let (mut text, mut end) = (String::new(), 0);
        for (_, change) in self.changes.iter().enumerate().filter(|(index, _)| stays(*index)) {
            text.extend([&before[end..change.before.start], &after[change.after.clone()]]);
            end = change.before.end;
        }
        text + &before[end..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weak_changes_are_dropped_and_the_rest_must_still_pass() {
        let (before, after) =
            ("Der rot Wagen hält an.".into(), "Der rote Wagen stoppt hier an!".into());
        let mut weighed = Weighed::new(Proposal { before, after, gain: 6.0 });
        let alternatives: Vec<_> = weighed.alternatives().collect();
        assert_eq!(
            alternatives,
            [
                "Der rot Wagen stoppt hier an!",
                "Der rote Wagen hält an!",
                "Der rote Wagen stoppt hier an."
            ]
        );
        weighed.weigh(&mut [4.0, 0.5, 1.5].into_iter());
        let gated =
            |margin, edit_margin| weighed.gate(margin, edit_margin).map(|proposal| proposal.after);
        assert_eq!(gated(5.0, 0.0).unwrap(), "Der rote Wagen stoppt hier an!");
        assert_eq!(gated(3.0, 2.0).unwrap(), "Der rote Wagen hält an.");
        assert_eq!((gated(4.5, 2.0), gated(0.0, 5.0)), (None, None));
    }
}
