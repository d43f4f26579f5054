//! Sixteen Huffman trees at once, with zlib's own choice among equally good trees.
//!
//! That choice decides the size of a block's header, and it follows from how zlib's binary heap
//! breaks ties: by frequency, then depth, then place in the heap. So the heap is run step for step.
//! Lanes take different paths through it; rather than gather, each level is swept whole under a
//! mask. A lane with fewer symbols waits until the others have shrunk to its size.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::lanes::{LANES, Row, Vector, splat};
use crate::lz77::symbols::{FIRST_DISTANCE, SYMBOLS};

/// A node is its frequency, its depth and its name, from the top bits down. Names do not compare.
const NAME_BITS: u32 = 10;
const NAME: i32 = (1 << NAME_BITS) - 1;
const FREQUENCY_SHIFT: u32 = 16;
const DEPTH: i32 = (1 << FREQUENCY_SHIFT) - 1 - NAME;

/// Fills the heap past its end.
const EMPTY: i32 = i32::MAX;

/// A leaf is named by its symbol, and the node made from a heap of size `n` is `FIRST_INNER + n`.
const FIRST_INNER: usize = SYMBOLS;
const NAMES: usize = 1 << NAME_BITS;

/// Room for the largest alphabet; a power of two, so that masking an index proves it in bounds.
const HEAP: usize = (FIRST_DISTANCE + 2).next_power_of_two();

pub struct HuffmanTrees {
    /// Slot 0 is no node, and takes what idle lanes write.
    heap: Box<[Row; HEAP]>,
    /// The names of the two nodes taken from the heap of each size. Before that, scratch space.
    merged: Box<[[Row; 2]; HEAP]>,
    /// Each node's depth below the root, by name. For a leaf that is its code length.
    depths: Box<[Row; NAMES]>,
}

impl Default for HuffmanTrees {
    fn default() -> Self {
        Self {
            heap: Box::new([Row::ZERO; HEAP]),
            merged: Box::new([[Row::ZERO; 2]; HEAP]),
            depths: Box::new([Row::ZERO; NAMES]),
        }
    }
}

impl HuffmanTrees {
    /// Code lengths by symbol. They hold until a later tree uses the same symbols.
    pub fn lengths(&self) -> &[Row] {
        &self.depths[..]
    }

    /// Finds the code length of each of `symbols`, or 0 where it has no count, and returns the
    /// greatest. Each lane needs two symbols with counts.
    pub fn build(&mut self, level: Level, symbols: &[u16], counts: &[Row], limit: i32) -> i32 {
        let sizes = dispatch!(level, simd => self.fill_heap(simd, symbols, counts));
        let size = sizes.0.into_iter().max().unwrap_or(0) as usize;
        dispatch!(level, simd => self.merge_all(simd, &sizes, size));
        self.find_depths(size);
        let deepest = dispatch!(level, simd => self.deepest(simd, symbols));
        for lane in (0..LANES).filter(|&lane| deepest.0[lane] > limit) {
            self.shorten(lane, sizes.0[lane] as usize, limit as usize);
        }
        deepest.0.into_iter().max().unwrap_or(0).min(limit)
    }

    /// Packs each lane's leaves into its heap in the order of their symbols; returns the sizes.
    ///
    /// A leaf must move up by the number of absent symbols before it. It does so one bit of that
    /// number at a time, from the lowest, and then no two leaves ever meet.
    #[inline(always)]
    fn fill_heap<S: Simd>(&mut self, simd: S, symbols: &[u16], counts: &[Row]) -> Row {
        let (zero, empty, len) = (splat(simd, 0), splat(simd, EMPTY), symbols.len());
        let (heap, moves) =
            (&mut self.heap[1..len + 2], &mut self.merged.as_flattened_mut()[..len]);
        let (mut absent, mut steps) = (zero, zero);
        for ((&symbol, leaf), moves) in symbols.iter().zip(&mut *heap).zip(&mut *moves) {
            let count = counts[usize::from(symbol)].get(simd);
            let present = count.simd_gt(0);
            leaf.set(present.select((count << FREQUENCY_SHIFT) | i32::from(symbol), empty));
            moves.set(present.select(absent, zero));
            steps |= moves.get(simd);
            absent = present.select(absent, absent + 1);
            self.depths[usize::from(symbol)] = Row::ZERO;
        }
        heap[len] = Row::splat(EMPTY);
        let steps = steps.to_array().into_iter().fold(0, |all, steps| all | steps);
        for step in (0..9).map(|bit| 1 << bit).filter(|step| steps & step != 0) {
            for from in step as usize..len {
                let (to, leaf, rest) =
                    (from - step as usize, heap[from].get(simd), moves[from].get(simd));
                let moving = (rest & step).simd_gt(0);
                heap[to].set(moving.select(leaf, heap[to].get(simd)));
                moves[to].set(moving.select(rest, moves[to].get(simd)));
                heap[from].set(moving.select(empty, leaf));
                moves[from].set(moving.select(zero, rest));
            }
        }
        Row::of(splat(simd, len as i32) - absent)
    }

