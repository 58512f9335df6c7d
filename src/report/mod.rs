//! The review page and its decisions.
