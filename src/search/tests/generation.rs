use super::toy::{END, Toy, VOCABULARY, conventions, copier, log_prob, log_softmax, noise};
use super::{all_outputs, best_by, sequences};
use crate::model::network::Reading;
use crate::search::*;

fn solve(toy: &mut Toy, problems: &[Problem]) -> (Vec<Vec<Hypothesis>>, Statistics) {
    let searches: Vec<_> = problems.iter().flat_map(Generate::all).collect();
    let mut batcher = Batcher::default();
    (batcher.run(toy, &searches, &mut |_| {}).unwrap(), batcher.statistics)
}

fn generate(toy: &mut Toy, sources: &[Vec<u32>], settings: &Settings) -> Vec<Vec<Hypothesis>> {
    let conventions = conventions();
    let problem = |source: &Vec<u32>| Problem::new(source.clone(), settings, &conventions);
    solve(toy, &sources.iter().map(problem).collect::<Vec<_>>()).0
}

fn greedy() -> Settings {
    Settings { beam: 1, ..Settings::default() }
}

/// Ends every output after at most three tokens.
fn brief(source: &[u32], output: &[u32]) -> Vec<f32> {
    let mut logits = noise(source, output);
    logits[END as usize] += if output.len() >= 3 { 40.0 } else { -2.0 };
    logits
}

#[test]
fn greedy_takes_the_best_token_until_the_end_or_the_limit() {
    let sources = sequences(1, 60, 9);
    let settings = Settings { max_tokens: Some(6), ..greedy() };
    for (source, found) in sources.iter().zip(generate(&mut Toy::new(noise), &sources, &settings)) {
        let mut expected = Vec::new();
        while expected.len() < 6 && expected.last() != Some(&END) {
            let logits = noise(source, &expected);
            expected.push(best_by(0..VOCABULARY as u32, |&token| logits[token as usize]));
        }
        let ended = expected.pop_if(|token| *token == END).is_some();
        assert_eq!((&found[0].tokens, found[0].truncated), (&expected, !ended));
    }
}

#[test]
fn a_wide_beam_finds_the_n_best_of_an_exhaustive_search() {
    let sources = sequences(2, 6, 5);
    for length_penalty in [0.0, 1.0] {
        let settings =
            Settings { beam: 256, n_best: 3, length_penalty, max_tokens: Some(4), ..greedy() };
        for (source, found) in
            sources.iter().zip(generate(&mut Toy::new(brief), &sources, &settings))
        {
            let score = |output: &Vec<u32>| {
                log_prob(brief, source, output) / (output.len() as f32 + 1.0).powf(length_penalty)
            };
            let mut expected = all_outputs(3);
            expected.sort_by(|a, b| score(b).total_cmp(&score(a)));
            assert_eq!(
                found.iter().map(|one| one.tokens.clone()).collect::<Vec<_>>(),
                expected[..3]
            );
            assert!((found[0].score - score(&expected[0])).abs() < 1e-4);
        }
    }
}

#[test]
fn a_beam_finds_a_sequence_that_starts_with_the_second_best_token() {
    fn trap(_: &[u32], output: &[u32]) -> Vec<f32> {
        match output {
            [] => vec![-9.0, -9.0, 1.0, 0.8, -9.0, -9.0, -9.0],
            [2] => vec![0.0; VOCABULARY],
            _ => vec![-9.0, 9.0, -9.0, -9.0, -9.0, -9.0, -9.0],
        }
    }
    let best = |settings| generate(&mut Toy::new(trap), &[vec![2]], &settings)[0][0].tokens[0];
    assert_eq!((best(greedy()), best(Settings::default())), (2, 3));
}

#[test]
fn results_do_not_depend_on_neighbours_memory_or_failures() {
    let sources = sequences(3, 40, 12);
    let sampled =
        Settings { sampling: Some(Sampling { top_k: 3, ..Sampling::default() }), ..greedy() };
    for settings in [greedy(), Settings { n_best: 2, ..Settings::default() }, sampled] {
        let alone = |source: &Vec<u32>| {
            generate(&mut Toy::new(copier), std::slice::from_ref(source), &settings)
        };
        let expected: Vec<_> = sources.iter().flat_map(alone).collect();
        for (rows, in_flight, cramped, fail_at) in
            [(64, 1, false, None), (9, 2, true, None), (32, 2, false, Some(9))]
        {
            let mut toy = Toy::new(copier);
            (toy.pace.rows, toy.pace.in_flight, toy.cramped, toy.fail_at) =
                (rows, in_flight, cramped, fail_at);
            assert_eq!(generate(&mut toy, &sources, &settings), expected);
        }
    }
}

#[test]
fn outputs_that_outgrow_the_cache_start_again_and_come_out_the_same() {
    fn endless(source: &[u32], output: &[u32]) -> Vec<f32> {
        let mut logits = noise(source, output);
        logits[END as usize] = -30.0;
        logits
    }
    let (settings, conventions) = (greedy(), conventions());
    let problem = |source| Problem::new(source, &settings, &conventions);
    let problems: Vec<_> = sequences(4, 20, 4).into_iter().map(problem).collect();
    let (found, statistics) = solve(&mut Toy::new(endless), &problems);
    assert!(statistics.restarts > 0);
    for (problem, found) in problems.iter().zip(found) {
        assert_eq!(found, solve(&mut Toy::new(endless), std::slice::from_ref(problem)).0[0]);
        assert_eq!(
            (found[0].tokens.len(), found[0].truncated),
            (3 * problem.source.len() + 16, true)
        );
    }
}

