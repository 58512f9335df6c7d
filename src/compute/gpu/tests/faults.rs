//! A failing device gives the error that lets the caller recover, and never a panic or stale data.

use super::{BLOCK, PREDICT, compile, open};
use crate::compute::ComputeError::{DeviceLost, OutOfMemory, Unsupported};
use crate::compute::gpu::verify::cases::Case;
use crate::compute::{Executor, Feed, InMemory, MatrixUse, Precision, Readback};

#[test]
fn a_submission_that_did_nothing_is_noticed() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let (trial, program) = compile(&mut gpu, &BLOCK);
    // The buffers now hold the right answer, so only the stamp can tell.
    gpu.answer(program, &trial.feed).unwrap();
    gpu.queue.drop_next = true;
    assert!(matches!(gpu.answer(program, &trial.feed), Err(DeviceLost(_))));
    assert!(matches!(gpu.submit(program, &trial.feed), Err(DeviceLost(_))));
}

#[test]
fn a_dropped_run_without_a_result_shows_in_the_next_result() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let (mut trial, reading) = compile(&mut gpu, &BLOCK);
    trial.plan.result = None;
    let silent = gpu.compile(&trial.plan).unwrap();
    gpu.submit(silent, &trial.feed).unwrap();
    gpu.answer(reading, &trial.feed).unwrap();
    gpu.queue.drop_next = true;
    gpu.submit(silent, &trial.feed).unwrap();
    assert!(matches!(gpu.answer(reading, &trial.feed), Err(DeviceLost(_))));
}

#[test]
fn a_lost_device_fails_every_call() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let (trial, program) = compile(&mut gpu, &BLOCK);
    gpu.submit(program, &trial.feed).unwrap();
    gpu.context.device.destroy();
    gpu.context.poll(wgpu::wgt::PollType::wait_indefinitely());
    assert!(matches!(gpu.receive(&mut Readback::default()), Err(DeviceLost(_))));
    assert!(matches!(gpu.submit(program, &trial.feed), Err(DeviceLost(_))));
    assert!(matches!(gpu.add_vector(&[1.0]), Err(DeviceLost(_))));
    assert!(matches!(gpu.compile(&trial.plan), Err(DeviceLost(_))));
    gpu.profile(true);
    gpu.release_workspace();
    assert!(matches!(gpu.add_cache(4, 4), Err(DeviceLost(_))));
}

#[test]
fn running_out_of_memory_leaves_the_weights_usable() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let (trial, program) = compile(&mut gpu, &BLOCK);
    let before = gpu.answer(program, &trial.feed).unwrap();

    assert!(matches!(gpu.add_cache(1 << 30, 1024), Err(OutOfMemory(_))));
    let mut huge = trial.plan.clone();
    huge.capacities[0] = 1 << 28;
    assert!(matches!(gpu.compile(&huge), Err(OutOfMemory(_))));
    let source = Box::new(std::io::Error::other("the driver has no memory left"));
    gpu.context.faults.report(wgpu::Error::OutOfMemory { source });
    assert!(matches!(gpu.compile(&trial.plan), Err(OutOfMemory(_))));

    gpu.release_workspace();
    let program = gpu.compile(&trial.plan).unwrap();
    assert_eq!(gpu.answer(program, &trial.feed).unwrap().rows, before.rows);
}

#[test]
fn feeds_that_would_read_out_of_bounds_are_refused() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let attention = Case::SelfAttention { rows: 37, heads: 3, head_width: 8 };
    // Its tables are the tokens, the cache slots and the segments. Predict's second names tokens.
    type Spoil = fn(&mut Feed);
    let spoilers: [(&Case, Spoil); 10] = [
        (&attention, |feed| feed.tables[0][3] = 251),
        (&attention, |feed| feed.tables[0].resize(41, 0)),
        (&attention, |feed| feed.tables[1][36] = 42),
        (&attention, |feed| feed.tables[1].truncate(36)),
        (&attention, |feed| feed.tables[2][1] = 36),
        (&attention, |feed| feed.tables[2][2] = u32::MAX),
        (&attention, |feed| feed.tables.truncate(2)),
        (&PREDICT, |feed| feed.tables[1][0] = 67),
        (&PREDICT, |feed| feed.tables[1][1] = 1061),
        (&PREDICT, |feed| feed.top_k = 65),
    ];
    for (index, (case, spoil)) in spoilers.into_iter().enumerate() {
        let (mut trial, program) = compile(&mut gpu, case);
        spoil(&mut trial.feed);
        assert!(matches!(gpu.submit(program, &trial.feed), Err(Unsupported(_))), "feed {index}");
    }
}

#[test]
fn a_weight_too_large_for_f16_is_refused() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let matrix = InMemory { values: &[1.0, -70_000.0, 0.0, 2.0], columns: 4 };
    let message = gpu.add_matrix(&matrix, MatrixUse::Product).unwrap_err().to_string();
    assert!(message.contains("70000") && message.contains("f32"), "{message}");
}
