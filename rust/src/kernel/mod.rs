//! Exact DEFLATE lengths without compressing.
//!
//! Until it reaches one of its limits, zlib finds the longest earlier match, the nearest among
//! equals. That is a property of the text, not of the search, so it can be found in cheaper ways,
//! most of them once for each text. `docs/design.md` goes through the steps.
//!
//! Pairs within zlib's window are measured sixteen at a time, one to a vector lane ([`Batch`]):
//!
//! ```text
//! prepared + automaton + seam -> match_table -> histogram -> huffman + block -> lengths
//! ```
//!
//! Longer pairs, and those in which zlib may reach a limit, are parsed one at a time ([`long`]).

mod automaton;
mod batch;
mod block;
mod coding;
mod heap;
mod histogram;
mod huffman;
mod lanes;
pub mod long;
mod match_table;
mod prepared;
mod seam;
pub mod trace;

pub use batch::{Batch, Probe};
pub use coding::Coding;
pub use lanes::{LANES, instruction_sets};
pub use prepared::{Entries, Head, Tail};
