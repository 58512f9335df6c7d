//! Tuning is cached, and its timings give a usable choice.

use super::{PREDICT, adapter, open};
use crate::compute::gpu::selection::Class;
use crate::compute::gpu::tuner::time_class;
use crate::compute::gpu::{GpuExecutor, Options, Variant};
use crate::compute::{Executor, Precision};

#[test]
#[ignore = "needs more time on a software driver"]
fn tuning_is_cached_and_a_damaged_cache_is_replaced() {
    let Some(adapter) = adapter::or_skip() else { return };
    let folder = tempfile::tempdir().unwrap();
    let options = Options { cache_folder: Some(folder.path().into()), ..Options::default() };
    let open = || GpuExecutor::open(&adapter, Precision::F16, &options).unwrap();
    let tuned = |gpu: &GpuExecutor| gpu.counters().allocations > 10;

    let (first, second) = (open(), open());
    assert!(tuned(&first) && !tuned(&second));
    assert_eq!(first.selection, second.selection);
    for entry in std::fs::read_dir(folder.path()).unwrap() {
        std::fs::write(entry.unwrap().path(), "{\n\"off\": [").unwrap();
    }
    assert!(tuned(&open()) && !tuned(&open()));
}

#[test]
fn timed_ladders_hold_only_usable_variants() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let mut usable = gpu.products();
    usable.dedup_by_key(|product| Variant::Product(*product).tier());
    for class in [Class::Square, Class::Vocabulary] {
        let (ladder, flops) = time_class(&mut gpu, class, &usable, &[1, 4]).unwrap();
        assert!(flops > 1.0 && !ladder.is_empty());
        assert!(ladder.iter().all(|rung| usable.contains(&rung.product)));
        gpu.selection.ladders[class as usize] = ladder;
    }
    let trial = PREDICT.build(&mut gpu).unwrap();
    assert_eq!(gpu.audit(&trial, Variant::Default).unwrap().candidates.len(), 67 * 5);
}
