//! Sixteen Huffman trees at once, with zlib's own choice among equally good trees.
//!
//! That choice decides the size of a block's header, and it follows from how zlib's binary heap
//! breaks ties: by frequency, then depth, then place in the heap. So the heap is run step for step.
//! A lane with fewer symbols waits until the others have shrunk to its size.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x8};

use super::heap::{CHUNK, Heap, Heaps, Nodes, SLOTS};
use super::lanes::{
    GROUP, LANES, Lanes, Masked, Narrow, NarrowRow, Part, Row, Vector, align_stack, narrow, widen,
};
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

pub struct HuffmanTrees {
    /// The frequencies and the ids of each lane's leaves, in the order of their symbols.
    leaves: Box<[[NarrowRow; 2]; SYMBOLS]>,
    heap: Box<Heaps>,
    /// The ids of the two nodes taken from the heap of each size.
    merged: Box<[[NarrowRow; 2]; SLOTS]>,
    /// Each leaf's depth below the root, by id.
    depths: Box<[Row; IDS]>,
    lengths: Box<[NarrowRow; SYMBOLS]>,
}

impl Default for HuffmanTrees {
    fn default() -> Self {
        Self {
            leaves: Box::new([[NarrowRow::ZERO; 2]; SYMBOLS]),
            heap: Box::new([Row::ZERO; SLOTS]),
            merged: Box::new([[NarrowRow::ZERO; 2]; SLOTS]),
            depths: Box::new([Row::ZERO; IDS]),
            lengths: Box::new([NarrowRow::ZERO; SYMBOLS]),
        }
    }
}

impl HuffmanTrees {
    /// Code lengths by symbol. They hold until a later tree uses the same symbols.
    pub fn lengths(&self) -> &[NarrowRow] {
        &self.lengths[..]
    }

    /// Finds the code length of each of `symbols`, or 0 where it has no count. Each lane needs
    /// two symbols with counts. Returns a bound on the lengths.
    pub fn build(
        &mut self,
        simd_level: Level,
        symbols: &[u16],
        counts: &[NarrowRow],
        limit: i16,
    ) -> i16 {
        let (sizes, size) = dispatch!(simd_level, simd => self.list_leaves(simd, symbols, counts));
        self.heap[size + 1..][..CHUNK - 1].fill(Row::ZERO);
        let left = dispatch!(simd_level, simd => self.merge_narrow(simd, &sizes, symbols, counts));
        dispatch!(simd_level, simd => self.merge_wide(simd, &sizes, left));
        self.find_depths(size);
        let deepest = dispatch!(simd_level, simd => self.set_lengths(simd, symbols));
        let deepest_of_all = deepest.0.into_iter().fold(0, i16::max);
        if deepest_of_all > limit {
            for lane in (0..LANES).filter(|&lane| deepest.0[lane] > limit) {
                self.limit_code_lengths(symbols, lane, sizes.0[lane] as usize, limit as usize);
            }
        }
        deepest_of_all.min(limit)
    }

