//! Continuous batching: finished sentences leave a step and waiting ones join it.
//!
//! Nothing here reads a clock to decide, so the same input always forms the same batches.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::Instant;

use super::SearchError;
use super::turn::{Needs, Predictions, Request, Search};
use crate::compute::Span;
use crate::compute::plan::MAX_TOP_K;
use crate::model::network::{Answers, Decoder, Pace, Reading, Room, Step, Turn};

/// A job smaller than this gains nothing from being split over two steps in flight.
const MIN_SPLIT_ROWS: usize = 512;

/// Sentences join once this share of a step is free, so that the encoder gets several at a time.
const JOIN_SHARE: usize = 8;

/// Newcomers leave this share of the cache to sentences that run longer than expected.
const HEADROOM_SHARE: usize = 8;

/// Running totals of a batcher's work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Statistics {
    /// Searches finished.
    pub sentences: u64,
    /// Passes through the decoder.
    pub steps: u64,
    /// Passes summed over sentences.
    pub turns: u64,
    /// Tokens fed to the decoder.
    pub rows: u64,
    /// Tokens that full steps would have fed.
    pub full_rows: u64,
    /// Searches that started again because the cache was full.
    pub restarts: u64,
}

/// Runs searches on a decoder.
#[derive(Debug, Default)]
pub struct Batcher {
    /// The totals so far.
    pub statistics: Statistics,
    /// Collects the host's stages while it is `Some`.
    pub spans: Option<Vec<Span>>,
}

impl Batcher {
    /// Runs all `searches`, and calls `finished` with each one's index as it ends.
    pub fn run<S: Search>(
        &mut self,
        decoder: &mut dyn Decoder,
        searches: &[S],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<S::Output>, SearchError> {
        let mut outputs: Vec<_> = searches.iter().map(|_| None).collect();
        loop {
            let unfinished =
                (0..searches.len()).filter(|&index| outputs[index].is_none()).collect();
            let mut finish = |index: usize, output| {
                outputs[index] = Some(output);
                finished(index);
            };
            match Run::new(decoder, searches, unfinished, self)
                .and_then(|run| run.complete(&mut finish))
            {
                Ok(()) => return Ok(outputs.into_iter().flatten().collect()),
                Err(SearchError::Compute(error)) => decoder.recover(error)?,
                Err(error) => return Err(error),
            }
        }
    }

    fn record(&mut self, stage: &str, start: Instant) -> Instant {
        let now = Instant::now();
        if let Some(spans) = &mut self.spans {
            spans.push(Span { name: stage.into(), start, duration: now - start });
        }
        now
    }
}

/// A search that has not started, with the cache slots that it will start with.
struct Waiting {
    index: usize,
    needs: Needs,
    slots: usize,
}

struct Active<S> {
    index: usize,
    needs: Needs,
    slots: usize,
    search: S,
    sentence: usize,
    /// The predictions and named tokens of its turn, if it has one in the current step.
    turn: Option<(usize, usize)>,
}

/// Searches that share a step.
struct Group<S> {
    active: Vec<Active<S>>,
    step: Step,
    predictions: usize,
}

struct Run<'a, S> {
    decoder: &'a mut dyn Decoder,
    searches: &'a [S],
    batcher: &'a mut Batcher,
    waiting: VecDeque<Waiting>,
    pace: Pace,
    room: Room,
    max_top_k: usize,
    source_slots: usize,
    target_slots: usize,
}

impl<'a, S: Search> Run<'a, S> {
    fn new(
        decoder: &'a mut dyn Decoder,
        searches: &'a [S],
        mut order: Vec<usize>,
        batcher: &'a mut Batcher,
    ) -> Result<Self, SearchError> {
        // Long sentences go first, so that none is left to finish alone.
        order.sort_by_key(|&index| Reverse(searches[index].source().len()));
        let waiting: VecDeque<_> = order
            .into_iter()
            .map(|index| {
                let needs = searches[index].needs();
                Waiting {
                    index,
                    needs,
                    slots: needs.lanes * needs.expected_length.min(needs.max_length),
                }
            })
            .collect();
        let mut readings = waiting.iter().map(|waiting| waiting.needs.reading);
        let reading = readings.find(|&reading| reading != Reading::Best).unwrap_or_default();
        let mut pace = decoder.pace(reading);
        let all_rows: usize = waiting.iter().map(|waiting| waiting.needs.load()).sum();
        pace.rows =
            pace.rows.min(all_rows.div_ceil(pace.in_flight).max(all_rows.min(MIN_SPLIT_ROWS)));

        let start = Instant::now();
        let (least, wanted) = room_for(&waiting, searches, pace);
        let room =
            if waiting.is_empty() { least } else { decoder.prepare(reading, least, wanted)? };
        batcher.record("prepare", start);
        let max_top_k =
            decoder.vocabulary().min(if reading == Reading::Best { MAX_TOP_K } else { usize::MAX });
        Ok(Run {
            decoder,
            searches,
            batcher,
            waiting,
            pace,
            room,
            max_top_k,
            source_slots: 0,
            target_slots: 0,
        })
    }

