use postedit::formats::{Document, Format, Lines, Options};
use postedit::jobs::{Job, Mode};

use crate::support::{Each, Sample, run, shout};

#[test]
fn line_endings_blank_lines_and_the_mark_survive() {
    let done =
        Sample::new("a.txt", "\u{FEFF}one\r\n\r\n  \ntwo\rthree\nend").run(Mode::Translate, shout);
    assert_eq!(done.text(), "\u{FEFF}ONE\r\n\r\n  \nTWO\rTHREE\nEND");
    let places: Vec<_> = done.records.iter().map(|record| (record.index, record.line)).collect();
    assert_eq!(places, [(0, 1), (3, 4), (4, 5)]);
    assert_eq!((done.summary.segments, done.summary.skipped), (3, 2));
}

#[test]
fn a_target_never_gains_a_line() {
    let done = Sample::new("a.txt", "x\n").run(Mode::Translate, |_| "a\nb\r\nc\u{2028}d".into());
    assert_eq!(done.text(), "a b c d\n");
    assert_eq!(done.records[0].outcome.target.text, "a b c d");
}

#[test]
fn lines_are_the_same_however_they_were_saved() {
    let utf16: Vec<u8> = "\u{FEFF}é\n\nb\nc\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [
        "é\n\nb\nc".as_bytes(),
        "\u{FEFF}é\r\n\r\nb\r\nc\r\n".as_bytes(),
        "é\r\rb\rc\r".as_bytes(),
        &utf16,
    ] {
        let sample = Sample::new("a.txt", bytes);
        let lines: Result<Vec<_>, _> = Lines::open(Some(&sample.path), None).unwrap().collect();
        assert_eq!(lines.unwrap(), ["é", "", "b", "c"]);
    }
}

#[test]
fn bad_bytes_are_reported_with_their_line_and_the_fix() {
    let sample = Sample::new("a.txt", [&b"fine\n".repeat(30_000)[..], b"caf\xE9\n"].concat());
    let error = sample.error();
    assert!(error.starts_with("a.txt, line 30001: ") && error.contains("--encoding"), "{error}");
}

#[test]
fn a_legacy_encoding_is_kept_until_a_translation_does_not_fit() {
    let sample = Sample::new("a.txt", b"caf\xE9\n").with(|o| o.encoding = Some("latin1".into()));
    assert_eq!(sample.run(Mode::Translate, shout).bytes, b"CAF\xC9\n");
    let done = sample.run(Mode::Translate, |_| "кафе".into());
    assert_eq!((done.text(), done.summary.widened_for), ("кафе\n", Some('к')));
}

#[test]
fn an_endless_line_is_refused() {
    let error = Sample::new("a.txt", format!("short\n{}", "x".repeat(17 << 20))).error();
    assert_eq!(error, "a.txt, line 2: a line or entry is over 16 MiB long");
}

#[test]
fn a_pair_rewrites_the_drafts() {
    let (sources, drafts) =
        (Sample::new("s.txt", "a\n\nc\nd\n"), Sample::new("m.txt", "x\r\ny\r\n\r\nz"));
    let pair = Document::open_pair(&sources.path, &drafts.path, &Options::default()).unwrap();
    let done = run(pair, Mode::Edit, &mut Each(shout), &drafts.out()).unwrap();
    assert_eq!(done.text(), "X\r\ny\r\n\r\nZ");
    assert_eq!(done.records[1].source.text, "d");
}

#[test]
fn unequal_or_missing_drafts_are_errors_before_any_work() {
    let (sources, drafts) = (Sample::new("s.txt", "a\nb\n"), Sample::new("m.txt", "x\n"));
    let error =
        Document::open_pair(&sources.path, &drafts.path, &Options::default()).err().unwrap();
    assert!(
        error.to_string().contains("s.txt has 2 lines but")
            && error.to_string().ends_with("m.txt has 1")
    );
    assert!(Job::new(sources.open(), Mode::Edit).err().unwrap().to_string().contains("--mt"));
}

#[test]
fn a_file_without_a_known_extension_is_told_by_its_start() {
    let format = |content: &str| Sample::new("a.dev", content).open().format();
    assert_eq!(format("<xliff/>"), Format::Xliff);
    assert_eq!(format("# Title\nmsgid \"a\"\nmsgstr \"\"\n"), Format::Po);
    assert_eq!(format("1\n00:00:01,000 --> 00:00:02,000\na\n"), Format::Srt);
    assert_eq!(format("{\"source\": \"a\"}\n"), Format::JsonLines);
    assert_eq!(format("{name} is here\n<b>bold</b>\n"), Format::Text);
    assert!(Sample::new("a.html", "<p>a</p>").error().contains("--format"));
}
