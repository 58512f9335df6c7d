//! Runs whole examples through a network, in batches.

use std::collections::VecDeque;

use super::member::Member;
use super::passes::{Input, Pass};
use crate::compute::plan::Plan;
use crate::compute::{ComputeError, Feed, ProgramId, Readback};

/// An encoder has no search to feed, so its batches can be this many times a decoder's.
const BATCH_GROWTH: usize = 3;

/// An encoder, with or without a head.
pub struct Reader {
    /// The network and its device.
    pub member: Member,
    /// Replaces the number of rows that the device would choose for a run.
    pub batch_rows: Option<usize>,
    /// With its capacity in rows.
    compiled: Option<(usize, Plan, ProgramId)>,
}

impl Reader {
    /// Wraps a network.
    pub fn new(member: Member) -> Self {
        Reader { member, batch_rows: None, compiled: None }
    }

    /// The rows of [`Pass`]'s result for each input. `finished` hears how many more are done.
    pub fn read(
        &mut self,
        inputs: &[Input],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<f32>>, ComputeError> {
        inputs.iter().try_for_each(|input| Pass(&self.member.transformer).check(input))?;
        let longest = inputs.iter().map(Input::rows).max().unwrap_or(1);
        let usual = BATCH_GROWTH * self.member.executor.budget().rows;
        let limit = self.member.row_limit(super::Reading::Best, self.batch_rows.or(Some(usual)));
        let mut rows = limit.min(inputs.iter().map(Input::rows).sum()).max(longest);
        let mut results = Vec::with_capacity(inputs.len());
        loop {
            let outcome = self.read_rest(inputs, rows, &mut results, finished);
            if outcome.is_err() {
                self.compiled = None;
            }
            match outcome {
                Err(ComputeError::OutOfMemory(_)) if rows > longest => rows = longest.max(rows / 2),
                outcome => return outcome.map(|()| results),
            }
        }
    }

    fn read_rest(
        &mut self,
        inputs: &[Input],
        rows: usize,
        results: &mut Vec<Vec<f32>>,
        finished: &mut dyn FnMut(usize),
    ) -> Result<(), ComputeError> {
        let Member { executor, transformer } = &mut self.member;
        let pass = Pass(transformer);
        let (_, plan, program) = match self.compiled.take().filter(|(room, ..)| *room >= rows) {
            Some(compiled) => self.compiled.insert(compiled),
            None => {
                let room = if rows < 512 { rows.next_power_of_two() } else { rows };
                let plan = pass.plan(room, room)?;
                executor.release_workspace();
                let program = executor.compile(&plan)?;
                self.compiled.insert((room, plan, program))
            }
        };
        let width = plan.result.map_or(0, |result| plan.shape(result).width);
        let (mut waiting, mut running) = (&inputs[results.len()..], VecDeque::new());
        let mut readback = Readback::default();
        loop {
            while !waiting.is_empty() && running.len() < executor.budget().in_flight {
                let (batch, rest) = waiting.split_at(Pass::fitting(waiting.iter(), rows, rows));
                let mut feed = Feed::for_plan(plan);
                batch.iter().for_each(|input| pass.pack(input, &mut feed));
                executor.submit(*program, &feed)?;
                running.push_back(batch);
                waiting = rest;
            }
            let Some(batch) = running.pop_front() else { return Ok(()) };
            executor.receive(&mut readback)?;
            let mut numbers = readback.rows.iter().copied();
            let own = |input| numbers.by_ref().take(pass.result_rows(input) * width).collect();
            results.extend(batch.iter().map(own));
            finished(batch.len());
        }
    }
}
