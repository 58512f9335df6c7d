//! The command line: parse, call the library, print.

mod align;
mod apply;
mod augment;
mod bench_kernels;
mod bench_tasks;
mod classify;
mod completions;
mod contrast;
mod device;
mod devices;
mod edit;
mod estimate;
mod files;
mod listings;
mod models;
mod review;
mod run;
mod score;
mod search;
#[cfg(feature = "server")]
mod serve;
mod steer;
mod train;
mod translate;
mod worker;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Corrects machine translation, and translates, on any GPU or on the CPU.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Correct machine translations, changing only what needs it
    Edit(edit::Args),
    /// Translate text or a file
    Translate(translate::Args),
    /// Score translations and tag their doubtful words, without a reference
    Estimate(estimate::Args),
    /// Write a reviewer's decisions into the original file
    Apply(apply::Args),
    /// Train a model on your own data
    #[command(subcommand)]
    Train(train::Command),
    /// Label or score texts with a model from `train classifier`
    Classify(classify::Args),
    /// Compare translations with references by BLEU, chrF and TER, or estimates with human labels
    Score(score::Args),
    /// Test whether a model uses context, on a set of right and wrong translations
    Contrast(contrast::Args),
    /// Link the words of parallel text, or suggest glossary terms from it
    Align(align::Args),
    /// Make more training data: synthetic triplets, back-translation, noise
    #[command(subcommand)]
    Augment(augment::Command),
    /// Serve translators' tools, scripts and a local page over HTTP
    #[cfg(feature = "server")]
    Serve(serve::Args),
    /// List, download, inspect, export and remove models
    Models(models::Args),
    /// List the devices that can run models
    Devices(devices::Args),
    /// Measure the speed of kernels or of whole tasks
    #[command(subcommand)]
    Bench(Bench),
    /// Print a script that completes commands and options in your shell
    Completions(completions::Args),
}

#[derive(Subcommand)]
enum Bench {
    /// Time matrix products, softmax and attention in each variant
    Kernels(bench_kernels::Args),
    /// Time translation of a file, and of single segments
    Translate(bench_tasks::TranslateArgs),
    /// Time post-editing of a file, and of single segments
    Edit(bench_tasks::EditArgs),
}

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Edit(args) => edit::run(args),
        Command::Translate(args) => translate::run(args),
        Command::Estimate(args) => estimate::run(args),
        Command::Classify(args) => classify::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Train(command) => train::run(command),
        Command::Score(args) => score::run(args),
        Command::Contrast(args) => contrast::run(args),
        Command::Align(args) => align::run(args),
        Command::Augment(command) => augment::run(command),
        #[cfg(feature = "server")]
        Command::Serve(args) => serve::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Models(args) => models::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Bench(Bench::Kernels(args)) => bench_kernels::run(args),
        Command::Bench(Bench::Translate(args)) => bench_tasks::translate(args),
        Command::Bench(Bench::Edit(args)) => bench_tasks::edit(args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            note(format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Prints to standard error, which may be closed without costing the user the job.
fn note(line: String) {
    _ = writeln!(std::io::stderr(), "{line}");
}

/// A reader such as `head` that has seen enough is not a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

/// Reads a bound, which may be infinite. NaN would fail every comparison without a word.
fn number(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number: &f32| !number.is_nan()).ok_or("not a number")
}