    /// Fills `leaves`, and returns their number in each lane and the greatest of those numbers.
    /// Past a lane's last leaf, the frequencies are 0.
    ///
    /// A leaf must move up by the number of absent symbols before it. It does so one bit of that
    /// number at a time, from the lowest. Then neither it nor a copy that it leaves behind ever
    /// lands on another leaf.
    #[inline(always)]
    fn list_leaves<S: Simd>(
        &mut self,
        simd: S,
        symbols: &[u16],
        counts: &[NarrowRow],
    ) -> (NarrowRow, usize) {
        let (leaves, mut absent) = (&mut self.leaves[..symbols.len()], Narrow::splat(simd, 0));
        for (&symbol, leaf) in symbols.iter().zip(&mut *leaves) {
            let count = counts[usize::from(symbol)].get(simd);
            *leaf = [NarrowRow::of(count), NarrowRow::of(absent.only(!count.simd_eq(0)))];
            absent -= count.simd_eq(0).to_vector();
        }
        let (mut step, furthest) = (1, absent.reduce_max() as usize);
        while step <= furthest {
            for from in step..leaves.len() {
                let moves = (leaves[from][1].get(simd) & step as i16).simd_eq(step as i16);
                let leaf = leaves[from];
                for (old, new) in leaves[from - step].iter_mut().zip(leaf) {
                    old.set(moves.select(new.get(simd), old.get(simd)));
                }
            }
            step *= 2;
        }
        let sizes = Narrow::splat(simd, symbols.len() as i16) - absent;
        let (size, mut place) = (sizes.reduce_max() as usize, Narrow::splat(simd, 0));
        for [frequency, id] in &mut leaves[..size] {
            frequency.set(frequency.get(simd).only(sizes.simd_gt(place)));
            id.set(id.get(simd) + place);
            place += 1;
        }
        self.depths[..symbols.len()].fill(Row::ZERO);
        (NarrowRow::of(sizes), size)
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
        sizes: &NarrowRow,
        symbols: &[u16],
        counts: &[NarrowRow],
    ) -> Option<usize> {
        align_stack();
        let (sizes, id_bits) = (sizes.get(simd), 7 + u32::from(symbols.len() > 128));
        // With AVX-512, one register holds the sixteen wide nodes.
        if S::i32s::LEN == LANES || symbols.len() > 256 {
            return None;
        }
        // The last quarter of the narrow nodes is for the ranks.
        let (shift, id) = (id_bits + NARROW_DEPTH_BITS, (1 << id_bits) - 1);
        let least_ranked = (0xC000 >> shift) as i16;
        let (splat, size) = (|value: i16| Narrow::splat(simd, value), sizes.reduce_max() as usize);
        let (mut frequent, mut count) = ([0u8; 64], 0);
        for (place, [frequency, _]) in self.leaves[..size].iter().enumerate() {
            frequent[count] = place as u8;
            count += usize::from(frequency.get(simd).simd_ge(least_ranked).any_true());
            if count == frequent.len() {
                return None;
            }
        }
        // Narrow nodes are signed, so the least has the top bit set.
        let (part, empty) = (Part::<S, i32x8<S>>::all(simd).next()?, splat(i16::MAX));
        let (first_rank, too_frequent) = (0x4000, 0x6000 ^ i16::MIN);
        for (row, [frequency, leaf]) in self.heap[1..].iter_mut().zip(&self.leaves[..size]) {
            let node = ((frequency.get(simd) << shift) | leaf.get(simd)) ^ i16::MIN;
            part.set(row, (node ^ empty).only(frequency.get(simd).simd_gt(0)).bitcast());
        }
        for place in frequent[..count].iter().map(|&place| usize::from(place)) {
            let ([frequency, leaf], mut rank) = (&self.leaves[place], splat(0));
            for &other in &frequent[..count] {
                let other = self.leaves[usize::from(other)][0].get(simd);
                rank -= other.simd_lt(frequency.get(simd)).to_vector();
            }
            let (row, node) =
                (&mut self.heap[1 + place], (rank << id_bits) | leaf.get(simd) | first_rank);
            let is_ranked = frequency.get(simd).simd_ge(least_ranked);
            part.set(row, is_ranked.select(node ^ empty, part.get(row).bitcast()).bitcast());
        }

        let mut heap = Heap { rows: &mut self.heap, part, size, id: splat(id), empty };
        let depth = splat((1 << shift) - 1 - id);
        heap.order();
        // The second node of a merge is a child of the root.
        while heap.size > 1
            && !(heap.get(2).min(heap.get(3)).simd_ge(too_frequent)
                & sizes.simd_ge(heap.size as i16))
            .any_true()
        {
            let merged = &mut self.merged[heap.size];
            let [least, second] = merge(&mut heap, sizes, depth);
            *merged = [NarrowRow::of(least), NarrowRow::of(second)];
        }

        let size = heap.size;
        for row in &mut self.heap[1..=size] {
            let node = part.get(row).bitcast::<Narrow<S>>() ^ empty;
            let mut frequency = (node >> shift) - (i16::MIN >> shift);
            let is_ranked = node.simd_ge(first_rank) & node.simd_lt(empty);
            if is_ranked.any_true() {
                let mut found = NarrowRow::of((node & id).only(is_ranked));
                for (lane, found) in found.0.iter_mut().enumerate() {
                    *found = counts[usize::from(symbols[*found as usize])].0[lane];
                }
                frequency = is_ranked.select(found.get(simd), frequency);
            }
            let depth = (node & depth).only(!is_ranked) << (ID_BITS - id_bits);
            row.set(wide_slot(frequency.only(node.simd_lt(empty)), depth | (node & id)));
        }
        Some(size)
    }

    /// Makes the merges that [`HuffmanTrees::merge_narrow`] has `left`.
    #[inline(always)]
    fn merge_wide<S: Simd>(&mut self, simd: S, sizes: &NarrowRow, left: Option<usize>) {
        align_stack();
        let size = left.unwrap_or(sizes.get(simd).reduce_max() as usize);
        if left.is_none() {
            for (row, [frequency, id]) in self.heap[1..].iter_mut().zip(&self.leaves[..size]) {
                row.set(wide_slot(frequency.get(simd), id.get(simd)));
            }
        }
        let sizes = &Row::of(widen(sizes.get(simd)));
        // Two registers at a time hide the latency of a sift, and more would be spilled.
        match S::i32s::LEN {
            4 => self.merge_parts::<S, i32x8<S>>(simd, sizes, size, left.is_some()),
            _ => self.merge_parts::<S, Vector<S>>(simd, sizes, size, left.is_some()),
        }
    }

