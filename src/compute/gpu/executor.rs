//! The executor that runs plans on a GPU.

use std::collections::VecDeque;

use super::adapters::{Adapter, AdapterInfo, AdapterKind};
use super::capabilities::Options;
use super::context::Context;
use super::feed::Packed;
use super::inventory::Cache;
use super::kernel::Format;
use super::lower::{Blueprint, Output, Target, lower};
use super::pipelines::Pipelines;
use super::profile::{Clock, MAX_PASSES, Profiler};
use super::program::{Launch, Program, Run};
use super::queue::{Download, Queue, Transfer};
use super::selection::Selection;
use super::step::Number;
use super::storage::{self, Storage};
use super::tuner;
use super::variants::Product;
use crate::compute::plan::{CacheId, MatrixId, Plan, VectorId};
use crate::compute::{
    Budget, Candidate, ComputeError, Counters, Executor, Feed, MatrixSource, MatrixUse, Precision,
    ProgramId, Readback, Span,
};

/// One run's search on the host overlaps the other's work on the device.
const IN_FLIGHT: usize = 2;
/// Estimated seconds after which a submission is cut. Windows resets a GPU after two.
const MAX_SUBMISSION_SECONDS: f64 = 0.2;
/// Estimated seconds that a full batch may take to pass through all the weights.
const BATCH_SECONDS: f64 = 0.1;
/// For drivers that do not report their memory.
const ASSUMED_MEMORY_BYTES: u64 = 4 << 30;

/// Runs plans on one GPU.
pub struct GpuExecutor {
    pub(super) context: Context,
    pub(super) pipelines: Pipelines,
    pub(super) queue: Queue,
    pub(super) storage: Storage,
    pub(super) selection: Selection,
    /// Each with its downloads that are not in use.
    pub(super) programs: Vec<(Program, Vec<Download>)>,
    pub(super) run: Run,
    pub(crate) warnings: Vec<String>,
    results: VecDeque<(ProgramId, Layout, Transfer)>,
    profiler: Option<Profiler>,
    counters: Counters,
}

impl GpuExecutor {
    /// Opens `adapter`. On first use this checks and times its kernels, and caches the choice.
    pub fn open(
        adapter: &Adapter,
        precision: Precision,
        options: &Options,
    ) -> Result<Self, ComputeError> {
        let uncapped = Options { buffer_bytes: None, ..options.clone() };
        let mut executor = tuner::open(adapter, precision, &uncapped)?;
        executor.lower_buffer_limit(options);
        Ok(executor)
    }

    /// Opens `adapter` with unchecked, untimed kernels, for checking or timing them.
    pub fn open_untuned(
        adapter: &Adapter,
        precision: Precision,
        options: &Options,
    ) -> Result<Self, ComputeError> {
        let context = Context::open(adapter, &options.off)?;
        let mut pipelines = Pipelines::new(&context, options.cache_folder.as_deref());
        let mut executor = GpuExecutor {
            queue: Queue::new(&context, &mut pipelines)?,
            context,
            pipelines,
            storage: Storage::new(precision),
            selection: Selection::untimed(&[]),
            programs: Vec::new(),
            run: Run::default(),
            warnings: Vec::new(),
            results: VecDeque::new(),
            profiler: None,
            counters: Counters::default(),
        };
        executor.selection = Selection::untimed(&executor.products());
        executor.lower_buffer_limit(options);
        Ok(executor)
    }

    /// The adapter, with only the features that are in use.
    pub fn info(&self) -> &AdapterInfo {
        &self.context.info
    }

    fn lower_buffer_limit(&mut self, options: &Options) {
        let limit = &mut self.context.capabilities.buffer_bytes;
        *limit = options.buffer_bytes.unwrap_or(u64::MAX).min(*limit);
    }

    /// The variants of the product that this device can run.
    pub(super) fn products(&self) -> Vec<Product> {
        Product::available(&self.context.capabilities, self.precision())
    }

    /// The memory that this program may count on. Shared memory also serves everything else.
    fn memory_bytes(&self) -> u64 {
        let reported = self.context.info.memory_bytes.unwrap_or(ASSUMED_MEMORY_BYTES);
        match self.context.info.kind {
            AdapterKind::Discrete => reported,
            _ => reported.clamp(ASSUMED_MEMORY_BYTES / 2, ASSUMED_MEMORY_BYTES),
        }
    }

    pub(super) fn lower(
        &self,
        plan: &Plan,
        selection: &Selection,
    ) -> Result<Blueprint, ComputeError> {
        let capabilities = &self.context.capabilities;
        let logit_bytes = (self.memory_bytes() / 32).min(1 << 30).min(capabilities.buffer_bytes);
        lower(
            plan,
            Target { capabilities, inventory: &self.storage.inventory, selection, logit_bytes },
        )
    }

