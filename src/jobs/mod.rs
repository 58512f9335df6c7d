//! Runs a task over a whole file.
