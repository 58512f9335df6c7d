//! BLEU, chrF and TER, with sacreBLEU's results, and measures of agreement with human labels.
//!
//! A [`Metric`] turns each segment into counts that add up, and turns any sum of counts into a
//! score. Text is read once, so resampling is cheap.
//!
//! ```
//! use postedit::metrics::{Statistics, Ter};
//!
//! let references = [["save the file first"]];
//! let ter = Ter::default();
//! let statistics = Statistics::collect(&ter, &["first save the file"], &references)?;
//! assert_eq!(statistics.score(), 25.0); // one shift in four words
//! # Ok::<(), postedit::metrics::Error>(())
//! ```

mod bleu;
mod bootstrap;
mod chrf;
mod confusion;
mod correlation;
mod ngrams;
mod statistics;
mod ter;
mod tokenize;

pub use bleu::{Bleu, BleuDetails, Smoothing};
pub use bootstrap::{Bootstrap, Comparison, Interval};
pub use chrf::Chrf;
pub use confusion::Confusion;
pub use correlation::{kendall, mean_absolute_error, pearson, spearman};
pub use statistics::{Error, Metric, Statistics};
pub use ter::{Alignment, Step, Ter};
pub use tokenize::Tokenizer;
