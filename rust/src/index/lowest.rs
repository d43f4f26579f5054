//! Picks the documents with the lowest scores, again and again as the scores change.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::LANES;

pub struct Lowest {
    scores: Vec<[f32; LANES]>,
    /// The documents that have been picked, and the lanes past the last document.
    picked: Vec<u32>,
}

impl Lowest {
    pub fn new(documents: usize) -> Self {
        let blocks = documents.div_ceil(LANES);
        Self {
            scores: vec![[0.0; LANES]; blocks],
            picked: (documents as u32..(blocks * LANES) as u32).collect(),
        }
    }

    /// Marks `document` as picked. Returns false if it was picked before, or does not exist.
    pub fn pick(&mut self, document: u32) -> bool {
        let is_new =
            (document as usize) < self.scores.len() * LANES && !self.picked.contains(&document);
        self.picked.extend(is_new.then_some(document));
        is_new
    }

    /// Marks documents that [`Lowest::find`] gave as picked.
    pub fn pick_all(&mut self, found: &[(f32, u32)]) -> Vec<u32> {
        let documents: Vec<_> = found.iter().map(|&(_, document)| document).collect();
        for &document in &documents {
            self.scores.as_flattened_mut()[document as usize] = f32::INFINITY;
        }
        self.picked.extend(&documents);
        documents
    }

    /// The `count` unpicked documents with the lowest scores under `limit`, by score and then by
    /// number. `score` gives the scores of a block of sixteen.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        count: usize,
        limit: f32,
        score: impl Fn(usize) -> f32x16<S>,
    ) -> Vec<(f32, u32)> {
        for (block, scores) in self.scores.iter_mut().enumerate() {
            score(block).store_array(scores);
        }
        for &document in &self.picked {
            self.scores.as_flattened_mut()[document as usize] = f32::INFINITY;
        }

        // The documents are dealt into twice as many groups as are wanted. The median of the groups'
        // least scores is then a limit that enough documents meet, and few more.
        let mut least = vec![[f32::INFINITY; LANES]; (2 * count).div_ceil(LANES)];
        for blocks in self.scores.chunks(least.len()) {
            for (least, scores) in least.iter_mut().zip(blocks) {
                f32x16::load_array_ref(simd, least)
                    .min(f32x16::load_array_ref(simd, scores))
                    .store_array(least);
            }
        }
        let mut least: Vec<_> =
            least.as_flattened().iter().map(|&score| ordered(score.to_bits() as i32)).collect();
        let enough = f32::from_bits(ordered(*least.select_nth_unstable(count - 1).1) as u32);

        let score_of = |document: u32| self.scores.as_flattened()[document as usize];
        let key = |document| {
            i64::from(ordered(score_of(document).to_bits() as i32)) << 32 | i64::from(document)
        };
        let mut found: Vec<_> =
            self.under(simd, limit.min(enough.next_up())).into_iter().map(key).collect();
        if found.len() > 2 * count {
            found.select_nth_unstable(count);
            found.truncate(count);
        }
        found.sort_unstable();
        found.iter().take(count).map(|&key| (score_of(key as u32), key as u32)).collect()
    }

    /// The unpicked documents whose latest scores are under `limit`, in order.
    #[inline(always)]
    pub fn under<S: Simd>(&self, simd: S, limit: f32) -> Vec<u32> {
        // Listing the blocks first spares a mispredicted branch for each.
        let (mut hits, mut count) = (vec![(0, 0); self.scores.len()], 0);
        for (block, scores) in self.scores.iter().enumerate() {
            let lanes = f32x16::load_array_ref(simd, scores).simd_lt(limit).to_bitmask() as u32;
            hits[count] = ((block * LANES) as u32, lanes);
            count += usize::from(lanes != 0);
        }
        let mut documents = Vec::with_capacity(2 * count);
        for &(first, mut lanes) in &hits[..count] {
            while lanes != 0 {
                documents.push(first + lanes.trailing_zeros());
                lanes &= lanes - 1;
            }
        }
        documents
    }
}

/// Turns the bits of a float into an integer that sorts as the float does, and back.
#[inline(always)]
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::kernel::instruction_sets;

    #[test]
    fn finds_what_a_sort_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (len, spread) = (random.usize(1..900), random.i16(1..400));
            let scores: Vec<f32> =
                (0..len + LANES).map(|_| random.i16(-spread..spread).into()).collect();
            let limit = [f32::INFINITY, 0.0][random.usize(..2)];
            let count = random.usize(1..200);
            let mut expected: Vec<_> =
                scores[..len].iter().copied().zip(0..).filter(|it| it.0 < limit).collect();
            expected.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, level) in instruction_sets() {
                let mut lowest = Lowest::new(len);
                for expected in expected.chunks(count).take(3) {
                    let found = dispatch!(level, simd => lowest.find(simd, count, limit, |block| {
                        f32x16::from_slice(simd, &scores[block * LANES..][..LANES])
                    }));
                    assert_eq!(found, expected);
                    lowest.pick_all(&found);
                }
            }
        }
    }
}
