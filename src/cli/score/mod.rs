//! The `score` command.

mod estimates;
mod input;
mod options;
mod print;

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;

use anyhow::ensure;
use clap::ValueEnum;
use postedit::metrics::{Bleu, Bootstrap, Chrf, Metric, Statistics, Ter, Tokenizer};

use estimates::{Estimates, Layout};
use input::{Files, Input, Texts};
use options::{BleuOptions, ChrfOptions, TerOptions};
use print::Scored;

const EXAMPLES: &str = "\
Examples:
  postedit score --hyp edited.de --ref human.de
  postedit score --hyp edited.de --ref human.de --baseline draft.de --ter-case-sensitive
  postedit score --hyp machine.xlf --ref reviewed.xlf --metrics chrf++ --sentence-level
  postedit score --hyp out.zh --ref a.zh b.zh --tokenize zh --json
  postedit score --hyp estimates.txt --ref judged.tsv --ref-column score
  postedit score --hyp predicted.tags --ref gold.tags";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Bleu,
    Chrf,
    #[value(name = "chrf++")]
    ChrfPlusPlus,
    Ter,
    Pearson,
    Spearman,
    Kendall,
    Mae,
    F1,
    Mcc,
}

impl Kind {
    /// What it compares, unless that is text.
    fn estimates(&self) -> Option<Estimates> {
        [Estimates::Numbers, Estimates::Tags].into_iter().find(|one| one.metrics().contains(self))
    }
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// The metrics to compute [default: bleu,chrf,ter; for numbers or tags, all of theirs]
    #[arg(short, long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    #[arg(ignore_case = true)]
    metrics: Vec<Kind>,
    /// What OK and BAD tags stand for [default: target if every line has an odd number]
    #[arg(long, value_name = "SIDE")]
    tags: Option<Layout>,
    /// Score each segment: one line for each, one column for each metric
    #[arg(long, visible_alias = "per-segment")]
    sentence_level: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Give each score's 95% interval; --baseline does too
    #[arg(long)]
    confidence: bool,
    /// How many test sets the bootstrap draws
    #[arg(long, value_name = "N", default_value = "1000")]
    #[arg(aliases = ["paired-bs-n", "confidence-n"], value_parser = resamples)]
    resamples: NonZeroUsize,
    /// The bootstrap's seed
    #[arg(long, value_name = "N", default_value_t = 12345)]
    seed: u64,
    #[command(flatten)]
    bleu: BleuOptions,
    #[command(flatten)]
    chrf: ChrfOptions,
    #[command(flatten)]
    ter: TerOptions,
}

fn resamples(text: &str) -> Result<NonZeroUsize, &'static str> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= 1_000_000);
    count.ok_or("expected a number from 1 to 1000000")
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let asked = args.metrics.first().map(Kind::estimates);
    ensure!(
        args.metrics.iter().all(|kind| Some(kind.estimates()) == asked),
        "--metrics mixes metrics for text, numbers and tags; choose those of one kind"
    );
    let input = match asked {
        None => args.files.read()?,
        Some(None) => args.files.read_texts()?,
        Some(Some(kind)) => args.files.read_estimates(kind)?,
    };
    let or_usual = |usual| if args.metrics.is_empty() { usual } else { &args.metrics[..] };
    match input {
        Input::Texts(texts) => {
            score_texts(&texts, or_usual(&[Kind::Bleu, Kind::Chrf, Kind::Ter]), &args)
        }
        Input::Estimates(kind, files) => {
            ensure!(
                !args.sentence_level && !args.confidence,
                "--sentence-level and --confidence apply to text, not to numbers or tags"
            );
            let scores = kind.score(files, or_usual(kind.metrics()), args.tags)?;
            Ok(estimates::print(&mut io::stdout().lock(), &scores, args.json)?)
        }
    }
}

