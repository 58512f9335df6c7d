use unicode_normalization::UnicodeNormalization;

use super::*;
use crate::text::CodeKind;

/// What a SentencePiece model without Czech letters or emoji makes of a text.
fn seen(text: &str) -> String {
    let lossy = |character| match character {
        'č' | 'ř' | 'Š' | '\u{1F000}'.. => Some(UNKNOWN),
        '\u{200c}' | '\u{200d}' => Some(' '),
        '\u{ad}' => None,
        _ => Some(character),
    };
    text.nfkc()
        .filter_map(lossy)
        .collect::<String>()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn edited(original: &str, after: &str) -> Result<String, Refusal> {
    let original = Markup::from(original);
    Ok(apply(&original, &transfer(&original, &seen(&original.text), &seen(after))?).text)
}

#[test]
fn keeps_the_bytes_that_the_tokeniser_loses() {
    for (original, expected) in [
        ("  Es  sind 5\u{a0}m² frei…\t", "  Da  sind 6\u{a0}km² frei…\t"),
        ("Der Kovač kam.", "Die Kovačs kamen."),
        ("Das Ko\u{ad}mitee™ tagt", "Das Ko\u{ad}mitee™ tagte"),
        ("Cafe\u{301} zu", "Cafe\u{301}s zu"),
        ("خانه\u{200c}ها را دیدم", "کتاب\u{200c}ها را دیدم"),
        ("می\u{200c}روم", "نمی\u{200c}روم"),
        ("请打开文件，谢谢！", "请关闭文件，谢谢！"),
        ("ﾌｧｲﾙを開く", "ﾌｧｲﾙを閉じる"),
        ("파일을 여세요 👩🏽‍💻", "문서를 여세요 👩🏽‍💻"),
    ] {
        assert_eq!(edited(original, expected).as_deref(), Ok(expected));
    }
}

#[test]
fn moved_words_keep_their_spelling() {
    let expected = "Es kam gestern am Abend spät Dvořák mit 10³ Noten";
    assert_eq!(
        edited("10³ Dvořák kam gestern am Abend spät mit Noten", expected).as_deref(),
        Ok(expected)
    );
}

#[test]
fn does_not_lend_a_character_to_another_word() {
    assert_eq!(edited("Ein Škoda fuhr", "Ein český fuhr"), Err(Refusal::UnknownCharacter));
    assert_eq!(edited("Etwa m² frei", "Etwa 12 frei").as_deref(), Ok("Etwa 12 frei"));
}

#[test]
fn a_change_inside_an_expanded_character_replaces_it() {
    assert_eq!(edited("Warte… hier", "Warte. hier").as_deref(), Ok("Warte. hier"));
}

#[test]
fn codes_move_along_and_cannot_change() {
    let mut original = Markup::from("Siehe ");
    original.push_code("{name}", CodeKind::Standalone);
    original.push_text(" dort");
    let edits = transfer(&original, "Siehe {name} dort", "Sehen Sie {name} hier").unwrap();
    let result = apply(&original, &edits);
    assert_eq!(result.text, "Sehen Sie {name} hier");
    assert_eq!(&result.text[result.codes[0].range.clone()], "{name}");
    assert_eq!(
        transfer(&original, "Siehe {name} dort", "Siehe {Name} dort"),
        Err(Refusal::ProtectedSpan)
    );
}

#[test]
fn the_model_would_see_its_own_output_in_the_result() {
    let words = [
        "das",
        "Haus",
        "m²",
        "ﬁn",
        "Kovač",
        "Dvořák",
        "文",
        "…",
        ",",
        "e\u{301}",
        "ש",
        "Ko\u{ad}ma",
        "½",
    ];
    let gaps = [" ", " ", " ", "  ", "\u{a0}", "\n", ""];
    let mut random = fastrand::Rng::with_seed(2);
    let mut carried = 0;
    for _ in 0..3000 {
        let mut piece =
            |_| [words[random.usize(..words.len())], gaps[random.usize(..gaps.len())]].concat();
        let mut pieces: Vec<String> = (0..8).map(&mut piece).collect();
        let original = pieces.concat();
        pieces[3] = piece(0);
        pieces.swap(random.usize(..8), random.usize(..8));
        pieces.remove(random.usize(..8));
        if let Ok(result) = edited(&original, &pieces.concat()) {
            assert!(!result.contains(UNKNOWN));
            assert_eq!(seen(&result), seen(&pieces.concat()), "{original:?} became {result:?}");
            carried += 1;
        }
    }
    assert!(carried > 2400, "{carried}");
}
