//! Seeded damage to each format. A file is refused, or else it survives.

use std::fs;

use postedit::formats::Document;
use postedit::jobs::{Mode, Segment};

use crate::support::{Each, Sample, map_text, run};

const SAMPLES: [(&str, &str); 9] = [
    ("a.txt", "one\r\n\ntwo é\n"),
    (
        "a.xlf",
        "<xliff><file source-language='en'><trans-unit id='1'><source>a&amp;<x/></source><target/></trans-unit>\n\
         <trans-unit><source>b</source><seg-source><mrk mtype='seg' mid='1'>é</mrk><mrk mtype='seg' mid='2'><g>b</g></mrk></seg-source>\
         <target><mrk mtype='seg' mid='2'><![CDATA[c]]></mrk></target></trans-unit></file></xliff>",
    ),
    (
        "b.xlf",
        "<xliff srcLang='en'><unit><segment state='initial'><source><pc>a</pc><sm id='1' translate='no'/>é\
         <em startRef='1'/></source></segment></unit></xliff>",
    ),
    (
        "a.tmx",
        "<tmx><header srclang='en'/><tu>\n<tuv lang='en'><seg>é<ph>b</ph></seg></tuv></tu></tmx>",
    ),
    (
        "a.po",
        "#, fuzzy\nmsgid \"a\\n\"\nmsgstr \"é\"\n\nmsgid \"b\"\nmsgid_plural \"c\"\nmsgstr[0] \"\"\n\"\"\n",
    ),
    ("a.srt", "1\n0:01,0 --> 0:02,0\n- <i>é\n- b</i>\n\n2\n0:03,0 --> 0:04,0\nc\nd\n"),
    ("a.vtt", "WEBVTT\n\n0:01.0 --> 0:02.0\n<v A>é &amp;\nb\n\nx\n0:03.0 --> 0:04.0\nc\n"),
    ("a.csv", "id,source,target\n1,\"é\n\"\"\",x\n\n2,b\n"),
    ("a.jsonl", "{\"src\":\"é\\n\",\"mt\":\"\\u00e9\"}\n{\"src\":\"b\"}\n"),
];
const PIECES: [&str; 16] = [
    "<", ">", "\"", "\n", "\r", "\r\n", "\\", "&", ",", "\t", " ", "-->", "]]>", "語", "\u{FEFF}",
    "7",
];

#[test]
fn a_damaged_file_is_refused_or_keeps_its_bytes_and_its_structure() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut failures = Vec::new();
    for (name, text) in SAMPLES {
        let sample =
            Sample::new(name, "").to("de").with(|options| options.from = Some("en".into()));
        let mut accepted = 0;
        for round in 0..120 {
            let mut damaged: Vec<_> = text.chars().map(String::from).collect();
            for _ in 0..round % 3 {
                let at = random.usize(..damaged.len());
                damaged[at] = PIECES.get(random.usize(..20)).unwrap_or(&"").to_string();
            }
            let damaged = damaged.concat();
            fs::write(&sample.path, &damaged).unwrap();
            let Ok(document) = Document::open(Some(&sample.path), &sample.options) else {
                continue;
            };
            accepted += 1;
            assert_eq!(sample.review(&[]), damaged);
            let units = document.counts().unwrap().units;
            let noise: String = (0..6).filter_map(|_| random.choice(PIECES)).collect();
            let mut task =
                Each(|segment: &Segment| map_text(segment, |text| format!("x{noise}{text}")));
            let done = run(document, Mode::Overwrite, &mut task, &sample.out()).unwrap();
            let again = Document::open(Some(&sample.out()), &sample.options)
                .map(|again| again.counts().unwrap().units);
            if again.as_ref().ok() != Some(&units) {
                failures.push(format!("{damaged:?} became {:?}: {again:?}", done.text()));
            }
        }
        assert!(accepted > 40, "{name}");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