    fn complete(mut self, finish: &mut dyn FnMut(usize, S::Output)) -> Result<(), SearchError> {
        let group = || Group { active: Vec::new(), step: Step::default(), predictions: 0 };
        let mut groups: Vec<_> = std::iter::repeat_with(group).take(self.pace.in_flight).collect();
        let mut answers = Answers::default();
        while !self.waiting.is_empty() || groups.iter().any(|group| !group.active.is_empty()) {
            for group in &mut groups {
                let mut now = Instant::now();
                if !group.step.turns.is_empty() {
                    self.decoder.receive(&group.step, &mut answers)?;
                    now = self.batcher.record("wait", now);
                    self.advance(group, &answers, finish)?;
                }
                self.compose(group);
                if !group.step.turns.is_empty() {
                    now = self.batcher.record("search", now);
                    self.decoder.submit(&group.step)?;
                    self.batcher.record("submit", now);
                    let statistics = &mut self.batcher.statistics;
                    statistics.steps += 1;
                    statistics.turns += group.step.turns.len() as u64;
                    statistics.rows += group.step.tokens.len() as u64;
                    statistics.full_rows += self.pace.rows.max(group.step.tokens.len()) as u64;
                }
            }
        }
        Ok(())
    }

    /// Hands each search its predictions.
    fn advance(
        &mut self,
        group: &mut Group<S>,
        answers: &Answers,
        finish: &mut dyn FnMut(usize, S::Output),
    ) -> Result<(), SearchError> {
        let (mut first, mut first_named, mut not_finite) = (0, 0, None);
        group.active.retain_mut(|active| {
            let Some((count, named)) = active.turn else { return true };
            let predictions = Predictions {
                answers,
                top_k: group.step.top_k,
                row_width: answers.rows.len() / group.predictions,
                first,
                count,
                names: &group.step.named[first_named..][..named],
                named: &answers.named[first_named..][..named],
            };
            (first, first_named) = (first + count, first_named + named);
            if !predictions.are_finite() {
                not_finite.get_or_insert(active.index);
                return true;
            }
            let Some(output) = active.search.advance(predictions) else { return true };
            self.release(active);
            self.batcher.statistics.sentences += 1;
            finish(active.index, output);
            false
        });
        not_finite.map_or(Ok(()), |index| Err(SearchError::NotFinite { index }))
    }

    /// Fills the group's next step with its own searches, then with waiting ones.
    fn compose(&mut self, group: &mut Group<S>) {
        let Group { active, step, predictions } = group;
        Mark::default().rewind(step);
        *predictions = 0;
        active.retain_mut(|active| {
            let mark = Mark::of(step);
            active.turn = self.add_turn(&active.search, active.sentence, step, *predictions);
            let Some((count, _)) = active.turn else { return true };
            if !self.reserve(active, step) {
                mark.rewind(step);
                self.restart(active);
                return false;
            }
            *predictions += count;
            true
        });

        let mut load: usize = active.iter().map(|active| active.needs.lanes).sum();
        load = load.max(step.tokens.len());
        if self.pace.rows.saturating_sub(load) >= self.pace.rows / JOIN_SHARE {
            while let Some(joined) = self.join(step, *predictions, load) {
                load += joined.needs.load();
                *predictions += joined.turn.map_or(0, |(count, _)| count);
                active.push(joined);
            }
        }
        step.top_k = step.top_k.min(self.max_top_k);
    }

