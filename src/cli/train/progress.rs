//! Shows a run's loss and the time left: as a bar on a terminal, and otherwise as a line now and then.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use postedit::train::{History, Progress};

use crate::cli::note;

const LINE_INTERVAL: Duration = Duration::from_secs(30);
/// The loss that is shown is the mean of this many steps.
const SMOOTHED_STEPS: usize = 20;

pub fn display() -> impl FnMut(Progress) {
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    if let Ok(style) = ProgressStyle::with_template("{wide_bar} {msg}") {
        bar.set_style(style);
    }
    let mut last_line = Instant::now();
    move |progress| match progress {
        Progress::Started(history) => {
            let History { steps, trained, device, losses, .. } = history;
            let resumed = if losses.is_empty() {
                String::new()
            } else {
                format!(", resuming after step {}", losses.len())
            };
            note(format!("Training {trained} numbers for {steps} steps on {device}{resumed}"));
            bar.set_length(*steps as u64);
        }
        Progress::Stepped(history) if bar.is_hidden() => {
            if last_line.elapsed() >= LINE_INTERVAL {
                last_line = Instant::now();
                note(status(history));
            }
        }
        Progress::Stepped(history) => {
            bar.set_position(history.losses.len() as u64);
            bar.set_message(status(history));
        }
        Progress::Evaluated(history) => {
            let line = history
                .held_out
                .last()
                .map(|(step, loss)| format!("step {step}: held-out loss {loss:.4}"));
            bar.suspend(|| line.into_iter().for_each(note));
        }
        Progress::Note(text) => {
            if bar.position() > 0 {
                bar.finish_and_clear();
            }
            note(format!("note: {text}"));
        }
    }
}

fn status(History { losses, steps, seconds, .. }: &History) -> String {
    let recent = &losses[losses.len().saturating_sub(SMOOTHED_STEPS)..];
    let loss = recent.iter().sum::<f32>() / recent.len() as f32;
    let left =
        Duration::try_from_secs_f64(seconds * (steps - losses.len()) as f64 / losses.len() as f64);
    format!(
        "step {} of {steps}: loss {loss:.4}, {} left",
        losses.len(),
        HumanDuration(left.unwrap_or(Duration::MAX))
    )
}
