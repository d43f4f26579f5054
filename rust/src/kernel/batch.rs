//! Texts and pairs within zlib's window, measured sixteen at a time.

use std::cell::RefCell;
use std::sync::LazyLock;

use fearless_simd::Level;

use super::automaton::Automaton;
use super::block::{BLOCK_TOKENS, BlockCoder};
use super::coding::Coding;
use super::histogram::Histogram;
use super::lanes::{LANES, in_lanes};
use super::match_table::MatchTable;
use super::prepared::{self, Entries, Head, ParseBounds, Tail};
use super::scratch::{Scratch, with_scratch};
use crate::lz77::WINDOW;
use crate::lz77::entropy::{HEADER_BITS, UNITS_PER_BIT, weighted_log};
use crate::lz77::parse::LazyRules;
use crate::lz77::symbols::extra_bits;
use crate::metric::BlockSizes;

/// A thread keeps automata up to this size for its next query, to spare the page faults.
const KEPT_BYTES: usize = 32 << 20;

thread_local! {
    static SPARE_AUTOMATA: RefCell<Vec<Automaton>> = RefCell::default();
}

/// A query as the head or the tail of its pairs, with the automaton that finds their matches.
pub struct PreparedQuery<Half> {
    half: Half,
    automaton: Automaton,
}

impl PreparedQuery<Head> {
    /// Rough nanoseconds to make a prepared query of `text`.
    pub fn cost_ns(text: &[u8]) -> u64 {
        Automaton::cost_ns(text)
    }
}

impl<Half> Drop for PreparedQuery<Half> {
    fn drop(&mut self) {
        if self.automaton.bytes_held() <= KEPT_BYTES {
            SPARE_AUTOMATA.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.automaton)));
        }
    }
}

#[derive(Clone, Copy)]
pub struct Measured {
    pub length: f64,
    pub blocks: Option<BlockSizes>,
}

/// Each method returns a length for each item, or `None` for an item that is missing, is too long,
/// or on which zlib may reach one of its limits.
#[derive(Clone, Copy)]
pub struct LaneKernel {
    coding: Coding,
    pub rules: LazyRules,
    simd_level: Level,
    /// The bytes that a head and a tail share.
    overlap: usize,
}

impl LaneKernel {
    pub fn new(coding: Coding, rules: LazyRules, simd_level: Level, separator: &[u8]) -> Self {
        Self { coding, rules, simd_level, overlap: prepared::overlap(separator) }
    }

    pub fn has_long_copies(&self) -> bool {
        !self.coding.has_zlib_limits(WINDOW)
    }

    pub fn head_query(&self, half: Head) -> PreparedQuery<Head> {
        PreparedQuery { automaton: self.automaton(&half.entries, 1), half }
    }

    pub fn tail_query(&self, half: Tail) -> PreparedQuery<Tail> {
        PreparedQuery { automaton: self.automaton(&half.entries, 0), half }
    }

    fn automaton(&self, entries: &Entries, first: usize) -> Automaton {
        let mut automaton = SPARE_AUTOMATA.with_borrow_mut(Vec::pop).unwrap_or_default();
        automaton.build(self.simd_level, entries, first);
        automaton
    }

