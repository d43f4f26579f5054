//! The size of one DEFLATE block from its symbol counts: stored, fixed or dynamic, as zlib picks.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::histogram::Histogram;
use super::huffman::{HuffmanTrees, coded_bits};
use super::lanes::{
    LANES, Masked, Narrow, NarrowRow, Row, Vector, align_stack, rows, splat, widen,
};
use crate::codecs::Deflate;
use crate::lz77::symbols::{END_OF_BLOCK, FIRST_DISTANCE, FIRST_NINE_BITS, extra_bits, fixed_bits};
use crate::metric::BlockSizes;

/// zlib ends a block at this many literals and matches.
pub const BLOCK_TOKENS: i32 = 16_383;

/// The longest code of a symbol, and of a symbol of the header.
const MAX_BITS: i16 = 15;
const MAX_HEADER_BITS: i16 = 7;

/// The header's own alphabet: code lengths 0 to 15, then three kinds of run.
const HEADER_SYMBOLS: usize = 19;
const REPEAT: usize = 16;
const FEW_ZEROS: usize = 17;
const MANY_ZEROS: usize = 18;

/// The order in which the header lists its own code lengths. It stops after the last that is used.
const HEADER_ORDER: [usize; HEADER_SYMBOLS] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A block's size in bits under each code, its three-bit type included.
#[derive(Default)]
pub struct BlockBits {
    pub fixed: Row,
    pub dynamic: Row,
    /// Literals and matches.
    pub tokens: Row,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BlockKind {
    Stored,
    Fixed,
    Dynamic,
}

impl BlockKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stored => "stored",
            Self::Fixed => "fixed",
            Self::Dynamic => "dynamic",
        }
    }
}

impl BlockBits {
    /// Whether zlib too makes one block of a lane, from the same tokens, given that none of its
    /// hash chains is longer than `max_chain`.
    pub fn is_proven(&self, lane: usize, histogram: &Histogram, max_chain: u32) -> bool {
        self.tokens.0[lane] < BLOCK_TOKENS && max_chain < histogram.safe_chain.0[lane] as u32
    }

    /// The sizes of a lane that holds a whole text of `bytes` bytes.
    #[inline]
    pub fn sizes(&self, lane: usize, bytes: usize, deflate: Deflate) -> Option<BlockSizes> {
        let container = 8 * deflate.container as u16;
        (bytes <= BlockSizes::MAX_TEXT).then(|| BlockSizes {
            dynamic: container + self.dynamic.0[lane] as u16,
            fixed: container + self.fixed.0[lane] as u16,
            stored: container + 8 * (5 + bytes as u16),
        })
    }

    /// Adds a lane's block, which holds `bytes` bytes of text, to a stream of `before` bits.
    /// Returns the block's kind and the bits of the stream after it.
    pub fn append(&self, lane: usize, bytes: usize, before: u64) -> (BlockKind, u64) {
        let (fixed, dynamic) = (self.fixed.0[lane] as u64, self.dynamic.0[lane] as u64);
        // zlib compares whole bytes, and leaves out the stored block's first byte.
        match fixed.min(dynamic).div_ceil(8) {
            coded if bytes as u64 + 4 <= coded => {
                (BlockKind::Stored, (before + 3).next_multiple_of(8) + 32 + 8 * bytes as u64)
            }
            coded if coded == fixed.div_ceil(8) => (BlockKind::Fixed, before + fixed),
            _ => (BlockKind::Dynamic, before + dynamic),
        }
    }
}

#[derive(Default)]
pub struct BlockCoder {
    data: HuffmanTrees,
    header: HuffmanTrees,
    /// The code lengths that the header spells out, and 0 for those within its repeats.
    spelled: Vec<NarrowRow>,
}

impl BlockCoder {
    /// The dynamic code's lengths by symbol, from the last call of [`BlockCoder::measure`].
    pub fn lengths(&self) -> &[NarrowRow] {
        self.data.lengths()
    }

