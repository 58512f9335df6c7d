use postedit::jobs::Mode;
use postedit::text::CodeKind::{Close, Open, Standalone};
use postedit::text::Markup;

use crate::support::{Sample, map_text, shout};

const REVIEW: &str = r#"state="needs-review-translation""#;

fn version1(units: &str) -> String {
    format!(
        r#"<xliff version="1.2"><file source-language="en" target-language="de-DE"><body>{units}</body></file></xliff>"#
    )
}

fn version2(units: &str) -> String {
    format!(r#"<xliff version="2.0" srcLang="en" trgLang="de"><file id="f">{units}</file></xliff>"#)
}

fn unit(content: &str) -> String {
    version1(&format!("<trans-unit id='1'>{content}</trans-unit>"))
}

fn shouted(file: &str, mode: Mode) -> String {
    Sample::new("a.xlf", file).run(mode, shout).text().to_owned()
}

#[test]
fn a_missing_target_gets_the_prefix_and_indentation_of_its_source() {
    let file = "<x:xliff xmlns:x='u'><x:file source-language='en'>\r\n\t<x:trans-unit id='1'>\r\n\t\t\
                <x:source>a &amp; b</x:source>\r\n\t\t<x:alt-trans><x:target>c</x:target></x:alt-trans>\
                </x:trans-unit></x:file></x:xliff>";
    let done = Sample::new("a.xlf", file).to("de").run(Mode::Translate, shout);
    let target = format!("</x:source>\r\n\t\t<x:target {REVIEW}>A &amp; B</x:target>");
    let expected =
        file.replace("</x:source>", &target).replace("'en'", "'en' target-language=\"de\"");
    assert_eq!(done.text(), expected);
    assert_eq!(done.records[0].line, 3);
}

#[test]
fn each_mode_takes_its_own_units_and_none_takes_locked_ones() {
    let file = version1(
        r#"<trans-unit id="empty"><source>a</source><target/></trans-unit>
        <trans-unit id="full"><source>b</source><target>x</target></trans-unit>
        <trans-unit id="3" approved="yes"><source>c</source><target>x</target></trans-unit>
        <trans-unit id="4"><source>d</source><target state="final">x</target></trans-unit>
        <trans-unit id="5" mq:locked="locked"><source>e</source></trans-unit>
        <group translate="no"><trans-unit id="6"><source>f</source></trans-unit>
        <trans-unit id="excepted" translate="yes"><source>g</source></trans-unit></group>"#,
    );
    let ids = |mode| {
        let records = Sample::new("a.xlf", &file).run(mode, shout).records;
        records.into_iter().map(|record| record.id).collect::<Vec<_>>()
    };
    assert_eq!(ids(Mode::Translate), ["empty", "excepted"]);
    assert_eq!(ids(Mode::Edit), ["full"]);
    assert_eq!(ids(Mode::Overwrite), ["empty", "full", "excepted"]);
}

#[test]
fn inline_elements_are_codes_with_their_native_content() {
    let source = r#"<g id="1">a<bpt id="2">&lt;b></bpt>b<ept id="2">&lt;/b></ept></g><ph>%s</ph><bx id="3"/><mrk mtype="protected">c</mrk>"#;
    let done = Sample::new("a.xlf", unit(&format!("<source>{source}</source>")))
        .run(Mode::Translate, shout);
    let kinds: Vec<_> = done.records[0].source.codes.iter().map(|code| code.kind).collect();
    assert_eq!(kinds, [Open, Open, Close, Close, Standalone, Standalone, Standalone]);
    assert!(done.text().contains(&source.replace(">a<", ">A<").replace(">b<", ">B<")));
}

#[test]
fn an_edit_keeps_the_escapes_around_it() {
    let edit = |target: &str| {
        let sample = Sample::new(
            "a.xlf",
            unit(&format!("<source>s</source><target state='new'>{target}</target>")),
        );
        let done =
            sample.run(Mode::Edit, |segment| map_text(segment, |text| text.replace("old", "new")));
        let expected =
            format!("<source>s</source><target state='needs-review-translation'>{target}</target>");
        assert_eq!(done.text(), unit(&expected.replace("old", "new")));
    };
    edit("&quot;old\" &#233;é > &gt;\r\n&#13;&apos;");
    edit("<![CDATA[<b>old</b> & co]]>");
}

#[test]
fn any_output_stays_well_formed() {
    let file = format!(
        "<?xml version='1.0' encoding='ISO-8859-1'?>{}",
        unit("<source><g id='1'>a</g></source>")
    );
    let done = Sample::new("a.xlf", file).run(Mode::Translate, |_| {
        let mut target = Markup::from("„\u{1}]]>");
        target.push_code("</g>", Close);
        target.push_code("<script>", Open);
        target
    });
    assert!(
        done.text().contains(">&#x201E;]]&gt;&lt;script&gt;<g id='1'></g></target>"),
        "{}",
        done.text()
    );
    assert_eq!(done.summary.flagged, 1);
}

#[test]
fn segments_are_translated_inside_a_copy_of_the_segmentation() {
    let segments =
        r#"<g id="1"><mrk mtype="seg" mid="1">a</mrk> <mrk mtype="seg" mid="2">b</mrk></g>"#;
    let states = r#"<sdl:seg-defs><sdl:seg id="1"/><sdl:seg id="2" locked="true"/></sdl:seg-defs>"#;
    let sources = format!("<source>a b</source><seg-source>{segments}</seg-source>");
    let target = segments.replace(">a<", ">A<");
    let marked = states.replace(r#"id="1""#, r#"id="1" conf="Draft" origin="mt""#);
    assert_eq!(
        shouted(&unit(&format!("{sources}{states}")), Mode::Translate),
        unit(&format!("{sources}<target>{target}</target>{marked}"))
    );
}

#[test]
fn segments_are_matched_by_their_ids() {
    let mark = |id, text| format!(r#"<mrk mtype="seg" mid="{id}">{text}</mrk>"#);
    let sources =
        format!("<seg-source>{} {} {}</seg-source>", mark(1, "a"), mark(2, "b"), mark(3, "c"));
    let file =
        unit(&format!(r#"{sources}<target><mrk mtype="seg" mid="2"/> {}</target>"#, mark(1, "x")));
    let target =
        format!("<target {REVIEW}>{} {} {}</target>", mark(2, "B"), mark(3, "C"), mark(1, "x"));
    assert_eq!(shouted(&file, Mode::Translate), unit(&format!("{sources}{target}")));
}

#[test]
fn version_2_keeps_states_on_segments_and_protects_marked_spans() {
    let units = r#"<unit id="u"><segment><source>a <sm id="m" translate="no"/>b<em startRef="m"/></source></segment>
        <ignorable><source> </source></ignorable>
        <segment state="final"><source>c</source></segment></unit>"#;
    let expected = units
        .replace("<segment>", r#"<segment state="translated" subState="postedit:needs-review">"#)
        .replace(
            "/></source>",
            r#"/></source><target>A <sm id="m" translate="no"/>b<em startRef="m"/></target>"#,
        );
    assert_eq!(shouted(&version2(units), Mode::Translate), version2(&expected));
}

#[test]
fn a_review_changes_the_state_of_an_unchanged_target() {
    let file = unit("<source>a</source><target state='translated'>&#120;</target>");
    assert_eq!(
        Sample::new("a.xlf", &file).review(&[(0, "x")]),
        file.replace("translated", "signed-off")
    );
    let file = version2(
        "<unit><segment subState='a:b'><source>a</source><target>x</target></segment></unit>",
    );
    let expected = file.replace(" subState='a:b'", " state=\"reviewed\"").replace(">x<", ">y<");
    assert_eq!(Sample::new("a.xlf", &file).review(&[(0, "y")]), expected);
}

#[test]
fn flags_may_not_contradict_the_file() {
    let sample = |to| Sample::new("a.xlf", unit("<source>a</source>")).to(to);
    assert_eq!(sample("de").open().languages().target.as_deref(), Some("de-DE"));
    assert_eq!(
        sample("fr").error(),
        "a.xlf: --to fr contradicts the file, whose target language is de-DE"
    );
}

#[test]
fn entities_depth_and_broken_markup_are_refused() {
    let error = |file: String| Sample::new("a.xlf", file).error();
    let entity = r#"<!DOCTYPE xliff [<!ENTITY e SYSTEM "secret.txt">]>"#;
    assert!(
        error(format!("{entity}{}", unit("<source>&e;</source>"))).contains("declares entities")
    );
    assert!(error(unit(&"<g>".repeat(100_000))).contains("nested more than 256"));
    assert_eq!(error(unit("\n<source>&nbsp;</source>")), "a.xlf, line 2: XML has no entity &nbsp;");
    assert!(error(unit("\n\n<source>a</target>")).starts_with("a.xlf, line 3: "));
    assert!(error(unit("<source>a</source>").replace("</xliff>", "")).contains("ends before"));
}

#[test]
fn a_copy_of_the_source_is_an_empty_target_if_its_state_says_so() {
    let trados = |status| {
        let text = r#"<mrk mtype="seg" mid="1">a</mrk>"#;
        unit(&format!(
            "<seg-source>{text}</seg-source><target>{text}</target>\
             <sdl:seg-defs><sdl:seg id='1' {status}/></sdl:seg-defs>"
        ))
    };
    let segment = |state| {
        version2(&format!(
            "<unit id='1'><segment state='{state}'><source>a</source><target>a</target></segment></unit>"
        ))
    };
    for (file, is_empty) in [
        (unit("<source>a</source><target state='new'>a</target>"), true),
        (unit("<source>a</source><target state='needs-translation'>a</target>"), true),
        (unit("<source>a</source><target state='needs-translation'>b</target>"), false),
        (unit("<source>a</source><target>a</target>"), false),
        (segment("initial"), true),
        (segment("translated"), false),
        (trados(""), true),
        (trados("conf='Translated'"), false),
    ] {
        assert_eq!(shouted(&file, Mode::Translate).contains(">A</"), is_empty, "{file}");
        assert_eq!(shouted(&file, Mode::Edit) == file, is_empty, "{file}");
    }
}
