//! The training loop: batches, schedule, held-out checks and checkpoints.
//!
//! A step's batch and dropout follow from the seed and the step's number alone, so a run that is
//! resumed on the same device takes the very steps that it would have taken.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::learner::Learner;
use super::plot::plot;
use super::{Example, Method, Result, TrainError, TrainSettings, Workshop, checkpoint};
use crate::compute::plan::Criterion;
use crate::model::{HeadKind, LoadOptions, Model, Trainable};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);
/// Saving takes at most one part in this many of the time.
const CHECKPOINT_SHARE: u32 = 30;
/// A loss that stays far above the first for this many steps will not come back.
const BAD_STEPS: usize = 10;

/// What a run has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The loss of each step.
    pub losses: Vec<f32>,
    /// The held-out loss after so many steps, from none on.
    pub held_out: Vec<(usize, f32)>,
    /// The steps whose weights make up the result, best first.
    pub best: Vec<(usize, f32)>,
    /// The steps that the schedule was laid out for. Fewer are taken if the run stops early.
    pub steps: usize,
    /// Tokens read in those steps.
    pub tokens: u64,
    /// The time that they took.
    pub seconds: f64,
    /// The numbers that were trained.
    pub trained: usize,
    /// The device and its precision.
    pub device: String,
    /// Stands for the examples and settings.
    fingerprint: String,
}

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
    trainable: Trainable,
    settings: TrainSettings,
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
        let trainable = Trainable::open(base, options, head, settings.seed, from_scratch)?;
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
        let history = History {
            steps: settings.steps(examples.len()),
            trained: learner.parameters.list.iter().map(|parameter| parameter.numbers).sum(),
            device: format!("{}, {}", learner.executor().name(), learner.executor().precision()),
            fingerprint,
            ..History::default()
        };
        let held_out = held_out.iter().collect();
        let mut run = Run { learner, settings, examples, held_out, workshop, history, order: None };
        run.resume()?;
        run.train(report)?;
        run.save_model(labels)?;
        Ok(run.history)
    }
}

/// Leaves out what may change after a run has diverged or run out of memory.
fn fingerprint(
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
    examples: &'a [Example],
    held_out: Vec<&'a Example>,
    workshop: &'a Workshop,
    history: History,
    /// An epoch, and its order of examples.
    order: Option<(usize, Vec<&'a Example>)>,
}

impl<'a> Run<'a> {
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
        let (history, state): (History, _) = checkpoint::load(&self.state_path())?;
        let sizes = || self.learner.parameters.list.iter().map(|parameter| parameter.numbers);
        let sizes = sizes().chain(sizes().flat_map(|size| [size; 2]));
        if history.fingerprint != self.history.fingerprint || !sizes.eq(state.iter().map(Vec::len))
        {
            let reason =
                "it holds a run with other data or settings; delete it, or name another output";
            return Err(TrainError::occupied(self.workshop.folder(), reason));
        }
        self.learner.write(&self.learner.state(), &state)?;
        self.history = History { device: self.history.device.clone(), ..history };
        Ok(())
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
            if done == self.history.steps || (done.is_multiple_of(every) && self.bad_steps() == 0) {
                self.evaluate(report)?;
            } else if now >= next_save && self.bad_steps() == 0 {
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

    /// How many of the last steps had a loss far above that before training.
    fn bad_steps(&self) -> usize {
        let start = self.history.held_out.first().map_or(f32::INFINITY, |first| first.1);
        self.history.losses.iter().rev().take_while(|&&loss| loss > 2.0 * start + 1.0).count()
    }

    fn diverged(&self, loss: f32) -> TrainError {
        let (step, rate) = (self.history.losses.len(), self.settings.learning_rate);
        TrainError::Diverged { step, loss, rate, folder: self.workshop.folder().to_owned() }
    }

    /// An epoch's batches differ in size by at most one example.
    fn batch(&mut self, step: usize) -> Vec<&'a Example> {
        let (steps, count) = (self.steps_per_epoch(), self.examples.len());
        let (epoch, index) = (step / steps, step % steps);
        self.order.take_if(|(shuffled_for, _)| *shuffled_for != epoch);
        let (_, order) = self.order.get_or_insert_with(|| {
            let mut order: Vec<_> = self.examples.iter().collect();
            fastrand::Rng::with_seed(self.settings.seed ^ (epoch as u64) << 32).shuffle(&mut order);
            (epoch, order)
        });
        order[index * count / steps..(index + 1) * count / steps].to_vec()
    }

    fn step(&mut self) -> Result<()> {
        let (start, step) = (Instant::now(), self.history.losses.len());
        let batch = self.batch(step);
        let loss = self.learner.loss(&batch, Some(!self.settings.seed ^ (step as u64) << 24))?;
        let length = self.learner.gradient_length()?;
        self.history.losses.push(loss);
        if !(loss + length).is_finite() || self.bad_steps() >= BAD_STEPS {
            return Err(self.diverged(loss + 0.0 * length));
        }
        let TrainSettings { clip, weight_decay, .. } = self.settings;
        let clip = if clip > 0.0 { (clip / (length + 1e-6)).min(1.0) } else { 1.0 };
        self.learner.update(
            step,
            self.settings.rate(step, self.history.steps),
            clip,
            weight_decay,
        )?;
        let has_decoder = self.learner.trainable.model.transformer.decoder.is_some();
        self.history.tokens +=
            batch.iter().map(|example| example.tokens(has_decoder) as u64).sum::<u64>();
        self.history.seconds += start.elapsed().as_secs_f64();
        Ok(())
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
        self.workshop.clear()?;
        let (trainable, folder, tensors) =
            (&self.learner.trainable, self.workshop.staging(), parameters.tensors(&mean));
        match parameters.rank {
            0 => trainable.save_whole(&folder, tensors, labels)?,
            rank => {
                trainable.save_adapter(&folder, tensors, rank, parameters.scale * rank as f32)?
            }
        }
        self.workshop.add("loss.svg", &plot(&self.history))
    }
}
