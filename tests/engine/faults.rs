//! Devices that run out of memory or get lost, and what stays on a device between jobs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use postedit::compute::plan::{CacheId, MatrixId, Plan, VectorId};
use postedit::compute::*;
use postedit::model::{LoadOptions, Model};
use postedit::tasks::engine::{EngineError, Generator, Request};

use crate::support::{read, repository, tiny};

#[derive(Clone, Default)]
struct Faults {
    /// The largest cache that can be allocated.
    max_slots: Option<usize>,
    /// Counts read-backs down. The device is lost as it reaches zero.
    lost_after: Arc<AtomicUsize>,
}

struct Faulty(Box<dyn Executor>, Faults);

impl Executor for Faulty {
    fn name(&self) -> String {
        self.0.name()
    }
    fn precision(&self) -> Precision {
        self.0.precision()
    }
    fn budget(&self) -> Budget {
        Budget { rows: 16, in_flight: 2, ..self.0.budget() }
    }
    fn add_matrix(
        &mut self,
        source: &dyn MatrixSource,
        usage: MatrixUse,
    ) -> Result<MatrixId, ComputeError> {
        self.0.add_matrix(source, usage)
    }
    fn add_vector(&mut self, values: &[f32]) -> Result<VectorId, ComputeError> {
        self.0.add_vector(values)
    }
    fn read_vector(&mut self, vector: VectorId) -> Result<Vec<f32>, ComputeError> {
        self.0.read_vector(vector)
    }
    fn write_vector(&mut self, vector: VectorId, values: &[f32]) -> Result<(), ComputeError> {
        self.0.write_vector(vector, values)
    }
    fn add_cache(&mut self, slots: usize, width: usize) -> Result<CacheId, ComputeError> {
        if self.1.max_slots.is_some_and(|limit| slots > limit) {
            return Err(ComputeError::OutOfMemory("a cache".into()));
        }
        self.0.add_cache(slots, width)
    }
    fn compile(&mut self, plan: &Plan) -> Result<ProgramId, ComputeError> {
        self.0.compile(plan)
    }
    fn release_workspace(&mut self) {
        self.0.release_workspace();
    }
    fn submit(&mut self, program: ProgramId, feed: &Feed) -> Result<(), ComputeError> {
        self.0.submit(program, feed)
    }
    fn receive(&mut self, readback: &mut Readback) -> Result<(), ComputeError> {
        if self.1.lost_after.fetch_sub(1, Relaxed) == 1 {
            return Err(ComputeError::DeviceLost("a test".into()));
        }
        self.0.receive(readback)
    }
    fn counters(&self) -> Counters {
        self.0.counters()
    }
    fn profile(&mut self, enabled: bool) -> Vec<Span> {
        self.0.profile(enabled)
    }
}

/// The translations of the examples, and how many searches ran to their end.
fn translate(faults: Faults) -> Result<(Vec<String>, u64), EngineError> {
    let load = move || {
        let options = LoadOptions { device: DeviceChoice::Cpu, ..LoadOptions::default() };
        let mut model = Model::load(&tiny("t5"), &options)?;
        model.executor = Box::new(Faulty(model.executor, faults.clone()));
        Ok(vec![model])
    };
    let mut generator = Generator::new(load()?, Some("en"), Some("de"))?;
    generator.runtime.reload_with(load);
    let settings = postedit::search::Settings { max_tokens: Some(20), ..generator.settings() };
    let text = read(repository("examples/notes.en")).repeat(3);
    let requests: Vec<_> = text.lines().map(|line| Request::new(line, &settings)).collect();
    let found = generator.generate(&requests, &mut |_| {})?;
    let texts = found.into_iter().map(|found| found[0].text.clone()).collect();
    Ok((texts, generator.runtime.statistics().sentences))
}

#[test]
fn running_out_of_memory_shrinks_the_batch() {
    let expected = translate(Faults::default()).unwrap();
    assert_eq!(translate(Faults { max_slots: Some(256), ..Faults::default() }).unwrap(), expected);
    let error = translate(Faults { max_slots: Some(8), ..Faults::default() }).unwrap_err();
    assert!(error.to_string().contains("out of memory"), "{error}");
}

#[test]
fn a_lost_device_is_opened_again_and_finished_sentences_are_kept() {
    let faults = Faults { lost_after: Arc::new(50.into()), ..Faults::default() };
    assert_eq!(translate(faults.clone()).unwrap(), translate(Faults::default()).unwrap());
    assert!(faults.lost_after.load(Relaxed) > 50, "the device was never lost");
}

#[test]
fn jobs_of_different_kinds_share_the_caches() {
    let options = LoadOptions { device: DeviceChoice::Cpu, ..LoadOptions::default() };
    let mut generator = Generator::load(&[&tiny("t5")], Some("en"), Some("de"), &options).unwrap();
    let settings = generator.settings();
    let mut round = || {
        let found =
            generator.generate(&[Request::new("The gate is open.", &settings)], &mut |_| {});
        let aligned = generator.align(&[("The gate is open.", "Das Tor ist offen.")]);
        (found.unwrap(), aligned.unwrap(), generator.runtime.counters().allocations)
    };
    assert_eq!(round(), round());
}
