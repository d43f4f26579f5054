//! A text's parse token by token, with the bits that each one costs.

use super::block::BlockKind;
use super::long::Parser;
use super::long::stream::code_blocks;
use crate::error::Result;
use crate::lz77::parse::Token;
use crate::lz77::symbols::{self, ALPHABETS, SYMBOLS};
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
    let (mut tokens, mut steps, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
    let (mut stream, _) = parser.parse_text(data, |token| tokens.push(token), run)?;
    let step = |token: Token, code: &[f64; SYMBOLS]| Step {
        start: token.start,
        length: token.end() - token.start,
        distance: if token.is_match { token.found.distance } else { 0 },
        code_bits: symbols::of_token(token, data).map(|symbol| code[symbol]).sum(),
        extra_bits: symbols::of_token(token, data).map(symbols::extra_bits).sum(),
    };
    let mut tokens = tokens.into_iter();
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
                for token in tokens.by_ref().take(block.tokens as usize) {
                    match kind {
                        BlockKind::Stored => steps
                            .extend((token.start..token.end()).map(|at| step(literal(at), &code))),
                        _ => steps.push(step(token, &code)),
                    }
                }
                blocks.push(kind.name());
            },
        );
        8.0 * deflate.length_of_stream(stream.bits)
    } else {
        let code = entropy_code(stream.open.counts());
        steps.extend(tokens.map(|token| step(token, &code)));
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
