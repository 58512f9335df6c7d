use std::fs;

use postedit::jobs::{BoxError, Error, Job, Mode, Segment, SegmentError, Task};
use postedit::text::Outcome;

use crate::support::{Done, Sample, run};

/// Its outcomes depend on their neighbours, as a real batch's rounding does.
#[derive(Default)]
struct Batched {
    fingerprint: &'static str,
    fails_on: &'static str,
    seen: Vec<String>,
}

impl Task for Batched {
    fn window(&self) -> usize {
        3
    }

    fn fingerprint(&self) -> String {
        self.fingerprint.to_owned()
    }

    fn run(&mut self, all: &[Segment], _: &mut dyn FnMut(usize)) -> Result<Vec<Outcome>, BoxError> {
        let texts: Vec<_> = all.iter().map(|segment| segment.source.text.clone()).collect();
        if let Some(index) = texts.iter().position(|text| text == self.fails_on) {
            return Err(Box::new(SegmentError { index, source: "device lost".into() }));
        }
        self.seen.extend(texts.clone());
        let target = |text| format!("{text}/{}", texts.concat()).into();
        Ok(texts
            .iter()
            .map(|text| Outcome { target: target(text), ..Outcome::default() })
            .collect())
    }
}

const LINES: &str = "a\nb\na\nc\n\nd\nb\ne\nf\ng\nh\n";
const EXPECTED: &str = "a/abc\nb/abc\na/abc\nc/abc\n\nd/def\nb/abc\ne/def\nf/def\ng/gh\nh/gh\n";

fn attempt(sample: &Sample, task: &mut Batched) -> Result<Done, Error> {
    run(sample.open(), Mode::Translate, task, &sample.out())
}

fn interrupted() -> Sample {
    let sample = Sample::new("a.txt", LINES);
    let error =
        attempt(&sample, &mut Batched { fails_on: "h", ..Batched::default() }).err().unwrap();
    assert!(error.to_string().ends_with("a.txt, line 11"), "{error}");
    assert_eq!(sample.files(), ["a.txt", "out.txt.postedit-journal"]);
    sample
}

#[test]
fn repeats_are_computed_once() {
    let mut task = Batched::default();
    let done = attempt(&Sample::new("a.txt", LINES), &mut task).unwrap();
    assert_eq!((done.text(), task.seen.concat().as_str()), (EXPECTED, "abcdefgh"));
    assert_eq!((done.summary.segments, done.summary.repeated), (10, 2));
}

#[test]
fn a_rerun_computes_only_the_rest() {
    let (sample, mut task) = (interrupted(), Batched::default());
    let done = attempt(&sample, &mut task).unwrap();
    assert_eq!((done.text(), task.seen.concat().as_str()), (EXPECTED, "gh"));
    assert_eq!((done.summary.resumed, done.records.len()), (6, 10));
    assert_eq!(sample.files(), ["a.txt", "out.txt"]);
}

#[test]
fn a_journal_torn_anywhere_resumes_to_the_same_bytes() {
    let sample = interrupted();
    let path = sample.folder.path().join("out.txt.postedit-journal");
    let journal = fs::read(&path).unwrap();
    for length in (0..journal.len()).rev().step_by(7) {
        fs::write(&path, &journal[..length]).unwrap();
        assert_eq!(attempt(&sample, &mut Batched::default()).unwrap().text(), EXPECTED);
    }
}

#[test]
fn another_task_or_input_does_not_resume() {
    let mut other = Batched { fingerprint: "other", ..Batched::default() };
    assert_eq!(attempt(&interrupted(), &mut other).unwrap().summary.resumed, 0);
    let sample = interrupted();
    fs::write(&sample.path, LINES.replace('c', "x")).unwrap();
    let done = attempt(&sample, &mut Batched::default()).unwrap();
    assert_eq!((done.text(), done.summary.resumed), (EXPECTED.replace('c', "x").as_str(), 0));
}

#[test]
fn outcomes_can_be_taken_without_a_file() {
    let sample = Sample::new("a.txt", "a\n\nb\n");
    let mut targets = Vec::new();
    let job = Job::new(sample.open(), Mode::Translate).unwrap();
    job.run(&mut Batched::default(), None, &mut |record| {
        targets.push(record.outcome.target.text.clone());
        Ok(())
    })
    .unwrap();
    assert_eq!(targets, ["a/ab", "b/ab"]);
    assert_eq!(sample.files(), ["a.txt"]);
}
