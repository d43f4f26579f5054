//! zlib's LZ77 parse, one text at a time: the longest match at each position, the lazy choice
//! among them, and DEFLATE's symbols for the result.

pub mod entropy;
pub mod matches;
pub mod parse;
pub mod symbols;

pub const MIN_MATCH: usize = 3;
pub const MAX_MATCH: usize = 258;

/// A copy of `length` bytes from `distance` back. A length of 0 is no match.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Match {
    pub length: u32,
    pub distance: u32,
}
