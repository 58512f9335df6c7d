//! The `score` command.

use crate::job::XLIFF;
use crate::support::{Folder, assert_close};

const OUTPUT: &str = "Die Pumpe steht seit Montag still.\n\nBitte das Ventil langsam öffnen.\n";
const HUMAN: &str = "Seit Montag steht die Pumpe still.\n\nBitte das Ventil vorsichtig öffnen.\n";

#[test]
fn json_has_three_signed_scores() {
    let folder = Folder::with(&[("hyp", OUTPUT), ("ref", HUMAN)]);
    let scores = folder.json("score --hyp hyp --ref ref --json");
    // From sacreBLEU 2.6.0.
    for (metric, score, settings) in [
        ("bleu", 21.7064275, "case:mixed|eff:no|tok:13a|smooth:exp"),
        ("chrf", 65.9520954, "case:mixed|eff:yes|nc:6|nw:0|space:no"),
        ("ter", 27.2727273, "case:lc|tok:tercom|norm:no|punct:yes|asian:no"),
    ] {
        assert_close(&scores[metric]["score"], score, metric);
        let signature =
            format!("nrefs:1|{settings}|version:postedit-{}", env!("CARGO_PKG_VERSION"));
        assert_eq!(scores[metric]["signature"], signature);
    }
}

#[test]
fn a_file_saved_on_windows_scores_the_same() {
    let windows = format!("\u{feff}{}", (OUTPUT.to_owned() + " \n\n").replace('\n', "\r\n"));
    let folder = Folder::with(&[("hyp", OUTPUT), ("windows", &windows), ("ref", HUMAN)]);
    let score =
        |file| folder.json(&format!("score --hyp {file} --ref ref --chrf-whitespace --json"));
    assert_eq!(score("windows"), score("hyp"));
}

#[test]
fn segment_scores_line_up_with_the_input() {
    let folder = Folder::with(&[("hyp", "a b c d\n\nx\n"), ("ref", "a b c e\n\ny\n")]);
    let (table, summary) = folder.succeed("score --hyp hyp --ref ref -m ter --sentence-level");
    assert_eq!(table, "25.0000\n0.0000\n100.0000\n");
    assert!(summary.contains("40.00"), "{summary}");
}

#[test]
fn a_baseline_is_compared_segment_by_segment() {
    let folder = Folder::with(&[("hyp", HUMAN), ("draft", OUTPUT), ("ref", HUMAN)]);
    let scores = folder.json("score --hyp hyp --ref ref --baseline draft --seed 3 --json");
    for metric in ["bleu", "chrf", "ter"] {
        let baseline = &scores[metric]["baseline"];
        assert_eq!((&baseline["improved"], &baseline["harmed"]), (&2.into(), &0.into()));
        assert!(scores[metric]["signature"].as_str().unwrap().contains("|bs:1000|seed:3|"));
    }
}

#[test]
fn settings_that_make_a_score_meaningless_get_a_warning() {
    let folder =
        Folder::with(&[("a", "请打开文件\n"), ("b", "请关闭文件\n"), ("c", "Save file\n")]);
    let warnings = |arguments: &str| folder.succeed(&format!("score {arguments}")).1;
    assert!(warnings("--hyp a --ref b -m ter --ter-asian-support").contains("--ter-normalized"));
    assert!(warnings("--hyp a --ref b").contains("--tokenize zh"));
    folder.write("nfc", "Tür\n");
    folder.write("nfd", "Tu\u{308}r\n");
    assert!(warnings("--hyp nfd --ref nfc").contains("NFD"));
    assert!(warnings("--hyp c --ref c").contains("chrF"));
    assert_eq!(warnings("--hyp a --ref b --tokenize zh --ter-asian-support --ter-normalized"), "");
}

#[test]
fn bad_input_is_named() {
    let folder = Folder::with(&[("three", OUTPUT), ("one", "Ja.\n"), ("none", "")]);
    folder.refuse("score --hyp three --ref one", &["three has 3", "one has 1"]);
    folder.refuse("score --hyp one --ref one --baseline three", &["three has 3"]);
    folder.refuse("score --hyp none --ref none", &["none has nothing"]);
    folder.refuse("score --hyp one --ref absent", &["absent"]);
    folder.refuse("score --hyp one --ref one --smooth-value 2", &["--smooth-method"]);
}

