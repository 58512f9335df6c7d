//! Files to segments and back, losslessly.
//!
//! A format's reader cuts a file into blocks that together hold every byte of it. A block lists
//! its units and knows where their targets stand, so writing is splicing new targets into the
//! text that was read.

mod block;
mod charset;
mod document;
mod error;
mod format;
mod input;
mod languages;
mod lines;
mod output;
mod pair;
mod plain;
mod sheet;
mod tape;
mod writer;

pub(crate) use block::Block;
pub use block::{Mark, Unit};
pub use document::{Counts, Document, Options, read_pairs};
pub use error::Error;
pub use format::Format;
pub use languages::Languages;
pub use lines::Lines;
pub use output::Output;
pub use sheet::SheetWriter;
pub(crate) use writer::Writer;
pub use writer::Written;
