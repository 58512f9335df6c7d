//! Loads a model when it is first needed, and keeps the latest few.

use std::sync::Mutex;

use super::failure::Result;
use super::offers::{Offers, Pair};
use super::rounds::Interest;
use super::shared::Shared;
use super::{Config, lock};
use crate::report::public_name;
use crate::tasks::engine::EngineError;

/// A task, and the name of its model.
pub struct Served<T> {
    pub task: T,
    pub model: String,
}

/// The models of one kind.
pub struct Shelf<T> {
    pub offers: Offers,
    /// The one that was used last comes last.
    loaded: Mutex<Vec<(Pair, Served<T>)>>,
    /// Models load one at a time, while those that are loaded go on working.
    loading: Mutex<()>,
    capacity: usize,
}

impl<T: Shared> Shelf<T> {
    pub fn new(offers: Offers, config: &Config) -> Self {
        let (loaded, loading) = Default::default();
        Shelf { offers, loaded, loading, capacity: config.max_models.max(1).into() }
    }

    pub fn loaded_pairs(&self) -> Vec<Pair> {
        lock(&self.loaded).iter().map(|(pair, _)| pair.clone()).collect()
    }

    /// The pair's task, for one request. `load` gets the name of the model on offer.
    pub fn get(
        &self,
        pair: &Pair,
        interest: &Interest,
        load: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Served<T>> {
        if let Some(served) = self.find(pair, interest) {
            return Ok(served);
        }
        let offer = self.offers.find(pair)?;
        let _turn = lock(&self.loading);
        if let Some(served) = self.find(pair, interest) {
            return Ok(served);
        }
        if interest.is_gone() {
            return Err(EngineError::Stopped.into());
        }
        let kept = Served { task: load(&offer.model)?, model: public_name(&offer.model) };
        let served = kept.for_request(interest);
        let mut loaded = lock(&self.loaded);
        if loaded.len() == self.capacity {
            loaded.remove(0);
        }
        loaded.push((pair.clone(), kept));
        Ok(served)
    }

    fn find(&self, pair: &Pair, interest: &Interest) -> Option<Served<T>> {
        let mut loaded = lock(&self.loaded);
        loaded.retain(|(_, kept)| kept.task.is_running());
        let place = loaded.iter().position(|(own, _)| own == pair)?;
        loaded[place..].rotate_left(1);
        loaded.last().map(|(_, kept)| kept.for_request(interest))
    }
}

impl<T: Shared> Served<T> {
    fn for_request(&self, interest: &Interest) -> Self {
        Served { task: self.task.for_request(interest.clone()), model: self.model.clone() }
    }
}
