//! LibreTranslate's and OPUS-CAT's APIs, called as their clients call them.

use std::process::Command;

use serde_json::{Value, json};

use super::running::{SOURCES, Server, XLIFF, each};

const FORM: [&str; 1] = ["Content-Type: application/x-www-form-urlencoded"];

#[test]
fn libre_translate_takes_forms_queries_and_json() {
    let server = Server::start("");
    let expected = server.expected_lines("translate en");
    let (form, one) =
        ("q=The+gate+is+open.&source=en&target=de", json!({"translatedText": expected[0]}));
    assert_eq!(server.send("POST /translate", &FORM, form).json(), one);
    assert_eq!(server.send(&format!("POST /translate?{form}"), &[], "").json(), one);
    let parts = [("q", "", SOURCES[0]), ("source", "", "en"), ("target", "", "de")];
    assert_eq!(server.upload("/translate", &parts).json(), one);

    let many = json!({"q": SOURCES, "source": "auto", "target": "de", "format": "html"});
    let many = server.post("/translate/", many).json();
    assert_eq!(many["translatedText"], json!(expected));
    assert_eq!(each(&many["detectedLanguage"], "language"), ["en"; 3]);

    let more = server.send("POST /translate", &FORM, &format!("{form}&alternatives=2")).json();
    let others = more["alternatives"].as_array().unwrap();
    assert_eq!(more["translatedText"], expected[0]);
    assert!((1..=2).contains(&others.len()) && !others.contains(&more["translatedText"]), "{more}");

    let languages = server.send("GET /languages", &FORM, "api_key=").json();
    assert_eq!(languages[1], json!({"code": "en", "name": "English", "targets": ["de", "fr"]}));
    let german = "Die Brücke wurde nach dem Krieg gebaut und verbindet noch heute die beiden Ufer.";
    assert_eq!(each(&server.post("/detect", json!({"q": german})).json(), "language"), ["de"]);
    let same = server.post("/translate", json!({"q": german, "source": "auto", "target": "de"}));
    assert_eq!(same.json()["translatedText"], german);
}

#[test]
fn libre_translate_answers_a_file_with_a_link() {
    let server = Server::start("");
    let parts = [("file", "für; x.xlf", XLIFF), ("source", "", "en"), ("target", "", "de")];
    let link = server.upload("/translate_file", &parts).json()["translatedFileUrl"].take();
    let path = link.as_str().unwrap().strip_prefix(&format!("http://{}", server.address)).unwrap();
    let file = server.get(path);
    assert_eq!(file.body, server.expected("translate job.xlf"));
    assert!(
        file.head.contains("attachment; filename*=UTF-8''f%C3%BCr%3B%20x.xlf"),
        "{}",
        file.head
    );
    server.get(&path[..path.len() - 1]).refused(404, "expired");
}

#[test]
fn opus_cat_gets_words_that_rebuild_both_texts() {
    let server = Server::start("");
    let query = "tokenCode=0&srcLangCode=en&trgLangCode=de&modelTag=%22%22";
    let pairs = server.get("/MtRestService/ListSupportedLanguagePairs?tokenCode=0").json();
    assert_eq!(pairs, json!(["en-de", "en-fr"]));
    let tags = server.get(&format!("/MtRestService/GetLanguagePairModelTags?{query}"));
    assert_eq!(tags.json(), json!([]));
    server.post(&format!("/MtRestService/PreOrderBatch?{query}"), json!(SOURCES)).json();

    let translate =
        |input| server.get(&format!("/MTRestService/TranslateJson?{query}&input={input}"));
    let (found, expected) =
        (translate("The+gate+is+open.").json(), server.expected_lines("translate en"));
    assert_eq!([&found["translation"], &found["Translation"]], [&expected[0]; 2]);
    assert_eq!(found["SegmentedSourceSentence"], json!(["The", "▁gate", "▁is", "▁open", "."]));
    let words: Vec<String> = serde_json::from_value(found["SegmentedTranslation"].clone()).unwrap();
    assert_eq!(words.concat().replace('▁', " "), expected[0]);
    let links: Vec<_> = found["AlignmentString"].as_str().unwrap().split(' ').collect();
    assert_eq!(links.len(), words.len());
    for (source, target) in links.iter().map(|link| link.split_once('-').unwrap()) {
        let targets = found["SegmentedAlignmentSourceToTarget"][source].as_array().unwrap();
        assert!(source < "5" && targets.contains(&target.parse().unwrap()), "{found}");
    }
    assert_eq!(translate("").json()["AlignmentString"], Value::Null);
}

#[test]
#[ignore = "needs libretranslatepy, and npm's libretranslate on NODE_PATH"]
fn published_clients_work_unchanged() {
    const KEY: &str = "a-key-for-this-test";
    const PYTHON: &str = "import sys; from libretranslatepy import LibreTranslateAPI
url, key, text = sys.argv[1:]
api = LibreTranslateAPI(url, key)
assert api.detect(text)[0]['language'] == 'en' and len(api.languages()) == 3
print(api.translate(text, 'en', 'de'))";
    const NODE: &str = "const [apiurl, apiKey, query] = process.argv.slice(1);
require('libretranslate').translate({ query, target: 'de', apiurl, apiKey }).then(console.log)";

    let server = Server::start(&format!("--api-key {KEY}"));
    let (url, expected) =
        (format!("http://{}", server.address), server.expected_lines("translate en"));
    for [program, option, script] in [["python3", "-c", PYTHON], ["node", "-e", NODE]] {
        let mut client = Command::new(program);
        client.args([option, script, &url, KEY, SOURCES[1]]).env("no_proxy", "127.0.0.1");
        let ran = client.output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        assert_eq!(String::from_utf8(ran.stdout).unwrap(), format!("{}\n", expected[1]));
    }
}
