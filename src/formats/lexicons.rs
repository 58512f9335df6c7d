//! Reads thesauri and word vectors.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::columns::simplify;
use super::{Error, Lines};
use crate::tasks::augment::{Thesaurus, Vectors};

/// How many lines of a thesaurus are searched for a header.
const HEADER_LINES: usize = 10;
/// The numbers kept of a file of vectors take at most 2 GiB.
const MAX_NUMBERS: usize = 1 << 29;

/// Reads a set of synonyms from each line. Also reads Solr's `word => synonyms`, and MyThes.
pub fn read_thesaurus(path: &Path, encoding: Option<&str>) -> Result<Thesaurus, Error> {
    static REMARK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\([^()]*\)").expect("a valid pattern"));
    static ANTONYM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)[^|;,\t]*\(antonym\)").expect("a valid pattern"));
    let mut lines = Lines::open(Some(path), encoding)?;
    let mut thesaurus = Thesaurus::default();
    // In MyThes, a line `word|2` is followed by two senses, each after its part of speech.
    let (mut headword, mut senses) = (String::new(), 0_usize);
    for (number, line) in lines.by_ref().enumerate() {
        let line = line?;
        let text = ANTONYM.replace_all(&line, "");
        let text = REMARK.replace_all(&text, "");
        let heading =
            text.split_once('|').and_then(|(word, n)| Some((word, n.trim().parse().ok()?)));
        if text.trim().is_empty() || text.trim_start().starts_with('#') {
            continue;
        } else if senses > 0 {
            senses -= 1;
            thesaurus.add(&[&headword], &entries(text.split_once('|').unwrap_or_default().1));
        } else if let Some((word, count)) = heading {
            (headword, senses) = (word.trim().to_owned(), count);
        } else {
            let (words, synonyms) = text.split_once("=>").unwrap_or((&text, &text));
            let (words, synonyms) = (entries(words), entries(synonyms));
            let is_heading = |word: &&str| simplify(word).starts_with("synonym");
            if number < HEADER_LINES && words.iter().any(is_heading) {
                // What stands above a table's header is its title.
                thesaurus = Thesaurus::default();
            } else {
                thesaurus.add(&words, &synonyms);
            }
        }
    }
    if thesaurus.is_empty() {
        let message = "no line has synonyms separated by tabs, commas, semicolons or |";
        return Err(Error::about(lines.name(), message));
    }
    Ok(thesaurus)
}

fn entries(text: &str) -> Vec<&str> {
    let entries = text.split(['\t', ';', ',', '|']);
    let entries = entries.map(|entry| entry.trim_matches(|c: char| c == '"' || c.is_whitespace()));
    entries.filter(|entry| entry.contains(char::is_alphabetic)).collect()
}

/// Adds up to `limit` words from the text format of word2vec, fastText or GloVe. Those files
/// list the commonest words first.
pub fn read_vectors(
    path: &Path,
    encoding: Option<&str>,
    limit: usize,
    mut vectors: Vectors,
) -> Result<Vectors, Error> {
    if path.extension().is_some_and(|extension| extension == "bin" || extension == "gz") {
        let message = "vectors must be uncompressed text, with a word and its numbers on each line";
        return Err(Error::about(&path.display().to_string(), message));
    }
    let lines = Lines::open(Some(path), encoding)?;
    let name = lines.name().to_owned();
    let mut width = None;
    for (number, line) in (1..).zip(lines) {
        let line = line?;
        let fields: Vec<&str> = line.split_ascii_whitespace().collect();
        let is_count = |field: &&str| field.parse::<usize>().is_ok();
        if fields.is_empty() || width.is_none() && fields.len() == 2 && fields.iter().all(is_count)
        {
            continue;
        }
        // Some of GloVe's entries, such as `. . .`, hold spaces.
        let surplus = fields.len().saturating_sub(*width.get_or_insert(fields.len()));
        if surplus > 0 && fields[surplus].parse::<f32>().is_err() {
            continue;
        }
        let finite = |field: &&str| field.parse::<f32>().ok().filter(|value| value.is_finite());
        let vector: Option<Vec<f32>> = fields[1..].iter().map(finite).collect();
        let vector = vector.filter(|vector| !vector.is_empty());
        let vector =
            vector.ok_or_else(|| Error::at(&name, number, "expected a word and its numbers"))?;
        if (vectors.len() + 1) * vector.len() > MAX_NUMBERS {
            return Err(Error::at(&name, number, "the vectors up to here take 2 GiB; read fewer"));
        }
        vectors.add(fields[0], &vector).map_err(|cause| Error::at(&name, number, cause))?;
        if vectors.len() >= limit {
            break;
        }
    }
    if vectors.is_empty() {
        Err(Error::about(&name, "it has no word vectors"))
    } else {
        Ok(vectors)
    }
}
