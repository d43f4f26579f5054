//! Texts and pairs of any length, parsed one at a time.
//!
//! The matches within a text are found once, when it is prepared. A pair's parse then takes up the
//! first text's parse near its end, and at each token of the second text asks one question: does
//! the first text hold a longer match than the second holds itself? A hash table of the first text
//! answers that in a look-up or two. So a pair costs time for each token of its second text only.
//!
//! Here the separator belongs to neither the head nor the tail.
//!
//! Where the length must be zlib's own, each match is checked against zlib's window and its limit
//! on hash chains, and the tokens are counted in zlib's blocks.

mod head;
mod parser;
mod search;
mod segments;
pub(super) mod stream;
mod substrings;

pub use head::LongHead;
pub use parser::Parser;
