//! Glossaries and rules.

use postedit::formats::{read_glossary, read_rules};
use postedit::text::{Markup, Term};

use crate::support::Sample;

fn terms(name: &str, file: &str) -> Result<Vec<Term>, String> {
    let glossary = read_glossary(&Sample::new(name, file).path, "en", "de", None);
    glossary.map(|glossary| glossary.terms().to_vec()).map_err(|error| error.to_string())
}

fn after_rules(name: &str, file: &str, source: &str, target: &str) -> Result<String, String> {
    let rules =
        read_rules(&Sample::new(name, file).path, None).map_err(|error| error.to_string())?;
    Ok(rules
        .iter()
        .fold(Markup::from(target), |text, rule| rule.apply(source, &text).unwrap_or(text))
        .text)
}

#[test]
fn glossary_tables_of_many_shapes_give_the_same_terms() {
    let expected = [
        Term::forbidden("pump", "Pumps"),
        Term::required("pump", "Pumpe"),
        Term::do_not_translate("Aqua"),
    ];
    for (name, file) in [
        (
            "g.csv",
            "source,target,type\npump,Pumps,forbidden\npump,Pumpe,\nAqua,,do-not-translate\n",
        ),
        ("g.txt", "pump\tPumps\tForbidden\n\npump\tPumpe\nAqua\t\tDNT\n"),
        (
            "g.csv",
            "Terms\r\nDE;FR;EN;Forbidden;Do not translate\r\nPumpe;pompe;pump;Pumps;\r\n;x;y;;\r\n;;Aqua;;yes\r\n",
        ),
    ] {
        assert_eq!(terms(name, file).unwrap(), expected, "{file}");
    }
}

#[test]
fn tbx_statuses_decide_the_kind_and_the_order() {
    let term = |text, status| {
        format!(
            "<tig><term>{text}</term><termNote type='administrativeStatus'>{status}</termNote></tig>"
        )
    };
    let german =
        [term("Pumps", "deprecatedTerm-admn-sts"), term("Pumpe", "preferredTerm-admn-sts")]
            .concat();
    let file = format!(
        "<martif><text><body><termEntry><langSet xml:lang='en-GB'>{}</langSet>\
         <langSet xml:lang='de'>{german}</langSet></termEntry></body></text></martif>",
        term("pump", "")
    );
    let expected = [Term::required("pump", "Pumpe"), Term::forbidden("pump", "Pumps")];
    assert_eq!(terms("g.tbx", &file).unwrap(), expected);
    assert!(
        terms("g.tbx", &file.replace("'de'", "'fr'"))
            .unwrap_err()
            .ends_with("no terms from en to de")
    );
}

#[test]
fn glossary_errors_name_the_line() {
    assert!(
        terms("g.csv", "source,target\na,b\nc,\n")
            .unwrap_err()
            .contains("line 3: the target term is empty")
    );
    assert!(terms("g.csv", "a,b,noun\n").unwrap_err().contains("line 1: 'noun' is not"));
    assert!(terms("g.csv", "en,fr\na,b\n").unwrap_err().contains("contradicts"));
}

#[test]
fn rules_apply_in_order_with_their_options() {
    let rules =
        "# House style\nHandy\tTelefon\n(\\d)%\t$1 %\tregex\ntelefon\tGerät\tignore-case\tdevice\n";
    assert_eq!(after_rules("r.tsv", rules, "phone", "Handy 5%").unwrap(), "Telefon 5 %");
    assert_eq!(after_rules("r.tsv", rules, "a device", "Handy").unwrap(), "Gerät");
    assert_eq!(after_rules("r.csv", "Replace;Find;Regex\nb;a+;yes\n", "", "aa").unwrap(), "b");
}

#[test]
fn rule_errors_name_the_line() {
    assert!(
        after_rules("r.tsv", "a\tb\n(\tc\tregex\n", "", "")
            .unwrap_err()
            .contains("r.tsv, line 2: ")
    );
    assert!(
        after_rules("r.tsv", "a\tb\nc -> d\n", "", "")
            .unwrap_err()
            .contains("line 2: a rule needs")
    );
}

#[test]
fn a_legacy_glossary_needs_an_encoding_of_its_own() {
    let sample = Sample::new("terms.csv", b"source,target\ndoor,T\xFCr\n");
    let error = read_glossary(&sample.path, "en", "de", None).unwrap_err().to_string();
    assert!(error.contains("line 2") && error.contains("--glossary-encoding"), "{error}");
    let glossary = read_glossary(&sample.path, "en", "de", Some("windows-1252")).unwrap();
    assert_eq!(glossary.terms()[0].target, "Tür");
}
