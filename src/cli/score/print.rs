//! Scores as JSON, as a summary, or as a table of segments.

use std::io::{self, Write};

use postedit::metrics::{BleuDetails, Comparison, Interval};
use serde::{Serialize, Serializer};

/// Everything that was asked about one metric.
#[derive(Serialize)]
pub struct Scored {
    #[serde(skip)]
    pub key: &'static str,
    pub name: String,
    pub score: f64,
    pub signature: String,
    #[serde(flatten)]
    pub bleu: Option<BleuDetails>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub segments: Vec<f64>,
}

pub fn json(out: &mut impl Write, scores: &[Scored]) -> io::Result<()> {
    let entries = scores.iter().map(|scored| (scored.key, scored));
    serde_json::Serializer::pretty(&mut *out).collect_map(entries)?;
    writeln!(out)
}

pub fn summary(out: &mut impl Write, scores: &[Scored]) -> io::Result<()> {
    for scored in scores {
        writeln!(out, "{:<7} {:6.2}  {}", scored.name, scored.score, scored.signature)?;
        let mut detail = |text: String| writeln!(out, "{:16}{text}", "");
        if let Some(bleu) = &scored.bleu {
            let precisions = bleu.precisions.map(|precision| format!("{precision:.1}")).join("/");
            detail(format!(
                "precisions {precisions}, brevity penalty {:.3} ({} words against {})",
                bleu.brevity_penalty, bleu.hypothesis_length, bleu.reference_length
            ))?;
        }
        if let Some(Interval { low, high }) = scored.confidence {
            detail(format!("95% interval {low:.2} to {high:.2}"))?;
        }
        if let Some(comparison) = scored.baseline {
            let Comparison { score, difference, p_value, improved, harmed, .. } = comparison;
            let Interval { low, high } = comparison.confidence;
            detail(format!(
                "baseline {score:.2}, difference {difference:+.2} ({low:+.2} to {high:+.2}), \
                 p = {p_value:.4}"
            ))?;
            detail(format!("segments improved {improved}, harmed {harmed}"))?;
        }
    }
    Ok(())
}

/// One line for each segment, one column for each metric.
pub fn segments(out: &mut impl Write, scores: &[Scored]) -> io::Result<()> {
    for index in 0..scores.first().map_or(0, |scored| scored.segments.len()) {
        let cells = scores.iter().map(|scored| format!("{:.4}", scored.segments[index]));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("\t"))?;
    }
    Ok(())
}
