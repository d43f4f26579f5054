//! Sixteen Huffman trees at once, with zlib's own choice among equally good trees.
//!
//! That choice decides the size of a block's header, and it follows from how zlib's binary heap
//! breaks ties: by frequency, then depth, then place in the heap. So the heap is run step for step.
//! A lane with fewer symbols waits until the others have shrunk to its size.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x16, i32x8};

use super::heap::{CHUNK, Heap, Heaps, Nodes, SLOTS};
use super::lanes::{LANES, Lanes, Part, Row, Vector, splat};
use crate::lz77::symbols::SYMBOLS;

/// A node is its frequency, its depth and its id, from the top bits down. A leaf's id is the place
/// of its symbol among those in use, and a parent takes over the id of its lesser child.
const FREQUENCY_SHIFT: u32 = 16;
const ID_BITS: u32 = 9;
const IDS: usize = 1 << ID_BITS;
const ID: i32 = IDS as i32 - 1;
const DEPTH: i32 = (1 << FREQUENCY_SHIFT) - 1 - ID;
const EMPTY: i32 = i32::MAX;

/// A *narrow* node has 16 bits, so a register holds twice as many. These are the bits of its depth.
/// Narrow nodes are merged only while their frequencies are under 24, and a depth of 7 takes 34.
const NARROW_DEPTH_BITS: u32 = 3;

/// With fewer leaves than this, changing to narrow nodes and back costs more than it saves.
const MIN_NARROW_LEAVES: usize = 20;

pub struct HuffmanTrees {
    heap: Box<Heaps>,
    /// The ids of the two nodes taken from the heap of each size.
    merged: Box<[[Row; 2]; SLOTS]>,
    /// Each leaf's depth below the root, by id.
    depths: Box<[Row; IDS]>,
    lengths: Box<[Row; SYMBOLS]>,
}

impl Default for HuffmanTrees {
    fn default() -> Self {
        Self {
            heap: Box::new([Row::ZERO; SLOTS]),
            merged: Box::new([[Row::ZERO; 2]; SLOTS]),
            depths: Box::new([Row::ZERO; IDS]),
            lengths: Box::new([Row::ZERO; SYMBOLS]),
        }
    }
}

impl HuffmanTrees {
    /// Code lengths by symbol. They hold until a later tree uses the same symbols.
    pub fn lengths(&self) -> &[Row] {
        &self.lengths[..]
    }

    /// Finds the code length of each of `symbols`, or 0 where it has no count. Each lane needs
    /// two symbols with counts.
    pub fn build(&mut self, simd_level: Level, symbols: &[u16], counts: &[Row], limit: i32) {
        let sizes = dispatch!(simd_level, simd => self.fill_heap(simd, symbols, counts));
        let size = sizes.max() as usize;
        let left = dispatch!(simd_level, simd => self.merge_narrow(simd, &sizes, symbols, counts));
        dispatch!(simd_level, simd => self.merge_wide(simd, &sizes, left));
        self.find_depths(size);
        let deepest = dispatch!(simd_level, simd => self.set_lengths(simd, symbols));
        for lane in (0..LANES).filter(|&lane| deepest.0[lane] > limit) {
            self.limit_code_lengths(symbols, lane, sizes.0[lane] as usize, limit as usize);
        }
    }

    /// Packs each lane's leaves into its heap in the order of their symbols; returns the sizes.
    ///
    /// A leaf must move up by the number of absent symbols before it. It does so one bit of that
    /// number at a time, from the lowest, and then no two leaves ever meet.
    #[inline(always)]
    fn fill_heap<S: Simd>(&mut self, simd: S, symbols: &[u16], counts: &[Row]) -> Row {
        // While it moves, a leaf is its count, that number and its id. An absent leaf is 0.
        const FIELD: u32 = ID_BITS;
        let (zero, len) = (splat(simd, 0), symbols.len());
        let leaves = &mut self.heap[1..=len];
        let (mut absent, mut all) = (zero, zero);
        for (id, (&symbol, leaf)) in symbols.iter().zip(&mut *leaves).enumerate() {
            let count = counts[usize::from(symbol)].get(simd);
            let is_present = count.simd_gt(0);
            leaf.set(((count << (2 * FIELD)) | absent | id as i32).only(is_present));
            all |= leaf.get(simd);
            absent = is_present.select(absent, absent + (1 << FIELD));
            self.depths[id] = Row::ZERO;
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
            let node = (count << FREQUENCY_SHIFT) | (leaf & ID);
            slot.set((node ^ EMPTY).only(count.simd_gt(0)));
        }
        self.heap[size + 1..][..CHUNK - 1].fill(Row::ZERO);
        // A lane that is waiting merges two nodes with an id that no real node has.
        self.merged[..=size].fill([Row::splat(ID); 2]);
        sizes
    }

