//! Reads contrastive test sets in the layout of Bawden et al. (2018).

use std::path::Path;

use serde_json::Value;

use super::{Error, Lines};
use crate::tasks::contrast::Example;

/// Reads a list or an object of blocks. A block has `src` and `trg`, or `examples` that have them.
pub fn read_contrastive_set(path: &Path) -> Result<Vec<Example>, Error> {
    let mut lines = Lines::open(Some(path), None)?;
    let text = lines.by_ref().collect::<Result<Vec<_>, _>>()?.join("\n");
    let fail = |message: String| Error::about(lines.name(), message);
    let blocks: Vec<(String, Value)> = match serde_json::from_str(&text) {
        Ok(Value::Object(blocks)) => blocks.into_iter().collect(),
        Ok(Value::Array(blocks)) => {
            (1..).map(|number: usize| number.to_string()).zip(blocks).collect()
        }
        Ok(_) => Vec::new(),
        Err(cause) => return Err(fail(format!("it is not JSON: {cause}"))),
    };
    let mut examples = Vec::new();
    for (name, block) in &blocks {
        for item in each(block.get("examples").unwrap_or(block)) {
            for targets in each(&item["trg"]) {
                let found = example(block, item, targets);
                examples.push(found.map_err(|cause| fail(format!("block {name}: {cause}")))?);
            }
        }
    }
    if examples.is_empty() { Err(fail("it has no examples".into())) } else { Ok(examples) }
}

fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn example(block: &Value, item: &Value, targets: &Value) -> Result<Example, String> {
    let sentences = |owner: &Value, name: &str| {
        let texts = each(&owner[name]).iter().map(|text| text.as_str().map(String::from));
        let texts = texts.collect::<Option<Vec<_>>>().filter(|texts| !texts.is_empty());
        texts.ok_or_else(|| format!("{name} must be a list of sentences"))
    };
    // A semi-correct translation agrees with a context that was itself mistranslated.
    let kind = if targets.get("semi-correct").is_some() { "semi-correct" } else { "correct" };
    let source = sentences(item, "src")?;
    let (correct, incorrect) = (sentences(targets, kind)?, sentences(targets, "incorrect")?);
    if [&correct, &incorrect].iter().any(|side| side.len() != source.len()) {
        return Err("each translation must have as many sentences as src".into());
    }
    let category = [targets, item, block].into_iter().find_map(|owner| owner["type"].as_str());
    let categories = category.into_iter().chain((kind != "correct").then_some(kind));
    Ok(Example { source, correct, incorrect, categories: categories.map(String::from).collect() })
}
