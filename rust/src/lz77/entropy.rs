//! The lengths of the `lz77` compressor: the entropy of a parse's symbols plus their extra bits.
//! Unlike DEFLATE's, they have no code tree and no rounding to bytes to add noise.

use super::symbols::{self, ALPHABETS, SYMBOLS};

/// Bits are summed as whole multiples of a small unit, so the order of a sum cannot change it.
pub const UNITS_PER_BIT: u32 = 1024;

/// Every length includes this many bits, as a header would. The entropy of a text of a few bytes is
/// less than the cost of repeating it, so without them the text would be further from itself than
/// from an unrelated one.
pub const HEADER_BITS: u32 = 16;

/// `count * log2(count)`, in those units.
pub fn weighted_log(count: u32) -> i64 {
    match count {
        0 | 1 => 0,
        _ => (f64::from(count) * f64::from(count).log2() * f64::from(UNITS_PER_BIT)).round() as i64,
    }
}

/// The length in bits of a parse with these counts of symbols.
pub fn bits(counts: &[u32; SYMBOLS]) -> f64 {
    let mut units = i64::from(HEADER_BITS * UNITS_PER_BIT);
    for alphabet in ALPHABETS {
        units += weighted_log(counts[alphabet.clone()].iter().sum());
        for symbol in alphabet.filter(|&symbol| counts[symbol] > 0) {
            let extra =
                i64::from(counts[symbol]) * i64::from(symbols::extra_bits(symbol) * UNITS_PER_BIT);
            units += extra - weighted_log(counts[symbol]);
        }
    }
    units as f64 / f64::from(UNITS_PER_BIT)
}
