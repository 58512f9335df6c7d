//! Reads training data, and checks that its files belong together.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use postedit::formats::{Document, Languages, Link, Options, Unit};
use postedit::model::language;
use postedit::report::without_tags;
use postedit::tasks::learn::misalignment;
use postedit::text::Parallel;

use crate::cli::files::ReadArgs;

#[derive(clap::Args)]
pub struct DataArgs {
    #[command(flatten)]
    read: ReadArgs,
    /// Do not refuse files whose lines seem to be out of step
    #[arg(long, help_heading = "Files")]
    trust_alignment: bool,
}

/// Reads files, and remembers their names and languages.
pub struct Reader {
    pub options: Options,
    trusts: bool,
    names: Vec<String>,
}

impl DataArgs {
    pub fn reader(&self) -> Reader {
        Reader { options: self.read.options(), trusts: self.trust_alignment, names: Vec::new() }
    }
}

impl Reader {
    /// Notes a file that was read. Later files must agree with its languages.
    pub fn note(&mut self, path: &Path, found: &Languages) -> Result<()> {
        let known =
            [(&mut self.options.from, &found.source), (&mut self.options.to, &found.target)];
        for (known, found) in known {
            let Some(found) = found else { continue };
            let known = known.get_or_insert_with(|| found.clone());
            ensure!(language::same(known, found), "{} is in {found}, not {known}", path.display());
        }
        self.names.push(path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        Ok(())
    }

    /// Every unit of a file of any format.
    pub fn units(&mut self, path: &Path, needs_targets: bool) -> Result<(Vec<Unit>, bool)> {
        let mut document = Document::open(Some(path), &self.options)?;
        if needs_targets {
            ensure!(
                document.is_bilingual(),
                "{} holds one language, not sources with their translations",
                path.display()
            );
            document.expect_targets()?;
        }
        let is_bilingual = document.is_bilingual();
        self.note(
            path,
            &if is_bilingual { document.languages().clone() } else { Languages::default() },
        )?;
        Ok((document.units()?.collect::<Result<_, _>>()?, is_bilingual))
    }

    /// Every source of a bilingual file that has a translation, after the one before it.
    pub fn pairs(&mut self, path: &Path) -> Result<Vec<Parallel>> {
        let (mut pairs, mut last) = (Vec::new(), None);
        for unit in self.units(path, true)?.0 {
            let texts = unit.draft().map(|target| {
                [&unit.source, target].map(|text| without_tags(text).trim().to_owned())
            });
            let texts = texts.filter(|texts| texts.iter().all(|text| !text.is_empty()));
            let earlier =
                std::mem::replace(&mut last, texts.clone()).filter(|_| unit.link != Link::Opens);
            pairs.extend(texts.map(|[source, target]| Parallel {
                source,
                target,
                earlier: earlier.unwrap_or_default(),
            }));
        }
        Ok(pairs)
    }

    /// [`Reader::rows`] without those that have a blank.
    pub fn aligned<const N: usize>(&mut self, paths: [&Path; N]) -> Result<Vec<[String; N]>> {
        let mut rows = self.rows(paths)?;
        rows.retain(|row| row.iter().all(|text| !text.is_empty()));
        Ok(rows)
    }

    /// The rows of files that match line by line. The first holds sources, and a bilingual one
    /// after it gives its targets.
    pub fn rows<const N: usize>(&mut self, paths: [&Path; N]) -> Result<Vec<[String; N]>> {
        let mut columns: Vec<Vec<String>> = Vec::new();
        for path in paths {
            let (units, is_bilingual) = self.units(path, false)?;
            let text = |unit: &Unit| match is_bilingual && !columns.is_empty() {
                true => unit.draft().map(without_tags).unwrap_or_default(),
                false => without_tags(&unit.source),
            };
            let texts: Vec<_> = units.iter().map(text).collect();
            if let Some(first) = columns.first() {
                let [name, other] = [paths[0], path].map(Path::display);
                ensure!(
                    first.len() == texts.len(),
                    "{name} has {} lines but {other} has {}",
                    first.len(),
                    texts.len()
                );
                if let Some(fault) = misalignment(first, &texts).filter(|_| !self.trusts) {
                    bail!("{name} and {other} {fault} (--trust-alignment skips this check)");
                }
            }
            columns.push(texts);
        }
        let rows = (0..columns[0].len())
            .map(|row| std::array::from_fn(|column| columns[column][row].trim().to_owned()));
        Ok(rows.collect())
    }

    pub fn languages(&self) -> Result<[String; 2]> {
        let both = self.options.from.clone().zip(self.options.to.clone());
        Ok(both.context("name both languages, with --from and --to")?.into())
    }

    /// For the model's card.
    pub fn describe(&self, count: usize, noun: &str) -> String {
        format!("{count} {noun} from {}", self.names.join(", "))
    }
}

/// Checks that options which go together were given equally often.
pub fn same_counts(options: &[(&str, &[PathBuf])]) -> Result<()> {
    let names: Vec<_> = options.iter().map(|(name, _)| *name).collect();
    ensure!(
        options.iter().all(|(_, paths)| paths.len() == options[0].1.len()),
        "{} must be given equally often",
        names.join(" and ")
    );
    Ok(())
}
