//! Decisions of every kind, applied to files that real tools wrote.

use std::path::{Path, PathBuf};

use postedit::formats::{Document, Format, Options, Output};
use postedit::jobs::{Mode, Record};
use postedit::report::Decisions;

use crate::job::Report;
use crate::support::{Folder, repository};

fn files_in(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Each unit's translation, or in a file of one language its text.
fn texts(path: &Path) -> Vec<String> {
    let mut document = Document::open(Some(path), &Options::default()).unwrap();
    let is_bilingual = document.is_bilingual();
    let units = document.units().unwrap().map(Result::unwrap);
    let texts =
        units.map(|unit| if is_bilingual { unit.draft().cloned() } else { Some(unit.source) });
    texts.map(|text| text.unwrap_or_default().text).collect()
}

/// The output cannot take back a replaced translation whose tags it no longer has.
fn has_own_tags(record: &Record) -> bool {
    let mut parts = record.replaced.iter().flat_map(|replaced| replaced.parts());
    parts.any(|(text, code)| code.is_some() && !record.source.text.contains(text))
}

/// Reviews a job on `file`, and returns how many segments it had.
fn review(file: &Path, mode: Mode) -> usize {
    let name = file.file_name().unwrap().to_str().unwrap();
    let folder = Folder::with(&[]);
    folder.write(name, std::fs::read(file).unwrap());
    let report = Report::of_job(&folder, &[name], mode, &[("e ", "ee ")]);
    let mut expected = texts(file);
    let mut verdicts = Vec::new();
    for record in &report.records {
        let (target, expected) = (&record.outcome.target.text, &mut expected[record.index]);
        verdicts.push(match verdicts.len() % 3 {
            0 if !has_own_tags(record) => "reject".to_owned(),
            0 | 1 => "accept".to_owned(),
            _ => target.replacen("ee ", "eee ", 1),
        });
        match verdicts[verdicts.len() - 1].as_str() {
            "reject" => {}
            "accept" => target.clone_into(expected),
            retyped => retyped.clone_into(expected),
        }
    }
    report.decide(&folder, &verdicts.iter().map(String::as_str).collect::<Vec<_>>());
    let decisions = Decisions::read(&folder.path("decisions.json")).unwrap();
    let path = |stem| folder.path(stem).with_extension(file.extension().unwrap());
    for original in [folder.path(name), path("out")] {
        let what = format!("{name}, {mode:?}, {}", original.display());
        let mut document = Document::open(Some(&original), &Options::default()).unwrap();
        let applied = decisions.apply(&mut document, Output::create(&path("final")).unwrap());
        applied.unwrap_or_else(|error| panic!("{what}: {error}"));
        let found = texts(&path("final"));
        assert_eq!(found.len(), expected.len(), "{what}");
        found
            .iter()
            .zip(&expected)
            .for_each(|(found, expected)| assert_eq!(found, expected, "{what}"));
    }
    report.records.len()
}

#[test]
#[ignore = "needs translators' files in ../shared"]
fn decisions_fit_both_the_input_and_the_output() {
    let data = repository("../shared/data/formats");
    if !data.is_dir() {
        return eprintln!("skipped: {} is absent", data.display());
    }
    let (mut files, mut segments) = (0, 0);
    for file in files_in(&data) {
        // Some files need options, such as a choice among their languages.
        let Ok(document) = Document::open(Some(&file), &Options::default()) else { continue };
        if document.format() == Format::Text || document.expect_targets().is_err() {
            continue;
        }
        files += 1;
        segments += review(&file, Mode::Overwrite);
        if document.is_bilingual() {
            segments += review(&file, Mode::Edit);
        }
    }
    eprintln!("{segments} decisions in {files} files");
    assert!(files > 50, "only {files} files were read");
}
