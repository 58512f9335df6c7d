//! `augment`, on a tiny model and on invented word lists.

use postedit::tasks::augment::{Filter, triplets};
use postedit::text::{Flag, FlagKind, Markup, Outcome};

use crate::support::{Desk, read, tiny};

#[test]
fn synthetic_files_line_up_and_hold_what_translate_gives() {
    let desk = Desk::new();
    desk.write("en", "The gate is open.\n\nIt rains.\nNo reference.\n");
    desk.write("de", "Das Tor ist offen.\nNichts.\nEs\tregnet.\n\n");
    let run = |words: &str| {
        let options = "--from en --to de --raw --min-tokens 4 --max-tokens 6 --model";
        desk.run(&format!("{words} {options}"), &[&tiny("t5")])
    };
    let file = |name: &str| read(desk.path(name));
    run("augment triplets --src en --tgt de -o out").ok();
    assert_eq!(file("out.src"), "The gate is open.\nIt rains.\n");
    assert_eq!(file("out.pe"), "Das Tor ist offen.\nEs regnet.\n");
    assert_eq!(file("out.mt"), run("translate out.src").ok());

    run("augment back-translate out.src --tag <BT> --temperature 3 --seed 5 -o back").ok();
    let sampled = run("translate out.src --temperature 3 --seed 5").ok();
    let tagged: Vec<_> = sampled.lines().map(|line| format!("<BT> {line}\n")).collect();
    assert_eq!((file("back.src"), file("back.tgt")), (tagged.concat(), file("out.src")));

    run("augment back-translate out.src -o out").fails_with(&["out.src is an input"]);
    run("augment triplets --src en --tgt out.pe -o x").fails_with(&["4 lines", "has 2"]);
    run("augment triplets --src en --tgt de --max-ter 0 -o x").fails_with(&["left out"]);
    assert!(!desk.path("x.src").exists());
}

#[test]
fn distant_and_flagged_drafts_can_be_left_out() {
    let kept = |filter| {
        let pairs = ["a b c d", "a b c x", "a x x x", "a b c d !"]
            .map(|src| (src.into(), "a b c d".into()));
        let copy = |source: &Markup| {
            let flag = Flag { kind: FlagKind::Addition, message: String::new() };
            let flags = Vec::from_iter(source.text.ends_with('!').then_some(flag));
            Outcome { target: source.clone(), flags, ..Outcome::default() }
        };
        let found =
            triplets(pairs.to_vec(), filter, |all| Ok::<_, ()>(all.iter().map(copy).collect()));
        found.unwrap().into_iter().map(|triplet| triplet.mt).collect::<Vec<_>>()
    };
    assert_eq!(kept(Filter::default()).len(), 4);
    assert_eq!(kept(Filter { drop_flagged: true, max_ter: Some(25.0) }), ["a b c d", "a b c x"]);
}

#[test]
fn noise_is_seeded_keeps_its_rate_and_spares_what_is_not_a_word() {
    const LINE: &str =
        "Öffne <b>alle</b> %d  Türen, {name} B52 https://example.org/door bitte!\n\n";
    let desk = Desk::new();
    desk.write("in", LINE.repeat(250));
    let noise = |options: &str| desk.run(&format!("augment noise in {options}"), &[]).ok();
    let blanked = "# <b>#</b> %d  #, {name} B52 https://example.org/door #!\n\n";
    assert_eq!(noise("--blanks 1 --blank-token #"), blanked.repeat(250));
    // Four standard deviations of 1,000 draws.
    assert!(noise("--blanks 0.2").matches('_').count().abs_diff(200) < 51);

    let typos = noise("--typos 1 --seed 1");
    assert_eq!(typos, noise("--typos 1 --seed 1"));
    assert_ne!(typos, noise("--typos 1 --seed 2"));
    for line in typos.lines().step_by(2) {
        assert!((1..=4).contains(&strsim::osa_distance(line, LINE.trim_end())), "{line}");
        assert!(!line.ends_with(" bitte!") && line.contains("{name} B52 https://example.org/door"));
    }
}

