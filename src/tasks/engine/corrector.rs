//! Asks an editor model whether it would change a draft, and how.

use rayon::prelude::*;

use super::drafts::{Encoded, Encoder};
use super::{Notation, Result, Runtime, Weighed};
use crate::model::editor::{self, EditorConfig, Template};
use crate::model::network::Reading;
use crate::model::{LoadOptions, Model, Side};
use crate::search::{
    Conventions, EditSettings, Force, Generate, Hypothesis, Revise, Revision, SearchError,
};

/// An edit that passed the gate, in the model's own spelling: normalised, with U+FFFD for the
/// characters that it has no token for.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    /// The draft.
    pub before: String,
    /// The edited draft.
    pub after: String,
    /// Nats by which the edit is likelier.
    pub gain: f32,
}

/// An editor model with its settings.
pub struct Corrector {
    /// The model and its device.
    pub runtime: Runtime,
    /// The editor's languages and tuned settings. Changes to the numbers take effect.
    pub config: EditorConfig,
    /// Off, the decoder goes token by token to the same result.
    pub verify: bool,
    /// An edit with more tokens keeps the draft. Without it, the limit follows from the input.
    pub max_tokens: Option<usize>,
    template: Template,
    conventions: Conventions,
    notation: Notation,
}

impl Corrector {
    /// Loads an editor by hub id or folder, or else the built-in one for the pair.
    pub fn load(
        model: Option<&str>,
        from: Option<&str>,
        to: Option<&str>,
        options: &LoadOptions,
    ) -> Result<Self> {
        let names = [model, from, to].map(|name| name.map(String::from));
        let options = options.clone();
        let load = move || {
            let [model, from, to] = names.each_ref().map(Option::as_deref);
            editor::load(model, from, to, &options)
        };
        let (model, config) = load()?;
        let mut corrector = Self::new(model, config)?;
        corrector.runtime.reload_with(move || Ok(vec![load()?.0]));
        Ok(corrector)
    }

    /// Uses a model that is already loaded.
    pub fn new(model: Model, config: EditorConfig) -> Result<Self> {
        let template = Template::compile(&config, &model)?;
        let direction = template.direction().clone();
        let notation = Notation::of(&model, &direction)?;
        let runtime = Runtime::new(vec![model])?;
        let conventions = runtime.conventions(&direction);
        Ok(Corrector {
            runtime,
            config,
            verify: true,
            max_tokens: None,
            template,
            conventions,
            notation,
        })
    }

    /// Turns a source and draft into the encoder's input. Split pairs that give more tokens than
    /// [`Runtime::trained_tokens`].
    pub fn template(&self) -> &Template {
        &self.template
    }

    /// Returns an edit of each `(source, draft)`, or `None` where the draft should stay, and calls
    /// `finished` with the index of each pair as it is done.
    pub fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>> {
        self.correct_after(pairs, &[], finished)
    }

