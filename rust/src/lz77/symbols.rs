//! DEFLATE's two alphabets (RFC 1951, section 3.2.5), numbered as one: literals, the end of the
//! block, match lengths, then distances.

use std::ops::Range;

use super::parse::Token;
use super::{MAX_MATCH, MIN_MATCH};

pub const END_OF_BLOCK: usize = 256;
pub const FIRST_LENGTH: usize = 257;
pub const LONGEST_LENGTH: usize = 285;
pub const FIRST_DISTANCE: usize = 286;

/// DEFLATE has 30 distance symbols. The pattern goes on, so that a parse with no window can
/// reach any distance.
pub const SYMBOLS: usize = FIRST_DISTANCE + 64;
pub const DEFLATE_SYMBOLS: usize = FIRST_DISTANCE + 30;
pub const ALPHABETS: [Range<usize>; 2] = [0..FIRST_DISTANCE, FIRST_DISTANCE..SYMBOLS];

/// Small values have a class each; above them, each power of two splits into `2^precision`.
#[inline(always)]
fn class(value: u32, precision: u32) -> usize {
    let shift = (value | 1).ilog2().saturating_sub(precision);
    ((shift << precision) + (value >> shift)) as usize
}

/// The symbols of a token of `data`: a literal, or a length and a distance.
#[inline(always)]
pub fn of_token(token: Token, data: &[u8]) -> impl Iterator<Item = usize> {
    let (length, distance) = (token.found.length, token.found.distance);
    let first = match token.is_match {
        false => usize::from(data[token.start]),
        true if length == MAX_MATCH as u32 => LONGEST_LENGTH,
        true => FIRST_LENGTH + class(length - MIN_MATCH as u32, 2),
    };
    std::iter::once(first).chain(token.is_match.then(|| FIRST_DISTANCE + class(distance - 1, 1)))
}

/// The bits that follow a symbol, to tell apart the values of its class.
#[inline]
pub fn extra_bits(symbol: usize) -> u32 {
    (match symbol {
        ..FIRST_LENGTH | LONGEST_LENGTH => 0,
        FIRST_LENGTH..LONGEST_LENGTH => ((symbol - FIRST_LENGTH) / 4).saturating_sub(1),
        FIRST_DISTANCE.. => ((symbol - FIRST_DISTANCE) / 2).saturating_sub(1),
    }) as u32
}

/// A symbol's length in DEFLATE's fixed code.
#[inline]
pub fn fixed_bits(symbol: usize) -> u32 {
    match symbol {
        144..END_OF_BLOCK => 9,
        END_OF_BLOCK..280 => 7,
        FIRST_DISTANCE.. => 5,
        _ => 8,
    }
}
