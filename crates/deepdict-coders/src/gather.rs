//! Joins tiles of codes in order as soon as their turn comes, while they are still in cache.

use crate::Encoded;
use deepdict_core::{Real, Result, SparseCodes};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

pub(crate) struct Gatherer<T> {
    waiting: Mutex<BTreeMap<usize, Result<Encoded<T>>>>,
    /// The number of tiles joined, and their codes or the first of their errors.
    joined: Mutex<(usize, Result<Encoded<T>>)>,
}

impl<T: Real> Gatherer<T> {
    pub fn new(atoms: usize) -> Self {
        let empty = Encoded { codes: SparseCodes::new(atoms), unconverged: Vec::new() };
        Self { waiting: Mutex::default(), joined: Mutex::new((0, Ok(empty))) }
    }

    /// Hands in a tile. A thread that finds another one joining goes back to its own work.
    pub fn add(&self, index: usize, part: Result<Encoded<T>>) {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).insert(index, part);
        self.join();
    }

    pub fn finish(self) -> Result<Encoded<T>> {
        self.join();
        self.joined.into_inner().unwrap_or_else(PoisonError::into_inner).1
    }

    fn join(&self) {
        let Ok(mut joined) = self.joined.try_lock() else { return };
        let take =
            |index| self.waiting.lock().unwrap_or_else(PoisonError::into_inner).remove(&index);
        while let Some(part) = take(joined.0) {
            joined.0 += 1;
            match (&mut joined.1, part) {
                (Ok(whole), Ok(part)) => {
                    whole.codes.append(&part.codes);
                    whole.unconverged.extend(part.unconverged);
                }
                (Ok(_), Err(error)) => joined.1 = Err(error),
                (Err(_), _) => {}
            }
        }
    }
}
