//! Sixteen pairs side by side, one to a lane.
//!
//! Vector code is written once over [`Vector`], which is one register with AVX-512, two with AVX2
//! and four with SSE or NEON. Such code must be `#[inline(always)]` up to a `dispatch!`, which
//! compiles it for each instruction set.

use fearless_simd::prelude::*;
use fearless_simd::{Level, i32x16};

pub const LANES: usize = 16;

pub type Vector<S> = i32x16<S>;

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

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: i32) -> Vector<S> {
    Vector::splat(simd, value)
}

/// The first `len` rows of a buffer that only grows. They hold whatever was there.
pub fn rows(buffer: &mut Vec<Row>, len: usize) -> &mut [Row] {
    if buffer.len() < len {
        buffer.resize(len, Row::ZERO);
    }
    &mut buffer[..len]
}

/// Lays sixteen sequences side by side: `out[i]` gets item `i` of each, or 0 past its end.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, lanes: [&[[i32; LANES]]; LANES], out: &mut [Row]) {
    for (block, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let mut square = [splat(simd, 0); LANES];
        for (vector, lane) in square.iter_mut().zip(lanes) {
            *vector = Vector::load_array_ref(simd, lane.get(block).unwrap_or(&[0; LANES]));
        }
        // Four perfect shuffles transpose a square of side 2^4.
        square = shuffle(shuffle(shuffle(shuffle(square))));
        for (out, vector) in out.iter_mut().zip(square) {
            out.set(vector);
        }
    }
}

#[inline(always)]
fn shuffle<S: Simd>(square: [Vector<S>; LANES]) -> [Vector<S>; LANES] {
    let mut out = square;
    for i in 0..LANES / 2 {
        (out[2 * i], out[2 * i + 1]) = square[i].interleave(square[i + LANES / 2]);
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
/// is filled up with copies of its first item.
pub fn in_lanes<T: Copy>(items: impl Iterator<Item = T>, mut take: impl FnMut([T; LANES], usize)) {
    let mut items = items.fuse();
    while let Some(first) = items.next() {
        let (mut batch, mut filled) = ([first; LANES], 1);
        for (slot, item) in batch[1..].iter_mut().zip(&mut items) {
            (*slot, filled) = (item, filled + 1);
        }
        take(batch, filled);
    }
}
