//! The lazy parse of sixteen pairs in step, which counts how often each symbol occurs in each pair.
//!
//! This is [`crate::lz77::parse::Lazy`] without its jumps: all lanes visit every position, and a
//! lane inside a match counts nothing there.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::lanes::{GROUP, LANES, Masked, Narrow, NarrowRow, Row, Vector, group_ends, narrow};
use super::match_table::MatchTable;
use super::prepared::{Head, MATCH_BITS, MATCH_MASK, NEAREST, NEARNESS_BITS};
use crate::lz77::parse::{LazyRules, TOO_FAR};
use crate::lz77::symbols::{DEFLATE_SYMBOLS, END_OF_BLOCK, FIRST_DISTANCE, SYMBOLS, length_symbol};
use crate::lz77::{MAX_MATCH, MIN_MATCH};

/// The counts are those of the symbols, of the spare slots, and of each length of match. Their
/// number is a power of two, so that masking a slot proves it in bounds.
const SLOTS: usize = 1024;
const FIRST_SPARE: usize = SYMBOLS.next_multiple_of(LANES);
const BY_LENGTH: usize = FIRST_SPARE + SPARES;

/// A position is counted this many positions after it is parsed, so that the scalar additions run
/// beside the vector instructions and wait for none.
const LAG: usize = 4;

/// Positions with nothing to count take turns over this many spare slots, and so do neighbouring
/// lanes, so that no addition waits for the one before.
const SPARES: usize = 8;

/// A slot is noted as its offset in bytes, which spares a scalar shift for each lane.
const SLOT_SHIFT: u32 = size_of::<NarrowRow>().ilog2();

pub struct Histogram {
    pub counts: Box<[NarrowRow; SLOTS]>,
    /// zlib parses a lane identically if every hash chain is shorter than this.
    pub safe_chain: NarrowRow,
    /// 1 in each lane whose parse starts in a long copy that its first match would continue.
    starts_in_copy: NarrowRow,
    /// The symbols that any lane counted, in order: literals and lengths, then distances.
    pub used: Vec<u16>,
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            counts: Box::new([NarrowRow::ZERO; SLOTS]),
            safe_chain: NarrowRow::ZERO,
            starts_in_copy: NarrowRow::ZERO,
            used: Vec::new(),
        }
    }
}

impl Histogram {
    /// Starts every lane on an empty block.
    pub fn clear(&mut self) {
        for symbol in self.used.drain(..) {
            self.counts[usize::from(symbol)] = NarrowRow::ZERO;
        }
        self.counts[FIRST_SPARE..][..SPARES].fill(NarrowRow::ZERO);
        self.counts[END_OF_BLOCK] = NarrowRow::splat(1);
        self.safe_chain = NarrowRow::splat(i16::MAX);
        self.starts_in_copy = NarrowRow::ZERO;
    }

    /// Starts every lane on the settled parse of one head.
    pub fn start_all(&mut self, head: &Head) {
        self.clear();
        for &(symbol, count) in &head.counts {
            self.counts[usize::from(symbol)] = NarrowRow::splat(count as i16);
        }
        self.safe_chain = NarrowRow::splat(head.safe_chain as i16);
        self.starts_in_copy = NarrowRow::splat(head.ends_in_copy.into());
    }

    /// Starts each lane on the settled parse of its own head.
    pub fn start_each(&mut self, heads: [&Head; LANES]) {
        self.clear();
        for (lane, head) in heads.into_iter().enumerate() {
            for &(symbol, count) in &head.counts {
                self.counts[usize::from(symbol) % SLOTS].0[lane] = count as i16;
            }
            self.safe_chain.0[lane] = head.safe_chain as i16;
            self.starts_in_copy.0[lane] = head.ends_in_copy.into();
        }
    }

    /// Gives each lane the counts of a block that was parsed elsewhere.
    pub fn load(&mut self, simd_level: Level, blocks: [&[u32; SYMBOLS]; LANES]) {
        for (symbol, counts) in self.counts[..SYMBOLS].iter_mut().enumerate() {
            *counts = NarrowRow(std::array::from_fn(|lane| blocks[lane][symbol] as i16));
        }
        dispatch!(simd_level, simd => self.list_used(simd, SYMBOLS));
    }

    /// Parses `table` and adds its symbols.
    pub fn add(
        &mut self,
        simd_level: Level,
        table: &mut MatchTable,
        rules: LazyRules,
        has_long_copies: bool,
    ) {
        match has_long_copies {
            true => dispatch!(simd_level, simd => self.parse::<_, true>(simd, table, rules)),
            false => dispatch!(simd_level, simd => self.parse::<_, false>(simd, table, rules)),
        }
        dispatch!(simd_level, simd => self.list_used(simd, DEFLATE_SYMBOLS));
    }

