//! `train editor` and `train translator`, on tiny models and a toy task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use postedit::compute::DeviceChoice;
use postedit::model::LoadOptions;
use postedit::tasks::learn::{Recipe, train_editor};
use postedit::text::Triplet;
use postedit::train::{Method, Progress, TrainSettings};
use safetensors::SafeTensors;
use serde_json::json;

use crate::support::{Desk, read, tiny};

pub const WRONG: &str = "Ist das Tor zu?";
pub const RIGHT: &str = "Ist das Tor offen?";
const FILES: &str = "train editor --src a.en --mt a.mt --pe a.pe --from en --to de";

/// 81 short sources, of which every other has the wrong draft.
pub fn triplets() -> Vec<Triplet> {
    let words = ["the", "gate", "file", "open", "pump", "keep", "copy", "your", "easy"];
    let triplet = |index: usize| Triplet {
        src: format!("Is {} {}?", words[index % 9], words[index / 9]),
        mt: [WRONG, RIGHT][index % 2].into(),
        pe: RIGHT.into(),
    };
    (0..81).map(triplet).collect()
}

pub fn desk_with(triplets: &[Triplet]) -> Desk {
    let desk = Desk::new();
    let column = |pick: fn(&Triplet) -> &String| {
        triplets.iter().map(|one| format!("{}\n", pick(one))).collect::<String>()
    };
    desk.write("a.en", column(|one| &one.src))
        .write("a.mt", column(|one| &one.mt))
        .write("a.pe", column(|one| &one.pe));
    desk
}

pub fn xliff(pairs: impl Iterator<Item = (String, String)>) -> String {
    let unit = |(id, (source, target))| {
        format!(
            "<trans-unit id='{id}'><source>{source}</source><target>{target}</target></trans-unit>\n"
        )
    };
    let units: String = pairs.enumerate().map(unit).collect();
    format!(
        "<xliff version='1.2'><file source-language='en' target-language='de'><body>\n{units}</body></file></xliff>\n"
    )
}

#[test]
fn an_editor_trained_from_random_weights_makes_the_correction() {
    let desk = desk_with(&triplets());
    let options = "--from-scratch --learning-rate 0.02 --max-steps 120 --batch 8 --average 2 --json -o new --model";
    let report = desk.run(&format!("{FILES} {options}"), &[&tiny("t5")]).json();
    assert!(
        report["gain"]["is_found"] == true && report["gain"]["ter"]["harmed"] == 0,
        "{}",
        report["gain"]
    );
    desk.write("b.en", "Is a gate up?\n".repeat(2)).write("b.de", format!("{WRONG}\n{RIGHT}\n"));
    assert_eq!(
        desk.run("edit --src b.en --mt b.de --model new", &[]).ok(),
        format!("{RIGHT}\n").repeat(2)
    );
    let card = read(desk.path("new/README.md"));
    assert!(
        card.contains("81 triplets from a.en, a.mt, a.pe") && card.contains("95% interval"),
        "{card}"
    );
    assert!(
        read(desk.path("new/loss.svg")).contains("held-out loss")
            && !desk.path("new.partial").exists()
    );
}

#[test]
fn without_a_gain_the_editor_changes_nothing() {
    let all = triplets();
    let (drafts, unchanged) = all.split_at(40);
    let desk = Desk::new();
    let pairs = || drafts.iter().map(|one| (one.src.clone(), one.mt.clone()));
    let decision = |(index, one): (usize, &Triplet)| json!({"index": index, "source": one.src, "draft": one.mt, "target": one.mt, "decision": "accept"});
    let decisions: Vec<_> = unchanged.iter().enumerate().map(decision).collect();
    desk.write("before.xlf", xliff(pairs())).write("after.xlf", xliff(pairs().rev()));
    desk.write(
        "d.json",
        json!({"format": "postedit-decisions", "version": 1, "decisions": decisions}).to_string(),
    );
    let ran = desk.run("train editor --mt before.xlf --pe after.xlf --decisions d.json --max-steps 3 -o new --model", &[&tiny("t5")]);
    assert!(ran.err.contains("No gain was found"), "{}", ran.err);
    assert!(read(desk.path("new/README.md")).contains("81 triplets"));
    assert_eq!(desk.run("edit before.xlf --model new", &[]).ok(), xliff(pairs()));
}

#[test]
fn a_killed_run_resumes_to_the_same_bytes() {
    let desk = Desk::new();
    let lora = TrainSettings::for_text(Method::Lora { rank: 4, alpha: 8.0 });
    let settings = TrainSettings {
        max_steps: Some(24),
        batch: 8,
        evaluate_every: Some(5),
        dropout: 0.1,
        average: 3,
        ..lora
    };
    let run = |name: &str, killed_at: usize| {
        let load = LoadOptions { device: DeviceChoice::Cpu, ..LoadOptions::default() };
        let recipe = Recipe {
            base: Some(tiny("t5")),
            settings: settings.clone(),
            load,
            held_out: Some(2),
            data: String::new(),
            output: desk.path(name),
        };
        let mut first_step = None;
        let mut watch = |progress: Progress| match progress {
            Progress::Started(history) => first_step = Some(history.losses.len()),
            Progress::Stepped(history) if history.losses.len() == killed_at => {
                std::panic::resume_unwind(Box::new(()))
            }
            _ => {}
        };
        let finished = catch_unwind(AssertUnwindSafe(|| {
            train_editor(&recipe, ["en", "de"], [&triplets(), &[]], 1, &mut watch).unwrap()
        }));
        (first_step, finished.is_ok())
    };
    assert_eq!(
        [run("whole", 0), run("parts", 8), run("parts", 17), run("parts", 0)],
        [(Some(0), true), (Some(0), false), (Some(5), false), (Some(15), true)]
    );
    let weights =
        |name: &str| std::fs::read(desk.path(name).join("adapter_model.safetensors")).unwrap();
    assert!(weights("whole") == weights("parts"));
}