    pub(super) fn link(&mut self, blueprint: Blueprint) -> Result<ProgramId, ComputeError> {
        let program = Program::link(&self.context, &mut self.pipelines, &self.storage, blueprint)?;
        let downloads = (0..IN_FLIGHT).filter_map(|_| self.new_download(&program));
        let downloads = downloads.collect::<Result<_, _>>()?;
        self.programs.push((program, downloads));
        Ok(ProgramId(self.programs.len() - 1))
    }

    fn new_download(&self, program: &Program) -> Option<Result<Download, ComputeError>> {
        let (Output::Rows { buffer, .. } | Output::Predictions { buffer, .. }) =
            program.blueprint.output
        else {
            return None;
        };
        Some(Download::new(&self.context, program.buffers[buffer].size()))
    }

    /// Whether this much arithmetic in one dispatch stays well clear of a driver's watchdog.
    pub(crate) fn is_brief(&self, flops: f64) -> bool {
        flops / self.selection.flops <= MAX_SUBMISSION_SECONDS
    }

    /// Frees the weights as well as the workspace, and starts counting anew.
    pub(crate) fn clear(&mut self) {
        self.storage = Storage::new(self.precision());
        self.release_workspace();
        self.counters = Counters::default();
    }

    /// Submits some of the staged run's launches, and then any `download` of its results.
    fn submit_part(
        &mut self,
        id: ProgramId,
        part: std::ops::Range<usize>,
        download: Option<(Layout, Download)>,
    ) -> Result<(), ComputeError> {
        let Self { context, queue, run, .. } = self;
        let program = &self.programs[id.0].0;
        let launches = &run.launches[part];
        let mut encoder = match &mut self.profiler {
            Some(profiler) => {
                let names = launches.iter().map(|l| program.blueprint.steps[l.step].name.clone());
                profiler.encode(context, queue, names.collect(), |pass, index| {
                    program.record(context, pass, run, &launches[index]);
                })?
            }
            None => queue.encode(context, None, |pass| {
                launches.iter().for_each(|launch| program.record(context, pass, run, launch));
            }),
        };
        let result = download.map(|(layout, download)| {
            let source = (&program.buffers[layout.buffer], layout.bytes as u64);
            (id, layout, queue.download(&mut encoder, source, download))
        });
        let flops: f64 = launches.iter().map(|launch| launch.flops).sum();
        queue.submit(context, encoder, flops / self.selection.flops)?;
        self.counters.dispatches += launches.len() as u64 + 1;
        self.counters.readbacks += u64::from(result.is_some());
        self.results.extend(result);
        Ok(())
    }
}

/// How many of `launches` go into the next submission: at least one, if there are any.
fn part_length(launches: &[Launch], flops_per_second: f64) -> usize {
    let mut seconds = 0.0;
    let fitting = launches.iter().take(MAX_PASSES).take_while(|launch| {
        seconds += launch.flops / flops_per_second;
        seconds <= MAX_SUBMISSION_SECONDS
    });
    fitting.count().max(1).min(launches.len())
}

/// Where one run's results lie in their buffer.
#[derive(Clone, Copy)]
struct Layout {
    buffer: usize,
    bytes: usize,
    candidate_bytes: usize,
    /// Set when the results are whole rows.
    row_width: Option<usize>,
}

impl Layout {
    fn of(output: Output, packed: &Packed) -> Option<Self> {
        let get = |number| packed.get(number) as usize;
        match output {
            Output::Nothing => None,
            Output::Rows { buffer, rows, width } => {
                let bytes = get(Number::entries(rows)) * Format::F32.bytes(width) as usize;
                Some(Layout { buffer, bytes, candidate_bytes: 0, row_width: Some(width) })
            }
            Output::Predictions { buffer, rows, named } => {
                let candidates = get(Number::entries(rows)) * get(Number::TopK);
                let candidate_bytes = candidates * size_of::<Candidate>();
                let bytes = candidate_bytes + get(Number::Groups(named, 2)) * size_of::<f32>();
                Some(Layout { buffer, bytes, candidate_bytes, row_width: None })
            }
        }
    }

    fn unpack(self, bytes: &[u8], readback: &mut Readback) {
        let (candidates, rest) = bytes.split_at(self.candidate_bytes);
        let numbers: &[f32] = bytemuck::cast_slice(rest);
        readback.candidates.clear();
        readback.named.clear();
        readback.rows.clear();
        readback.candidates.extend_from_slice(bytemuck::cast_slice(candidates));
        match self.row_width {
            Some(width) => {
                for row in numbers.chunks(width.next_multiple_of(4).max(1)) {
                    readback.rows.extend_from_slice(&row[..width]);
                }
            }
            None => readback.named.extend_from_slice(numbers),
        }
    }
}

