//! Estimators and classifiers: against Transformers, and trained on a toy task.

use postedit::compute::{DeviceChoice, Precision};
use postedit::model::LoadOptions;
use postedit::search::Settings;
use postedit::tasks::engine::{Alignment, EngineError, Proposal, Request, Translation};
use postedit::tasks::{
    EditOptions, EditingModel, Editor, Estimator, Reranked, Steer, Steering, TranslationModel,
};
use serde_json::Value;

use crate::support::{Desk, read, tiny};
use crate::training::{RIGHT, WRONG, desk_with, triplets, xliff};

fn load(folder: &str, device: DeviceChoice) -> Estimator {
    let options = LoadOptions { device, precision: Some(Precision::F32), ..LoadOptions::default() };
    Estimator::load(&[folder], None, None, &options).unwrap()
}

#[track_caller]
fn assert_close(found: impl Iterator<Item = f32>, expected: &Value) {
    let (found, expected): (Vec<_>, Vec<f32>) =
        (found.collect(), serde_json::from_value(expected.clone()).unwrap());
    let is_close = found.len() == expected.len()
        && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-3);
    assert!(is_close, "{found:?}, not {expected:?}");
}

fn transquest_agrees_with_transformers(device: DeviceChoice) {
    let references: Value = serde_json::from_str(&read(tiny("references/training.json"))).unwrap();
    for name in ["transquest-mono", "transquest-siamese"] {
        let pairs: Vec<(String, String)> =
            serde_json::from_value(references[name]["pairs"].clone()).unwrap();
        let segments: Vec<_> =
            pairs.into_iter().map(|(source, target)| (source.into(), target.into())).collect();
        let estimates = load(&tiny(name), device).estimate(&segments, &mut |_| {}).unwrap();
        assert_close(estimates.iter().map(|estimate| estimate.score), &references[name]["scores"]);
    }
    let estimate =
        load(&tiny("transquest-micro"), device).estimate_text("Is the gate open?", RIGHT).unwrap();
    assert_close(
        estimate.tags().map(|tag| tag.probability),
        &references["transquest-micro"]["target"],
    );
    assert_close(
        estimate.source_words.iter().map(|tag| tag.probability),
        &references["transquest-micro"]["source"],
    );
}

#[test]
fn transquest_checkpoints_score_as_in_transformers_on_the_cpu() {
    transquest_agrees_with_transformers(DeviceChoice::Cpu);
}

#[test]
fn transquest_checkpoints_score_as_in_transformers_on_the_gpu() {
    if crate::adapter::or_skip().is_some() {
        transquest_agrees_with_transformers(DeviceChoice::Gpu);
    }
}

#[test]
fn long_segments_are_scored_by_sentence_and_never_cut() {
    let mut estimator = load(&tiny("transquest-micro"), DeviceChoice::Cpu);
    let one = estimator.estimate_text("Is the gate open?", RIGHT).unwrap();
    let many = estimator
        .estimate_text(&["Is the gate open?"; 40].join(" "), &[RIGHT; 40].join(" "))
        .unwrap();
    assert!(
        (one.score - many.score).abs() < 1e-4 && many.flags.is_empty(),
        "{} and {}",
        one.score,
        many.score
    );
    assert_eq!((many.words.len(), many.gaps.len()), (200, 201));

    let mut random = fastrand::Rng::with_seed(4);
    let pieces =
        ["Tor", " ", " ", "offen", "?", "文", "\n", "é", "\u{200b}", "Umdrehungenumdrehungen"];
    for _ in 0..60 {
        let [source, target]: [String; 2] = std::array::from_fn(|_| {
            (0..random.usize(..70)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        });
        let estimate = estimator.estimate_text(&source, &target).unwrap();
        let spelled: String =
            estimate.words.iter().map(|word| &target[word.range.clone()]).collect();
        assert_eq!(spelled, target.split_whitespace().collect::<String>());
        assert!(estimate.score.is_finite() && estimate.gaps.len() == estimate.words.len() + 1);
    }
}

#[test]
fn a_translation_model_scores_without_training() {
    let desk = desk_with(&triplets()[..2]);
    let options = ["--model", &tiny("t5"), "--from", "en", "--to", "de", "--precision", "f32"];
    let scores = desk.run("estimate --src a.en --mt a.mt", &options).ok();
    let totals = desk.run("translate a.en --score a.mt", &options).ok();
    let tokenizer = postedit::model::Tokenizer::from_folder(tiny("t5").as_ref()).unwrap();
    let number = |line: &str| line.parse::<f32>().unwrap();
    let means = totals.lines().zip([WRONG, RIGHT]).map(|(total, text)| {
        number(total) / (tokenizer.encode_target(text).unwrap().len() + 1) as f32
    });
    assert_close(scores.lines().map(number), &means.collect::<Vec<_>>().into());
}

/// Turns a wrong draft into the right one and a right one into the wrong, and offers both as translations.
struct Flipper;

impl EditingModel for Flipper {
    fn languages(&self) -> (&str, &str) {
        ("en", "de")
    }
    fn view(&self, text: &str) -> String {
        text.into()
    }
    fn fits(&self, _: &str, _: &str) -> bool {
        true
    }
    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        _: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        let flip = |&(_, draft): &(&str, &str)| {
            Some(Proposal {
                before: draft.into(),
                after: if draft == WRONG { RIGHT } else { WRONG }.into(),
                gain: 1.0,
            })
        };
        Ok(pairs.iter().map(flip).collect())
    }
}

