//! All that search sees of a model: feed each row some tokens, get back little.

use crate::compute::{Candidate, ComputeError};

/// What a step returns for each predicted token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reading {
    /// The best tokens, and the log-probabilities of named ones.
    #[default]
    Best,
    /// The same, and the log-probability of every token.
    WholeRows,
    /// Only the attention that the token pays to each source token.
    Attention,
}

/// Amounts of everything that a decoder can run out of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    /// Tokens fed in one step.
    pub rows: usize,
    /// Tokens named in one step.
    pub named: usize,
    /// Tokens in one source.
    pub source_length: usize,
    /// Source tokens of all open sentences.
    pub source_slots: usize,
    /// Target tokens of all lanes of all open sentences.
    pub target_slots: usize,
}

impl Room {
    /// Applies `pick` to each pair of amounts.
    pub fn combine(self, other: Room, pick: impl Fn(usize, usize) -> usize) -> Room {
        Room {
            rows: pick(self.rows, other.rows),
            named: pick(self.named, other.named),
            source_length: pick(self.source_length, other.source_length),
            source_slots: pick(self.source_slots, other.source_slots),
            target_slots: pick(self.target_slots, other.target_slots),
        }
    }

    /// Whether every amount is at least `other`'s.
    pub fn covers(self, other: Room) -> bool {
        self.combine(other, usize::max) == self
    }
}

/// How a decoder likes its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// Rows in a full step.
    pub rows: usize,
    /// Steps worth having in flight at once.
    pub in_flight: usize,
}

/// One sentence's part in a step. A sentence has one lane for each hypothesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// The number that [`Decoder::open`] gave.
    pub sentence: usize,
    /// Tokens that each lane keeps from its parent. Later ones are forgotten.
    pub position: usize,
    /// Lanes in this turn.
    pub lanes: usize,
    /// Tokens fed to each lane.
    pub fed: usize,
    /// How many of a lane's last fed tokens get a prediction.
    pub predicted: usize,
}

/// The input of one pass through the decoder.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// At most one for each sentence.
    pub turns: Vec<Turn>,
    /// For each lane, the lane of its sentence's last turn that it continues.
    pub parents: Vec<u32>,
    /// The tokens of each lane in turn.
    pub tokens: Vec<u32>,
    /// A prediction's number and a token whose log-probability is wanted there, in order.
    pub named: Vec<[u32; 2]>,
    /// Candidates wanted for each prediction.
    pub top_k: usize,
}

/// The output of one pass through the decoder.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// `top_k` for each prediction, best first.
    pub candidates: Vec<Candidate>,
    /// One log-probability for each named token.
    pub named: Vec<f32>,
    /// A row for each prediction, unless the reading is [`Reading::Best`].
    pub rows: Vec<f32>,
    /// With whole rows, what turns each row's log-probabilities back into logits.
    pub normalizers: Vec<f32>,
}

/// A model, or an ensemble, that decodes many sentences at once.
pub trait Decoder {
    /// The number of target tokens.
    fn vocabulary(&self) -> usize;

    /// The size and number of steps that suit the device.
    fn pace(&self, reading: Reading) -> Pace;

    /// Closes all sentences and makes at least `least` room, and up to `wanted` if memory allows.
    /// Returns the room that there is. Callers stay within it.
    fn prepare(
        &mut self,
        reading: Reading,
        least: Room,
        wanted: Room,
    ) -> Result<Room, ComputeError>;

    /// Starts a sentence of at most `lanes` lanes. The next step encodes it.
    fn open(&mut self, source: &[u32], lanes: usize) -> usize;

    /// Frees a sentence's room.
    fn close(&mut self, sentence: usize);

    /// Starts a step.
    fn submit(&mut self, step: &Step) -> Result<(), ComputeError>;

    /// Waits for the answers to `step`, which is the oldest one in flight.
    fn receive(&mut self, step: &Step, answers: &mut Answers) -> Result<(), ComputeError>;

    /// Gets ready to try again with smaller steps, or hands back `error` if that cannot help.
    fn recover(&mut self, error: ComputeError) -> Result<(), ComputeError> {
        Err(error)
    }
}
