//! Automatic post-editing and translation on hand-written WGSL kernels.
//!
//! Start with [`tasks::Editor`] and [`tasks::Translator`]. Each loads its model onto the best
//! device, downloading it the first time, and is much faster on a batch than on single texts.
//!
//! ```no_run
//! use postedit::tasks::{Editor, Translator};
//! use postedit::text::Markup;
//!
//! let source = "The ship sank near the island.";
//! let mut translator = Translator::load("en", "de")?;
//! let drafts = translator.translate(&[Markup::from(source)], &mut |_done| {})?;
//!
//! let mut editor = Editor::load("en", "de")?;
//! let edited = editor.edit_text(source, &drafts[0].target.text)?;
//! println!("{} ({} flags)", edited.target.text, edited.flags.len());
//! # Ok::<(), postedit::tasks::TaskError>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Choose the model, device or precision | [`tasks::engine::Generator::load`], [`tasks::engine::Corrector::load`], [`model::LoadOptions`] |
//! | Sample, list the n best, score or align | [`tasks::engine::Generator`], [`search::Settings`] |
//! | Work through XLIFF, PO, subtitles or tables | [`formats::Document`], [`jobs::Job`] |
//! | Compute BLEU, chrF or TER | [`metrics`] |

#![warn(missing_docs)]

pub mod bench;
pub mod compute;
pub mod formats;
pub mod jobs;
pub mod metrics;
pub mod model;
pub mod phrase;
pub mod report;
pub mod search;
#[cfg(feature = "server")]
pub mod server;
pub mod tasks;
pub mod text;
pub mod train;
