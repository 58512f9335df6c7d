use super::*;
use crate::text::{CodeKind, Term};

fn sentences(language: &str, text: &str) -> Vec<String> {
    let markup = Markup::from(text);
    let passage = Passage::new(&markup, &Glossary::default(), Language::new(language));
    passage.sentences().into_iter().map(|range| text[range].to_owned()).collect()
}

fn protected(text: &str) -> Vec<String> {
    let glossary = Glossary::new(vec![Term::do_not_translate("Blue Sky")]).unwrap();
    let markup = Markup::from(text);
    Passage::new(&markup, &glossary, Language::default())
        .spans
        .into_iter()
        .map(|span| text[span.range].to_owned())
        .collect()
}

#[test]
fn splits_at_sentence_ends_only() {
    for (language, marked) in [
        ("en", "The pump stopped. |Dr. Lee checked valve no. 4. |Nobody was hurt."),
        (
            "en",
            "J. R. Smith joined the U.S. Army at 5 p.m. on Jan. 3. |He chose plan B. |The rest, e.g. This, failed.",
        ),
        (
            "en",
            "\"Why?\" she asked. |\"It costs 3.50.\"  |I said no. |Then see example.com/a.B today!",
        ),
        ("de", "Am 3. Oktober kam z. B. Prof. Wolf. |Er wurde 40. |Das war ca. 5 Tage später."),
        ("fr", "M. Petit est là. |Il attend !"),
        ("ru", "Он жил на ул. Мира. |Там тихо."),
        ("zh", "泵停了。|没有人受伤！|真的吗？"),
        ("ja", "「止まった。」と彼は言った。|怪我はない。"),
        ("ko", "펌프가 멈췄다. |아무도 다치지 않았다."),
        ("ar", "هل توقفت المضخة؟ |لم يصب أحد."),
        ("hi", "पंप रुक गया। |कोई घायल नहीं हुआ।"),
    ] {
        assert_eq!(
            sentences(language, &marked.replace('|', "")),
            marked.split('|').map(str::trim).collect::<Vec<_>>()
        );
    }
}

#[test]
fn splits_long_paragraphs_throughout() {
    assert_eq!(
        sentences("en", &"Dr. Lee saw no. 4 stop. ".repeat(500)),
        ["Dr. Lee saw no. 4 stop."; 500]
    );
}

#[test]
fn joins_wrapped_lines_and_keeps_real_ones() {
    assert_eq!(
        sentences("en", "<p>Your parcel has\n\tnot arrived.</p>"),
        ["Your parcel has\n\tnot arrived."]
    );
    assert_eq!(
        sentences("en", "I gave it to\r\nMaria.\r\nThanks"),
        ["I gave it to\r\nMaria.", "Thanks"]
    );
    assert_eq!(
        sentences("en", "SHIPPING AND RETURNS\n \nCONTACT US"),
        ["SHIPPING AND RETURNS", "CONTACT US"]
    );
    assert_eq!(
        sentences("en", "Fruit\nred apples\n- pears\n2. Plums\tripe"),
        ["Fruit", "red apples", "pears", "Plums", "ripe"]
    );
    assert_eq!(sentences("en", "<li>One</li><li>Two<br>Three</li>"), ["One", "Two", "Three"]);
    assert_eq!(sentences("en", "One.<p title='café'>Two.</p>"), ["One.", "Two."]);
}

#[test]
fn leaves_out_what_needs_no_translation() {
    for text in [
        "",
        "   ",
        "***",
        "—",
        "407",
        "5520-8841-0093",
        "ZX-42",
        "%s: %d",
        "<b>{name}</b> 🚀",
        "https://a.example/b",
    ] {
        assert_eq!(sentences("en", text), [""; 0], "{text}");
    }
    assert_eq!(
        sentences("en", "We shipped it. 🚀 Please update tonight 👩🏽‍💻"),
        ["We shipped it.", "Please update tonight"]
    );
    assert_eq!(sentences("en", "%s: cannot open %s: %s\n"), ["cannot open %s:"]);
    assert_eq!(
        sentences("en", "<i><b>Save</b> it.</i> <u>Then go.</u>"),
        ["<b>Save</b> it.", "Then go."]
    );
}

#[test]
fn finds_protected_spans() {
    for marked in [
        "|%1$s| moved |%2$d| files, |100%%| done at |%H:%M| by |%(user)s|, |%@|, |%1| and |%name%|",
        "Invoice |{{order.id}}| is due on |{date}|, |{0:>5}|, |{}|, |${total}| or |{n, number, integer}|.",
        "|<a href=\"/p?a=1&amp;b=>\">|Tom |&amp;| Co|</a>| runs |<code>rm <b>x</b></code>||<br/>|",
        "See |https://a.example/x_(y)?q=1|, (|www.example.org/a|) or |jo.b+x@example.org|.",
        "Open |/etc/hosts|, |~/notes.txt| or |C:\\Users\\Jo\\a.txt|. Pass |--dry-run| or |max_size|.",
        "Use |Blue Sky|, |`ls -l`| and |[|the guide|](guide.md)| [sic] |🇩🇪| |1️⃣|",
        "You have |{n, plural, one {# file} other {# files}}| left",
        "请访问|https://a.example/b|。谢谢",
        "50% of a 100%ige and/or/not mix--maybe costs $5 if a < b > c, see #3",
    ] {
        assert_eq!(
            protected(&marked.replace('|', "")),
            marked.split('|').skip(1).step_by(2).collect::<Vec<_>>()
        );
    }
}

#[test]
fn sentences_and_halves_never_cut_a_span() {
    let pieces = [
        "Word",
        " ",
        " ",
        ". ",
        ", ",
        "\n",
        "\r\n",
        "\t",
        "<b>",
        "</b>",
        "<p>",
        "<p é>",
        "<br é>",
        "&",
        "<br>",
        "%s",
        "%%",
        "5",
        "{",
        "}",
        "#",
        "文。",
        "👩🏽‍💻",
        "&amp;",
        "&eacute;",
        "{n, plural, one {",
        "<code>",
        "</code>",
        "**",
        "[",
        "](a)",
        "é",
        "- ",
        "www.a",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let mut markup = Markup::default();
        for _ in 0..random.usize(..20) {
            match random.usize(..30) {
                kind @ 0..3 => markup.push_code(
                    "<x {. }/>",
                    [CodeKind::Open, CodeKind::Close, CodeKind::Standalone][kind],
                ),
                _ => markup.push_text(pieces[random.usize(..pieces.len())]),
            }
        }
        let passage = Passage::new(&markup, &Glossary::default(), Language::new("en"));
        assert!(passage.spans.is_sorted_by(|a, b| a.range.end <= b.range.start), "{markup:?}");
        let sentences = passage.sentences();
        assert!(sentences.is_sorted_by(|a, b| a.end <= b.start), "{markup:?}");
        let halves =
            sentences.iter().filter_map(|sentence| passage.halve(sentence, false)).flatten();
        for edge in halves.chain(sentences.clone()).flat_map(|range| [range.start, range.end]) {
            assert!(
                passage.spans.iter().all(|span| edge <= span.range.start || edge >= span.range.end),
                "{markup:?}"
            );
            assert!(!markup.touches_code(&(edge..edge)), "{markup:?}");
        }
    }
}
