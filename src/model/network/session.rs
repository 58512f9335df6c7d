//! The caches and programs that are on the devices, kept from one job to the next.

use super::decoder::{Reading, Room};
use super::member::Member;
use super::plans::LayerCaches;
use crate::compute::{ComputeError, ProgramId};

/// Decoder steps that are compiled before the workspace starts afresh. Each holds its buffers.
const MAX_STEPS: usize = 6;

/// A compiled decoder step, with a program for each member.
struct CompiledStep {
    reading: Reading,
    room: Room,
    programs: Vec<ProgramId>,
}

pub struct Session {
    /// Only its slots and source length count.
    pub room: Room,
    /// Tokens in one pass of the encoder.
    pub source_rows: usize,
    /// Each member's encoder.
    pub encoders: Vec<ProgramId>,
    caches: Vec<Vec<LayerCaches>>,
    /// The last is in use.
    steps: Vec<CompiledStep>,
}

impl Session {
    pub fn new(
        members: &mut [Member],
        room: Room,
        batch_rows: usize,
    ) -> Result<Self, ComputeError> {
        let room = with_spare(room);
        let source_rows = batch_rows.min(room.source_slots).max(room.source_length);
        let allocated = members.iter_mut().map(|member| member.allocate(room, source_rows));
        let (caches, encoders) = allocated.collect::<Result<_, _>>()?;
        Ok(Session { room, source_rows, encoders, caches, steps: Vec::new() })
    }

    /// Whether [`Session::select`] can serve a job that needs `room`.
    pub fn holds(&self, room: Room) -> bool {
        self.room.covers(Room { rows: 0, named: 0, ..room }) && self.steps.len() < MAX_STEPS
    }

    /// Makes a decoder step with `reading` and `room` the one in use.
    pub fn select(
        &mut self,
        members: &mut [Member],
        reading: Reading,
        room: Room,
    ) -> Result<(), ComputeError> {
        let suits = |step: &CompiledStep| step.reading == reading && step.room.covers(room);
        let step = match self.steps.iter().position(suits) {
            Some(index) => self.steps.remove(index),
            None => {
                // Whole rows are too large to have spare ones.
                let Room { rows, named, .. } =
                    if reading == Reading::WholeRows { room } else { with_spare(room) };
                let room = Room { rows, named, ..self.room };
                let compile = |(member, caches): (&mut Member, &Vec<_>)| {
                    member.compile_step(caches, reading, room)
                };
                let programs = members.iter_mut().zip(&self.caches).map(compile);
                CompiledStep { reading, room, programs: programs.collect::<Result<_, _>>()? }
            }
        };
        self.steps.push(step);
        Ok(())
    }

    /// The reading of the step in use, and each member's program for it.
    pub fn step(&self) -> Option<(Reading, &[ProgramId])> {
        self.steps.last().map(|step| (step.reading, step.programs.as_slice()))
    }
}

/// Spare room saves compiling again for each slightly longer sentence.
fn with_spare(room: Room) -> Room {
    room.combine(room, |amount, _| if amount < 2048 { amount.next_power_of_two() } else { amount })
}
