//! zlib's binary heap of Huffman nodes, sixteen heaps at once.
//!
//! Lanes take different paths through their heaps. Rather than gather, each level is read and
//! written whole under masks.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, Part, Row};
use crate::lz77::symbols::FIRST_DISTANCE;

/// The wide levels are handled this many slots at a time.
pub const CHUNK: usize = 4;

/// Room for the largest alphabet.
pub const SLOTS: usize = (FIRST_DISTANCE + CHUNK).next_power_of_two();

/// The root is slot 1. A slot holds its node's exclusive or with [`Heap::empty`], so an empty slot
/// is 0. Empty slots fill a heap past its end, up to a whole [`CHUNK`].
pub type Heaps = [Row; SLOTS];

/// A vector of nodes, of 16 or 32 bits each, that is stored as the words `W` of a [`Row`].
pub trait Nodes<S: Simd, W: Lanes<S>>:
    SimdInt<
        S,
        Element: From<i16>,
        ByteVector = W::ByteVector,
        Mask: Select<Self> + SimdMask<S, Ints = Self>,
    >
{
}

impl<S: Simd, W: Lanes<S>, V> Nodes<S, W> for V where
    V: SimdInt<
            S,
            Element: From<i16>,
            ByteVector = W::ByteVector,
            Mask: Select<V> + SimdMask<S, Ints = V>,
        >
{
}

/// The heaps of one part of the lanes.
pub struct Heap<'a, S, W, V> {
    pub rows: &'a mut Heaps,
    pub part: Part<S, W>,
    /// The size of the largest of the heaps.
    pub size: usize,
    /// The low bits of a node that are its id, which does not count in a comparison.
    pub id: V,
    /// The greatest number, which stands for no node.
    pub empty: V,
}

/// A node on its way down. Masks are kept as vectors, or the compiler would pack them at each level.
struct Sinking<V> {
    node: V,
    /// Each lane's place in the current level. It follows the lesser children to the bottom,
    /// without waiting to learn where the node stops.
    place: V,
    /// What the heap holds at that place.
    old: V,
    /// Whether the node gets as far as that place.
    has_arrived: V,
    went_left: V,
}

impl<S: Simd, W: Lanes<S>, V: Nodes<S, W>> Heap<'_, S, W, V> {
    #[inline(always)]
    pub fn splat(&self, value: usize) -> V {
        V::splat(self.part.simd, (value as i16).into())
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> V {
        self.part.get(&self.rows[slot]).bitcast::<V>() ^ self.empty
    }

    /// Orders the slots into heaps.
    #[inline(always)]
    pub fn order(&mut self) {
        for slot in (1..=self.size / 2).rev() {
            self.sift(slot, self.get(slot));
        }
    }

    /// Takes the last node off the heaps that have the full size. The others give `empty`.
    #[inline(always)]
    pub fn pop_last(&mut self) -> V {
        let last = self.get(self.size);
        self.part.set(&mut self.rows[self.size], self.part.splat(0));
        self.size -= 1;
        last
    }

    /// Puts `node` into slot `top` and lets it sink. The right child wins a tie with the left, and
    /// `node` wins a tie with either.
    #[inline(always)]
    pub fn sift(&mut self, top: usize, node: V) {
        let (place, old) = (self.splat(0), self.get(top));
        let all = !place;
        let sinking = &mut Sinking { node, place, old, has_arrived: all, went_left: all };
        if self.level::<1, 2>(sinking, top, 1) && self.level::<2, CHUNK>(sinking, 2 * top, 2) {
            let mut width = CHUNK;
            while self.level::<CHUNK, CHUNK>(sinking, width * top, width) {
                width *= 2;
            }
        }
    }

    /// Fills each lane's place in the level of `width` slots from `first`, with its lesser child or
    /// with the node. Returns whether there is a level below.
    #[inline(always)]
    fn level<const PARENTS: usize, const CHILDREN: usize>(
        &mut self,
        sinking: &mut Sinking<V>,
        first: usize,
        width: usize,
    ) -> bool {
        let Sinking { node, mut place, old, has_arrived, .. } = *sinking;
        let part = self.part;
        let (has_children, mut new) = (2 * first <= self.size, node);
        if has_children {
            let [left, right] = self.children::<CHILDREN>(sinking, 2 * first, 2 * width);
            let went_left = right.simd_gt(left | self.id);
            let child = went_left.select(left, right);
            let sinks = node.simd_gt(child | self.id);
            new = sinks.select(child, node);
            let (sinks, went_left) = (sinks.to_vector(), went_left.to_vector());
            let place = place + place + went_left + self.splat(1);
            *sinking = Sinking { node, place, old: child, has_arrived: sinks, went_left };
        }
        let (change, step) = ((old ^ new) & has_arrived, self.splat(PARENTS));
        let slots = [self.splat(0), self.splat(1), self.splat(2), self.splat(3)];
        for chunk in self.chunks::<PARENTS>(first, width) {
            for (row, slot) in chunk.iter_mut().zip(&slots) {
                let change = change & place.simd_eq(*slot).to_vector();
                part.set(row, part.get(row) ^ change.bitcast::<W>());
            }
            place -= step;
        }
        has_children
    }

    /// The children of each lane's place, which lie in the level of `width` slots from `first`.
    ///
    /// Which chunk holds them is known a level ahead, so only the choice within the chunk has to
    /// wait for the last comparison.
    #[inline(always)]
    fn children<const N: usize>(
        &mut self,
        &Sinking { place, went_left, .. }: &Sinking<V>,
        first: usize,
        width: usize,
    ) -> [V; 2] {
        let (part, zero, one, mut number) = (self.part, self.splat(0), self.splat(1), place >> 1);
        // A lane whose children are past the end keeps `empty`.
        let mut nodes = [self.empty; CHUNK];
        for chunk in self.chunks::<N>(first, width) {
            let is_here = if width == N { !zero } else { number.simd_eq(zero).to_vector() };
            for (node, row) in nodes.iter_mut().zip(chunk) {
                *node ^= part.get(row).bitcast::<V>() & is_here;
            }
            number -= one;
        }
        let went_left = V::Mask::from_vector(went_left);
        [went_left.select(nodes[0], nodes[2]), went_left.select(nodes[1], nodes[3])]
    }

    /// The chunks of a level, as far as the heap reaches into it.
    #[inline(always)]
    fn chunks<const N: usize>(&mut self, first: usize, width: usize) -> &mut [[Row; N]] {
        let count = 1 + (width - 1).min(self.size - first) / N;
        &mut self.rows.as_chunks_mut().0[first / N..][..count]
    }
}
