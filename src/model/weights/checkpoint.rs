//! Tensors by name, in safetensors files or PyTorch pickles, whole or in shards.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use pytorch_reader::{DType, PytorchReader};
use safetensors::Dtype;
use serde::Deserialize;

use crate::model::error::{ModelError, Result};
use crate::model::settings::read_json;

/// The files that may hold or list a model's weights, best first.
pub const WEIGHT_FILES: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];

/// How a file begins when its repository was cloned without the large files.
const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// The limit that the safetensors format puts on its header.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// The largest tensor taken from a pickle, which is read whole. NLLB-3.3B's takes 2.1 GB.
const MAX_PICKLED_BYTES: usize = 8 << 30;

/// The index of a checkpoint that is split over several files.
#[derive(Deserialize)]
pub struct Shards {
    weight_map: BTreeMap<String, String>,
}

impl Shards {
    /// The files that `path` lists, or nothing if it is not an index.
    pub fn listed_in(path: &Path) -> Result<Option<BTreeSet<String>>> {
        if path.extension().is_none_or(|extension| extension != "json") {
            return Ok(None);
        }
        let names: BTreeSet<String> = read_json::<Shards>(path)?.weight_map.into_values().collect();
        match names.iter().find(|&name| Path::new(name).file_name() != Some(name.as_ref())) {
            Some(name) => Err(ModelError::invalid(path, format!("`{name}` is not a file name"))),
            None => Ok(Some(names)),
        }
    }
}

#[derive(Clone, Copy)]
enum Number {
    F32,
    F16,
    Bf16,
}

/// Bytes that threads can read at any position.
enum Bytes {
    File(File),
    Memory(Cow<'static, [u8]>),
}

impl Bytes {
    fn len(&self) -> io::Result<u64> {
        match self {
            Bytes::File(file) => Ok(file.metadata()?.len()),
            Bytes::Memory(bytes) => Ok(bytes.len() as u64),
        }
    }

    fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Bytes::File(file) => read_file_at(file, position, buffer),
            Bytes::Memory(bytes) => {
                let mut rest = bytes.get(position as usize..).unwrap_or_default();
                io::Read::read_exact(&mut rest, buffer)
            }
        }
    }
}

#[cfg(unix)]
fn read_file_at(file: &File, position: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, position)
}

#[cfg(windows)]
fn read_file_at(file: &File, position: u64, buffer: &mut [u8]) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        let position = position + filled as u64;
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[filled..], position)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => filled += count,
        }
    }
    Ok(())
}

/// A tensor that is ready to be read as `f32`.
pub struct Tensor {
    path: Arc<Path>,
    bytes: Arc<Bytes>,
    start: u64,
    number: Number,
    count: usize,
}

impl Tensor {
    /// Fills `values` with the numbers from `first` on.
    pub fn read(&self, first: usize, values: &mut [f32]) -> Result<()> {
        let result = match self.number {
            Number::F32 => self.read_raw(first, values),
            Number::F16 => self.read_halves::<f16>(first, values),
            Number::Bf16 => self.read_halves::<bf16>(first, values),
        };
        result.map_err(ModelError::read(&self.path))
    }

    pub fn read_all(&self) -> Result<Vec<f32>> {
        let mut values = vec![0.0; self.count];
        self.read(0, &mut values)?;
        Ok(values)
    }

    fn read_raw<T: bytemuck::Pod>(&self, first: usize, values: &mut [T]) -> io::Result<()> {
        let position = self.start + first as u64 * size_of::<T>() as u64;
        self.bytes.read_at(position, bytemuck::cast_slice_mut(values))
    }

    fn read_halves<T: bytemuck::Pod>(&self, first: usize, values: &mut [f32]) -> io::Result<()>
    where
        [T]: HalfFloatSliceExt,
    {
        let mut halves = vec![T::zeroed(); values.len()];
        self.read_raw(first, &mut halves)?;
        halves.convert_to_f32_slice(values);
        Ok(())
    }

    pub fn from_values(values: &[f32]) -> Self {
        let bytes = Arc::new(Bytes::Memory(bytemuck::cast_slice(values).to_vec().into()));
        Tensor {
            path: Path::new("").into(),
            bytes,
            start: 0,
            number: Number::F32,
            count: values.len(),
        }
    }
}

enum Place {
    Range { bytes: Arc<Bytes>, start: u64 },
    Pickled(pytorch_reader::Tensor),
}

struct Entry {
    path: Arc<Path>,
    shape: Vec<usize>,
    /// The error holds the name of a type that is not a float.
    number: Result<Number, String>,
    place: Place,
}

/// The tensors of a model or an adapter. Opening it reads only their names and shapes.
#[derive(Default)]
pub struct Checkpoint {
    path: PathBuf,
    entries: HashMap<String, Entry>,
}

