//! Sixteen Huffman trees at once, with zlib's own choice among equally good trees.
//!
//! That choice decides the size of a block's header, and it follows from how zlib's binary heap
//! breaks ties: by frequency, then depth, then place in the heap. So the heap is run step for step.
//! A lane with fewer symbols waits until the others have shrunk to its size.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x8};

use super::heap::{CHUNK, EMPTY, Heap, Heaps, ID, ID_BITS, SLOTS};
use super::lanes::{LANES, Lanes, Part, Row, Vector, splat};
use crate::lz77::symbols::SYMBOLS;

/// A node is its frequency, its depth and its id, from the top bits down.
const FREQUENCY_SHIFT: u32 = 16;
const DEPTH: i32 = (1 << FREQUENCY_SHIFT) - 1 - ID;

/// A leaf has its symbol as its id, and the node made from a heap of size `n` is `FIRST_INNER + n`.
const FIRST_INNER: usize = SYMBOLS;
const IDS: usize = 1 << ID_BITS;

pub struct HuffmanTrees {
    heap: Box<Heaps>,
    /// The ids of the two nodes taken from the heap of each size.
    merged: Box<[[Row; 2]; SLOTS]>,
    /// Each node's depth below the root, by id. For a leaf that is its code length.
    depths: Box<[Row; IDS]>,
}

impl Default for HuffmanTrees {
    fn default() -> Self {
        Self {
            heap: Box::new([Row::ZERO; SLOTS]),
            merged: Box::new([[Row::ZERO; 2]; SLOTS]),
            depths: Box::new([Row::ZERO; IDS]),
        }
    }
}

impl HuffmanTrees {
    /// Code lengths by symbol. They hold until a later tree uses the same symbols.
    pub fn lengths(&self) -> &[Row] {
        &self.depths[..]
    }

    /// Finds the code length of each of `symbols`, or 0 where it has no count. Each lane needs
    /// two symbols with counts.
    pub fn build(&mut self, simd_level: Level, symbols: &[u16], counts: &[Row], limit: i32) {
        let sizes = dispatch!(simd_level, simd => self.fill_heap(simd, symbols, counts));
        let size = sizes.max() as usize;
        dispatch!(simd_level, simd => self.merge_all(simd, &sizes, size));
        self.find_depths(size);
        let deepest = dispatch!(simd_level, simd => self.deepest(simd, symbols));
        for lane in (0..LANES).filter(|&lane| deepest.0[lane] > limit) {
            self.limit_code_lengths(lane, sizes.0[lane] as usize, limit as usize);
        }
    }

    /// Packs each lane's leaves into its heap in the order of their symbols; returns the sizes.
    ///
    /// A leaf must move up by the number of absent symbols before it. It does so one bit of that
    /// number at a time, from the lowest, and then no two leaves ever meet.
    #[inline(always)]
    fn fill_heap<S: Simd>(&mut self, simd: S, symbols: &[u16], counts: &[Row]) -> Row {
        // While it moves, a leaf is its count, that number and its symbol. An absent leaf is 0.
        const FIELD: u32 = 9;
        let (zero, len) = (splat(simd, 0), symbols.len());
        let leaves = &mut self.heap[1..=len];
        let (mut absent, mut all) = (zero, zero);
        for (&symbol, leaf) in symbols.iter().zip(&mut *leaves) {
            let count = counts[usize::from(symbol)].get(simd);
            let is_present = count.simd_gt(0);
            leaf.set(((count << (2 * FIELD)) | absent | i32::from(symbol)).only(is_present));
            all |= leaf.get(simd);
            absent = is_present.select(absent, absent + (1 << FIELD));
            self.depths[usize::from(symbol)] = Row::ZERO;
        }
        let all = all.to_array().into_iter().fold(0, |all, leaf| all | leaf);
        for step in (0..FIELD).map(|bit| 1 << bit).filter(|step| all & step << FIELD != 0) {
            let moving = |leaf: Vector<S>| leaf.only((leaf & step << FIELD).simd_gt(0));
            for to in 0..len {
                let (leaf, later) = (leaves[to].get(simd), leaves.get(to + step as usize));
                leaves[to].set(leaf ^ moving(leaf) | moving(later.unwrap_or(&Row::ZERO).get(simd)));
            }
        }
        let sizes = Row::of(splat(simd, len as i32) - (absent >> FIELD));
        let size = sizes.max() as usize;
        for slot in &mut leaves[..size] {
            let leaf = slot.get(simd);
            let count = (leaf >> (2 * FIELD)) & ((1 << (32 - 2 * FIELD)) - 1);
            let node = (count << FREQUENCY_SHIFT) | (leaf & ((1 << FIELD) - 1));
            slot.set(leaf.simd_eq(0).select(splat(simd, EMPTY), node));
        }
        self.heap[size + 1..][..CHUNK - 1].fill(Row::splat(EMPTY));
        sizes
    }

