//! The review options of `translate` and `edit`, run on tiny models whose output is nonsense.

use serde_json::Value;

use crate::job::XLIFF;
use crate::support::{Folder, repository};

fn folder(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    for model in ["t5", "t5-editor"] {
        std::fs::create_dir(folder.path(model)).unwrap();
        for file in repository("tests/fixtures/models").join(model).read_dir().unwrap() {
            let file = file.unwrap();
            std::fs::copy(file.path(), folder.path(model).join(file.file_name())).unwrap();
        }
    }
    folder
}

const TRANSLATE: &str =
    "translate in.txt --model ./t5 --from en --to de --device cpu --max-tokens 2";

#[test]
fn json_takes_the_place_of_the_text_and_warnings_are_few() {
    let lines: String =
        (1..=12).map(|number| format!("Open gate {number} of the old mill.\n")).collect();
    let folder = folder(&[("in.txt", &lines)]);
    let (text, warnings) = folder.succeed(TRANSLATE);
    assert!(warnings.contains("in.txt, line 10: ") && !warnings.contains("line 11"), "{warnings}");
    assert!(warnings.contains("2 more flagged"), "{warnings}");

    let facts = folder.json(&format!("{TRANSLATE} --json"));
    let segments = facts["segments"].as_array().unwrap();
    assert!(segments.iter().map(|segment| segment["target"].as_str().unwrap()).eq(text.lines()));
    assert_eq!(segments[0]["draft"], Value::Null);
    folder.json(&format!("{TRANSLATE} --json -o out.txt"));
    assert_eq!(folder.read("out.txt"), text);
}

#[test]
fn a_report_replaces_only_a_page() {
    let folder = folder(&[("in.txt", "Open the gate.\n"), ("notes.html", "Mine.")]);
    for _ in 0..2 {
        folder.succeed(&format!("{TRANSLATE} --report review.html"));
    }
    assert!(folder.read("review.html").contains("Open the gate."));
    folder.refuse(&format!("{TRANSLATE} --report in.txt"), &["would replace in.txt"]);
    folder.refuse(&format!("{TRANSLATE} --report notes.html"), &["would replace notes.html"]);
    folder.refuse(&format!("{TRANSLATE} --report same -o same"), &["same"]);
}

#[test]
fn the_diff_stays_off_standard_output_and_out_of_pipes_unless_asked_for() {
    let folder = folder(&[("job.xlf", XLIFF), ("rules.tsv", "find\treplace\nKlappe\tArmatur\n")]);
    let edit = "edit job.xlf --model ./t5-editor --device cpu --rules rules.tsv";
    let (text, quiet) = folder.succeed(edit);
    let (same_text, diff) = folder.succeed(&format!("{edit} --diff"));
    assert_eq!(same_text, text);
    assert!(diff.contains("Armatur+}") && !diff.contains('\x1b'), "{diff}");
    assert!(!quiet.contains("Armatur"), "{quiet}");
}
