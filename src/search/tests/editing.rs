use super::toy::{END, Logits, Toy, VOCABULARY, conventions, copier, log_prob, log_softmax};
use super::{all_outputs, best_by, sequences};
use crate::search::*;

const LIMIT: usize = 30;

/// Edits each draft, whose source is the draft itself.
fn revise(
    model: Logits,
    drafts: &[Vec<u32>],
    beam: usize,
    edit: EditSettings,
) -> (Vec<Option<Revision>>, u64) {
    let settings =
        Settings { beam, length_penalty: 0.0, max_tokens: Some(LIMIT), ..Settings::default() };
    let conventions = conventions();
    let job = |draft: &Vec<u32>| {
        Revise::new(
            Problem::new(draft.clone(), &settings, &conventions),
            draft.clone(),
            draft,
            edit,
        )
    };
    let jobs: Vec<_> = drafts.iter().map(job).collect();
    let searches: Vec<_> = jobs.iter().map(Revise::search).collect();
    let mut batcher = Batcher::default();
    (batcher.run(&mut Toy::new(model), &searches, &mut |_| {}).unwrap(), batcher.statistics.turns)
}

fn levenshtein(a: &[u32], b: &[u32]) -> usize {
    let mut table = vec![vec![0; b.len() + 1]; a.len() + 1];
    for i in 0..=a.len() {
        for j in 0..=b.len() {
            table[i][j] = if i == 0 || j == 0 {
                i + j
            } else {
                let replaced = table[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
                replaced.min(table[i - 1][j] + 1).min(table[i][j - 1] + 1)
            };
        }
    }
    table[a.len()][b.len()]
}

/// The objective's penalty for `output`, or its lowest possible one if more tokens may follow.
fn penalty(output: &[u32], ended: bool, draft: &[u32], edit: EditSettings) -> f32 {
    let lengths = if ended { draft.len() } else { 0 }..=draft.len();
    let edits = lengths.map(|length| levenshtein(output, &draft[..length])).min().unwrap();
    let unfamiliar = output.iter().filter(|token| !draft.contains(token)).count();
    edit.edit_penalty * edits as f32 + edit.conservativeness * unfamiliar as f32
}

fn gate(model: Logits, draft: &[u32], output: Vec<u32>, margin: f32) -> Option<Vec<u32>> {
    let gain = log_prob(model, draft, &output) - log_prob(model, draft, draft);
    (output != draft && gain > margin).then_some(output)
}

fn plain_greedy(draft: &[u32], edit: EditSettings) -> Option<Vec<u32>> {
    let mut output = Vec::new();
    for _ in 0..LIMIT {
        let log_probs = log_softmax(copier(draft, &output));
        let token = best_by(0..VOCABULARY as u32, |&token| {
            let longer = [&output[..], &[token]].concat();
            log_probs[token as usize]
                - penalty(if token == END { &output } else { &longer }, token == END, draft, edit)
        });
        if token == END {
            return gate(copier, draft, output, edit.margin);
        }
        output.push(token);
    }
    None
}

fn settings() -> impl Iterator<Item = EditSettings> {
    let cases = [
        (0.0, 0.0, f32::NEG_INFINITY),
        (0.0, 0.0, 1.0),
        (0.3, 0.0, 0.0),
        (0.0, 0.5, 0.0),
        (0.2, 0.3, 0.5),
    ];
    cases.into_iter().map(|(edit_penalty, conservativeness, margin)| EditSettings {
        edit_penalty,
        conservativeness,
        margin,
        verify: true,
    })
}

#[test]
fn verification_equals_plain_greedy_decoding_in_fewer_passes() {
    let drafts = sequences(8, 150, 14);
    for edit in settings() {
        let expected: Vec<_> = drafts.iter().map(|draft| plain_greedy(draft, edit)).collect();
        assert!(expected.iter().any(Option::is_some) && expected.iter().any(Option::is_none));
        let passes = [true, false].map(|verify| {
            let (found, passes) = revise(copier, &drafts, 1, EditSettings { verify, ..edit });
            let found: Vec<_> =
                found.into_iter().map(|found| found.map(|edit| edit.tokens)).collect();
            assert_eq!(found, expected, "{edit:?}");
            passes
        });
        assert!(passes[0] * 3 < passes[1] * 2, "{passes:?}");
    }
}

#[test]
fn a_wide_beam_maximises_the_objective() {
    fn brief(source: &[u32], output: &[u32]) -> Vec<f32> {
        let mut logits = copier(source, output);
        logits[END as usize] += if output.len() >= 3 { 40.0 } else { 0.0 };
        logits
    }
    let drafts = sequences(9, 12, 3);
    for edit in settings() {
        let mut edited = 0;
        for (draft, found) in drafts.iter().zip(revise(brief, &drafts, 256, edit).0) {
            let objective = |output: &Vec<u32>| {
                log_prob(brief, draft, output) - penalty(output, true, draft, edit)
            };
            let expected = gate(brief, draft, best_by(all_outputs(3), objective), edit.margin);
            edited += usize::from(expected.is_some());
            assert_eq!(found.map(|edit| edit.tokens), expected, "{edit:?}");
        }
        assert!(edited > 0, "{edit:?}");
    }
}
