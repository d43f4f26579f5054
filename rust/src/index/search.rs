//! One query's search: measure a few likely documents, fit a line to what they saved, rank the rest
//! by how likely the line makes them to beat the k-th nearest so far, and repeat with more.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::fit::Fit;
use super::grams::WIDTHS;
use super::{BLOCK, Block, Index, PIVOTS};
use crate::error::Result;
use crate::metric::{Lengths, Metric};
use crate::nearest::Nearest;
use crate::references::References;
use crate::threads::Run;

/// A constant, the two sizes, the pivots, and the shared grams of each width.
const FEATURES: usize = 3 + PIVOTS + WIDTHS.len();

/// The first round: those that share most 4-grams, and a few from all over to steady the line.
const FIRST_LIKELY: usize = 48;
const FIRST_SPREAD: usize = 16;

/// The size of the second round, and how much larger each later one may be.
const SECOND_ROUND: usize = 128;
const GROWTH: usize = 4;

/// By default a document is measured unless its estimate is this many standard deviations short of
/// the k-th nearest: a chance of one in a thousand. One bar for all queries finds more neighbours
/// for the same work than a quota of misses for each.
const HOPELESS: f32 = 3.1;
/// The same under CDM and CLM. They favour very short texts, on which the line fits worse.
const HOPELESS_BY_SUM: f32 = 4.2;

impl Index {
    /// Whether a search would measure so many documents that it may as well measure all.
    pub fn is_needless(&self, k: usize, candidates: Option<usize>) -> bool {
        candidates.unwrap_or(2 * (k + SECOND_ROUND)).max(k + FIRST_SPREAD + 1) >= self.len
    }

    /// The `k` nearest of the documents that it measures: `candidates` of them if that is given.
    pub fn search(
        &self,
        references: &References,
        query: &[u8],
        (k, excluded): (usize, Option<u32>),
        candidates: Option<usize>,
        run: &Run,
    ) -> Result<Nearest> {
        let metric = references.metric();
        let mut measure = references.query(query, run)?;
        let mut ranking = Ranking {
            index: self,
            shared: self.grams.shared(query, self.blocks.len() * BLOCK),
            own: measure.own_length().max(1.0) as f32,
            by_sum: !matches!(metric, Metric::Ncd),
            taken: vec![false; self.len],
        };
        if let Some(taken) = excluded.and_then(|excluded| ranking.taken.get_mut(excluded as usize))
        {
            *taken = true;
        }
        // The default bound is for corpora on which the line explains little.
        let budget = candidates.unwrap_or(self.len / 8 + 1024 + 4 * k).max(k);
        let mut round = ranking.first_round(k, budget);
        let (mut nearest, mut fit) = (Nearest::with_ties(k), Fit::new());
        let (mut measured, mut size, mut is_last) = (0, SECOND_ROUND.max(2 * k), false);
        let mut similarities = Nearest::new(k);
        while !round.is_empty() {
            references.sort_longest_first(&mut round);
            measured += round.len();
            is_last |= measured >= budget;
            references.measure(&mut *measure, &round, run, |documents, lengths| {
                for (&document, &lengths) in documents.iter().zip(lengths) {
                    nearest.offer(metric.distance(lengths), document);
                    if !is_last {
                        similarities
                            .offer(-ranking.learn(&mut fit, document as usize, lengths), document);
                    }
                }
            })?;
            if is_last {
                break;
            }
            let bar = -similarities.sorted()[k - 1].0;
            let (weights, spread) = fit.solve();
            size = size.min(budget - measured);
            let limit = match candidates {
                Some(_) => f32::INFINITY,
                None if ranking.by_sum => HOPELESS_BY_SUM,
                None => HOPELESS,
            };
            let ranked = ranking.best(Score::against(bar, weights, spread), size, limit);
            is_last = ranked.len() < size;
            round = ranking.take(&ranked);
            size *= GROWTH;
        }
        Ok(nearest)
    }
}

/// What documents are ranked by; less is better.
#[derive(Clone, Copy)]
enum Score {
    /// Minus the shared 4-grams, for the size of the pair.
    Grams,
    /// The standard deviations by which the estimated saving falls short of similarity `bar`.
    Shortfall { bar: f32, weights: [f32; FEATURES] },
}

impl Score {
    fn against(bar: f64, weights: [f64; FEATURES], spread: f64) -> Self {
        // A tie is as good as found, so the bar is a hair higher; that ends a search among copies.
        let (bar, spread) = (bar + 1e-3, spread.max(1e-3));
        Self::Shortfall {
            bar: (bar / spread) as f32,
            weights: weights.map(|weight| (weight / spread) as f32),
        }
    }
}

