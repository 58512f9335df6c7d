//! The last step of both tasks: the user's replacement rules.

use crate::text::passage::Passage;
use crate::text::{Code, CodeKind, Glossary, Language, Markup, Outcome, Rule};

/// Applies the rules in order, outside everything that is protected, and notes those that changed the target.
pub(super) fn apply_rules(
    rules: &[Rule],
    glossary: &Glossary,
    source: &Markup,
    outcome: &mut Outcome,
) {
    if rules.is_empty() {
        return;
    }
    let target = &outcome.target;
    let passage = Passage::new(target, glossary, Language::default());
    let codes = passage
        .spans
        .iter()
        .map(|span| Code { range: span.range.clone(), kind: CodeKind::Standalone });
    let mut guarded = Markup { text: target.text.clone(), codes: codes.collect() };
    for rule in rules {
        if let Some(changed) = rule.apply(&source.text, &guarded) {
            guarded = changed;
            outcome.rules.push(rule.label().to_owned());
        }
    }
    let mut result = Markup::default();
    for (span, moved) in passage.spans.iter().zip(&guarded.codes) {
        result.push_text(&guarded.text[result.text.len()..moved.range.start]);
        result.push_from(target, span.range.clone());
    }
    result.push_text(&guarded.text[result.text.len()..]);
    outcome.target = result;
}
