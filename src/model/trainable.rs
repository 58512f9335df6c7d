//! A model opened for training, and the folders that PEFT and Transformers read it back from.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use half::f16;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use super::architecture::{self, Architecture};
use super::error::{ModelError, Result};
use super::families::{Family, HeadKind};
use super::load::{LoadOptions, Model, Training};
use super::settings::Settings;
use super::store::{BASE_KEY, Files, Location, copy_file, without_weights};
use super::weights::{ADAPTER_CONFIG, ADAPTER_FILES, Fresh, Ledger, WEIGHT_FILES};

/// A tensor under its name in the ledger.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedTensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// A model whose weights are still in their files.
pub struct Trainable {
    /// Its executor is empty, and its Transformer's handles index the ledger.
    pub model: Model,
    pub ledger: Ledger,
    pub fresh: Fresh,
    head: Option<HeadKind>,
    files: Files,
}

impl Trainable {
    /// With `from_scratch`, only the model's settings and tokeniser are used.
    pub fn open(
        name: &str,
        options: &LoadOptions,
        (head, architecture): (Option<HeadKind>, Architecture),
        seed: u64,
        from_scratch: bool,
    ) -> Result<Self> {
        let location = Location::of(name, options)?;
        let files = match &location {
            Location::Folder(folder) if from_scratch && !folder.join(ADAPTER_CONFIG).exists() => {
                let (name, base_name) = (location.name(), location.lasting_name());
                Files { name, base: folder.clone(), base_name, adapter: None }
            }
            _ => Files::at(location, options)?,
        };
        let (mut ledger, fresh) = (Ledger::default(), Fresh { seed });
        let training = Training { ledger: &mut ledger, fresh, from_scratch, architecture };
        let model = Model::assemble(&files, options, head, Some(training))?;
        Ok(Trainable { model, ledger, fresh, head, files })
    }

    /// The hub id or folder of the whole checkpoint.
    pub fn base_name(&self) -> &str {
        &self.files.base_name
    }

    /// Names the architecture, unless it is plain.
    pub fn save_architecture(&self, folder: &Path) -> Result<()> {
        let path = folder.join(architecture::CONFIG_FILE);
        match self.model.architecture {
            Architecture::Plain => Ok(()),
            other => fs::write(&path, other.to_json()).map_err(ModelError::write(&path)),
        }
    }

    /// Writes a PEFT adapter, in `f16`.
    pub fn save_adapter(
        &self,
        folder: &Path,
        tensors: Vec<NamedTensor>,
        rank: usize,
        alpha: f32,
    ) -> Result<()> {
        let (family, _) = self.family()?;
        let full_name = |name: &str| family.full_name(name, self.has_weighted_head());
        let names = || tensors.iter().map(|tensor| tensor.name.as_str());
        let modules: Vec<_> =
            names().filter_map(|name| name.strip_suffix(".lora_A.weight")).map(full_name).collect();
        let whole = names().filter(|name| HeadKind::owns(name));
        let whole: BTreeSet<_> = whole.filter_map(|name| name.split('.').next()).collect();
        let config = json!({
            "peft_type": "LORA",
            BASE_KEY: self.base_name(),
            "task_type": match self.head {
                None => "SEQ_2_SEQ_LM",
                Some(HeadKind::Sequence(_)) => "SEQ_CLS",
                Some(HeadKind::Token(_)) => "TOKEN_CLS",
                Some(HeadKind::Cosine) => "FEATURE_EXTRACTION",
            },
            "r": rank,
            "lora_alpha": alpha,
            "bias": "none",
            "target_modules": modules,
            "modules_to_save": (!whole.is_empty()).then_some(whole),
        });
        write_json(&folder.join(ADAPTER_CONFIG), &config)?;
        let rename = |name: &str| format!("base_model.model.{}", full_name(name));
        write_tensors(&folder.join(ADAPTER_FILES[0]), &tensors, Dtype::F16, rename)
    }

