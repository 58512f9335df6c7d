//! Asks an editor model whether it would change a draft, and how.

use rayon::prelude::*;

use super::{Result, Runtime, Weighed, check_length};
use crate::model::editor::{self, EditorConfig, Template};
use crate::model::network::Reading;
use crate::model::{LoadOptions, Model, Side};
use crate::search::{
    Conventions, EditSettings, Force, Problem, Revise, Revision, SearchError, Settings,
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
        let runtime = Runtime::new(vec![model])?;
        let conventions = runtime.conventions(&direction);
        Ok(Corrector { runtime, config, verify: true, max_tokens: None, template, conventions })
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
        let EditorConfig { margin, edit_margin, .. } = self.config;
        Ok(self
            .weigh(pairs, finished)?
            .iter()
            .map(|found| found.as_ref()?.gate(margin, edit_margin))
            .collect())
    }

    /// Like [`Corrector::correct`], but leaves the changes of each edit to be gated.
    pub fn weigh(
        &mut self,
        pairs: &[(&str, &str)],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Weighed>>> {
        let edit = self.edit_settings()?;
        let Corrector { runtime, config, max_tokens, template, conventions, .. } = self;
        let tokenizer = runtime.tokenizer().clone();
        let encode = |&(source, draft): &(&str, &str)| -> Result<_> {
            let shared = |&token: &u32| tokenizer.target_id_of_source(token);
            let familiar: Vec<_> = if edit.conservativeness > 0.0 {
                tokenizer.encode_source(source)?.iter().filter_map(shared).collect()
            } else {
                Vec::new()
            };
            Ok((template.encode(source, draft)?, tokenizer.encode_target(draft)?, familiar))
        };
        let encoded = pairs.par_iter().map(encode).collect::<Result<Vec<_>>>()?;

        let settings = |(input, draft, _): &(Vec<u32>, Vec<u32>, _)| Settings {
            beam: config.beam,
            length_penalty: 0.0,
            // A correction may restore as much as the source has and the draft lacks.
            max_tokens: max_tokens.or(Some(
                conventions.forced.len() + input.len().max(draft.len()) + draft.len() + 8,
            )),
            ..Settings::default()
        };
        let settings: Vec<_> = encoded.iter().map(settings).collect();
        let mut jobs = Vec::with_capacity(pairs.len());
        for (index, ((input, draft, familiar), settings)) in
            encoded.iter().zip(&settings).enumerate()
        {
            settings.validate()?;
            check_length(index, input.len(), runtime.network.max_source_tokens())?;
            check_length(
                index,
                1 + conventions.forced.len() + draft.len(),
                conventions.max_positions,
            )?;
            let problem = Problem::new(input.clone(), settings, conventions);
            jobs.push(Revise::new(problem, draft.clone(), familiar, edit));
        }
        let revisions =
            runtime.run(&jobs.iter().map(Revise::search).collect::<Vec<_>>(), finished)?;

        let proposals = revisions.iter().zip(&encoded).map(|(revision, (_, draft, _))| {
            let &Revision { ref tokens, gain, .. } = revision.as_ref()?;
            let [before, after] =
                [draft, tokens].map(|tokens| tokenizer.decode_visible(tokens, Side::Target));
            (before != after).then(|| Weighed::new(Proposal { before, after, gain }))
        });
        let mut proposals: Vec<_> = proposals.collect();
        if config.edit_margin == 0.0 {
            return Ok(proposals);
        }

        let (mut searches, mut wholes) = (Vec::new(), Vec::new());
        for ((proposal, revision), (input, ..)) in proposals.iter().zip(&revisions).zip(&encoded) {
            let Some((proposal, revision)) = proposal.as_ref().zip(revision.as_ref()) else {
                continue;
            };
            for text in proposal.alternatives() {
                let mut tokens = tokenizer.encode_target(&text)?;
                tokens.truncate(conventions.max_positions - 1 - conventions.forced.len());
                searches.push(Force::new(input.clone(), &tokens, conventions, Reading::Best));
                wholes.push(revision.log_prob);
            }
        }
        let scored = runtime.run(&searches, &mut |_| {})?;
        let mut gains = wholes
            .iter()
            .zip(&scored)
            .map(|(whole, without)| whole - without.log_probs.iter().sum::<f32>());
        proposals.iter_mut().flatten().for_each(|proposal| proposal.weigh(&mut gains));
        Ok(proposals)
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
