//! The lazy parse of sixteen pairs in step, down to how often each symbol stands in each.
//!
//! This is [`crate::lz77::parse::Lazy`] without its jumps: all lanes visit every position, and a
//! lane inside a match counts nothing there.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::lanes::{LANES, Row, Vector, splat};
use super::match_table::MatchTable;
use super::prepared::{Head, KEY, KEY_BITS, NEAREST, NEARNESS_BITS};
use crate::lz77::parse::{Rules, TOO_FAR};
use crate::lz77::symbols::{
    DEFLATE_SYMBOLS, END_OF_BLOCK, FIRST_DISTANCE, FIRST_LENGTH, LONGEST_LENGTH, SYMBOLS,
};
use crate::lz77::{MAX_MATCH, MIN_MATCH};

/// A power of two, so that masking a symbol proves it in bounds.
const SLOTS: usize = 512;

/// Positions with nothing to count take turns over this many spare slots after the symbols, so that
/// no addition waits for the one before.
const SPARES: usize = 4;

pub struct Histogram {
    pub counts: Box<[Row; SLOTS]>,
    /// The longest hash chain under which zlib is sure to parse each lane alike.
    pub safe_chain: Row,
    /// The symbols that any lane counted, in order: literals and lengths, then distances.
    pub used: Vec<u16>,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { counts: Box::new([Row::ZERO; SLOTS]), safe_chain: Row::ZERO, used: Vec::new() }
    }
}

impl Histogram {
    /// Starts every lane on an empty block.
    pub fn clear(&mut self) {
        for symbol in self.used.drain(..) {
            self.counts[usize::from(symbol)] = Row::ZERO;
        }
        self.counts[DEFLATE_SYMBOLS..][..SPARES].fill(Row::ZERO);
        self.counts[END_OF_BLOCK] = Row::splat(1);
        self.safe_chain = Row::splat(i32::MAX);
    }

    /// Starts every lane on the settled parse of one head.
    pub fn start_all(&mut self, head: &Head) {
        self.clear();
        for &(symbol, count) in &head.counts {
            self.counts[usize::from(symbol)] = Row::splat(count.into());
        }
        self.safe_chain = Row::splat(head.safe_chain as i32);
    }

    /// Starts each lane on the settled parse of its own head.
    pub fn start_each(&mut self, heads: [&Head; LANES]) {
        self.clear();
        for (lane, head) in heads.into_iter().enumerate() {
            for &(symbol, count) in &head.counts {
                self.counts[usize::from(symbol) % SLOTS].0[lane] = count.into();
            }
            self.safe_chain.0[lane] = head.safe_chain as i32;
        }
    }

    /// Gives each lane the counts of a block that was parsed elsewhere.
    pub fn load(&mut self, level: Level, blocks: [&[u32; SYMBOLS]; LANES]) {
        for (symbol, counts) in self.counts[..SYMBOLS].iter_mut().enumerate() {
            *counts = Row::from_fn(|lane| blocks[lane][symbol] as i32);
        }
        dispatch!(level, simd => self.list_used(simd, SYMBOLS));
    }

    /// Parses `table`, overwriting it, and adds its symbols.
    pub fn add(&mut self, level: Level, table: &mut MatchTable, rules: Rules) {
        let (starts, ends) = (table.starts, table.ends);
        let rows = table.entries();
        let safe_chain = &mut self.safe_chain;
        dispatch!(level, simd => choose_symbols(simd, rows, (&starts, &ends), rules, safe_chain));
        count(&rows[..rows.len() - 1], &mut self.counts);
        dispatch!(level, simd => self.list_used(simd, DEFLATE_SYMBOLS));
    }

    #[inline(always)]
    fn list_used<S: Simd>(&mut self, simd: S, symbols: usize) {
        self.used.resize(symbols, 0);
        let mut len = 0;
        for (symbol, counts) in self.counts[..symbols].iter().enumerate() {
            self.used[len] = symbol as u16;
            len += usize::from(counts.get(simd).simd_gt(0).any_true());
        }
        self.used.truncate(len);
    }

    /// The used symbols of the two alphabets.
    pub fn alphabets(&self) -> [&[u16]; 2] {
        let literals = self.used.partition_point(|&symbol| usize::from(symbol) < FIRST_DISTANCE);
        self.used.split_at(literals).into()
    }
}

/// Replaces each entry but the last with the symbol to count there. A match spans three positions
/// or more, so its distance is counted at the second.
#[inline(always)]
fn choose_symbols<S: Simd>(
    simd: S,
    rows: &mut [Row],
    (starts, ends): (&Row, &Row),
    rules: Rules,
    safe_chain: &mut Row,
) {
    let (mut resume, ends) = (starts.get(simd), ends.get(simd));
    // The longest match met, and the longest that gave way.
    let (mut longest, mut deferred) = (splat(simd, 0), splat(simd, 0));
    let mut distance_symbol = splat(simd, DEFLATE_SYMBOLS as i32);
    let mut next = rows[0].get(simd);
    for at in 0..rows.len() - 1 {
        let entry = std::mem::replace(&mut next, rows[at + 1].get(simd));
        let (length, back) =
            ((entry & KEY) >> NEARNESS_BITS, splat(simd, NEAREST - 1) - (entry & NEAREST));
        // A match of three counts only if it is near: this key is the least that counts.
        let counts = (entry & KEY)
            .simd_gt(((MIN_MATCH as i32) << NEARNESS_BITS) + NEAREST - TOO_FAR as i32 - 1);
        let gives_way =
            ((next & KEY) >> NEARNESS_BITS).simd_gt(length) & length.simd_lt(rules.lazy as i32);
        let is_token = resume.simd_eq(at as i32) & ends.simd_gt(at as i32);
        let is_match = counts & !gives_way;

        let length_symbol = length.simd_eq(MAX_MATCH as i32).select(
            splat(simd, LONGEST_LENGTH as i32),
            class(length - MIN_MATCH as i32, 2) + FIRST_LENGTH as i32,
        );
        let symbol = is_match.select(length_symbol, (entry >> KEY_BITS) & 0xFF);
        rows[at].set(is_token.select(symbol, distance_symbol));
        let spare = splat(simd, (DEFLATE_SYMBOLS + at % SPARES) as i32);
        distance_symbol =
            (is_token & is_match).select(class(back, 1) + FIRST_DISTANCE as i32, spare);
        resume = is_token.select(is_match.select(length, splat(simd, 1)) + at as i32, resume);
        let met = is_token.select(length, splat(simd, 0));
        longest = longest.max(met);
        deferred = gives_way.select(deferred.max(met), deferred);
    }
    let chain = splat(simd, rules.chain as i32);
    let chain = deferred.simd_lt(rules.good as i32).select(chain, chain >> 2);
    let chain = longest.simd_lt(rules.unsure_length() as i32).select(chain, splat(simd, 0));
    safe_chain.set(safe_chain.get(simd).min(chain));
}

/// The class of a value, as in [`crate::lz77::symbols`]: the exponent and first `precision` bits of
/// its floating-point form.
#[inline(always)]
fn class<S: Simd>(value: Vector<S>, precision: u32) -> Vector<S> {
    let float: Vector<S> = value.to_float::<f32x16<S>>().bitcast();
    let class = (float >> (23 - precision)) - ((126 + precision as i32) << precision);
    value.simd_lt(1 << precision).select(value, class)
}

#[inline(never)]
fn count(symbols: &[Row], counts: &mut [Row; SLOTS]) {
    for row in symbols {
        for (lane, &symbol) in row.0.iter().enumerate() {
            counts[symbol as usize % SLOTS].0[lane] += 1;
        }
    }
}
