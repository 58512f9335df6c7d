//! A run's state on disk: a safetensors file of vectors, with a note in JSON.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::workshop::write_whole;
use super::{Result, TrainError};

const VERSION: &str = "1";

/// Replaces `path` only once the new file is whole.
pub fn save(path: &Path, note: &impl Serialize, vectors: &[Vec<f32>]) -> Result<()> {
    let serialize = || -> Result<_, SafeTensorError> {
        let note = serde_json::to_string(note)?;
        let metadata =
            HashMap::from([("version".to_owned(), VERSION.to_owned()), ("note".to_owned(), note)]);
        let views = vectors.iter().enumerate().map(|(index, vector)| {
            Ok((
                index.to_string(),
                TensorView::new(Dtype::F32, vec![vector.len()], bytemuck::cast_slice(vector))?,
            ))
        });
        safetensors::serialize(views.collect::<Result<Vec<_>, SafeTensorError>>()?, Some(metadata))
    };
    write_whole(
        path,
        &serialize().map_err(|error| TrainError::write(path)(io::Error::other(error)))?,
    )
}

pub fn load<Note: DeserializeOwned>(path: &Path) -> Result<(Note, Vec<Vec<f32>>)> {
    let damaged = |cause: String| {
        TrainError::occupied(path, format!("{cause}; delete its folder to start again"))
    };
    let unreadable =
        |error: SafeTensorError| damaged(format!("the checkpoint is damaged ({error})"));
    let bytes = fs::read(path).map_err(|error| damaged(error.to_string()))?;
    let (_, header) = SafeTensors::read_metadata(&bytes).map_err(unreadable)?;
    let field = |key: &str| {
        header.metadata().as_ref().and_then(|all| all.get(key)).map_or("", String::as_str)
    };
    if field("version") != VERSION {
        return Err(damaged(format!(
            "this program reads checkpoints of version {VERSION}, not `{}`",
            field("version")
        )));
    }
    let note = serde_json::from_str(field("note")).map_err(|error| unreadable(error.into()))?;
    let tensors = SafeTensors::deserialize(&bytes).map_err(unreadable)?;
    let vector =
        |index: usize| Ok(bytemuck::pod_collect_to_vec(tensors.tensor(&index.to_string())?.data()));
    Ok((note, (0..tensors.len()).map(vector).collect::<Result<_, _>>().map_err(unreadable)?))
}
