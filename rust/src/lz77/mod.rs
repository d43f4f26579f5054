//! zlib's LZ77 parse, one text at a time: the longest match at each position, the limits on zlib's
//! search for it, the lazy choice among matches, and DEFLATE's symbols for the result.

pub mod chains;
pub mod entropy;
pub mod matches;
pub mod parse;
pub mod substrings;
pub mod symbols;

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

/// The length of the match from `source` to the later position `at`.
#[inline]
pub fn match_length(data: &[u8], source: usize, at: usize) -> usize {
    common_prefix(&data[source..], &data[at..data.len().min(at + MAX_MATCH)])
}

/// The eight bytes at `at`, the first in the lowest bits, with zeros past the end of `data`.
#[inline(always)]
fn eight_bytes(data: &[u8], at: usize) -> u64 {
    let rest = data.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => rest.iter().rev().fold(0, |packed, &byte| packed << 8 | u64::from(byte)),
    }
}

/// An odd multiplier (2^64 over the golden ratio) that mixes every bit of a key into the top bits.
const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