    /// The bits of each lane's block. This changes `histogram`, which must be cleared afterwards.
    pub fn measure(&mut self, simd_level: Level, histogram: &mut Histogram) -> BlockBits {
        let (mut blocks, extra) = dispatch!(simd_level, simd => fixed_cost(simd, histogram));
        for lane in (0..LANES).filter(|&lane| blocks.tokens.0[lane] > BLOCK_TOKENS) {
            // The lane holds more than one block, so its result will be discarded. Its counts are
            // cut down because they could overflow the nodes of a tree.
            histogram.counts.iter_mut().for_each(|counts| counts.0[lane] = counts.0[lane].min(1));
        }
        let padding = dispatch!(simd_level, simd => pad_distances(simd, histogram));
        let mut header = [NarrowRow::ZERO; HEADER_SYMBOLS];
        let mut coded = extra;
        for (symbols, first) in histogram.alphabets().into_iter().zip([0, FIRST_DISTANCE]) {
            let longest = self.data.build(simd_level, symbols, &histogram.counts[..], MAX_BITS);
            dispatch!(simd_level, simd => {
                add_coded(simd, symbols, &histogram.counts[..], self.data.lengths(), &mut coded);
                self.count_header(simd, symbols, first, longest, &mut header);
            });
        }
        let header_bits = dispatch!(simd_level, simd => coded_bits(simd, &header, MAX_HEADER_BITS).map(NarrowRow::of));
        if header_bits.is_none() {
            let symbols: [u16; HEADER_SYMBOLS] = std::array::from_fn(|symbol| symbol as u16);
            self.header.build(simd_level, &symbols, &header, MAX_HEADER_BITS);
            dispatch!(simd_level, simd => add_coded(simd, &symbols, &header, self.header.lengths(), &mut coded));
        }
        blocks.dynamic = dispatch!(simd_level, simd => {
            let rest = header_bits.unwrap_or_default().get(simd) + header_fields(simd, &header);
            Row::of(coded.get(simd) + widen(rest - padding.get(simd)))
        });
        blocks
    }

    /// Adds to `header` the symbols that spell one alphabet's code lengths, of which none is over
    /// `longest`.
    ///
    /// After a length, each group of three to six more of the same is one `REPEAT`. Zeros go in
    /// runs of 3 to 10 or 11 to 138, and those after the last code are left out.
    #[inline(always)]
    fn count_header<S: Simd>(
        &mut self,
        simd: S,
        symbols: &[u16],
        first: usize,
        longest: i16,
        header: &mut [NarrowRow; HEADER_SYMBOLS],
    ) {
        align_stack();
        let zero = Narrow::splat(simd, 0);
        let (mut zeros, mut repeats, mut runs, mut many, mut full) = (zero, zero, zero, zero, zero);
        let (mut expected, mut previous, mut in_group) = (zero + first as i16, zero, zero);
        // The last two lengths, which a repeat may yet replace.
        let mut open = [zero; 2];
        let (spelled, lengths) = (rows(&mut self.spelled, symbols.len() + 2), self.data.lengths());
        // A mask is -1 in its lanes, so subtracting it counts them.
        for (&symbol, spelled) in symbols.iter().zip(&mut *spelled) {
            let (length, symbol) = (lengths[usize::from(symbol)].get(simd), zero + symbol as i16);
            let has_code = length.simd_gt(0);
            let gap = (symbol - expected).only(has_code);
            let is_again = symbol.simd_eq(expected) & has_code & length.simd_eq(previous);
            // The end of the block always has a code, so no gap holds two full runs.
            let is_full = gap.simd_gt(137);
            let gap = gap - (zero + 138).only(is_full);
            full -= is_full.to_vector();
            many -= gap.simd_gt(10).to_vector();
            runs -= gap.simd_gt(2).to_vector();
            zeros += gap.only(!gap.simd_gt(2));

            in_group = (in_group.only(!in_group.simd_eq(6)) + 1).only(is_again);
            // The third of a group turns the two before it into a repeat.
            let is_third = in_group.simd_eq(3);
            repeats -= is_third.to_vector();
            spelled.set(open[0].only(!is_third));
            open = [open[1].only(!is_third), length.only(in_group.simd_lt(3))];
            expected = expected.max((symbol + 1).only(has_code));
            previous = length;
        }
        spelled[symbols.len()..].copy_from_slice(&[NarrowRow::of(open[0]), NarrowRow::of(open[1])]);
        let mut add = |symbol: usize, count| header[symbol].set(header[symbol].get(simd) + count);
        add(0, zeros);
        add(REPEAT, repeats);
        add(FEW_ZEROS, runs - many);
        add(MANY_ZEROS, many + full);
        for shortest in (1..=longest).step_by(4) {
            let mut counts = [zero; 4];
            for lengths in &*spelled {
                for (more, count) in counts.iter_mut().enumerate() {
                    *count -= lengths.get(simd).simd_eq(shortest + more as i16).to_vector();
                }
            }
            for (more, count) in counts.into_iter().enumerate() {
                add(shortest as usize + more, count);
            }
        }
    }
}

/// A product of two numbers below 2^15. Saying so lets the compiler use a quicker instruction.
#[inline(always)]
fn small_product<S: Simd>(one: Vector<S>, other: Vector<S>) -> Vector<S> {
    (one & 0x7FFF) * (other & 0x7FFF)
}

