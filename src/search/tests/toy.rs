//! A decoder whose distributions are a plain function of source and output.

use std::collections::VecDeque;

use crate::compute::{Candidate, ComputeError};
use crate::model::network::{Answers, Decoder, Pace, Reading, Room, Step};
use crate::search::Conventions;
use crate::search::sampling::by_rank;

pub const START: u32 = 0;
pub const END: u32 = 1;
pub const VOCABULARY: usize = 7;

/// Gives logits for a source and the output so far, which lacks its start token.
pub type Logits = fn(&[u32], &[u32]) -> Vec<f32>;

pub fn conventions() -> Conventions {
    Conventions { start: START, ends: vec![END], max_positions: 512, ..Conventions::default() }
}

/// Unrelated distributions for every source and prefix.
pub fn noise(source: &[u32], output: &[u32]) -> Vec<f32> {
    let words = source.iter().chain(&[99]).chain(output);
    let seed =
        words.fold(7, |seed, &word| fastrand::Rng::with_seed(seed).u64(..) ^ u64::from(word));
    let mut random = fastrand::Rng::with_seed(seed);
    (0..VOCABULARY).map(|_| 3.0 * random.f32()).collect()
}

/// Mostly copies the source, as an editor copies its draft.
pub fn copier(source: &[u32], output: &[u32]) -> Vec<f32> {
    let mut logits = noise(source, output);
    logits[*source.get(output.len()).unwrap_or(&END) as usize] += 2.0;
    logits
}

pub fn log_softmax(logits: Vec<f32>) -> Vec<f32> {
    let normalizer = logits.iter().map(|logit| logit.exp()).sum::<f32>().ln();
    logits.iter().map(|logit| logit - normalizer).collect()
}

/// The log-probability of `output` and then the end token.
pub fn log_prob(model: Logits, source: &[u32], output: &[u32]) -> f32 {
    let tokens = output.iter().chain(&[END]).enumerate();
    tokens.map(|(at, &token)| log_softmax(model(source, &output[..at]))[token as usize]).sum()
}

struct Sentence {
    source: Vec<u32>,
    lanes: Vec<Vec<u32>>,
    max_lanes: usize,
    slots: usize,
}

/// Panics when a caller goes past the room that it was given.
pub struct Toy {
    pub model: Logits,
    pub pace: Pace,
    /// Grants only the least room.
    pub cramped: bool,
    /// Runs out of memory once, at this step.
    pub fail_at: Option<usize>,
    steps: usize,
    room: Room,
    reading: Reading,
    sentences: Vec<Option<Sentence>>,
    queued: VecDeque<Answers>,
}

impl Toy {
    pub fn new(model: Logits) -> Self {
        Toy {
            model,
            pace: Pace { rows: 16, in_flight: 2 },
            cramped: false,
            fail_at: None,
            steps: 0,
            room: Room::default(),
            reading: Reading::Best,
            sentences: Vec::new(),
            queued: VecDeque::new(),
        }
    }

    fn predict(&mut self, step: &Step) -> Vec<Vec<f32>> {
        let (mut parents, mut tokens) = (step.parents.iter(), step.tokens.iter().copied());
        let mut rows = Vec::new();
        for turn in &step.turns {
            let sentence = self.sentences[turn.sentence].as_mut().expect("an open sentence");
            assert!(turn.lanes <= sentence.max_lanes);
            let length = turn.position + turn.fed;
            sentence.slots = sentence.slots.max(length * sentence.max_lanes);
            sentence.lanes = (parents.by_ref().take(turn.lanes))
                .map(|&parent| {
                    let kept = sentence.lanes[parent as usize][..turn.position].iter().copied();
                    kept.chain(tokens.by_ref().take(turn.fed)).collect()
                })
                .collect();
            for lane in &sentence.lanes {
                let ends = length + 1 - turn.predicted..=length;
                rows.extend(
                    ends.map(|end| log_softmax((self.model)(&sentence.source, &lane[1..end]))),
                );
            }
        }
        rows
    }
}

impl Decoder for Toy {
    fn vocabulary(&self) -> usize {
        VOCABULARY
    }

    fn pace(&self, _: Reading) -> Pace {
        self.pace
    }

    fn prepare(
        &mut self,
        reading: Reading,
        least: Room,
        wanted: Room,
    ) -> Result<Room, ComputeError> {
        self.sentences.clear();
        self.queued.clear();
        let cramped = Room { source_slots: wanted.source_slots, ..least };
        (self.reading, self.room) = (reading, if self.cramped { cramped } else { wanted });
        Ok(self.room)
    }

    fn open(&mut self, source: &[u32], max_lanes: usize) -> usize {
        let sentence =
            Sentence { source: source.to_vec(), lanes: vec![vec![]], max_lanes, slots: 0 };
        self.sentences.push(Some(sentence));
        self.sentences.len() - 1
    }

    fn close(&mut self, sentence: usize) {
        self.sentences[sentence].take().expect("an open sentence");
    }

    fn submit(&mut self, step: &Step) -> Result<(), ComputeError> {
        self.steps += 1;
        if self.fail_at == Some(self.steps) {
            return Err(ComputeError::OutOfMemory("a test".into()));
        }
        let rows = self.predict(step);
        let open = || self.sentences.iter().flatten();
        let used = Room {
            rows: step.tokens.len(),
            named: step.named.len(),
            source_length: open().map(|sentence| sentence.source.len()).max().unwrap_or(0),
            source_slots: open().map(|sentence| sentence.source.len()).sum(),
            target_slots: open().map(|sentence| sentence.slots).sum(),
        };
        assert!(self.room.covers(used), "{used:?} exceeds {:?}", self.room);
        let best = |row: &Vec<f32>| {
            let mut all: Vec<_> =
                (0..).zip(row).map(|(token, &log_prob)| Candidate { token, log_prob }).collect();
            all.sort_by(by_rank);
            all[..step.top_k].to_vec()
        };
        self.queued.push_back(Answers {
            candidates: rows.iter().flat_map(best).collect(),
            named: step
                .named
                .iter()
                .map(|&[row, token]| rows[row as usize][token as usize])
                .collect(),
            rows: if self.reading == Reading::WholeRows { rows.concat() } else { Vec::new() },
            normalizers: Vec::new(),
        });
        Ok(())
    }

    fn receive(&mut self, _: &Step, answers: &mut Answers) -> Result<(), ComputeError> {
        *answers = self.queued.pop_front().expect("a step in flight");
        Ok(())
    }

    fn recover(&mut self, _: ComputeError) -> Result<(), ComputeError> {
        self.pace.rows /= 2;
        Ok(())
    }
}
