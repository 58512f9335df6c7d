//! What a job shows a task of the text around a segment.

use postedit::formats::Output;
use postedit::jobs::{BoxError, Job, Mode, Segment, Task};
use postedit::text::{FlagKind, Outcome};

use crate::support::{Sample, map_text, shout};

/// Answers with the context and the source, two segments at a time, for a number of windows.
struct Echo(usize);

impl Task for Echo {
    fn window(&self) -> usize {
        2
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn run(&mut self, all: &[Segment], _: &mut dyn FnMut(usize)) -> Result<Vec<Outcome>, BoxError> {
        self.0 = self.0.checked_sub(1).ok_or("interrupted")?;
        let echo = |one: &Segment| {
            let texts = one.context.iter().chain([&one.source]).map(|text| text.text.as_str());
            Outcome { target: texts.collect::<String>().into(), ..Outcome::default() }
        };
        Ok(all.iter().map(echo).collect())
    }
}

/// The answers, or none if the job was interrupted.
fn echoes(sample: &Sample, windows: usize) -> Option<String> {
    let job = Job::new(sample.open(), Mode::Translate).unwrap().with_context(2);
    let mut targets = Vec::new();
    let output = Output::create(&sample.out()).unwrap();
    let done = job.run(&mut Echo(windows), Some(output), &mut |record| {
        targets.push(record.outcome.target.text.clone());
        Ok(())
    });
    done.ok().map(|_| targets.join(" "))
}

/// Each cue starts at the given second and lasts for two.
fn srt(cues: &[(usize, &str)]) -> String {
    let cue = |&(at, text): &(usize, &str)| {
        format!("00:00:{at:02},000 --> 00:00:{:02},000\n{text}\n\n", at + 2)
    };
    cues.iter().map(cue).collect()
}

fn back_to_back(texts: &[&str]) -> Sample {
    let cues: Vec<_> = (0..).step_by(2).zip(texts.iter().copied()).collect();
    let sample = Sample::new("a.srt", srt(&cues)).to("de");
    sample.with(|options| options.from = Some("en".into()))
}

#[test]
fn context_stops_at_each_formats_boundaries() {
    let unit =
        |text: &str| format!("<unit id='{text}'><segment><source>{text}</source></segment></unit>");
    let xliff = format!(
        "<xliff version='2.0' srcLang='en' trgLang='de'><file>{}{}</file><file>{}</file></xliff>",
        unit("a"),
        unit("b"),
        unit("c")
    );
    let jsonl = [(1, "a"), (1, "b"), (2, "c")]
        .map(|(doc, text)| format!("{{\"doc_id\":{doc},\"text\":\"{text}\"}}\n"));
    for (name, content, expected) in [
        ("a.txt", "a\nb\nc\nd\n\ne\nf\n", "a ab abc bcd e ef"),
        ("a.tsv", "doc\tsource\ttarget\n1\ta\tdone\n1\tb\t\n2\tc\t\n\n2\td\t\n", "ab c d"),
        ("a.jsonl", &jsonl.concat(), "a ab c"),
        ("a.xlf", &xliff, "a ab c"),
        ("a.po", "msgid \"a\"\nmsgstr \"\"\n\nmsgid \"b\"\nmsgstr \"\"\n", "a b"),
        ("a.srt", &srt(&[(0, "A."), (6, "B."), (20, "C.")]), "A. A.B. C."),
    ] {
        assert_eq!(echoes(&Sample::new(name, content), 9).unwrap(), expected, "{name}");
    }
}

#[test]
fn a_repeat_needs_the_same_context_and_a_resumed_job_keeps_its_context() {
    let sample = Sample::new("a.txt", "a\nx\n\nb\nx\n\na\nx\ny\nz\n");
    assert_eq!(echoes(&sample, 2), None);
    assert_eq!(echoes(&sample, 1).unwrap(), "a ax b bx a ax axy xyz");
}

#[test]
fn cues_join_only_where_a_sentence_runs_on() {
    let sources = |sample: Sample| {
        let mut seen = Vec::new();
        sample.run(Mode::Translate, |segment| {
            seen.push(segment.source.text.clone());
            shout(segment)
        });
        seen
    };
    for (cues, joined) in [
        (["When it rains,", "Anna stays in."], "When it rains, Anna stays in."),
        (["We sailed to", "Oslo"], "We sailed to Oslo"),
        (["Tomorrow we will meet", "Anna at the pier."], "Tomorrow we will meet Anna at the pier."),
        (["Ask Dr.", "Berg."], "Ask Dr. Berg."),
        (["{\\an8}<i>I was...</i>", "<i>…not there.</i>"], "I was not there."),
        (["雨が降ると、", "家にいる。"], "雨が降ると、家にいる。"),
    ] {
        assert_eq!(sources(back_to_back(&cues)), [joined]);
    }
    for cues in [
        ["It rains.", "we stay."],
        ["OSLO 1952", "Anna is late."],
        ["I wonder...", "Never mind."],
        ["If you go,", "- No."],
        ["<i>On the radio,</i>", "and here."],
        ["[door shuts]", "come in."],
        ["船が遅れた", "家にいる"],
    ] {
        assert_eq!(sources(back_to_back(&cues)), cues);
    }
    assert_eq!(sources(Sample::new("a.srt", srt(&[(0, "If so,"), (5, "go.")]))).len(), 2);
    assert_eq!(sources(back_to_back(&["on and on"; 7])).len(), 2);
}

#[test]
fn a_joined_translation_is_spread_over_its_cues() {
    let spread = |cues: &[&str], translation: &str| {
        let done = back_to_back(cues).run(Mode::Translate, |_| translation.into());
        assert_eq!(done.summary.segments, cues.len());
        done.records.into_iter().map(|record| record.outcome).collect::<Vec<_>>()
    };
    for (cues, expected) in [
        (
            &["<i>If the ferry is late...</i>", "<i>...we walk.</i>"][..],
            &["<i>Falls sie spät ist,...</i>", "<i>...gehen wir zu Fuß.</i>"][..],
        ),
        (
            &["- Who?\n- The pilot of", "the ferry. He is", "late."],
            &["- Wer ist es denn?\n- Der Lotse", "der Fähre. Er kommt", "später."],
        ),
    ] {
        let whole = expected.join(" ").replace("...", "").replace("<i>", "").replace("</i>", "");
        let targets = spread(cues, &whole).into_iter().map(|outcome| outcome.target.text);
        assert_eq!(targets.collect::<Vec<_>>(), expected);
    }
    let short = spread(&["Thank you", "so much."], "Danke.");
    assert_eq!([&short[0].target.text, &short[1].target.text], ["Danke."; 2]);
    assert_eq!(short[0].flags[0].kind, FlagKind::Format);
}

#[test]
fn spreading_keeps_every_word_and_tag_in_order() {
    const PIECES: [&str; 10] =
        ["on ", "the ", "é, ", "Go. ", "<b>a b</b> ", "&amp; ", "船、", "... ", "{\\an8}", "x"];
    let mut random = fastrand::Rng::with_seed(4);
    let mut cue =
        |_| (0..random.usize(2..6)).map(|_| PIECES[random.usize(..10)]).collect::<String>() + "b";
    for _ in 0..20 {
        let cues: Vec<String> = (0..25).map(&mut cue).collect();
        let sample = back_to_back(&cues.iter().map(String::as_str).collect::<Vec<_>>());
        let done =
            sample.run(Mode::Translate, |one| map_text(one, |text| text.replace("on", "darauf")));
        let targets: Vec<_> =
            done.records.iter().map(|record| &*record.outcome.target.text).collect();
        let words = |text: String| text.replace("{\\an8}", "").replace(['.', ' '], "");
        assert_eq!(words(targets.concat()), words(cues.concat().replace("on", "darauf")));
        assert!(
            targets.iter().all(|text| text.matches("<b>").count() == text.matches("</b>").count())
        );
    }
}
