//! The server's own API.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::running::{DRAFTS, SOURCES, Server, XLIFF, desk, each};
use crate::support::assert_close;

fn request(to: &str, segments: impl IntoIterator<Item = Value>) -> Value {
    json!({"from": "en", "to": to, "segments": Value::from_iter(segments)})
}

fn content(job: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(job["content"].as_str().unwrap()).unwrap()).unwrap()
}

#[test]
fn concurrent_clients_each_get_their_own_translation() {
    let server = Server::start("");
    let lines: Vec<_> = (0..24).map(|at| format!("{} {at}", SOURCES[at % 3])).collect();
    server.folder.write("many", lines.join("\n"));
    let ask = |source| {
        let answer = server.post("/v1/translate", request("de-AT", [json!({"source": source})]));
        each(&answer.json()["segments"], "target")
    };
    let found: Vec<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = lines.iter().map(|line| scope.spawn(move || ask(line))).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(found, server.expected_lines("translate many"));
    assert_eq!(server.metric("models_loaded"), 1.0);
}

#[test]
fn edits_follow_the_servers_rules_and_glossary() {
    let folder = desk();
    folder.write("rules.csv", "find,replace\nTor,Gatter\n");
    folder.write("terms.csv", "en,de\nbridge,Steg\n");
    let options = "--rules rules.csv --glossary terms.csv";
    let server = Server::start_in(folder, &format!("--from en --to de {options}"));
    let segments = (0..3).map(|at| json!({"source": SOURCES[at], "draft": DRAFTS[at]}));
    let edited = server.post("/v1/edit", request("de", segments)).json()["segments"].take();
    let expected = server.expected_lines(&format!("edit --src en --mt de {options}"));
    assert_eq!(each(&edited, "target"), expected);
    assert_eq!(edited[0]["changed"], true);
    assert!(each(&edited[2]["flags"], "kind").contains(&"glossary".into()), "{edited}");
    server
        .post("/v1/translate", request("fr", []))
        .refused(400, "no model that translates en to fr");
}

#[test]
fn estimates_are_those_of_the_command_line() {
    let server = Server::start("");
    let segments = (0..3).map(|at| json!({"source": SOURCES[at], "draft": DRAFTS[at]}));
    let found = server.post("/v1/estimate", request("de", segments)).json();
    let expected = server.expected("estimate --src en --mt de --json");
    let expected: Value = serde_json::from_str(&expected).unwrap();
    for (found, expected) in (0..3).map(|at| (&found["segments"][at], &expected["segments"][at])) {
        assert_close(&found["score"], expected["score"].as_f64().unwrap(), "score");
        for kind in ["words", "gaps", "source_words"] {
            assert_eq!(each(&found[kind], "tag"), each(&expected[kind], "tag"));
        }
    }
    let long = json!({"source": "gate ".repeat(4000), "draft": "Tor"});
    server.post("/v1/estimate", request("de", [long])).refused(413, "16 KiB");
}

#[test]
fn a_completion_continues_the_prefix() {
    let server = Server::start("");
    let ask = |source: &str, count: usize| {
        let typed =
            json!({"from": "en", "to": "de", "source": source, "prefix": "Das", "count": count});
        server.post("/v1/complete", typed)
    };
    let listed = server.expected_lines("translate en --prefix Das --n-best 3");
    let expected = listed[..3].iter().map(|line| line.split(" ||| ").nth(1).unwrap());
    let found = each(&ask(SOURCES[0], 3).json()["completions"], "completion");
    let found = found.iter().map(|rest| format!("Das{rest}").replace('\u{fffd}', ""));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    ask(SOURCES[0], 9).refused(400, "`count`");
    ask(&"gate ".repeat(600), 1).refused(413, "at most 512");
}

#[test]
fn the_model_that_was_used_longest_ago_makes_room() {
    let mut server = Server::start("--max-models 2 --model m2m100");
    for to in ["de", "fr", "de", "ro", "de", "fr"] {
        server.post("/v1/translate", request(to, [])).json();
    }
    server.terminate();
    let log = server.ended();
    let loads = log.lines().filter_map(|line| line.strip_prefix("Loaded ")?.split_once(" on "));
    assert_eq!(
        Vec::from_iter(loads.map(|(load, _device)| load)),
        ["t5 for en to de", "t5 for en to fr", "m2m100 for en to ro", "t5 for en to fr"]
    );
}

#[test]
fn files_come_back_as_the_command_line_writes_them() {
    let server = Server::start("");
    let job = server.upload("/v1/files/translate", &[("file", "../a/job.xlf", XLIFF)]).json();
    assert_eq!(content(&job), server.expected("translate job.xlf"));
    assert_eq!((&job["name"], &job["summary"]["segments"]), (&json!("job.xlf"), &json!(2)));

    let [en, de] = ["en", "de"].map(|name| server.folder.read(name));
    let edit = |drafts| {
        let (sources, file) = (("sources", "a.txt", &*en), ("file", "b.txt", drafts));
        server.upload("/v1/files/edit", &[sources, file, ("from", "", "en"), ("to", "", "de")])
    };
    assert_eq!(content(&edit(&de).json()), server.expected("edit --src en --mt de"));
    edit("One line").refused(400, "a.txt has 3 lines but b.txt has 1");

    let translate = |part| server.upload("/v1/files/translate", &[part]);
    translate(("file", "cut.xlf", &XLIFF[..150])).refused(400, "cut.xlf, line ");
    translate(("file", "notes.txt", "A gate")).refused(400, "choose them");
    translate(("file", "", "job.xlf")).refused(400, "unknown field `file`");
}

#[test]
fn the_description_fits_the_server() {
    let server = Server::start("");
    let description = server.get("/openapi.json").json();
    for (path, methods) in description["paths"].as_object().unwrap() {
        let (method, operation) = methods.as_object().unwrap().iter().next().unwrap();
        let example = &operation["requestBody"]["content"]["application/json"]["example"];
        let reply = match (method.as_str(), example) {
            ("get", _) => server.get(path),
            (_, Value::Null) => {
                server.upload(path, &[("from", "", "en")]).refused(400, "no file in the field");
                continue;
            }
            _ => server.post(path, example.clone()),
        };
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        let schema = &operation["responses"]["200"]["content"]["application/json"]["schema"];
        if !schema.is_null() {
            assert_same_fields(&reply.json(), schema);
        }
    }
}

fn assert_same_fields(value: &Value, schema: &Value) {
    if let Some(properties) = schema["properties"].as_object() {
        assert!(value.as_object().unwrap().keys().eq(properties.keys()), "{value} for {schema}");
        properties.iter().for_each(|(name, schema)| assert_same_fields(&value[name], schema));
    }
    value
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|item| assert_same_fields(item, &schema["items"]));
}
