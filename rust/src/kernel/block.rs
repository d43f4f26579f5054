//! The size of one DEFLATE block from its symbol counts: stored, fixed or dynamic, as zlib picks.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::histogram::Histogram;
use super::huffman::{HuffmanTrees, coded_bits};
use super::lanes::{LANES, Lanes, Part, Row, Vector, splat};
use crate::lz77::symbols::{FIRST_DISTANCE, extra_bits, fixed_bits};

/// zlib ends a block at this many literals and matches.
pub const BLOCK_TOKENS: i32 = 16_383;

/// The longest code of a symbol, and of a symbol of the header.
const MAX_BITS: i32 = 15;
const MAX_HEADER_BITS: i32 = 7;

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
        self.tokens.0[lane] < BLOCK_TOKENS && (max_chain as i32) < histogram.safe_chain.0[lane]
    }

    /// Adds a lane's block, which holds `bytes` bytes of text, to a stream of `before` bits.
    /// Returns the block's kind and the bits of the stream after it.
    pub fn append(&self, lane: usize, bytes: usize, before: u64) -> (BlockKind, u64) {
        let [fixed, dynamic] = [self.fixed, self.dynamic].map(|bits| bits.0[lane] as u64);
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
}

impl BlockCoder {
    /// The dynamic code's lengths by symbol, from the last call of [`BlockCoder::measure`].
    pub fn lengths(&self) -> &[Row] {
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
        let mut header = [Row::ZERO; HEADER_SYMBOLS];
        let mut coded = extra;
        for (symbols, first) in histogram.alphabets().into_iter().zip([0, FIRST_DISTANCE]) {
            self.data.build(simd_level, symbols, &histogram.counts[..], MAX_BITS);
            dispatch!(simd_level, simd => {
                add_coded(simd, symbols, &histogram.counts[..], self.data.lengths(), &mut coded);
                self.count_header(simd, symbols, first, &mut header);
            });
        }
        if let Some(bits) =
            dispatch!(simd_level, simd => coded_bits(simd, &header, MAX_HEADER_BITS).map(Row::of))
        {
            coded = Row::from_fn(|lane| coded.0[lane] + bits.0[lane]);
        } else {
            let symbols: [u16; HEADER_SYMBOLS] = std::array::from_fn(|symbol| symbol as u16);
            self.header.build(simd_level, &symbols, &header, MAX_HEADER_BITS);
            dispatch!(simd_level, simd => add_coded(simd, &symbols, &header, self.header.lengths(), &mut coded));
        }
        blocks.dynamic = dispatch!(simd_level, simd => {
            Row::of(coded.get(simd) - padding.get(simd) + header_fields(simd, &header))
        });
        blocks
    }

    /// Adds to `header` the symbols that spell one alphabet's code lengths.
    ///
    /// After a length, each group of three to six more of the same is one `REPEAT`. Zeros go in
    /// runs of 3 to 10 or 11 to 138, and those after the last code are left out.
    #[inline(always)]
    fn count_header<S: Simd>(
        &self,
        simd: S,
        symbols: &[u16],
        first: usize,
        header: &mut [Row; HEADER_SYMBOLS],
    ) {
        for part in Part::<S, S::i32s>::all(simd) {
            let (zero, one) = (part.splat(0), part.splat(1));
            let (mut zeros, mut repeats, mut few, mut many) = (zero, zero, zero, zero);
            let (mut expected, mut previous, mut in_group) = (part.splat(first as i32), zero, zero);
            // How often each of the 16 lengths is spelled out: a byte each, four to a word. Runs
            // become repeats, which keeps a count under 256.
            let mut spelled = [zero; 4];
            for &symbol in symbols {
                let length = part.get(&self.data.lengths()[usize::from(symbol)]);
                let has_code = length.simd_gt(0);
                let gap = (part.splat(symbol.into()) - expected).only(has_code);
                let is_again = has_code & gap.simd_eq(0) & length.simd_eq(previous);
                // The end of the block always has a code, so no gap holds two full runs.
                let full = gap.simd_gt(137);
                let gap = gap - part.splat(138).only(full);
                many += one.only(full) + one.only(gap.simd_gt(10));
                few += one.only(gap.simd_gt(2) & gap.simd_lt(11));
                zeros += gap.only(gap.simd_lt(3));

                in_group = (in_group.simd_eq(6).select(zero, in_group) + 1).only(is_again);
                // The third of a group turns the two before it into a repeat.
                let is_third = in_group.simd_eq(3);
                repeats += one.only(is_third);
                let unit = one << ((length & 3) << 3);
                let added =
                    unit.only(has_code & in_group.simd_lt(3)) - (unit + unit).only(is_third);
                for (word, spelled) in spelled.iter_mut().enumerate() {
                    *spelled += added.only((length >> 2).simd_eq(word as i32));
                }
                expected = has_code.select(part.splat(i32::from(symbol) + 1), expected);
                previous = length;
            }
            for (symbol, row) in header.iter_mut().enumerate() {
                let count = match symbol {
                    0 => zeros,
                    REPEAT => repeats,
                    FEW_ZEROS => few,
                    MANY_ZEROS => many,
                    _ => spelled[symbol / 4] >> (8 * (symbol as u32 % 4)) & 0xFF,
                };
                part.set(row, part.get(row) + count);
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
    // The block's type takes three bits, and its end is a symbol but no token.
    let (mut fixed, mut extra, mut tokens) = (splat(simd, 0), splat(simd, 3), splat(simd, -1));
    for symbol in histogram.used.iter().map(|&symbol| usize::from(symbol)) {
        let counts = histogram.counts[symbol].get(simd);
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
fn pad_distances<S: Simd>(simd: S, histogram: &mut Histogram) -> Row {
    let (zero, one) = (splat(simd, 0), splat(simd, 1));
    let mut missing = splat(simd, 2);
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
    Row::of(missing)
}

#[inline(always)]
fn add_coded<S: Simd>(simd: S, symbols: &[u16], counts: &[Row], lengths: &[Row], bits: &mut Row) {
    let mut sum = bits.get(simd);
    for symbol in symbols.iter().map(|&symbol| usize::from(symbol)) {
        sum += small_product(counts[symbol].get(simd), lengths[symbol].get(simd));
    }
    bits.set(sum);
}

/// The header's bits besides its codes: three sizes, its own code lengths, and the runs' lengths.
#[inline(always)]
fn header_fields<S: Simd>(simd: S, header: &[Row; HEADER_SYMBOLS]) -> Vector<S> {
    let mut listed = splat(simd, 4);
    for (place, symbol) in HEADER_ORDER.into_iter().enumerate().skip(4) {
        listed = header[symbol].get(simd).simd_gt(0).select(splat(simd, place as i32 + 1), listed);
    }
    let runs = header[REPEAT].get(simd) * 2
        + header[FEW_ZEROS].get(simd) * 3
        + header[MANY_ZEROS].get(simd) * 7;
    listed * 3 + runs + (5 + 5 + 4)
}
