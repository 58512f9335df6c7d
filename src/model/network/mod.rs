//! A Transformer on a device, and the decoder that search drives.

mod decoder;
mod member;
mod merge;
mod passes;
mod plans;
mod reader;
mod sentences;
mod session;
mod sources;
pub mod transformer;
mod whole_rows;
mod writer;

use std::mem::swap;

pub use decoder::{Answers, Decoder, Pace, Reading, Room, Step, Turn};
pub use member::Member;
pub use passes::{Input, Pass};
pub use reader::Reader;
pub use sources::BREAK;

use crate::compute::cpu::CpuExecutor;
use crate::compute::{ComputeError, Executor, Feed, Precision, ProgramId, Readback, Span};
use sentences::Sentences;
use session::Session;
use sources::Sources;

/// Halving this often takes the largest batch down to a few rows.
const MAX_SHRINKS: u32 = 10;
const MAX_RELOADS: u32 = 3;

/// Loads the members again, on newly opened devices.
pub type Reload = Box<dyn FnMut() -> Result<Vec<Member>, ComputeError> + Send>;

/// One model, or an ensemble whose probabilities are averaged.
pub struct Network {
    /// Replaces the number of rows that the devices would choose for a step.
    pub batch_rows: Option<usize>,
    /// The failures that it has recovered from.
    pub warnings: Vec<String>,
    members: Vec<Member>,
    vocabulary: usize,
    max_tokens: (usize, usize),
    reload: Option<Reload>,
    reloads: u32,
    /// Set when the members could not be loaded again.
    lost: bool,
    /// How often steps and caches have been halved after a failure.
    shrinks: u32,
    /// Steps whose answers have not been received.
    in_flight: usize,
    session: Option<Session>,
    sentences: Sentences,
    encoder_feed: Feed,
    decoder_feed: Feed,
    readback: Readback,
}

impl Network {
    /// Joins models that share their vocabularies.
    pub fn new(members: Vec<Member>) -> Result<Self, ComputeError> {
        let stacks = members.iter().map(Member::stacks).collect::<Result<Vec<_>, _>>()?;
        let sizes: Vec<_> = stacks
            .iter()
            .map(|(encoder, decoder)| (encoder.vocabulary, decoder.stack.vocabulary))
            .collect();
        let Some(&(_, vocabulary)) =
            sizes.first().filter(|first| sizes.iter().all(|size| size == *first))
        else {
            return Err(ComputeError::Unsupported(
                "an ensemble needs models with one vocabulary".into(),
            ));
        };
        let max_tokens =
            stacks.iter().fold((usize::MAX, usize::MAX), |(source, target), (encoder, decoder)| {
                (source.min(encoder.max_tokens), target.min(decoder.stack.max_tokens))
            });
        let wiring = |index: usize| {
            let sources = Sources::of(&members[index].transformer);
            (sources, plans::extras(sources, &stacks[index].1.stack))
        };
        let (sources, extras) = wiring(0);
        if (1..members.len()).any(|index| wiring(index) != (sources, extras)) {
            return Err(ComputeError::Unsupported(
                "an ensemble needs models of one architecture".into(),
            ));
        }
        let feed = |tables: usize| Feed { tables: vec![Vec::new(); tables], top_k: 0 };
        Ok(Network {
            batch_rows: None,
            warnings: Vec::new(),
            lost: false,
            members,
            vocabulary,
            max_tokens,
            reload: None,
            reloads: 0,
            shrinks: 0,
            in_flight: 0,
            session: None,
            sentences: Sentences::new(sources, extras),
            encoder_feed: feed(sources.tables()),
            decoder_feed: feed(extras.end),
            readback: Readback::default(),
        })
    }

    /// Lets the network carry on after its device is lost.
    pub fn set_reload(&mut self, reload: Reload) {
        self.reload = Some(reload);
    }

    /// The most tokens that a source may have.
    pub fn max_source_tokens(&self) -> usize {
        self.max_tokens.0
    }

    /// The most tokens that the decoder can be fed for one sentence.
    pub fn max_target_tokens(&self) -> usize {
        self.max_tokens.1
    }

    /// Refuses tokens that did not come from the model's tokeniser and lie outside its tables.
    pub fn check_tokens(&self, source: &[u32], target: &[u32]) -> Result<(), ComputeError> {
        if Sources::suits(&self.members[0].transformer, source)
            && target.iter().all(|&token| (token as usize) < self.vocabulary)
        {
            return Ok(());
        }
        Err(ComputeError::Unsupported(
            "the source is empty or a token is outside the vocabulary".into(),
        ))
    }

    /// The first member's executor.
    pub fn executor(&self) -> &dyn Executor {
        self.members[0].executor.as_ref()
    }

    /// [`Executor::profile`] for all members.
    pub fn profile(&mut self, enabled: bool) -> Vec<Span> {
        self.members.iter_mut().flat_map(|member| member.executor.profile(enabled)).collect()
    }

    /// What members read back. An ensemble cannot average the best few tokens of each.
    fn member_reading(&self, reading: Reading) -> Reading {
        if reading == Reading::Best && self.members.len() > 1 {
            Reading::WholeRows
        } else {
            reading
        }
    }

