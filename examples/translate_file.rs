//! Translates a file of any supported format: `cargo run --example translate_file job.xlf out.xlf`.

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;

use postedit::formats::{Document, Mark, Options, Output};
use postedit::tasks::Translator;

fn main() -> Result<(), Box<dyn Error>> {
    let [input, output] = &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..]
    else {
        return Err("name the file to read and the file to write".into());
    };
    let mut document = Document::open(Some(input), &Options::default())?;
    let languages = document.languages();
    let from = languages.source.as_deref().unwrap_or("en");
    let mut translator = Translator::load(from, languages.target.as_deref().unwrap_or("de"))?;

    let units = document.units()?.collect::<Result<Vec<_>, _>>()?.into_iter().enumerate();
    let open = units.filter(|(_, unit)| unit.is_open() && unit.draft().is_none());
    let (places, sources): (Vec<_>, Vec<_>) = open.map(|(at, unit)| (at, unit.source)).unzip();
    let outcomes = translator.translate(&sources, &mut |_done| {})?;

    let targets = outcomes.into_iter().map(|outcome| (outcome.target, Mark::Machine));
    let targets: HashMap<_, _> = places.into_iter().zip(targets).collect();
    document.rewrite(&targets, Output::create(output)?)?;
    Ok(())
}
