//! zlib's LZ77 parse, one text at a time: the longest match at each position, the limits on zlib's
//! search for it, the lazy choice among matches, and DEFLATE's symbols for the result.

pub mod chains;
pub mod entropy;
pub mod matches;
pub mod parse;
pub mod symbols;

use std::hint::select_unpredictable;

pub const MIN_MATCH: usize = 3;
pub const MAX_MATCH: usize = 258;

/// The bytes that zlib keeps ahead of its position until the input ends.
pub const LOOKAHEAD: usize = MAX_MATCH + MIN_MATCH + 1;

/// zlib looks no further back than this.
pub const WINDOW: usize = 32_768 - LOOKAHEAD;

/// A copy of `length` bytes from `distance` back. A length of 0 is no match.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Match {
    pub length: u32,
    pub distance: u32,
}

impl Match {
    #[inline]
    pub fn new(length: usize, distance: usize) -> Self {
        Self { length: length as u32, distance: distance as u32 }
    }

    /// `if condition { yes } else { no }`, without a branch.
    #[inline(always)]
    pub fn select(condition: bool, yes: Self, no: Self) -> Self {
        Self {
            length: select_unpredictable(condition, yes.length, no.length),
            distance: select_unpredictable(condition, yes.distance, no.distance),
        }
    }
}

/// The number of leading bytes that `a` and `b` share.
#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut length = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + a[length..].iter().zip(&b[length..]).take_while(|(a, b)| a == b).count()
}

/// The number of bytes, up to a whole match, that `data` has alike at two positions.
#[inline(always)]
pub fn match_length(data: &[u8], one: usize, other: usize) -> usize {
    match_length_from(data, one, other, 0)
}

/// [`match_length`] at two positions that are known to have `depth` bytes alike.
#[inline(always)]
pub fn match_length_from(data: &[u8], one: usize, other: usize, depth: usize) -> usize {
    let (one, other) = (&data[one + depth..], &data[other + depth..]);
    // Most matches are short, and finding their length in one step spares a mispredicted branch.
    if let (Some(one), Some(other)) = (one.first_chunk(), other.first_chunk())
        && let difference @ 1.. = u128::from_le_bytes(*one) ^ u128::from_le_bytes(*other)
    {
        return MAX_MATCH.min(depth + difference.trailing_zeros() as usize / 8);
    }
    depth + common_prefix(one, &other[..other.len().min(MAX_MATCH - depth)])
}

/// The `N` bytes at `at`, with zeros past the end of `data`.
#[inline(always)]
pub fn leading_bytes<const N: usize>(data: &[u8], at: usize) -> [u8; N] {
    let rest = data.get(at..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| padded(rest))
}

#[cold]
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

/// An odd multiplier (2^64 over the golden ratio) that mixes every bit of a key into the top bits.
pub const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
