//! The command line: parse, call the library, print.

mod apply;
mod bench_kernels;
mod devices;
#[allow(dead_code)]
mod files;
mod models;
#[allow(dead_code)]
mod review;
mod score;

use std::io::ErrorKind;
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
    /// Write a reviewer's decisions into the original file
    Apply(apply::Args),
    /// Compare translations with references by BLEU, chrF and TER
    Score(score::Args),
    /// List, download, inspect, export and remove models
    Models(models::Args),
    /// List the devices that can run models
    Devices(devices::Args),
    /// Measure the speed of kernels or of whole tasks
    #[command(subcommand)]
    Bench(Bench),
}

#[derive(Subcommand)]
enum Bench {
    /// Time matrix products, softmax and attention in each variant
    Kernels(bench_kernels::Args),
}

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Apply(args) => apply::run(args),
        Command::Score(args) => score::run(args),
        Command::Models(args) => models::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Bench(Bench::Kernels(args)) => bench_kernels::run(args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// A reader such as `head` that has seen enough is not a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