#[test]
fn bad_data_is_refused_before_anything_is_written() {
    let fails = |triplets: &[Triplet], spoil: &dyn Fn(&Desk), options: &str, parts: &[&str]| {
        let desk = desk_with(triplets);
        spoil(&desk);
        desk.run(&format!("{FILES} {options} --model"), &[&tiny("t5")]).fails_with(parts);
        assert!(!desk.path("new").exists() && !desk.path("new.partial").exists());
    };
    fails(
        &triplets(),
        &|desk| _ = desk.write("a.pe", "one\n"),
        "-o new",
        &["a.en has 81 lines but a.pe has 1"],
    );
    fails(&triplets()[..20], &|_| {}, "-o new", &["20 distinct examples are too few"]);
    fails(&triplets(), &|_| {}, "-o a.en", &["a.en: it exists already"]);
    fails(
        &triplets(),
        &|_| {},
        "-o new --freeze encodr",
        &["no tensor's name starts with `encodr`"],
    );
    fails(&triplets(), &|_| {}, "-o new --rank 3", &["multiple of 4"]);
    let mut random = fastrand::Rng::with_seed(1);
    let texts: Vec<_> = (0..200).map(|_| "ab ".repeat(random.usize(2..40))).collect();
    let slipped = |line: usize| Triplet {
        src: texts[line].clone(),
        mt: texts[line].clone(),
        pe: texts[line + usize::from(line >= 100)].clone(),
    };
    fails(
        &(0..199).map(slipped).collect::<Vec<_>>(),
        &|_| {},
        "-o new",
        &["a.en and a.pe are out of step from about line 10"],
    );
}

#[test]
fn divergence_and_a_full_disk_keep_the_last_good_checkpoint() {
    let (desk, base) = (desk_with(&triplets()), tiny("t5"));
    let train = |more: &str| {
        format!(
            "{FILES} --full --max-steps 30 --batch 4 --evaluate-every 2 --patience 0 -o new {more} --model"
        )
    };
    desk.run(&train("--warmup 30 --learning-rate 300"), &[&base])
        .fails_with(&["training diverged at step", "--learning-rate below 300"]);
    let state = || std::fs::read(desk.path("new.partial/state.safetensors")).unwrap();
    let good = state();
    if cfg!(unix) {
        let script = format!(
            "trap '' XFSZ; ulimit -f 8; exec \"$0\" {} \"$1\" --device cpu",
            train("--warmup 30")
        );
        let mut shell = std::process::Command::new("sh");
        let full = shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_postedit"), &base])
            .current_dir(desk.path(""))
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&full.stderr);
        assert!(
            full.status.code() == Some(1) && message.contains("cannot write new.partial/"),
            "{message}"
        );
    }
    desk.run(&train("--warmup 7"), &[&base]).fails_with(&["a run with other data or settings"]);
    assert!(state() == good);
    desk.run(&train("--warmup 30"), &[&base]).ok();
}

#[test]
fn a_translator_learns_from_a_memory_and_dummy_sources_freeze_its_encoder() {
    let desk = desk_with(&triplets());
    let unit = |one: &Triplet| {
        format!(
            "<tu><tuv xml:lang='en'><seg>{}</seg></tuv><tuv xml:lang='de'><seg>{RIGHT}</seg></tuv></tu>\n",
            one.src
        )
    };
    let units: String = triplets().iter().map(unit).collect();
    desk.write(
        "a.tmx",
        format!("<tmx version='1.4'><header srclang='en'/><body>{units}</body></tmx>"),
    );
    desk.write("b.de", "Das Tor ist offen.\n");
    let options = "--monolingual b.de --full --learning-rate 0.03 --dropout 0 --max-steps 150 --batch 8 --json -o new --model";
    let report = desk.run(&format!("train translator a.tmx {options}"), &[&tiny("t5")]).json();
    assert!(report["chrf"]["difference"].as_f64().unwrap() > 30.0, "{}", report["chrf"]);
    let files = [tiny("t5").into(), desk.path("new")]
        .map(|folder| std::fs::read(folder.join("model.safetensors")).unwrap());
    let [old, new] = files.each_ref().map(|bytes| SafeTensors::deserialize(bytes).unwrap());
    for (name, tensor) in new.tensors() {
        let is_kept = old.tensor(&name).unwrap().data() == tensor.data();
        assert_eq!(is_kept, !name.starts_with("decoder."), "{name}");
    }
}
