//! `--arch phrase`, which trains the statistical models.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use postedit::phrase::{PhraseError, PhraseModel, Report, Stage, Training};

use super::options::TrainArgs;
use crate::cli::note;

type Trained = Result<(PhraseModel, Report), PhraseError>;

pub fn train(
    args: &TrainArgs,
    languages: [&str; 2],
    work: impl FnOnce(Training, &mut dyn FnMut(Stage)) -> Trained,
) -> Result<()> {
    let (start, (folder, seed, json)) = (Instant::now(), args.without_network()?);
    PhraseModel::check_destination(folder)?;
    let (model, report) = work(Training { languages, seed }, &mut |stage| match stage {
        Stage::Aligning => note("Aligning words".into()),
        Stage::Tuning(score) => note(format!("Tuning the weights: score {score:.2}")),
        Stage::Counting => note("Counting phrases in all the data".into()),
    })?;
    model.save(folder)?;
    if json {
        writeln!(std::io::stdout(), "{}", serde_json::to_string(&report)?)?;
    }
    note(report.to_string());
    let (pairs, seconds) = (report.phrase_pairs, start.elapsed().as_secs_f64());
    note(format!("Saved {} with {pairs} phrase pairs after {seconds:.0} s", folder.display()));
    Ok(())
}
