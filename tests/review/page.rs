//! The review page in a real browser.

use postedit::report::{Header, Tag};
use postedit::text::{Flag, FlagKind, Markup};
use serde_json::{Value, json};

use crate::apply::targets;
use crate::browser::Browser;
use crate::job::{Report, record};

const CURRENT: &str = "[aria-current] .number";

#[test]
#[ignore = "needs Chromium"]
fn a_review_by_keyboard_ends_up_in_the_file() {
    let (folder, report) = Report::of_xliff();
    let mut browser = Browser::start();
    browser.open(&report.page());
    assert_eq!(browser.texts("li:first-child :is(del, ins)"), ["Klappe", "Armatur"]);
    assert_eq!(browser.texts("li:first-child .source .tag"), ["1", "/1"]);
    assert!(browser.texts(".score, mark, [name=order]:not([hidden])").is_empty());

    browser.press("a a u r u Shift+U e");
    assert_eq!(browser.texts(".verdict"), ["Accepted", "Rejected", "", ""]);
    browser.press("Escape j e");
    browser.overtype("%d Ventile lecken");
    browser.press("Enter");
    assert_eq!(browser.texts("#problem"), ["It lacks the tag ⟦1/⟧."]);

    browser.open(&report.page());
    assert_eq!(browser.texts("#decided"), ["2 of 4 decided"]);
    assert_eq!(browser.evaluate("document.activeElement.value"), "%d Ventile lecken");
    browser.press("F8 Enter r x a");
    let exported = browser.export();
    folder.write("decisions.json", &exported);
    folder.succeed("apply job.xlf decisions.json -o final.xlf");
    let expected = [
        r#"Öffnen Sie die <g id="1">Armatur</g>."#,
        "Die Klappe ist zu.",
        r#"%d Ventile lecken<x id="2"/>"#,
        "Armatur prüfen.",
    ];
    assert_eq!(targets(&folder, "final.xlf"), expected);

    browser.click("#clear");
    assert_eq!(browser.texts("#decided"), ["0 of 4 decided"]);
    let input = "document.querySelector('[type=file]')";
    let input = browser.call("Runtime.evaluate", json!({"expression": input}))["result"].take();
    let files = json!({"objectId": input["objectId"], "files": [folder.path("decisions.json")]});
    browser.call("DOM.setFileInputFiles", files);
    browser.evaluate(
        "(async () => { while (!/Import/i.test(document.querySelector('#status').textContent))
            await new Promise(requestAnimationFrame) })()",
    );
    assert_eq!(browser.export(), exported);
}

#[test]
#[ignore = "needs Chromium"]
fn scores_order_the_list_and_doubts_mark_their_words() {
    let page = Report::with_scores().page();
    let mut browser = Browser::start();
    browser.open(&page);
    assert_eq!(browser.texts(".score"), ["0.50", "", "-1.00", "0.50"]);
    assert!(browser.texts("#about")[0].contains("mean score 0.00"));
    assert_eq!(browser.texts("li:first-child .doubt"), ["Türx", "%s", "x"]);
    assert_eq!(browser.texts("li:nth-child(3) .doubt"), ["neux", "dax"]);
    let before = "[...document.querySelectorAll('.gap')].map((gap) => gap.previousSibling.data)";
    assert_eq!(browser.evaluate(before), json!([" zuy", " Tory", " zuy"]));
    assert_eq!(browser.texts("li:nth-child(3) .target"), ["Das altneux Tory dax"]);

    browser.evaluate(
        "const { order } = document.forms.filters; order.value = 'worst';
        order.dispatchEvent(new Event('input', { bubbles: true }))",
    );
    assert_eq!(browser.texts(CURRENT), ["3"]);
    browser.press("a");
    browser.open(&page);
    assert_eq!(browser.texts(".number"), ["3", "1", "4", "2"]);
    assert_eq!(browser.texts(".verdict"), ["Accepted", "", "", ""]);
    browser.click("[name=apart]");
    assert_eq!(browser.texts("li:first-child .version:last-child .doubt"), ["neux", "dax"]);
}

