//! Stand-ins for models that run on other threads. Each request's task has a clone of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::failure::{Failure, Result};
use super::rounds::{Interest, Item, Rounds, isolating};
use crate::model::editor::Template;
use crate::model::{Direction, Tokenizer};
use crate::search::Settings;
use crate::tasks::engine::{
    Alignment, Corrector, EngineError, Generator, Proposal, Request, Runtime, SourceEncoder,
    Translation,
};
use crate::tasks::models::{fits, view};
use crate::tasks::{
    EditingModel, Editor, Estimate, Estimator, TaskError, TranslationModel, Translator,
};
use crate::text::Markup;

/// A round holds this much text for each sentence of the device's window. That is about as many
/// sentences as fill one step of a beam.
const ROUND_BYTES_PER_WINDOW: usize = 8;

/// An estimator has no window of its own, and reads a text in one pass.
const ESTIMATOR_ROUND_BYTES: usize = 16 << 10;

/// Called on the model's thread after each round, with the model's new warnings, the number of
/// the round's items and its time.
pub type AfterRound = Box<dyn Fn(Vec<String>, usize, Duration) + Send>;

/// A task whose model runs on another thread.
pub trait Shared {
    /// A copy for one request.
    fn for_request(&self, interest: Interest) -> Self;

    fn is_running(&self) -> bool;
}

/// A model's thread, and what can be asked about the model without going there.
pub struct Remote<I, O> {
    rounds: Rounds<I, Result<O, EngineError>>,
    pub tokenizer: Arc<Tokenizer>,
    token_limit: usize,
    pub window: usize,
}

impl<I: Item, O: Send + 'static> Remote<I, O> {
    fn start<M: Send + 'static>(
        mut model: M,
        runtime: fn(&mut M) -> &mut Runtime,
        run: impl Fn(&mut M, &[I]) -> Vec<Result<O, EngineError>> + Send + 'static,
        after: AfterRound,
    ) -> Result<Arc<Self>> {
        let own = runtime(&mut model);
        let (tokenizer, token_limit, window) =
            (own.tokenizer().clone(), own.trained_tokens(), own.window());
        let rounds = Rounds::start(window * ROUND_BYTES_PER_WINDOW, move |items| {
            let start = Instant::now();
            let answers = run(&mut model, items);
            after(runtime(&mut model).take_warnings(), items.len(), start.elapsed());
            answers
        })?;
        Ok(Arc::new(Remote { rounds, tokenizer, token_limit, window }))
    }

    fn ask(&self, items: impl Iterator<Item = I>, of: &Interest) -> Result<Vec<O>, EngineError> {
        let answers = self.rounds.ask(items.collect(), of).ok_or(EngineError::Stopped)?;
        let numbered = answers.into_iter().enumerate();
        numbered
            .map(|(index, answer)| answer.map_err(|error| error.renumbered(|_| index)))
            .collect()
    }
}

/// What a generator is asked.
pub enum Question {
    Generate(Box<OwnedRequest>),
    Align(String, String),
}

pub struct OwnedRequest {
    lead: usize,
    text: String,
    settings: Settings,
    prefix: String,
    required: Vec<Vec<String>>,
    forbidden: Vec<String>,
}

/// The part that was not asked for is empty.
type Reply = (Vec<Translation>, Alignment);

impl Item for Question {
    fn bytes(&self) -> usize {
        match self {
            Question::Generate(request) => request.text.len(),
            Question::Align(source, _) => source.len(),
        }
    }
}

fn answer(generator: &mut Generator, questions: &[Question]) -> Vec<Result<Reply, EngineError>> {
    let (mut requests, mut pairs) = (Vec::new(), Vec::new());
    for question in questions {
        match question {
            Question::Align(source, target) => pairs.push((source.as_str(), target.as_str())),
            Question::Generate(owned) => requests.push(Request {
                lead: owned.lead,
                prefix: &owned.prefix,
                required: owned.required.clone(),
                forbidden: owned.forbidden.clone(),
                ..Request::new(&owned.text, &owned.settings)
            }),
        }
    }
    let mut translations =
        isolating(&requests, &mut |some| generator.generate(some, &mut |_| {})).into_iter();
    let mut alignments = isolating(&pairs, &mut |some| generator.align(some)).into_iter();
    let replies = questions.iter().filter_map(|question| match question {
        Question::Generate(_) => Some(translations.next()?.map(|all| (all, Alignment::default()))),
        Question::Align(..) => Some(alignments.next()?.map(|found| (Vec::new(), found))),
    });
    replies.collect()
}

#[derive(Clone)]
pub struct SharedGenerator {
    pub remote: Arc<Remote<Question, Reply>>,
    interest: Interest,
    /// Passes over this many of each sentence's best translations.
    pub rank: usize,
    languages: [Option<String>; 2],
    settings: Settings,
    direction: Direction,
}

impl SharedGenerator {
    pub fn new(generator: Generator, settings: Settings, after: AfterRound) -> Result<Self> {
        let (from, to) = generator.languages();
        Ok(SharedGenerator {
            interest: Interest::default(),
            rank: 0,
            languages: [from, to].map(|code| code.map(String::from)),
            settings,
            direction: generator.direction.clone(),
            remote: Remote::start(generator, |model| &mut model.runtime, answer, after)?,
        })
    }
}

impl Shared for Translator<SharedGenerator> {
    fn for_request(&self, interest: Interest) -> Self {
        let mut copy = self.clone();
        copy.model.interest = interest;
        copy
    }

