//! Runs a trial with one variant forced: for its answer, under guard, or for its time.

use super::builder::Trial;
use crate::compute::gpu::executor::GpuExecutor;
use crate::compute::gpu::kernel::Format;
use crate::compute::gpu::lower::Blueprint;
use crate::compute::gpu::profile::{Clock, time_pass};
use crate::compute::gpu::variants::Variant;
use crate::compute::plan::{Matmul, Op};
use crate::compute::{ComputeError, Executor, Feed, ProgramId, Readback};

/// Repeated, this byte is a NaN in both `f16` and `f32`.
const POISON: u8 = 0xff;
const GUARD_BYTES: u64 = 4096;
const MAX_REPEATS: f64 = 200.0;

impl GpuExecutor {
    /// The variants that can run the op under test.
    pub(crate) fn variants(&self, trial: &Trial) -> Vec<Variant> {
        Variant::all_for(
            &trial.plan.ops[trial.subject],
            &self.context.capabilities,
            self.precision(),
        )
    }

    /// The variant that runs the op under test when none is forced.
    pub(crate) fn chosen(&mut self, trial: &Trial) -> Result<Variant, ComputeError> {
        let blueprint = self.blueprint(trial, Variant::Default)?;
        self.run.packed.fill(&blueprint.schema, &trial.feed)?;
        let mut steps = blueprint.steps.iter().rev().filter(|step| step.op == trial.subject);
        let running = steps.find(|step| step.runs(&self.run.packed));
        Ok(running.map_or(Variant::Default, |step| step.variant))
    }

    fn blueprint(&self, trial: &Trial, variant: Variant) -> Result<Blueprint, ComputeError> {
        self.lower(&trial.plan, &self.selection.forcing(variant))
    }

    /// Compiles the kernels of all `variants` at once, which is quicker than one by one.
    pub(crate) fn warm(&mut self, trial: &Trial, variants: &[Variant]) {
        let blueprints = variants.iter().filter_map(|&variant| self.blueprint(trial, variant).ok());
        let steps: Vec<_> = blueprints.flat_map(|blueprint| blueprint.steps).collect();
        self.pipelines.prepare(&self.context, steps.iter().map(|step| &step.kernel));
    }

    /// Compiles `trial` with `variant` in place of every other program.
    pub(crate) fn load(
        &mut self,
        trial: &Trial,
        variant: Variant,
    ) -> Result<ProgramId, ComputeError> {
        self.programs.clear();
        self.link(self.blueprint(trial, variant)?)
    }

    pub(crate) fn answer(&mut self, id: ProgramId, feed: &Feed) -> Result<Readback, ComputeError> {
        let mut readback = Readback::default();
        self.submit(id, feed)?;
        self.receive(&mut readback).map(|()| readback)
    }

    /// Runs `trial` on buffers full of NaN, and fails if it writes anywhere that it should not.
    pub(crate) fn audit(
        &mut self,
        trial: &Trial,
        variant: Variant,
    ) -> Result<Readback, ComputeError> {
        self.audit_blueprint(trial, self.blueprint(trial, variant)?)
    }

    pub(in crate::compute::gpu) fn audit_blueprint(
        &mut self,
        trial: &Trial,
        mut blueprint: Blueprint,
    ) -> Result<Readback, ComputeError> {
        let limit = self.context.capabilities.buffer_bytes;
        for bytes in &mut blueprint.buffer_bytes {
            *bytes = (*bytes + GUARD_BYTES).min(limit - GUARD_BYTES).max(*bytes);
        }
        self.programs.clear();
        let id = self.link(blueprint)?;
        for buffer in self.programs[id.0].0.buffers.iter().chain(&self.storage.caches) {
            self.queue.upload(&self.context, buffer, 0, &vec![POISON; buffer.size() as usize])?;
        }
        let readback = self.answer(id, &trial.feed)?;

        let mut contents =
            |buffer: &wgpu::Buffer| self.queue.read(&self.context, None, (buffer, buffer.size()));
        let untouched = |bytes: &[u8]| bytes.iter().all(|&byte| byte == POISON);
        let program = &self.programs[id.0].0;
        let mut intact = true;
        for (index, buffer) in program.buffers.iter().enumerate() {
            let extents = program.blueprint.extents.iter().filter(|extent| extent.buffer == index);
            let used =
                extents.map(|extent| u64::from(self.run.packed.get(extent.count)) * extent.bytes);
            intact &= untouched(&contents(buffer)?[used.max().unwrap_or(0) as usize..]);
        }
        for op in &trial.plan.ops {
            let Op::Matmul(Matmul { store: Some(store), .. }) = op else { continue };
            let inventory = &self.storage.inventory;
            let slot_bytes = Format::of_operands(inventory.precision)
                .bytes(inventory.caches[store.cache.0].width);
            let bytes = contents(&self.storage.caches[store.cache.0])?;
            let mut slots = (0..).zip(bytes.chunks(slot_bytes as usize));
            intact &= slots
                .all(|(slot, bytes)| untouched(bytes) || trial.feed[store.slots].contains(&slot));
        }
        let stray = || ComputeError::Unsupported("a kernel wrote outside its output".into());
        intact.then_some(readback).ok_or_else(stray)
    }

    /// The seconds that op `subject` takes: the best of `rounds` rounds of about `seconds` each.
    pub(crate) fn time(
        &mut self,
        id: ProgramId,
        (feed, subject): (&Feed, usize),
        (rounds, seconds): (usize, f64),
    ) -> Result<f64, ComputeError> {
        let Self { context, queue, run, programs, .. } = self;
        let program = &programs[id.0].0;
        run.packed.fill(&program.blueprint.schema, feed)?;
        program.stage(context, run);
        let clock = Clock::new(context)?;
        let mut time = |ops: std::ops::Range<usize>, repeats: f64| {
            let launches =
                run.launches.iter().filter(|l| ops.contains(&program.blueprint.steps[l.step].op));
            let total = time_pass(context, queue, clock.as_ref(), |pass| {
                for launch in std::iter::repeat_n(launches.clone(), repeats as usize).flatten() {
                    program.record(context, pass, run, launch);
                }
            });
            total.map(|total| total / repeats)
        };
        // The first pass makes the op's inputs, and lets the driver finish compiling.
        time(0..subject + 1, 1.0)?;
        let once = time(subject..subject + 1, 1.0)?;
        let repeats = (seconds / once).clamp(1.0, MAX_REPEATS).floor();
        // An op that outlasts a round is not run much more.
        let rounds = if repeats > 1.0 { rounds } else { rounds / 2 };
        (0..rounds).try_fold(once, |best, _| Ok(best.min(time(subject..subject + 1, repeats)?)))
    }
}
