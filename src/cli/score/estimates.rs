//! Scores a quality estimator's numbers or tags against human ones.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use postedit::formats::Values;
use postedit::metrics::{self, Confusion};
use postedit::report::harmless;
use serde::{Serialize, Serializer};

use super::Kind;

const OK: usize = 0;
const BAD: usize = 1;

/// What an estimator wrote.
#[derive(Clone, Copy, PartialEq)]
pub enum Estimates {
    Numbers,
    Tags,
}

/// What a line's tags stand for.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Layout {
    /// Gap, word, gap: 2n+1 tags for n words
    Target,
    /// One tag for each word
    #[value(alias = "words")]
    Source,
}

#[derive(Serialize)]
pub struct Agreement {
    #[serde(skip)]
    key: &'static str,
    name: &'static str,
    score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gaps: Option<f64>,
}

impl Estimates {
    /// Goes by most values, so that one bad line is reported instead of being scored as text.
    pub fn recognise<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Self> {
        let texts: Vec<&str> = texts.filter(|text| !text.trim().is_empty()).collect();
        let mostly = |test: fn(&str) -> bool| {
            texts.iter().filter(|text| test(text)).count() * 2 > texts.len()
        };
        if mostly(|text| Values::number(text).is_some()) {
            Some(Estimates::Numbers)
        } else {
            mostly(|text| tags(text).is_some()).then_some(Estimates::Tags)
        }
    }

    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Estimates::Numbers => &["score", "zmean", "hter", "label"],
            Estimates::Tags => &["tags"],
        }
    }

    pub fn metrics(self) -> &'static [Kind] {
        match self {
            Estimates::Numbers => &[Kind::Pearson, Kind::Spearman, Kind::Kendall, Kind::Mae],
            Estimates::Tags => &[Kind::F1, Kind::Mcc],
        }
    }

    pub fn score(
        self,
        mut files: [Values; 2],
        kinds: &[Kind],
        layout: Option<Layout>,
    ) -> Result<Vec<Agreement>> {
        line_up(&mut files)?;
        match self {
            Estimates::Numbers => score_numbers(&files, kinds),
            Estimates::Tags => score_tags(&files, kinds, layout),
        }
    }
}

/// Drops blank values, which must not be in different places.
fn line_up(files: &mut [Values; 2]) -> Result<()> {
    let is_blank = |(_, text): &(usize, String)| text.trim().is_empty();
    for file in &mut *files {
        while file.cells.pop_if(|cell| is_blank(cell)).is_some() {}
        ensure!(!file.cells.is_empty(), "{} has nothing to score", file.name);
    }
    if files[0].cells.len() == files[1].cells.len() {
        for (ours, theirs) in [(&files[0], &files[1]), (&files[1], &files[0])] {
            let mut pairs = ours.cells.iter().zip(&theirs.cells);
            if let Some(((line, _), _)) = pairs.find(|(a, b)| is_blank(a) && !is_blank(b)) {
                bail!("{}, line {line}: no value here, but {} has one", ours.name, theirs.name);
            }
        }
    }
    files.iter_mut().for_each(|file| file.cells.retain(|cell| !is_blank(cell)));
    let [ours, theirs] = files.each_ref().map(|file| file.cells.len());
    ensure!(
        ours == theirs,
        "{} has {ours} values but {} has {theirs}",
        files[0].name,
        files[1].name
    );
    Ok(())
}

fn parse<T>(file: &Values, read: fn(&str) -> Option<T>, expected: &str) -> Result<Vec<T>> {
    let values = file.cells.iter().map(|(line, text)| {
        read(text).with_context(|| {
            let start = harmless(&text.chars().take(40).collect::<String>());
            format!("{}, line {line}: expected {expected}, not '{start}'", file.name)
        })
    });
    values.collect()
}

fn tags(text: &str) -> Option<Vec<usize>> {
    Some(Values::tags(text)?.into_iter().map(|is_bad| if is_bad { BAD } else { OK }).collect())
}

