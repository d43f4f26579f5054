//! A hash table that finds the longest match into one text, the last among equals.
//!
//! The table gives the last position of two kinds of string:
//!
//! - every *gram* of the text, at a few fixed lengths. A search starts from the longest gram that
//!   it needs, and most searches end there, because the text lacks the gram;
//! - for each position, the shortest string that starts there and at no later position. That is the
//!   position's longest later match and one more byte, so it is keyed by that match and that byte.
//!
//! When a source stops matching, the second kind of key names the last source that matches one byte
//! more. So a search meets only sources that improve on the one before, from the nearest to the
//! furthest, however often the text repeats itself.

use super::matches::Matches;
use super::{HASH_MULTIPLIER, MAX_MATCH, MIN_MATCH, eight_bytes, match_length};
use crate::error::Result;
use crate::threads::Run;

/// More lengths save steps in each search, and cost time and cache for each byte of the text.
pub const GRAMS: [usize; 6] = [3, 4, 6, 8, 12, 16];
pub const LONGEST_GRAM: usize = GRAMS[GRAMS.len() - 1];

/// The longest text that a table takes. Building one needs about 50 bytes for each of its bytes.
pub const MAX_TEXT: usize = 1 << 26;

/// The bits of the filter for each key. About one absent key in this many passes it.
const FILTER_BITS: usize = 12;

/// A gram's length and its hash.
#[derive(Clone, Copy)]
pub struct Gram {
    pub length: usize,
    pub hash: u64,
}

impl Gram {
    /// The longest gram at `at` that has no more than `most` bytes, which is at least `MIN_MATCH`.
    #[inline(always)]
    pub fn at(data: &[u8], at: usize, most: usize) -> Self {
        /// For each `most`: the gram's length, and the masks of its first and second eight bytes.
        const SHAPES: [(usize, [u64; 2]); LONGEST_GRAM + 1] = {
            let (mut shapes, mut most, mut gram) = ([(0, [0; 2]); LONGEST_GRAM + 1], MIN_MATCH, 0);
            while most <= LONGEST_GRAM {
                gram += (gram + 1 < GRAMS.len() && GRAMS[gram + 1] == most) as usize;
                let mask = u128::MAX >> (128 - 8 * GRAMS[gram]);
                shapes[most] = (GRAMS[gram], [mask as u64, (mask >> 64) as u64]);
                most += 1;
            }
            shapes
        };
        let (length, masks) = SHAPES[most.min(LONGEST_GRAM)];
        let (low, high) = (eight_bytes(data, at) & masks[0], eight_bytes(data, at + 8) & masks[1]);
        Self { length, hash: mix(low ^ masks[0].rotate_left(1), high.wrapping_add(length as u64)) }
    }
}

#[inline(always)]
fn mix(low: u64, high: u64) -> u64 {
    const SECOND_MULTIPLIER: u64 = 0xD6E8_FEB8_6659_FD93;
    let product = u128::from(low ^ SECOND_MULTIPLIER) * u128::from(high ^ HASH_MULTIPLIER);
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(SECOND_MULTIPLIER)
}

/// The key of the string that matches `source` for `length` bytes and then has `byte`.
#[inline(always)]
fn branch_hash(source: usize, length: usize, byte: u8) -> u64 {
    ((source as u64) << 17 | (length as u64) << 8 | u64::from(byte)).wrapping_mul(HASH_MULTIPLIER)
}

/// A place below `len`, from the top bits of `hash`.
#[inline(always)]
fn place(hash: u64, len: usize) -> usize {
    ((u128::from(hash) * len as u128) >> 64) as usize
}

/// A Bloom filter with one bit a key: it says for certain that most absent keys are absent.
#[derive(Default)]
pub struct Filter(Vec<u64>);

impl Filter {
    /// Empties the filter, and sizes it for `bits` bits.
    pub fn reset(&mut self, bits: usize) {
        self.0.clear();
        self.0.resize(bits / 64 + 1, 0);
    }