    /// Texts on their own.
    pub fn texts<'a>(
        &self,
        texts: impl ExactSizeIterator<Item = Option<&'a Entries>>,
    ) -> Vec<Option<Measured>> {
        self.measure(texts, Entries::size, |texts, table, histogram| {
            table.of_texts(self.simd_level, texts);
            histogram.clear();
        })
    }

    /// The block sizes of one text, even if zlib would reach one of its limits in it.
    pub fn block_sizes(&self, text: &Entries) -> Option<BlockSizes> {
        let deflate = self.coding.deflate()?;
        with_scratch(|Scratch { table, histogram, coder }| {
            table.of_texts(self.simd_level, [text; LANES]);
            histogram.clear();
            histogram.add(self.simd_level, table, self.rules, false);
            coder.measure(self.simd_level, histogram).sizes(0, text.len(), deflate)
        })
    }

    /// One head before each of the `tails`.
    pub fn tails<'a>(
        &self,
        PreparedQuery { half: head, automaton }: &PreparedQuery<Head>,
        tails: impl ExactSizeIterator<Item = Option<&'a Tail>>,
    ) -> Vec<Option<Measured>> {
        let size = |tail| ParseBounds::of_pair(head, tail, self.overlap);
        self.measure(tails, size, |tails, table, histogram| {
            table.of_tails(self.simd_level, automaton, head, tails, self.overlap);
            histogram.start_all(head);
        })
    }

    /// One tail after each of the `heads`.
    pub fn heads<'a>(
        &self,
        heads: impl ExactSizeIterator<Item = Option<&'a Head>>,
        PreparedQuery { half: tail, automaton }: &PreparedQuery<Tail>,
    ) -> Vec<Option<Measured>> {
        let size = |head| ParseBounds::of_pair(head, tail, self.overlap);
        self.measure(heads, size, |heads, table, histogram| {
            table.of_heads(self.simd_level, automaton, heads, tail, self.overlap);
            histogram.start_each(heads);
        })
    }

    /// Whether a text or pair is likely to stay within zlib's limits, so that the lanes should try
    /// it.
    fn admits(&self, ParseBounds { bytes, max_chain, unmatched }: ParseBounds) -> bool {
        let is_within_limits = max_chain < self.rules.max_chain && unmatched < BLOCK_TOKENS as u32;
        (1..=WINDOW).contains(&bytes) && (is_within_limits || !self.coding.has_zlib_limits(bytes))
    }

    /// `start` fills the table of matches, and starts the histogram, for sixteen items.
    fn measure<T: Copy>(
        &self,
        items: impl ExactSizeIterator<Item = Option<T>>,
        size: impl Fn(T) -> ParseBounds,
        start: impl Fn([T; LANES], &mut MatchTable, &mut Histogram),
    ) -> Vec<Option<Measured>> {
        let mut lengths = vec![None; items.len()];
        let admitted = items.enumerate().filter_map(|(place, item)| {
            item.filter(|&item| self.admits(size(item))).map(|item| (place, item))
        });
        with_scratch(|Scratch { table, histogram, coder }| {
            in_lanes(admitted, |batch, filled| {
                let items = batch.map(|(_, item)| item);
                start(items, table, histogram);
                // The lanes that only fill up the batch stop after one token.
                for (end, start) in table.ends.0.iter_mut().zip(table.starts.0).skip(filled) {
                    *end = (start + 1).min(*end);
                }
                histogram.add(self.simd_level, table, self.rules, self.has_long_copies());
                let found = self.lengths(coder, histogram, items.map(&size));
                for (lane, &(place, _)) in batch[..filled].iter().enumerate() {
                    lengths[place] = found[lane].filter(|_| table.unproven >> lane & 1 == 0);
                }
            })
        });
        lengths
    }

    fn lengths(
        &self,
        coder: &mut BlockCoder,
        histogram: &mut Histogram,
        sizes: [ParseBounds; LANES],
    ) -> [Option<Measured>; LANES] {
        let Some(deflate) = self.coding.deflate() else {
            return entropy(histogram).map(|length| Some(Measured { length, blocks: None }));
        };
        let blocks = coder.measure(self.simd_level, histogram);
        std::array::from_fn(|lane| {
            let ParseBounds { bytes, max_chain, .. } = sizes[lane];
            let is_proven = blocks.is_proven(lane, histogram, max_chain);
            is_proven.then(|| Measured {
                length: deflate.length_of_stream(blocks.append(lane, bytes, 0).1),
                blocks: blocks.sizes(lane, bytes, deflate),
            })
        })
    }
}

/// [`crate::lz77::entropy::bits`] of each lane.
fn entropy(histogram: &Histogram) -> [f64; LANES] {
    const COUNTS: usize = WINDOW.next_power_of_two();
    static WEIGHTED_LOGS: LazyLock<[i32; COUNTS]> =
        LazyLock::new(|| std::array::from_fn(|count| weighted_log(count as u32) as i32));
    let logs = &*WEIGHTED_LOGS;
    let (mut units, mut extra) = ([0; LANES], [HEADER_BITS as i32; LANES]);
    for symbols in histogram.alphabets() {
        let mut totals = [0; LANES];
        for symbol in symbols.iter().map(|&symbol| usize::from(symbol)) {
            let (counts, bits) = (&histogram.counts[symbol].0, extra_bits(symbol) as i32);
            (0..LANES).for_each(|lane| units[lane] -= logs[counts[lane] as usize % COUNTS]);
            (0..LANES).for_each(|lane| totals[lane] += counts[lane]);
            if bits > 0 {
                (0..LANES).for_each(|lane| extra[lane] += i32::from(counts[lane]) * bits);
            }
        }
        (0..LANES).for_each(|lane| units[lane] += logs[totals[lane] as usize % COUNTS]);
    }
    std::array::from_fn(|lane| {
        f64::from(units[lane]) / f64::from(UNITS_PER_BIT) + f64::from(extra[lane])
    })
}
