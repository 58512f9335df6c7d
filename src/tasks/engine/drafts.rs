//! Lays out a source and its draft, and what precedes them, as an editor reads them.

use super::encoder::joined;
use super::{Notation, Result, check_length};
use crate::model::Tokenizer;
use crate::model::editor::{EditorConfig, Template};
use crate::search::{Conventions, Problem, Settings};

/// All that a search needs to know about one pair.
pub(super) struct Encoded {
    pub input: Vec<u32>,
    pub draft: Vec<u32>,
    /// The source's tokens as the decoder numbers them, if they are wanted.
    pub familiar: Vec<u32>,
    /// Its forced tokens end with any earlier draft.
    pub conventions: Conventions,
    settings: Settings,
}

impl Encoded {
    pub fn problem(&self) -> Problem<'_> {
        Problem::new(self.input.clone(), &self.settings, &self.conventions)
    }
}

pub(super) struct Encoder<'a> {
    pub template: &'a Template,
    pub tokenizer: &'a Tokenizer,
    pub notation: Notation,
    pub conventions: &'a Conventions,
    pub config: &'a EditorConfig,
    pub max_tokens: Option<usize>,
    /// The most input tokens with context, and at all.
    pub limits: [usize; 2],
}

impl Encoder<'_> {
    /// `index` is what an error calls the pair.
    pub fn encode(
        &self,
        index: usize,
        (source, draft): (&str, &str),
        earlier: Option<&[String; 2]>,
    ) -> Result<Encoded> {
        let (tokenizer, mut conventions) = (self.tokenizer, self.conventions.clone());
        let (mut input, tokens) =
            (self.template.encode(source, draft)?, tokenizer.encode_target(draft)?);
        // A correction may restore as much as the source has and the draft lacks.
        let room = self
            .max_tokens
            .unwrap_or(conventions.forced.len() + input.len().max(tokens.len()) + tokens.len() + 8);
        let mut lead = Vec::new();
        if let Some([sources, drafts]) = earlier.filter(|earlier| !earlier[1].is_empty()) {
            let both = self.template.encode(&joined(sources, source), &joined(drafts, draft))?;
            let written = tokenizer.encode_target(drafts)?;
            if both.len() <= self.limits[0]
                && written.len().saturating_add(room) < conventions.max_positions
            {
                (input, lead) = (both, self.notation.write(&written, &written));
            }
        }
        conventions.forced.extend(&lead);
        let max_tokens = Some(room.saturating_add(lead.len()));
        let settings = Settings {
            beam: self.config.beam,
            length_penalty: 0.0,
            max_tokens,
            ..Settings::default()
        };
        settings.validate()?;
        check_length(index, input.len(), self.limits[1])?;
        check_length(
            index,
            1 + conventions.forced.len() + tokens.len(),
            conventions.max_positions,
        )?;
        let mut familiar = Vec::new();
        if self.config.conservativeness > 0.0 {
            let own = tokenizer.encode_source(source)?.into_iter();
            familiar.extend(own.filter_map(|token| tokenizer.target_id_of_source(token)));
        }
        Ok(Encoded { input, draft: tokens, familiar, conventions, settings })
    }
}
