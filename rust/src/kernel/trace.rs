//! A text's parse token by token, with the bits that each one costs.

use super::block::BlockKind;
use super::long::Parser;
use super::long::stream::code_blocks;
use crate::error::Result;
use crate::lz77::parse::Token;
use crate::lz77::symbols::{self, ALPHABETS, LongCopies, SYMBOLS};
use crate::lz77::{Match, entropy};
use crate::threads::Run;

pub struct Step {
    pub start: usize,
    pub length: usize,
    /// 0 for a literal.
    pub distance: u32,
    pub code_bits: f64,
    pub extra_bits: u32,
}

pub struct Trace {
    pub steps: Vec<Step>,
    /// The bits that belong to no step: container, headers, ends of blocks and padding.
    pub overhead_bits: f64,
    /// The kind of each DEFLATE block ("stored", "fixed" or "dynamic"); none under an entropy code.
    pub blocks: Vec<&'static str>,
}

pub fn trace(parser: Parser, data: &[u8], run: &Run) -> Result<Trace> {
    let (mut tokens, mut steps, mut blocks) = (Vec::new(), Vec::<Step>::new(), Vec::new());
    let (mut stream, _) = parser.parse_text(data, |token| tokens.push(token), run)?;
    let mut copies = LongCopies::new(!parser.coding.has_zlib_limits(data.len()));
    let mut add = |token: Token, code: &[f64; SYMBOLS]| {
        let mut symbols: Vec<_> = symbols::of_token(token, data).collect();
        let length = token.end() - token.start;
        let distance = if token.is_match { token.found.distance } else { 0 };
        if copies.continues(symbols[0]) {
            if let Some(copy) = steps.last_mut().filter(|copy| copy.distance == distance) {
                copy.length += length;
                return;
            }
            symbols.clear();
        }
        let code_bits = symbols.iter().fold(0.0, |bits, &symbol| bits + code[symbol]);
        let extra_bits = symbols.into_iter().map(symbols::extra_bits).sum();
        steps.push(Step { start: token.start, length, distance, code_bits, extra_bits });
    };
    let mut tokens = tokens.into_iter().peekable();
    let total_bits = if let Some(deflate) = parser.coding.deflate() {
        stream.finish();
        code_blocks(
            parser.simd_level,
            std::slice::from_mut(&mut stream),
            |block, kind, coder, lane| {
                let code = std::array::from_fn(|symbol| match kind {
                    BlockKind::Stored => 8.0,
                    BlockKind::Fixed => symbols::fixed_bits(symbol).into(),
                    BlockKind::Dynamic => coder.lengths()[symbol].0[lane].into(),
                });
                let literal = |start| Token { start, found: Match::default(), is_match: false };
                while let Some(token) = tokens.next_if(|token| token.end() <= block.end) {
                    match kind {
                        BlockKind::Stored => {
                            (token.start..token.end()).for_each(|at| add(literal(at), &code))
                        }
                        _ => add(token, &code),
                    }
                }
                blocks.push(kind.name());
            },
        );
        // What is left continues a copy from the last block that has symbols.
        tokens.for_each(|token| add(token, &[0.0; SYMBOLS]));
        8.0 * deflate.length_of_stream(stream.bits)
    } else {
        let code = entropy_code(stream.open.counts());
        tokens.for_each(|token| add(token, &code));
        entropy::bits(stream.open.counts())
    };
    let step_bits: f64 = steps.iter().map(|step| step.code_bits + f64::from(step.extra_bits)).sum();
    Ok(Trace { steps, overhead_bits: total_bits - step_bits, blocks })
}

fn entropy_code(counts: &[u32; SYMBOLS]) -> [f64; SYMBOLS] {
    let mut code = [0.0; SYMBOLS];
    for alphabet in ALPHABETS {
        let total: u32 = counts[alphabet.clone()].iter().sum();
        alphabet.for_each(|symbol| {
            code[symbol] = (f64::from(total) / f64::from(counts[symbol])).log2()
        });
    }
    code
}
