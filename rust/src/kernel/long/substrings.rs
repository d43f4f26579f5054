//! A hash table that finds the longest match into one text, the last among equals.
//!
//! The table gives the last position of two kinds of string:
//!
//! - every *gram* of the text, at a few fixed lengths. A search starts from the longest gram that
//!   it needs, and about half of all searches end there, because the text lacks the gram;
//! - for each position, the shortest string that starts there and at no later position. That is the
//!   position's longest later match and one more byte, so it is keyed by that match and that byte.
//!
//! When a source stops matching, the second kind of key names the last source that matches one byte
//! more. So a search meets only sources that improve on the one before, from the nearest to the
//! furthest, however often the text repeats itself.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use crate::error::Result;
use crate::kernel::lanes::{LANES, Row};
use crate::lz77::matches::Matches;
use crate::lz77::{MAX_MATCH, MIN_MATCH, leading_bytes, match_length};
use crate::prefetch::prefetch;
use crate::threads::Run;

/// More lengths save steps in each search, and cost time and cache for each byte of the text.
pub const GRAMS: [u32; 5] = [3, 4, 6, 9, 16];
pub const LONGEST_GRAM: usize = GRAMS[GRAMS.len() - 1] as usize;

/// The longest text that a table takes. Building one needs about 40 bytes for each of its bytes.
pub const MAX_TEXT: usize = 1 << 26;

/// The mean number of keys in a bucket of sixteen. At nine, one bucket in fifty is full.
const BUCKET_LOAD: usize = 9;

/// The positions whose keys are listed before any is inserted, so that the inserts' cache misses
/// overlap.
const INSERT_CHUNK: usize = 256;

/// A string to look up: its length and its hash.
#[derive(Clone, Copy)]
pub struct SubstringKey {
    pub length: u32,
    pub hash: u32,
}

impl SubstringKey {
    /// A key that no table holds.
    pub const NONE: Self = Self { length: MAX_MATCH as u32 + 1, hash: 0 };

    #[inline(always)]
    pub fn can_match(self) -> bool {
        self.length <= MAX_MATCH as u32
    }

    /// The bytes of the longest gram, as [`SubstringKey::gram`] takes them.
    #[inline(always)]
    pub fn words(bytes: [u8; LONGEST_GRAM]) -> [u32; 4] {
        std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]))
    }

    /// The longest gram at the start of `words` that has no more than `most` bytes, or the
    /// shortest. If `most` is longer than a match can be, no table holds the key.
    #[inline(always)]
    pub fn gram(words: [u32; 4], most: u32) -> Self {
        let mut length = GRAMS[0];
        for gram in GRAMS {
            length = select_unpredictable(gram <= most, gram, length);
        }
        let hash = Self::whole_gram(words, length).hash;
        Self { length: select_unpredictable(most > MAX_MATCH as u32, most, length), hash }
    }

    /// The first `length` bytes of `words`.
    #[inline(always)]
    fn whole_gram(words: [u32; 4], length: u32) -> Self {
        let mut hash = 0;
        for word in (0..4).rev() {
            // Ones fill the bytes past the gram, since binary texts often hold zeros there.
            let bytes = length.saturating_sub(4 * word as u32);
            hash = mix(hash, words[word] | u32::MAX.unbounded_shl(8 * bytes));
        }
        Self { length, hash }
    }

    /// [`SubstringKey::gram`] at a position of `data`.
    #[inline(always)]
    pub fn gram_at(data: &[u8], at: usize, most: u32) -> Self {
        Self::gram(Self::words(leading_bytes(data, at)), most)
    }

    /// The string that matches `source` for `length` bytes and then has `byte`.
    #[inline(always)]
    fn branch(source: usize, length: usize, byte: u8) -> Self {
        let hash = mix(mix(0, source as u32), (length as u32) << 8 | u32::from(byte));
        Self { length: length as u32 + 1, hash }
    }
}

/// Adds a word to a hash. Vector instructions multiply 32 bits, but not 64.
#[inline(always)]
fn mix(hash: u32, word: u32) -> u32 {
    let product = (hash ^ word).wrapping_mul(0x9E37_79B1);
    product ^ product >> 15
}

#[inline(always)]
fn filter_bits(hash: u32) -> u64 {
    1 << (hash % 64) | 1 << (hash / 64 % 64)
}

pub struct Substrings {
    text_len: usize,
    /// A slot holds a position under `position_mask`, and a tag from its key's hash above; 0 is
    /// empty. The keys that a bucket has no room for go to the next.
    buckets: Vec<Row>,
    /// A Bloom filter of the keys whose home is each bucket. Most look-ups find nothing, and the
    /// filters tell so from an eighth of the cache.
    filters: Vec<u64>,
    position_mask: i32,
}

