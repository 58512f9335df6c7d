//! A network on a device with its gradients and optimiser: the operations of one step.

use super::graph::{Graph, Purpose};
use super::parameters::{Parameter, Parameters};
use super::{Example, Result, TrainError, TrainSettings, Workshop};
use crate::compute::plan::{
    AdamStep, Criterion, MEASURE_PARTS, Measure, Op, Plan, Table, Update, Value, VectorId,
};
use crate::compute::{ComputeError, Executor, Feed, ProgramId};
use crate::model::Trainable;
use crate::model::network::Pass;

const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// A pass reads the weights twice and has no search to wait for, so it takes more rows than a
/// decoding step does.
const BATCH_GROWTH: usize = 4;
/// Keeps the tables of segments, and what is sized by them, small.
const MAX_EXAMPLES: usize = 256;

pub struct Learner {
    pub trainable: Trainable,
    pub parameters: Parameters,
    criteria: Vec<Criterion>,
    dropout: f32,
    /// Tokens in one pass.
    rows: usize,
    losses: VectorId,
    sums: VectorId,
    /// For evaluating, then for learning.
    passes: Vec<(Graph, ProgramId)>,
    measure: ProgramId,
    update: ProgramId,
}

impl Learner {
    /// It makes room for the longest of `examples`.
    pub fn new<'a>(
        mut trainable: Trainable,
        settings: &TrainSettings,
        criteria: &[Criterion],
        examples: impl Iterator<Item = &'a Example>,
    ) -> Result<Self> {
        let (pass, mut longest) = (Pass(&trainable.model.transformer), 1);
        for example in examples {
            check(example, pass, criteria)?;
            longest = longest.max(example.input.rows());
        }
        let parameters = Parameters::place(&mut trainable, settings)?;
        let executor = trainable.model.executor.as_mut();
        let usual = settings.batch_rows.unwrap_or(BATCH_GROWTH * executor.budget().rows);
        let rows = usual.min(settings.batch.saturating_mul(longest)).max(longest);
        let mut learner = Learner {
            losses: executor.add_vector(&vec![0.0; rows])?,
            sums: executor.add_vector(&vec![0.0; parameters.list.len() * MEASURE_PARTS])?,
            trainable,
            parameters,
            criteria: criteria.to_vec(),
            dropout: settings.dropout,
            rows,
            passes: Vec::new(),
            measure: ProgramId(0),
            update: ProgramId(0),
        };
        if settings.batch_rows.is_none() {
            learner.rows = learner.affordable_rows()?.clamp(longest, rows);
        }
        loop {
            match learner.compile() {
                Err(ComputeError::OutOfMemory(_)) if learner.rows > longest => {
                    learner.rows = longest.max(learner.rows / 2)
                }
                compiled => return Ok(compiled.map(|()| learner)?),
            }
        }
    }

    pub fn executor(&mut self) -> &mut dyn Executor {
        self.trainable.model.executor.as_mut()
    }

    fn graph(&self, learns: Option<f32>) -> Result<Graph, ComputeError> {
        let transformer = &self.trainable.model.transformer;
        let forward = Pass(transformer).plan(self.rows, self.rows.min(MAX_EXAMPLES))?;
        let labels_every_row = transformer.decoder.is_some();
        Graph::new(
            &forward,
            &self.parameters,
            Purpose { criteria: &self.criteria, labels_every_row, losses: self.losses, learns },
        )
    }

    /// The rows whose values fit the memory that the device has to spare.
    fn affordable_rows(&self) -> Result<usize, ComputeError> {
        let plan = self.graph(Some(self.dropout))?.plan;
        let mut sizes = vec![0; plan.shapes.len()];
        for (value, buffer) in plan.assign_buffers().into_iter().enumerate() {
            sizes[buffer] =
                sizes[buffer].max((plan.capacity(Value(value)) * size_of::<f32>()) as u64);
        }
        let budget = self.trainable.model.executor.budget();
        let rows_within =
            |room: u64, needed: u64| (room as f64 / needed as f64 * self.rows as f64) as usize;
        let largest = sizes.iter().copied().max().unwrap_or(1);
        Ok(rows_within(budget.cache_bytes, sizes.iter().sum())
            .min(rows_within(budget.buffer_bytes, largest)))
    }

    fn compile(&mut self) -> Result<(), ComputeError> {
        self.executor().release_workspace();
        self.passes.clear();
        for learns in [None, Some(self.dropout)] {
            let graph = self.graph(learns)?;
            let program = self.executor().compile(&graph.plan)?;
            self.passes.push((graph, program));
        }
        let mut measure = Plan { trains: true, ..Plan::default() };
        let mut update = measure.clone();
        let step = update.table(size_of::<AdamStep>() / size_of::<f32>());
        for (slot, &Parameter { weights, gradient, moments, decays, .. }) in
            self.parameters.list.iter().enumerate()
        {
            measure.ops.push(Op::Measure(Measure { vector: gradient, sums: self.sums, slot }));
            update.ops.push(Op::Update(Update { weights, gradient, moments, decays, step }));
        }
        (self.measure, self.update) =
            (self.executor().compile(&measure)?, self.executor().compile(&update)?);
        Ok(())
    }

    /// The loss of `examples` as one batch. With a seed for dropout, it also finds the gradient.
    pub fn loss(&mut self, examples: &[&Example], seed: Option<u64>) -> Result<f32, ComputeError> {
        let mut counts = vec![0usize; self.criteria.len()];
        examples
            .iter()
            .flat_map(|example| &example.labels)
            .for_each(|label| counts[label.criterion] += 1);
        let (graph, program) = &self.passes[usize::from(seed.is_some())];
        let model = &mut self.trainable.model;
        let (pass, executor) = (Pass(&model.transformer), model.executor.as_mut());
        let (mut waiting, mut seeds) = (examples, fastrand::Rng::with_seed(seed.unwrap_or(0)));
        // Passes of even size keep the last from being a sliver.
        let total: usize = examples.iter().map(|example| example.input.rows()).sum();
        let longest = examples.iter().map(|example| example.input.rows()).max().unwrap_or(0);
        let rows = self.rows.min(total / total.div_ceil(self.rows).max(1) + longest);
        while !waiting.is_empty() {
            let inputs = waiting.iter().map(|example| &example.input);
            let (batch, rest) = waiting.split_at(Pass::fitting(inputs, rows, MAX_EXAMPLES).max(1));
            let (mut feed, mut first_row) = (Feed::for_plan(&graph.plan), 0);
            feed[graph.seed].push(seeds.u32(..));
            for example in batch {
                pass.pack(&example.input, &mut feed);
                for label in &example.labels {
                    let tables = graph.labels[label.criterion];
                    feed[tables.rows].push(first_row + label.row);
                    feed[tables.targets].push(label.target);
                    feed[tables.weights]
                        .push((label.weight / counts[label.criterion] as f32).to_bits());
                }
                first_row += pass.result_rows(&example.input) as u32;
            }
            executor.submit(*program, &feed)?;
            waiting = rest;
        }
        let loss = take(executor, self.losses)?.iter().map(|&loss| f64::from(loss)).sum::<f64>();
        for parameter in self.parameters.list.iter().filter(|_| seed.is_some()) {
            let Some((spread, [_, of_derived])) = &parameter.derived else { continue };
            let gradient = spread.fold(&take(executor, *of_derived)?, parameter.numbers);
            executor.write_vector(parameter.gradient, &gradient)?;
        }
        Ok(loss as f32)
    }

    /// The length of the whole gradient.
    pub fn gradient_length(&mut self) -> Result<f32, ComputeError> {
        let (program, sums) = (self.measure, self.sums);
        self.executor().submit(program, &Feed::default())?;
        Ok(self.executor().read_vector(sums)?.iter().map(|&sum| f64::from(sum)).sum::<f64>().sqrt()
            as f32)
    }

    /// Takes step number `step`, from 0, along the gradient times `clip`.
    pub fn update(
        &mut self,
        step: usize,
        rate: f32,
        clip: f32,
        decay: f32,
    ) -> Result<(), ComputeError> {
        let corrections = BETAS.map(|beta| (1.0 - f64::from(beta).powf((step + 1) as f64)) as f32);
        let numbers = AdamStep { rate, clip, betas: BETAS, corrections, epsilon: EPSILON, decay };
        let mut feed = Feed { tables: vec![Vec::new()], top_k: 0 };
        feed[Table(0)].extend(bytemuck::cast_slice::<_, u32>(&[numbers]));
        let program = self.update;
        self.executor().submit(program, &feed)?;
        self.derive()
    }

    fn derive(&mut self) -> Result<(), ComputeError> {
        let executor = self.trainable.model.executor.as_mut();
        for parameter in &self.parameters.list {
            let Some((spread, [derived, _])) = &parameter.derived else { continue };
            let mut values = spread.of(&executor.read_vector(parameter.weights)?);
            values.resize(values.len().next_multiple_of(4), 0.0);
            executor.write_vector(*derived, &values)?;
        }
        Ok(())
    }

    /// Replaces the workshop's staged model by one with these `values` for the parameters.
    pub fn save(&self, values: &[Vec<f32>], labels: &[String], workshop: &Workshop) -> Result<()> {
        workshop.clear()?;
        let (folder, tensors) = (workshop.staging(), self.parameters.tensors(values));
        match self.parameters.rank {
            0 => self.trainable.save_whole(&folder, tensors, labels)?,
            rank => self.trainable.save_adapter(
                &folder,
                tensors,
                rank,
                self.parameters.scale * rank as f32,
            )?,
        }
        Ok(self.trainable.save_architecture(&folder)?)
    }

    /// Whether it can learn from an example that it was not made for.
    pub fn takes(&self, example: &Example) -> bool {
        example.input.rows() <= self.rows
            && check(example, Pass(&self.trainable.model.transformer), &self.criteria).is_ok()
    }

    /// Every parameter's weights.
    pub fn weights(&self) -> Vec<VectorId> {
        self.parameters.list.iter().map(|parameter| parameter.weights).collect()
    }

    /// All that a run changes: the weights, then the optimiser's moments.
    pub fn state(&self) -> Vec<VectorId> {
        let moments = self.parameters.list.iter().flat_map(|parameter| parameter.moments);
        self.weights().into_iter().chain(moments).collect()
    }

    pub fn read(&mut self, vectors: &[VectorId]) -> Result<Vec<Vec<f32>>, ComputeError> {
        vectors.iter().map(|&vector| self.executor().read_vector(vector)).collect()
    }

    pub fn write(&mut self, vectors: &[VectorId], values: &[Vec<f32>]) -> Result<(), ComputeError> {
        vectors
            .iter()
            .zip(values)
            .try_for_each(|(&vector, values)| self.executor().write_vector(vector, values))?;
        self.derive()
    }
}

