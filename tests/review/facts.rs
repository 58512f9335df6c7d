//! What scripts and terminals are shown.

use postedit::report::terminal_diff;
use serde_json::json;

use crate::job::{Report, record};

#[test]
fn the_facts_hold_texts_changes_tags_and_totals() {
    let facts = Report::of_xliff().1.facts();
    assert_eq!([&facts["version"], &facts["to"]], [&json!(1), &json!("de")]);
    assert_eq!([&facts["summary"]["changed"], &facts["summary"]["skipped"]], [4, 1]);
    let expected = json!({
        "index": 3, "id": "d", "line": 7,
        "source": "%d valves<x id=\"2\"/>leak & drip",
        "draft": "%d Klappen<x id=\"2\"/>lecken & tropfen",
        "target": "%d Armaturn<x id=\"2\"/>lecken & tropfen",
        "changes": [
            {"kind": "same", "text": "%d "},
            {"kind": "removed", "text": "Klappen"},
            {"kind": "added", "text": "Armaturn"},
            {"kind": "same", "text": "<x id=\"2\"/>lecken & tropfen"},
        ],
        "flags": [], "rules": [],
        "tags": [{"text": "<x id=\"2\"/>", "kind": "standalone"}],
        "placeholders": ["%d"],
    });
    assert_eq!(facts["segments"][2], expected);
    assert_eq!(Report::default().facts()["segments"], json!([]));
}

#[test]
fn quality_is_given_in_characters_and_averaged() {
    let facts = Report::with_scores().facts();
    let doubt = |start, end| json!({"start": start, "end": end, "probability": 0.75});
    let expected = json!({"score": 0.5, "doubts": [doubt(2, 6), doubt(7, 10), doubt(14, 14)]});
    assert_eq!(
        [&facts["segments"][0]["quality"], &facts["segments"][3]["quality"]],
        [&expected; 2]
    );
    assert!(facts["segments"][1].get("quality").is_none());
    assert_eq!(facts["summary"]["mean_score"], 0.0);
    assert!(Report::of_xliff().1.facts()["summary"].get("mean_score").is_none());
}

#[test]
fn text_adds_no_element_to_the_page() {
    let text = "</script><script>document.title = 'ran'</script><!--";
    let page = |records| String::from_utf8(Report { records, ..Report::default() }.page()).unwrap();
    let count = |page: String| page.matches('<').count();
    assert_eq!(count(page(vec![record(0, text, Some(text), "x")])), count(page(vec![])));
}

#[test]
fn a_terminal_gets_no_control_characters_from_the_text() {
    let edit = record(4, "Stop\x1b[2J\u{9b}", Some("Halt\r\u{202e} hier"), "Stopp\r\u{202e} hier");
    assert_eq!(
        terminal_diff(&edit, false).unwrap(),
        "     5  Stop\\u{1b}[2J\\u{9b}\n        [-Halt-]{+Stopp+}\\r\\u{202e} hier"
    );
    let coloured = terminal_diff(&edit, true).unwrap();
    assert!(coloured.contains("\x1b[31m") && !coloured.contains("\x1b[2J"), "{coloured:?}");
    assert_eq!(terminal_diff(&record(0, "a", Some("b"), "b"), true), None);
}
