//! Exact DEFLATE lengths without compressing.
//!
//! zlib has *limits*: its window, the length of the hash chains that it follows, and at low levels
//! a length of match that ends its search. Within them it finds the longest earlier match, the
//! nearest among equals. That is a property of the text, not of the search, so it can be found in
//! cheaper ways, most of them once for each text. `docs/design.md` goes through the steps.
//!
//! A pair's first text is its *head*, and the second is its *tail*. They meet at the separator, or
//! *seam*. A match copies from an earlier position, its *source*.
//!
//! Pairs within zlib's window are measured sixteen at a time, one to a vector *lane*
//! ([`LaneKernel`]):
//!
//! 1. `prepared` holds the matches within each text, `automaton` finds those from the head to the
//!    tail, and `seam` finds those that cross the seam.
//! 2. `match_table` keeps the best of the three at each position.
//! 3. `histogram` parses that table, and counts the symbols of the parse.
//! 4. `huffman` builds zlib's code for the counts, and `block` adds up the bits.
//!
//! Longer pairs, and those in which zlib may reach a limit, are parsed one at a time ([`long`]).

mod automaton;
mod batch;
mod block;
mod codec;
mod coding;
mod heap;
mod histogram;
mod huffman;
mod lanes;
pub mod long;
mod match_table;
mod prepared;
mod scratch;
mod seam;
pub mod trace;

pub use batch::{LaneKernel, Measured, PreparedQuery};
pub use coding::Coding;
pub use lanes::{LANES, instruction_sets};
pub use prepared::{Entries, Head, Tail};