    fn is_running(&self) -> bool {
        self.model.remote.rounds.is_running()
    }
}

impl TranslationModel for SharedGenerator {
    fn languages(&self) -> (Option<&str>, Option<&str>) {
        self.languages.each_ref().map(Option::as_deref).into()
    }

    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    fn view(&self, text: &str) -> String {
        view(&self.remote.tokenizer, text)
    }

    fn token_count(&self, text: &str) -> usize {
        SourceEncoder::new(&self.remote.tokenizer, &self.direction).count(text)
    }

    fn token_limit(&self) -> usize {
        self.remote.token_limit
    }

    fn generate(
        &mut self,
        requests: &[Request],
        _finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>, EngineError> {
        let questions = requests.iter().map(|request| {
            let Request { text, lead, settings, prefix, required, forbidden } = request.clone();
            let n_best = settings.n_best + self.rank;
            let settings = Settings { n_best, beam: settings.beam.max(n_best), ..settings.clone() };
            let (text, prefix) = (text.to_owned(), prefix.to_owned());
            let request = OwnedRequest { text, lead, settings, prefix, required, forbidden };
            Question::Generate(Box::new(request))
        });
        let replies = self.remote.ask(questions, &self.interest)?.into_iter();
        let ranked =
            |(mut found, _): Reply| found.split_off(self.rank.min(found.len().saturating_sub(1)));
        Ok(replies.map(ranked).collect())
    }

    fn align(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Alignment>, EngineError> {
        let questions = owned(pairs).map(|(source, target)| Question::Align(source, target));
        let replies = self.remote.ask(questions, &self.interest)?;
        Ok(replies.into_iter().map(|(_, alignment)| alignment).collect())
    }
}

#[derive(Clone)]
pub struct SharedCorrector {
    pub remote: Arc<Remote<(String, String), Option<Proposal>>>,
    interest: Interest,
    languages: (String, String),
    template: Template,
}

impl SharedCorrector {
    pub fn new(corrector: Corrector, after: AfterRound) -> Result<Self> {
        let correct = |corrector: &mut Corrector, pairs: &[(String, String)]| {
            isolating(&borrowed(pairs), &mut |some| corrector.correct(some, &mut |_| {}))
        };
        Ok(SharedCorrector {
            interest: Interest::default(),
            languages: (corrector.config.from.clone(), corrector.config.to.clone()),
            template: corrector.template().clone(),
            remote: Remote::start(corrector, |model| &mut model.runtime, correct, after)?,
        })
    }
}

impl Shared for Editor<SharedCorrector> {
    fn for_request(&self, interest: Interest) -> Self {
        self.fork(SharedCorrector { interest, ..self.model.clone() })
    }

    fn is_running(&self) -> bool {
        self.model.remote.rounds.is_running()
    }
}

impl EditingModel for SharedCorrector {
    fn languages(&self) -> (&str, &str) {
        (&self.languages.0, &self.languages.1)
    }

    fn view(&self, text: &str) -> String {
        view(&self.remote.tokenizer, text)
    }

    fn fits(&self, source: &str, draft: &str) -> bool {
        fits(&self.template, self.remote.token_limit, source, draft)
    }

    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        _finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        self.remote.ask(owned(pairs), &self.interest)
    }
}

/// Takes whole segments, since an estimator splits them itself.
pub struct SharedEstimator {
    rounds: Arc<Rounds<Drafted, Result<Estimate, TaskError>>>,
    interest: Interest,
}

/// A source and its translation.
pub type Drafted = (Markup, Markup);

impl Item for Drafted {
    fn bytes(&self) -> usize {
        self.0.text.len() + self.1.text.len()
    }
}

impl SharedEstimator {
    pub fn new(mut estimator: Estimator, after: AfterRound) -> Result<Self> {
        let rounds = Rounds::start(ESTIMATOR_ROUND_BYTES, move |segments| {
            let start = Instant::now();
            let estimates = isolating(segments, &mut |some| estimator.estimate(some, &mut |_| {}));
            after(estimator.take_warnings(), segments.len(), start.elapsed());
            estimates
        })?;
        Ok(SharedEstimator { rounds: Arc::new(rounds), interest: Interest::default() })
    }

    pub fn estimate(&self, segments: Vec<Drafted>) -> Result<Vec<Estimate>> {
        if segments.iter().any(|segment| segment.bytes() > ESTIMATOR_ROUND_BYTES) {
            let limit = ESTIMATOR_ROUND_BYTES >> 10;
            return Err(Failure::too_large(format!("a source and its draft exceed {limit} KiB")));
        }
        let estimates = self.rounds.ask(segments, &self.interest).ok_or(EngineError::Stopped)?;
        Ok(estimates.into_iter().collect::<Result<_, _>>()?)
    }
}

impl Shared for SharedEstimator {
    fn for_request(&self, interest: Interest) -> Self {
        SharedEstimator { rounds: self.rounds.clone(), interest }
    }

    fn is_running(&self) -> bool {
        self.rounds.is_running()
    }
}

fn owned(pairs: &[(&str, &str)]) -> impl Iterator<Item = (String, String)> {
    pairs.iter().map(|&(first, second)| (first.to_owned(), second.to_owned()))
}

fn borrowed(pairs: &[(String, String)]) -> Vec<(&str, &str)> {
    pairs.iter().map(|(first, second)| (first.as_str(), second.as_str())).collect()
}
