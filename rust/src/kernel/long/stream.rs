//! A parse as the symbol counts of its blocks, and the bits that those take.

use fearless_simd::Level;

use crate::error::Result;
use crate::kernel::block::{BLOCK_TOKENS, BlockCoder, BlockKind};
use crate::kernel::coding::Coding;
use crate::kernel::lanes::in_lanes;
use crate::kernel::scratch::{Scratch, with_scratch};
use crate::lz77::parse::Token;
use crate::lz77::symbols::{self, END_OF_BLOCK, LongCopies, SYMBOLS};
use crate::threads::Run;

/// A block with no token: its type, and its end in the fixed code.
const EMPTY_BLOCK_BITS: u64 = 10;

/// What a block needs to know of a token, in two words: its end, and then whether it
/// [`Token::leaves_no_match_held`] and its two symbols.
#[derive(Clone, Copy, Default)]
pub struct PackedToken(pub u32, pub u32);

impl PackedToken {
    /// `token` starts with `byte`.
    #[inline(always)]
    pub fn new(token: Token, byte: u8) -> Self {
        let [first, second] = symbols::two_symbols(token, byte);
        let low = u32::from(token.leaves_no_match_held()) << 31 | second << 16 | first;
        Self(token.end() as u32, low)
    }

    pub fn end(self) -> usize {
        self.0 as usize
    }

    pub fn leaves_no_match_held(self) -> bool {
        self.1 >> 31 != 0
    }

    fn symbols(self) -> [usize; 2] {
        [self.1 as u16 as usize, (self.1 >> 16) as usize % (1 << 15)]
    }
}

#[derive(Clone)]
pub struct Block {
    /// The last count is that of the literals' missing second symbol.
    counts: [u32; SYMBOLS + 1],
    tokens: u32,
    start: usize,
    pub end: usize,
}

impl Block {
    fn starting_at(start: usize) -> Self {
        let mut counts = [0; SYMBOLS + 1];
        counts[END_OF_BLOCK] = 1;
        Self { counts, tokens: 0, start, end: start }
    }

    pub fn counts(&self) -> &[u32; SYMBOLS] {
        self.counts.first_chunk().expect("there is a count for each symbol")
    }
}

#[derive(Clone)]
pub struct TokenStream {
    /// The bits of the blocks that have been coded and dropped.
    pub bits: u64,
    /// The full blocks that wait to be coded.
    full: Vec<Block>,
    /// The block that the next token goes into.
    pub open: Block,
    /// The tokens of a full block. Under an entropy code the whole parse is one block.
    block_tokens: u32,
    copies: LongCopies,
}

impl TokenStream {
    pub fn new(coding: Coding, has_zlib_limits: bool) -> Self {
        let block_tokens = coding.deflate().map_or(u32::MAX, |_| BLOCK_TOKENS as u32);
        let copies = LongCopies::new(!has_zlib_limits);
        Self { bits: 0, full: Vec::new(), open: Block::starting_at(0), block_tokens, copies }
    }

    /// Counts the next token of `data`.
    #[inline(always)]
    pub fn add(&mut self, token: Token, data: &[u8], run: &Run) -> Result<()> {
        self.add_all(&[PackedToken::new(token, data[token.start])], data.len());
        if self.open.tokens.is_multiple_of(BLOCK_TOKENS as u32) { run.check() } else { Ok(()) }
    }

    /// Counts the next tokens of a text of `len` bytes.
    #[inline(always)]
    pub fn add_all(&mut self, mut tokens: &[PackedToken], len: usize) {
        while !tokens.is_empty() {
            let open = &mut self.open;
            let room = (self.block_tokens - open.tokens) as usize;
            let (fitting, last);
            (fitting, tokens) = tokens.split_at(room.min(tokens.len()));
            let (mut copies, mut counted) = (self.copies, fitting.len());
            for [first, second] in fitting.iter().map(|token| token.symbols()) {
                if copies.continues(first) {
                    counted -= 1;
                    continue;
                }
                open.counts[first] += 1;
                open.counts[second] += 1;
            }
            (self.copies, last) = (copies, fitting[fitting.len() - 1]);
            (open.tokens, open.end) = (open.tokens + counted as u32, last.end());
            // zlib adds a literal in the last position without looking whether the block is full.
            if counted == room && (last.end() < len || last.symbols()[1] < SYMBOLS) {
                self.close_block();
            }
        }
    }

    fn close_block(&mut self) {
        let next = Block::starting_at(self.open.end);
        self.full.push(std::mem::replace(&mut self.open, next));
    }

    /// Ends a DEFLATE stream, so that coding its full blocks gives its whole length.
    pub fn finish(&mut self) {
        self.close_block();
    }
}

/// Adds the full blocks of each stream to its bits, sixteen blocks at a time. `seen` gets each
/// block that has tokens, its kind, the coder that holds its code, and its lane in that coder.
pub fn code_blocks(
    simd_level: Level,
    streams: &mut [TokenStream],
    mut seen: impl FnMut(&Block, BlockKind, &BlockCoder, usize),
) {
    let full: Vec<_> = streams.iter_mut().map(|stream| std::mem::take(&mut stream.full)).collect();
    let blocks = full.iter().enumerate().flat_map(|(stream, blocks)| {
        blocks.iter().filter(|block| block.tokens > 0).map(move |block| (stream, block))
    });
    with_scratch(|Scratch { histogram, coder, .. }| {
        in_lanes(blocks, |batch, filled| {
            histogram.load(simd_level, batch.map(|(_, block)| block.counts()));
            let sizes = coder.measure(simd_level, histogram);
            for (lane, &(stream, block)) in batch[..filled].iter().enumerate() {
                let bits = &mut streams[stream].bits;
                let kind;
                (kind, *bits) = sizes.append(lane, block.end - block.start, *bits);
                seen(block, kind, coder, lane);
            }
        })
    });
    for (stream, blocks) in streams.iter_mut().zip(&full) {
        // Only a stream's last block can be empty.
        if blocks.last().is_some_and(|block| block.tokens == 0) {
            stream.bits += EMPTY_BLOCK_BITS;
        }
    }
}
