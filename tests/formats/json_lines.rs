use postedit::jobs::Mode;

use crate::support::{Sample, map_text, shout};

#[test]
fn only_the_target_value_changes() {
    let file = "{\"n\": 1.50, \"src\": \"a\", \"mt\": \"old \\u00e9\\/é\" }\r\n\n{\"mt\":null,\"src\":\"b\"}";
    let done = Sample::new("a.jsonl", file)
        .run(Mode::Edit, |one| map_text(one, |text| text.replace("old", "\"\n")));
    assert_eq!(done.text(), file.replace("old", "\\\"\\n"));
}

#[test]
fn a_missing_field_is_added_in_the_style_of_the_line() {
    let translated = |file: &str| {
        Sample::new("a.jsonl", file).to("de").run(Mode::Translate, shout).text().to_owned()
    };
    assert_eq!(
        translated(r#"{"source": "\u00e9"}"#),
        r#"{"source": "\u00e9", "target": "\u00c9"}"#
    );
    assert_eq!(
        translated(r#"{"translation":{"en":"é"},"n":1}"#),
        r#"{"translation":{"en":"é","de":"É"},"n":1}"#
    );
}

#[test]
fn errors_name_the_line() {
    let error = |line: &str| Sample::new("a.jsonl", format!("{{\"src\":\"a\"}}\n{line}\n")).error();
    assert!(error("{\"src\":").starts_with("a.jsonl, line 2: each line must be one JSON object"));
    assert_eq!(error("{\"src\":[1]}"), "a.jsonl, line 2: the field src is not text");
    assert!(error("{\"other\":\"a\"}").contains("--source-field"));
}
