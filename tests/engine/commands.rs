//! `translate`, `edit` and `bench` on a tiny model with random weights.

use crate::support::{Desk, Ran, read, repository, tiny};

fn translate(desk: &Desk, options: &str) -> Ran {
    desk.run(&format!("translate --from en --to de {options} --model"), &[&tiny("t5")])
}

fn edit(desk: &Desk, options: &str) -> Ran {
    desk.run(&format!("edit --src en --mt de {options} --model"), &[&tiny("t5-editor")])
}

fn with_examples() -> Desk {
    let desk = Desk::new();
    desk.write("en", read(repository("examples/notes.en")));
    desk.write("de", read(repository("examples/notes.de")));
    desk
}

/// Copies the tiny model to the folder `model`, to be tampered with.
fn copy_model(desk: &Desk) {
    std::fs::create_dir(desk.path("model")).unwrap();
    for file in std::fs::read_dir(tiny("t5")).unwrap().flatten() {
        std::fs::copy(file.path(), desk.path("model").join(file.file_name())).unwrap();
    }
}

#[test]
fn a_line_comes_out_the_same_on_every_run_and_among_any_neighbours() {
    let desk = with_examples();
    let reversed = |text: String| text.split_inclusive('\n').rev().collect::<String>();
    desk.write("reversed", reversed(read(desk.path("en")))).write_head(
        "first",
        &repository("examples/notes.en"),
        1,
    );
    for search in ["--beam 1", "--beam 4", "--temperature 2 --seed 3", "--top-k 0 --top-p 0.9"] {
        let run = |file| translate(&desk, &format!("{file} --raw {search}")).ok();
        let all = run("en");
        assert_eq!(run("en"), all);
        assert_eq!(reversed(run("reversed")), all, "{search}");
        assert!(all.starts_with(&run("first")), "{search}");
    }
    let seeded = |seed| translate(&desk, &format!("en --raw --temperature 5 --seed {seed}")).ok();
    assert_ne!(seeded(1), seeded(2));
}

#[test]
fn empty_lines_stay_empty_and_a_cut_off_line_gets_a_warning() {
    let desk = Desk::new();
    desk.write("en", "\nThe gate is open.\n  \n");
    for options in ["en --min-tokens 3 --max-tokens 3", "en --min-tokens 3 --max-tokens 3 --raw"] {
        let ran = translate(&desk, options);
        assert!(ran.err.contains("warning: en, line 2"), "{}", ran.err);
        let out = ran.ok();
        assert!(out.starts_with('\n') && out.ends_with("\n  \n") && out.lines().count() == 3);
    }
}

#[test]
fn n_best_lists_are_sorted_and_led_by_the_plain_translation() {
    let desk = with_examples();
    let best = translate(&desk, "en --raw --beam 4").ok();
    let listed = translate(&desk, "en --beam 4 --n-best 3").ok();
    let rows: Vec<Vec<_>> = listed.lines().map(|line| line.split(" ||| ").collect()).collect();
    assert_eq!(rows.len(), 3 * best.lines().count());
    for (index, (rows, best)) in rows.chunks(3).zip(best.lines()).enumerate() {
        assert_eq!(rows[0][..2], [&index.to_string(), best]);
        assert!(rows.is_sorted_by_key(|row| -row[2].parse::<f32>().unwrap()));
    }
}

#[test]
fn a_prefix_starts_each_translation_and_given_targets_get_scores() {
    let desk = with_examples();
    assert!(
        translate(&desk, "en --raw --prefix the").ok().lines().all(|line| line.starts_with("the"))
    );
    let scores = translate(&desk, "en --score de").ok();
    assert_eq!(scores.lines().count(), read(desk.path("en")).lines().count());
    assert!(scores.lines().all(|score| score.parse::<f32>().unwrap() < 0.0));
}

#[test]
fn an_ensemble_of_twins_agrees_with_one_of_them() {
    let desk = with_examples();
    let command = "translate en --from en --to de --raw --precision f32 --model";
    let twins = desk.run(command, &[&tiny("t5"), "--model", &tiny("t5")]).ok();
    assert_eq!(twins, desk.run(command, &[&tiny("t5")]).ok());
    desk.run(command, &[&tiny("t5"), "--model", &tiny("marian")]).fails_with(&["vocabular"]);
}