    #[inline(always)]
    fn merge_parts<S: Simd, V: Lanes<S>>(
        &mut self,
        simd: S,
        sizes: &Row,
        size: usize,
        is_ordered: bool,
    ) {
        for part in Part::<S, V>::all(simd) {
            let (sizes, id, empty) = (part.get(sizes), part.splat(ID), part.splat(EMPTY));
            let mut heap = Heap { rows: &mut self.heap, part, size, id, empty };
            if !is_ordered {
                heap.order();
            }
            for merged in self.merged[..=size].iter_mut().skip(2).rev() {
                let ids = merge(&mut heap, sizes, part.splat(DEPTH));
                for (merged, ids) in merged.iter_mut().zip(ids) {
                    for lane in 0..V::LEN {
                        merged.0[part.first_lane + lane] = ids[lane] as i16;
                    }
                }
            }
        }
    }

    /// Undoes the merges from the root down. A waiting lane has merged an id that no leaf has.
    #[inline(never)]
    fn find_depths(&mut self, size: usize) {
        for [least, second] in &self.merged[2..=size] {
            for group in 0..LANES / GROUP {
                let (least, second) = (least.group(group), second.group(group));
                for (place, lane) in (group * GROUP..(group + 1) * GROUP).enumerate() {
                    let depth = &mut self.depths[usize::from(least[place]) % IDS].0[lane];
                    *depth = depth.wrapping_add(1);
                    self.depths[usize::from(second[place]) % IDS].0[lane] = *depth;
                }
            }
        }
    }

    /// Gives each symbol the depth of its leaf, and returns the greatest.
    #[inline(always)]
    fn set_lengths<S: Simd>(&mut self, simd: S, symbols: &[u16]) -> NarrowRow {
        let mut deepest = Narrow::splat(simd, 0);
        for (&symbol, depths) in symbols.iter().zip(&self.depths[..]) {
            let lengths = narrow(depths.get(simd));
            self.lengths[usize::from(symbol)].set(lengths);
            deepest = deepest.max(lengths);
        }
        NarrowRow::of(deepest)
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
            self.lengths[usize::from(symbols[leaf])].0[lane] = length as i16;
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

/// What a slot of the heaps holds for a wide node. A frequency of 0 is no node.
#[inline(always)]
fn wide_slot<S: Simd>(frequency: Narrow<S>, depth_and_id: Narrow<S>) -> Vector<S> {
    let frequency = widen(frequency);
    (((frequency << FREQUENCY_SHIFT) | widen(depth_and_id)) ^ EMPTY).only(frequency.simd_gt(0))
}

/// The bits of a small alphabet's symbols under zlib's code, unless a tree is deeper than `limit`.
///
/// The bits and the depth are the same whichever of two equal nodes goes first. So a sorted list
/// can stand in for the heap, and the nodes need no ids. The counts must add up to less than 1,023.
#[inline(always)]
pub fn coded_bits<S: Simd, const N: usize>(
    simd: S,
    counts: &[NarrowRow; N],
    limit: i16,
) -> Option<Narrow<S>> {
    /// A node is its frequency above this many bits of depth.
    const SHIFT: u32 = 5;
    const DEPTH: i16 = (1 << SHIFT) - 1;

    /// Inserts `node` into `sorted[1..]`, so that all of `sorted` is in order.
    #[inline(always)]
    fn insert<S: Simd>(sorted: &mut [Narrow<S>], mut node: Narrow<S>) {
        for place in 1..sorted.len() {
            (sorted[place - 1], node) = (node.min(sorted[place]), node.max(sorted[place]));
        }
        sorted[sorted.len() - 1] = node;
    }
    let (empty, mut bits) = (Narrow::splat(simd, i16::MAX), Narrow::splat(simd, 0));
    let (mut nodes, mut start) = ([empty; N], N);
    for count in counts {
        let (count, is_present) = (count.get(simd), count.get(simd).simd_gt(0));
        if is_present.any_true() {
            start -= 1;
            insert(&mut nodes[start..], is_present.select(count << SHIFT, empty));
        }
    }
    for start in start + 1..N {
        let (least, second) = (nodes[start - 1], nodes[start]);
        let depth = (least & DEPTH).max(second & DEPTH) + 1;
        let (parent, is_busy) =
            ((least & !DEPTH) + (second & !DEPTH) + depth, second.simd_lt(empty));
        bits += (parent >> SHIFT).only(is_busy);
        insert(&mut nodes[start..], is_busy.select(parent, least));
    }
    (!(nodes[N - 1] & DEPTH).simd_gt(limit).any_true()).then_some(bits)
}
