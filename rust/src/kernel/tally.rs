//! The lazy parse of sixteen pairs in step, down to how often each symbol stands in each.
//!
//! This is [`crate::lz77::parse::tokens`] without its jumps: all lanes visit every position, and a
//! lane inside a match counts nothing there.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::halves::{Head, KEY, KEY_BITS, NEAREST, NEARNESS_BITS};
use super::lanes::{LANES, Row, Vector, splat};
use super::sheet::Sheet;
use crate::lz77::parse::{Rules, TOO_FAR};
use crate::lz77::symbols::{
    DEFLATE_SYMBOLS, END_OF_BLOCK, FIRST_DISTANCE, FIRST_LENGTH, LONGEST_LENGTH,
};
use crate::lz77::{MAX_MATCH, MIN_MATCH};

/// A power of two, so that masking a symbol proves it in bounds.
const SLOTS: usize = 512;

/// Positions with nothing to count take turns over this many spare slots after the symbols, so that
/// no addition waits for the one before.
const SPARES: usize = 4;

pub struct Tally {
    pub counts: Box<[Row; SLOTS]>,
    /// The longest hash chain under which zlib is sure to parse each lane alike.
    pub safe_chain: Row,
    /// The symbols that any lane counted, in order: literals and lengths, then distances.
    pub used: Vec<u16>,
}

impl Default for Tally {
    fn default() -> Self {
        Self { counts: Box::new([Row::ZERO; SLOTS]), safe_chain: Row::ZERO, used: Vec::new() }
    }
}

impl Tally {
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

    /// Parses the sheet, which is spent afterwards, and adds its symbols.
    pub fn add(&mut self, level: Level, sheet: &mut Sheet, rules: Rules) {
        let (starts, ends) = (sheet.starts, sheet.ends);
        let rows = sheet.words();
        let safe_chain = &mut self.safe_chain;
        dispatch!(level, simd => choose_symbols(simd, rows, (&starts, &ends), rules, safe_chain));
        count(&rows[..rows.len() - 1], &mut self.counts);
        dispatch!(level, simd => self.list_used(simd));
    }

    #[inline(always)]
    fn list_used<S: Simd>(&mut self, simd: S) {
        self.used.resize(DEFLATE_SYMBOLS, 0);
        let mut len = 0;
        for (symbol, counts) in self.counts[..DEFLATE_SYMBOLS].iter().enumerate() {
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

/// Replaces each word but the last with the symbol to count there. A match spans three positions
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
    let mut owed = splat(simd, DEFLATE_SYMBOLS as i32);
    let mut next = rows[0].get(simd);
    for at in 0..rows.len() - 1 {
        let word = std::mem::replace(&mut next, rows[at + 1].get(simd));
        let (length, back) =
            ((word & KEY) >> NEARNESS_BITS, splat(simd, NEAREST - 1) - (word & NEAREST));
        // A match of three counts only if it is near: this key is the least that counts.
        let counts = (word & KEY)
            .simd_gt(((MIN_MATCH as i32) << NEARNESS_BITS) + NEAREST - TOO_FAR as i32 - 1);
        let gives_way =
            ((next & KEY) >> NEARNESS_BITS).simd_gt(length) & length.simd_lt(rules.lazy as i32);
        let is_token = resume.simd_eq(at as i32) & ends.simd_gt(at as i32);
        let is_match = counts & !gives_way;

        let length_symbol = length.simd_eq(MAX_MATCH as i32).select(
            splat(simd, LONGEST_LENGTH as i32),
            class(length - MIN_MATCH as i32, 2) + FIRST_LENGTH as i32,
        );
        let symbol = is_match.select(length_symbol, (word >> KEY_BITS) & 0xFF);
        rows[at].set(is_token.select(symbol, owed));
        let spare = splat(simd, (DEFLATE_SYMBOLS + at % SPARES) as i32);
        owed = (is_token & is_match).select(class(back, 1) + FIRST_DISTANCE as i32, spare);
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