#[test]
fn prefixes_bans_and_phrases_hold_in_every_output() {
    let conventions = Conventions { forced: vec![6], banned: vec![vec![0]], ..conventions() };
    let holds =
        |tokens: &[u32], phrase: &[u32]| tokens.windows(phrase.len()).any(|run| run == phrase);
    for (beam, required) in
        [(1, vec![]), (3, vec![]), (1, vec![vec![vec![2, 2, 5]], vec![vec![4, 4], vec![5, 3]]])]
    {
        let settings = Settings { beam, no_repeat_ngram: 3, min_tokens: 6, ..greedy() };
        let problem = |source| Problem {
            prefix: vec![5, 4],
            forbidden: vec![vec![3, 2]],
            required: required.clone(),
            ..Problem::new(source, &settings, &conventions)
        };
        let problems: Vec<_> = sequences(5, 30, 8).into_iter().map(problem).collect();
        for found in solve(&mut Toy::new(copier), &problems).0 {
            let tokens = &found[0].tokens;
            assert!(tokens.starts_with(&[5, 4]) && tokens.len() >= 2 + 5, "{tokens:?}");
            assert!(!tokens.contains(&0) && !holds(tokens, &[3, 2]), "{tokens:?}");
            assert!((0..tokens.len() - 3).all(|at| !holds(&tokens[at + 1..], &tokens[at..at + 3])));
            assert!(
                required.iter().all(|phrases| phrases.iter().any(|phrase| holds(tokens, phrase)))
            );
        }
    }
}

#[test]
fn samples_follow_the_tempered_and_truncated_distribution() {
    fn fixed(_: &[u32], _: &[u32]) -> Vec<f32> {
        [1e-9f32, 1e-9, 0.4, 0.3, 0.2, 0.1, 1e-9].map(f32::ln).to_vec()
    }
    let plain = Sampling::default();
    let cases = [
        (plain, [0.4, 0.3, 0.2, 0.1]),
        (Sampling { temperature: 0.5, ..plain }, [16.0 / 30.0, 9.0 / 30.0, 4.0 / 30.0, 1.0 / 30.0]),
        (Sampling { top_k: 2, ..plain }, [4.0 / 7.0, 3.0 / 7.0, 0.0, 0.0]),
        (Sampling { top_p: 0.8, ..plain }, [4.0 / 9.0, 3.0 / 9.0, 2.0 / 9.0, 0.0]),
        (Sampling { epsilon: Some(0.4), top_k: 4, ..plain }, [0.7, 0.1, 0.1, 0.1]),
    ];
    let sources: Vec<_> = (0..16).map(|index| vec![index]).collect();
    for (sampling, expected) in cases {
        let settings =
            Settings { sampling: Some(sampling), n_best: 250, max_tokens: Some(1), ..greedy() };
        let samples = generate(&mut Toy::new(fixed), &sources, &settings);
        for (token, expected) in (2..).zip(expected) {
            let share =
                samples.iter().filter(|one| one[0].tokens == [token]).count() as f32 / 4000.0;
            assert!((share - expected).abs() < 0.03, "{sampling:?}: token {token} has {share}");
        }
        let reseeded = Settings { sampling: Some(Sampling { seed: 1, ..sampling }), ..settings };
        assert_ne!(generate(&mut Toy::new(fixed), &sources, &reseeded), samples);
    }
}

#[test]
fn a_given_target_is_scored_even_when_it_needs_several_steps() {
    let (sources, targets) = (sequences(6, 20, 5), sequences(7, 20, 40));
    let force = |(source, target): (&Vec<u32>, &Vec<u32>)| {
        Force::new(source.clone(), target, &conventions(), Reading::WholeRows)
    };
    let searches: Vec<_> = sources.iter().zip(&targets).map(force).collect();
    let found = Batcher::default().run(&mut Toy::new(noise), &searches, &mut |_| {}).unwrap();
    for ((source, target), forced) in sources.iter().zip(&targets).zip(found) {
        assert!(
            (forced.log_probs.iter().sum::<f32>() - log_prob(noise, source, target)).abs() < 1e-3
        );
        assert_eq!(forced.rows.last(), Some(&log_softmax(noise(source, target))));
    }
}

#[test]
fn non_finite_logits_are_an_error_that_names_the_sentence() {
    fn broken(source: &[u32], output: &[u32]) -> Vec<f32> {
        if source == [5] { vec![f32::NAN; VOCABULARY] } else { noise(source, output) }
    }
    let (settings, conventions) = (greedy(), conventions());
    let problems = [4, 5, 6].map(|token| Problem::new(vec![token], &settings, &conventions));
    let searches: Vec<_> = problems.iter().flat_map(Generate::all).collect();
    let result = Batcher::default().run(&mut Toy::new(broken), &searches, &mut |_| {});
    assert!(matches!(result, Err(SearchError::NotFinite { index: 1 })));
}