    /// The same after each pair's `earlier` source and draft, which the model reads and repeats but
    /// does not change. They are left out where they would make the input too long.
    pub fn correct_after(
        &mut self,
        pairs: &[(&str, &str)],
        earlier: &[[String; 2]],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>> {
        let EditorConfig { margin, edit_margin, .. } = self.config;
        Ok(self
            .weigh(pairs, earlier, finished)?
            .iter()
            .map(|found| found.as_ref()?.gate(margin, edit_margin))
            .collect())
    }

    /// Like [`Corrector::correct_after`], but leaves the changes of each edit to be gated.
    pub fn weigh(
        &mut self,
        pairs: &[(&str, &str)],
        earlier: &[[String; 2]],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Weighed>>> {
        let edit = self.edit_settings()?;
        let tokenizer = self.runtime.tokenizer().clone();
        let encoder = Encoder {
            template: &self.template,
            tokenizer: &tokenizer,
            notation: self.notation,
            conventions: &self.conventions,
            config: &self.config,
            max_tokens: self.max_tokens,
            limits: [self.runtime.trained_tokens(), self.runtime.network.max_source_tokens()],
        };
        let encoded = pairs
            .par_iter()
            .enumerate()
            .map(|(index, &pair)| encoder.encode(index, pair, earlier.get(index)));
        let encoded = encoded.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        let revisions = match self.notation {
            Notation::Text => {
                let revise = |one| {
                    Revise::new(Encoded::problem(one), one.draft.clone(), &one.familiar, edit)
                };
                let jobs: Vec<_> = encoded.iter().map(revise).collect();
                self.runtime.run(&jobs.iter().map(Revise::search).collect::<Vec<_>>(), finished)?
            }
            Notation::Script { .. } => self.follow_scripts(&encoded, finished)?,
        };

        let proposals = revisions.iter().zip(&encoded).map(|(revision, encoded)| {
            let &Revision { ref tokens, gain, .. } = revision.as_ref()?;
            let [before, after] = [&encoded.draft, tokens]
                .map(|tokens| tokenizer.decode_visible(tokens, Side::Target));
            (before != after).then(|| Weighed::new(Proposal { before, after, gain }))
        });
        let mut proposals: Vec<_> = proposals.collect();
        if self.config.edit_margin == 0.0 {
            return Ok(proposals);
        }

        let (mut alternatives, mut wholes) = (Vec::new(), Vec::new());
        for ((proposal, revision), encoded) in proposals.iter().zip(&revisions).zip(&encoded) {
            let Some((proposal, revision)) = proposal.as_ref().zip(revision.as_ref()) else {
                continue;
            };
            for text in proposal.alternatives() {
                alternatives.push((encoded, tokenizer.encode_target(&text)?));
                wholes.push(revision.log_prob);
            }
        }
        let scores = self.score(alternatives)?;
        let mut gains = wholes.iter().zip(scores).map(|(whole, without)| whole - without);
        proposals.iter_mut().flatten().for_each(|proposal| proposal.weigh(&mut gains));
        Ok(proposals)
    }

    /// The log-probability of writing each correction.
    fn score(&mut self, corrections: Vec<(&Encoded, Vec<u32>)>) -> Result<Vec<f32>> {
        let force = |(Encoded { input, draft, conventions, .. }, target): (&Encoded, Vec<u32>)| {
            let mut tokens = self.notation.write(draft, &target);
            tokens.truncate(conventions.max_positions - 1 - conventions.forced.len());
            Force::new(input.clone(), &tokens, conventions, Reading::Best)
        };
        let searches: Vec<_> = corrections.into_iter().map(force).collect();
        Ok(self
            .runtime
            .run(&searches, &mut |_| {})?
            .iter()
            .map(|forced| forced.log_probs.iter().sum())
            .collect())
    }

    /// Searches for each best script, and weighs it against the one that keeps everything.
    fn follow_scripts(
        &mut self,
        encoded: &[Encoded],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Revision>>> {
        let kept = self.score(encoded.iter().map(|one| (one, one.draft.clone())).collect())?;
        let problems: Vec<_> = encoded.iter().map(Encoded::problem).collect();
        let found = self
            .runtime
            .run(&problems.iter().flat_map(Generate::all).collect::<Vec<_>>(), finished)?;
        let revisions = found.iter().zip(encoded).zip(kept).map(|((found, encoded), kept)| {
            let &Hypothesis { ref tokens, log_prob, truncated, .. } = found.first()?;
            let (tokens, gain) = (self.notation.read(&encoded.draft, tokens), log_prob - kept);
            (gain > self.config.margin && !truncated).then_some(Revision { tokens, gain, log_prob })
        });
        Ok(revisions.collect())
    }

    fn edit_settings(&self) -> Result<EditSettings> {
        let EditorConfig { edit_penalty, conservativeness, margin, edit_margin, .. } = self.config;
        let in_range = |penalty: f32| penalty.is_finite() && penalty >= 0.0;
        if ![edit_penalty, conservativeness, edit_margin].into_iter().all(in_range)
            || margin.is_nan()
        {
            let rule = "the penalties and the edit margin must be 0 or more, and the margin must be a number";
            return Err(SearchError::Setting(rule.into()).into());
        }
        Ok(EditSettings { edit_penalty, conservativeness, margin, verify: self.verify })
    }
}
