//! Finding the keys of the phrase table.
//!
//! The speed of a look-up is that of memory. A general hash map makes each look-up wait for its own
//! cache misses, whereas this index can start those of a whole batch at once.

use std::hint::black_box;

use crate::class_models::zeros;
use crate::error::{Error, Result};

/// Keys are hashes, so a longer run of full slots occurs only in a file that was made to be slow.
const MAX_PROBES: usize = 1000;

/// A map from keys, which are hashes, to positions.
pub struct KeyIndex {
    /// A Bloom filter with two bits a key in one word. It stops most keys that the index lacks.
    filter: Vec<u64>,
    /// A hash table with linear probing, at most half full. The upper half of a key picks its first
    /// slot. A slot holds the key's lower half, and one more than its position; zero is empty.
    slots: Vec<[u32; 2]>,
    first_slots: usize,
}

impl KeyIndex {
    pub fn with_capacity(keys: usize) -> Result<Self> {
        let first_slots = 2 * keys + 1;
        // Sixteen bits a key let about one unknown key in fifty through the filter.
        let filter = zeros(keys / 4 + 1)?;
        Ok(Self { filter, slots: zeros(first_slots + MAX_PROBES)?, first_slots })
    }

    pub fn insert(&mut self, key: u64, position: u32) -> Result<()> {
        let (word, bits) = self.filter_bits(key);
        self.filter[word] |= bits;
        let slots = &mut self.slots[scale(key, self.first_slots)..][..MAX_PROBES];
        let empty = slots.iter_mut().find(|slot| slot[1] == 0);
        *empty.ok_or_else(|| Error::Invalid("the saved phrase keys are damaged".into()))? =
            [key as u32, position + 1];
        Ok(())
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<u32> {
        let slots = self.slots[scale(key, self.first_slots)..].iter().take(MAX_PROBES);
        let mut full = slots.take_while(|slot| slot[1] != 0);
        full.find(|slot| slot[0] == key as u32).map(|slot| slot[1] - 1)
    }

    /// Appends to `found` the position and the value of each pair of `batch` whose key is known.
    /// The batch is overwritten.
    #[inline(always)]
    pub fn get_all(&self, batch: &mut [(u64, f32)], found: &mut Vec<(u32, f32)>) {
        // No branch depends on what the first two loops read, so their cache misses overlap.
        let mut passed = 0;
        for at in 0..batch.len() {
            let pair = batch[at];
            let (word, bits) = self.filter_bits(pair.0);
            batch[passed] = pair;
            passed += usize::from(self.filter[word] & bits == bits);
        }
        let first_slot = |&(key, _): &(u64, f32)| self.slots[scale(key, self.first_slots)][0];
        black_box(batch[..passed].iter().map(first_slot).fold(0, |read, half| read ^ half));
        for &(key, value) in &batch[..passed] {
            if let Some(position) = self.get(key) {
                found.push((position, value));
            }
        }
    }

    #[inline(always)]
    fn filter_bits(&self, key: u64) -> (usize, u64) {
        (scale(key, self.filter.len()), 1 << (key & 63) | 1 << (key >> 6 & 63))
    }
}

/// Maps the upper half of `key` evenly to the numbers below `count`.
#[inline(always)]
fn scale(key: u64, count: usize) -> usize {
    (((key >> 32) * count as u64) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_keys_that_were_inserted_and_no_others() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut batch: Vec<_> = (0..20_000).map(|at| (random.u64(..), at as f32)).collect();
        let (mut index, mut found) = (KeyIndex::with_capacity(5000).unwrap(), Vec::new());
        for (at, &(key, _)) in batch.iter().enumerate().step_by(4) {
            index.insert(key, at as u32).unwrap();
        }
        index.get_all(&mut batch, &mut found);
        assert!(found.into_iter().eq((0..20_000).step_by(4).map(|at| (at, at as f32))));
    }

    #[test]
    fn keys_that_are_no_hashes_are_refused() {
        let mut index = KeyIndex::with_capacity(5000).unwrap();
        assert!((0..5000).try_for_each(|key| index.insert(key, 0)).is_err());
    }
}
