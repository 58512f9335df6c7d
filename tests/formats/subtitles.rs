use postedit::formats::{Document, Options};
use postedit::jobs::Mode;

use crate::support::{Each, Sample, run, shout};

const TIMES: &str = "00:00:01,000 --> 00:00:02,000";

fn cues(texts: &[&str]) -> String {
    (1..).zip(texts).map(|(number, text)| format!("{number}\n{TIMES}\n{text}\n\n")).collect()
}

fn written(old: &str, new: &str) -> String {
    Sample::new("a.srt", cues(&[old])).run(Mode::Translate, |_| new.into()).text().to_owned()
}

#[test]
fn wrapped_lines_are_one_text_and_speakers_keep_theirs() {
    let texts = [
        "<i>The ferry\nis late.</i>",
        "- Who?\n- The pilot\nand me.",
        "船が\n遅れた",
        "42",
        "a\n\nb",
    ];
    let expected =
        ["<i>The ferry is late.</i>", "- Who?\n- The pilot and me.", "船が遅れた", "42", "a b"];
    for newline in ["\n", "\r\n", "\r"] {
        assert_eq!(Sample::new("a.srt", cues(&texts).replace('\n', newline)).sources(), expected);
    }
    assert_eq!(Sample::new("a.srt", cues(&["a", "b"]).replace("\n\n", "\n")).sources(), ["a", "b"]);
}

#[test]
fn long_text_is_wrapped_evenly() {
    let long = "Die Fähre kommt heute leider eine ganze Stunde später an";
    assert_eq!(
        written("Late.", long),
        cues(&["Die Fähre kommt heute leider\neine ganze Stunde später an"])
    );
    assert_eq!(written("Late.", &"船".repeat(24)), cues(&[&format!("{0}\n{0}", "船".repeat(12))]));
    assert_eq!(written("- Who?\n- Me.", "Wer?\n– Ich."), cues(&["- Wer?\n- Ich."]));
}

#[test]
fn no_output_breaks_the_cues() {
    assert_eq!(
        written("a", &format!("x\n\n \n2\n{TIMES}")),
        cues(&["x\n2\n00:00:01,000 → 00:00:02,000"])
    );
    assert_eq!(written("a", " \n"), cues(&["a"]));
}

#[test]
fn webvtt_keeps_everything_but_the_text() {
    let file = "WEBVTT\nLanguage: en\n\nNOTE a note\n\nintro\n00:01.000 --> 00:02.000 line:0\n\
                <v Ana>tea &amp; <00:01.500>cake&nbsp;&lt;b&gt;\n\nNOTE more\n";
    let sample = Sample::new("a.vtt", file);
    let done = sample.run(Mode::Translate, shout);
    assert_eq!(done.text(), file.replace("tea", "TEA").replace("cake", "CAKE").replace(";b", ";B"));
    assert_eq!(done.records[0].id, "intro");
    assert_eq!(sample.open().languages().source.as_deref(), Some("en"));
}

#[test]
fn two_files_pair_by_cue() {
    let (sources, drafts) =
        (Sample::new("s.srt", cues(&["a\nb", "c"])), Sample::new("m.srt", cues(&["x", "y"])));
    let pair = Document::open_pair(&sources.path, &drafts.path, &Options::default()).unwrap();
    let done = run(pair, Mode::Edit, &mut Each(shout), &drafts.out()).unwrap();
    assert_eq!(
        (done.text(), done.records[1].source.text.as_str()),
        (cues(&["X", "Y"]).as_str(), "c")
    );
}

#[test]
fn broken_times_are_refused() {
    let file = format!("{}2\n00:00:03,000 -> 00:00:04,000\nb\n", cues(&["a"]));
    assert!(Sample::new("a.srt", file).error().starts_with("a.srt, line 6: "));
    assert!(Sample::new("a.srt", "just text\n").error().contains("no cue"));
}