#[test]
#[ignore = "needs Chromium"]
fn any_text_stays_text_and_keeps_its_direction() {
    let text = "</script><script>document.title = 'ran'</script><img src=x> =SUM(A1) <!--";
    let mut first = record(0, text, None, "USB לא מחובר");
    first.outcome.flags.push(Flag { kind: FlagKind::Numbers, message: text.into() });
    first.outcome.rules.push(text.into());
    let header = Header { file: text.into(), from: Some("jpn_Jpan".into()), to: Some("he".into()) };
    let mut browser = Browser::start();
    browser.open(&Report { header, records: vec![first], ..Report::default() }.page());
    assert_eq!(browser.texts("h1, .source, .note bdi"), [text; 4]);
    assert_eq!(browser.evaluate("document.scripts.length + document.images.length"), 2);
    let writing = "[...document.querySelectorAll('.text')].map((p) => `${p.lang} ${p.dir}`)";
    assert_eq!(browser.evaluate(writing), json!(["ja-Jpan ltr", "he rtl"]));

    browser.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": "ש", "code": "KeyA"}));
    assert_eq!(browser.texts(".verdict"), ["Accepted"]);
    browser.open(&Report::default().page());
    browser.press("a e j End u n");
    assert_eq!(browser.texts("#empty:not([hidden])").len(), 1);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_checks_retyped_text_as_apply_does() {
    let file: Value = serde_json::from_str(include_str!("retyped.json")).unwrap();
    let tags: Vec<Tag> = serde_json::from_value(file["tags"].clone()).unwrap();
    let markup = |text: &Value| {
        let mut markup = Markup::default();
        for part in text.as_str().unwrap().split_inclusive('>') {
            let tag = tags.iter().find(|tag| part.ends_with(&tag.text));
            markup.push_text(&part[..part.len() - tag.map_or(0, |tag| tag.text.len())]);
            tag.inspect(|tag| markup.push_code(&tag.text, tag.kind));
        }
        markup
    };
    let cases = file["cases"].as_array().unwrap();
    let mut report = Report::default();
    for (index, case) in cases.iter().enumerate() {
        let mut record = record(index, "", None, "");
        (record.source, record.outcome.target) = (markup(&case["source"]), markup(&case["target"]));
        report.records.push(record);
    }
    let mut browser = Browser::start();
    browser.open(&report.page());
    for case in cases {
        browser.press("e");
        browser.overtype(case["typed"].as_str().unwrap());
        let found = browser.texts("#problem").concat();
        let agrees = case["problem"].as_str().map_or(found.is_empty(), |part| found.contains(part));
        assert!(agrees, "{case}: {found}");
        browser.press("Escape j");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn twenty_thousand_segments_are_filtered_searched_and_decided() {
    let mut report = Report::default();
    for index in 0..20_000 {
        let draft = format!("Prüfen Sie die Klappe Nr. {index} einmal in der Woche.");
        let target =
            if index % 4 == 0 { draft.replace("die Klappe", "das Ventil") } else { draft.clone() };
        let source = format!("Check valve no. {index} once a week.");
        report.records.push(record(index, &source, Some(&draft), &target));
    }
    let flag = Flag { kind: FlagKind::Omission, message: "Something is missing.".into() };
    report.records[12_345].outcome.flags.push(flag);
    let mut browser = Browser::start();
    browser.open(&report.page());
    assert_eq!(browser.texts(".tabs output"), ["20,000", "5,000", "1"]);
    assert_eq!(browser.texts("#rows > li").len(), 100);

    browser.click("#next");
    browser.press("k r");
    assert_eq!(browser.texts(CURRENT), ["101"]);
    browser.press("End /");
    browser.overtype("NR. 19876 ");
    browser.press("Enter a");
    assert_eq!(browser.texts(".number"), ["19877"]);
    browser.evaluate("document.forms.filters.reset()");
    browser.click("[value=flagged]");
    assert_eq!(browser.texts(".number"), ["12346"]);

    browser.click("[value=all]");
    browser.click("#accept-rest");
    browser.open(&report.page());
    assert_eq!(browser.texts("#tally"), ["19,999 accepted, 1 rejected"]);
    let exported: Value = serde_json::from_str(&browser.export()).unwrap();
    assert_eq!(exported["decisions"].as_array().unwrap().len(), 20_000);
    assert_eq!(exported["decisions"][99]["decision"], "reject");
}
