use postedit::jobs::Mode;

use crate::support::{Sample, shout};

fn catalogue(header: &str, entries: &str) -> String {
    format!("msgid \"\"\nmsgstr \"\"\n\"{header}\\n\"\n\n{entries}")
}

#[test]
fn new_translations_are_fuzzy_and_obsolete_entries_stay() {
    let file = "#, fuzzy\n#~ msgid \"x\"\n#~ msgstr \"\"\n\n#: a.c\n#| msgid \"o\"\nmsgctxt \"menu\"\nmsgid \"a\\\"\"\nmsgstr \"\"\n\
                #, c-format\nmsgid \"b\"\nmsgstr \"\"\n\nmsgid \"c\"\nmsgstr \"kept\"";
    let expected = "#, fuzzy\n#~ msgid \"x\"\n#~ msgstr \"\"\n\n#: a.c\n#, fuzzy\n#| msgid \"o\"\nmsgctxt \"menu\"\nmsgid \"a\\\"\"\nmsgstr \"A\\\"\"\n\
                    #, fuzzy, c-format\nmsgid \"b\"\nmsgstr \"B\"\n\nmsgid \"c\"\nmsgstr \"kept\"";
    for newline in ["\n", "\r\n"] {
        let done = Sample::new("a.po", file.replace('\n', newline)).run(Mode::Translate, shout);
        assert_eq!(done.text(), expected.replace('\n', newline));
    }
}

#[test]
fn plural_forms_follow_the_header() {
    let forms = |rule: &str, singular: &str| {
        let entry = format!("msgid \"{singular}\"\nmsgid_plural \"%d files\"\nmsgstr[0] \"\"\n");
        let sample = Sample::new("a.po", catalogue(&format!("Plural-Forms: {rule}"), &entry));
        sample
            .run(Mode::Translate, shout)
            .text()
            .split_once("msgstr[")
            .unwrap()
            .1
            .replace('\n', " ")
    };
    assert_eq!(forms("nplurals=1; plural=0;", "a file"), r#"0] "%D FILES" "#);
    assert_eq!(forms("nplurals=2; plural=n==1;", "a file"), r#"0] "%D FILES" msgstr[1] "A FILE" "#);
    let recurring = "nplurals=2; plural=n%10!=1;";
    assert_eq!(forms(recurring, "%d file"), r#"0] "%D FILE" msgstr[1] "%D FILES" "#);
    assert_eq!(forms(recurring, "a file"), r#"0] "%D FILES" msgstr[1] "%D FILES" "#);
}

#[test]
fn line_breaks_at_the_edges_follow_the_source() {
    let done = Sample::new("a.po", "msgid \"a\\n\"\nmsgstr \"\"\n")
        .run(Mode::Translate, |_| "\nx\ny".into());
    assert!(done.text().ends_with("msgstr \"\"\n\"x\\n\"\n\"y\\n\"\n"), "{}", done.text());
}

#[test]
fn the_declared_charset_is_kept_unless_it_is_too_small() {
    let file =
        catalogue("Content-Type: text/plain; charset=ISO-8859-15", "msgid \"a\"\nmsgstr \"\"\n");
    let sample = Sample::new("a.po", file);
    assert!(sample.run(Mode::Translate, |_| "€".into()).bytes.ends_with(b"\"\xA4\"\n"));
    let done = sample.run(Mode::Translate, |_| "„x“".into());
    assert!(done.text().contains("charset=UTF-8\\n") && done.text().ends_with("\"„x“\"\n"));
}

#[test]
fn a_review_clears_fuzzy_once_every_form_is_settled() {
    let entry = "msgid \"a\"\nmsgid_plural \"b\"\nmsgstr[0] \"x\"\nmsgstr[1] \"y\"\n";
    let review =
        |flags: &str, targets| Sample::new("a.po", format!("{flags}{entry}")).review(targets);
    assert_eq!(review("#, fuzzy\n", &[(0, "x")]), format!("#, fuzzy\n{entry}"));
    assert_eq!(review("#, fuzzy\n", &[(0, "x"), (1, "y")]), entry);
    assert_eq!(
        review("#, fuzzy, no-wrap\n", &[(0, "x"), (1, "y")]),
        format!("#, no-wrap\n{entry}")
    );
}

#[test]
fn errors_name_the_line() {
    let error = |file: &str| Sample::new("a.po", file).error();
    assert_eq!(error("\nmsgid \"a\nmsgstr \"\""), "a.po, line 2: a string lacks its closing quote");
    assert_eq!(error("msgid \"a\"\n"), "a.po, line 1: this entry has no msgstr");
    assert!(
        Sample::new("a.po", catalogue("Language: pt_BR", ""))
            .to("pt-PT")
            .error()
            .contains("contradicts")
    );
}

#[test]
fn a_sign_that_the_translation_adds_to_a_format_string_is_doubled() {
    let written = |flag: &str, source: &str, target: &str| {
        let sample = Sample::new("a.po", format!("#, {flag}\nmsgid \"{source}\"\nmsgstr \"\"\n"));
        sample.run(Mode::Translate, |_| target.into()).records.remove(0).outcome.target.text
    };
    assert_eq!(written("c-format", "%s %ld", "5 % der %s, %ld%% 7%"), "5 %% der %s, %ld%% 7%%");
    assert_eq!(written("python-brace-format", "{n:>2}", "{n:>2} {x} 5%"), "{n:>2} {{x}} 5%");
    assert_eq!(written("no-c-format", "a", "5%"), "5%");
}