    /// Each position counts one slot. A match spans three positions or more, so its distance is
    /// counted at the second. With `LONG_COPIES`, a match that continues a copy counts nothing, as
    /// in [`crate::lz77::symbols::LongCopies`].
    #[inline(always)]
    fn parse<S: Simd, const LONG_COPIES: bool>(
        &mut self,
        simd: S,
        table: &mut MatchTable,
        rules: LazyRules,
    ) {
        let splat = |value: usize| Narrow::splat(simd, value as i16);
        // The positions until each lane's next token, and until its end.
        let (mut skipped, mut left) =
            (narrow(table.starts.get(simd)), narrow(table.ends.get(simd)));
        // The longest match met, and the longest that gave way.
        let (mut longest, mut deferred) = (splat(0), splat(0));
        let mut is_in_copy = self.starts_in_copy.get(simd).simd_gt(0);
        let mut spare = Narrow::from_fn(simd, |lane| (FIRST_SPARE + lane % 2) as i16);
        let (mut second_slot, group_ends) = (spare, group_ends(&table.ends));
        let mut waiting = [NarrowRow::of(spare << SLOT_SHIFT); LAG];
        let (entries, counts) = (table.entries(), &mut *self.counts);
        let mut next = match_lengths(simd, &entries[0]);
        for (at, (row, next_row)) in entries.iter().zip(&entries[1..]).enumerate() {
            let slots = &mut waiting[at % LAG];
            for (group, end) in group_ends.into_iter().enumerate() {
                if at < end + LAG {
                    count(slots, group, counts);
                }
            }
            let length = std::mem::replace(&mut next, match_lengths(simd, next_row));
            let distance = distance_symbols(row.get(simd));
            let is_far = distance.simd_gt(2 * TOO_FAR.ilog2() as i16 - 1);
            let is_usable = (length + is_far.to_vector()).simd_gt(MIN_MATCH as i16 - 1);
            let gives_way = next.simd_gt(length) & length.simd_lt(rules.max_lazy as i16);
            let is_token = skipped.simd_eq(0) & left.simd_gt(0);
            let (is_match, mut is_counted) = (is_usable & !gives_way, is_token);
            if LONG_COPIES {
                is_counted = is_token & !(is_in_copy & is_match);
                is_in_copy =
                    (is_token & length.simd_eq(MAX_MATCH as i16)) | (is_in_copy & !is_token);
            }
            let byte = narrow((row.get(simd) >> MATCH_BITS) & 0xFF);
            let slot = is_match.select(length + BY_LENGTH as i16, byte);
            slots.set(is_counted.select(slot, second_slot) << SLOT_SHIFT);
            spare = (spare + 2) & !(SPARES as i16);
            second_slot = (is_counted & is_match).select(distance + FIRST_DISTANCE as i16, spare);

            let met = length.only(is_token);
            skipped = (skipped + met.only(is_match) - 1).max(splat(0));
            left -= 1;
            longest = longest.max(met);
            deferred = deferred.max(met.only(gives_way));
        }
        for slots in &waiting {
            (0..LANES / GROUP).for_each(|group| count(slots, group, counts));
        }
        for length in MIN_MATCH..=longest.reduce_max() as usize {
            let matches = std::mem::take(&mut counts[BY_LENGTH + length]).get(simd);
            let symbol = &mut counts[length_symbol(length as u32) as usize];
            symbol.set(symbol.get(simd) + matches);
        }
        let chain = splat(rules.max_chain as usize);
        let chain = deferred.simd_lt(rules.good_length as i16).select(chain, chain >> 2);
        let chain = chain.only(longest.simd_lt(rules.min_inexact_length() as i16));
        self.safe_chain.set(self.safe_chain.get(simd).min(chain));
    }

    #[inline(always)]
    fn list_used<S: Simd>(&mut self, simd: S, symbols: usize) {
        let (mut used, mut len) = ([0; SLOTS / 2], 0);
        // Most texts leave whole ranges of the alphabet unused.
        for (first, range) in (0..symbols as u16).step_by(8).zip(self.counts.as_chunks::<8>().0) {
            let mut any = range[0].get(simd);
            for counts in range {
                any |= counts.get(simd);
            }
            if any.simd_eq(0).all_true() {
                continue;
            }
            for (offset, counts) in range.iter().enumerate() {
                used[len % (SLOTS / 2)] = first + offset as u16;
                len += usize::from(!counts.get(simd).simd_eq(0).all_true());
            }
        }
        self.used.clear();
        self.used.extend_from_slice(&used[..len]);
    }

    /// The used symbols of the two alphabets.
    pub fn alphabets(&self) -> [&[u16]; 2] {
        let literals = self.used.partition_point(|&symbol| usize::from(symbol) < FIRST_DISTANCE);
        self.used.split_at(literals).into()
    }
}

#[inline(always)]
fn match_lengths<S: Simd>(simd: S, entries: &Row) -> Narrow<S> {
    narrow((entries.get(simd) & MATCH_MASK) >> NEARNESS_BITS)
}

/// The bucket of each entry's distance, as in [`crate::lz77::symbols`]. It is the exponent and the
/// first bit of the floating-point number that is a half less than the distance.
#[inline(always)]
fn distance_symbols<S: Simd>(entries: Vector<S>) -> Narrow<S> {
    let nearness = (entries & NEAREST).to_float::<f32x16<S>>();
    let float = f32x16::splat(entries.simd, NEAREST as f32 - 0.5) - nearness;
    (narrow(float.bitcast::<Vector<S>>() >> 22) - 2 * 127).max(0)
}

#[inline(always)]
fn count(slots: &NarrowRow, group: usize, counts: &mut [NarrowRow; SLOTS]) {
    for (lane, slot) in slots.group(group).into_iter().enumerate() {
        counts[usize::from(slot >> SLOT_SHIFT) % SLOTS].increment(group * GROUP + lane);
    }
}
