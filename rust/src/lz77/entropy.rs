//! The `lz77` compressor: the level-9 parse with no window, priced at the entropy of its symbols
//! plus their extra bits. It has no tree, header or rounding to bytes to add noise.

use super::matches::Matches;
use super::parse::{Rules, Token, tokens};
use super::symbols::{self, ALPHABETS, END_OF_BLOCK, SYMBOLS};
use crate::codecs::Codec;
use crate::error::Result;
use crate::threads::Run;

/// Costs are summed as whole parts of a bit, so the order of a sum cannot change it.
pub const PARTS_PER_BIT: u32 = 1024;

/// `count * log2(count)`, in parts of a bit.
pub fn weighted_log(count: u32) -> i64 {
    match count {
        0 | 1 => 0,
        _ => (f64::from(count) * f64::from(count).log2() * f64::from(PARTS_PER_BIT)).round() as i64,
    }
}

/// How often each symbol stands in the parse of `data`. Each token is also handed to `seen`.
pub fn count_symbols(
    data: &[u8],
    run: &Run,
    mut seen: impl FnMut(Token),
) -> Result<[u32; SYMBOLS]> {
    let mut counts = [0; SYMBOLS];
    counts[END_OF_BLOCK] = 1;
    for (step, token) in tokens(Matches::new(data), Rules::BEST).enumerate() {
        if step % 1024 == 1023 {
            run.check()?;
        }
        symbols::of_token(token, data).for_each(|symbol| counts[symbol] += 1);
        seen(token);
    }
    Ok(counts)
}

/// The price of a parse in bits.
pub fn bits(counts: &[u32; SYMBOLS]) -> f64 {
    let mut parts = 0;
    for alphabet in ALPHABETS {
        parts += weighted_log(counts[alphabet.clone()].iter().sum());
        for symbol in alphabet.filter(|&symbol| counts[symbol] > 0) {
            let extra =
                i64::from(counts[symbol]) * i64::from(symbols::extra_bits(symbol) * PARTS_PER_BIT);
            parts += extra - weighted_log(counts[symbol]);
        }
    }
    parts as f64 / f64::from(PARTS_PER_BIT)
}

pub struct Lz77;

impl Codec for Lz77 {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        Ok(bits(&count_symbols(data, run, |_| ())?))
    }

    fn work(&self, bytes: u64) -> u64 {
        1000 + 15 * bytes
    }
}