/// Every metric ranks as a *similarity* does: a pair's saving over a *scale*, which is the greater
/// of the two own lengths for NCD, and their sum for the others. The line's error grows as the root
/// of the lesser length.
struct Ranking<'a> {
    index: &'a Index,
    shared: [Vec<u16>; WIDTHS.len()],
    own: f32,
    by_sum: bool,
    taken: Vec<bool>,
}

impl Ranking<'_> {
    fn first_round(&mut self, k: usize, budget: usize) -> Vec<u32> {
        let size = (FIRST_LIKELY.max(k) + FIRST_SPREAD).min(budget);
        let spread = if size < budget { FIRST_SPREAD } else { 0 };
        let len = self.index.len;
        let places = (0..spread).map(|place| (0.0, (place * len / spread) as u32));
        let mut round = self.take(&places.collect::<Vec<_>>());
        let likely = self.best(Score::Grams, size - round.len(), f32::INFINITY);
        round.extend(self.take(&likely));
        round
    }

    /// Those of `ranked` that are not yet taken; they are from now on.
    fn take(&mut self, ranked: &[(f64, u32)]) -> Vec<u32> {
        let documents = ranked.iter().map(|&(_, document)| document);
        documents
            .filter(|&document| !std::mem::replace(&mut self.taken[document as usize], true))
            .collect()
    }

    /// Adds a measured pair to the fit, and returns its similarity.
    fn learn(
        &self,
        fit: &mut Fit<FEATURES>,
        document: usize,
        Lengths { query, reference, pair }: Lengths,
    ) -> f64 {
        let scale = |a: f64, b: f64| if self.by_sum { a + b } else { a.max(b) };
        let similarity = (query + reference - pair) / scale(query, reference).max(1.0);
        let (block, lane) = (&self.index.blocks[document / BLOCK], document % BLOCK);
        let steadiness = f64::from(block.steadiness[lane].max(self.own.sqrt().recip()));
        let features = std::array::from_fn(|feature| match feature {
            0 => 1.0,
            1 => block.own[lane],
            2 => block.bytes[lane],
            _ if feature < 3 + PIVOTS => block.savings[feature - 3][lane].into(),
            _ => self.shared[feature - 3 - PIVOTS][document].into(),
        });
        // On the index's scale, which differs from the pair's when a long query has its own codec.
        let saving = similarity * scale(self.own.into(), block.own[lane].into());
        fit.add(features.map(|feature| f64::from(feature) * steadiness), saving * steadiness);
        similarity
    }

    /// Up to `count` documents that are not yet taken and score below `limit`, best first.
    fn best(&self, score: Score, count: usize, limit: f32) -> Vec<(f64, u32)> {
        let mut best = Nearest::new(count);
        dispatch!(Level::new(), simd => self.scan(simd, score, limit, &mut best));
        best.sorted().to_vec()
    }

    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, score: Score, mut limit: f32, best: &mut Nearest) {
        let [bytes, grams] = self.shared.each_ref().map(|counts| counts.as_chunks::<BLOCK>().0);
        for (number, ((block, bytes), grams)) in
            self.index.blocks.iter().zip(bytes).zip(grams).enumerate()
        {
            let scores = self.scores(simd, score, block, [bytes, grams]);
            let mut below = scores.simd_lt(limit).to_bitmask();
            while below != 0 {
                let lane = below.trailing_zeros() as usize;
                below &= below - 1;
                if self.taken.get(number * BLOCK + lane) == Some(&false) {
                    best.offer(scores.as_array()[lane].into(), (number * BLOCK + lane) as u32);
                    limit = limit.min(best.bound() as f32);
                }
            }
        }
    }

    /// No step is fused or reordered, so every instruction set gives the same scores.
    #[inline(always)]
    fn scores<S: Simd>(
        &self,
        simd: S,
        score: Score,
        block: &Block,
        shared: [&[u16; BLOCK]; 2],
    ) -> f32x16<S> {
        let own = f32x16::load_array_ref(simd, &block.own);
        let scale = if self.by_sum { own + self.own } else { own.max(self.own) };
        let grams = f32x16::load_array(simd, shared[1].map(f32::from));
        let Score::Shortfall { bar, weights } = score else { return -grams / scale };
        let mut saving =
            own * weights[1] + weights[0] + f32x16::load_array_ref(simd, &block.bytes) * weights[2];
        for (savings, &weight) in block.savings.iter().zip(&weights[3..]) {
            saving += f32x16::load_array(simd, savings.map(f32::from)) * weight;
        }
        saving += f32x16::load_array(simd, shared[0].map(f32::from)) * weights[3 + PIVOTS]
            + grams * weights[4 + PIVOTS];
        (scale * bar - saving)
            * f32x16::load_array_ref(simd, &block.steadiness).max(self.own.sqrt().recip())
    }
}
