//! PEFT LoRA adapters, merged into the base weights as they load.

use std::collections::BTreeSet;

use regex::Regex;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;
use serde_json::{Map, Value};

use super::checkpoint::{Checkpoint, Tensor};
use crate::compute::BoxError;
use crate::model::error::{ModelError, Result};
use crate::model::settings::Settings;

/// The file whose presence makes a folder an adapter.
pub const ADAPTER_CONFIG: &str = "adapter_config.json";

/// The files that may hold an adapter's weights, best first.
pub const ADAPTER_FILES: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];

/// Settings that are read below, or that leave no trace but the saved tensors.
const UNDERSTOOD: &[&str] = &[
    "alpha_pattern",
    "auto_mapping",
    "base_model_name_or_path",
    "bias",
    "ensure_weight_tying",
    "eva_config",
    "exclude_modules",
    "inference_mode",
    "init_lora_weights",
    "layers_pattern",
    "layers_to_transform",
    "lora_alpha",
    "lora_dropout",
    "megatron_core",
    "modules_to_save",
    "peft_type",
    "peft_version",
    "qalora_group_size",
    "r",
    "rank_pattern",
    "revision",
    "runtime_config",
    "target_modules",
    "task_type",
    "use_rslora",
];

/// A number that some modules override.
struct PerModule {
    default: f64,
    overrides: Vec<(Regex, f64)>,
}

impl PerModule {
    fn read(config: &Settings, key: &str, patterns_key: &str) -> Result<Self> {
        let patterns: Map<String, Value> = config.get_or(patterns_key, Map::new())?;
        let overrides = patterns.iter().map(|(pattern, value)| {
            let pattern = Regex::new(&format!(r"^(.*\.)?({pattern})$")).ok();
            pattern.zip(value.as_f64()).ok_or_else(|| config.unsupported(patterns_key))
        });
        Ok(PerModule {
            default: config.require(key)?,
            overrides: overrides.collect::<Result<_>>()?,
        })
    }

    fn of(&self, module: &str) -> f64 {
        // Patterns were written against names that still had their wrapper.
        let names = ["", "model.", "bert.", "roberta."].map(|wrapper| format!("{wrapper}{module}"));
        let matches = |pattern: &Regex| names.iter().any(|name| pattern.is_match(name));
        let first = self.overrides.iter().find(|(pattern, _)| matches(pattern));
        first.map_or(self.default, |&(_, value)| value)
    }
}

/// An adapter whose parts are handed out module by module.
pub struct Adapter {
    checkpoint: Checkpoint,
    rank: PerModule,
    alpha: PerModule,
    rank_stabilised: bool,
    unmerged: BTreeSet<String>,
}

impl Adapter {
    pub fn new(config: &Settings, checkpoint: Checkpoint) -> Result<Self> {
        refuse_unimplemented(config)?;
        let unmerged: BTreeSet<String> = checkpoint.names().map(str::to_owned).collect();
        if unmerged.is_empty() {
            return Err(ModelError::invalid(checkpoint.path(), "the adapter has no tensors"));
        }
        Ok(Adapter {
            checkpoint,
            rank: PerModule::read(config, "r", "rank_pattern")?,
            alpha: PerModule::read(config, "lora_alpha", "alpha_pattern")?,
            rank_stabilised: config.get_or("use_rslora", false)?,
            unmerged,
        })
    }

    /// The change to a linear layer, if the adapter has one.
    pub fn take(&mut self, module: &str, [outputs, inputs]: [usize; 2]) -> Result<Option<Delta>> {
        let [down, up] = ["lora_A", "lora_B"].map(|factor| format!("{module}.{factor}.weight"));
        if !(self.unmerged.remove(&down) | self.unmerged.remove(&up)) {
            return Ok(None);
        }
        let rank = self.rank.of(module).max(1.0);
        let divisor = if self.rank_stabilised { rank.sqrt() } else { rank };
        let rank = rank as usize;
        Ok(Some(Delta {
            down: self.checkpoint.open(&down, &[rank, inputs])?.read_all()?,
            up: self.checkpoint.open(&up, &[outputs, rank])?.read_all()?,
            rank,
            scale: (self.alpha.of(module) / divisor) as f32,
        }))
    }

    /// A tensor that the adapter holds whole, as it does a classifier's.
    pub fn take_whole(&mut self, name: &str, shape: &[usize]) -> Option<Result<Tensor>> {
        self.unmerged.remove(name).then(|| self.checkpoint.open(name, shape))
    }

    /// Fails if a tensor is left, since the merged model would not be the trained one.
    pub fn finish(self) -> Result<()> {
        let Some(name) = self.unmerged.first() else { return Ok(()) };
        let reason =
            format!("tensor `{name}` adapts no attention or feed-forward layer of the base");
        Err(ModelError::invalid(self.checkpoint.path(), reason))
    }
}

/// Any setting that is not understood must be switched off, so that new variants are refused.
fn refuse_unimplemented(config: &Settings) -> Result<()> {
    config.refuse_unless("peft_type", "LORA")?;
    config.refuse_unless("bias", "none")?;
    config.refuse_unless("revision", "main")?;
    let whole: Vec<String> = config.get_or("modules_to_save", Vec::new())?;
    if !whole.iter().all(|module| {
        ["classifier", "pooler", "pre_classifier", "score"].contains(&module.as_str())
    }) {
        return Err(config.unsupported("modules_to_save"));
    }
    // The other initialisations, such as PiSSA, also change the base weights.
    let start = config.values.get("init_lora_weights").and_then(Value::as_str);
    if !matches!(start, None | Some("gaussian" | "eva" | "orthogonal")) {
        return Err(config.unsupported("init_lora_weights"));
    }
    let is_off = |value: &Value| match value {
        Value::Bool(on) => !on,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    };
    let mut settings = config.values.iter();
    match settings.find(|(key, value)| !UNDERSTOOD.contains(&key.as_str()) && !is_off(value)) {
        Some((key, _)) => Err(config.unsupported(key)),
        None => Ok(()),
    }
}

/// `scale · up · down`, the change to one matrix.
pub struct Delta {
    /// `[rank, inputs]`.
    pub down: Vec<f32>,
    /// `[outputs, rank]`.
    pub up: Vec<f32>,
    pub rank: usize,
    pub scale: f32,
}

impl Delta {
    /// Adds the change to whole rows of the matrix, from `first_row` on.
    pub fn add_to(&self, first_row: usize, values: &mut [f32]) -> Result<(), BoxError> {
        let inputs = self.down.len() / self.rank;
        let rows = values.len() / inputs;
        let up = &self.up[first_row * self.rank..][..rows * self.rank];
        GemmExecutor::<f32>::new().gemm(
            values,
            GemmInputA::Unpacked(NdTensorView::from_data([rows, self.rank], up)),
            GemmInputB::Unpacked(NdTensorView::from_data([self.rank, inputs], &self.down[..])),
            GemmOptions { alpha: self.scale, beta: 1.0, ..GemmOptions::default() },
        )?;
        Ok(())
    }
}
