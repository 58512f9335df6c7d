//! What holds across runs: results, their order, and the work that a run costs.

use std::time::Instant;

use super::{BLOCK, PREDICT, adapter, compile, open};
use crate::compute::gpu::kernel::Format;
use crate::compute::gpu::verify::builder::Builder;
use crate::compute::gpu::verify::cases::Case;
use crate::compute::gpu::verify::check_case;
use crate::compute::gpu::verify::suite::{Spread, WITH_RESIDUAL};
use crate::compute::gpu::{GpuExecutor, Variant};
use crate::compute::plan::{Linear, Op, Predict};
use crate::compute::{Executor, InMemory, MatrixUse, Precision, Readback};

#[test]
fn steady_runs_allocate_nothing_and_come_back_in_order() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let (trial, program) = compile(&mut gpu, &PREDICT);
    let mut short = trial.feed.clone();
    short.tables[0].drain(..64);
    short.tables[1].clear();
    let before = gpu.counters();
    let mut seen: Vec<Readback> = Vec::new();
    for _ in 0..3 {
        gpu.submit(program, &trial.feed).unwrap();
        gpu.submit(program, &short).unwrap();
        for rows in [67, 3] {
            let mut readback = Readback::default();
            gpu.receive(&mut readback).unwrap();
            assert_eq!(readback.candidates.len(), 5 * rows);
            seen.push(readback);
        }
    }
    let after = gpu.counters();
    assert_eq!((after.allocations, after.readbacks, after.runs), (before.allocations, 6, 6));
    // A lookup, the product, top-k and the stamp; and the named tokens in the longer run.
    assert_eq!(after.dispatches, 3 * (5 + 4));
    for (earlier, later) in seen.iter().zip(&seen[2..]) {
        assert_eq!((&earlier.candidates, &earlier.named), (&later.candidates, &later.named));
    }
}

#[test]
fn a_slow_device_gets_a_run_in_pieces_with_the_same_result() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let (trial, program) = compile(&mut gpu, &BLOCK);
    let whole = gpu.answer(program, &trial.feed).unwrap();
    let dispatches = gpu.counters().dispatches;
    gpu.selection.flops = 1e5;
    assert_eq!(gpu.answer(program, &trial.feed).unwrap().rows, whole.rows);
    // Each of the two products starts a submission, which ends in a stamp of its own.
    assert_eq!((gpu.counters().dispatches, gpu.counters().readbacks), (2 * dispatches + 2, 2));
}

#[test]
fn the_profile_names_each_kernel_in_order() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let (mut trial, program) = compile(&mut gpu, &BLOCK);
    let began = Instant::now();
    gpu.profile(true);
    gpu.answer(program, &trial.feed).unwrap();
    trial.feed.tables[0].truncate(2);
    gpu.answer(program, &trial.feed).unwrap();
    let spans = gpu.profile(false);
    let kinds: Vec<_> = spans.iter().filter_map(|span| span.name.split(' ').next()).collect();
    // With few rows the product does the norm's work.
    assert_eq!(kinds, ["embed", "norm", "matmul", "matmul", "embed", "matmul", "matmul"]);
    assert!(spans.is_sorted_by_key(|span| span.start) && spans[0].start >= began);
    assert!(gpu.profile(false).is_empty());
}

fn assert_passes(gpu: &mut GpuExecutor, filter: &str, case: &Case) {
    let mut findings = Vec::new();
    check_case(gpu, ("", Spread::Variants, case), filter, &mut |finding| findings.push(finding))
        .unwrap();
    assert!(matches!(&findings[..], [finding] if finding.failure.is_none()), "{findings:?}");
}

#[test]
fn matrices_and_logits_larger_than_a_buffer_are_cut() {
    let Some(mut gpu) = open(Precision::Int8) else { return };
    gpu.context.capabilities.buffer_bytes = 40_000;
    let (_, program) = compile(&mut gpu, &PREDICT);
    assert!(gpu.storage.matrices.last().unwrap().len() > 3);
    let steps = &gpu.programs[program.0].0.blueprint.steps;
    assert!(steps.iter().filter(|step| step.name == "top-k").count() > 3);
    assert_passes(&mut gpu, "portable-64x64", &PREDICT);
    assert_passes(&mut gpu, "few-rows-4x8", &Case::Product([9, 500, 256], WITH_RESIDUAL));
    assert_passes(&mut gpu, "", &Case::Embed { rows: 70, width: 20, vocabulary: 9001 });
}

