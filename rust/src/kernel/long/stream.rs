//! A parse as the symbol counts of its blocks, and the bits that those take.

use fearless_simd::Level;

use crate::error::Result;
use crate::kernel::batch::{Scratch, with_scratch};
use crate::kernel::block::{BLOCK_TOKENS, BlockCoder, Kind};
use crate::kernel::coding::Coding;
use crate::kernel::lanes::in_lanes;
use crate::lz77::parse::Token;
use crate::lz77::symbols::{self, END_OF_BLOCK, SYMBOLS};
use crate::threads::Run;

/// A block with no token: its type, and its end in the fixed code.
const EMPTY_BLOCK_BITS: u64 = 10;

#[derive(Clone)]
pub struct Block {
    pub counts: [u32; SYMBOLS],
    pub tokens: u32,
    start: usize,
    end: usize,
}

impl Block {
    fn starting_at(start: usize) -> Self {
        let mut counts = [0; SYMBOLS];
        counts[END_OF_BLOCK] = 1;
        Self { counts, tokens: 0, start, end: start }
    }
}

#[derive(Clone)]
pub struct Stream {
    /// The bits of the blocks that have been coded and dropped.
    pub bits: u64,
    /// The full blocks that wait to be coded.
    full: Vec<Block>,
    /// The block that the next token goes into.
    pub open: Block,
    /// Under an entropy code the whole parse is one block.
    has_blocks: bool,
}

impl Stream {
    pub fn new(coding: Coding) -> Self {
        let has_blocks = coding.deflate().is_some();
        Self { bits: 0, full: Vec::new(), open: Block::starting_at(0), has_blocks }
    }

    /// Where the next token starts.
    pub fn end(&self) -> usize {
        self.open.end
    }

    /// Counts the next token of `data`.
    #[inline(always)]
    pub fn add(&mut self, token: Token, data: &[u8], run: &Run) -> Result<()> {
        let open = &mut self.open;
        symbols::of_token(token, data).for_each(|symbol| open.counts[symbol] += 1);
        (open.tokens, open.end) = (open.tokens + 1, token.end());
        if open.tokens.is_multiple_of(BLOCK_TOKENS as u32) {
            run.check()?;
            // zlib adds a literal in the last position without looking whether the block is full.
            if self.has_blocks && (token.is_match || token.end() < data.len()) {
                self.close_block();
            }
        }
        Ok(())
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

/// Adds the full blocks of each stream to its bits, sixteen blocks at a time. `seen` gets each block
/// that has tokens, its kind, the coder that holds its code, and its lane in that coder.
pub fn code_blocks(
    level: Level,
    streams: &mut [Stream],
    mut seen: impl FnMut(&Block, Kind, &BlockCoder, usize),
) {
    let full: Vec<_> = streams.iter_mut().map(|stream| std::mem::take(&mut stream.full)).collect();
    let blocks = full.iter().enumerate().flat_map(|(stream, blocks)| {
        blocks.iter().filter(|block| block.tokens > 0).map(move |block| (stream, block))
    });
    with_scratch(|Scratch { histogram, coder, .. }| {
        in_lanes(blocks, |batch, filled| {
            histogram.load(level, batch.map(|(_, block)| &block.counts));
            let sizes = coder.measure(level, histogram);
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
