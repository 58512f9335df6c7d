//! The card that says what a trained model is.

use super::Recipe;
use crate::train::{History, Method};

/// The text of `README.md`. `purpose` is a sentence, and `results` are labelled findings.
pub fn card(
    recipe: &Recipe,
    base: &str,
    history: &History,
    purpose: &str,
    results: &[(&str, String)],
) -> String {
    let settings = &recipe.settings;
    let method = match settings.method {
        Method::Lora { .. } => &format!("A LoRA adapter of rank {}, in f16", history.rank),
        Method::Full => "A Transformers checkpoint, fine-tuned",
        Method::Scratch => "A Transformers checkpoint, trained from random weights",
    };
    let losses = history.held_out.first().zip(history.best.first());
    let losses = losses.map(|(first, best)| {
        ("Held-out loss", format!("{:.3} before, {:.3} after", first.1, best.1))
    });
    let facts = [
        ("Base model", base.to_owned()),
        ("Weights", format!("{method}; {} numbers were trained", history.trained)),
        ("Data", recipe.data.clone()),
        (
            "Training",
            format!(
                "{} steps of {} examples, in {:.0} s on {}",
                history.losses.len(),
                settings.batch,
                history.seconds,
                history.device
            ),
        ),
    ];
    let row =
        |(label, text): &(&str, String)| format!("| {} | {} |\n", literal(label), literal(text));
    let rows: String = facts.iter().chain(&losses).chain(results).map(row).collect();
    let name = recipe.output.file_name().unwrap_or_default().to_string_lossy();
    format!(
        "# {}\n\n{} It was trained by postedit {}.\n\n| | |\n|---|---|\n{rows}\n![Loss by step](loss.svg)\n\n\
         ## Settings\n\n```json\n{}\n```\n",
        literal(&name),
        literal(purpose),
        env!("CARGO_PKG_VERSION"),
        serde_json::to_string_pretty(settings).unwrap_or_default(),
    )
}

/// Keeps names of files and labels from being read as Markdown or HTML.
fn literal(text: &str) -> String {
    let escaped = text.chars().flat_map(|character| {
        let escape = "\\`*[]<>|&".contains(character).then_some('\\');
        escape.into_iter().chain([if character.is_control() { ' ' } else { character }])
    });
    escaped.collect()
}
