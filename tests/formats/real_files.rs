//! Files from other projects, read back by other programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use postedit::formats::{Document, Options};
use postedit::jobs::{Mode, Segment};

use crate::support::{Each, map_text, run};

fn real_files() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/formats");
    let folders = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path());
    let files = folders.filter_map(|folder| fs::read_dir(folder).ok()).flatten();
    let files: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 103);
    files
}

/// Opens a file with the options that its errors ask for.
fn open(path: &Path) -> (Document, Options) {
    let mut options = Options::default();
    loop {
        let error = match Document::open(Some(path), &options) {
            Ok(document) if document.languages().target.is_some() => return (document, options),
            Ok(_) => "(de)".to_owned(),
            Err(error) => error.to_string(),
        };
        let (option, value) = match error.rsplit_once('(') {
            _ if error.contains("--encoding") => (&mut options.encoding, "windows-1252"),
            Some((_, languages)) => (&mut options.to, languages.split([',', ')']).next().unwrap()),
            None => panic!("{error}"),
        };
        assert!(option.replace(value.to_owned()).is_none(), "{error}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_pass_that_changes_nothing_keeps_every_byte() {
    let folder = tempfile::tempdir().unwrap();
    for path in real_files() {
        let (document, _) = open(&path);
        let has_drafts = document.expect_targets().is_ok();
        let mode = if has_drafts { Mode::Edit } else { Mode::Translate };
        let mut keep = Each(|segment: &Segment| map_text(segment, str::to_owned));
        let done = run(document, mode, &mut keep, &folder.path().join("out")).unwrap();
        assert!(done.bytes == fs::read(&path).unwrap(), "{}", path.display());
    }
}

#[test]
#[ignore = "needs ../shared, msgfmt, and Python with polib and translate-toolkit"]
fn other_programs_accept_a_pseudo_translation() {
    let folder = tempfile::tempdir().unwrap();
    let mut cases = Vec::new();
    for (number, path) in real_files().into_iter().enumerate() {
        let (document, options) = open(&path);
        let is_bilingual = document.is_bilingual();
        let out = folder.path().join(number.to_string()).with_extension(path.extension().unwrap());
        let mut task = Each(|segment: &Segment| {
            map_text(segment, |text| text.replace(' ', " <ж&\" ").replace("% <ж&\" ", "% "))
        });
        let done = run(document, Mode::Overwrite, &mut task, &out).unwrap();
        assert_eq!(done.summary.flagged, 0, "{}", path.display());
        let mut again = Document::open(Some(&out), &options).unwrap();
        let units: Vec<_> = again.units().unwrap().map(Result::unwrap).collect();
        assert_eq!(units.len(), done.summary.segments + done.summary.skipped);
        for record in &done.records {
            let unit = &units[record.index];
            let (read, written) =
                (unit.target.as_ref().unwrap_or(&unit.source), &record.outcome.target);
            if is_bilingual {
                assert_eq!(read, written, "{}", path.display());
            } else {
                let letters = |text: &str| text.replace(char::is_whitespace, "");
                assert_eq!(letters(&read.text), letters(&written.text), "{}", path.display());
            }
        }
        let marks: usize =
            done.records.iter().map(|one| one.outcome.target.text.matches('ж').count()).sum();
        cases.push(serde_json::json!({"before": path, "after": out, "marks": marks}));
    }
    let list = folder.path().join("cases.json");
    fs::write(&list, serde_json::to_vec(&cases).unwrap()).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/read_back.py");
    assert!(Command::new("python3").arg(script).arg(list).status().unwrap().success());
}
