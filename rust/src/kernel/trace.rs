//! A text's parse token by token, with the bits that each one costs.

use fearless_simd::Level;

use super::block::{Coder, Kind};
use super::halves::{WINDOW, Words};
use super::lanes::LANES;
use super::sheet::Sheet;
use super::tally::Tally;
use crate::codecs::Deflate;
use crate::error::Result;
use crate::lz77::entropy;
use crate::lz77::parse::{Rules, Token};
use crate::lz77::symbols::{self, ALPHABETS, SYMBOLS};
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
    /// The bits that belong to no step: container, header, end of block and padding.
    pub overhead_bits: f64,
    /// "stored", "fixed" or "dynamic" if the bits are gzip's; "lz77" if they are entropies.
    pub block: &'static str,
}

/// Traces `data` as gzip does at level 9, if `gzip` is set and the kernel can prove it.
pub fn trace(data: &[u8], gzip: bool, run: &Run) -> Result<Trace> {
    let mut tokens = Vec::new();
    let counts = entropy::count_symbols(data, run, |token| tokens.push(token))?;
    let (block, total_bits, code) = match gzip.then(|| gzip_code(data)).flatten() {
        Some((Kind::Stored, bits, code)) => {
            let literal = |start| Token { start, found: Default::default(), is_match: false };
            tokens = (0..data.len()).map(literal).collect();
            ("stored", bits, code)
        }
        Some((Kind::Fixed, bits, code)) => ("fixed", bits, code),
        Some((Kind::Dynamic, bits, code)) => ("dynamic", bits, code),
        None => ("lz77", entropy::bits(&counts), entropy_code(&counts)),
    };
    let step = |token: Token| Step {
        start: token.start,
        length: token.end() - token.start,
        distance: if token.is_match { token.found.distance } else { 0 },
        code_bits: symbols::of_token(token, data).map(|symbol| code[symbol]).sum(),
        extra_bits: symbols::of_token(token, data).map(symbols::extra_bits).sum(),
    };
    let steps: Vec<_> = tokens.into_iter().map(step).collect();
    let step_bits: f64 = steps.iter().map(|step| step.code_bits + f64::from(step.extra_bits)).sum();
    Ok(Trace { steps, overhead_bits: total_bits - step_bits, block })
}

/// The kind of gzip's block, the file's size in bits, and each symbol's code length.
fn gzip_code(data: &[u8]) -> Option<(Kind, f64, [f64; SYMBOLS])> {
    let words = (1..=WINDOW).contains(&data.len()).then(|| Words::alone(data))?;
    let (level, mut sheet, mut tally, mut coder) =
        (Level::new(), Sheet::default(), Tally::default(), Coder::default());
    sheet.of_texts(level, [&words; LANES]);
    tally.clear();
    tally.add(level, &mut sheet, Rules::BEST);
    let blocks = coder.measure(level, &mut tally);
    let (kind, bytes) = blocks.choose(0, data.len());
    let code = std::array::from_fn(|symbol| match kind {
        Kind::Stored => 8.0,
        Kind::Fixed => symbols::fixed_bits(symbol).into(),
        Kind::Dynamic => coder.lengths()[symbol].0[0].into(),
    });
    let proven = blocks.is_proven(0, &tally, words.extent().crowd);
    proven.then_some((kind, 8.0 * f64::from(bytes as u32 + Deflate::GZIP_CONTAINER), code))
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
