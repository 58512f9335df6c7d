//! Real checkpoints on the shared data.

use sha2::{Digest, Sha256};

use crate::support::{Desk, read, repository, shared};

const SMALL: &str = "translate en --from en --to de --raw --model google-t5/t5-small";

/// How many of the first `lines` of newstest2014 come out as in Transformers, greedily and by beam.
fn lines_matching_transformers(lines: usize, device: &str) -> [usize; 2] {
    let desk = Desk::new();
    desk.write_head("en", &shared("data/mt/newstest2014.en-de.en"), lines);
    let digests = read(repository("tests/engine/references/t5-small.tsv"));
    [(0, 1), (1, 4)].map(|(column, beam)| {
        let out =
            desk.run(&format!("{SMALL} --precision f32 --beam {beam} --device {device}"), &[]).ok();
        let expected = digests.lines().skip(1).map(|row| row.split('\t').nth(column).unwrap());
        let digest = |line: &str| {
            Sha256::digest(line)[..4].iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        };
        out.lines().zip(expected).filter(|&(line, expected)| digest(line) == expected).count()
    })
}

#[test]
#[ignore = "needs t5-small and ../shared"]
fn the_cpu_gives_transformers_text() {
    let matching = lines_matching_transformers(200, "cpu");
    assert!(matching.iter().all(|&lines| lines >= 198), "{matching:?}");
}

#[test]
#[ignore = "needs t5-small, ../shared and a Vulkan, Metal or DX12 adapter"]
fn the_kernels_give_transformers_text() {
    assert_eq!(lines_matching_transformers(2, "gpu"), [2, 2]);
}

/// Edits a dev set with default settings, and returns the fall in TER and the passes a sentence.
fn edit_dev_set(name: &str, model: &[&str]) -> (f64, f64) {
    let desk = Desk::new();
    for side in ["src", "mt", "pe"] {
        desk.write(side, read(shared(&format!("data/ape/{name}.dev.{side}"))));
    }
    let command =
        "bench edit --src src --mt mt --from en --to de -o edited --runs 1 --single 0 --json";
    let passes = desk.run(command, model).json()["passes_per_sentence"].as_f64().unwrap();
    let ter = |file| {
        let command =
            format!("score --hyp {file} --ref pe --ter-case-sensitive --ter-normalized --json");
        desk.run(&command, &[]).json()["ter"]["score"].as_f64().unwrap()
    };
    (ter("mt") - ter("edited"), passes)
}

#[test]
#[ignore = "needs t5-base and ../shared"]
fn the_built_in_editor_improves_neural_drafts_in_few_passes() {
    let (gain, passes) = edit_dev_set("wiki", &[]);
    assert!(gain >= 0.25 && passes < 5.0, "TER fell by {gain} in {passes} passes");
}

#[test]
#[ignore = "needs t5-small and ../shared"]
fn an_editor_for_the_domain_improves_its_drafts() {
    let (gain, _) = edit_dev_set("it", &["--model", &shared("editors/it-en-de")]);
    assert!(gain >= 3.3, "TER fell by {gain}");
}

#[test]
#[ignore = "needs t5-small and ../shared"]
fn verification_gives_the_greedy_text_of_pytorch_and_of_single_steps() {
    let desk = Desk::new();
    desk.write_head("src", &shared("data/ape/it.dev.src"), 40).write_head(
        "mt",
        &shared("data/ape/it.dev.mt"),
        40,
    );
    let edit = |options: &str| {
        let command = format!("edit --src src --mt mt --raw --precision f32 {options}--model");
        desk.run(&command, &[&shared("editors/it-en-de")]).ok()
    };
    let plain = edit("--margin=-inf --edit-penalty 0 ");
    assert!(
        plain.lines().count() == 40
            && read(shared("editors/it-en-de/dev.greedy.txt")).starts_with(&plain)
    );
    assert_eq!(edit(""), edit("--no-verify "));
}