    #[inline(always)]
    fn merge_all<S: Simd>(&mut self, simd: S, sizes: &Row, size: usize) {
        let (heap, sizes) = (&mut self.heap, sizes.get(simd));
        for slot in (1..=size / 2).rev() {
            sift(simd, heap, size, slot, splat(simd, slot as i32), heap[slot].get(simd));
        }
        for size in (2..=size).rev() {
            let busy = sizes.simd_gt(size as i32 - 1);
            let root = busy.select(splat(simd, 1), splat(simd, 0));
            let (least, last) = (heap[1].get(simd), heap[size].get(simd));
            heap[size] = Row::splat(EMPTY);
            sift(simd, heap, size - 1, 1, root, last);

            let second = heap[1].get(simd);
            let frequency = (least & !(DEPTH | NAME)) + (second & !(DEPTH | NAME));
            let depth = (least & DEPTH).max(second & DEPTH) + (1 << NAME_BITS);
            sift(simd, heap, size - 1, 1, root, frequency | depth | (FIRST_INNER + size) as i32);
            self.merged[size][0].set(busy.select(least & NAME, splat(simd, NAME)));
            self.merged[size][1].set(busy.select(second & NAME, splat(simd, NAME)));
        }
    }

    #[inline(never)]
    fn find_depths(&mut self, size: usize) {
        self.depths[FIRST_INNER + 2] = Row::ZERO;
        for (size, children) in self.merged[..=size].iter().enumerate().skip(2) {
            for lane in 0..LANES {
                let depth = self.depths[(FIRST_INNER + size) % NAMES].0[lane].wrapping_add(1);
                self.depths[children[0].0[lane] as usize % NAMES].0[lane] = depth;
                self.depths[children[1].0[lane] as usize % NAMES].0[lane] = depth;
            }
        }
    }

    #[inline(always)]
    fn deepest<S: Simd>(&self, simd: S, symbols: &[u16]) -> Row {
        let mut deepest = splat(simd, 0);
        for &symbol in symbols {
            deepest = deepest.max(self.depths[usize::from(symbol)].get(simd));
        }
        Row::of(deepest)
    }

    /// zlib's repair of a tree deeper than `limit`. Leaves below the limit are lifted to it. For
    /// every two nodes that were too deep, the deepest leaf above the limit moves down a level and
    /// takes one of them as its sibling. The rarest symbols then get the longest codes.
    #[cold]
    fn shorten(&mut self, lane: usize, size: usize, limit: usize) {
        let taken =
            self.merged[2..=size].iter().rev().flatten().map(|names| names.0[lane] as usize);
        let leaves = taken.clone().filter(|&name| name < FIRST_INNER);
        let depth = |name: usize| self.depths[name].0[lane] as usize;
        let mut at_depth = [0; 16];
        leaves.clone().for_each(|leaf| at_depth[depth(leaf).min(limit)] += 1);
        for _ in 0..taken.filter(|&name| depth(name) > limit).count() / 2 {
            let above = at_depth[..limit].iter().rposition(|&leaves| leaves > 0).unwrap_or(0);
            at_depth[above] -= 1;
            at_depth[above + 1] += 2;
            at_depth[limit] -= 1;
        }
        let lengths =
            (1..=limit).rev().flat_map(|length| std::iter::repeat_n(length, at_depth[length]));
        for (leaf, length) in leaves.zip(lengths) {
            self.depths[leaf].0[lane] = length as i32;
        }
    }
}

/// Puts `node` into slot `top` and lets it sink, in the lanes whose `slots` is `top`; the others
/// hold 0. The right child wins a tie with the left, and `node` wins a tie with either.
#[inline(always)]
fn sift<S: Simd>(
    simd: S,
    heap: &mut [Row; HEAP],
    size: usize,
    top: usize,
    mut slots: Vector<S>,
    node: Vector<S>,
) {
    // `slots` follows the lesser children to the bottom without waiting to learn where the node
    // stops; `hole` is the same until then, and 0 afterwards.
    let (mut first, mut width, mut hole) = (top, 1, slots);
    while 2 * first <= size {
        let (mut left, mut right) = (splat(simd, EMPTY), splat(simd, EMPTY));
        let mut slot = splat(simd, first as i32);
        for children in heap[2 * first..2 * (first + width).min(size / 2 + 1)].as_chunks::<2>().0 {
            let here = slots.simd_eq(slot);
            left = here.select(children[0].get(simd), left);
            right = here.select(children[1].get(simd), right);
            slot += splat(simd, 1);
        }
        let goes_left = right.simd_gt(left | NAME);
        let child = goes_left.select(left, right);
        let sinks = node.simd_gt(child | NAME);
        put(simd, &mut heap[first..first + width], first, hole, sinks.select(child, node));
        slots = goes_left.select(slots + slots, slots + slots + 1);
        hole = (sinks & hole.simd_gt(0)).select(slots, splat(simd, 0));
        (first, width) = (2 * first, 2 * width);
    }
    put(simd, &mut heap[first..(first + width).min(size + 1)], first, hole, node);
}

/// Writes each lane's `node` to its slot, if that is among `level`, which begins at slot `first`.
#[inline(always)]
fn put<S: Simd>(simd: S, level: &mut [Row], first: usize, slots: Vector<S>, node: Vector<S>) {
    let mut slot = splat(simd, first as i32);
    for row in level {
        row.set(slots.simd_eq(slot).select(node, row.get(simd)));
        slot += splat(simd, 1);
    }
}
