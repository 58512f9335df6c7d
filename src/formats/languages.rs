//! Reconciles the languages that a file names with those that the user asked for.

/// A document's languages, as the file or the user wrote them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Languages {
    /// The language of the sources, if known.
    pub source: Option<String>,
    /// The language of the targets, if known.
    pub target: Option<String>,
}

/// The distinct languages that a file names.
#[derive(Clone, Debug, Default)]
pub(super) struct Named {
    pub sources: Vec<String>,
    pub targets: Vec<String>,
    /// The file can take a target language that it does not have yet.
    pub is_extensible: bool,
}

impl Named {
    pub fn resolve(&self, from: Option<&str>, to: Option<&str>) -> Result<Languages, String> {
        let target = match choose(&self.targets, to, "target", "--to") {
            Err(_) if self.is_extensible && to.is_some() => to.map(str::to_owned),
            chosen => chosen?,
        };
        Ok(Languages { source: choose(&self.sources, from, "source", "--from")?, target })
    }
}

fn choose(
    named: &[String],
    asked: Option<&str>,
    side: &str,
    flag: &str,
) -> Result<Option<String>, String> {
    let list = named.join(", ");
    let Some(asked) = asked else {
        if named.iter().all(|one| named.iter().all(|other| agree(one, other))) {
            return Ok(named.first().cloned());
        }
        return Err(format!("it has several {side} languages ({list}); choose one with {flag}"));
    };
    if named.is_empty() || named.iter().any(|language| agree(language, asked)) {
        return Ok(Some(asked.to_owned()));
    }
    Err(format!("{flag} {asked} contradicts the file, whose {side} language is {list}"))
}

/// Whether two codes can mean the same: `de` and `de-DE` can, `pt-BR` and `pt-PT` cannot.
pub(super) fn agree(one: &str, other: &str) -> bool {
    let subtags =
        |code: &str| code.split(['-', '_']).map(str::to_ascii_lowercase).collect::<Vec<_>>();
    subtags(one).iter().zip(&subtags(other)).all(|(one, other)| one == other)
}
