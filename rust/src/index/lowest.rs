//! Picks the documents with the lowest scores, again and again as the scores change.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::LANES;

pub struct Lowest {
    scores: Vec<[f32; LANES]>,
    /// The documents that have been picked, and the lanes past the last document.
    picked: Vec<u32>,
    /// The blocks of sixteen documents that are still scored.
    blocks: Vec<u32>,
}

/// Which documents to pick: at most `count`, with scores under `limit`.
#[derive(Clone, Copy)]
pub struct Choice {
    pub count: usize,
    pub limit: f32,
    /// A block is never scored again if none of its scores is under this, or under `limit`.
    pub hopeless: f32,
}

impl Lowest {
    pub fn new(documents: usize) -> Self {
        let blocks = documents.div_ceil(LANES);
        Self {
            scores: vec![[0.0; LANES]; blocks],
            picked: (documents as u32..(blocks * LANES) as u32).collect(),
            blocks: (0..blocks as u32).collect(),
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
        self.picked.extend(&documents);
        documents
    }

    /// The unpicked documents that `choice` asks for, by score and then by number. `score` gives
    /// the scores of a block.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        choice: Choice,
        score: impl Fn(usize) -> f32x16<S>,
    ) -> Vec<(f32, u32)> {
        let Self { scores, picked, blocks } = self;
        for &block in &*blocks {
            score(block as usize).store_array(&mut scores[block as usize]);
        }
        for &document in &*picked {
            scores.as_flattened_mut()[document as usize] = f32::INFINITY;
        }
        let scores_of = |block: u32| f32x16::load_array_ref(simd, &scores[block as usize]);

        // The documents are dealt into twice as many groups as are wanted. The median of the groups'
        // least scores is then a limit that enough documents meet, and few more.
        let mut least = vec![[f32::INFINITY; LANES]; (2 * choice.count).div_ceil(LANES)];
        for blocks in blocks.chunks(least.len()) {
            for (least, &block) in least.iter_mut().zip(blocks) {
                f32x16::load_array_ref(simd, least).min(scores_of(block)).store_array(least);
            }
        }
        let mut least: Vec<_> =
            least.as_flattened().iter().map(|&score| ordered(score.to_bits() as i32)).collect();
        let enough = f32::from_bits(ordered(*least.select_nth_unstable(choice.count - 1).1) as u32);
        let limit = choice.limit.min(enough.next_up());

        // No branch in this loop depends on a score.
        let (mut hits, mut hit, mut kept) = (vec![0; blocks.len()], 0, 0);
        for place in 0..blocks.len() {
            let (block, scores) = (blocks[place], scores_of(blocks[place]));
            let (low, high) = scores.split();
            (hits[hit], blocks[kept]) = (block, block);
            hit += usize::from(low.min(high).simd_lt(limit).any_true());
            kept += usize::from(low.min(high).simd_lt(choice.hopeless.max(limit)).any_true());
        }
        blocks.truncate(kept);
        let mut found = Vec::with_capacity(2 * hit);
        for &block in &hits[..hit] {
            let mut lanes = scores_of(block).simd_lt(limit).to_bitmask();
            while lanes != 0 {
                let lane = lanes.trailing_zeros();
                let score = ordered(scores[block as usize][lane as usize].to_bits() as i32);
                found.push(i64::from(score) << 32 | i64::from(block * LANES as u32 + lane));
                lanes &= lanes - 1;
            }
        }
        if found.len() > 2 * choice.count {
            found.select_nth_unstable(choice.count);
            found.truncate(choice.count);
        }
        found.sort_unstable();
        let unpack = |&key: &i64| (f32::from_bits(ordered((key >> 32) as i32) as u32), key as u32);
        found.iter().take(choice.count).map(unpack).collect()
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
            let choice = Choice { count: random.usize(1..200), limit, hopeless: f32::INFINITY };
            let mut expected: Vec<_> =
                scores[..len].iter().copied().zip(0..).filter(|it| it.0 < limit).collect();
            expected.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, level) in instruction_sets() {
                let mut lowest = Lowest::new(len);
                for expected in expected.chunks(choice.count).take(3) {
                    let found = dispatch!(level, simd => lowest.find(simd, choice, |block| {
                        f32x16::from_slice(simd, &scores[block * LANES..][..LANES])
                    }));
                    assert_eq!(found, expected);
                    lowest.pick_all(&found);
                }
            }
        }
    }
}
