//! The server's page in a real browser.

use super::running::{DRAFTS, SOURCES, Server, XLIFF};
use crate::browser::Browser;

const REVIEW: &str = "document.querySelector('#review').contentDocument";

fn until(browser: &mut Browser, condition: &str) {
    let poll = format!("const poll = () => ({condition}) ? done() : setTimeout(poll, 20); poll();");
    browser.evaluate(&format!("new Promise((done) => {{ {poll} }})"));
}

fn start(browser: &mut Browser, segments: usize) {
    browser.click("#start");
    until(browser, &format!("{REVIEW}.querySelectorAll('#rows > li').length === {segments}"));
    until(browser, "document.activeElement.id === 'review'");
}

#[test]
#[ignore = "needs Chromium"]
fn text_and_files_go_through_review_to_a_download() {
    let (server, mut browser) = (Server::start(""), Browser::start());
    browser.visit(&format!("http://{}/", server.address));
    until(&mut browser, "document.forms.desk.elements.to.value === 'de'");
    browser.click("#start");
    assert_eq!(browser.texts("#problem"), ["Paste some text, or choose a file."]);

    browser.click("[value=edit]");
    for (field, lines) in [("source", SOURCES), ("draft", DRAFTS)] {
        browser.evaluate(&format!("document.forms.desk.elements.{field}.focus()"));
        browser.overtype(&lines.join("\n"));
    }
    start(&mut browser, 3);
    browser.press("e");
    browser.evaluate(&format!("{REVIEW}.activeElement.value = 'Die Pforte steht offen.'"));
    browser.click("#download");
    let mut expected = server.expected_lines("edit --src en --mt de");
    expected[0] = "Die Pforte steht offen.".into();
    assert_eq!(browser.downloaded(), expected.join("\n") + "\n");

    browser.click("#back");
    browser.click("[value=translate]");
    browser.evaluate(&format!(
        "const dataTransfer = new DataTransfer();
         dataTransfer.items.add(new File([{XLIFF:?}], '<b>job.xlf'));
         dispatchEvent(new DragEvent('drop', {{ dataTransfer }}))"
    ));
    assert_eq!(browser.texts("#chosen"), ["<b>job.xlf"]);
    start(&mut browser, 2);
    browser.click("#download");
    assert_eq!(browser.downloaded(), server.expected("translate job.xlf"));
}