#[test]
fn bilingual_files_are_scored_by_their_targets_without_tags() {
    let lines = "Öffnen Sie die Klappe.\n\nDie Klappe ist zu.\n%d Klappen lecken & tropfen\nKlappe prüfen.\n";
    let other = XLIFF.replace("is shut", "is open");
    let table = "source\tmt\tpe\nOpen it\tÖffne sie\tÖffne es\n";
    let folder =
        Folder::with(&[("a.xlf", XLIFF), ("b.xlf", &other), ("lines", lines), ("t.tsv", table)]);
    let ter =
        |files: &str| folder.json(&format!("score {files} -m ter --json"))["ter"]["score"].take();
    assert_eq!(ter("--hyp a.xlf --ref lines"), 0.0);
    assert_eq!(ter("--hyp t.tsv --target-column mt --ref t.tsv --ref-column pe"), 50.0);
    folder.refuse("score --hyp a.xlf --ref b.xlf", &["b.xlf, line 6: the source differs"]);
    folder.refuse(
        "score --hyp t.tsv --target-column mt --ref t.tsv --ref-column ep",
        &["t.tsv", "ep"],
    );
}

#[test]
fn numbers_are_correlated_with_a_column_of_human_scores() {
    let gold = ["0.25", "-0.5", "1", "1", "0.25", "0.25", "-2", "3.5"];
    let table = |row: fn(&str) -> String| gold.map(row).concat();
    let folder = Folder::with(&[
        ("hyp", "0.5\n-1.25\n0.5\n2\n0\n0.5\n-0.75\n2\n\n"),
        ("ref.tsv", &format!("src\tmt\tscore\n{}", table(|x| format!("\"a\tb\t{x}\n")))),
        ("ref.jsonl", &table(|x| format!("{{\"score\": {x}}}\n"))),
        (
            "ref.csv",
            &format!("Run 2;\r\nid;DA\r\n{}", table(|x| format!("a;{x}\r\n").replace('.', ","))),
        ),
    ]);
    for gold in ["ref.tsv", "ref.jsonl", "ref.csv --ref-column da"] {
        let scores = folder.json(&format!("score --hyp hyp --ref {gold} --json"));
        // From SciPy and scikit-learn.
        for (metric, score) in [
            ("pearson", 0.8137224),
            ("spearman", 0.8924051),
            ("kendall", 0.7916667),
            ("mae", 0.71875),
        ] {
            assert_close(&scores[metric]["score"], score, metric);
        }
    }
    assert_eq!(folder.succeed("score --hyp ref.tsv --ref hyp -m mae").0, "MAE       0.7188\n");
    assert!(folder.succeed("score --hyp ref.jsonl --ref hyp").0.starts_with("Pearson   0.8137"));
}

#[test]
fn tags_are_scored_for_words_gaps_and_both() {
    let folder = Folder::with(&[
        ("hyp", "OK BAD OK OK BAD\nOK OK OK BAD OK BAD OK\nBAD OK OK\n"),
        ("ref", "OK BAD BAD OK BAD\nOK BAD OK BAD OK OK OK\nOK OK OK\n"),
    ]);
    let scores = folder.json("score --hyp hyp --ref ref --json");
    // From scikit-learn.
    for (part, ok, bad, mcc) in [
        ("score", 0.8, 0.6, 0.4),
        ("words", 0.6666667, 0.6666667, 0.3333333),
        ("gaps", 0.8571429, 0.5, 0.3571429),
    ] {
        for (metric, score) in
            [("f1_ok", ok), ("f1_bad", bad), ("f1_multi", ok * bad), ("mcc", mcc)]
        {
            assert_close(&scores[metric][part], score, metric);
        }
    }
    let (source, _) = folder.succeed("score --hyp hyp --ref ref --tags source -m mcc");
    assert_eq!(source, "MCC       0.4000\n");
}

#[test]
fn bad_estimates_are_named() {
    let folder = Folder::with(&[
        ("good", "1\n2\n3\n"),
        ("nan", "1\nNaN\n3\n"),
        ("hole", "1\n\n3\n"),
        ("flat", "1\n1\n1\n"),
        ("t.tsv", "a\tb\n1\t2\n"),
        ("two", "OK BAD\n"),
        ("three", "OK BAD OK\n"),
    ]);
    folder.refuse("score --hyp nan --ref good", &["nan, line 2", "a number"]);
    folder.refuse("score --hyp good --ref hole", &["hole, line 2: no value"]);
    folder.refuse("score --hyp flat --ref good", &["flat", "all equal"]);
    folder.refuse("score --hyp good --ref t.tsv", &["t.tsv, line 1", "no column score"]);
    folder.refuse("score --hyp good --ref good -m bleu,mae", &["mixes"]);
    folder.refuse("score --hyp two --ref three", &["two, line 1: 2 tags", "three, line 1 has 3"]);
    folder.refuse("score --hyp two --ref two --tags target", &["odd"]);
}