    /// Orders the heaps and makes the first merges in narrow nodes, while the heaps are large and
    /// the frequencies small. Returns the heaps' size after that, or `None` if it did nothing.
    ///
    /// A leaf that is too frequent for a narrow node is not merged here, but it moves in its heap.
    /// Its rank among such leaves stands for its frequency.
    #[inline(always)]
    fn merge_narrow<S: Simd>(
        &mut self,
        simd: S,
        sizes: &Row,
        symbols: &[u16],
        counts: &[Row],
    ) -> Option<usize> {
        let (size, id_bits) = (sizes.max() as usize, 7 + u32::from(symbols.len() > 128));
        // With AVX-512, one register holds the sixteen wide nodes.
        if S::i32s::LEN == LANES || size < MIN_NARROW_LEAVES || symbols.len() > 256 {
            return None;
        }
        // The last quarter of the narrow nodes is for the ranks.
        let (shift, id) = (id_bits + NARROW_DEPTH_BITS, (1 << id_bits) - 1);
        let (first_rank, least_ranked) = (0xC000, 0xC000 >> shift);
        let frequencies = |row: &Row| (row.get(simd) ^ EMPTY) >> FREQUENCY_SHIFT;
        let (mut frequent, mut count) = ([splat(simd, 0); 63], 0);
        for row in &self.heap[1..=size] {
            *frequent.get_mut(count)? = frequencies(row);
            let is_ranked = frequencies(row).simd_ge(least_ranked) & row.get(simd).simd_gt(0);
            count += usize::from(is_ranked.any_true());
        }
        for row in &mut self.heap[1..=size] {
            let (frequency, is_node) = (frequencies(row), row.get(simd).simd_gt(0));
            let (mut key, is_ranked) = (frequency << shift, frequency.simd_ge(least_ranked));
            if (is_ranked & is_node).any_true() {
                let mut rank = splat(simd, 0);
                for &other in &frequent[..count] {
                    rank -= other.simd_lt(frequency).to_vector();
                }
                key = is_ranked.select((rank << id_bits) + first_rank, key);
            }
            let narrow = ((key | (!row.get(simd) & id)) ^ 0xFFFF).only(is_node);
            *row = Row::of(pack(narrow).combine(i32x8::splat(simd, 0)));
        }

        // Narrow nodes are signed, so the least has the top bit set.
        let narrow = |value: i32| i16x16::splat(simd, value as i16);
        let (part, empty) = (Part::<S, i32x8<S>>::all(simd).next()?, narrow(0x7FFF));
        let mut heap = Heap { rows: &mut self.heap, part, size, id: narrow(id), empty };
        let (sizes, depth) = (pack(sizes.get(simd)).bitcast(), narrow((1 << shift) - 1 - id));
        heap.order();
        // The second node of a merge is a child of the root.
        let too_frequent = narrow((first_rank / 2) ^ 0x8000);
        while heap.size > 1
            && !(heap.get(2).min(heap.get(3)).simd_ge(too_frequent)
                & i16x16::simd_ge(sizes, heap.splat(heap.size)))
            .any_true()
        {
            let merged = &mut self.merged[heap.size];
            let ids = merge(&mut heap, sizes, depth);
            *merged = [Row::of(unpack(ids[0].bitcast())), Row::of(unpack(ids[1].bitcast()))];
        }

        let size = heap.size;
        for row in &mut self.heap[1..=size] {
            let node = unpack(part.get(row)) ^ 0xFFFF;
            let (mut frequency, mut depth) =
                (node >> shift, (node & ((1 << shift) - 1)) >> id_bits);
            let is_node = node.simd_lt(0xFFFF);
            let is_ranked = node.simd_ge(first_rank) & is_node;
            if is_ranked.any_true() {
                let ids = Row::of((node & id).only(is_ranked));
                let count = |lane| counts[usize::from(symbols[ids.0[lane] as usize])].0[lane];
                frequency =
                    is_ranked.select(Row::from_fn(|lane: usize| count(lane)).get(simd), frequency);
                depth = depth.only(!is_ranked);
            }
            let wide = (frequency << FREQUENCY_SHIFT) | (depth << ID_BITS) | (node & id);
            row.set((wide ^ EMPTY).only(is_node));
        }
        Some(size)
    }

    /// Makes the merges that [`HuffmanTrees::merge_narrow`] has `left`.
    #[inline(always)]
    fn merge_wide<S: Simd>(&mut self, simd: S, sizes: &Row, left: Option<usize>) {
        // Two registers at a time hide the latency of a sift, and more would be spilled.
        match S::i32s::LEN {
            4 => self.merge_parts::<S, i32x8<S>>(simd, sizes, left),
            _ => self.merge_parts::<S, Vector<S>>(simd, sizes, left),
        }
    }