    #[inline(always)]
    pub fn insert(&mut self, hash: u64) {
        let bit = place(hash, 64 * self.0.len());
        self.0[bit / 64] |= 1 << (bit % 64);
    }

    #[inline(always)]
    pub fn may_hold(&self, hash: u64) -> bool {
        let bit = place(hash, 64 * self.0.len());
        self.0[bit / 64] >> (bit % 64) & 1 != 0
    }
}

pub struct Substrings {
    text_len: usize,
    filter: Filter,
    /// Open addressing. A slot holds a position under `position_mask` and bits of its key's hash
    /// above; 0 is empty.
    slots: Vec<u32>,
    position_mask: u32,
}

impl Substrings {
    /// The table of the strings of `text` that start at `first` or later. `later` holds each
    /// position's longest later match.
    pub fn new(text: &[u8], later: &Matches, first: usize, run: &Run) -> Result<Self> {
        let positions = first.max(1)..text.len();
        // A position is the last of its grams that are longer than its later match.
        let longer_grams =
            |length: u32| &GRAMS[GRAMS.iter().filter(|&&it| it as u32 <= length).count()..];
        let keys: usize =
            positions.clone().map(|at| 1 + longer_grams(later.at(at).length).len()).sum();
        let mut table = Self {
            text_len: text.len(),
            filter: Filter::default(),
            slots: vec![0; keys + keys / 2 + 1],
            position_mask: text.len().next_power_of_two() as u32 - 1,
        };
        table.filter.reset(FILTER_BITS * keys);
        // Later positions go in first, so a look-up meets the last source before any other.
        for at in positions.rev() {
            if at % (1 << 16) == 0 {
                run.check()?;
            }
            let found = later.at(at);
            let length = found.length as usize;
            if (MIN_MATCH..MAX_MATCH).contains(&length) {
                table.insert(
                    branch_hash(at + found.distance as usize, length, text[at + length]),
                    at,
                );
            }
            for &gram in longer_grams(found.length).iter().filter(|&gram| at + gram <= text.len()) {
                table.insert(Gram::at(text, at, gram).hash, at);
            }
        }
        Ok(table)
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        (hash >> 8) as u32 & !self.position_mask
    }

    #[inline(always)]
    fn insert(&mut self, hash: u64, at: usize) {
        self.filter.insert(hash);
        let mut slot = place(hash, self.slots.len());
        while self.slots[slot] != 0 {
            slot = if slot + 1 == self.slots.len() { 0 } else { slot + 1 };
        }
        self.slots[slot] = self.tag(hash) | at as u32;
    }

    /// The last source of `gram`, which stands at `at`, and the length of that match. `data` starts
    /// with the table's text, and a match may run on past the end of that text.
    #[inline(always)]
    pub fn first(&self, data: &[u8], at: usize, gram: Gram) -> Option<(usize, usize)> {
        self.filter.may_hold(gram.hash).then(|| self.look_up(data, at, gram)).flatten()
    }

    /// The last source that matches `at` further within the text than the given one does.
    #[inline(always)]
    pub fn next(
        &self,
        data: &[u8],
        at: usize,
        (source, length): (usize, usize),
    ) -> Option<(usize, usize)> {
        let length = length.min(self.text_len - source);
        let &byte = data.get(at + length).filter(|_| length < MAX_MATCH)?;
        self.first(data, at, Gram { length: length + 1, hash: branch_hash(source, length, byte) })
    }

    #[inline(always)]
    fn look_up(&self, data: &[u8], at: usize, gram: Gram) -> Option<(usize, usize)> {
        let (mut slot, tag) = (place(gram.hash, self.slots.len()), self.tag(gram.hash));
        while self.slots[slot] != 0 {
            let source = self.slots[slot] ^ tag;
            if source <= self.position_mask && source as usize + gram.length <= self.text_len {
                let length = match_length(data, source as usize, at);
                if length >= gram.length {
                    return Some((source as usize, length));
                }
            }
            slot = if slot + 1 == self.slots.len() { 0 } else { slot + 1 };
        }
        None
    }
}
