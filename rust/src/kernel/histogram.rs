//! The lazy parse of sixteen pairs in step, which counts how often each symbol occurs in each pair.
//!
//! This is [`crate::lz77::parse::Lazy`] without its jumps: all lanes visit every position, and a
//! lane inside a match counts nothing there.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::lanes::{GROUP, LANES, Lanes, Part, Row, group_ends};
use super::match_table::MatchTable;
use super::prepared::{Head, MATCH_BITS, MATCH_MASK, NEAREST, NEARNESS_BITS};
use crate::lz77::parse::{LazyRules, TOO_FAR};
use crate::lz77::symbols::{DEFLATE_SYMBOLS, END_OF_BLOCK, FIRST_DISTANCE, FIRST_LENGTH, SYMBOLS};
use crate::lz77::{MAX_MATCH, MIN_MATCH};

/// A power of two, so that masking a symbol proves it in bounds.
const SLOTS: usize = 512;

/// Positions with nothing to count take turns over this many spare slots after the symbols, so that
/// no addition waits for the one before.
const SPARES: usize = 4;

pub struct Histogram {
    pub counts: Box<[Row; SLOTS]>,
    /// zlib parses a lane identically if every hash chain is shorter than this.
    pub safe_chain: Row,
    /// 1 in each lane whose parse starts in a long copy that its first match would continue.
    starts_in_copy: Row,
    /// The symbols that any lane counted, in order: literals and lengths, then distances.
    pub used: Vec<u16>,
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            counts: Box::new([Row::ZERO; SLOTS]),
            safe_chain: Row::ZERO,
            starts_in_copy: Row::ZERO,
            used: Vec::new(),
        }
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
        self.starts_in_copy = Row::ZERO;
    }

    /// Starts every lane on the settled parse of one head.
    pub fn start_all(&mut self, head: &Head) {
        self.clear();
        for &(symbol, count) in &head.counts {
            self.counts[usize::from(symbol)] = Row::splat(count.into());
        }
        self.safe_chain = Row::splat(head.safe_chain as i32);
        self.starts_in_copy = Row::splat(head.ends_in_copy.into());
    }

    /// Starts each lane on the settled parse of its own head.
    pub fn start_each(&mut self, heads: [&Head; LANES]) {
        self.clear();
        for (lane, head) in heads.into_iter().enumerate() {
            for &(symbol, count) in &head.counts {
                self.counts[usize::from(symbol) % SLOTS].0[lane] = count.into();
            }
            self.safe_chain.0[lane] = head.safe_chain as i32;
            self.starts_in_copy.0[lane] = head.ends_in_copy.into();
        }
    }

    /// Gives each lane the counts of a block that was parsed elsewhere.
    pub fn load(&mut self, simd_level: Level, blocks: [&[u32; SYMBOLS]; LANES]) {
        for (symbol, counts) in self.counts[..SYMBOLS].iter_mut().enumerate() {
            *counts = Row::from_fn(|lane| blocks[lane][symbol] as i32);
        }
        dispatch!(simd_level, simd => self.list_used(simd, SYMBOLS));
    }

    /// Parses `table`, overwriting it, and adds its symbols.
    pub fn add(
        &mut self,
        simd_level: Level,
        table: &mut MatchTable,
        rules: LazyRules,
        has_long_copies: bool,
    ) {
        let bounds = (&{ table.starts }, &{ table.ends }, &self.starts_in_copy);
        let rows = table.entries();
        let safe_chain = &mut self.safe_chain;
        match has_long_copies {
            true => {
                dispatch!(simd_level, simd => choose_symbols::<_, true>(simd, rows, bounds, rules, safe_chain))
            }
            false => {
                dispatch!(simd_level, simd => choose_symbols::<_, false>(simd, rows, bounds, rules, safe_chain))
            }
        }
        count(rows, group_ends(bounds.1), &mut self.counts);
        dispatch!(simd_level, simd => self.list_used(simd, DEFLATE_SYMBOLS));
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
/// or more, so its distance is counted at the second. With `LONG_COPIES`, a match that continues a
/// copy counts nothing, as in [`crate::lz77::symbols::LongCopies`].
#[inline(always)]
fn choose_symbols<S: Simd, const LONG_COPIES: bool>(
    simd: S,
    rows: &mut [Row],
    (starts, ends, starts_in_copy): (&Row, &Row, &Row),
    rules: LazyRules,
    safe_chain: &mut Row,
) {
    for part in Part::<S, S::i32s>::all(simd) {
        let rows = &mut rows[..=group_ends(ends)[part.first_lane / GROUP]];
        let (zero, mut resume, ends) = (part.splat(0), part.get(starts), part.get(ends));
        // The longest match met, and the longest that gave way.
        let (mut longest, mut deferred) = (zero, zero);
        let mut distance_symbol = part.splat(DEFLATE_SYMBOLS as i32);
        let mut is_in_copy = part.get(starts_in_copy).simd_gt(0);
        let (mut next, mut position) = (part.get(&rows[0]), zero);
        for at in 0..rows.len() - 1 {
            let entry = std::mem::replace(&mut next, part.get(&rows[at + 1]));
            let (length, distance_less_one) =
                ((entry & MATCH_MASK) >> NEARNESS_BITS, (!entry & NEAREST) - 1);
            // A match of three counts only if it is near: this is the least packed match that does.
            let is_usable = (entry & MATCH_MASK)
                .simd_gt(((MIN_MATCH as i32) << NEARNESS_BITS) + NEAREST - TOO_FAR as i32 - 1);
            let gives_way = ((next & MATCH_MASK) >> NEARNESS_BITS).simd_gt(length)
                & length.simd_lt(rules.max_lazy as i32);
            let is_token = resume.simd_eq(position) & ends.simd_gt(position);
            let is_match = is_usable & !gives_way;
            let (is_whole, mut is_counted) = (length.simd_eq(MAX_MATCH as i32), is_token);
            if LONG_COPIES {
                is_counted = is_token & !(is_in_copy & is_match);
                is_in_copy = (is_token & is_whole) | (is_in_copy & !is_token);
            }

            // Length 258 has a symbol of its own, 285, which follows that of its bucket.
            let length_symbol = bucket::<S>(length - MIN_MATCH as i32, 2)
                + part.splat(1).only(is_whole)
                + FIRST_LENGTH as i32;
            let symbol = is_match.select(length_symbol, (entry >> MATCH_BITS) & 0xFF);
            part.set(&mut rows[at], is_counted.select(symbol, distance_symbol));
            let spare = (position & (SPARES as i32 - 1)) + DEFLATE_SYMBOLS as i32;
            distance_symbol = (is_counted & is_match)
                .select(bucket::<S>(distance_less_one, 1) + FIRST_DISTANCE as i32, spare);
            resume += is_match.select(length, part.splat(1)).only(is_token);
            let met = length.only(is_token);
            longest = longest.max(met);
            deferred = deferred.max(met.only(gives_way));
            position += 1;
        }
        let chain = part.splat(rules.max_chain as i32);
        let chain = deferred.simd_lt(rules.good_length as i32).select(chain, chain >> 2);
        let chain = chain.only(longest.simd_lt(rules.min_inexact_length() as i32));
        part.set(safe_chain, part.get(safe_chain).min(chain));
    }
}

/// The bucket of a value, as in [`crate::lz77::symbols`]: the exponent and first `precision` bits
/// of its floating-point form.
#[inline(always)]
fn bucket<S: Simd>(value: S::i32s, precision: u32) -> S::i32s {
    let float: S::i32s = value.to_float::<S::f32s>().bitcast();
    let bucket = (float >> (23 - precision)) - ((126 + precision as i32) << precision);
    value.simd_lt(1 << precision).select(value, bucket)
}

#[inline(never)]
fn count(symbols: &[Row], ends: [usize; LANES / GROUP], counts: &mut [Row; SLOTS]) {
    #[inline(always)]
    fn add<const WIDTH: usize>(rows: &[Row], counts: &mut [Row; SLOTS]) {
        for row in rows {
            for (lane, &symbol) in row.0[..WIDTH].iter().enumerate() {
                counts[symbol as usize % SLOTS].0[lane] += 1;
            }
        }
    }
    add::<16>(&symbols[..ends[3]], counts);
    add::<12>(&symbols[ends[3]..ends[2]], counts);
    add::<8>(&symbols[ends[2]..ends[1]], counts);
    add::<4>(&symbols[ends[1]..ends[0]], counts);
}
