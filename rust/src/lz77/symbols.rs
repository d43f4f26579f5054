//! DEFLATE's two alphabets (RFC 1951, section 3.2.5), numbered as one: literals, the end of the
//! block, match lengths, then distances.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::parse::Token;
use super::{MAX_MATCH, MIN_MATCH, Match};

/// The fixed code gives the literals from this one on nine bits, and the others eight.
pub const FIRST_NINE_BITS: usize = 144;
pub const END_OF_BLOCK: usize = 256;
pub const FIRST_LENGTH: usize = 257;
pub const LONGEST_LENGTH: usize = 285;
pub const FIRST_DISTANCE: usize = 286;

/// DEFLATE has 30 distance symbols. The pattern goes on, so that a parse with no window can
/// reach any distance.
pub const SYMBOLS: usize = FIRST_DISTANCE + 64;
pub const DEFLATE_SYMBOLS: usize = FIRST_DISTANCE + 30;
pub const ALPHABETS: [Range<usize>; 2] = [0..FIRST_DISTANCE, FIRST_DISTANCE..SYMBOLS];

/// Small values have a bucket each; above them, each power of two splits into `2^precision`.
#[inline(always)]
fn bucket(value: u32, precision: u32) -> u32 {
    let shift = (value | 1).ilog2().saturating_sub(precision);
    (shift << precision) + (value >> shift)
}

#[inline(always)]
pub fn length_symbol(length: u32) -> u32 {
    select_unpredictable(
        length == MAX_MATCH as u32,
        LONGEST_LENGTH as u32,
        FIRST_LENGTH as u32 + bucket(length.wrapping_sub(MIN_MATCH as u32), 2),
    )
}

/// The symbols of a token of `data`: a literal, or a length and a distance.
pub fn of_token(token: Token, data: &[u8]) -> impl Iterator<Item = usize> {
    let symbols = two_symbols(token, data[token.start]).map(|symbol| symbol as usize);
    symbols.into_iter().take(1 + usize::from(token.is_match))
}

/// The symbols of a token that starts with `byte`, without a branch. The second symbol of a literal
/// is [`SYMBOLS`], which is none.
#[inline(always)]
pub fn two_symbols(token: Token, byte: u8) -> [u32; 2] {
    let Match { length, distance } = token.found;
    let distance = FIRST_DISTANCE as u32 + bucket(distance.wrapping_sub(1), 1);
    [
        select_unpredictable(token.is_match, length_symbol(length), byte.into()),
        select_unpredictable(token.is_match, distance, SYMBOLS as u32),
    ]
}

/// Gives copies any length, where zlib's limits do not apply.
///
/// A match has at most [`MAX_MATCH`] bytes. The match that directly follows one so long *continues*
/// its copy, from whichever source, and has no symbols. So a repeated passage is one copy, however
/// long and however repetitive it is.
#[derive(Clone, Copy)]
pub struct LongCopies {
    /// The symbol after which a copy goes on. Under zlib's limits no symbol has this number.
    open_ended: usize,
    pub is_open: bool,
}

impl LongCopies {
    pub fn new(are_allowed: bool) -> Self {
        Self { open_ended: if are_allowed { LONGEST_LENGTH } else { usize::MAX }, is_open: false }
    }

    /// Takes the first symbol of each token in turn, and tells whether that token continues a copy.
    #[inline(always)]
    pub fn continues(&mut self, symbol: usize) -> bool {
        std::mem::replace(&mut self.is_open, symbol == self.open_ended) && symbol >= FIRST_LENGTH
    }
}

/// The bits that follow a symbol, to tell apart the values of its bucket.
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
        FIRST_NINE_BITS..END_OF_BLOCK => 9,
        END_OF_BLOCK..280 => 7,
        FIRST_DISTANCE.. => 5,
        _ => 8,
    }
}
