//! LibreTranslate's API.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Call;
use super::detect::{Detected, guess};
use super::failure::{Failure, Result};
use super::limits::check_count;
use super::offers::Pair;
use super::{App, downloads, files};
use crate::formats::{Format, Options};
use crate::jobs::Mode;
use crate::model::language::{name, primary};
use crate::text::Markup;

const MAX_ALTERNATIVES: usize = 3;

#[derive(Deserialize)]
#[serde(untagged, expecting = "`q` must be a text or a list of texts")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Texts {
    fn all(&self) -> &[String] {
        match self {
            Texts::One(text) => std::slice::from_ref(text),
            Texts::Many(texts) => texts,
        }
    }

    /// An answer has the shape of the question.
    fn mirror(&self, answers: impl Iterator<Item = impl Into<Value>>) -> Value {
        let mut answers = answers.map(Into::into);
        match self {
            Texts::One(_) => answers.next().unwrap_or_default(),
            Texts::Many(_) => answers.collect(),
        }
    }
}

#[derive(Deserialize)]
struct Translate {
    q: Texts,
    source: String,
    target: String,
    /// Tags and entities are kept in either format.
    format: Option<String>,
    /// A number, or in a form its digits.
    alternatives: Option<Value>,
}

pub async fn translate(call: Call) -> Result<Json<Value>> {
    call.work(|call| {
        let Translate { q, source, target, format, alternatives } = call.parse()?;
        check_count(q.all().len())?;
        if !matches!(format.as_deref(), None | Some("" | "text" | "html")) {
            return Err(Failure::bad("`format` must be text or html"));
        }
        let alternatives = alternatives.map_or(Ok(0), |count| {
            let count = count.to_string().trim_matches('"').parse::<usize>();
            count.map_err(|_| Failure::bad("`alternatives` must be a whole number"))
        })?;
        let detected = (source == "auto").then(|| source_of(&q.all().join("\n"), &target, call));
        let pair = Pair::new(detected.as_ref().map_or(&source, |found| &found.language), &target)?;

        let ranked = translations(call, &pair, q.all(), alternatives.min(MAX_ALTERNATIVES))?;
        let mut answer = json!({"translatedText": q.mirror(ranked.iter().map(|all| &*all[0]))});
        if alternatives > 0 {
            answer["alternatives"] = q.mirror(ranked.iter().map(|all| &all[1..]));
        }
        if let Some(detected) = detected {
            answer["detectedLanguage"] = q.mirror(ranked.iter().map(|_| json!(detected)));
        }
        Ok(Json(answer))
    })
    .await
}

/// Each text's translation, then up to `alternatives` others.
fn translations(
    call: &Call,
    pair: &Pair,
    texts: &[String],
    alternatives: usize,
) -> Result<Vec<Vec<String>>> {
    if pair.from == pair.to {
        return Ok(texts.iter().map(|text| vec![text.clone()]).collect());
    }
    let mut translator = call.app.models.translator(pair, &call.interest)?.task;
    let sources: Vec<_> = texts.iter().map(Markup::from).collect();
    let mut ranked = vec![Vec::new(); texts.len()];
    for rank in 0..=alternatives {
        translator.model.rank = rank;
        for (all, outcome) in ranked.iter_mut().zip(translator.translate(&sources, &mut |_| {})?) {
            if !all.contains(&outcome.target.text) {
                all.push(outcome.target.text);
            }
        }
    }
    Ok(ranked)
}

/// A doubtful guess should not fetch some model that nobody wanted. So the likely sources are
/// those that are in use and English, or else all.
fn source_of(text: &str, target: &str, call: &Call) -> Detected {
    let translators = &call.app.models.translators;
    let (target, loaded) = (primary(target), translators.loaded_pairs());
    let sources = translators.offers.pairs().filter(|&(_, to)| to == target).map(|(from, _)| from);
    let (usual, others): (Vec<_>, Vec<_>) =
        sources.partition(|&code| code == "en" || loaded.iter().any(|pair| pair.from == code));
    guess(text, if usual.is_empty() { &others } else { &usual })
}

pub async fn detect(call: Call) -> Result<Json<[Detected; 1]>> {
    #[derive(Deserialize)]
    struct Detect {
        q: Texts,
    }
    call.work(|call| {
        let Detect { q } = call.parse()?;
        let served = Vec::from_iter(call.app.models.translators.offers.codes());
        Ok(Json([guess(&q.all().join("\n"), &served)]))
    })
    .await
}

pub async fn translate_file(headers: HeaderMap, mut call: Call) -> Result<Json<Value>> {
    #[derive(Deserialize)]
    struct Languages {
        source: String,
        target: String,
    }
    let Languages { source, target } = call.parse()?;
    let app = call.app.clone();
    let translated = call.work(move |call| {
        let source = match call.uploads.get("file").filter(|_| source == "auto") {
            Some(file) => source_of(&String::from_utf8_lossy(&file.bytes), &target, call).language,
            None => source,
        };
        let Pair { from, to } = Pair::new(&source, &target)?;
        let options = Options { from: Some(from), to: Some(to), ..Options::default() };
        files::run(call, Mode::Translate, &options, None)
    });
    let files::Finished { name, bytes, .. } = translated.await?;
    let token = downloads::keep(&app, name, bytes.into())?;
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let scheme = header("x-forwarded-proto").filter(|&scheme| scheme == "https").unwrap_or("http");
    let host = header(header::HOST.as_str()).unwrap_or_default();
    Ok(Json(json!({"translatedFileUrl": format!("{scheme}://{host}/download_file/{token}")})))
}

pub async fn languages(State(app): State<Arc<App>>) -> Json<Value> {
    let (offers, none) = (&app.models.translators.offers, BTreeSet::new());
    let language = |code: &str| {
        let targets = offers.languages.get(code).unwrap_or(&none);
        json!({"code": code, "name": name(code).unwrap_or(code), "targets": targets})
    };
    Json(offers.codes().into_iter().map(language).collect())
}

pub async fn settings(State(app): State<Arc<App>>) -> Json<Value> {
    let offers = &app.models.translators.offers;
    let usual = offers.pairs().find(|&pair| pair == ("en", "de")).or(offers.pairs().next());
    let [source, target] = <[&str; 2]>::from(usual.unwrap_or_default())
        .map(|code| json!({"code": code, "name": name(code)}));
    let extensions: Value = Format::extensions().map(|name| format!(".{name}")).collect();
    let has_key = app.config.api_key.is_some();
    Json(json!({
        "apiKeys": has_key,
        "keyRequired": has_key,
        "charLimit": -1,
        "frontendTimeout": 500,
        "filesTranslation": true,
        "supportedFilesFormat": extensions,
        "suggestions": false,
        "language": {"source": source, "target": target},
    }))
}
