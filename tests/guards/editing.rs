//! An edit changes what the model changed, and never makes a draft worse.

use postedit::text::FlagKind::{self, *};

use crate::support::*;

#[track_caller]
fn assert_edits(
    source: &str,
    draft: &str,
    change: (&'static str, &'static str),
    target: &str,
    flags: &[FlagKind],
) {
    let mut editor = editor(move |draft| draft.replace(change.0, change.1));
    let outcome = editor.edit(&[(coded(source), coded(draft))], &mut |_| {}).unwrap().remove(0);
    assert_eq!(summary(&outcome), (target, flags.to_vec()), "{:?}", outcome.flags);
    assert_eq!(outcome.target, coded(target));
}

#[test]
fn untouched_bytes_stay() {
    let draft = " Kovač  hat 90\u{a0}m² 👩🏽‍💻 “frei”\r\n";
    assert_edits("Kovač has 90 m² free", draft, ("x", "y"), draft, &[]);
    assert_edits(
        "Kovač has 90 m² free",
        draft,
        ("hat", "hatte"),
        &draft.replace("hat", "hatte"),
        &[],
    );
    assert_edits("请打开文件。", "ファイルを閉じる！", ("閉じる", "開く"), "ファイルを開く！", &[]);
    assert_edits("I am not going", "من می\u{200c}روم", ("می", "نمی"), "من نمی\u{200c}روم", &[]);
}

#[test]
fn edits_land_on_the_right_side_of_tags() {
    let (source, draft) = ("See the ⟦1⟧house⟦/1⟧ of {name}", "Sieh das ⟦1⟧Haus⟦/1⟧ von {name}");
    for (change, target) in [
        (("Haus", "Heim"), "Sieh das ⟦1⟧Heim⟦/1⟧ von {name}"),
        (("das Haus", "des Hauses"), "Sieh des ⟦1⟧Hauses⟦/1⟧ von {name}"),
        (("Haus", "TraumHaus"), "Sieh das ⟦1⟧TraumHaus⟦/1⟧ von {name}"),
        (("Haus", "alte Haus,"), "Sieh das alte ⟦1⟧Haus⟦/1⟧, von {name}"),
    ] {
        assert_edits(source, draft, change, target, &[]);
    }
    for change in [("Haus ", ""), (" X1", ""), ("von", "X1 von"), ("X1", "X2"), ("von", "%s")] {
        assert_edits(source, draft, change, draft, &[EditRejected]);
    }
}

#[test]
fn an_edit_is_rejected_only_for_what_it_makes_worse() {
    let source = "It has 40 rooms and 25 doors.";
    assert_edits(
        source,
        "Es hat 40 Zimmer und 25 Türen.",
        ("40", "400"),
        "Es hat 40 Zimmer und 25 Türen.",
        &[EditRejected],
    );
    assert_edits(
        source,
        "Es hat 40 Zimmer und 25 Türen.",
        ("hat", "hat 17"),
        "Es hat 40 Zimmer und 25 Türen.",
        &[EditRejected],
    );
    assert_edits(
        source,
        "Er hat 41 Zimmer und 25 Türen.",
        ("Er", "Es"),
        "Es hat 41 Zimmer und 25 Türen.",
        &[Numbers],
    );
    assert_edits(
        source,
        "Es hat 41 Zimmer und 25 Türen.",
        ("41", "40"),
        "Es hat 40 Zimmer und 25 Türen.",
        &[],
    );
    assert_edits(
        "Open it",
        "Mach auf",
        ("auf", "auf und zu und zu und zu"),
        "Mach auf",
        &[EditRejected],
    );
    assert_edits("Open %s", "Mach auf", ("Mach", "Mache"), "Mache auf", &[Markup]);
}

#[test]
fn unknown_characters_are_completed_or_the_edit_is_rejected() {
    assert_edits("The change", "Die Wende", ("Wende", "Änderung"), "Die Änderung", &[]);
    assert_edits("Ask Kovač", "Frag ihn", ("ihn", "Kovač"), "Frag Kovač", &[]);
    assert_edits("Ask him", "Frag ihn", ("ihn", "Kovač"), "Frag ihn", &[EditRejected]);
    assert_edits(
        "Ask Kovač",
        "Frag Kovač",
        ("Kova\u{fffd}", "Kova"),
        "Frag Kovač",
        &[EditRejected],
    );
}

#[test]
fn segments_are_split_only_where_both_sides_align() {
    let source =
        "It rained. We left at 9. The long road through the hills was closed for the whole winter.";
    let draft = "Es regnete, und wir gingen um 9 Uhr.\nDie lange Straße durch die Hügel war den ganzen Winter gesperrt.";
    let mut editor = editor(|draft| draft.replace("gingen", "fuhren"));
    assert_eq!(
        summary(&editor.edit_text(source, draft).unwrap()),
        (draft.replace("gingen", "fuhren").as_str(), vec![])
    );
    let sources: Vec<_> = editor.model.pairs.iter().map(|pair| pair.0.as_str()).collect();
    assert_eq!(sources, [&source[..24], &source[25..]]);
    assert_edits(
        source,
        "Wir gingen um 9 Uhr.",
        ("gingen", "fuhren"),
        "Wir gingen um 9 Uhr.",
        &[Omission, Unaligned],
    );
}

#[test]
fn a_sentence_too_long_for_the_editor_is_kept_and_flagged() {
    let long: String = (0..200).map(|index| format!(" word{index}")).collect();
    assert_edits(
        &format!("Say{long}"),
        &format!("Sag{long}"),
        ("Sag", "Sage"),
        &format!("Sag{long}"),
        &[Unaligned],
    );
}

#[test]
fn codes_survive_an_editor_that_scrambles() {
    let mut random = fastrand::Rng::with_seed(5);
    let segments: Vec<_> = (0..3000)
        .map(|_| random_segment(&mut random))
        .map(|draft| (draft.clone(), draft))
        .collect();
    let rewrites: [fn(&str) -> String; 3] =
        [scramble, faithful, |draft| draft.replace("other ", "").replace("Word", "A word")];
    let mut changed = 0;
    for rewrite in rewrites {
        for ((_, draft), outcome) in
            segments.iter().zip(editor(rewrite).edit(&segments, &mut |_| {}).unwrap())
        {
            let target = &outcome.target;
            assert!(
                draft
                    .parts()
                    .filter(|part| part.1.is_some())
                    .eq(target.parts().filter(|part| part.1.is_some()))
            );
            for kept in ["\u{fffd}", "\n", "{a}", "<b>", "👩🏽‍💻"] {
                assert_eq!(
                    draft.text.matches(kept).count(),
                    target.text.matches(kept).count(),
                    "{draft:?} became {target:?}"
                );
            }
            changed += usize::from(target != draft);
        }
    }
    assert!(changed > 1000, "{changed}");
}

#[test]
fn an_edit_may_not_leave_a_tag_on_other_words() {
    let source = "To delete a ⟦1⟧color stop⟦/1⟧, drag it.";
    let draft = "Löschen einer ⟦1⟧Farbe stoppen⟦/1⟧, ziehen Sie ihn.";
    let change = ("Löschen einer Farbe stoppen", "Um einen Farbstoppen zu löschen");
    assert_edits(source, draft, change, draft, &[EditRejected]);
    let (old, new) = ("Farbe stoppen", "Farbmarke");
    assert_edits(source, draft, (old, new), &draft.replace(old, new), &[]);
}