impl TranslationModel for Flipper {
    fn languages(&self) -> (Option<&str>, Option<&str>) {
        (None, None)
    }
    fn settings(&self) -> Settings {
        Settings::default()
    }
    fn view(&self, text: &str) -> String {
        text.into()
    }
    fn token_count(&self, text: &str) -> usize {
        text.len()
    }
    fn token_limit(&self) -> usize {
        100
    }
    fn generate(
        &mut self,
        requests: &[Request],
        _: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>, EngineError> {
        let both =
            [WRONG, RIGHT].map(|text| Translation { text: text.into(), ..Translation::default() });
        Ok(requests.iter().map(|request| both[..request.settings.n_best].to_vec()).collect())
    }
    fn align(&mut self, _: &[(&str, &str)]) -> Result<Vec<Alignment>, EngineError> {
        Ok(Vec::new())
    }
}

fn train(desk: &Desk, arguments: &str) -> Value {
    let options = "--from-scratch --learning-rate 0.01 --dropout 0 --max-steps 100 --held-out 16 --json --model";
    desk.run(&format!("train {arguments} {options}"), &[&tiny("xlm-roberta")]).json()
}

#[test]
fn an_estimator_learnt_from_corrections_finds_the_wrong_word_and_steers() {
    let desk = desk_with(&triplets());
    let report = train(&desk, "estimator --src a.en --mt a.mt --pe a.pe -o qe");
    assert!(
        report["scores"]["pearson"].as_f64().unwrap() > 0.9 && report["word_mcc"] == 1.0,
        "{report}"
    );

    desk.write("b.en", "Is the gate?\n\nIs the gate?\n")
        .write("b.de", format!("{RIGHT}\n\n{WRONG}\n"));
    let estimate = |more: &str| {
        desk.run(format!("estimate --src b.en --mt b.de --model qe {more}").trim(), &[])
    };
    let scores: Vec<_> = estimate("").ok().lines().map(|line| line.parse::<f32>().ok()).collect();
    assert!(
        matches!(scores[..], [Some(right), None, Some(wrong)] if (right - 1.0).abs() < 0.05 && (wrong - 0.8).abs() < 0.05),
        "{scores:?}"
    );
    assert_eq!(estimate("--model qe").ok(), estimate("").ok());
    assert_eq!(
        estimate("--tags").ok().lines().last().unwrap(),
        "OK OK OK OK OK OK OK BAD OK OK OK"
    );
    assert!(estimate("--sort").ok().lines().nth(1).unwrap().ends_with(WRONG));
    estimate("--min-score 0.9 --keep c.en c.de").ok();
    assert_eq!(read(desk.path("c.de")), format!("{RIGHT}\n"));
    estimate("-o b.de").fails_with(&["b.de is an input"]);

    let tagged = "Ist <g id='1'>das</g> Tor zu?";
    desk.write(
        "job.xlf",
        xliff([("Is the <g id='1'>gate</g>?".into(), tagged.into())].into_iter())
            .replace("'de'", "'fi'"),
    );
    let facts = desk.run("estimate job.xlf --model qe --json --report page.html", &[]).json();
    let bad = &facts["segments"][0]["words"][3];
    assert!(
        bad["tag"] == "BAD"
            && bad["start"] == tagged.find("zu").unwrap()
            && facts["summary"]["bad_words"] == 1,
        "{facts}"
    );
    let checked = desk.run("edit job.xlf --estimator qe --json -o out.xlf", &[]);
    assert!(checked.err.contains("no editor for en to fi"), "{}", checked.err);
    assert!(checked.json()["segments"][0]["quality"]["doubts"][0].is_object());
    assert_eq!(read(desk.path("out.xlf")), read(desk.path("job.xlf")));

    let estimator = || load(desk.path("qe").to_str().unwrap(), DeviceChoice::Cpu);
    for steer in [
        Steer::Activator(0.9),
        Steer::Guidance(0.5),
        Steer::Selector(0.0),
        Steer::EditSelector(0.0),
    ] {
        let mut editor = Editor::new(Flipper, EditOptions::default());
        assert_eq!(editor.edit_text("Is the gate?", RIGHT).unwrap().target.text, WRONG);
        editor.steering =
            Some(Steering { estimator: estimator(), steer: Some(steer), reports: false });
        let outcomes = editor
            .edit(&[RIGHT, WRONG].map(|draft| ("Is the gate?".into(), draft.into())), &mut |_| {})
            .unwrap();
        assert!(outcomes.iter().all(|outcome| outcome.target.text == RIGHT), "{steer:?}");
    }
    let mut reranked = Reranked { model: Flipper, reranker: Some((estimator(), 2)) };
    let found = reranked
        .generate(&[Request::new("Is the gate?", &Settings::default())], &mut |_| {})
        .unwrap();
    assert!(found[0].len() == 1 && found[0][0].text == RIGHT);
}

#[test]
fn each_architecture_learns_from_its_labels() {
    let desk = desk_with(&triplets());
    let column = |wrong: &str, right: &str| {
        (0..81).map(|index| format!("{}\n", [wrong, right][index % 2])).collect::<String>()
    };
    let rows: String = triplets()
        .iter()
        .map(|one| {
            format!("{};{};{}\r\n", one.src, one.mt, if one.mt == WRONG { "-1,5" } else { "0,5" })
        })
        .collect();
    desk.write("a.csv", format!("\u{feff}Source;MT;Score\r\n{rows}"))
        .write("a.hter", column("0.25", "0"));
    desk.write("a.tags", column("OK OK OK BAD", "OK OK OK OK"));
    for arguments in
        ["a.csv -o mono", "--src a.en --mt a.mt --hter a.hter --arch siamese -o siamese"]
    {
        let report = train(&desk, &format!("estimator {arguments}"));
        assert!(report["scores"]["pearson"].as_f64().unwrap() > 0.9, "{arguments}: {report}");
    }
    assert_eq!(
        train(&desk, "estimator --src a.en --mt a.mt --tags a.tags -o micro")["word_mcc"],
        1.0
    );
    let transferred =
        desk.run("train estimator a.csv --model mono --max-steps 2 --json -o adapter", &[]).json();
    assert!(transferred["scores"]["pearson"].as_f64().unwrap() > 0.9, "{transferred}");

    desk.write("a.tags", column("OK OK OK BAD", "OK OK"));
    desk.run("train estimator --src a.en --mt a.mt --tags a.tags -o no", &[])
        .fails_with(&["a.tags, line 2: there are 2 tags for 4 words"]);
    desk.write("a.hter", column("0.25", "n/a"));
    desk.run("train estimator --src a.en --mt a.mt --hter a.hter -o no", &[])
        .fails_with(&["a.hter, line 2: \"n/a\" is not a number"]);
}

#[test]
fn a_classifier_learns_pairs_and_labels_new_ones() {
    let desk = Desk::new();
    let rows: String = triplets()
        .iter()
        .map(|one| {
            format!("{}\t{}\t{}\n", one.src, one.mt, if one.mt == WRONG { "no" } else { "yes" })
        })
        .collect();
    desk.write("a.tsv", format!("sentence1\tsentence2\tlabel\n{rows}"));
    desk.write("b.tsv", format!("sentence1\tsentence2\tlabel\nIs it?\t{RIGHT}\tyes\nIs it?\t{WRONG}\tyes\nIs it?\t{WRONG}\tno\n"));
    // One true and one false negative beside one true positive.
    let found = &train(&desk, "classifier a.tsv --test b.tsv -o labels")["classes"];
    assert_close(
        ["accuracy", "f1", "matthews"].into_iter().map(|key| found[key].as_f64().unwrap() as f32),
        &[0.6667, 0.6667, 0.5].into(),
    );
    assert_eq!(desk.run("classify b.tsv --model labels", &[]).ok(), "yes\nno\nno\n");
    desk.run("estimate b.tsv --source-column 1 --target-column 2 --model labels", &[])
        .fails_with(&["is a classifier"]);
}

#[test]
fn a_filter_drops_what_fails_a_check_and_copied_placeholders_are_not_doubted() {
    let (desk, model) = (Desk::new(), tiny("transquest-micro"));
    desk.write("a.en", "It costs 40 euros.\nIt costs 40 euros.\nThe gate is open and the file is there.\nOpen {name} now.\n");
    desk.write("a.de", "Es kostet 40 Euro.\nEs kostet 90 Euro.\nThe gate is open and the file is there.\nÖffne {name} jetzt.\n");
    let estimate = |options: &str| {
        desk.run(
            &format!("estimate --src a.en --mt a.de --from en --to de {options} --model"),
            &[&model],
        )
    };
    estimate("--min-score=-inf --keep k.en k.de").ok();
    assert_eq!(read(desk.path("k.de")), "Es kostet 40 Euro.\nÖffne {name} jetzt.\n");
    estimate("--min-score nan").fails_with(&["not a number"]);

    // With thresholds of 0 every other word is bad.
    desk.run("models export -o strict", &[&model]).ok();
    desk.write(
        "strict/estimator.json",
        r#"{"version": 1, "architecture": "micro", "thresholds": [0, 1]}"#,
    );
    let tags =
        desk.run("estimate --src a.en --mt a.de --tags --tokenized --model strict", &[]).ok();
    assert_eq!(tags.lines().last(), Some("OK BAD OK OK OK BAD OK"));
}

#[test]
fn tables_are_read_by_what_their_columns_hold() {
    let (desk, base) = (Desk::new(), tiny("xlm-roberta"));
    let rows = |row: fn(usize) -> String| (0..60).map(row).collect::<String>();
    desk.write(
        "rates.tsv",
        "src\tmt\tHTER\n".to_owned() + &rows(|n| format!("gate {n}\tTor {n}\t0.{}\n", n % 3)),
    );
    let train = |words: &str| {
        desk.run(&format!("train {words} --max-steps 1 --held-out 2 --json --model"), &[&base])
    };
    // The mean rate is 0.1, and a score is 1 less the rate.
    let offset =
        train("estimator rates.tsv --score-column 3 -o rates").json()["config"]["offset"].take();
    assert!((offset.as_f64().unwrap() - 0.9).abs() < 0.01, "{offset}");

    desk.write(
        "one.tsv",
        "text\tlabel\n".to_owned() + &rows(|n| format!("gate {n}\t{}\n", ["0", "1", "1.0"][n % 3])),
    );
    train("classifier one.tsv -o one").ok();
    assert!(!read(desk.path("one/estimator.json")).contains("1.0\""));
    desk.write("lines.txt", "Question\ngate\n");
    assert_eq!(desk.run("classify lines.txt --model one", &[]).ok().lines().count(), 2);
    desk.run("classify lines.txt --model one -o lines.txt", &[]).fails_with(&["is an input"]);
    desk.run("classify rates.tsv --model one", &[]).fails_with(&["reads one text"]);
    let pairs = rows(|n| {
        format!("{{\"text1\": \"a {n}\", \"text{}\": \"b\", \"label\": {}}}\n", 2 + n / 59, n % 2)
    });
    desk.write("pairs.jsonl", pairs);
    train("classifier pairs.jsonl -o pairs").fails_with(&["pairs.jsonl, line 60"]);
}
