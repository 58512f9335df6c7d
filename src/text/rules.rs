//! The user's own replacement rules.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use super::edit_script::minimal;
use super::words::is_inside_word;
use super::{Edit, Markup, apply};

/// How a rule's patterns are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Matching {
    /// Patterns are regular expressions, and `$1`, `\1` or `${name}` in the replacement is a group.
    /// Otherwise they are literal text and match whole words.
    pub regex: bool,
    /// Letter case does not matter.
    pub ignore_case: bool,
}

/// Why a rule cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    /// There is nothing to find.
    #[error("the text to find is empty")]
    Empty,
    /// The pattern is not a regular expression, or is too large.
    #[error(transparent)]
    Pattern(#[from] regex::Error),
    /// The replacement names a group that the pattern lacks.
    #[error("the pattern has no group {0}; write $$ for a dollar sign")]
    UnknownGroup(String),
}

/// Replaces text in a translation, outside its tags and placeholders.
#[derive(Clone, Debug)]
pub struct Rule {
    find: Regex,
    /// In the syntax of [`Captures::expand`].
    replacement: String,
    source: Option<Regex>,
    matching: Matching,
    label: String,
}

impl Rule {
    /// A rule that replaces every match of `find`.
    pub fn new(find: &str, replace: &str, matching: Matching) -> Result<Self, RuleError> {
        let pattern = compile(find, matching)?;
        let replacement =
            if matching.regex { template(replace, &pattern)? } else { replace.replace('$', "$$") };
        Ok(Rule {
            find: pattern,
            replacement,
            source: None,
            matching,
            label: format!("{find} → {replace}"),
        })
    }

    /// Limits the rule to segments whose source matches `pattern`.
    pub fn when_source(self, pattern: &str) -> Result<Self, RuleError> {
        Ok(Rule { source: Some(compile(pattern, self.matching)?), ..self })
    }

    /// Sets how reports name the rule. The default is `find → replace`.
    pub fn labelled(self, label: impl Into<String>) -> Self {
        Rule { label: label.into(), ..self }
    }

    /// How reports name the rule.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The target after the rule, if that changes it. Codes are left alone.
    pub fn apply(&self, source: &str, target: &Markup) -> Option<Markup> {
        if self
            .source
            .as_ref()
            .is_some_and(|pattern| self.matches(pattern, source).next().is_none())
        {
            return None;
        }
        let edit = |captures: Captures| {
            let mut text = String::new();
            captures.expand(&self.replacement, &mut text);
            minimal(&target.text, Edit { range: captures.get_match().range(), text })
        };
        let edits: Vec<Edit> = self.matches(&self.find, &target.text).map(edit).collect();
        (!edits.is_empty())
            .then(|| apply(target, &edits))
            .filter(|result| result.text != target.text)
    }

    fn matches<'a>(
        &'a self,
        pattern: &'a Regex,
        text: &'a str,
    ) -> impl Iterator<Item = Captures<'a>> {
        pattern.captures_iter(text).filter(move |captures| {
            let found = captures.get_match();
            self.matching.regex
                || !(is_inside_word(text, found.start()) || is_inside_word(text, found.end()))
        })
    }
}

fn compile(pattern: &str, matching: Matching) -> Result<Regex, RuleError> {
    if pattern.is_empty() {
        return Err(RuleError::Empty);
    }
    let pattern = if matching.regex { pattern.to_owned() } else { regex::escape(pattern) };
    Ok(RegexBuilder::new(&pattern).case_insensitive(matching.ignore_case).build()?)
}

/// Puts braces round group references and checks them: the regex crate would expand a wrong one to nothing.
fn template(replace: &str, pattern: &Regex) -> Result<String, RuleError> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| super::pattern(r"\$\$|[$\\]([0-9]+)|\$\{(\w+)\}|\$(\w+)|\$"));
    let mut unknown = None;
    let template = REFERENCE.replace_all(replace, |captures: &Captures| {
        let Some(group) = captures.iter().skip(1).flatten().next().map(|group| group.as_str())
        else {
            return "$$".to_owned();
        };
        let is_known = match group.parse::<usize>() {
            Ok(number) => number < pattern.captures_len(),
            Err(_) => pattern.capture_names().any(|name| name == Some(group)),
        };
        if !is_known {
            unknown = Some(group.to_owned());
        }
        format!("${{{group}}}")
    });
    unknown.map_or_else(|| Ok(template.into_owned()), |group| Err(RuleError::UnknownGroup(group)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::CodeKind;

    const REGEX: Matching = Matching { regex: true, ignore_case: false };

    fn run(rule: &Rule, source: &str, target: &str) -> Option<String> {
        rule.apply(source, &target.into()).map(|result| result.text)
    }

    #[test]
    fn literal_rules_match_whole_words_under_their_condition() {
        let rule = Rule::new("Maus", "$1 Zeiger", Matching::default())
            .unwrap()
            .when_source("pointer")
            .unwrap();
        assert_eq!(
            run(&rule, "the pointer", "Maus, Mausrad").as_deref(),
            Some("$1 Zeiger, Mausrad")
        );
        assert_eq!(run(&rule, "the mouse", "Maus"), None);
    }

    #[test]
    fn groups_are_expanded_and_checked() {
        let rule = Rule::new(r"(\d+) (kilo)", r"$1x\2 $", REGEX).unwrap();
        assert_eq!(run(&rule, "", "5 kilo").as_deref(), Some("5xkilo $"));
        assert!(matches!(Rule::new("(a)", "$2", REGEX), Err(RuleError::UnknownGroup(_))));
    }

    #[test]
    fn codes_are_left_alone() {
        let mut target = Markup::from("name ");
        target.push_code("{name}", CodeKind::Standalone);
        let result =
            Rule::new("name", "Der Name", Matching::default()).unwrap().apply("", &target).unwrap();
        assert_eq!(
            result.parts().collect::<Vec<_>>(),
            [("Der Name ", None), ("{name}", Some(CodeKind::Standalone))]
        );
    }
}
