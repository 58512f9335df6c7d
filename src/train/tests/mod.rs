//! Gradients against finite differences, and whole steps against PyTorch, on both executors.

#[path = "../../../tests/kernels/adapter.rs"]
#[allow(clippy::duplicate_mod, reason = "the GPU's tests keep theirs private")]
mod adapter;
mod architectures;

use serde_json::Value;

use super::learner::Learner;
use super::{Example, Label, Method, TrainSettings};
use crate::compute::gpu::Adapter;
use crate::compute::plan::Criterion;
use crate::compute::{DeviceChoice, Precision};
use crate::model::architecture::Architecture;
use crate::model::network::Input;
use crate::model::{EncoderInput, HeadKind, LoadOptions, Trainable};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/models");
const LORA: Method = Method::Lora { rank: 4, alpha: 6.0 };

/// Between them, these use every op and activation.
const VARIED: [(&str, Method, Option<HeadKind>); 5] = [
    ("t5", Method::Full, None),
    ("mt5-lora", LORA, None),
    ("marian", Method::Full, None),
    ("xlm-roberta-lora", LORA, Some(HeadKind::Sequence(1))),
    ("transquest-siamese", Method::Full, Some(HeadKind::Cosine)),
];
const OTHERS: [(&str, Method, Option<HeadKind>); 5] = [
    ("mt5", Method::Full, None),
    ("m2m100", Method::Full, None),
    ("bart", Method::Full, None),
    ("mbart", Method::Full, None),
    ("transquest-mono", Method::Full, Some(HeadKind::Sequence(1))),
];

struct Case {
    name: String,
    learner: Learner,
    examples: Vec<Example>,
    /// PyTorch's, from scripts/training_references.py.
    losses: Vec<f32>,
}