    #[inline(always)]
    fn merge_all<S: Simd>(&mut self, simd: S, sizes: &Row, size: usize) {
        // A lane that is waiting merges two nodes with an id that no real node has.
        self.merged[..=size].fill([Row::splat(ID); 2]);
        // Two registers at a time hide the latency of a sift, and more would be spilled.
        match S::i32s::LEN {
            4 => self.merge_parts::<S, i32x8<S>>(simd, sizes),
            _ => self.merge_parts::<S, Vector<S>>(simd, sizes),
        }
    }

    #[inline(always)]
    fn merge_parts<S: Simd, V: Lanes<S>>(&mut self, simd: S, sizes: &Row) {
        for part in Part::<S, V>::all(simd) {
            let sizes = part.get(sizes);
            let size = sizes.reduce_max() as usize;
            let mut heap = Heap { rows: &mut self.heap, part, size };
            for slot in (1..=size / 2).rev() {
                heap.sift(slot, heap.get(slot));
            }
            for size in (2..=size).rev() {
                // A waiting lane sifts its own root, which changes nothing.
                let (is_busy, least) = (sizes.simd_gt(size as i32 - 1), heap.get(1));
                let last = heap.pop_last();
                heap.sift(1, is_busy.select(last, least));
                let second = heap.get(1);
                let parent = parent(least, second) | (FIRST_INNER + size) as i32;
                heap.sift(1, is_busy.select(parent, second));
                let waiting = is_busy.select(part.splat(0), part.splat(ID));
                part.set(&mut self.merged[size][0], least & ID | waiting);
                part.set(&mut self.merged[size][1], second & ID | waiting);
            }
        }
    }

    #[inline(never)]
    fn find_depths(&mut self, size: usize) {
        self.depths[FIRST_INNER + 2] = Row::ZERO;
        for (size, children) in self.merged[..=size].iter().enumerate().skip(2) {
            for lane in 0..LANES {
                let depth = self.depths[(FIRST_INNER + size) % IDS].0[lane].wrapping_add(1);
                self.depths[children[0].0[lane] as usize % IDS].0[lane] = depth;
                self.depths[children[1].0[lane] as usize % IDS].0[lane] = depth;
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
    fn limit_code_lengths(&mut self, lane: usize, size: usize, limit: usize) {
        let taken = self.merged[2..=size].iter().rev().flatten().map(|ids| ids.0[lane] as usize);
        let leaves = taken.clone().filter(|&id| id < FIRST_INNER);
        let depth = |id: usize| self.depths[id].0[lane] as usize;
        let mut at_depth = [0; 16];
        leaves.clone().for_each(|leaf| at_depth[depth(leaf).min(limit)] += 1);
        for _ in 0..taken.filter(|&id| depth(id) > limit).count() / 2 {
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

/// The frequency and depth of the parent of two nodes.
#[inline(always)]
fn parent<S: Simd, V: Lanes<S>>(one: V, other: V) -> V {
    let frequency = (one & !(DEPTH | ID)) + (other & !(DEPTH | ID));
    frequency | ((one & DEPTH).max(other & DEPTH) + (1 << ID_BITS))
}

/// The bits of a small alphabet's symbols under zlib's code, unless a tree is deeper than `limit`.
///
/// The bits and the depth are the same whichever of two equal nodes goes first. So a sorted list
/// can stand in for the heap, and the nodes need no ids.
#[inline(always)]
pub fn coded_bits<S: Simd, const N: usize>(
    simd: S,
    counts: &[Row; N],
    limit: i32,
) -> Option<Vector<S>> {
    /// Inserts `node` into `sorted[1..]`, so that all of `sorted` is in order.
    #[inline(always)]
    fn insert<S: Simd>(sorted: &mut [Vector<S>], mut node: Vector<S>) {
        for place in 1..sorted.len() {
            (sorted[place - 1], node) = (node.min(sorted[place]), node.max(sorted[place]));
        }
        sorted[sorted.len() - 1] = node;
    }
    let (empty, mut bits) = (splat(simd, EMPTY), splat(simd, 0));
    let (mut nodes, mut start) = ([empty; N], N);
    for count in counts {
        let (count, is_present) = (count.get(simd), count.get(simd).simd_gt(0));
        if is_present.any_true() {
            start -= 1;
            insert(&mut nodes[start..], is_present.select(count << FREQUENCY_SHIFT, empty));
        }
    }
    for start in start + 1..N {
        let (least, second) = (nodes[start - 1], nodes[start]);
        let (parent, is_busy) = (parent(least, second), second.simd_lt(EMPTY));
        bits = is_busy.select(bits + (parent >> FREQUENCY_SHIFT), bits);
        insert(&mut nodes[start..], is_busy.select(parent, least));
    }
    (!(nodes[N - 1] & DEPTH).simd_gt(limit << ID_BITS).any_true()).then_some(bits)
}
