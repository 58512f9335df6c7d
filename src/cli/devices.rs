//! The `devices` command: lists the devices, and checks a GPU's kernels against the CPU.

use std::io::Write;

use anyhow::{Result, ensure};
use postedit::compute::gpu::{self, Coverage, Finding, GpuExecutor, Options};
use postedit::compute::{DeviceChoice, Precision};
use serde_json::json;

const EXAMPLES: &str = "\
Examples:
  postedit devices
  postedit devices --check --device 1
  POSTEDIT_GPU_OFF=cooperative postedit devices --check --precision f16";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check every kernel variant against the CPU, and print a report
    #[arg(long)]
    check: bool,
    /// The GPU to check: gpu for the best one, or its number
    #[arg(long, default_value = "gpu", requires = "check")]
    device: DeviceChoice,
    /// Check only this precision: f32, f16 or int8
    #[arg(long, requires = "check")]
    precision: Option<Precision>,
    /// Check only the variants whose names contain this
    #[arg(long, value_name = "TEXT", requires = "check")]
    variant: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let out = &mut std::io::stdout().lock();
    if args.check { check(&args, out) } else { list(args.json, out) }
}

fn list(as_json: bool, out: &mut impl Write) -> Result<()> {
    let adapters: Vec<_> = gpu::adapters().into_iter().map(|adapter| adapter.info).collect();
    let default = DeviceChoice::Auto.candidates(&adapters).first().copied();
    let threads = rayon::current_num_threads();
    if as_json {
        let gpus = adapters.iter().enumerate().map(|(index, info)| {
            let mut entry = json!(info);
            entry["index"] = json!(index);
            entry
        });
        let report = json!({
            "default": default.map_or("cpu".into(), |index| index.to_string()),
            "gpus": gpus.collect::<Vec<_>>(),
            "cpu": {"threads": threads},
        });
        return Ok(writeln!(out, "{report:#}")?);
    }
    let mark = |index| if index == default { "  (default)" } else { "" };
    for (index, info) in adapters.iter().enumerate() {
        writeln!(out, "{index:<4} {}{}\n     {info}", info.name, mark(Some(index)))?;
    }
    Ok(writeln!(out, "cpu  CPU executor{}\n     threads: {threads}", mark(None))?)
}

fn check(args: &Args, out: &mut impl Write) -> Result<()> {
    ensure!(args.device != DeviceChoice::Cpu, "--check compares a GPU with the CPU; name a GPU");
    let (adapter, options) = (args.device.adapter()?, Options::from_environment()?);
    let filter = args.variant.as_deref().unwrap_or_default();
    let all = vec![Precision::F16, Precision::F32, Precision::Int8];
    let (mut info, mut findings) = (adapter.info.clone(), Vec::new());
    // The report is written even if the device is lost, since that is when it is needed most.
    let outcome =
        args.precision.map_or(all, |one| vec![one]).into_iter().try_for_each(|precision| {
            eprintln!("Checking {precision} kernels on {}", adapter.info.name);
            let mut gpu = GpuExecutor::open_untuned(&adapter, precision, &options)?;
            info = gpu.info().clone();
            gpu::check(&mut gpu, Coverage::Full, filter, &mut |finding| findings.push(finding))
        });

    let failed = findings.iter().filter(|finding| finding.failure.is_some()).count();
    let system = format!("{} {}", std::env::consts::OS, std::env::consts::ARCH);
    let version = env!("CARGO_PKG_VERSION");
    if args.json {
        let stopped = outcome.as_ref().err().map(ToString::to_string);
        let report = json!({
            "version": version, "system": system, "device": info,
            "failed": failed, "stopped": stopped, "checks": findings,
        });
        writeln!(out, "{report:#}")?;
    } else {
        writeln!(out, "postedit {version} on {system}\n{}\n{info}\n", info.name)?;
        write_findings(&findings, out)?;
    }
    outcome?;
    ensure!(!findings.is_empty(), "no variant's name contains `{filter}`");
    ensure!(failed == 0, "{failed} of {} checks failed", findings.len());
    Ok(())
}

/// A line for each case, then one for each of its failures.
fn write_findings(findings: &[Finding], out: &mut impl Write) -> Result<()> {
    writeln!(out, "{:<6}{:<34}{:>8}{:>16}", "", "case", "passed", "largest error")?;
    for group in findings.chunk_by(|a, b| (a.precision, a.case) == (b.precision, b.case)) {
        let Finding { precision, case, .. } = group[0];
        let passed = group.iter().filter(|finding| finding.failure.is_none()).count();
        let error = group.iter().filter_map(|finding| finding.error).fold(0.0, f32::max);
        let passed = format!("{passed}/{}", group.len());
        writeln!(out, "{precision:<6}{case:<34}{passed:>8}{error:>16.1e}")?;
        for finding in group {
            if let Some(failure) = &finding.failure {
                writeln!(out, "      FAILED {}: {failure}", finding.variant)?;
            }
        }
    }
    Ok(())
}