    /// Cuts the caches of `wanted` down to what every member can hold.
    fn affordable(&self, mut wanted: Room) -> Result<Room, ComputeError> {
        for member in &self.members {
            let (each, together) = member.slot_limits()?;
            let together = (together / self.members.len()) >> self.shrinks;
            let Room { source_slots: source, target_slots: target, .. } = wanted;
            let share = (together as f64 / (source + target) as f64)
                .min(each as f64 / source.max(target) as f64)
                .min(1.0);
            wanted.source_slots = (source as f64 * share) as usize;
            wanted.target_slots = (target as f64 * share) as usize;
        }
        Ok(wanted)
    }

    /// Loads the members again, after freeing the old ones: both might not fit.
    fn reload(&mut self) -> Result<(), ComputeError> {
        self.lost = true;
        for member in &mut self.members {
            member.executor = Box::new(CpuExecutor::new(Precision::F32));
        }
        let reloaded = self.reload.as_mut().ok_or_else(unprepared)?();
        self.members = reloaded.map_err(|error| {
            ComputeError::DeviceLost(format!("and it could not be opened again: {error}"))
        })?;
        self.lost = false;
        Ok(())
    }
}

fn unprepared() -> ComputeError {
    ComputeError::Unsupported("the decoder is not ready".into())
}

impl Decoder for Network {
    fn vocabulary(&self) -> usize {
        self.vocabulary
    }

    fn pace(&self, reading: Reading) -> Pace {
        let reading = self.member_reading(reading);
        let rows = self
            .members
            .iter()
            .map(|member| member.row_limit(reading, self.batch_rows))
            .min()
            .unwrap_or(1);
        let in_flight = self.members.iter().map(|member| member.executor.budget().in_flight).min();
        Pace { rows: (rows >> self.shrinks).max(1), in_flight: in_flight.unwrap_or(1) }
    }

    fn prepare(
        &mut self,
        reading: Reading,
        least: Room,
        wanted: Room,
    ) -> Result<Room, ComputeError> {
        let reading = self.member_reading(reading);
        let room = self.affordable(wanted)?.combine(least, usize::max);
        if self.lost {
            return Err(unprepared());
        }
        self.sentences.clear();
        // A job that failed may have left steps in flight, and only a new session forgets them.
        let is_idle = std::mem::take(&mut self.in_flight) == 0;
        let mut session = match self.session.take() {
            Some(session) if is_idle && session.holds(room) => session,
            old => {
                // Never shrinking keeps jobs of two shapes from rebuilding it in turn.
                let grown = old.map_or(room, |old| old.room.combine(room, usize::max));
                let grown = self.affordable(grown)?.combine(room, usize::max);
                let batch_rows = self.pace(Reading::Attention).rows;
                Session::new(&mut self.members, grown, batch_rows)?
            }
        };
        session.select(&mut self.members, reading, room)?;
        self.session = Some(session);
        // Spare room stays unused, so that a job gets the same batches whatever ran before it.
        Ok(room)
    }

    fn open(&mut self, source: &[u32], lanes: usize) -> usize {
        self.sentences.open(source, lanes)
    }

    fn close(&mut self, sentence: usize) {
        self.sentences.close(sentence);
    }

    fn submit(&mut self, step: &Step) -> Result<(), ComputeError> {
        let session = self.session.as_ref().ok_or_else(unprepared)?;
        let mut submit = |programs: &[ProgramId], feed: &Feed| {
            let mut members = self.members.iter_mut().zip(programs);
            members.try_for_each(|(member, &program)| member.executor.submit(program, feed))
        };
        while self.sentences.feed_encoder(session.source_rows, &mut self.encoder_feed) {
            submit(&session.encoders, &self.encoder_feed)?;
        }
        self.in_flight += 1;
        self.sentences.feed_decoder(step, &mut self.decoder_feed);
        submit(session.step().ok_or_else(unprepared)?.1, &self.decoder_feed)
    }

    fn receive(&mut self, step: &Step, answers: &mut Answers) -> Result<(), ComputeError> {
        let (reading, _) = self.session.as_ref().and_then(Session::step).ok_or_else(unprepared)?;
        self.in_flight = self.in_flight.saturating_sub(1);
        let readback = &mut self.readback;
        for (index, member) in self.members.iter_mut().enumerate() {
            member.executor.receive(readback)?;
            if reading == Reading::WholeRows {
                answers.normalizers = whole_rows::normalize(&mut readback.rows, self.vocabulary);
            }
            if index == 0 {
                swap(&mut answers.candidates, &mut readback.candidates);
                swap(&mut answers.named, &mut readback.named);
                swap(&mut answers.rows, &mut readback.rows);
            } else if reading == Reading::WholeRows {
                whole_rows::average_in(&mut answers.rows, index, &mut readback.rows);
                answers.normalizers.fill(0.0);
            }
        }
        if reading == Reading::WholeRows {
            whole_rows::select(step, self.vocabulary, answers);
        }
        Ok(())
    }

    fn recover(&mut self, error: ComputeError) -> Result<(), ComputeError> {
        self.session = None;
        match &error {
            ComputeError::OutOfMemory(_) if self.shrinks < MAX_SHRINKS => self.shrinks += 1,
            ComputeError::DeviceLost(_) if self.reload.is_some() && self.reloads < MAX_RELOADS => {
                self.reload()?;
                self.reloads += 1;
                self.shrinks += 2;
                let device = self.executor().name();
                self.warnings.push(format!("{error}; went on with smaller batches on {device}"));
            }
            _ => return Err(error),
        }
        Ok(())
    }
}
