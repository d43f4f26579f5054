//! The buffers that each thread reuses from one batch of lanes to the next.

use std::cell::Cell;

use super::block::BlockCoder;
use super::histogram::Histogram;
use super::match_table::MatchTable;

#[derive(Default)]
pub struct Scratch {
    pub table: MatchTable,
    pub histogram: Histogram,
    pub coder: BlockCoder,
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// Lends out this thread's buffers. After a panic they are dropped, since they may be half written.
pub fn with_scratch<T>(job: impl FnOnce(&mut Scratch) -> T) -> T {
    let mut scratch = SCRATCH.take().unwrap_or_default();
    let result = job(&mut scratch);
    SCRATCH.set(Some(scratch));
    result
}
