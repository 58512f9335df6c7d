//! The values of `--arch`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use postedit::model::architecture::Architecture;

#[derive(Clone, Copy)]
pub enum Arch {
    Neural(Architecture),
    Phrase,
}

/// Takes `transformer`, `phrase` and the names of `others`.
pub fn parser(others: impl Iterator<Item = Architecture>) -> impl TypedValueParser<Value = Arch> {
    let names = [Architecture::Plain].into_iter().chain(others).map(|known| known.to_string());
    PossibleValuesParser::new(names.chain(["phrase".into()]))
        .map(|name| name.parse().map_or(Arch::Phrase, Arch::Neural))
}
