//! Jobs that need no model, and their reports.

use postedit::formats::{Document, Options, Output};
use postedit::jobs::{BoxError, Job, Mode, Record, Segment, Summary, Task};
use postedit::report::{Facts, Header, Page, Run};
use postedit::text::{Doubt, Markup, Outcome, Quality};
use serde_json::{Value, json};

use crate::support::Folder;

pub const XLIFF: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="pump" source-language="en" target-language="de" datatype="plaintext"><body>
<trans-unit id="a"><source>Open the <g id="1">valve</g>.</source><target>Öffnen Sie die <g id="1">Klappe</g>.</target></trans-unit>
<trans-unit id="b" translate="no"><source>ZX-42</source></trans-unit>
<trans-unit id="c"><source>The flap is shut.</source><target>Die Klappe ist zu.</target></trans-unit>
<trans-unit id="d"><source>%d valves<x id="2"/>leak &amp; drip</source><target>%d Klappen<x id="2"/>lecken &amp; tropfen</target></trans-unit>
<trans-unit id="e"><source>Check the valve.</source><target>Klappe prüfen.</target></trans-unit>
</body></file>
</xliff>
"#;

/// Replaces words in the draft, or else in the source.
struct Replace<'a>(&'a [(&'a str, &'a str)]);

impl Task for Replace<'_> {
    fn window(&self) -> usize {
        100
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn run(&mut self, all: &[Segment], _: &mut dyn FnMut(usize)) -> Result<Vec<Outcome>, BoxError> {
        let replace = |segment: &Segment| {
            let mut target = Markup::default();
            for (text, code) in segment.draft.as_ref().unwrap_or(&segment.source).parts() {
                match code {
                    Some(kind) => target.push_code(text, kind),
                    None => target.push_text(
                        &self
                            .0
                            .iter()
                            .fold(text.to_owned(), |text, (from, to)| text.replace(from, to)),
                    ),
                }
            }
            Outcome { target, ..Outcome::default() }
        };
        Ok(all.iter().map(replace).collect())
    }
}

/// Changes `alt` to `neux`. Its score is the source's first word. It doubts words that end in
/// `x`, and the gap after those that end in `y`.
struct Judge;

impl Task for Judge {
    fn window(&self) -> usize {
        2
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn run(&mut self, all: &[Segment], _: &mut dyn FnMut(usize)) -> Result<Vec<Outcome>, BoxError> {
        let judge = |Segment { source, draft, .. }: &Segment| {
            let text = draft.as_ref().unwrap().text.replace("alt", "neux");
            let doubts = text.match_indices(['x', 'y']).map(|(at, letter)| {
                let word = text[..at].rfind(' ').map_or(0, |space| space + 1);
                Doubt {
                    range: if letter == "x" { word } else { at + 1 }..at + 1,
                    probability: 0.75,
                }
            });
            let score = source.text.split(' ').next().unwrap().parse().ok();
            let quality = score.map(|score| Quality { score, doubts: doubts.collect() });
            Outcome { target: text.into(), quality, ..Outcome::default() }
        };
        Ok(all.iter().map(judge).collect())
    }
}

/// What a job tells its observer.
#[derive(Default)]
pub struct Report {
    pub header: Header,
    pub records: Vec<Record>,
    pub summary: Summary,
}

impl Report {
    /// Runs a job on one file, or on sources and drafts, and writes `out` with the same extension.
    pub fn of_job(folder: &Folder, files: &[&str], mode: Mode, words: &[(&str, &str)]) -> Self {
        Report::of_task(folder, files, mode, &mut Replace(words))
    }

    /// A job with quality estimates, whose last segment repeats its first.
    pub fn with_scores() -> Self {
        let table = "source,mt\n0.5 %s,😀 Türx %sx zuy\nnone,Gut\n-1 b,Das alt Tory dax\n0.5 %s,😀 Türx %sx zuy\n";
        let folder = Folder::with(&[("job.csv", table)]);
        Report::of_task(&folder, &["job.csv"], Mode::Edit, &mut Judge)
    }

    fn of_task(folder: &Folder, files: &[&str], mode: Mode, task: &mut dyn Task) -> Self {
        let options = Options::default();
        let file = files[files.len() - 1];
        let document = match files {
            [sources, _] => {
                Document::open_pair(&folder.path(sources), &folder.path(file), &options)
            }
            _ => Document::open(Some(&folder.path(file)), &options),
        };
        let job = Job::new(document.unwrap(), mode).unwrap();
        let languages = job.languages().clone();
        let out = folder.path("out").with_extension(file.rsplit('.').next().unwrap());
        let mut records = Vec::new();
        let summary = job.run(task, Some(Output::create(&out).unwrap()), &mut |record| {
            records.push(record.clone());
            Ok(())
        });
        let header = Header { file: file.into(), from: languages.source, to: languages.target };
        Report { header, records, summary: summary.unwrap() }
    }

    /// `job.xlf`, edited into `out.xlf`.
    pub fn of_xliff() -> (Folder, Self) {
        let folder = Folder::with(&[("job.xlf", XLIFF)]);
        let report = Report::of_job(&folder, &["job.xlf"], Mode::Edit, &[("Klappe", "Armatur")]);
        (folder, report)
    }

    pub fn facts(&self) -> Value {
        let mut facts = Facts::new(Vec::new(), &self.header).unwrap();
        self.records.iter().for_each(|record| facts.add(record).unwrap());
        serde_json::from_slice(&facts.finish(&self.summary, &Run::default()).unwrap()).unwrap()
    }

    pub fn page(&self) -> Vec<u8> {
        let mut page = Page::new(Vec::new(), &self.header).unwrap();
        self.records.iter().for_each(|record| page.add(record).unwrap());
        page.finish(&self.summary, &Run::default()).unwrap()
    }

    /// Writes `decisions.json` as a script would from the facts. Each verdict, by segment, is
    /// `accept`, `reject`, nothing, or the retyped text.
    pub fn decide(&self, folder: &Folder, verdicts: &[&str]) {
        let facts = self.facts();
        let mut decisions = Vec::new();
        for (segment, &verdict) in facts["segments"].as_array().unwrap().iter().zip(verdicts) {
            let mut decision = segment.clone();
            match verdict {
                "" => continue,
                "accept" | "reject" => decision["decision"] = verdict.into(),
                text => (decision["decision"], decision["text"]) = ("retype".into(), text.into()),
            }
            decisions.push(decision);
        }
        let file = json!({
            "format": "postedit-decisions", "version": 1, "file": facts["file"],
            "from": facts["from"], "to": facts["to"], "decisions": decisions,
        });
        folder.write("decisions.json", file.to_string());
    }
}

pub fn record(index: usize, source: &str, draft: Option<&str>, target: &str) -> Record {
    Record {
        index,
        id: format!("unit-{index}"),
        line: index + 1,
        source: source.into(),
        draft: draft.map(Markup::from),
        replaced: None,
        outcome: Outcome { target: target.into(), ..Outcome::default() },
    }
}
