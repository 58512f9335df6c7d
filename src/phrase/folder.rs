//! A model's folder: its settings in `phrase.json`, and its words and counts in one safetensors file.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::language_model::LanguageModel;
use super::model::Tables;
use super::table::{Entry, Lexicon, PhraseTable, SCORES};
use super::tokens::{Id, LONGEST, Phrase, Vocabulary};
use super::{PhraseConfig, PhraseError, PhraseModel, Role};
use crate::formats::{self, Output};
use crate::model::language;
use crate::model::store::PHRASE_FILE as SETTINGS;

const VERSION: u32 = 1;
const TABLES: &str = "tables.safetensors";

#[derive(Serialize, Deserialize)]
struct Versioned<Config> {
    version: u32,
    #[serde(flatten)]
    config: Config,
}

impl PhraseModel {
    /// Whether a folder holds such a model.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(SETTINGS).is_file()
    }

    /// Fails unless a model could be saved here: a new or empty folder, or what a failed save left.
    pub fn check_destination(folder: &Path) -> Result<(), PhraseError> {
        let is_ours = |name: &str| [SETTINGS, TABLES].iter().any(|own| name.contains(own));
        let is_free = |mut entries: fs::ReadDir| {
            entries
                .all(|entry| entry.is_ok_and(|entry| is_ours(&entry.file_name().to_string_lossy())))
        };
        if !folder.exists() || (!Self::is_in(folder) && folder.read_dir().is_ok_and(is_free)) {
            return Ok(());
        }
        Err(fault(folder, "it exists already; name a new or empty folder"))
    }

    /// Writes a new folder.
    pub fn save(&self, folder: &Path) -> Result<(), PhraseError> {
        Self::check_destination(folder)?;
        let name = folder.display().to_string();
        let failed = formats::Error::writing(&name);
        let settings = Versioned { version: VERSION, config: &self.config };
        let settings =
            serde_json::to_string_pretty(&settings).map_err(io::Error::other).map_err(&failed)?;
        fs::create_dir_all(folder).map_err(&failed)?;
        // Neither file appears before both are written.
        let mut outputs = Vec::new();
        for (file, bytes) in
            [(TABLES, self.pack().map_err(&failed)?), (SETTINGS, (settings + "\n").into())]
        {
            let mut output = Output::create(&folder.join(file))?;
            output.write_all(&bytes).and_then(|()| output.flush()).map_err(&failed)?;
            outputs.push(output);
        }
        Ok(outputs.into_iter().try_for_each(Output::finish)?)
    }

    /// Reads a folder that [`PhraseModel::save`] wrote.
    pub fn load(folder: &Path) -> Result<Self, PhraseError> {
        let read = |file: &str| {
            fs::read(folder.join(file))
                .map_err(|cause| fault(folder, format!("cannot read {file}: {cause}")))
        };
        let invalid = |cause| fault(folder, format!("{SETTINGS} is not valid: {cause}"));
        let settings = read(SETTINGS)?;
        let settings = settings.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&settings);
        let Versioned { version, .. } =
            serde_json::from_slice::<Versioned<()>>(settings).map_err(invalid)?;
        if version != VERSION {
            return Err(fault(
                folder,
                format!("it has version {version}, and this program reads {VERSION}"),
            ));
        }
        let config = serde_json::from_slice(settings).map_err(invalid)?;
        let (vocabulary, tables) =
            unpack(&read(TABLES)?).ok_or_else(|| fault(folder, format!("{TABLES} is damaged")))?;
        Ok(PhraseModel { config, vocabulary, tables })
    }

    /// Like [`PhraseModel::load`], but fails if the model has another role or other languages.
    pub fn load_for(
        folder: &Path,
        role: Role,
        languages: [Option<&str>; 2],
    ) -> Result<Self, PhraseError> {
        let model = Self::load(folder)?;
        let PhraseConfig { from, to, .. } = &model.config;
        let fits = |(asked, own): (Option<&str>, &String)| {
            asked.is_none_or(|asked| language::same(asked, own))
        };
        match model.config.role {
            Role::Editor if role != Role::Editor => {
                Err(fault(folder, "it is an editor, and cannot translate"))
            }
            Role::Translator if role != Role::Translator => {
                Err(fault(folder, "it is a translator, not an editor"))
            }
            _ if languages.into_iter().zip([from, to]).all(fits) => Ok(model),
            _ => Err(fault(folder, format!("it was trained only for {from} to {to}"))),
        }
    }

    fn pack(&self) -> io::Result<Vec<u8>> {
        let Tables { phrases, language_model, lexicon } = &self.tables;
        let entries = phrases.0.iter().map(|entry| ([entry.source, entry.target], entry.scores));
        let (phrases, phrase_scores): (Vec<_>, Vec<_>) = entries.unzip();
        let (grams, gram_scores) = sorted(&language_model.grams);
        let (pairs, pair_scores) = sorted(&lexicon.0);
        let words = self.vocabulary.words().join("\n");
        let tensors: [(&str, Dtype, usize, &[u8]); 7] = [
            ("words", Dtype::U8, 1, words.as_bytes()),
            ("phrases.words", Dtype::U32, 2 * LONGEST, cast_slice(&phrases)),
            ("phrases.scores", Dtype::F32, SCORES, cast_slice(&phrase_scores)),
            ("ngrams.words", Dtype::U32, LONGEST, cast_slice(&grams)),
            ("ngrams.scores", Dtype::F32, 2, cast_slice(&gram_scores)),
            ("lexicon.words", Dtype::U32, 2, cast_slice(&pairs)),
            ("lexicon.scores", Dtype::F32, 1, cast_slice(&pair_scores)),
        ];
        let views = tensors.into_iter().map(|(name, dtype, width, bytes)| {
            let rows = 8 * bytes.len() / dtype.bitsize() / width;
            Ok((name, TensorView::new(dtype, vec![rows, width], bytes)?))
        });
        let views = views.collect::<Result<Vec<_>, _>>();
        views.and_then(|views| safetensors::serialize(views, None)).map_err(io::Error::other)
    }
}