    /// Starts the next waiting search, if there is room for it.
    fn join(&mut self, step: &mut Step, predictions: usize, load: usize) -> Option<Active<S>> {
        let &Waiting { index, needs, slots } = self.waiting.front()?;
        let search = &self.searches[index];
        let source = search.source();
        let headroom = self.target_slots.min(self.room.target_slots / HEADROOM_SHARE);
        let fits = (load == 0 || load + needs.load() <= self.pace.rows)
            && self.source_slots + source.len() <= self.room.source_slots
            && self.target_slots + slots + headroom <= self.room.target_slots;
        let turn = fits.then(|| self.add_turn(search, 0, step, predictions))??;
        let sentence = self.decoder.open(source, needs.lanes);
        step.turns.last_mut()?.sentence = sentence;
        self.waiting.pop_front();
        self.source_slots += source.len();
        self.target_slots += slots;
        Some(Active { index, needs, slots, search: search.clone(), sentence, turn: Some(turn) })
    }

    /// Returns the turn's numbers of predictions and named tokens, or nothing if it does not fit.
    fn add_turn(
        &self,
        search: &S,
        sentence: usize,
        step: &mut Step,
        first_prediction: usize,
    ) -> Option<(usize, usize)> {
        let mark = Mark::of(step);
        let turn = Turn { sentence, position: 0, lanes: 0, fed: 0, predicted: 0 };
        let mut request = Request { step, turn, first_prediction, max_rows: self.room.rows };
        search.request(&mut request);
        let turn = request.turn;
        if step.tokens.len() > self.room.rows || step.named.len() > self.room.named {
            mark.rewind(step);
            return None;
        }
        step.turns.push(turn);
        Some((turn.lanes * turn.predicted, step.named.len() - mark.named))
    }

    /// Makes sure that the cache has slots for the step's last turn.
    fn reserve(&mut self, active: &mut Active<S>, step: &Step) -> bool {
        let length = step.turns.last().map_or(0, |turn| turn.position + turn.fed);
        let more = (length * active.needs.lanes).saturating_sub(active.slots);
        let fits = self.target_slots + more <= self.room.target_slots;
        if fits {
            self.target_slots += more;
            active.slots += more;
        }
        fits
    }

    /// Sends a search back to wait until there is room for its longest possible output.
    fn restart(&mut self, active: &Active<S>) {
        self.release(active);
        let Active { index, needs, .. } = *active;
        self.waiting.push_front(Waiting { index, needs, slots: needs.lanes * needs.max_length });
        self.batcher.statistics.restarts += 1;
    }

    fn release(&mut self, active: &Active<S>) {
        self.decoder.close(active.sentence);
        self.source_slots -= active.search.source().len();
        self.target_slots -= active.slots;
    }
}

impl Needs {
    /// The rows that a search takes up as it joins.
    fn load(&self) -> usize {
        self.first_rows.max(self.lanes)
    }
}

/// The room that any one search needs, and the room that keeps every step full.
fn room_for<S: Search>(waiting: &VecDeque<Waiting>, searches: &[S], pace: Pace) -> (Room, Room) {
    let (mut least, mut wanted, mut rows) = (Room::default(), Room::default(), 0);
    for &Waiting { index, needs, slots } in waiting {
        let source_length = searches[index].source().len();
        let alone = Room {
            rows: needs.max_rows.max(needs.lanes).max(pace.rows),
            named: needs.max_named.max(1),
            source_length,
            source_slots: source_length,
            target_slots: needs.lanes * needs.max_length,
        };
        least = least.combine(alone, usize::max);
        if rows < pace.rows * pace.in_flight {
            // After a wide first turn, searches linger at a row or two while others join.
            rows += needs.lanes.max(needs.first_rows / 2);
            wanted.source_slots += source_length;
            wanted.target_slots += slots + slots / 4;
            wanted.named += needs.max_named.min(16 * needs.load());
        }
    }
    (least, wanted.combine(least, usize::max))
}

/// The lengths of a step's lists.
#[derive(Clone, Copy, Default)]
struct Mark {
    turns: usize,
    parents: usize,
    tokens: usize,
    named: usize,
    top_k: usize,
}

impl Mark {
    fn of(step: &Step) -> Self {
        let Step { turns, parents, tokens, named, top_k } = step;
        Mark {
            turns: turns.len(),
            parents: parents.len(),
            tokens: tokens.len(),
            named: named.len(),
            top_k: *top_k,
        }
    }

    fn rewind(self, step: &mut Step) {
        step.turns.truncate(self.turns);
        step.parents.truncate(self.parents);
        step.tokens.truncate(self.tokens);
        step.named.truncate(self.named);
        step.top_k = self.top_k;
    }
}
