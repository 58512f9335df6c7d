//! What the server refuses, and how it stops.

use std::io::Write;

use serde_json::json;

use super::running::{Reply, Server, desk};

const FORM: &str = "q=Swordfish&source=en&target=de";
const TRANSLATE: &str = "POST /translate";

#[test]
fn it_does_not_start_open_to_others_or_without_a_model() {
    let folder = desk();
    let refuse =
        |options, cause| folder.refuse(&format!("serve --port 0 --offline {options}"), &[cause]);
    refuse("--host 0.0.0.0", "needs an API key");
    refuse("--api-key short", "at least 16");
    refuse("--device cpu --model ./missing", "no folder");
    refuse("--device cpu --model t5 --from en --to ja", "not en to ja");
    refuse("--device cpu --model t5 --estimator ./missing", "no folder");
    refuse("--device cpu --model t5 --editor t5", "not an editor");
}

#[test]
fn the_key_is_needed_for_all_but_public_facts() {
    let key = "0123456789abcdef";
    let server = Server::start(&format!("--api-key {key}"));
    for wrong in ["", "&api_key=", "&api_key=0123456789abcde", "&tokenCode=0"] {
        server.send(TRANSLATE, &[], &format!("{FORM}{wrong}")).refused(403, "API key");
    }
    for path in ["/metrics", "/MTRestService/TranslateJson"] {
        server.get(path).refused(403, "API key");
    }
    for path in [
        "/v1/translate",
        "/v1/edit",
        "/v1/estimate",
        "/v1/complete",
        "/v1/files/apply",
        "/translate_file",
    ] {
        server.post(path, json!({})).refused(403, "API key");
    }
    server.send(TRANSLATE, &[], &format!("{FORM}&api_key={key}")).json();
    server.send(TRANSLATE, &[&format!("Authorization: Bearer {key}")], FORM).json();
    server.get("/health").json();
    server.get("/languages").json();
}

#[test]
fn other_origins_and_host_names_are_refused() {
    let server = Server::start("--allow-host mt.test");
    let send = |headers: &[&str]| server.send(TRANSLATE, headers, FORM);
    for host in ["Host: other.test", "Host: localhost.other.test:5000", "Host: "] {
        send(&[host]).refused(403, "--allow-host");
    }
    for header in [
        "Origin: http://other.test",
        "Origin: null",
        "Origin: http://127.0.0.1:1",
        "Sec-Fetch-Site: cross-site",
    ] {
        send(&[header]).refused(403, "other origins");
    }
    send(&["Host: [::1]:5000"]).json();
    send(&["Host: localhost:5000", "Origin: http://localhost:5000"]).json();
    send(&["Host: MT.test", "Origin: https://mt.test", "Sec-Fetch-Site: same-origin"]).json();
}

#[test]
fn bad_requests_are_explained_and_no_text_is_logged() {
    let mut server = Server::start("--max-upload 1");
    for (body, cause) in [
        (r#"{"q": "Swordfish"#, "not JSON"),
        ("source=en&target=de", "missing field `q`"),
        (r#"{"q": 7, "source": "en", "target": "de"}"#, "a list of texts"),
        ("q=Swordfish&source=en&target=../t5", "not a language code"),
        ("q=Swordfish&source=de&target=en", "no model"),
    ] {
        server.send(TRANSLATE, &[], body).refused(400, cause);
    }
    let named = json!({"from": "en", "to": "de", "segments": [], "model": "t5-editor"});
    server.post("/v1/translate", named).refused(400, "unknown field `model`");
    server.get("/translate").refused(405, "method");
    server.get("/t5/config.json").refused(404, "no such path");

    Reply::after(server.open(TRANSLATE, &[], (1 << 20) + 1), "").refused(413, "1 MiB");
    let large = "Swordfish\n".repeat(1 << 19);
    server.upload("/v1/files/translate", &[("file", "a.txt", &large)]).refused(413, "1 MiB");
    let many = json!({"q": vec![""; 10_001], "source": "en", "target": "de"});
    server.post("/translate", many).refused(413, "10000 texts");

    server.send(TRANSLATE, &[], FORM).json();
    server.terminate();
    assert!(!server.ended().contains("Swordfish"));
}

#[test]
fn a_full_queue_refuses_until_a_client_hangs_up() {
    let server = Server::start("--max-requests 1 --beam 1 --from en --to de");
    // Far more than the model could finish while this test runs.
    let body = json!({"q": "The gate is open. ".repeat(10_000), "source": "en", "target": "de"});
    let mut long = server.hold(TRANSLATE, body.to_string().len());
    let refused = server.send(TRANSLATE, &[], FORM);
    assert!(refused.head.contains("retry-after: 1"));
    refused.refused(429, "busy");

    long.write_all(body.to_string().as_bytes()).unwrap();
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    while server.metric("rounds_total") == 0.0 {
        pause();
    }
    drop(long);
    while server.metric("requests_in_progress") > 0.0 {
        pause();
    }
    assert!(server.metric("sentences_total") < 10_000.0);
    server.send(TRANSLATE, &[], FORM).json();
}

#[test]
fn a_stopping_server_answers_what_it_has_accepted() {
    let mut server = Server::start("");
    let expected = server.send(TRANSLATE, &[], FORM).json();
    let accepted = server.hold(TRANSLATE, FORM.len());
    server.terminate();
    assert_eq!(server.await_log("Stopping; requests to finish: "), "1");
    assert_eq!(Reply::after(accepted, FORM).json(), expected);
    server.ended();
}
