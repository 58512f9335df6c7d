//! Files to segments and back, losslessly.
//!
//! A format's reader cuts a file into blocks that together hold every byte of it. A block lists
//! its units and knows where their targets stand, so writing is splicing new targets into the
//! text that was read.

mod aligned;
mod block;
mod charset;
mod codes;
mod columns;
mod contrast;
mod document;
mod error;
mod format;
mod glossary;
mod input;
mod json_lines;
mod languages;
mod lexicons;
mod lines;
mod output;
mod pair;
mod plain;
mod po;
mod rules;
mod sheet;
mod spelling;
mod subtitles;
mod table;
mod tape;
mod tmx;
mod values;
mod writer;
mod xliff;
mod xml;

pub use aligned::AlignedWriter;
pub(crate) use block::Block;
pub use block::{Link, Mark, Unit};
pub use contrast::read_contrastive_set;
pub use document::{Counts, Document, Options, read_pairs};
pub use error::Error;
pub use format::Format;
pub use glossary::read_glossary;
pub use languages::Languages;
pub use lexicons::{read_thesaurus, read_vectors};
pub use lines::Lines;
pub use output::Output;
pub use rules::read_rules;
pub use sheet::SheetWriter;
pub use values::Values;
pub(crate) use writer::Writer;
pub use writer::Written;
