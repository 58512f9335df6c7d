use postedit::formats::read_pairs;
use postedit::jobs::{Job, Mode};

use crate::support::{Sample, shout};

fn pairs(sample: &Sample) -> Vec<(String, String)> {
    let pairs = read_pairs(&sample.path, &sample.options).unwrap();
    pairs.into_iter().map(|(source, target)| (source.text, target.text)).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for (name, file) in [
        ("a.csv", "id,source,target\n1,\"a, \"\"b\"\"\",x\n2,c,y\n"),
        (
            "a.csv",
            "\u{FEFF}sep=;\r\nJob 7;;\r\n;;\r\nID;SOURCE ;Target\r\n1;\"a, \"\"b\"\"\";x\r\n\r\n2;c;y",
        ),
        ("a.csv", "English\tGerman\ra, \"b\"\tx\rc\ty\r"),
        ("a.csv", "\"a, \"\"b\"\"\",x\nc,y\n"),
        ("a.csv", "id, source, target\n1, \"a, \"\"b\"\"\", x\n2, c, y\n"),
        ("a.tsv", "a, \"b\"\tx\nc\ty\n"),
        ("a.tsv", "mt\tsrc\nx\t\"a, \"\"b\"\"\"\ny\tc\n"),
    ] {
        let expected = [("a, \"b\"".into(), "x".into()), ("c".into(), "y".into())];
        assert_eq!(pairs(&Sample::new(name, file)), expected, "{file}");
    }
}

#[test]
fn quotes_in_a_corpus_are_text() {
    let sample = Sample::new("a.tsv", "\"Stop\tx\nnow.\"\ty\n\"Go\"\tz\n");
    assert_eq!(sample.sources(), ["\"Stop", "now.\"", "\"Go\""]);
    assert_eq!(
        sample.run(Mode::Edit, |_| "1\t2\n3".into()).text().lines().next(),
        Some("\"Stop\t1 2 3")
    );
}

#[test]
fn only_target_cells_change() {
    let file = "source;target;note\r\n\"a\nb\";;\"n\"\r\nc;\"old\";\r\nd\r\n";
    let done = Sample::new("a.csv", file).run(Mode::Translate, shout);
    assert_eq!(
        done.text(),
        "source;target;note\r\n\"a\nb\";\"A\nB\";\"n\"\r\nc;\"old\";\r\nd;D\r\n"
    );
    assert_eq!(done.records[1].line, 5);
}

#[test]
fn a_missing_column_is_added() {
    let sample = Sample::new("a.csv", "Title\nkey,en,fr\nk,a,b\n\nl,\n").to("de");
    assert_eq!(sample.run(Mode::Translate, shout).text(), "Title\nkey,en,fr,de\nk,a,b,A\n\nl,,,\n");
    assert!(Job::new(sample.open(), Mode::Edit).is_err());
    assert_eq!(
        Sample::new("a.csv", "Text\na\n").run(Mode::Translate, shout).text(),
        "Text,target\na,A\n"
    );
}

#[test]
fn options_name_the_columns() {
    let sample = |source: &str, target: &str, header_line| {
        Sample::new("a.csv", "n,Eins,Zwei\n1,a,x\n").with(|options| {
            options.source_column = Some(source.to_owned());
            options.target_column = Some(target.to_owned());
            options.header_line = header_line;
        })
    };
    assert_eq!(pairs(&sample("eins", "zwei", None)), [("a".into(), "x".into())]);
    assert_eq!(pairs(&sample("3", "2", Some(1))), [("x".into(), "a".into())]);
    assert!(sample("drei", "zwei", None).error().contains("'drei'"));
}

#[test]
fn output_never_becomes_a_formula() {
    let cell = |source: &str, target: &str| {
        let done = Sample::new("a.csv", format!("source,target\n{source},\n"))
            .run(Mode::Translate, |_| target.into());
        (done.text().trim_end().rsplit(',').next().unwrap().to_owned(), done.summary.flagged)
    };
    assert_eq!(cell("sum", "=SUM(A1)"), ("'=SUM(A1)".to_owned(), 1));
    assert_eq!(cell("-x", "-SUM(A1)"), ("'-SUM(A1)".to_owned(), 1));
    assert_eq!(cell("- item", "- Punkt"), ("- Punkt".to_owned(), 0));
}

#[test]
fn ambiguous_tables_are_refused() {
    let error = |file: &str| Sample::new("a.csv", file).error();
    assert!(Sample::new("a.tsv", "Title\na\tx\n").error().starts_with("a.tsv, line 1: "));
    assert!(error("a,b,c\n").contains("--source-column"));
    assert!(error("key,value\nk,v\n").contains("the header has key, value"));
    assert!(
        error("source,target\none, two,x\n").starts_with("a.csv, line 2: this row has 3 cells")
    );
    assert_eq!(error("source,target\na,b\n\"c,d\ne,f\n"), "a.csv, line 3: a quote is never closed");
}
