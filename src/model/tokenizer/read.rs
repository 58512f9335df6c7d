//! Choosing among a folder's tokeniser files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::codec::Codec;
use super::kind::{ADDED_TOKENS_FILE, Kind, PIPELINE_FILE};
use super::pipeline;
use super::sentencepiece::PieceFile;
use super::vocabulary::AddedToken;
use crate::model::error::Result;
use crate::model::settings::{Settings, read_json};

/// Reads the source's codec, and the target's if it is another.
pub fn codecs(
    folder: &Path,
    kind: Kind,
    settings: &Settings,
    [rows, target_rows]: [usize; 2],
) -> Result<(Codec, Option<Codec>)> {
    let sets = kind.file_sets();
    let present = sets.iter().find(|set| set.iter().all(|name| folder.join(name).exists()));
    let first_file = present.unwrap_or(&sets[0])[0];
    let path = folder.join(first_file);
    if first_file == PIPELINE_FILE {
        return Ok((pipeline::read(&path, rows)?, None));
    }
    let added = added_tokens(folder, settings)?;
    match kind {
        Kind::Bart => return Ok((pipeline::read_merges(folder, settings, added, rows)?, None)),
        Kind::Bert => return Ok((pipeline::read_word_pieces(&path, settings, added, rows)?, None)),
        Kind::M2m100 => settings.refuse_unless("language_codes", "m2m100")?,
        _ => {}
    }

    let source = PieceFile::read(path)?;
    let vocabulary = Arc::new(match kind {
        Kind::T5 => source.t5_vocabulary(settings, added, rows)?,
        Kind::Marian { .. } | Kind::M2m100 => {
            source.listed_vocabulary(&folder.join("vocab.json"), kind, added, rows)?
        }
        _ => source.shifted_vocabulary(kind, added, rows)?,
    });
    let source = source.into_codec(vocabulary.clone())?;
    let Kind::Marian { separate_vocabularies } = kind else { return Ok((source, None)) };

    let target = PieceFile::read(folder.join("target.spm"))?;
    let vocabulary = if separate_vocabularies || target_rows != rows {
        let path =
            folder.join(if separate_vocabularies { "target_vocab.json" } else { "vocab.json" });
        Arc::new(target.listed_vocabulary(&path, kind, Vec::new(), target_rows)?)
    } else {
        vocabulary
    };
    Ok((source, Some(target.into_codec(vocabulary)?)))
}

/// Newer folders list added tokens in the tokeniser's settings, older ones in a file.
fn added_tokens(folder: &Path, settings: &Settings) -> Result<Vec<AddedToken>> {
    let by_id: Option<BTreeMap<u32, AddedToken>> = settings.get("added_tokens_decoder")?;
    if let Some(by_id) = by_id {
        return Ok(by_id.into_iter().map(|(id, token)| AddedToken { id, ..token }).collect());
    }
    let path = folder.join(ADDED_TOKENS_FILE);
    let ids: BTreeMap<String, u32> =
        if path.exists() { read_json(&path)? } else { BTreeMap::new() };
    Ok(ids
        .into_iter()
        .map(|(content, id)| AddedToken { id, content, ..Default::default() })
        .collect())
}
