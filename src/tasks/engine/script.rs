//! How an editor writes a correction: as its tokens, or as operations on the draft's.

use crate::model::architecture::Architecture;
use crate::model::{Direction, Model, ModelError, Side};

/// The form of an editor's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    Text,
    /// Any other token is inserted. What is left of the draft at the end is kept.
    Script {
        keep: u32,
        delete: u32,
    },
}

impl Notation {
    /// The operations take over the vocabulary's last two tokens, which text hardly ever needs.
    pub fn of(model: &Model, direction: &Direction) -> Result<Self, ModelError> {
        let (Architecture::Script, Some(decoder)) =
            (model.architecture, &model.transformer.decoder)
        else {
            return Ok(Notation::Text);
        };
        let mut spare = (0..decoder.stack.vocabulary as u32).rev().filter(|token| {
            !model.tokenizer.piece(*token, Side::Target).is_empty()
                && *token != direction.decoder_start
                && !direction.forced.contains(token)
                && !model.generation.end_tokens.contains(token)
        });
        let found =
            spare.next().zip(spare.next()).map(|(keep, delete)| Notation::Script { keep, delete });
        found.ok_or_else(|| ModelError::Unsuitable("the vocabulary has no tokens to spare".into()))
    }

    /// What the decoder writes to turn `draft` into `target`. A script is as short as can be, and
    /// on a tie keeps first and deletes next.
    pub fn write(self, draft: &[u32], target: &[u32]) -> Vec<u32> {
        let Notation::Script { keep, delete } = self else { return target.to_vec() };
        // The tokens that the rests of both can have in common.
        let mut common = vec![vec![0u32; target.len() + 1]; draft.len() + 1];
        for old in (0..draft.len()).rev() {
            for new in (0..target.len()).rev() {
                common[old][new] = match draft[old] == target[new] {
                    true => 1 + common[old + 1][new + 1],
                    false => common[old + 1][new].max(common[old][new + 1]),
                };
            }
        }
        let (mut old, mut new, mut script) = (0, 0, Vec::new());
        while old < draft.len() || new < target.len() {
            if draft.get(old) == target.get(new) {
                script.push(keep);
                (old, new) = (old + 1, new + 1);
            } else if old < draft.len() && common[old + 1][new] == common[old][new] {
                script.push(delete);
                old += 1;
            } else {
                script.extend(Some(target[new]).filter(|token| ![keep, delete].contains(token)));
                new += 1;
            }
        }
        script
    }

    /// The correction that `written` stands for.
    pub fn read(self, draft: &[u32], written: &[u32]) -> Vec<u32> {
        let Notation::Script { keep, delete } = self else { return written.to_vec() };
        let (mut rest, mut target) = (draft.iter(), Vec::new());
        for &token in written {
            match token {
                _ if token == keep => target.extend(rest.next()),
                _ if token == delete => _ = rest.next(),
                _ => target.push(token),
            }
        }
        target.extend(rest);
        target
    }
}

#[cfg(test)]
mod tests {
    use super::Notation;

    const KEEP: u32 = 98;
    const DELETE: u32 = 99;
    const SCRIPT: Notation = Notation::Script { keep: KEEP, delete: DELETE };

    #[test]
    fn a_script_deletes_before_it_inserts_and_keeps_what_it_does_not_reach() {
        assert_eq!(SCRIPT.write(&[1, 2, 3], &[1, 4, 3, 5]), [KEEP, DELETE, 4, KEEP, 5]);
        assert_eq!(SCRIPT.read(&[1, 2, 3], &[DELETE, 7]), [7, 2, 3]);
        assert_eq!(SCRIPT.read(&[1], &[KEEP, KEEP, DELETE, 7]), [1, 7]);
    }

    #[test]
    fn scripts_rebuild_their_target_and_keep_a_longest_common_subsequence() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let [draft, target] = [(); 2]
                .map(|()| (0..random.usize(..8)).map(|_| random.u32(..3)).collect::<Vec<_>>());
            let script = SCRIPT.write(&draft, &target);
            assert_eq!(SCRIPT.read(&draft, &script), target);
            let is_common = |picks: &u32| {
                let mut rest = target.iter();
                (0..draft.len())
                    .filter(|at| picks >> at & 1 == 1)
                    .all(|at| rest.any(|token| *token == draft[at]))
            };
            let longest = (0..1u32 << draft.len()).filter(is_common).map(u32::count_ones).max();
            assert_eq!(Some(script.iter().filter(|&&token| token == KEEP).count() as u32), longest);
        }
    }
}