    /// Writes a whole Transformers checkpoint, in `f32`. `labels` names a head's outputs.
    pub fn save_whole(
        &self,
        folder: &Path,
        mut tensors: Vec<NamedTensor>,
        labels: &[String],
    ) -> Result<()> {
        let trained: BTreeSet<String> = tensors.iter().map(|tensor| tensor.name.clone()).collect();
        let is_kept = |name: &String| !name.is_empty() && !trained.contains(name);
        let parts = self.ledger.matrices.iter().flat_map(|matrix| &matrix.parts);
        for part in parts.filter(|part| is_kept(&part.name)) {
            let values =
                part.whole().map_err(|error| ModelError::invalid(&self.files.base, error))?;
            tensors.push(NamedTensor {
                name: part.name.clone(),
                shape: part.shape.to_vec(),
                values,
            });
        }
        for vector in &self.ledger.vectors {
            let pieces =
                vector.names.iter().zip(vector.values.chunks(vector.shape.iter().product()));
            for (name, values) in pieces.filter(|(name, _)| is_kept(name)) {
                tensors.push(NamedTensor {
                    name: name.clone(),
                    shape: vector.shape.clone(),
                    values: values.to_vec(),
                });
            }
        }

        without_weights(&self.files.base)?.iter().try_for_each(|path| copy_file(path, folder))?;
        let (family, Settings { values: mut config, .. }) = self.family()?;
        config.shift_remove("torch_dtype");
        config.insert("dtype".into(), "float32".into());
        if let Some(head) = self.head {
            let class = if family == Family::Bert { "Bert" } else { "XLMRoberta" };
            let task = match head {
                HeadKind::Sequence(_) => "ForSequenceClassification",
                HeadKind::Token(_) => "ForTokenClassification",
                HeadKind::Cosine => "Model",
            };
            let numbered = || labels.iter().enumerate();
            config.insert("architectures".into(), json!([format!("{class}{task}")]));
            config.insert(
                "id2label".into(),
                numbered().map(|(id, label)| (id.to_string(), json!(label))).collect(),
            );
            config.insert(
                "label2id".into(),
                numbered().map(|(id, label)| (label.clone(), json!(id))).collect(),
            );
        }
        write_json(&folder.join("config.json"), &config.into())?;
        let rename = |name: &str| family.full_name(name, self.has_weighted_head());
        write_tensors(&folder.join(WEIGHT_FILES[0]), &tensors, Dtype::F32, rename)
    }

    fn has_weighted_head(&self) -> bool {
        self.head.is_some_and(|head| head != HeadKind::Cosine)
    }

    fn family(&self) -> Result<(Family, Settings)> {
        let config = Settings::read(&self.files.base.join("config.json"))?;
        Ok((Family::of(&config)?, config))
    }
}

pub(super) fn write_json(path: &Path, value: &Value) -> Result<()> {
    fs::write(path, format!("{value:#}\n")).map_err(ModelError::write(path))
}

fn write_tensors(
    path: &Path,
    tensors: &[NamedTensor],
    dtype: Dtype,
    rename: impl Fn(&str) -> String,
) -> Result<()> {
    let narrow =
        |tensor: &NamedTensor| tensor.values.iter().map(|&value| f16::from_f32(value)).collect();
    let halves: Vec<Vec<f16>> =
        tensors.iter().filter(|_| dtype == Dtype::F16).map(narrow).collect();
    let views = tensors.iter().enumerate().map(|(index, tensor)| {
        let bytes = halves
            .get(index)
            .map_or(bytemuck::cast_slice(&tensor.values), |halves| bytemuck::cast_slice(halves));
        Ok((rename(&tensor.name), TensorView::new(dtype, tensor.shape.clone(), bytes)?))
    });
    let format = HashMap::from([("format".to_owned(), "pt".to_owned())]);
    let bytes = views
        .collect::<Result<Vec<_>, _>>()
        .and_then(|views| safetensors::serialize(views, Some(format)));
    fs::write(path, bytes.map_err(|error| ModelError::invalid(path, error))?)
        .map_err(ModelError::write(path))
}
