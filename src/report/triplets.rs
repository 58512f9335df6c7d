//! Decisions as training data for an editor.

use super::Decisions;
use super::tags::{parse, without_tags};
use crate::text::{Markup, Triplet};

impl Decisions {
    /// A triplet for each decision that approves some text. Its `mt` is the draft, or the
    /// machine's text if there was no draft.
    pub fn triplets(&self) -> impl Iterator<Item = Triplet> {
        self.decisions.iter().filter_map(|decision| {
            let words = |text: &str| without_tags(&parse(text, &decision.tags, &Markup::default()));
            Some(Triplet {
                pe: words(decision.approved()?),
                src: words(&decision.source),
                mt: words(decision.draft.as_ref().unwrap_or(&decision.target)),
            })
        })
    }
}
