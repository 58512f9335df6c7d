//! The progress bar.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar of segments on standard error, drawn only if that is a terminal and cleared when dropped.
pub fn progress_bar(total: Option<usize>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total as u64),
            "{wide_bar} {human_pos}/{human_len} segments, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} segments in {elapsed}"),
    };
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