impl Substrings {
    /// The table of the strings of `text` that start at `first` or later. `later` holds each
    /// position's longest later match.
    pub fn new(text: &[u8], later: &Matches, first: usize, run: &Run) -> Result<Self> {
        let positions = first.max(1)..text.len();
        // A position is the last source of those of its grams that are longer than its later match.
        let longer_grams = |at| GRAMS.iter().filter(|&&gram| gram > later.at(at).length).count();
        let keys: usize = positions.clone().map(|at| 1 + longer_grams(at)).sum();
        let mut table = Self {
            text_len: text.len(),
            buckets: vec![Row::ZERO; keys / BUCKET_LOAD + 1],
            filters: vec![0; keys / BUCKET_LOAD + 1],
            position_mask: text.len().next_power_of_two() as i32 - 1,
        };
        let mut filled = vec![0u8; table.buckets.len()];
        let mut listed = [(0, 0); INSERT_CHUNK * (GRAMS.len() + 1)];
        // Later positions go in first, so a look-up meets the last source before any other.
        for start in positions.step_by(INSERT_CHUNK).rev() {
            if start / INSERT_CHUNK % 256 == 255 {
                run.check()?;
            }
            let mut count = 0;
            for at in (start..text.len().min(start + INSERT_CHUNK)).rev() {
                let mut list = |key: SubstringKey, is_needed: bool| {
                    listed[count] = (key.hash, at);
                    count += usize::from(is_needed & (at + key.length as usize <= text.len()));
                };
                let (found, words) = (later.at(at), SubstringKey::words(leading_bytes(text, at)));
                let (source, length) = (at + found.distance as usize, found.length as usize);
                list(
                    SubstringKey::branch(source, length, text[at + length]),
                    (MIN_MATCH..MAX_MATCH).contains(&length),
                );
                // Spelled out, each gram's hash skips the words that it lacks.
                let [a, b, c, d, e] = GRAMS;
                let gram = SubstringKey::whole_gram;
                for key in
                    [gram(words, a), gram(words, b), gram(words, c), gram(words, d), gram(words, e)]
                {
                    list(key, key.length > found.length);
                }
            }
            for home in listed[..count].iter().map(|&(hash, _)| table.home(hash)) {
                prefetch(&table.buckets, home);
                prefetch(&table.filters, home);
            }
            for &(hash, at) in &listed[..count] {
                let mut bucket = table.home(hash);
                table.filters[bucket] |= filter_bits(hash);
                while usize::from(filled[bucket]) == LANES {
                    bucket = table.after(bucket);
                }
                table.buckets[bucket].0[usize::from(filled[bucket]) % LANES] =
                    table.tag(hash) | at as i32;
                filled[bucket] += 1;
            }
        }
        Ok(table)
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.buckets.len() as u64) >> 32) as usize
    }

    fn after(&self, bucket: usize) -> usize {
        (bucket + 1) % self.buckets.len()
    }

    /// A tag has the low bits of a hash, which say least about its bucket. It is positive, so it
    /// differs from an empty slot.
    #[inline(always)]
    fn tag(&self, hash: u32) -> i32 {
        (hash as i32).wrapping_mul(self.position_mask + 1) & i32::MAX | 1 << 30
    }

    /// False only if the table lacks `key`. Otherwise it starts to load the key's bucket.
    #[inline(always)]
    pub fn may_hold(&self, key: SubstringKey) -> bool {
        let home = self.home(key.hash);
        let may_hold = filter_bits(key.hash) & !self.filters[home] == 0;
        prefetch(&self.buckets, select_unpredictable(may_hold, home, 0));
        may_hold
    }

    /// The position of the first slot with the tag of `key`, or 0. [`Substrings::confirm`] tells
    /// whether it is a source of the key's string.
    #[inline(always)]
    pub fn candidate<S: Simd>(&self, simd: S, key: SubstringKey) -> u32 {
        let (mut bucket, tag) = (self.home(key.hash), self.tag(key.hash));
        loop {
            let slots = self.buckets[bucket].get(simd);
            let tagged = (slots & !self.position_mask).simd_eq(tag).to_bitmask() as u32;
            // One test of both conditions, since `tagged` alone cannot be predicted.
            if tagged | slots.simd_eq(0).to_bitmask() as u32 != 0 {
                let slot = self.buckets[bucket].0[tagged.trailing_zeros() as usize % LANES];
                let is_absent = (tagged == 0) | !key.can_match();
                return select_unpredictable(is_absent, 0, (slot ^ tag) as u32);
            }
            bucket = self.after(bucket);
        }
    }

    /// The last source of the string at `at` that `key` stands for, and the length of that match.
    /// `data` starts with the table's text, and a match may run on past the end of that text.
    #[inline(always)]
    pub fn confirm(
        &self,
        data: &[u8],
        at: usize,
        key: SubstringKey,
        candidate: usize,
    ) -> Option<(usize, usize)> {
        self.source(data, at, key, candidate).or_else(|| self.among_all_tagged(data, at, key))
    }

    #[inline(always)]
    fn source(
        &self,
        data: &[u8],
        at: usize,
        key: SubstringKey,
        source: usize,
    ) -> Option<(usize, usize)> {
        let length = match_length(data, source, at);
        (length.min(self.text_len - source) >= key.length as usize).then_some((source, length))
    }

    /// Tries every slot with the key's tag, after the first turned out to hold another string.
    #[cold]
    fn among_all_tagged(
        &self,
        data: &[u8],
        at: usize,
        key: SubstringKey,
    ) -> Option<(usize, usize)> {
        let buckets = std::iter::successors(Some(self.home(key.hash)), |&it| Some(self.after(it)));
        let slots = buckets.flat_map(|bucket| self.buckets[bucket].0).take_while(|&slot| slot != 0);
        let positions = slots.map(|slot| slot ^ self.tag(key.hash));
        positions
            .filter(|&it| it <= self.position_mask)
            .find_map(|it| self.source(data, at, key, it as usize))
    }

    /// The key of the last source that matches `at` further within the text than `source` does.
    #[inline(always)]
    pub fn longer(&self, data: &[u8], at: usize, source: usize, length: usize) -> SubstringKey {
        let length = length.min(self.text_len - source);
        data.get(at + length)
            .map_or(SubstringKey::NONE, |&byte| SubstringKey::branch(source, length, byte))
    }
}