fn score_numbers(files: &[Values; 2], kinds: &[Kind]) -> Result<Vec<Agreement>> {
    type Measure = fn(&[f64], &[f64]) -> Result<f64, metrics::Error>;
    const MEASURES: [(Kind, &str, &str, Measure); 4] = [
        (Kind::Pearson, "pearson", "Pearson", metrics::pearson),
        (Kind::Spearman, "spearman", "Spearman", metrics::spearman),
        (Kind::Kendall, "kendall", "Kendall", metrics::kendall),
        (Kind::Mae, "mae", "MAE", metrics::mean_absolute_error),
    ];
    let [predicted, gold] = files.each_ref().map(|file| parse(file, Values::number, "a number"));
    let (predicted, gold) = (predicted?, gold?);
    let wanted = MEASURES.into_iter().filter(|(kind, ..)| kinds.contains(kind));
    let scores = wanted.map(|(_, key, name, measure)| {
        let score = measure(&predicted, &gold)
            .with_context(|| format!("cannot compare {} with {}", files[0].name, files[1].name))?;
        Ok(Agreement { key, name, score, words: None, gaps: None })
    });
    scores.collect()
}

fn score_tags(
    files: &[Values; 2],
    kinds: &[Kind],
    layout: Option<Layout>,
) -> Result<Vec<Agreement>> {
    type Measure = fn(&Confusion) -> f64;
    const MEASURES: [(Kind, &str, &str, Measure); 4] = [
        (Kind::F1, "f1_ok", "F1-OK", |counts| counts.f1(OK)),
        (Kind::F1, "f1_bad", "F1-BAD", |counts| counts.f1(BAD)),
        (Kind::F1, "f1_multi", "F1-multi", |counts| counts.f1(OK) * counts.f1(BAD)),
        (Kind::Mcc, "mcc", "MCC", Confusion::matthews),
    ];
    let [predicted, gold] = files.each_ref().map(|file| parse(file, tags, "OK and BAD tags"));
    let (predicted, gold) = (predicted?, gold?);
    for (row, (ours, theirs)) in predicted.iter().zip(&gold).enumerate() {
        let place =
            |side: usize| format!("{}, line {}", files[side].name, files[side].cells[row].0);
        let (ours, theirs) = (ours.len(), theirs.len());
        ensure!(ours == theirs, "{}: {ours} tags, but {} has {theirs}", place(0), place(1));
        ensure!(
            layout != Some(Layout::Target) || ours % 2 == 1,
            "{}: {ours} tags, but tags for words and gaps are odd in number",
            place(0)
        );
    }
    let count = |first: usize, step: usize| {
        let [predicted, gold] = [&predicted, &gold].map(|rows| -> Vec<usize> {
            rows.iter().flat_map(|row| row.iter().copied().skip(first).step_by(step)).collect()
        });
        Confusion::of(&predicted, &gold)
    };
    let has_gaps = layout != Some(Layout::Source) && gold.iter().all(|row| row.len() % 2 == 1);
    let all = count(0, 1)?;
    let parts = count(1, 2).ok().zip(count(0, 2).ok()).filter(|_| has_gaps);
    let wanted = MEASURES.into_iter().filter(|(kind, ..)| kinds.contains(kind));
    let scores = wanted.map(|(_, key, name, measure)| {
        let (words, gaps) = parts.as_ref().map(|(a, b)| (measure(a), measure(b))).unzip();
        Agreement { key, name, score: measure(&all), words, gaps }
    });
    Ok(scores.collect())
}

pub fn print(out: &mut impl Write, scores: &[Agreement], as_json: bool) -> std::io::Result<()> {
    if as_json {
        let entries = scores.iter().map(|agreement| (agreement.key, agreement));
        serde_json::Serializer::pretty(&mut *out).collect_map(entries)?;
        return writeln!(out);
    }
    for Agreement { name, score, words, gaps, .. } in scores {
        let parts = words.zip(*gaps).map(|(a, b)| format!("  words {a:.4}, gaps {b:.4}"));
        writeln!(out, "{name:<8} {score:7.4}{}", parts.unwrap_or_default())?;
    }
    Ok(())
}
