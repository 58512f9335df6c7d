use postedit::formats::read_pairs;
use postedit::jobs::{Job, Mode};

use crate::support::{Sample, shout};

const MEMORY: &str = r#"<tmx version="1.4"><header srclang="EN-US"/><body>
 <tu>
  <tuv xml:lang="fr-CA"><seg>un</seg></tuv>
  <tuv xml:lang="en-us"><seg>one</seg></tuv>
  <tuv xml:lang="de"><seg>eins</seg></tuv>
 </tu>
 <tu>
  <tuv xml:lang="en-us">
   <seg>two <ph>&lt;br></ph></seg>
  </tuv>
 </tu>
</body></tmx>"#;

#[test]
fn only_the_chosen_language_is_edited() {
    let done = Sample::new("a.tmx", MEMORY).to("fr").run(Mode::Edit, shout);
    assert_eq!(done.text(), MEMORY.replace("><seg>un", " changeid=\"MT!\"><seg>UN"));
    assert_eq!(Sample::new("a.tmx", done.text()).to("fr").review(&[(0, "un")]), MEMORY);
}

#[test]
fn a_missing_variant_is_laid_out_like_the_source() {
    let done = Sample::new("a.tmx", MEMORY).to("fr").run(Mode::Translate, shout);
    let added = "\n  </tuv>\n  <tuv xml:lang=\"fr-CA\" creationid=\"MT!\">\n   <seg>TWO <ph>&lt;br></ph></seg>\n  </tuv>";
    assert_eq!(done.text(), MEMORY.replace("\n  </tuv>", added));
}

#[test]
fn the_target_language_must_be_clear() {
    assert!(Sample::new("a.tmx", MEMORY).error().contains("(fr-CA, de); choose one with --to"));
    let spanish = Sample::new("a.tmx", MEMORY).to("es");
    assert!(Job::new(spanish.open(), Mode::Edit).is_err());
    assert_eq!(spanish.run(Mode::Translate, shout).summary.segments, 2);
}

#[test]
fn pairs_leave_out_untranslated_units() {
    let sample = Sample::new("a.tmx", MEMORY).to("de");
    assert_eq!(read_pairs(&sample.path, &sample.options).unwrap(), [("one".into(), "eins".into())]);
}

#[test]
fn only_a_source_language_that_the_file_names_can_be_chosen() {
    let german = |file: &str| {
        Sample::new("a.tmx", file).to("en").with(|options| options.from = Some("de".into()))
    };
    assert!(german(MEMORY).error().contains("--from de contradicts"));
    assert_eq!(german(&MEMORY.replace("<tu>", "<tu srclang='de'>")).sources(), ["eins"]);
}
