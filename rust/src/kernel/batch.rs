//! One pass of the kernel: sixteen texts or pairs in, their lengths out.

use std::cell::RefCell;

use fearless_simd::Level;

use super::automaton::Automaton;
use super::block::Coder;
use super::halves::{Extent, Head, Tail, Words};
use super::lanes::LANES;
use super::price::Price;
use super::sheet::Sheet;
use super::tally::Tally;

/// Each lane's length, or `None` if the kernel cannot prove it.
pub type Proven = [Option<f64>; LANES];

#[derive(Clone, Copy)]
pub struct Batch {
    pub price: Price,
    pub level: Level,
    /// The bytes that a head and a tail share.
    pub overlap: usize,
}

#[derive(Default)]
struct Scratch {
    sheet: Sheet,
    tally: Tally,
    coder: Coder,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Batch {
    pub fn texts(&self, texts: [&Words; LANES]) -> Proven {
        self.measure(texts.map(Words::extent), |sheet, tally| {
            sheet.of_texts(self.level, texts);
            tally.clear();
        })
    }

    pub fn tails(&self, automaton: &Automaton, head: &Head, tails: [&Tail; LANES]) -> Proven {
        self.measure(tails.map(|tail| Extent::of_pair(head, tail, self.overlap)), |sheet, tally| {
            sheet.of_tails(self.level, automaton, head, tails, self.overlap);
            tally.start_all(head);
        })
    }

    pub fn heads(&self, automaton: &Automaton, heads: [&Head; LANES], tail: &Tail) -> Proven {
        self.measure(heads.map(|head| Extent::of_pair(head, tail, self.overlap)), |sheet, tally| {
            sheet.of_heads(self.level, automaton, heads, tail, self.overlap);
            tally.start_each(heads);
        })
    }

    fn measure(
        &self,
        extents: [Extent; LANES],
        start: impl FnOnce(&mut Sheet, &mut Tally),
    ) -> Proven {
        SCRATCH.with_borrow_mut(|Scratch { sheet, tally, coder }| {
            start(sheet, tally);
            tally.add(self.level, sheet, self.price.rules());
            let lengths = self.price.lengths(self.level, coder, tally, extents);
            std::array::from_fn(|lane| lengths[lane].filter(|_| sheet.abandoned >> lane & 1 == 0))
        })
    }
}

/// Runs `measure` on the `items` sixteen at a time, and hands `found` each proven length with its
/// item's place. The last batch is filled up with repeats.
pub fn in_lanes<T: Copy>(
    items: impl Iterator<Item = (usize, T)>,
    mut measure: impl FnMut([T; LANES]) -> Proven,
    mut found: impl FnMut(usize, f64),
) {
    let mut items = items.fuse();
    while let Some(first) = items.next() {
        let (mut batch, mut len) = ([first; LANES], 1);
        for (slot, item) in batch[1..].iter_mut().zip(&mut items) {
            (*slot, len) = (item, len + 1);
        }
        for (&(place, _), length) in batch[..len].iter().zip(measure(batch.map(|(_, item)| item))) {
            if let Some(length) = length {
                found(place, length);
            }
        }
    }
}
