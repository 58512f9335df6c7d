//! Writes estimates as numbers, tags, a table, JSON, a page, and files of the segments that pass.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use postedit::formats::{Document, Output, SheetWriter};
use postedit::jobs::{Record, Summary};
use postedit::report::{EstimateFacts, EstimateSummary, Page, Run, without_tags};
use postedit::tasks::Estimate;
use postedit::text::Outcome;

use super::{Scored, Shown};
use crate::cli::note;
use crate::cli::review::{create_page, header, public};

enum Listing {
    Lines(Output),
    Table(Box<SheetWriter<Output>>),
    Json(EstimateFacts<Output>),
}

pub struct Printer<'a> {
    shown: &'a Shown,
    listing: Listing,
    kept: Vec<Output>,
    page: Option<Page<Output>>,
    totals: Summary,
    listed: usize,
}

impl<'a> Printer<'a> {
    pub fn new(shown: &'a Shown, output: Output, document: &Document) -> Result<Self> {
        let header = header(document);
        let listing = if shown.json {
            Listing::Json(EstimateFacts::new(output, &header)?)
        } else if shown.selects() {
            let mut table = SheetWriter::tsv(output);
            table.row(["line", "score", "source", "translation"])?;
            Listing::Table(Box::new(table))
        } else {
            Listing::Lines(output)
        };
        let page = shown.report.as_deref().map(|path| -> Result<_> {
            Ok(Page::new(create_page(path, Path::new(document.name()))?, &header)?)
        });
        let kept = shown.keep.iter().map(|path| Output::create(path)).collect::<Result<_, _>>()?;
        Ok(Printer {
            shown,
            listing,
            kept,
            page: page.transpose()?,
            totals: Summary::default(),
            listed: 0,
        })
    }

    /// Takes every unit, in the file's order.
    pub fn review(&mut self, Scored { index, unit, estimate }: &Scored) -> Result<()> {
        let Some((page, estimate)) =
            self.page.as_mut().zip(estimate.as_ref().filter(|_| unit.is_open()))
        else {
            self.totals.skipped += 1;
            return Ok(());
        };
        self.totals.segments += 1;
        self.totals.flagged += usize::from(!estimate.flags.is_empty());
        let target = unit.target.clone().unwrap_or_default();
        let outcome = Outcome {
            target,
            flags: estimate.flags.clone(),
            quality: Some(estimate.quality()),
            ..Outcome::default()
        };
        let (id, source, draft) = (unit.id.clone(), unit.source.clone(), unit.target.clone());
        Ok(page.add(&Record {
            index: *index,
            id,
            line: unit.line,
            source,
            draft,
            replaced: None,
            outcome,
        })?)
    }

    pub fn print(&mut self, Scored { index, unit, estimate }: &Scored) -> Result<()> {
        let Shown { min_score, max_score, tags, .. } = *self.shown;
        let wanted = min_score.unwrap_or(f32::NEG_INFINITY)..=max_score.unwrap_or(f32::INFINITY);
        let passes = |estimate: &&Estimate| {
            wanted.contains(&estimate.score) && !(min_score.is_some() && estimate.is_faulty())
        };
        let Some(estimate) = estimate.as_ref().filter(passes) else {
            return match &mut self.listing {
                Listing::Lines(output) => Ok(writeln!(output)?),
                _ => Ok(()),
            };
        };
        self.listed += 1;
        let texts = || {
            [without_tags(&unit.source), unit.target.as_ref().map(without_tags).unwrap_or_default()]
        };
        match &mut self.listing {
            Listing::Lines(output) if tags => {
                let names: Vec<_> =
                    estimate.tags().map(|tag| if tag.is_bad { "BAD" } else { "OK" }).collect();
                writeln!(output, "{}", names.join(" "))?;
            }
            Listing::Lines(output) => writeln!(output, "{:.4}", estimate.score)?,
            Listing::Table(table) => table.row(
                [unit.line.to_string(), format!("{:.4}", estimate.score)]
                    .into_iter()
                    .chain(texts()),
            )?,
            Listing::Json(facts) => facts.add(*index, unit, estimate)?,
        }
        for (file, text) in self.kept.iter_mut().zip(texts()) {
            writeln!(file, "{}", text.replace(['\r', '\n'], " "))?;
        }
        Ok(())
    }

    pub fn finish(self, summary: &EstimateSummary, run: &Run) -> Result<()> {
        let run = public(run);
        match self.listing {
            Listing::Lines(output) => output,
            Listing::Table(table) => table.finish()?,
            Listing::Json(facts) => facts.finish(summary, &run)?,
        }
        .finish()?;
        self.kept.into_iter().try_for_each(Output::finish)?;
        if let Some(page) = self.page {
            let output = page.finish(
                &Summary {
                    mean_score: (summary.segments > 0).then_some(summary.mean),
                    ..self.totals
                },
                &run,
            )?;
            note(format!("Review page: {}", output.name()));
            output.finish()?;
        }
        if self.listed < summary.segments {
            note(format!("{} of {} segments passed the filter", self.listed, summary.segments));
        }
        Ok(())
    }
}

impl Shown {
    fn selects(&self) -> bool {
        self.sort || self.min_score.is_some() || self.max_score.is_some()
    }
}
