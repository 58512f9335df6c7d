//! The `apply` command.

use postedit::formats::{Options, read_pairs};
use postedit::jobs::Mode;
use postedit::report::{Decisions, Triplet};

use crate::job::{Report, XLIFF};
use crate::support::Folder;

const RETYPED: &str = r#"%d Ventile<x id="2"/>sind <undicht> & nass"#;

pub fn targets(folder: &Folder, name: &str) -> Vec<String> {
    let pairs = read_pairs(&folder.path(name), &Options::default()).unwrap();
    pairs.into_iter().map(|(_, target)| target.text).collect()
}

#[test]
fn decisions_go_into_the_input_or_the_output() {
    let (folder, report) = Report::of_xliff();
    report.decide(&folder, &["accept", "reject", RETYPED]);
    for (file, undecided) in [("job.xlf", "Klappe prüfen."), ("out.xlf", "Armatur prüfen.")] {
        let (_, summary) = folder.succeed(&format!("apply {file} decisions.json -o final.xlf"));
        assert!(summary.contains("1 accepted, 1 rejected, 1 retyped"), "{summary}");
        let accepted = r#"Öffnen Sie die <g id="1">Armatur</g>."#;
        assert_eq!(
            targets(&folder, "final.xlf"),
            [accepted, "Die Klappe ist zu.", RETYPED, undecided]
        );
        let (before, after) = (folder.read(file), folder.read("final.xlf"));
        assert!(after.contains(r#"Ventile<x id="2"/>sind &lt;undicht&gt; &amp; nass"#), "{after}");
        let lines = before.lines().zip(after.lines()).enumerate();
        let touched: Vec<_> =
            lines.filter(|(_, (old, new))| old != new).map(|(at, _)| at + 1).collect();
        assert_eq!(touched, [4, 6, 7]);
        assert_eq!(folder.succeed("apply final.xlf decisions.json").0, after, "twice is once");
    }
}

#[test]
fn plain_drafts_take_decisions_with_or_without_their_sources() {
    let folder =
        Folder::with(&[("en.txt", "one\n\ntwo\nsix\n"), ("de.txt", "ein\r\n\r\nzwo\r\nsex")]);
    let words = [("ein", "eins"), ("zwo", "zwei"), ("sex", "sechs")];
    let report = Report::of_job(&folder, &["en.txt", "de.txt"], Mode::Edit, &words);
    report.decide(&folder, &["accept", "zwei\nStück"]);
    for files in ["de.txt", "--src en.txt --mt de.txt"] {
        let (text, _) = folder.succeed(&format!("apply {files} decisions.json"));
        assert_eq!(text, "eins\r\n\r\nzwei Stück\r\nsex");
    }
    folder.refuse("apply en.txt decisions.json", &["made for de.txt"]);
    folder.refuse("apply --src de.txt --mt de.txt decisions.json", &["line 1: the source"]);
    folder.refuse("apply --src en.txt --mt de.txt decisions.json -o en.txt", &["would be lost"]);
}

#[test]
fn a_rejected_translation_is_taken_out_and_not_approved() {
    let template = "msgid \"red\"\nmsgstr \"\"\n\nmsgid \"blue\"\nmsgstr \"\"\n";
    let folder = Folder::with(&[("job.po", template)]);
    let words = [("red", "rot"), ("blue", "traurig")];
    Report::of_job(&folder, &["job.po"], Mode::Translate, &words)
        .decide(&folder, &["accept", "reject"]);
    for file in ["job.po", "out.po"] {
        let (text, summary) = folder.succeed(&format!("apply {file} decisions.json"));
        assert!(text.starts_with("msgid \"red\"\nmsgstr \"rot\"\n"), "{text}");
        assert!(text.ends_with("msgid \"blue\"\nmsgstr \"\"\n"), "{text}");
        assert!(summary.contains("still to be done: 1"), "{summary}");
    }
}

#[test]
fn a_tag_that_the_file_has_lost_is_not_written_as_text() {
    let job = XLIFF.replace(r#"<g id="1">Klappe"#, r#"<g id="9">Klappe"#);
    let folder = Folder::with(&[("job.xlf", &job)]);
    Report::of_job(&folder, &["job.xlf"], Mode::Overwrite, &[]).decide(&folder, &["reject"]);
    folder.refuse("apply out.xlf decisions.json", &["line 4", "the job's input"]);
    assert!(folder.succeed("apply job.xlf decisions.json").0.contains(r#"<g id="9">Klappe</g>"#));
}

#[test]
fn nothing_is_written_unless_every_decision_fits() {
    let (folder, report) = Report::of_xliff();
    report.decide(&folder, &["accept", "accept"]);
    folder.write("final.xlf", "earlier work");
    for (old, new, message) in [
        ("ist zu", "ist geschlossen", "line 6: the text has changed"),
        ("is shut", "is open", "line 6: the source"),
        ("id=\"c\"", "id=\"c\" translate=\"no\"", "line 6: the segment was locked"),
        ("\"de\"", "\"fr\"", "target language is fr"),
    ] {
        folder.write("other.xlf", XLIFF.replace(old, new));
        folder
            .refuse("apply other.xlf decisions.json -o final.xlf --triplets new.jsonl", &[message]);
    }
    for (retyped, message) in [
        ("%d Ventile lecken", "lacks the tag <x id=\"2\"/>"),
        ("Ventile<x id=\"2\"/>lecken", "lacks the placeholder %d"),
        (" ", "empty"),
    ] {
        report.decide(&folder, &["accept", "", retyped]);
        folder.refuse("apply job.xlf decisions.json -o final.xlf", &["line 7", message]);
    }
    folder.write("short.txt", "one line\n");
    folder.refuse("apply short.txt decisions.json", &["ends before segment 4", "made for job.xlf"]);
    assert_eq!(folder.read("final.xlf"), "earlier work");
    assert!(!folder.path("new.jsonl").exists());
}

#[test]
fn a_file_that_holds_no_decisions_is_named() {
    let (folder, report) = Report::of_xliff();
    report.decide(&folder, &["accept", "accept"]);
    let good = folder.read("decisions.json");
    for (bad, message) in [
        (good.replace("\"version\":1", "\"version\":2"), "version 2"),
        (good.replace("\"accept\"", "\"maybe\""), "maybe"),
        (good.replace("\"index\":2", "\"index\":0"), "twice"),
        (good[..good.len() / 2].to_owned(), "line 1"),
        (report.facts().to_string(), "postedit-report"),
    ] {
        folder.write("bad.json", bad);
        folder.refuse("apply job.xlf bad.json", &["bad.json", message]);
    }
    folder.refuse("apply decisions.json job.xlf", &["job.xlf is not a file of decisions"]);
    folder.refuse("apply job.xlf decisions.json -o decisions.json", &["would be lost"]);
}

#[test]
fn decisions_become_triplets_without_tags() {
    let (folder, report) = Report::of_xliff();
    report.decide(&folder, &["accept", "reject", "=%d Ventile<x id=\"2\"/>sind\nundicht"]);
    let decisions = Decisions::read(&folder.path("decisions.json")).unwrap();
    let [src, mt, pe] =
        ["Open the valve.", "Öffnen Sie die Klappe.", "Öffnen Sie die Armatur."].map(String::from);
    assert_eq!(decisions.triplets().next(), Some(Triplet { src, mt, pe }));

    for path in ["data", "data.jsonl", "data.csv"] {
        assert_eq!(folder.succeed(&format!("apply decisions.json --triplets {path}")).0, "");
    }
    assert_eq!(
        folder.read("data.src"),
        "Open the valve.\nThe flap is shut.\n%d valves leak & drip\n"
    );
    assert_eq!(
        folder.read("data.pe"),
        "Öffnen Sie die Armatur.\nDie Klappe ist zu.\n=%d Ventile sind undicht\n"
    );
    assert!(folder.read("data.jsonl").ends_with("\"pe\":\"=%d Ventile sind\\nundicht\"}\n"));
    assert!(folder.read("data.csv").contains("'=%d Ventile"));
}
