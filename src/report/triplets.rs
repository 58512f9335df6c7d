//! Decisions as training data for an editor.

use serde::Serialize;

use super::Decisions;
use super::tags::{parse, without_tags};
use crate::text::Markup;

/// A source, its machine translation and a person's correction, without inline tags.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Triplet {
    /// The source.
    pub src: String,
    /// The draft, or the machine's text if there was no draft.
    pub mt: String,
    /// The text that the reviewer approved. It equals `mt` where nothing needed changing.
    pub pe: String,
}

impl Decisions {
    /// A triplet for each decision that approves some text.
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
