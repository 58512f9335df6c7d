//! OPUS-CAT's API, which its plugins for Trados, memoQ and OmegaT call.

use std::collections::BTreeMap;
use std::ops::Range;

use axum::Json;
use axum::http::{StatusCode, Uri};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Call;
use super::failure::{Failure, Result};
use super::offers::Pair;
use super::shared::SharedGenerator;
use super::word_links::{links, words};
use crate::report::public_name;
use crate::tasks::TranslationModel;

/// The model tag is ignored: the server's own settings choose the model.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    input: String,
    #[serde(rename = "srcLangCode", alias = "sourceCode")]
    from: String,
    #[serde(rename = "trgLangCode", alias = "targetCode")]
    to: String,
}

pub async fn serve(uri: Uri, call: Call) -> Result<Json<Value>> {
    let action = uri.path().split('/').nth(2).unwrap_or_default().to_ascii_lowercase();
    call.work(move |call| answer(&action, call)).await.map(Json)
}

fn answer(action: &str, call: &mut Call) -> Result<Value> {
    let Query { input, from, to } = call.parse()?;
    let models = &call.app.models;
    let offers = &models.translators.offers;
    let offer = || offers.find(&Pair::new(&from, &to)?);
    let translate = || -> Result<_> {
        let mut translator = models.translator(&Pair::new(&from, &to)?, &call.interest)?.task;
        Ok((translator.translate_text(&input)?.target.text, translator.model))
    };
    Ok(match action {
        "listsupportedlanguagepairs" => {
            offers.pairs().map(|(from, to)| format!("{from}-{to}")).collect()
        }
        "getlanguagepairmodeltags" => json!([]),
        "checkmodelstatus" => match offer() {
            Ok(offer) => {
                format!("postedit translates this pair with {}.", public_name(&offer.model))
            }
            Err(failure) => failure.message,
        }
        .into(),
        // A hint that these texts will be asked for. Keeping users' texts is not worth the gain.
        "preorderbatch" => offer().map(|_| Value::Null)?,
        "translate" => translate()?.0.into(),
        "translatejson" | "translatepost" => {
            let (translation, mut model) = translate()?;
            with_links(&input, &translation, &mut model)?
        }
        _ => {
            let message = "this part of OPUS-CAT's API is not served";
            return Err(Failure::new(StatusCode::NOT_FOUND, message));
        }
    })
}

/// The plugins rebuild the translation from its words, and set each tag before the target word
/// that is linked to the source word after it.
fn with_links(source: &str, target: &str, model: &mut SharedGenerator) -> Result<Value> {
    let mut answer = json!({"translation": target, "Translation": target, "AlignmentString": null});
    let (source_words, target_words) = (words(source), words(target));
    if source_words.is_empty() || target_words.is_empty() {
        return Ok(answer);
    }
    let fits = [source, target].iter().all(|text| model.token_count(text) < model.token_limit());
    let alignment = if fits { model.align(&[(source, target)])?.pop() } else { None };
    let links = links(&source_words, &target_words, &alignment.unwrap_or_default());

    let pieces = |text: &str, words: Vec<Range<usize>>| -> Value {
        words.into_iter().map(|word| text[word].replace(' ', "▁")).collect()
    };
    let mut by_source = BTreeMap::<usize, Vec<usize>>::new();
    for (target, &source) in links.iter().enumerate() {
        by_source.entry(source).or_default().push(target);
    }
    let listed = links.iter().enumerate().map(|(target, source)| format!("{source}-{target}"));
    answer["SegmentedSourceSentence"] = pieces(source, source_words);
    answer["SegmentedTranslation"] = pieces(target, target_words);
    answer["AlignmentString"] = listed.collect::<Vec<_>>().join(" ").into();
    answer["SegmentedAlignmentSourceToTarget"] = json!(by_source);
    Ok(answer)
}
