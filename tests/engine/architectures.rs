//! `--arch` and `train adversarial` through the program, on tiny models and toy tasks.

use crate::support::{Desk, read, tiny};
use crate::training::{RIGHT, WRONG, desk_with, triplets};

const QUICK: &str =
    "--from en --to de --full --dropout 0 --learning-rate 0.01 --batch 8 --patience 0";

#[test]
fn editors_of_each_kind_make_the_correction_with_and_without_context() {
    for (arch, base) in
        [("dual-shared", "t5"), ("joint-combined", "t5"), ("edit-script", "t5"), ("bert", "bert")]
    {
        let desk = desk_with(&triplets());
        let train = format!(
            "train editor --src a.en --mt a.mt --pe a.pe {QUICK} --max-steps 250 --beam 1 --arch {arch} -o new --model"
        );
        desk.run(&train, &[&tiny(base)]).ok();
        desk.write("b.en", "Is a gate up?\n\nIs a gate up?\n")
            .write("b.de", format!("{WRONG}\n\n{RIGHT}\n"));
        for options in ["", " --context 1", " --beam 2"] {
            let edited =
                desk.run(&format!("edit --src b.en --mt b.de --model new{options}"), &[]).ok();
            assert_eq!(edited, format!("{RIGHT}\n\n{RIGHT}\n"), "{arch}{options}");
        }
        desk.run("translate b.en --model new", &[]).fails_with(&[arch, "cannot translate"]);
        desk.run(&train.replace(arch, "dual-separate").replace("-o new", "-o other"), &["new"])
            .fails_with(&["has the architecture", "not dual-separate"]);
        desk.write(
            "new/architecture.json",
            read(desk.path("new/architecture.json")).replace('1', "2"),
        );
        desk.run("edit --src b.en --mt b.de --model new", &[])
            .fails_with(&["architecture.json", "version 2"]);
    }
}

#[test]
fn an_architecture_needs_its_kind_of_base() {
    let desk = desk_with(&triplets());
    let train = |arch: &str, base| {
        desk.run(
            &format!(
                "train editor --src a.en --mt a.mt --pe a.pe {QUICK} --arch {arch} -o new --model"
            ),
            &[&tiny(base)],
        )
    };
    train("bert", "t5").fails_with(&["starts from BERT"]);
    train("dual-shared", "bert").fails_with(&["starts from a translation model"]);
    train("s-hier", "t5").fails_with(&["dual-shared"]);
}

/// Documents of two sentences. The second's translation depends on the first.
fn documents() -> Desk {
    let (desk, mut sides) = (Desk::new(), [String::new(), String::new()]);
    for (index, triplet) in triplets().iter().enumerate() {
        let [noun, translated, pronoun] =
            [["gate", "Das Tor", "Es"], ["file", "Die Datei", "Sie"]][index % 2];
        sides[0] += &format!(
            "The {noun} is {}.\n{}\n\n",
            ["open", "easy", "yours"][index % 3],
            triplet.src
        );
        sides[1] += &format!("{translated} ist offen.\n{pronoun} ist offen.\n\n");
    }
    desk.write("a.en", &sides[0]).write("a.de", &sides[1]);
    desk
}

#[test]
fn translators_learn_from_the_previous_sentence() {
    let example = |noun: &str, translated: &str, [right, wrong]: [&str; 2]| {
        let target =
            |pronoun| [format!("{translated} ist offen."), format!("{pronoun} ist offen.")];
        serde_json::json!({"src": [format!("The {noun} is open."), "Is it easy?"], "trg": [{"correct": target(right), "incorrect": target(wrong)}]})
    };
    let set = serde_json::json!({"1": example("gate", "Das Tor", ["Es", "Sie"]), "2": example("file", "Die Datei", ["Sie", "Es"])});
    for arch in ["2-to-1", "t-gate", "s-hier-to-2"] {
        let desk = documents();
        let train = format!(
            "train translator --src a.en --ref a.de {QUICK} --max-steps 700 --evaluate-every 700 --held-out 2 --trust-alignment --arch {arch} -o new --model"
        );
        desk.run(&train, &[&tiny("t5")]).ok();
        desk.write("set.json", set.to_string());
        let right = |context| {
            desk.run(
                &format!(
                    "contrast set.json --from en --to de --model new --json --context {context}"
                ),
                &[],
            )
            .json()["right"]
                .take()
        };
        assert_eq!([right(0), right(1)], [1, 2], "{arch}");
        desk.write("b.en", "The gate is open.\nIs the pump?\n\nThe file is open.\nIs the pump?\n");
        let translated =
            desk.run("translate b.en --from en --to de --model new --context 1 --beam 1", &[]).ok();
        assert_eq!(
            translated,
            "Das Tor ist offen.\nEs ist offen.\n\nDie Datei ist offen.\nSie ist offen.\n",
            "{arch}"
        );
    }
}

#[test]
fn a_discriminator_learns_to_prefer_references_and_its_verdicts_reach_the_decoder() {
    // The translator starts out writing the wrong sentence as often as the right one.
    const OTHER: &str = "Ist die Datei offen?";
    let (desk, encoder) = (desk_with(&triplets()), tiny("xlm-roberta"));
    desk.write("a.mt", read(desk.path("a.mt")).replace(WRONG, OTHER));
    desk.run(
        &format!("train translator --src a.en --ref a.mt {QUICK} --max-steps 150 -o base --model"),
        &[&tiny("t5")],
    )
    .ok();
    let train = |name: &str, options: &str| {
        let files =
            "train adversarial --src a.en --ref a.pe --from en --to de --batch 4 --max-steps 3";
        desk.run(
            &format!("{files} {options} --json -o {name} --model"),
            &["base", "--discriminator", &encoder],
        )
        .json()
    };
    desk.write("b.en", "Is the gate?\n".repeat(2)).write("b.de", format!("{RIGHT}\n{OTHER}\n"));
    for objective in ["gan", "lsgan", "wgan"] {
        train(objective, &format!("--pretrain-steps 200 --objective {objective}"));
        let scores = desk
            .run(&format!("estimate --src b.en --mt b.de --model {objective}-discriminator"), &[])
            .ok();
        let scores: Vec<f32> = scores.lines().map(|line| line.parse().unwrap()).collect();
        assert!(scores[0] > scores[1], "{objective}: {scores:?}");
    }
    // Another discriminator changes what the decoder learns, unless its verdicts have no weight.
    let decoder = |name: &str, options: &str| {
        train(name, &format!("--pretrain-steps 8 --freeze encoder {options}"));
        std::fs::read(desk.path(name).join("adapter_model.safetensors")).unwrap()
    };
    let unheeded = ["gan", "wgan"].map(|name| {
        decoder(&format!("deaf-{name}"), &format!("--objective {name} --adversarial-weight 0"))
    });
    let heeded = ["gan", "wgan"]
        .map(|name| decoder(&format!("keen-{name}"), &format!("--objective {name}")));
    assert!(unheeded[0] == unheeded[1] && heeded[0] != heeded[1]);
}