impl Checkpoint {
    /// Opens the best of [`WEIGHT_FILES`] in `folder`.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Self::first_in(folder, &WEIGHT_FILES)
    }

    /// Opens the first of `names` that `folder` has.
    pub fn first_in(folder: &Path, names: &[&str]) -> Result<Self> {
        let name = names.iter().find(|name| folder.join(name).exists()).unwrap_or(&names[0]);
        let mut checkpoint = Checkpoint { path: folder.join(name), entries: HashMap::new() };
        let shards = Shards::listed_in(&checkpoint.path)?;
        for name in shards.unwrap_or_else(|| BTreeSet::from([name.to_string()])) {
            let path = folder.join(&name);
            let file = Bytes::File(File::open(&path).map_err(ModelError::read(&path))?);
            let mut start = [0; LFS_POINTER.len()];
            if file.read_at(0, &mut start).is_ok() && start == LFS_POINTER {
                return Err(ModelError::invalid(
                    &path,
                    "this is a Git LFS pointer; run `git lfs pull`",
                ));
            }
            if name.ends_with(".safetensors") {
                checkpoint.add_safetensors(&path, file)?;
            } else {
                checkpoint.add_pickle(&path)?;
            }
        }
        Ok(checkpoint)
    }

    /// Opens a safetensors file that is built into the program.
    pub fn built_in(path: &Path, bytes: &'static [u8]) -> Result<Self> {
        let mut checkpoint = Checkpoint { path: path.to_owned(), entries: HashMap::new() };
        checkpoint.add_safetensors(path, Bytes::Memory(bytes.into()))?;
        Ok(checkpoint)
    }

    fn add_safetensors(&mut self, path: &Path, bytes: Bytes) -> Result<()> {
        let length = bytes.len().map_err(ModelError::read(path))?;
        let damaged = |cause: &str| {
            ModelError::invalid(path, format!("truncated or not a safetensors file ({cause})"))
        };
        let mut prefix = [0; 8];
        bytes.read_at(0, &mut prefix).map_err(|_| damaged("it has no header"))?;
        let header_bytes = u64::from_le_bytes(prefix);
        if header_bytes > MAX_HEADER_BYTES.min(length.saturating_sub(8)) {
            return Err(damaged("its header is cut off"));
        }
        let mut header = vec![0; header_bytes as usize];
        bytes.read_at(8, &mut header).map_err(ModelError::read(path))?;
        let metadata: safetensors::tensor::Metadata =
            serde_json::from_slice(&header).map_err(|error| damaged(&error.to_string()))?;
        let data_start = 8 + header_bytes;
        let expected = data_start.saturating_add(metadata.data_len() as u64);
        if expected != length {
            return Err(damaged(&format!("it has {length} bytes of {expected}")));
        }

        let (path, bytes): (Arc<Path>, _) = (path.into(), Arc::new(bytes));
        for (name, info) in metadata.tensors() {
            let number = match info.dtype {
                Dtype::F32 => Ok(Number::F32),
                Dtype::F16 => Ok(Number::F16),
                Dtype::BF16 => Ok(Number::Bf16),
                other => Err(format!("{other:?}")),
            };
            let start = data_start + info.data_offsets.0 as u64;
            let place = Place::Range { bytes: bytes.clone(), start };
            let entry = Entry { path: path.clone(), shape: info.shape.clone(), number, place };
            self.entries.insert(plain_name(&name), entry);
        }
        Ok(())
    }

    /// The reader interprets the pickle as data and calls nothing that it names.
    fn add_pickle(&mut self, path: &Path) -> Result<()> {
        let reader = PytorchReader::new(path).map_err(|error| {
            ModelError::invalid(path, format!("truncated or not a PyTorch checkpoint ({error})"))
        })?;
        let path: Arc<Path> = path.into();
        for (name, tensor) in reader.into_tensors() {
            let number = match tensor.dtype() {
                DType::F32 => Ok(Number::F32),
                DType::F16 => Ok(Number::F16),
                DType::BF16 => Ok(Number::Bf16),
                other => Err(format!("{other:?}")),
            };
            let shape = tensor.shape().to_vec();
            let entry = Entry { path: path.clone(), shape, number, place: Place::Pickled(tensor) };
            self.entries.insert(plain_name(&name), entry);
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// Opens a tensor that must have `shape`. One from a pickle is held in memory until dropped.
    pub fn open(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let missing = || ModelError::invalid(&self.path, format!("tensor `{name}` is missing"));
        let entry = self.entries.get(name).ok_or_else(missing)?;
        let path = &entry.path;
        if entry.shape != shape {
            let found = &entry.shape;
            let reason = format!("tensor `{name}` is {found:?}, but the settings imply {shape:?}");
            return Err(ModelError::invalid(path, reason));
        }
        let number = entry.number.clone().map_err(|number| {
            ModelError::unsupported(path, format!("the type {number} of tensor `{name}`"))
        })?;
        let (bytes, start) = match &entry.place {
            Place::Range { bytes, start } => (bytes.clone(), *start),
            Place::Pickled(tensor) if tensor.byte_len() > MAX_PICKLED_BYTES => {
                return Err(ModelError::unsupported(path, "a pickled tensor over 8 GiB"));
            }
            Place::Pickled(tensor) => {
                let bytes = tensor.read().map_err(|error| {
                    ModelError::invalid(path, format!("truncated or damaged ({error})"))
                })?;
                (Arc::new(Bytes::Memory(bytes.into())), 0)
            }
        };
        Ok(Tensor { path: path.clone(), bytes, start, number, count: shape.iter().product() })
    }
}

/// A tensor's name without the wrappers that depend on which class saved it.
fn plain_name(name: &str) -> String {
    let name = name.strip_prefix("base_model.model.").unwrap_or(name);
    let wrappers = ["model.", "bert.", "roberta."];
    let name = wrappers.iter().find_map(|wrapper| name.strip_prefix(wrapper)).unwrap_or(name);
    name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
}