/// The blocks under the fixed code, and the bits that every code shares: the type and extra bits.
#[inline(always)]
fn fixed_cost<S: Simd>(simd: S, histogram: &Histogram) -> (BlockBits, Row) {
    let used = &histogram.used;
    let (literals, others) =
        used.split_at(used.partition_point(|&it| usize::from(it) < END_OF_BLOCK));
    let (mut all, mut nine_bits) = (Narrow::splat(simd, 0), Narrow::splat(simd, 0));
    for symbol in literals.iter().map(|&symbol| usize::from(symbol)) {
        all += histogram.counts[symbol].get(simd);
        if symbol >= FIRST_NINE_BITS {
            nine_bits += histogram.counts[symbol].get(simd);
        }
    }
    // The block's type takes three bits, and its end is a symbol but no token.
    let (mut fixed, mut extra) = (widen(all) * 8 + widen(nine_bits), splat(simd, 3));
    let mut tokens = widen(all) - 1;
    for symbol in others.iter().map(|&symbol| usize::from(symbol)) {
        let counts = widen(histogram.counts[symbol].get(simd));
        fixed += small_product(counts, splat(simd, fixed_bits(symbol) as i32));
        extra += small_product(counts, splat(simd, extra_bits(symbol) as i32));
        tokens += counts & -i32::from(symbol < FIRST_DISTANCE);
    }
    (
        BlockBits { fixed: Row::of(fixed + extra), dynamic: Row::ZERO, tokens: Row::of(tokens) },
        Row::of(extra),
    )
}

/// zlib gives every tree at least two codes. With fewer distances than that it adds the symbol
/// after the one in use, if that is among the first two, or else the first. Returns the number of
/// symbols added to each lane. Each of them has a one-bit code that is never written.
#[inline(always)]
fn pad_distances<S: Simd>(simd: S, histogram: &mut Histogram) -> NarrowRow {
    let (zero, one) = (Narrow::splat(simd, 0), Narrow::splat(simd, 1));
    let mut missing = one + one;
    for &symbol in histogram.alphabets()[1] {
        missing -= histogram.counts[usize::from(symbol)].get(simd).min(one);
    }
    let missing = missing.max(zero);
    if missing.simd_gt(0).any_true() {
        let counts = &mut histogram.counts[FIRST_DISTANCE..];
        let (first, second) = (counts[0].get(simd).simd_gt(0), counts[1].get(simd).simd_gt(0));
        let (lacks, has_none) = (missing.simd_gt(0), missing.simd_eq(2));
        let added = [lacks & !first & !second, has_none | (lacks & first), lacks & second];
        for (counts, added) in counts.iter_mut().zip(added) {
            counts.set(added.select(one, counts.get(simd)));
        }
        let start = histogram.alphabets()[0].len();
        let listed = histogram.used[start..]
            .partition_point(|&symbol| usize::from(symbol) < FIRST_DISTANCE + 3);
        histogram
            .used
            .splice(start..start + listed, FIRST_DISTANCE as u16..FIRST_DISTANCE as u16 + 3);
    }
    NarrowRow::of(missing)
}

#[inline(always)]
fn add_coded<S: Simd>(
    simd: S,
    symbols: &[u16],
    counts: &[NarrowRow],
    lengths: &[NarrowRow],
    bits: &mut Row,
) {
    // Taken apart at eight, a block's counts times their lengths make two sums that fit 16 bits.
    let (mut eights, mut rest) = (Narrow::splat(simd, 0), Narrow::splat(simd, 0));
    for symbol in symbols.iter().map(|&symbol| usize::from(symbol)) {
        let (count, length) = (counts[symbol].get(simd), lengths[symbol].get(simd));
        eights += (count >> 3) * length;
        rest += (count & 7) * length;
    }
    bits.set(bits.get(simd) + widen(eights) * 8 + widen(rest));
}

/// The header's bits besides its codes: three sizes, its own code lengths, and the runs' lengths.
#[inline(always)]
fn header_fields<S: Simd>(simd: S, header: &[NarrowRow; HEADER_SYMBOLS]) -> Narrow<S> {
    let mut listed = Narrow::splat(simd, 4);
    for (place, symbol) in HEADER_ORDER.into_iter().enumerate().skip(4) {
        listed = header[symbol]
            .get(simd)
            .simd_gt(0)
            .select(Narrow::splat(simd, place as i16 + 1), listed);
    }
    let runs = header[REPEAT].get(simd) * 2
        + header[FEW_ZEROS].get(simd) * 3
        + header[MANY_ZEROS].get(simd) * 7;
    listed * 3 + runs + (5 + 5 + 4)
}