#[test]
fn an_ensemble_averages_probabilities() {
    let desk = with_examples();
    desk.write_head("en", &repository("examples/notes.en"), 1).write_head(
        "de",
        &repository("examples/notes.de"),
        1,
    );
    let probabilities = |models: &[&str]| -> Vec<f64> {
        let scored = desk
            .run("translate en --score de --from en --to de --precision f32 --json --model", models)
            .json();
        scored["token_log_probs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|log| log.as_f64().unwrap().exp())
            .collect()
    };
    let (base, tuned) = (tiny("t5"), tiny("t5-editor"));
    let (first, second) = (probabilities(&[&base]), probabilities(&[&tuned]));
    assert_ne!(first, second);
    for (index, both) in probabilities(&[&base, "--model", &tuned]).into_iter().enumerate() {
        assert!((2.0 * both / (first[index] + second[index]) - 1.0).abs() < 1e-3);
    }
}

#[test]
fn drafts_that_the_gate_keeps_are_byte_identical() {
    let desk = Desk::new();
    let drafts = "\u{feff}Dvořák  maß 90\u{a0}m². \r\n\r\nDas Tor ist offen 👩🏽‍💻";
    desk.write("en", "Dvořák measured 90 m².\n\nThe gate is open\n").write("de", drafts);
    for options in ["--margin 1e9", "--margin 1e9 --raw"] {
        let ran = edit(&desk, options);
        assert!(
            ran.err.contains("0 of 2 segments changed") && ran.err.contains("CPU"),
            "{}",
            ran.err
        );
        assert_eq!(ran.ok(), drafts);
    }
}

#[test]
fn bad_input_is_named_and_leaves_the_output_alone() {
    let desk = with_examples();
    desk.write("kept", "old").write("broken", b"fine\nbad \xff\n").write("de", "Eins.\n");
    desk.write("long", format!("Fine.\n{}\n", "word ".repeat(5000)));
    edit(&desk, "-o kept").fails_with(&["en has 8 lines but de has 1"]);
    translate(&desk, "broken -o kept").fails_with(&["broken, line 2", "UTF-8"]);
    translate(&desk, "long --raw -o kept").fails_with(&["long, line 2", "at most 4096"]);
    translate(&desk, "en --beam 0 -o kept").fails_with(&["beam"]);
    translate(&desk, "en --top-p 1.5 -o kept").fails_with(&["top-p"]);
    desk.run("edit --src en --mt en --from en --to fr --raw -o kept", &[]).fails_with(&["editor"]);
    assert_eq!(read(desk.path("kept")), "old");
}

#[test]
fn weights_that_give_non_finite_logits_are_an_error_at_each_precision() {
    let desk = with_examples();
    copy_model(&desk);
    let path = desk.path("model/model.safetensors");
    let mut bytes = std::fs::read(&path).unwrap();
    let (header, metadata) = safetensors::SafeTensors::read_metadata(&bytes).unwrap();
    let tensor = metadata.info("encoder.block.0.layer.1.DenseReluDense.wi.weight").unwrap();
    // All bits set is NaN in every float type.
    bytes[8 + header + tensor.data_offsets.0..][..4].fill(0xff);
    std::fs::write(path, bytes).unwrap();
    for options in ["--precision f32", "--precision int8", "--top-k 0"] {
        let ran = desk.run(&format!("translate en --from en --to de --model model {options}"), &[]);
        ran.fails_with(&["en, line", "not finite"]);
    }
}

#[test]
fn a_benchmark_counts_its_work_and_writes_a_trace() {
    let desk = Desk::new();
    let measured = desk
        .run("bench translate --raw --json --profile trace.json --model", &[&tiny("t5")])
        .json();
    let counts = &measured["counts"];
    assert_eq!(counts["sentences"], measured["segments"]);
    assert_eq!(counts["readbacks"], counts["decoder_passes"]);
    let trace: serde_json::Value = serde_json::from_str(&read(desk.path("trace.json"))).unwrap();
    for name in ["search", "matmul", "predict"] {
        assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == name));
    }
}

#[test]
fn a_stated_length_limit_applies_only_to_raw_runs() {
    let desk = with_examples();
    copy_model(&desk);
    let run = |options| {
        desk.run(&format!("translate en --from en --to de --model model {options}"), &[]).ok()
    };
    let (guarded, capped) = (run("--beam 1"), run("--beam 1 --raw --max-tokens 2"));
    desk.write("model/generation_config.json", r#"{"max_length": 3}"#);
    assert_eq!((run("--beam 1"), run("--beam 1 --raw")), (guarded, capped));
}

#[test]
fn sampling_within_a_beam_is_refused_rather_than_replaced() {
    let desk = with_examples();
    copy_model(&desk);
    desk.write("model/generation_config.json", r#"{"do_sample": true, "num_beams": 2}"#);
    let command = "translate en --raw --model model";
    desk.run(command, &[]).fails_with(&["--beam", "--sample"]);
    desk.run(command, &["--sample"]).ok();
}

#[test]
fn contrast_agrees_with_the_scores_of_the_joined_sentences() {
    let pair = |right, wrong| serde_json::json!({"correct": ["Ein Tor.", right], "incorrect": ["Ein Tor.", wrong]});
    let set = serde_json::json!({
        "1": {"type": "a", "src": ["A gate.", "It is open."], "trg": [pair("Es ist offen.", "Er.")]},
        "2": {"type": "b", "examples": [{"src": ["A gate.", "It is open."], "trg": pair("Er.", "Es ist offen.")}]},
        "3": {"type": "tie", "src": ["A gate.", "Yes."], "trg": pair("Ja.", "Ja.")},
    });
    let desk = Desk::new();
    desk.write("set.json", set.to_string()).write("bad.json", r#"[{"src": ["a"], "trg": {}}]"#);
    desk.write("en", "A gate. It is open.\n".repeat(2));
    desk.write("de", "Ein Tor. Es ist offen.\nEin Tor. Er.\n");
    let scores = translate(&desk, "en --score de").ok();
    let scores: Vec<f32> = scores.lines().map(|line| line.parse().unwrap()).collect();
    let contrast = |set: &str| {
        desk.run(
            &format!("contrast {set} --from en --to de --context 1 --json --model"),
            &[&tiny("t5")],
        )
    };
    let found = contrast("set.json").json();
    assert_eq!(found["accuracy"], 100.0 / 3.0);
    assert_eq!(found["categories"]["a"]["right"], usize::from(scores[0] > scores[1]));
    assert_eq!(found["categories"]["tie"]["right"], 0);
    contrast("bad.json").fails_with(&["bad.json: block 1: correct must be a list"]);
}

#[test]
fn context_keeps_a_line_for_each_line() {
    let desk = with_examples();
    let out = translate(&desk, "en --context 2 --max-tokens 8").ok();
    assert_eq!(out.lines().count(), read(desk.path("en")).lines().count());
    translate(&desk, "en --context 1 --raw").fails_with(&["--context", "--raw"]);
}
