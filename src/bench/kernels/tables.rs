//! Results as text.

use std::io::{Result, Write};

use super::report::{Measurement, Outcome, Report};

/// Three significant digits, without an exponent.
pub(super) fn figure(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{number:.decimals$}")
}

fn write_heading(report: &Report, out: &mut impl Write) -> Result<()> {
    let Report { device, precision, ceilings, .. } = report;
    writeln!(out, "{}, {precision}\n  {device}", device.name)?;
    let (bandwidth, flops) =
        (figure(ceilings.bytes_per_second / 1e9), figure(ceilings.flops / 1e12));
    write!(out, "  ceilings: {bandwidth} GB/s, {flops} TFLOP/s")?;
    match ceilings.cooperative_flops {
        Some(flops) => writeln!(out, ", {} TFLOP/s cooperative", figure(flops / 1e12)),
        None => writeln!(out),
    }
}

fn write_row(out: &mut impl Write, name: &str, cells: &[&str]) -> Result<()> {
    write!(out, "{name:<40}")?;
    cells.iter().try_for_each(|cell| write!(out, "{cell:>10}"))?;
    writeln!(out)
}

/// Writes every measurement, fastest first within each workload.
pub fn write_table(report: &Report, out: &mut impl Write) -> Result<()> {
    write_heading(report, out)?;
    for outcome in &report.workloads {
        writeln!(out)?;
        if let Some(cause) = &outcome.skipped {
            writeln!(out, "{}\n  skipped: {cause}", outcome.name)?;
            continue;
        }
        write_row(out, &outcome.name, &["µs", "TFLOP/s", "GB/s", "ceiling", "error"])?;
        let mut variants: Vec<_> = outcome.variants.iter().collect();
        variants.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        for &Measurement { ref variant, chosen, seconds, share, error, correct } in variants {
            let cells = [
                &figure(seconds * 1e6),
                &figure(outcome.flops / seconds / 1e12),
                &figure(outcome.bytes / seconds / 1e9),
                &format!("{:.0}%", 100.0 * share),
                &error.filter(|_| correct).map_or("WRONG".into(), |error| format!("{error:.0e}")),
            ];
            let name = format!("{} {variant}", if chosen { '*' } else { ' ' });
            write_row(out, &name, &cells.map(String::as_str))?;
        }
    }
    writeln!(out, "\n* the variant that a model uses at this shape")
}

/// Writes how much faster `second` is than `first`, for the workloads that both measured.
pub fn write_comparison(first: &Report, second: &Report, out: &mut impl Write) -> Result<()> {
    for (label, report) in [("A", first), ("B", second)] {
        write!(out, "{label}: ")?;
        write_heading(report, out)?;
    }
    let mut ratios = Vec::new();
    for a in &first.workloads {
        let Some(b) = second.workloads.iter().find(|b| b.name == a.name) else { continue };
        let Some((best_a, best_b)) = a.best().zip(b.best()) else { continue };
        ratios.push(best_a.seconds / best_b.seconds);
        writeln!(out)?;
        write_row(out, &a.name, &["A µs", "B µs", "A / B"])?;
        let shared =
            a.variants.iter().filter_map(|a| Some((a.variant.as_str(), a, counterpart(a, b)?)));
        for (name, a, b) in [("fastest of each", best_a, best_b)].into_iter().chain(shared) {
            let [time_a, time_b] = [a, b].map(|side| figure(side.seconds * 1e6));
            let ratio = format!("{:.2}", a.seconds / b.seconds);
            write_row(out, &format!("  {name}"), &[&time_a, &time_b, &ratio])?;
        }
    }
    if ratios.is_empty() {
        return writeln!(out, "\nThe two runs have no workload in common.");
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    writeln!(out, "\nB runs at {mean:.2} times A's speed (geometric mean of the fastest variants).")
}

fn counterpart<'a>(measurement: &Measurement, other: &'a Outcome) -> Option<&'a Measurement> {
    let found = other.variants.iter().find(|found| found.variant == measurement.variant);
    found.filter(|found| found.correct && measurement.correct)
}