/// Reads a vector and leaves it zero.
fn take(executor: &mut dyn Executor, vector: VectorId) -> Result<Vec<f32>, ComputeError> {
    let values = executor.read_vector(vector)?;
    executor.write_vector(vector, &vec![0.0; values.len()]).map(|()| values)
}

fn check(example: &Example, pass: Pass, criteria: &[Criterion]) -> Result<()> {
    pass.check(&example.input)?;
    let (rows, mut last_rows) = (pass.result_rows(&example.input), vec![None; criteria.len()]);
    let suits = example.labels.iter().all(|label| {
        let is_known = criteria.get(label.criterion).is_some_and(|criterion| match *criterion {
            Criterion::CrossEntropy { classes, .. } => (label.target as usize) < classes,
            Criterion::Logistic { .. } => label.target < 2,
            Criterion::Squared | Criterion::Linear => f32::from_bits(label.target).is_finite(),
        });
        is_known
            && (label.row as usize) < rows
            && last_rows[label.criterion].replace(label.row) < Some(label.row)
    });
    let is_complete =
        pass.0.decoder.is_none() || (criteria.len() == 1 && example.labels.len() == rows);
    let refusal = || TrainError::Data("an example's labels do not fit its input".into());
    (suits && is_complete).then_some(()).ok_or_else(refusal)
}
