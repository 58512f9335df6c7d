//! What a translator learns from.

use super::Glossary;
use super::language::Language;
use super::passage::Passage;

/// A sentence and its translation, without inline tags.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Parallel {
    /// The source.
    pub source: String,
    /// Its translation.
    pub target: String,
    /// What precedes each of them in its document. Empty at the start, or if it is not known.
    pub earlier: [String; 2],
}

impl Parallel {
    /// A pair with nothing before it.
    pub fn new(source: impl Into<String>, target: impl Into<String>) -> Self {
        Parallel { source: source.into(), target: target.into(), ..Parallel::default() }
    }

    /// Keeps only the last sentence of what precedes it, in the source's and the target's language.
    pub fn shorten_context(&mut self, languages: [&str; 2]) {
        for (text, language) in self.earlier.iter_mut().zip(languages) {
            let (markup, glossary) = (text.as_str().into(), Glossary::default());
            let last = Passage::new(&markup, &glossary, Language::new(language)).sentences().pop();
            *text = last.map_or("", |range| text[range].trim()).to_owned();
        }
    }
}
