//! Each architecture against its equations in PyTorch, and on a task that needs its further input.

use super::{CPU, Case, FIXTURES, GPU, adapter, parsed, reference};
use crate::compute::plan::Criterion;
use crate::compute::{DeviceChoice, Precision};
use crate::model::architecture::Architecture;
use crate::model::network::{BREAK, Member, Network, Reading};
use crate::model::{Direction, LoadOptions, Model};
use crate::search::{Batcher, Conventions, Force};
use crate::train::{Example, Method, TrainSettings, Trainer, Workshop};

/// From scripts/architecture_references.py: every way to encode and to merge.
fn stated() -> impl Iterator<Item = (&'static str, Architecture)> {
    let context = ["s-concat", "t-gate", "s-hier-to-2", "s-t-concat", "s-t-gate", "s-t-hier-to-2"];
    let all = Architecture::for_editors().chain(context.map(|name| name.parse().unwrap()));
    all.map(|architecture| {
        (if architecture == Architecture::Bert { "bert" } else { "t5" }, architecture)
    })
}

fn follow_pytorch(device: (DeviceChoice, Precision)) {
    for (base, architecture) in stated() {
        let reference = reference("architectures", &architecture.to_string());
        let case = || Case::of((base, Method::Full, None), architecture, &reference, device, false);
        let (mut fresh, expected) = (case(), parsed::<f32>(&reference["gradient"]));
        fresh.learn();
        let length = fresh.learner.gradient_length().unwrap();
        assert!(
            (length - expected).abs() < 1e-3 * expected,
            "{architecture}: {length}, not {expected}"
        );
        case().follows_pytorch();
    }
}

#[test]
fn losses_and_gradients_follow_pytorch_on_the_cpu() {
    follow_pytorch(CPU);
}

#[test]
fn losses_and_gradients_follow_pytorch_on_the_gpu() {
    if adapter::or_skip().is_some() {
        follow_pytorch(GPU);
    }
}

/// The first token to write is the first text's class, and the next is the last text's.
fn toy_task(architecture: Architecture, count: usize, seed: u64) -> Vec<Example> {
    let further = architecture.context().encoders.map_or(1, |(previous, _)| previous.sides().len());
    let mut random = fastrand::Rng::with_seed(seed);
    let example = |_| {
        let texts: Vec<_> =
            (0..=further).map(|_| vec![random.u32(10..13); random.usize(1..4)]).collect();
        Example::of_text(
            texts.join(&BREAK),
            &[texts[0][0], texts[further][0]],
            &Direction::default(),
            5,
        )
    };
    (0..count).map(example).collect()
}

/// The mean loss of decoding step by step, from the saved model.
fn decoded_loss(
    folder: &str,
    examples: &[Example],
    (device, precision): (DeviceChoice, Precision),
) -> f32 {
    let options = LoadOptions { device, precision: Some(precision), ..LoadOptions::default() };
    let Model { executor, transformer, .. } = Model::load(folder, &options).unwrap();
    let mut network = Network::new(vec![Member { executor, transformer }]).unwrap();
    network.batch_rows = Some(16);
    let conventions = Conventions { ends: vec![5], max_positions: 64, ..Conventions::default() };
    let force = |Example { input, .. }: &Example| {
        Force::new(
            input.sequences[0].tokens.clone(),
            &input.second[1..],
            &conventions,
            Reading::Best,
        )
    };
    let found = Batcher::default().run(
        &mut network,
        &examples.iter().map(force).collect::<Vec<_>>(),
        &mut |_| {},
    );
    let log_probs: Vec<_> =
        found.unwrap().into_iter().flat_map(|forced| forced.log_probs).collect();
    -log_probs.iter().sum::<f32>() / log_probs.len() as f32
}

/// Trains, and checks that the saved model decodes as it trained. Returns the held-out loss.
fn learn_toy_task(base: &str, architecture: Architecture, method: Method, steps: usize) -> f32 {
    let (folder, usual) = (tempfile::tempdir().unwrap(), TrainSettings::for_text(method));
    let (max_steps, evaluate_every) = (Some(steps), Some(steps));
    let settings = TrainSettings {
        architecture,
        max_steps,
        evaluate_every,
        learning_rate: 0.01,
        dropout: 0.0,
        batch: 16,
        ..usual
    };
    let options = LoadOptions { device: CPU.0, precision: Some(CPU.1), ..LoadOptions::default() };
    let trainer = Trainer::open(&format!("{FIXTURES}/{base}"), None, &settings, &options).unwrap();
    let classes = trainer.model().transformer.decoder.as_ref().unwrap().stack.vocabulary;
    let (examples, held_out) = (toy_task(architecture, 400, 1), toy_task(architecture, 30, 2));
    let workshop = Workshop::open(&folder.path().join("model")).unwrap();
    let criteria = [Criterion::CrossEntropy { classes, smoothing: 0.0 }];
    let loss =
        trainer.fit(&criteria, [&examples, &held_out], &[], &workshop, &mut |_| {}).unwrap().best
            [0]
        .1;
    let gpu = adapter::or_skip().into_iter().flat_map(|_| [GPU, (GPU.0, Precision::F16)]);
    for device in gpu.chain([CPU]) {
        let decoded = decoded_loss(&workshop.staging().to_string_lossy(), &held_out, device);
        let is_exact = device.1 == Precision::F32 && method == Method::Full;
        let tolerance = if is_exact { 1e-3 } else { 0.03 } * loss.max(0.1);
        assert!(
            (decoded - loss).abs() < tolerance,
            "{base} as {architecture} on {device:?}: {decoded}, not {loss}"
        );
    }
    loss
}

#[test]
fn each_learns_what_only_its_further_input_says() {
    for (base, architecture) in stated() {
        // Guessing one of three classes for one of three tokens would cost ln(3) / 3 = 0.37.
        let loss = learn_toy_task(base, architecture, Method::Full, 300);
        assert!(loss < 0.2, "{architecture}: {loss}");
    }
}

#[test]
fn adapters_of_other_families_decode_as_they_trained() {
    for (base, name) in [
        ("marian", "joint-combined"),
        ("marian", "s-t-gate"),
        ("bart", "joint-parallel"),
        ("mt5", "s-hier"),
        ("bert", "bert"),
    ] {
        learn_toy_task(base, name.parse().unwrap(), Method::Lora { rank: 4, alpha: 8.0 }, 20);
    }
}
