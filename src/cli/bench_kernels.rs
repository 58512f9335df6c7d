//! The `bench kernels` command.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use postedit::bench::kernels::{self, Family, Report, Workload};
use postedit::compute::gpu::{GpuExecutor, Options};
use postedit::compute::{DeviceChoice, Precision};
use postedit::formats::Output;

const EXAMPLES: &str = "\
Examples:
  postedit bench kernels --roofline roofline.svg
  postedit bench kernels --matmul 4096x4096x4096 --attention 512x4x32x8x64 --precision int8
  postedit bench kernels --json > before.json
  postedit bench kernels --compare before.json after.json";

/// Far more than any saved run holds.
const MAX_SAVED_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Time a product of M rows, N columns and depth K. Without any shape, models' shapes are timed
    #[arg(long, value_name = Family::Matmul.syntax())]
    #[arg(value_parser = |text: &str| Workload::parse(Family::Matmul, text))]
    matmul: Vec<Workload>,
    /// Time a softmax
    #[arg(long, value_name = Family::Softmax.syntax())]
    #[arg(value_parser = |text: &str| Workload::parse(Family::Softmax, text))]
    softmax: Vec<Workload>,
    /// Time attention. Queries and keys are counted for each segment, and WIDTH is a head's
    #[arg(long, value_name = Family::Attention.syntax())]
    #[arg(value_parser = |text: &str| Workload::parse(Family::Attention, text))]
    attention: Vec<Workload>,
    /// Time only the variants whose names contain this
    #[arg(long, value_name = "TEXT")]
    variant: Option<String>,
    /// The GPU: gpu for the best one, or its number in `postedit devices`
    #[arg(long, default_value = "gpu")]
    device: DeviceChoice,
    /// The weights' precision: f32, f16 or int8
    #[arg(long, default_value = "f16")]
    precision: Precision,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also draw a roofline plot, as SVG
    #[arg(long, value_name = "FILE")]
    roofline: Option<PathBuf>,
    /// Compare two runs that --json saved, and time nothing
    #[arg(long, num_args = 2, value_names = ["A", "B"], exclusive = true)]
    #[arg(action = clap::ArgAction::Set)]
    compare: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let out = &mut std::io::stdout().lock();
    if let [first, second] = &args.compare[..] {
        return Ok(kernels::write_comparison(&read(first)?, &read(second)?, out)?);
    }
    ensure!(args.device != DeviceChoice::Cpu, "this benchmark times GPU kernels; name a GPU");
    let mut workloads = [args.matmul, args.softmax, args.attention].concat();
    if workloads.is_empty() {
        workloads = Workload::model_shapes();
    }
    let plot = args.roofline.as_deref().map(Output::create).transpose()?;
    let adapter = args.device.adapter()?;
    eprintln!("Measuring the ceilings of {}", adapter.info.name);
    let mut gpu = GpuExecutor::open(&adapter, args.precision, &Options::from_environment()?)?;
    let filter = args.variant.unwrap_or_default();
    let report =
        kernels::run(&mut gpu, &workloads, &filter, &mut |next| eprintln!("Timing {next}"))?;

    if let Some(mut plot) = plot {
        plot.write_all(kernels::roofline(&report).as_bytes())?;
        plot.finish()?;
    }
    match args.json {
        true => writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?,
        false => kernels::write_table(&report, out)?,
    }
    let mut measurements = report.workloads.iter().flat_map(|outcome| &outcome.variants).peekable();
    ensure!(measurements.peek().is_some(), "every workload was skipped");
    ensure!(measurements.all(|found| found.correct), "some variants gave wrong results");
    Ok(())
}

fn read(path: &Path) -> Result<Report> {
    let read = || {
        let mut json = String::new();
        // PowerShell saves redirected output as UTF-16.
        let file = std::fs::File::open(path)?.take(MAX_SAVED_BYTES);
        encoding_rs_io::DecodeReaderBytes::new(file).read_to_string(&mut json)?;
        anyhow::Ok(Report::from_json(&json)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