/// Runs the paths that Metal, varying subgroups and scarce workgroup memory would take.
#[test]
fn cooperative_products_suit_other_devices() {
    let Some(mut gpu) = open(Precision::Int8) else { return };
    let device = &mut gpu.context.capabilities;
    let (Some(lanes), true) = (&mut device.subgroups, device.cooperative_sides.contains(&8)) else {
        return adapter::skip("the adapter has no 8 by 8 cooperative matrices");
    };
    lanes.max *= 2;
    device.scalar_fragments = true;
    device.workgroup_bytes = 13_000;
    assert_passes(&mut gpu, "cooperative8-64x64x32", &Case::Product([70, 140, 384], WITH_RESIDUAL));
}

#[test]
fn the_audit_notices_a_write_past_the_output() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let trial = BLOCK.build(&mut gpu).unwrap();
    let mut blueprint = gpu.lower(&trial.plan, &gpu.selection).unwrap();
    blueprint.extents.iter_mut().for_each(|extent| extent.bytes -= 1);
    assert!(gpu.audit_blueprint(&trial, blueprint).unwrap_err().to_string().contains("outside"));
}

#[test]
fn hidden_values_are_scaled_if_that_costs_no_precision_and_else_stay_wide() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let formats = [(false, 32_768.0), (true, 1.0), (true, 4096.0)].map(|(gated, gain)| {
        let trial =
            Case::FeedForward { shape: [21, 136, 48], gated, gain }.build(&mut gpu).unwrap();
        let steps = gpu.lower(&trial.plan, &gpu.selection).unwrap().steps;
        steps.iter().rfind(|step| step.op == trial.subject - 1).unwrap().kernel.formats["output"]
    });
    assert_eq!(formats, [Format::F16, Format::F16, Format::F32]);
}

/// The answer for two rows whose logits are `bias`, plus `weight` for token 70.
fn predictions(gpu: &mut GpuExecutor, bias: &[f32], weight: f32) -> Readback {
    let mut weights = vec![0.0; 4 * bias.len()];
    weights[4 * 70] = weight;
    let weight =
        gpu.add_matrix(&InMemory { values: &weights, columns: 4 }, MatrixUse::Product).unwrap();
    let linear = Linear { weight, bias: Some(gpu.add_vector(bias).unwrap()) };
    let mut builder = Builder::new(gpu);
    let rows = builder.rows(2);
    let input = builder.input(rows, 4).unwrap();
    let named = builder.table(vec![1, 0]);
    builder.trial.plan.ops.push(Op::Predict(Predict { input, linear, named }));
    let mut trial = builder.finish();
    trial.feed.top_k = 4;
    gpu.audit(&trial, Variant::Default).unwrap()
}

#[test]
fn ties_go_to_the_lower_token() {
    let Some(mut gpu) = open(Precision::F16) else { return };
    let mut bias = vec![0.0; 9000];
    for token in [8999, 4100, 31] {
        bias[token] = 2.0;
    }
    let readback = predictions(&mut gpu, &bias, 0.0);
    let tokens: Vec<_> = readback.candidates.iter().map(|candidate| candidate.token).collect();
    assert_eq!(tokens, [31, 4100, 8999, 0].repeat(2));
    let expected = -(8997.0 + 3.0 * 2f32.exp()).ln();
    assert!((readback.named[0] - expected).abs() < 1e-4);
}

#[test]
fn one_non_finite_logit_spoils_its_whole_row() {
    let Some(mut gpu) = open(Precision::Int8) else { return };
    for (bias, weight) in
        [(f32::NAN, 1.0), (f32::INFINITY, 1.0), (f32::NEG_INFINITY, 1.0), (0.0, f32::NAN)]
    {
        let mut biases = vec![0.0; 100];
        biases[99] = bias;
        let readback = predictions(&mut gpu, &biases, weight);
        assert!(readback.candidates.iter().all(|c| !c.log_prob.is_finite() && c.token < 100));
        assert!(!readback.named[0].is_finite(), "{bias} {weight}");
    }
}