impl Executor for GpuExecutor {
    fn name(&self) -> String {
        format!("{} ({})", self.context.info.name, self.context.info.backend)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    fn precision(&self) -> Precision {
        self.storage.inventory.precision
    }

    fn budget(&self) -> Budget {
        let matrices = &self.storage.inventory.matrices;
        let row_flops: f64 = matrices.iter().map(|m| 2.0 * m.rows as f64 * m.columns as f64).sum();
        let free_bytes = self.memory_bytes().saturating_sub(self.storage.weight_bytes);
        let by_speed = (BATCH_SECONDS * self.selection.flops / row_flops) as u64;
        // A row in flight needs about this much cache and workspace in a base-sized model.
        let by_memory = free_bytes / (2 << 20);
        let limit = self.context.capabilities.buffer_bytes;
        Budget {
            rows: 1 << by_speed.min(by_memory).clamp(128, 8192).ilog2(),
            in_flight: IN_FLIGHT,
            // Rows are padded to whole quads, and downloads start with a stamp.
            buffer_bytes: limit - limit / 16,
            cache_bytes: (free_bytes / 2).max(256 << 20),
            cache_number_bytes: Format::of_operands(self.precision()).bytes(4) / 4,
        }
    }

    fn add_matrix(
        &mut self,
        source: &dyn MatrixSource,
        _: MatrixUse,
    ) -> Result<MatrixId, ComputeError> {
        self.storage.add_matrix(&self.context, &mut self.queue, source)
    }

    fn add_vector(&mut self, values: &[f32]) -> Result<VectorId, ComputeError> {
        self.storage.add_vector(&self.context, &mut self.queue, values)
    }

    fn read_vector(&mut self, vector: VectorId) -> Result<Vec<f32>, ComputeError> {
        let bytes = self.storage.inventory.vectors[vector.0].numbers * size_of::<f32>();
        let source = (&self.storage.vectors[vector.0], bytes as u64);
        self.counters.readbacks += 1;
        Ok(bytemuck::pod_collect_to_vec(&self.queue.read(&self.context, None, source)?))
    }

    fn write_vector(&mut self, vector: VectorId, values: &[f32]) -> Result<(), ComputeError> {
        storage::write(&self.context, &mut self.queue, &self.storage.vectors[vector.0], values)
    }

    fn add_cache(&mut self, slots: usize, width: usize) -> Result<CacheId, ComputeError> {
        self.storage.add_cache(&self.context, Cache { slots, width })
    }

    fn compile(&mut self, plan: &Plan) -> Result<ProgramId, ComputeError> {
        self.storage.finish_loading();
        self.link(self.lower(plan, &self.selection)?)
    }

    fn release_workspace(&mut self) {
        // A lost device stays lost, so the next call reports it.
        self.queue.wait_until_idle(&self.context).ok();
        self.results.clear();
        self.programs.clear();
        self.storage.release_caches();
        self.context.poll(wgpu::wgt::PollType::Poll);
    }

    fn submit(&mut self, id: ProgramId, feed: &Feed) -> Result<(), ComputeError> {
        self.context.check("a run")?;
        let released = || ComputeError::Unsupported("the program was released".into());
        let (program, spare) = self.programs.get_mut(id.0).ok_or_else(released)?;
        self.run.packed.fill(&program.blueprint.schema, feed)?;
        program.stage(&self.context, &mut self.run);

        let layout = Layout::of(program.blueprint.output, &self.run.packed);
        let download = spare.pop().map(Ok).or_else(|| self.new_download(&self.programs[id.0].0));
        let download = layout.zip(download.transpose()?);
        let mut first = 0;
        loop {
            let end = first + part_length(&self.run.launches[first..], self.selection.flops);
            if end == self.run.launches.len() {
                self.counters.runs += 1;
                return self.submit_part(id, first..end, download);
            }
            self.submit_part(id, first..end, None)?;
            first = end;
        }
    }

    fn receive(&mut self, readback: &mut Readback) -> Result<(), ComputeError> {
        self.context.check("a run")?;
        let idle = || ComputeError::Unsupported("no run is waiting".into());
        let (id, layout, transfer) = self.results.pop_front().ok_or_else(idle)?;
        let download = transfer.finish(&self.context, |bytes| layout.unpack(bytes, readback))?;
        self.programs[id.0].1.push(download);
        Ok(())
    }

    fn counters(&self) -> Counters {
        let (allocations, weight_bytes) = (self.context.allocations(), self.storage.weight_bytes);
        Counters { allocations, weight_bytes, ..self.counters }
    }

    fn profile(&mut self, enabled: bool) -> Vec<Span> {
        let spans = self.profiler.take().map(|profiler| profiler.finish(&self.context));
        if enabled {
            self.profiler = Clock::new(&self.context).ok().flatten().map(Profiler::new);
        }
        spans.unwrap_or_default()
    }
}