fn unpack(bytes: &[u8]) -> Option<(Vocabulary, Tables)> {
    let file = SafeTensors::deserialize(bytes).ok()?;
    let words = std::str::from_utf8(file.tensor("words").ok()?.data()).ok()?;
    let vocabulary = Vocabulary::from(words.split('\n').map(String::from).collect::<Vec<_>>());
    let known = vocabulary.words().len();
    let entry = |([source, target], scores): ([Phrase; 2], _)| Entry { source, target, scores };
    let tables = Tables {
        phrases: PhraseTable(rows(&file, "phrases", known)?.map(entry).collect()),
        language_model: LanguageModel { grams: rows(&file, "ngrams", known)?.collect() },
        lexicon: Lexicon(rows(&file, "lexicon", known)?.collect()),
    };
    let is_sound = tables.phrases.0.is_sorted_by_key(|entry| entry.source)
        && tables.lexicon.0.values().all(|&probability| probability > 0.0);
    is_sound.then_some((vocabulary, tables))
}

/// A table's rows, if all its words are known and all its scores are moderate.
fn rows<Words: Pod, Scores: Pod>(
    file: &SafeTensors,
    table: &str,
    known: usize,
) -> Option<impl Iterator<Item = (Words, Scores)> + use<Words, Scores>> {
    let data = |part: &str| Some(file.tensor(&format!("{table}.{part}")).ok()?.data());
    let words: Vec<Words> = pod_collect_to_vec(data("words")?);
    let scores: Vec<Scores> = pod_collect_to_vec(data("scores")?);
    let is_sound = words.len() == scores.len()
        && cast_slice::<_, Id>(&words).iter().all(|&id| (id as usize) < known)
        && cast_slice::<_, f32>(&scores).iter().all(|score| score.abs() < 1e4);
    is_sound.then(|| words.into_iter().zip(scores))
}

/// The same model is then always the same bytes.
fn sorted<Key: Copy + Ord, Value: Copy>(
    map: &rustc_hash::FxHashMap<Key, Value>,
) -> (Vec<Key>, Vec<Value>) {
    let mut entries: Vec<_> = map.iter().map(|(&key, &value)| (key, value)).collect();
    entries.sort_unstable_by_key(|entry| entry.0);
    entries.into_iter().unzip()
}

fn fault(folder: &Path, reason: impl Into<String>) -> PhraseError {
    PhraseError::Model { folder: folder.display().to_string(), reason: reason.into() }
}
