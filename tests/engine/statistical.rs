//! `align` and the phrase-based models, on an invented language whose rules are known.

use fastrand::Rng;

use crate::support::{Desk, read};

const NOUNS: [[&str; 2]; 6] = [
    ["pump", "zuma"],
    ["valve", "kelo"],
    ["hose", "biru"],
    ["tank", "dano"],
    ["seal", "wefi"],
    ["drive shaft", "tovak"],
];
const ADJECTIVES: [[&str; 2]; 4] =
    [["red", "rosk"], ["old", "alun"], ["new", "nive"], ["big", "gron"]];
const VERBS: [[&str; 2]; 3] = [["Check", "Prova"], ["Clean", "Lava"], ["Move", "Sika"]];

/// Sources and their translations, in which adjectives follow their nouns.
fn corpus(count: usize, seed: u64) -> [String; 2] {
    let mut random = Rng::with_seed(seed);
    let mut sides = [String::new(), String::new()];
    for _ in 0..count {
        let verb = random.choice(VERBS).unwrap();
        let [first, second] = [(); 2].map(|()| random.choice(NOUNS).unwrap());
        let kind = random.choice(ADJECTIVES).unwrap();
        let [rest, more] = match random.bool() {
            true => [format!(" and the {}", second[0]), format!(" ke li {}", second[1])],
            false => Default::default(),
        };
        let [own, other] = match random.u8(..3) {
            0 => first.map(String::from),
            _ => [format!("{} {}", kind[0], first[0]), format!("{} {}", first[1], kind[1])],
        };
        sides[0] += &format!("{} the {own}{rest}.\n", verb[0]);
        sides[1] += &format!("{} li {other}{more}.\n", verb[1]);
    }
    sides
}

fn with_corpus() -> Desk {
    let (desk, [sources, targets]) = (Desk::new(), corpus(200, 1));
    desk.write("src", sources + "Move the old pump.\n\n");
    desk.write("tgt", targets + "Sika li zuma alun.\n\n");
    desk
}

#[test]
fn alignment_finds_the_dictionary_the_word_order_and_the_terms() {
    let desk = with_corpus();
    let links = desk.run("align --src src --tgt tgt --probabilities p.json", &[]).ok();
    assert!(links.ends_with("\n0-0 1-1 2-3 3-2 3-3\n\n"), "{links}");
    assert_eq!(links.lines().count(), 202);
    let found: serde_json::Value = serde_json::from_str(&read(desk.path("p.json"))).unwrap();
    for [word, translation] in NOUNS[..5].iter().chain(&ADJECTIVES) {
        assert!(found["lexical"][word][translation].as_f64() > Some(0.9), "{word}");
        assert!(found["fertility"][word][1].as_f64() > Some(0.9), "{word}");
    }
    assert!(found["distortion"]["-1"].as_f64() > found["distortion"]["-2"].as_f64());

    let json = desk.run("align --src src --tgt tgt --json", &[]).ok();
    assert!(json.lines().nth(200).unwrap().contains(r#"{"source":[9,12],"target":[13,17]}"#));
    desk.run("align --src src --tgt tgt --from en --to eo --terms -o terms.tsv", &[]).ok();
    let terms = read(desk.path("terms.tsv"));
    assert!(
        NOUNS.iter().all(|[word, other]| terms.contains(&format!("\n{word}\t{other}\t"))),
        "{terms}"
    );
    assert!(["\nthe", "the\t", "\ndrive\t"].iter().all(|part| !terms.contains(part)), "{terms}");
    let glossary = postedit::formats::read_glossary(&desk.path("terms.tsv"), "en", "eo", None);
    assert_eq!(glossary.unwrap().terms().len(), terms.lines().count() - 1);
    desk.run("align src", &[]).fails_with(&["src holds one language"]);
}

#[test]
fn a_translator_learns_words_and_order_and_keeps_tags_and_names() {
    let desk = with_corpus();
    let train = |folder: &str| {
        desk.run(
            &format!(
                "train translator --arch phrase --src src --ref tgt --from en --to eo -o {folder}"
            ),
            &[],
        )
    };
    train("model").ok();
    let [sources, targets] = corpus(30, 2);
    desk.write("new", sources + "Clean the <b>big</b> tank and the Xerox.\n");
    let out = desk.run("translate new --model model", &[]).ok();
    assert_eq!(out, targets + "Lava li dano <b>gron</b> ke li Xerox.\n");

    train("again").ok();
    for file in ["phrase.json", "tables.safetensors"] {
        let bytes = |folder| std::fs::read(desk.path(folder).join(file)).unwrap();
        assert!(bytes("model") == bytes("again"), "{file}");
    }
    for folder in [".", "model"] {
        train(folder).fails_with(&["exists already"]);
    }
    train("x --epochs 2").fails_with(&["--arch phrase"]);
    for (options, cause) in [
        ("translate new --to de", "only for en to eo"),
        ("translate new --sample", "--beam"),
        ("translate new --context 1", "--context"),
        ("translate new --n-best 2", "phrase-based"),
        ("edit --src src --mt tgt", "not an editor"),
    ] {
        desk.run(&format!("{options} --model model"), &[]).fails_with(&[cause]);
    }
    let settings = read(desk.path("again/phrase.json"));
    desk.write("again/phrase.json", settings.replace("\"version\": 1", "\"version\": 2"));
    desk.run("translate new --model again", &[]).fails_with(&["version 2"]);
    desk.write("model/tables.safetensors", "cut");
    desk.run("translate new --model model", &[]).fails_with(&["tables.safetensors is damaged"]);
}

#[test]
fn an_editor_repairs_by_the_source_and_leaves_other_bytes() {
    // The engine calls valves and hoses alike, so only the source can tell which is wrong.
    let spoil = |text: &str| text.replace("kelo", "biru").replace("Lava", "Lavu");
    let desk = with_corpus();
    desk.write("mt", spoil(&read(desk.path("tgt"))));
    let train = |files: &str| {
        desk.run(
            &format!("train editor --arch phrase {files} --from en --to eo -o model --json"),
            &[],
        )
    };
    assert_eq!(train("--src src --mt mt --pe tgt").json()["has_gain"], true);
    desk.write("new", "Clean the valve.\nMove the hose.\nCheck the <b>pump</b> m².\n");
    let drafts = "Lavu  li biru.\nSika li biru.\nProva li <b>zuma</b>\u{a0}m².\n";
    desk.write("drafts", drafts);
    let edit = |options: &str| {
        desk.run(&format!("edit --src new --mt drafts --model model{options}"), &[]).ok()
    };
    assert_eq!(edit(""), drafts.replace("Lavu  li biru", "Lava  li kelo"));
    assert_eq!(edit(" --margin 1000"), drafts);

    // Perfect drafts leave nothing to gain.
    std::fs::remove_dir_all(desk.path("model")).unwrap();
    let ran = train("--src src --mt tgt --pe tgt");
    assert!(
        ran.err.contains("changes nothing")
            && read(desk.path("model/phrase.json")).contains("\"margin\": null")
    );
    assert_eq!(edit(""), drafts);
    std::fs::remove_dir_all(desk.path("model")).unwrap();
    train("--src new --mt drafts --pe drafts").fails_with(&["too few"]);
}
