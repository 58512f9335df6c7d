//! Running totals, in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};

use super::access::check_key;
use super::failure::Result;
use super::{App, lock};

#[derive(Default)]
pub struct Metrics(Mutex<Totals>);

#[derive(Clone, Default)]
struct Totals {
    responses: BTreeMap<u16, u64>,
    waited: Duration,
    worked: Duration,
    rounds: u64,
    sentences: u64,
}

impl Metrics {
    pub fn count_response(&self, status: StatusCode, waited: Duration) {
        let mut totals = lock(&self.0);
        *totals.responses.entry(status.as_u16()).or_default() += 1;
        totals.waited += waited;
    }

    pub fn count_round(&self, sentences: usize, worked: Duration) {
        let mut totals = lock(&self.0);
        totals.worked += worked;
        totals.rounds += 1;
        totals.sentences += sentences as u64;
    }
}

/// Takes no place in the queue, so that it answers when the queue is full.
pub async fn show(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<String> {
    check_key(&app.config, &headers, &[])?;
    let Totals { responses, waited, worked, rounds, sentences } = lock(&app.metrics.0).clone();
    let models = &app.models;
    let loaded = models.translators.loaded_pairs().len()
        + models.editors.loaded_pairs().len()
        + models.estimators.loaded_pairs().len();
    let mut text = String::from("# TYPE postedit_responses_total counter\n");
    for (status, count) in responses {
        text += &format!("postedit_responses_total{{status=\"{status}\"}} {count}\n");
    }
    for (name, kind, value) in [
        ("response_seconds_total", "counter", waited.as_secs_f64()),
        ("model_seconds_total", "counter", worked.as_secs_f64()),
        ("rounds_total", "counter", rounds as f64),
        ("sentences_total", "counter", sentences as f64),
        ("requests_in_progress", "gauge", app.limits.in_use() as f64),
        ("models_loaded", "gauge", loaded as f64),
    ] {
        text += &format!("# TYPE postedit_{name} {kind}\npostedit_{name} {value}\n");
    }
    Ok(text)
}