fn score_texts(texts: &Texts, metrics: &[Kind], args: &Args) -> anyhow::Result<()> {
    let (bleu, chrf, ter) = (args.bleu.metric()?, args.chrf.metric()?, args.ter.metric());
    let chrf_plus_plus = Chrf { word_order: 2, ..chrf };
    warn_of_unsuitable_settings(metrics, &bleu, &ter, texts);

    let mut scores: Vec<Scored> = Vec::new();
    for kind in metrics {
        let (key, metric): (_, &dyn Metric) = match kind {
            Kind::Bleu => ("bleu", &bleu),
            Kind::Chrf => ("chrf", &chrf),
            Kind::ChrfPlusPlus => ("chrf++", &chrf_plus_plus),
            Kind::Ter => ("ter", &ter),
            _ => continue,
        };
        if scores.iter().all(|scored| scored.key != key) {
            let (mut scored, totals) = score(key, metric, texts, args)?;
            scored.bleu = (*kind == Kind::Bleu).then(|| bleu.details(&totals));
            if scored.bleu.is_some() && scored.score == 0.0 && bleu.segment_score(&totals) > 0.0 {
                eprintln!("warning: BLEU is 0 as no segment has four words; chrF suits short text");
            }
            scores.push(scored);
        }
    }

    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        print::json(&mut out, &scores)?;
    } else if args.sentence_level {
        print::segments(&mut out, &scores)?;
        out.flush()?;
        print::summary(&mut io::stderr(), &scores)?;
    } else {
        print::summary(&mut out, &scores)?;
    }
    Ok(out.flush()?)
}

/// One metric's results, and the counts behind its score.
fn score(
    key: &'static str,
    metric: &dyn Metric,
    texts: &Texts,
    args: &Args,
) -> anyhow::Result<(Scored, Vec<f64>)> {
    let bootstrap = Bootstrap { resamples: args.resamples, seed: args.seed };
    let collect = |output: &[String]| Statistics::collect(metric, output, &texts.references);
    let system = collect(&texts.hypotheses)?;
    let baseline = texts.baseline.as_deref().map(collect).transpose()?;
    let resampled = args.confidence || baseline.is_some();
    let mut signature = system.signature();
    if resampled {
        signature =
            signature.replacen('|', &format!("|bs:{}|seed:{}|", args.resamples, args.seed), 1);
    }
    let scored = Scored {
        key,
        name: metric.name(),
        score: system.score(),
        signature,
        bleu: None,
        confidence: resampled.then(|| bootstrap.interval(&system)),
        baseline: baseline.map(|baseline| bootstrap.compare(&system, &baseline)).transpose()?,
        segments: if args.sentence_level { system.segment_scores().collect() } else { Vec::new() },
    };
    Ok((scored, system.totals()))
}

/// Scores stay sacreBLEU's even where they mean little, so say when they do.
fn warn_of_unsuitable_settings(metrics: &[Kind], bleu: &Bleu, ter: &Ter, texts: &Texts) {
    let unspaced = is_mostly_unspaced(&texts.hypotheses);
    let splits_characters = matches!(bleu.tokenizer, Tokenizer::Chinese | Tokenizer::Characters);
    if metrics.contains(&Kind::Bleu) && unspaced && !splits_characters {
        eprintln!(
            "warning: BLEU's tokeniser finds no words in this script; \
             use --tokenize zh for Chinese, or else --tokenize char"
        );
    }
    if !metrics.contains(&Kind::Ter) {
        return;
    }
    if ter.asian_support && !ter.normalized {
        eprintln!("warning: --ter-asian-support splits no characters without --ter-normalized");
    } else if unspaced && !ter.asian_support {
        eprintln!(
            "warning: TER finds no words in this script; \
             --ter-normalized --ter-asian-support splits Chinese characters"
        );
    }
}

/// Whether most letters are Thai, Lao, Burmese, Khmer, kana or Chinese characters.
fn is_mostly_unspaced(segments: &[String]) -> bool {
    let letters = segments.iter().flat_map(|text| text.chars()).filter(|c| c.is_alphabetic());
    let votes = letters.take(100_000).map(|letter| match u32::from(letter) {
        0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3040..=0x30ff | 0x3400..=0x9fff => 1,
        _ => -1,
    });
    votes.sum::<i32>() > 0
}
