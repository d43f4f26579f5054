//! Sixteen pairs side by side, one to a lane.
//!
//! Vector code is written once over [`Vector`], which is one register with AVX-512, two with AVX2
//! and four with SSE or NEON. Numbers that fit 16 bits go in a [`Narrow`] vector, which takes half
//! the instructions. Vector code must be `#[inline(always)]` up to a `dispatch!`, which compiles it
//! for each instruction set.

use std::marker::PhantomData;

use fearless_simd::prelude::*;
use fearless_simd::{Level, i16x16, i32x16};

pub const LANES: usize = 16;

pub type Vector<S> = i32x16<S>;
pub type Narrow<S> = i16x16<S>;

/// One value for each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Row(pub [i32; LANES]);

impl Row {
    pub const ZERO: Self = Self::splat(0);

    pub const fn splat(value: i32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(value: impl FnMut(usize) -> i32) -> Self {
        Self(std::array::from_fn(value))
    }

    /// Lanes `2 * two` and the next, in either order, from a single load. Scalar code over the
    /// lanes is bound by the number of its loads and stores.
    #[inline(always)]
    pub fn two(&self, two: usize) -> u64 {
        // SAFETY: a row has the size of these words, is aligned for them, and has no padding.
        (unsafe { &*(&raw const self.0).cast::<[u64; LANES / 2]>() })[two]
    }

    #[inline(always)]
    pub fn set_two(&mut self, two: usize, lanes: u64) {
        // SAFETY: as in `two`, and any bits are a valid row.
        (unsafe { &mut *(&raw mut self.0).cast::<[u64; LANES / 2]>() })[two] = lanes;
    }

    #[inline(always)]
    pub fn max(&self) -> i32 {
        self.0.into_iter().fold(i32::MIN, i32::max)
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, vector: Vector<S>) {
        vector.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn of<S: Simd>(vector: Vector<S>) -> Self {
        Self(vector.to_array())
    }
}

/// One value of 16 bits for each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct NarrowRow(pub [i16; LANES]);

impl NarrowRow {
    pub const ZERO: Self = Self::splat(0);

    pub const fn splat(value: i16) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> Narrow<S> {
        Narrow::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, vector: Narrow<S>) {
        vector.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn of<S: Simd>(vector: Narrow<S>) -> Self {
        Self(vector.to_array())
    }

    /// The lanes of one group, from a single load.
    #[inline(always)]
    pub fn group(&self, group: usize) -> [u16; GROUP] {
        // SAFETY: a row has the size of these words, is aligned for them, and has no padding.
        let words = unsafe { &*(&raw const self.0).cast::<[u64; LANES / GROUP]>() };
        let word = words[group];
        let lanes = [word as u16, (word >> 16) as u16, (word >> 32) as u16, (word >> 48) as u16];
        if cfg!(target_endian = "big") { [lanes[3], lanes[2], lanes[1], lanes[0]] } else { lanes }
    }

    /// Adds one to a lane that is not -1. It writes 32 bits, which some processors do twice as fast
    /// as 16.
    #[inline(always)]
    pub fn increment(&mut self, lane: usize) {
        // SAFETY: as in `group`, and any bits are a valid row.
        let words = unsafe { &mut *(&raw mut self.0).cast::<[u32; LANES / 2]>() };
        let is_high = (lane % 2 == 1) == cfg!(target_endian = "little");
        words[lane / 2] += if is_high { 1 << 16 } else { 1 };
    }
}

/// Code that goes lane by lane takes this many lanes at a time.
pub const GROUP: usize = 4;

/// Where each group of lanes stops: at the last of the `ends` in that group or a later one. Texts
/// come longest first, so the later groups of a batch of mixed lengths stop early.
#[inline(always)]
pub fn group_ends(ends: &Row) -> [usize; LANES / GROUP] {
    std::array::from_fn(|group| ends.0[group * GROUP..].iter().fold(0, |a, &b| b.max(a)) as usize)
}

/// A number that does not fit 16 bits becomes the nearest that does.
#[inline(always)]
pub fn narrow<S: Simd>(vector: Vector<S>) -> Narrow<S> {
    let (low, high) = vector.split();
    low.saturating_narrow(high)
}

#[inline(always)]
pub fn widen<S: Simd>(vector: Narrow<S>) -> Vector<S> {
    let (low, high) = vector.widen();
    low.combine(high)
}

/// A vector of whole numbers of any width.
pub trait Masked<S: Simd>: SimdInt<S, Mask: SimdMask<S, Ints = Self>> {
    /// The lanes of `mask`, and 0 in the others. This takes fewer instructions than a `select`.
    #[inline(always)]
    fn only(self, mask: Self::Mask) -> Self {
        self & mask.to_vector()
    }
}

impl<S: Simd, V: SimdInt<S, Mask: SimdMask<S, Ints = V>>> Masked<S> for V {}

/// A vector of some or all of the sixteen lanes.
pub trait Lanes<S: Simd>:
    SimdInt<S, Element = i32, Mask: Select<Self> + SimdMask<S, Ints = Self>>
{
}

impl<S: Simd, V> Lanes<S> for V where
    V: SimdInt<S, Element = i32, Mask: Select<V> + SimdMask<S, Ints = V>>
{
}

/// The lanes of a [`Row`] that one vector `V` holds. Code that keeps many vectors at once goes part
/// by part, because sixteen lanes of each would not fit the narrower registers.
#[derive(Clone, Copy)]
pub struct Part<S, V> {
    pub simd: S,
    pub first_lane: usize,
    vector: PhantomData<V>,
}

impl<S: Simd, V: Lanes<S>> Part<S, V> {
    #[inline(always)]
    pub fn all(simd: S) -> impl Iterator<Item = Self> {
        (0..LANES / V::LEN).map(move |it| Self {
            simd,
            first_lane: it * V::LEN,
            vector: PhantomData,
        })
    }

    #[inline(always)]
    pub fn splat(self, value: i32) -> V {
        V::splat(self.simd, value)
    }

    #[inline(always)]
    pub fn get(self, row: &Row) -> V {
        self.of(&row.0)
    }

    #[inline(always)]
    pub fn of(self, values: &[i32; LANES]) -> V {
        V::from_slice(self.simd, &values[self.first_lane..][..V::LEN])
    }

    #[inline(always)]
    pub fn set(self, row: &mut Row, vector: V) {
        vector.store_slice(&mut row.0[self.first_lane..][..V::LEN]);
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: i32) -> Vector<S> {
    Vector::splat(simd, value)
}

/// Makes the calling function align its stack to a cache line. Otherwise the compiler spills
/// registers across lines, and reading them back is slow.
#[inline(always)]
pub fn align_stack() {
    std::hint::black_box(&mut std::mem::MaybeUninit::<Row>::uninit());
}

/// The first `len` items of a reused buffer, which grows if it must. Their old values remain.
pub fn rows<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

/// Lays sixteen sequences side by side: `out[i]` gets item `i` of each, or 0 past its end.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, lanes: [&[[i32; LANES]]; LANES], out: &mut [Row]) {
    let (parts, side) = (|| Part::<S, S::i32s>::all(simd), S::i32s::LEN);
    // The most chunks in each lane or a later one.
    let mut ends = [0; LANES];
    for lane in (0..LANES).rev() {
        ends[lane] = lanes[lane].len().max(ends.get(lane + 1).copied().unwrap_or(0));
    }
    for (chunk, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let mut chunks = [&[0; LANES]; LANES];
        for (items, lane) in chunks.iter_mut().zip(lanes) {
            *items = lane.get(chunk).unwrap_or(items);
        }
        for some_lanes in parts() {
            if chunk >= ends[some_lanes.first_lane] {
                out.iter_mut().for_each(|row| some_lanes.set(row, some_lanes.splat(0)));
                continue;
            }
            for some_items in parts() {
                let mut square = [some_items.splat(0); LANES];
                for place in 0..side {
                    square[place] = some_items.of(chunks[some_lanes.first_lane + place]);
                }
                // As many perfect shuffles as its side has bits transpose a square.
                square = shuffle(shuffle(square));
                square = if side > 4 { shuffle(square) } else { square };
                square = if side > 8 { shuffle(square) } else { square };
                for place in 0..side {
                    some_lanes.set(&mut out[some_items.first_lane + place], square[place]);
                }
            }
        }
    }
}

#[inline(always)]
fn shuffle<S: Simd, V: Lanes<S>>(square: [V; LANES]) -> [V; LANES] {
    let mut out = square;
    for i in 0..V::LEN / 2 {
        (out[2 * i], out[2 * i + 1]) = square[i].interleave(square[i + V::LEN / 2]);
    }
    out
}

/// The instruction sets that this processor has, widest first, by name.
pub fn instruction_sets() -> Vec<(&'static str, Level)> {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let wider = [
        ("avx512", Level::new().as_avx512().map(Level::Avx512)),
        ("avx2", Level::new().as_avx2().map(Level::Avx2)),
        ("sse4.2", Level::new().as_sse4_2().map(Level::Sse4_2)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let wider = [];
    let all = wider.into_iter().chain([("portable", Some(Level::baseline()))]);
    all.filter_map(|(name, level)| Some((name, level?))).collect()
}

/// Hands `take` the `items` sixteen at a time, and how many of the sixteen are real: the last batch
/// is filled up with copies of its last item.
pub fn in_lanes<T: Copy>(items: impl Iterator<Item = T>, mut take: impl FnMut([T; LANES], usize)) {
    let mut items = items.fuse();
    while let Some(first) = items.next() {
        let (mut batch, mut filled) = ([first; LANES], 1);
        for (slot, item) in batch[1..].iter_mut().zip(&mut items) {
            (*slot, filled) = (item, filled + 1);
        }
        let last = batch[filled - 1];
        batch[filled..].fill(last);
        take(batch, filled);
    }
}
