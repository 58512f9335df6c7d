//! `translate --n-best` and `--score`, which list scores instead of rewriting a file.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use postedit::formats::{Document, Output, Unit};
use postedit::tasks::engine::Translation;
use postedit::tasks::{TaskError, raw};
use serde_json::json;

use super::files::TranslateFiles;
use super::note;
use super::worker::TranslatorArgs;

pub fn n_best(
    files: &TranslateFiles,
    args: &TranslatorArgs,
    count: usize,
    json: bool,
) -> Result<()> {
    let document = Document::open(files.file.as_deref(), &files.read.options())?;
    let output = files.output()?;
    let mut generator = args.generator(document.languages(), true)?;
    let settings = args.search.settings(&generator, count, true)?;
    let mut truncated = 0;
    list(document, output, generator.runtime.window(), |first, units| {
        let texts: Vec<_> = units.iter().map(|unit| unit.source.text.as_str()).collect();
        let found = raw::translate_n_best(
            &mut generator,
            &settings,
            &args.search.prefix,
            &texts,
            &mut |_| {},
        )?;
        truncated += found.iter().flatten().filter(|translation| translation.truncated).count();
        let line = |index, Translation { text, score, truncated, .. }| match json {
            true => json!({"index": index, "text": text, "score": score, "truncated": truncated})
                .to_string(),
            false => format!("{index} ||| {text} ||| {score:.6}"),
        };
        let numbered = (first..)
            .zip(found)
            .flat_map(|(index, found)| found.into_iter().map(move |one| line(index, one)));
        Ok(numbered.collect())
    })?;
    if truncated > 0 {
        note(format!("warning: {truncated} translations were cut off at the token limit"));
    }
    Ok(())
}

pub fn scores(
    sources: &Path,
    targets: &Path,
    files: &TranslateFiles,
    args: &TranslatorArgs,
    json: bool,
) -> Result<()> {
    let document = Document::open_pair(sources, targets, &files.read.options())?;
    let output = files.output()?;
    let mut generator = args.generator(document.languages(), true)?;
    list(document, output, generator.runtime.window(), |first, units| {
        let pairs = units.iter().map(|unit| {
            (unit.source.text.as_str(), unit.target.as_ref().map_or("", |target| &target.text))
        });
        let scores = generator
            .score(&pairs.collect::<Vec<_>>())
            .map_err(|cause| TaskError::Engine { index: cause.index(), cause })?;
        let lines = (first..).zip(scores).map(|(index, tokens): (usize, Vec<f32>)| {
            let total: f32 = tokens.iter().sum();
            match json {
                true => json!({"index": index, "log_prob": total, "token_log_probs": tokens})
                    .to_string(),
                false => format!("{total:.6}"),
            }
        });
        Ok(lines.collect())
    })
}

/// Writes the lines that `work` makes of each window of units, given the first one's index.
fn list(
    mut document: Document,
    mut output: Output,
    window: usize,
    mut work: impl FnMut(usize, &[Unit]) -> Result<Vec<String>, TaskError>,
) -> Result<()> {
    let name = document.name().to_string();
    let mut first = 0;
    for batch in document.windows(window)? {
        let batch = batch?;
        let lines = work(first, &batch).map_err(|error| match error.index() {
            Some(index) => {
                anyhow::Error::new(error).context(format!("{name}, line {}", batch[index].line))
            }
            None => error.into(),
        })?;
        lines.iter().try_for_each(|line| writeln!(output, "{line}"))?;
        output.flush()?;
        first += batch.len();
    }
    Ok(output.finish()?)
}
