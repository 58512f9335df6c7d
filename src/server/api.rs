//! The server's own API for texts.

use std::collections::HashSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::App;
use super::call::Call;
use super::failure::{Failure, Result};
use super::limits::check_count;
use super::offers::Pair;
use super::shared::Drafted;
use super::shelf::Served;
use crate::model::Side;
use crate::report::estimates::tags;
use crate::search::Settings;
use crate::tasks::TranslationModel;
use crate::tasks::engine::{EngineError, Request};
use crate::text::{Markup, Outcome};

const MAX_COMPLETIONS: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `source`")]
struct Source {
    source: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `source` and `draft`")]
struct Draft {
    source: String,
    draft: String,
}

fn segments<S: DeserializeOwned>(call: &mut Call) -> Result<(Pair, Vec<S>)> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Segments<S> {
        from: String,
        to: String,
        segments: Vec<S>,
    }
    let Segments { from, to, segments } = call.parse()?;
    check_count(segments.len())?;
    Ok((Pair::new(&from, &to)?, segments))
}

fn drafts(call: &mut Call) -> Result<(Pair, Vec<Drafted>)> {
    let (pair, segments) = segments::<Draft>(call)?;
    Ok((pair, segments.into_iter().map(|one| (one.source.into(), one.draft.into())).collect()))
}

fn described(Outcome { target, flags, rules, .. }: &Outcome) -> Value {
    json!({"target": target.text, "flags": flags, "rules": rules})
}

pub async fn languages(State(app): State<Arc<App>>) -> Json<Value> {
    let models = &app.models;
    Json(json!({
        "translate": models.translators.offers.languages,
        "edit": models.editors.offers.languages,
    }))
}

pub async fn translate(call: Call) -> Result<Json<Value>> {
    call.work(|call| {
        let (pair, segments) = segments::<Source>(call)?;
        let sources: Vec<Markup> = segments.into_iter().map(|one| one.source.into()).collect();
        let Served { mut task, model } = call.app.models.translator(&pair, &call.interest)?;
        let segments: Value =
            task.translate(&sources, &mut |_| {})?.iter().map(described).collect();
        Ok(Json(json!({"model": model, "segments": segments})))
    })
    .await
}

pub async fn edit(call: Call) -> Result<Json<Value>> {
    call.work(|call| {
        let (pair, pairs) = drafts(call)?;
        let Served { mut task, model } = call.app.models.editor(&pair, &call.interest)?;
        let outcomes = task.edit(&pairs, &mut |_| {})?;
        let segments = outcomes.iter().zip(&pairs).map(|(outcome, (_, draft))| {
            let mut segment = described(outcome);
            segment["changed"] = (outcome.target.text != draft.text).into();
            segment
        });
        Ok(Json(json!({"model": model, "segments": Value::from_iter(segments)})))
    })
    .await
}

pub async fn estimate(call: Call) -> Result<Json<Value>> {
    call.work(|call| {
        let (pair, pairs) = drafts(call)?;
        let Served { task, model } = call.app.models.estimator(&pair, &call.interest)?;
        let estimates = task.estimate(pairs.clone())?;
        let segments = estimates.iter().zip(&pairs).map(|(estimate, (source, draft))| {
            json!({
                "score": (!source.text.trim().is_empty()).then_some(estimate.score),
                "words": tags(&estimate.words, &draft.text),
                "gaps": tags(&estimate.gaps, &draft.text),
                "source_words": tags(&estimate.source_words, &source.text),
                "flags": estimate.flags,
            })
        });
        Ok(Json(json!({"model": model, "segments": Value::from_iter(segments)})))
    })
    .await
}

/// Continues what a translator has typed of one sentence.
pub async fn complete(call: Call) -> Result<Json<Value>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Typed {
        from: String,
        to: String,
        source: String,
        prefix: String,
        count: Option<usize>,
    }
    call.work(|call| {
        let Typed { from, to, source, prefix, count } = call.parse()?;
        if source.trim().is_empty() {
            return Err(Failure::bad("`source` is empty"));
        }
        let n_best = count.unwrap_or(1);
        if !(1..=MAX_COMPLETIONS).contains(&n_best) {
            return Err(Failure::bad(format!("`count` must be from 1 to {MAX_COMPLETIONS}")));
        }
        let served = call.app.models.translator(&Pair::new(&from, &to)?, &call.interest)?;
        let mut generator = served.task.model;
        let tokenizer = generator.remote.tokenizer.clone();
        let typed = tokenizer.encode_target(prefix.trim_end()).map_err(EngineError::from)?;
        let (tokens, limit) =
            (generator.token_count(&source).max(typed.len()), generator.token_limit());
        if tokens > limit {
            return Err(EngineError::TooLong { index: 0, tokens, limit }.into());
        }

        let settings = Settings { n_best, ..generator.settings() };
        let request = Request { prefix: prefix.trim_end(), ..Request::new(&source, &settings) };
        let found = generator.generate(&[request], &mut |_| {})?.concat();
        // The model's spelling of the prefix may differ from the user's, which is the one to keep.
        let respelled = tokenizer.decode_visible(&typed, Side::Target);
        // Different tokens can spell the same text.
        let mut seen = HashSet::new();
        let completions = found.iter().filter(|found| seen.insert(&found.visible)).map(|found| {
            let same = found.visible.chars().zip(respelled.chars()).take_while(|(a, b)| a == b);
            let rest = &found.visible[same.map(|(same, _)| same.len_utf8()).sum()..];
            let rest = if prefix.ends_with(char::is_whitespace) { rest.trim_start() } else { rest };
            json!({"completion": rest, "score": found.score, "truncated": found.truncated})
        });
        Ok(Json(json!({"model": served.model, "completions": Value::from_iter(completions)})))
    })
    .await
}
