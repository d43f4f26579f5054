//! Finding the keys of the phrase table.
//!
//! The speed of a look-up is that of memory. A general hash map makes each look-up wait for its own
//! cache misses, whereas this index tests a whole batch against its filter at once, and then
//! prefetches one line of the cache for each key that passes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};

use super::hashing::Key;
use crate::class_models::zeros;
use crate::error::{Error, Result};
use crate::prefetch::prefetch;

/// Keys are hashes, so a longer run of full buckets occurs only in a file that was made to be slow.
const MAX_PROBES: usize = 100;

/// The slots of a bucket, which is one line of the cache.
const SLOTS: usize = 8;

/// The mean number of keys in a bucket. At three, about one bucket in a hundred is full.
const BUCKET_LOAD: usize = 3;

/// A slot holds a key, and one more than its position. Zero is empty.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    keys: [Key; SLOTS],
    positions: [u32; SLOTS],
}

/// A map from keys, which are hashes, to positions.
pub struct KeyIndex {
    /// A Bloom filter with two bits a key in one word. It stops most keys that the index lacks.
    filter: Vec<u64>,
    /// The upper bits of a key pick its first bucket. Keys that find it full go to the next.
    buckets: Vec<Bucket>,
    first_buckets: usize,
}

impl KeyIndex {
    pub fn with_capacity(keys: usize) -> Result<Self> {
        let first_buckets = keys / BUCKET_LOAD + 1;
        // Sixteen bits a key let about one unknown key in fifty through the filter.
        let filter = zeros(keys / 4 + 1)?;
        Ok(Self { filter, buckets: zeros(first_buckets + MAX_PROBES)?, first_buckets })
    }

    pub fn insert(&mut self, key: Key, position: u32) -> Result<()> {
        let (word, bits) = self.filter_bits(key);
        self.filter[word] |= bits;
        let buckets = &mut self.buckets[scale(key, self.first_buckets)..][..MAX_PROBES - 1];
        let bucket = buckets.iter_mut().find(|bucket| bucket.positions[SLOTS - 1] == 0);
        let bucket =
            bucket.ok_or_else(|| Error::Invalid("the saved phrase keys are damaged".into()))?;
        let slot = bucket.positions.iter().filter(|&&position| position != 0).count();
        (bucket.keys[slot], bucket.positions[slot]) = (key, position + 1);
        Ok(())
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<u32> {
        for Bucket { keys, positions } in
            &self.buckets[scale(key, self.first_buckets)..][..MAX_PROBES]
        {
            // All slots are compared, because which one holds the key cannot be predicted.
            let equal = dispatch!(Level::baseline(), simd => {
                u32x8::load_array_ref(simd, keys).simd_eq(key).to_bitmask()
            });
            if equal != 0 {
                return positions[equal.trailing_zeros() as usize % SLOTS].checked_sub(1);
            } else if positions[SLOTS - 1] == 0 {
                break;
            }
        }
        None
    }

    /// Prefetches what [`KeyIndex::get`] reads.
    #[inline(always)]
    pub fn prefetch_bucket(&self, key: Key) {
        prefetch(&self.buckets, scale(key, self.first_buckets));
    }

    /// Prefetches what [`KeyIndex::filter`] reads.
    #[inline(always)]
    pub fn prefetch_filter(&self, key: Key) {
        prefetch(&self.filter, self.filter_bits(key).0);
    }

    /// Drops from `batch` most keys that the index lacks, and prefetches the others' buckets.
    #[inline(always)]
    pub fn filter(&self, batch: &mut Vec<(Key, f32)>) {
        // No branch depends on what this loop reads.
        let mut passed = 0;
        for at in 0..batch.len() {
            let (word, bits) = self.filter_bits(batch[at].0);
            batch[passed] = batch[at];
            passed += usize::from(self.filter[word] & bits == bits);
        }
        batch.truncate(passed);
        batch.iter().for_each(|&(key, _)| self.prefetch_bucket(key));
    }

    #[inline(always)]
    fn filter_bits(&self, key: Key) -> (usize, u64) {
        (scale(key, self.filter.len()), 1 << (key & 63) | 1 << (key >> 6 & 63))
    }
}

/// Maps `key` evenly to the numbers below `count`.
#[inline(always)]
fn scale(key: Key, count: usize) -> usize {
    ((u64::from(key) * count as u64) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_keys_that_were_inserted_and_no_others() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut batch: Vec<_> = (0..20_000).map(|at| (random.u32(..), at as f32)).collect();
        let mut index = KeyIndex::with_capacity(5000).unwrap();
        for (at, &(key, _)) in batch.iter().enumerate().step_by(4) {
            index.insert(key, at as u32).unwrap();
        }
        index.filter(&mut batch);
        assert!(batch.len() < 5600);
        let found = batch.iter().filter_map(|&(key, value)| Some((index.get(key)?, value)));
        assert!(found.eq((0..20_000).step_by(4).map(|at| (at, at as f32))));
    }

    #[test]
    fn keys_that_are_no_hashes_are_refused() {
        let mut index = KeyIndex::with_capacity(5000).unwrap();
        assert!((0..5000).try_for_each(|key| index.insert(key, 0)).is_err());
    }
}
