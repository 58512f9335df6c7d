//! The training loop: batches, schedule, held-out checks and checkpoints.
//!
//! A step's batch and dropout follow from the seed and the step's number alone, so a run that is
//! resumed on the same device takes the very steps that it would have taken.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::learner::Learner;
use super::plot::plot;
use super::{Example, History, Method, Result, TrainError, TrainSettings, Workshop, checkpoint};
use crate::compute::plan::Criterion;
use crate::model::{HeadKind, LoadOptions, Model, Trainable};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);
/// Saving takes at most one part in this many of the time.
const CHECKPOINT_SHARE: u32 = 30;

/// What a run reports as it goes.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The first step is next, or the first after a checkpoint.
    Started(&'a History),
    /// A step was taken.
    Stepped(&'a History),
    /// The held-out loss was measured.
    Evaluated(&'a History),
    /// Something else is under way, or worth knowing.
    Note(&'a str),
}

/// A base model that is ready to be trained.
pub struct Trainer {
    pub(super) trainable: Trainable,
    pub(super) settings: TrainSettings,
}

impl Trainer {
    /// Opens a checkpoint, or an adapter to go on training. A head that it lacks starts at random.
    pub fn open(
        base: &str,
        head: Option<HeadKind>,
        settings: &TrainSettings,
        options: &LoadOptions,
    ) -> Result<Self> {
        settings.validate()?;
        let from_scratch = settings.method == Method::Scratch;
        let trainable = Trainable::open(
            base,
            options,
            (head, settings.architecture),
            settings.seed,
            from_scratch,
        )?;
        Ok(Trainer { trainable, settings: settings.clone() })
    }

    /// The model, for its tokeniser and languages. Its weights are not loaded.
    pub fn model(&self) -> &Model {
        &self.trainable.model
    }

    /// The hub id or folder of the checkpoint.
    pub fn base_name(&self) -> &str {
        self.trainable.base_name()
    }

    /// Trains, or goes on from the workshop's checkpoint, and leaves the weights and their plot in
    /// its staging folder. `labels` names a head's outputs.
    pub fn fit(
        self,
        criteria: &[Criterion],
        [examples, held_out]: [&[Example]; 2],
        labels: &[String],
        workshop: &Workshop,
        report: &mut dyn FnMut(Progress),
    ) -> Result<History> {
        let Trainer { trainable, settings } = self;
        if examples.is_empty() || held_out.is_empty() {
            return Err(TrainError::Data(
                "there is nothing to train on, or nothing to hold out".into(),
            ));
        }
        let fingerprint =
            fingerprint(&trainable.model.name, &settings, criteria, [examples, held_out]);
        trainable.model.warnings.iter().for_each(|warning| report(Progress::Note(warning)));
        let mut learner =
            Learner::new(trainable, &settings, criteria, examples.iter().chain(held_out))?;
        if matches!(settings.method, Method::Lora { rank, .. } if rank < learner.parameters.rank) {
            report(Progress::Note(&format!(
                "the adapter keeps its rank of {}",
                learner.parameters.rank
            )));
        }
        let history = History::new(&mut learner, settings.steps(examples.len()), fingerprint);
        let [examples, held_out] = [examples, held_out].map(|part| part.iter().collect());
        let mut run = Run { learner, settings, examples, held_out, workshop, history, order: None };
        run.resume()?;
        run.train(report)?;
        run.save_model(labels)?;
        Ok(run.history)
    }
}

/// Leaves out what may change after a run has diverged or run out of memory.
pub(super) fn fingerprint(
    base: &str,
    settings: &TrainSettings,
    criteria: &[Criterion],
    sets: [&[Example]; 2],
) -> String {
    let lasting =
        TrainSettings { learning_rate: 0.0, clip: 0.0, batch_rows: None, ..settings.clone() };
    let mut hash =
        Sha256::new_with_prefix(format!("{base} {} {criteria:?}", serde_json::json!(lasting)));
    for Example { input, labels } in sets.into_iter().flatten() {
        let targets: Vec<_> = labels.iter().map(|label| label.target).collect();
        for words in
            input.sequences.iter().map(|sequence| &sequence.tokens).chain([&input.second, &targets])
        {
            hash.update(bytemuck::cast_slice(words));
        }
    }
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

struct Run<'a> {
    learner: Learner,
    settings: TrainSettings,
    examples: Vec<&'a Example>,
    held_out: Vec<&'a Example>,
    workshop: &'a Workshop,
    history: History,
    /// An epoch, and its order of examples.
    order: Option<(usize, Vec<&'a Example>)>,
}

impl Run<'_> {
    fn state_path(&self) -> PathBuf {
        self.workshop.folder().join("state.safetensors")
    }

    fn weights_path(&self, step: usize) -> PathBuf {
        self.workshop.folder().join(format!("step-{step}.safetensors"))
    }

    fn resume(&mut self) -> Result<()> {
        if !self.state_path().exists() {
            return Ok(());
        }
        let (saved, state) = checkpoint::load(&self.state_path())?;
        self.history.resume(saved, &state, &mut self.learner, self.workshop.folder())
    }

    fn train(&mut self, report: &mut dyn FnMut(Progress)) -> Result<()> {
        report(Progress::Started(&self.history));
        if self.history.held_out.is_empty() {
            self.evaluate(report)?;
        }
        let every =
            self.settings.evaluate_every.unwrap_or(self.steps_per_epoch().div_ceil(2).max(20));
        let mut next_save = Instant::now() + CHECKPOINT_INTERVAL;
        while self.history.losses.len() < self.history.steps && !self.has_stalled() {
            self.step()?;
            report(Progress::Stepped(&self.history));
            let (done, now) = (self.history.losses.len(), Instant::now());
            if done == self.history.steps
                || (done.is_multiple_of(every) && self.history.bad_steps() == 0)
            {
                self.evaluate(report)?;
            } else if now >= next_save && self.history.bad_steps() == 0 {
                self.save_state()?;
                next_save =
                    Instant::now() + CHECKPOINT_INTERVAL.max(CHECKPOINT_SHARE * now.elapsed());
            }
        }
        Ok(())
    }

    fn steps_per_epoch(&self) -> usize {
        self.examples.len().div_ceil(self.settings.batch)
    }

    fn has_stalled(&self) -> bool {
        let Some(&(best, _)) = self.history.best.first() else { return false };
        let since = self.history.held_out.iter().filter(|(step, _)| *step > best).count();
        (1..=since).contains(&self.settings.patience)
    }

    fn diverged(&self, loss: f32) -> TrainError {
        let (step, rate) = (self.history.losses.len(), self.settings.learning_rate);
        TrainError::Diverged { step, loss, rate, folder: self.workshop.folder().to_owned() }
    }

    fn step(&mut self) -> Result<()> {
        let (start, step) = (Instant::now(), self.history.losses.len());
        let batch = self.settings.batch_at(step, &self.examples, &mut self.order);
        let loss = self.learner.loss(&batch, Some(self.settings.dropout_seed(step)))?;
        let length = self.learner.gradient_length()?;
        self.history.losses.push(loss);
        if !(loss + length).is_finite() || self.history.has_diverged() {
            return Err(self.diverged(loss + 0.0 * length));
        }
        self.history.descend(&mut self.learner, &self.settings, (&batch, start), length)
    }

    fn evaluate(&mut self, report: &mut dyn FnMut(Progress)) -> Result<()> {
        let (step, loss) = (self.history.losses.len(), self.learner.loss(&self.held_out, None)?);
        if !loss.is_finite()
            || self.history.held_out.first().is_some_and(|first| loss > 2.0 * first.1 + 1.0)
        {
            return Err(self.diverged(loss));
        }
        self.history.held_out.push((step, loss));
        let place = self.history.best.partition_point(|best| best.1 <= loss);
        let mut displaced = None;
        if step > 0 && place < self.settings.average {
            checkpoint::save(
                &self.weights_path(step),
                &(),
                &self.learner.read(&self.learner.weights())?,
            )?;
            self.history.best.insert(place, (step, loss));
            displaced = self
                .history
                .best
                .drain(self.history.best.len().min(self.settings.average)..)
                .next();
        }
        self.save_state()?;
        // Only now does no checkpoint name it.
        displaced.iter().for_each(|&(step, _)| _ = std::fs::remove_file(self.weights_path(step)));
        report(Progress::Evaluated(&self.history));
        Ok(())
    }

    fn save_state(&mut self) -> Result<()> {
        checkpoint::save(
            &self.state_path(),
            &self.history,
            &self.learner.read(&self.learner.state())?,
        )
    }

    fn save_model(&self, labels: &[String]) -> Result<()> {
        let parameters = &self.learner.parameters;
        let mut mean: Vec<_> =
            parameters.list.iter().map(|parameter| vec![0.0; parameter.numbers]).collect();
        for &(step, _) in &self.history.best {
            let ((), weights) = checkpoint::load(&self.weights_path(step))?;
            for (mean, weight) in mean.iter_mut().flatten().zip(weights.iter().flatten()) {
                *mean += weight / self.history.best.len() as f32;
            }
        }
        self.learner.save(&mean, labels, self.workshop)?;
        self.workshop.add("loss.svg", &plot(&self.history))
    }
}
