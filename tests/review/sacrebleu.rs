//! Agreement with sacreBLEU itself, and with the scores that WMT published.

use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, assert_close, repository};

/// Scores the files with both programs under each setting, corpus and segments alike.
fn compare(folder: &Folder, hypotheses: &str, references: &str, settings: &[&str]) {
    let output = Command::new("python3")
        .arg(repository("tests/review/sacrebleu_scores.py"))
        .args([hypotheses, references, &settings.join(";")])
        .current_dir(folder.path(""))
        .output()
        .expect("python3 is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let expected: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(expected.len(), settings.len());
    for (setting, theirs) in settings.iter().zip(expected) {
        let files = format!("--hyp {hypotheses} --ref {references}");
        let ours = folder.json(&format!("score {files} --sentence-level --json -m {setting}"));
        let ours = &ours[setting.split(' ').next().unwrap()];
        for (index, score) in theirs["segments"].as_array().unwrap().iter().enumerate() {
            let what = format!("{setting}, line {}", index + 1);
            assert_close(&ours["segments"][index], score.as_f64().unwrap(), &what);
        }
        assert_close(&ours["score"], theirs["score"].as_f64().unwrap(), setting);
        let [ours, theirs] = [ours, &theirs].map(|scored| {
            let signature = scored["signature"].as_str().unwrap();
            (scored["name"].clone(), signature.split_once("|version:").unwrap().0)
        });
        assert_eq!(ours, theirs);
    }
}

/// Three texts whose lines are rough copies of one another.
fn awkward_texts(seed: u64, lengths: &[usize], vocabulary: &[&str], gaps: &[&str]) -> Folder {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut texts = [String::new(), String::new(), String::new()];
    for &length in lengths {
        let mut pick = |items: &[&str]| items[random.usize(..items.len())].to_owned();
        let original: Vec<String> = (0..length).map(|_| pick(vocabulary) + &pick(gaps)).collect();
        for text in &mut texts {
            let mut words = original.clone();
            for _ in 0..random.usize(..=length.min(24) / 3) {
                let start = random.usize(..=words.len());
                let end = words.len().min(start + random.usize(1..40));
                match random.u8(..6) {
                    0 => drop(words.drain(start..end)),
                    1 | 2 => words.insert(start, original[random.usize(..length)].clone()),
                    _ => words[start..end].rotate_left(random.usize(..=end - start)),
                }
            }
            if random.u8(..12) == 0 {
                words.truncate(random.usize(..3));
            }
            *text += &(words.concat() + "\n");
        }
    }
    Folder::with(&[("hyp", &texts[0]), ("a", &texts[1]), ("b", &texts[2])])
}

#[test]
#[ignore = "needs Python with sacrebleu"]
fn odd_characters_score_as_in_sacrebleu() {
    let vocabulary: Vec<&str> = "the The pump Straße İ ΟΔΟΣ 's it's 3 4.5 1,000 7- - . , .. ( ) \" ! \
        &amp; &quot; &amp;lt; <skipped> „ “ — € ½ ٣ ™ 文 件 。 （ ・ ひらがな カナ 𠀀 한글 שלום 👩🏽‍💻 e\u{301}"
        .split(' ')
        .collect();
    let gaps =
        [" ", " ", " ", "", "", "  ", "\t", "\u{a0}", "\u{3000}", "\u{1f}", "\u{200b}", "\u{2028}"];
    let lengths: Vec<usize> = (0..250).map(|index| index % 14).collect();
    let folder = awkward_texts(1, &lengths, &vocabulary, &gaps);
    let settings = [
        "bleu",
        "bleu --tokenize intl --smooth-method floor",
        "bleu --tokenize zh --smooth-method add-k --smooth-value 0.5",
        "bleu --tokenize char --smooth-method none",
        "bleu --tokenize none --lowercase",
        "chrf",
        "chrf --chrf-word-order 2 --chrf-lowercase",
        "chrf --chrf-whitespace --chrf-char-order 4 --chrf-beta 1",
        "chrf --chrf-eps-smoothing --chrf-word-order 1",
        "ter",
        "ter --ter-normalized --ter-case-sensitive",
        "ter --ter-normalized --ter-asian-support",
        "ter --ter-no-punct --ter-asian-support",
        "ter --ter-no-punct --ter-normalized",
    ];
    compare(&folder, "hyp", "a", &settings);
    compare(&folder, "hyp", "a b", &settings);
}

#[test]
#[ignore = "needs Python with sacrebleu"]
fn long_segments_reach_the_same_search_limits() {
    let numbers: Vec<String> = (0..150).map(|number| number.to_string()).collect();
    let numbers: Vec<&str> = numbers.iter().map(String::as_str).collect();
    compare(&awkward_texts(2, &[60, 90, 120, 150, 220], &numbers, &[" "]), "hyp", "a", &["ter"]);
    compare(&awkward_texts(3, &[30, 45, 60], &numbers[..3], &[" "]), "hyp", "a", &["ter"]);
    let (short, long) = ("70 3 140\n", numbers.join(" ") + " 7 8 9 10 11\n");
    let lopsided = [("hyp", &*format!("{short}{long}")), ("a", &*format!("{long}{short}"))];
    compare(&Folder::with(&lopsided), "hyp", "a", &["ter"]);
}

#[test]
#[ignore = "needs Python with sacrebleu, and WMT22 outputs in ../shared"]
fn wmt22_outputs_score_as_published() {
    let data = repository("../shared/data/metrics");
    let Ok(published) = std::fs::read_to_string(data.join("wmt22.scores.tsv")) else {
        return eprintln!("skipped: {} is absent", data.display());
    };
    let folder = Folder::with(&[]);
    for entry in std::fs::read_dir(&data).unwrap().map(Result::unwrap) {
        folder.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    for (pair, system, tokenizer, set, references) in [
        ("en-de", "OpenNMT", "13a", "A", "wmt22.en-de.ref.A"),
        ("en-de", "OpenNMT", "13a", "all", "wmt22.en-de.ref.A wmt22.en-de.ref.B"),
        ("en-zh", "DLUT", "zh", "A", "wmt22.en-zh.ref.A"),
        ("en-ja", "NT5", "char", "A", "wmt22.en-ja.ref.A"),
    ] {
        let files = format!("--hyp wmt22.{pair}.hyp.{system} --ref {references}");
        let ours =
            folder.json(&format!("score {files} --tokenize {tokenizer} -m bleu,chrf --json"));
        for metric in ["bleu", "chrf"] {
            let name = format!("{metric}-{set}");
            let mut rows = published.lines().map(|row| row.split('\t').collect::<Vec<_>>());
            let row = rows.find(|row| [row[0], row[1], row[4]] == [pair, system, &name]).unwrap();
            assert_close(&ours[metric]["score"], row[5].parse().unwrap(), &name);
        }
    }
    compare(&folder, "wmt22.en-de.hyp.OpenNMT", "wmt22.en-de.ref.A", &["ter"]);
}