impl Case {
    /// `stress` adds dropout, a second criterion, and passes that hold only part of the batch.
    fn new(
        model: (&'static str, Method, Option<HeadKind>),
        device: (DeviceChoice, Precision),
        stress: bool,
    ) -> Self {
        Self::of(model, Architecture::Plain, &reference("training", model.0), device, stress)
    }

    fn of(
        (name, method, head): (&'static str, Method, Option<HeadKind>),
        architecture: Architecture,
        reference: &Value,
        device: (DeviceChoice, Precision),
        stress: bool,
    ) -> Self {
        let example = |example: &Value| {
            let sequences: Vec<Vec<u32>> = parsed(&example["sequences"]);
            let sequences = sequences
                .into_iter()
                .map(|tokens| EncoderInput { tokens, token_types: Vec::new() });
            let targets = parsed::<Vec<f32>>(&example["targets"]).into_iter();
            let targets =
                targets.map(|target| if head.is_some() { target.to_bits() } else { target as u32 });
            let mut labels: Vec<_> = (0..)
                .zip(targets)
                .map(|(row, target)| Label { criterion: 0, row, target, weight: 1.0 })
                .collect();
            if stress && head.is_some() {
                labels.push(Label {
                    criterion: 1,
                    target: labels[0].target >> 31,
                    weight: 0.7,
                    row: 0,
                });
            }
            Example {
                input: Input { sequences: sequences.collect(), second: parsed(&example["second"]) },
                labels,
            }
        };
        let examples: Vec<_> =
            reference["examples"].as_array().unwrap().iter().map(example).collect();
        let options =
            LoadOptions { device: device.0, precision: Some(device.1), ..LoadOptions::default() };
        let trainable = Trainable::open(
            &format!("{FIXTURES}/{name}"),
            &options,
            (head, architecture),
            0,
            false,
        )
        .unwrap();
        let criteria = match &trainable.model.transformer.decoder {
            Some(decoder) => {
                vec![Criterion::CrossEntropy { classes: decoder.stack.vocabulary, smoothing: 0.1 }]
            }
            None => vec![Criterion::Squared, Criterion::Logistic { column: 0 }],
        };
        let (dropout, batch_rows) = if stress { (0.2, Some(40)) } else { (0.0, None) };
        let settings = TrainSettings { dropout, batch_rows, ..TrainSettings::for_text(method) };
        let learner = Learner::new(trainable, &settings, &criteria, examples.iter()).unwrap();
        Case {
            name: format!("{name} as {architecture}"),
            learner,
            examples,
            losses: parsed(&reference["losses"]),
        }
    }

    fn learn(&mut self) -> f32 {
        self.learner.loss(&self.examples.iter().collect::<Vec<_>>(), Some(5)).unwrap()
    }

    fn gradients(&mut self) -> Vec<Vec<f32>> {
        self.learn();
        let gradients: Vec<_> =
            self.learner.parameters.list.iter().map(|parameter| parameter.gradient).collect();
        self.learner.read(&gradients).unwrap()
    }

    fn follows_pytorch(&mut self) {
        for (step, expected) in self.losses.clone().into_iter().enumerate() {
            let loss = self.learn();
            assert!(
                (loss - expected).abs() < 1e-3 * expected.max(0.1),
                "{} at step {step}: {loss}, not {expected}",
                self.name
            );
            let clip = (0.5 / (self.learner.gradient_length().unwrap() + 1e-6)).min(1.0);
            self.learner.update(step, 0.003, clip, 0.1).unwrap();
        }
    }

    /// Moves every `stride`th parameter along its gradient with a random part of the signs turned.
    fn matches_finite_differences(mut self, stride: usize) {
        let (gradients, ids) = (self.gradients(), self.learner.weights());
        let (weights, mut random) = (self.learner.read(&ids).unwrap(), fastrand::Rng::with_seed(2));
        for index in (0..ids.len()).step_by(stride) {
            let (gradient, length) =
                (&gradients[index], dot(&gradients[index], &gradients[index]).sqrt());
            let name = self.learner.parameters.list[index].pieces[0].tensor.name.clone();
            assert!(length > 0.0, "{name} has no gradient");
            let direction: Vec<_> =
                gradient.iter().map(|slope| slope / length * (2.0 * random.f32() - 0.2)).collect();
            let mut loss_at = |distance: f32| {
                let moved = weights[index]
                    .iter()
                    .zip(&direction)
                    .map(|(weight, along)| weight + distance * along);
                self.learner.write(&ids[index..=index], &[moved.collect()]).unwrap();
                self.learn()
            };
            // A long stride can cross a kink of ReLU, and a short one drowns in rounding.
            let expected = dot(gradient, &direction);
            let agrees = [3e-3, 3e-4, 3e-2].into_iter().any(|distance| {
                let found = (loss_at(distance) - loss_at(-distance)) / (2.0 * distance);
                (found - expected).abs() < 0.01 * length + 1e-5
            });
            assert!(agrees, "{}: {name}", self.name);
            self.learner.write(&ids[index..=index], &weights[index..=index]).unwrap();
        }
    }

    /// Compares with the CPU's `f32` gradient, as a share of the whole gradient's length.
    fn differs_from_the_cpu_by(mut self, model: (&'static str, Method, Option<HeadKind>)) -> f32 {
        let [found, expected] =
            [self.gradients(), Case::new(model, CPU, true).gradients()].map(|all| all.concat());
        let errors: Vec<_> =
            found.iter().zip(&expected).map(|(found, expected)| found - expected).collect();
        (dot(&errors, &errors) / dot(&expected, &expected)).sqrt()
    }
}

fn reference(file: &str, name: &str) -> Value {
    let all = std::fs::read(format!("{FIXTURES}/references/{file}.json")).unwrap();
    serde_json::from_slice::<Value>(&all).unwrap()[name].take()
}

fn parsed<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn dot(first: &[f32], second: &[f32]) -> f32 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

const CPU: (DeviceChoice, Precision) = (DeviceChoice::Cpu, Precision::F32);
const GPU: (DeviceChoice, Precision) = (DeviceChoice::Gpu, Precision::F32);

#[test]
fn ten_steps_follow_pytorch_on_the_cpu() {
    VARIED
        .into_iter()
        .chain(OTHERS)
        .for_each(|model| Case::new(model, CPU, false).follows_pytorch());
}

#[test]
fn gradients_match_finite_differences_on_the_cpu() {
    VARIED
        .into_iter()
        .chain(OTHERS)
        .for_each(|model| Case::new(model, CPU, true).matches_finite_differences(1));
}

#[test]
fn ten_steps_follow_pytorch_on_the_gpu() {
    if adapter::or_skip().is_some() {
        VARIED.into_iter().for_each(|model| Case::new(model, GPU, false).follows_pytorch());
    }
}

#[test]
fn gradients_match_the_cpu_and_finite_differences_on_the_gpu() {
    for model in VARIED.into_iter().filter(|_| adapter::or_skip().is_some()) {
        let error = Case::new(model, GPU, true).differs_from_the_cpu_by(model);
        assert!(error < 1e-3, "{}: {error}", model.0);
        Case::new(model, GPU, true).matches_finite_differences(7);
    }
}

#[test]
fn mixed_precision_keeps_the_gradient() {
    let gpu = adapter::or_skip().map(|_| ((DeviceChoice::Gpu, Precision::F16), 0.05));
    for (device, tolerance) in gpu.into_iter().chain([((DeviceChoice::Cpu, Precision::Int8), 0.4)])
    {
        let error = Case::new(VARIED[1], device, true).differs_from_the_cpu_by(VARIED[1]);
        assert!(error > 0.0 && error < tolerance, "{device:?}: {error}");
    }
}
