//! What an editor learns from.

use serde::Serialize;

/// A source, its machine translation and a correction, without inline tags.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Triplet {
    /// The source.
    pub src: String,
    /// The machine translation.
    pub mt: String,
    /// The correction. It equals `mt` where nothing needed changing.
    pub pe: String,
}