    #[inline(always)]
    fn merge_parts<S: Simd, V: Lanes<S>>(&mut self, simd: S, sizes: &Row, left: Option<usize>) {
        for part in Part::<S, V>::all(simd) {
            let (sizes, id, empty) = (part.get(sizes), part.splat(ID), part.splat(EMPTY));
            let size = (sizes.reduce_max() as usize).min(left.unwrap_or(SLOTS));
            let mut heap = Heap { rows: &mut self.heap, part, size, id, empty };
            if left.is_none() {
                heap.order();
            }
            for merged in self.merged[..=size].iter_mut().skip(2).rev() {
                let ids = merge(&mut heap, sizes, part.splat(DEPTH));
                part.set(&mut merged[0], ids[0]);
                part.set(&mut merged[1], ids[1]);
            }
        }
    }

    /// Undoes the merges from the root down.
    #[inline(never)]
    fn find_depths(&mut self, size: usize) {
        for [least, second] in &self.merged[2..=size] {
            for lane in 0..LANES {
                let depth = &mut self.depths[least.0[lane] as usize % IDS].0[lane];
                *depth = depth.wrapping_add(1);
                self.depths[second.0[lane] as usize % IDS].0[lane] = *depth;
            }
        }
    }

    /// Gives each symbol the depth of its leaf, and returns the greatest.
    #[inline(always)]
    fn set_lengths<S: Simd>(&mut self, simd: S, symbols: &[u16]) -> Row {
        let mut deepest = splat(simd, 0);
        for (&symbol, depths) in symbols.iter().zip(&self.depths[..]) {
            self.lengths[usize::from(symbol)].set(depths.get(simd));
            deepest = deepest.max(depths.get(simd));
        }
        Row::of(deepest)
    }

    /// zlib's repair of a tree deeper than `limit`. Leaves below the limit are lifted to it. While
    /// the code has too many leaves for that, the deepest leaf above the limit moves down a level
    /// and takes one of them as its sibling. The rarest symbols then get the longest codes.
    #[cold]
    fn limit_code_lengths(&mut self, symbols: &[u16], lane: usize, size: usize, limit: usize) {
        let taken = self.merged[2..=size].iter().rev().flatten().map(|ids| ids.0[lane] as usize);
        // The first node to be taken under an id is the leaf.
        let mut is_taken = [false; IDS];
        let leaves: Vec<_> =
            taken.filter(|&id| !std::mem::replace(&mut is_taken[id], true)).collect();
        let (mut at_depth, mut room_needed) = ([0; 16], 0);
        for depth in leaves.iter().map(|&leaf| limit.min(self.depths[leaf].0[lane] as usize)) {
            at_depth[depth] += 1;
            room_needed += 1 << (limit - depth);
        }
        for _ in 1 << limit..room_needed {
            let above = at_depth[..limit].iter().rposition(|&leaves| leaves > 0).unwrap_or(0);
            at_depth[above] -= 1;
            at_depth[above + 1] += 2;
            at_depth[limit] -= 1;
        }
        let lengths =
            (1..=limit).rev().flat_map(|length| std::iter::repeat_n(length, at_depth[length]));
        for (leaf, length) in leaves.into_iter().zip(lengths) {
            self.lengths[usize::from(symbols[leaf])].0[lane] = length as i32;
        }
    }
}

/// Merges the two least nodes of each heap that has the full size, and returns their ids. The other
/// heaps wait, and give ids with every bit set. `depth` marks the bits of a node's depth.
#[inline(always)]
fn merge<S: Simd, W: Lanes<S>, V: Nodes<S, W>>(
    heap: &mut Heap<S, W, V>,
    sizes: V,
    depth: V,
) -> [V; 2] {
    // A waiting lane sifts its own root, which changes nothing.
    let (is_waiting, least) = (sizes.simd_lt(heap.splat(heap.size)), heap.get(1));
    let last = heap.pop_last();
    heap.sift(1, is_waiting.select(least, last));
    let second = heap.get(1);
    // The parent keeps the sign bit and the id of the least node.
    let deeper = (least & depth).max(second & depth) + heap.id + heap.splat(1);
    let parent = (least & !depth) + (second & heap.empty & !(depth | heap.id)) + deeper;
    heap.sift(1, is_waiting.select(second, parent));
    [least & heap.id | is_waiting.to_vector(), second & heap.id | is_waiting.to_vector()]
}

/// Sixteen numbers of 16 bits, two to a word.
#[inline(always)]
fn pack<S: Simd>(numbers: Vector<S>) -> i32x8<S> {
    let (low, high) = numbers.split();
    low | (high << 16)
}

#[inline(always)]
fn unpack<S: Simd>(words: i32x8<S>) -> Vector<S> {
    words.combine(words >> 16) & 0xFFFF
}

/// The frequency and depth of the parent of two nodes that have no ids.
#[inline(always)]
fn parent<S: Simd>(one: Vector<S>, other: Vector<S>) -> Vector<S> {
    ((one & !DEPTH) + (other & !DEPTH)) | ((one & DEPTH).max(other & DEPTH) + (1 << ID_BITS))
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