#[test]
fn every_kind_of_thesaurus_gives_the_same_synonyms() {
    let desk = Desk::new();
    desk.write("in", "Shut the BIG gate.\n");
    for thesaurus in [
        "# Sets\nshut;close (formal)\n\nlarge\tbig\n",
        "\u{feff}Words, 2026\r\nWord,Synonyms\r\n\"shut\", \"close\"\r\n,\r\nbig,large,\r\n",
        "shut => close\nbig, huge => large\ndoor => gate\n",
        "UTF-8\nshut|1\n(verb)|close|open (antonym)\nbig|2\n(adj)|large\n-|big|large\ndoor|1\n(noun)|gate\n",
    ] {
        desk.write("words", thesaurus);
        let run =
            |options: &str| desk.run(&format!("augment {options} in --thesaurus words"), &[]).ok();
        assert_eq!(run("substitute --rate 1"), "Close the LARGE gate.\n", "{thesaurus}");
        let inserted = run("noise --insertions 1");
        assert_eq!(
            inserted.replacen("Close ", "", 1).replacen("LARGE ", "", 1),
            "Shut the BIG gate.\n"
        );
        assert_eq!(inserted.split(' ').count(), 6);
    }
}

#[test]
fn neighbours_go_by_cosine() {
    // By Euclidean distance or dot product, `gate` would be nearest to `wall` or `tower`.
    const VECTORS: &str =
        "gate 1 0\nGate 1 0\n. . . 1 0\ndoor 9 1\nwall 0.9 0.5\ntower 20 20\nthe -1 0\n";
    let desk = Desk::new();
    desk.write("in", "The gate\n".repeat(40))
        .write("glove", VECTORS)
        .write("w2v", format!("7 2\n{VECTORS}"));
    let found = |options: &str| {
        let out =
            desk.run(&format!("augment substitute in --rate 1 --vectors {options}"), &[]).ok();
        let lines: std::collections::BTreeSet<_> = out.lines().collect();
        Vec::from_iter(lines).join(", ")
    };
    assert_eq!(found("glove --neighbours 1"), "The door");
    assert_eq!(found("w2v --min-similarity 0.8"), "The door, The wall");
    assert_eq!(found("w2v --max-vectors 2"), "The gate");
}

#[test]
fn low_tf_idf_words_are_replaced_and_key_words_stay() {
    let desk = Desk::new();
    let nouns = ["pump", "valve", "hose", "tank", "seal", "pipe"];
    desk.write("in", nouns.map(|noun| format!("check the {noun}\n")).concat());
    let out = desk.run("augment substitute in --tf-idf --rate 0.7", &[]).ok();
    for (line, noun) in out.lines().zip(nouns) {
        let words: Vec<_> = line.split(' ').collect();
        assert!(words[0] != "check" && words[1] != "the" && words[2] == noun, "{out}");
    }
    assert_eq!(out.lines().count(), 6);
}

#[test]
fn bad_options_and_word_lists_are_named() {
    let desk = Desk::new();
    desk.write("in", "a b\n").write("short", "a 1 2\nb 1\n").write("nan", "a 1 NaN\n");
    for (options, parts) in [
        ("noise in", &["--typos"][..]),
        ("noise in --typos 5", &["from 0 to 1"]),
        ("noise in --insertions 0.1", &["--thesaurus"]),
        ("noise in --typos 0.1 -o in", &["in is an input"]),
        ("substitute in", &["--thesaurus"]),
        ("substitute --tf-idf", &["name a file"]),
        ("substitute in --thesaurus in", &["in: no line has synonyms"]),
        ("substitute in --vectors short", &["short, line 2", "has 1 numbers"]),
        ("substitute in --vectors nan", &["nan, line 1"]),
    ] {
        desk.run(&format!("augment {options}"), &[]).fails_with(parts);
    }
}
