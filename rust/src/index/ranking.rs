//! Predicts one query's saving with every document, and picks the documents to measure next.
//!
//! Every metric orders documents as their *similarity* does, which is the pair's saving divided by
//! its *scale*. The scale is the greater of the two compressed sizes for NCD, and their sum for CDM
//! and CLM. The error of a predicted saving is taken to grow as the square root of the scale.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::features::{self, DOCUMENT_FEATURES, FeatureBlock};
use super::grams::GRAM_KINDS;
use super::regression::LeastSquares;
use super::{Index, LANES};
use crate::metric::{Lengths, Metric};
use crate::nearest::Nearest;

/// The features of the document alone, and then its shared n-grams.
const FEATURES: usize = DOCUMENT_FEATURES + GRAM_KINDS;

/// Before there is a regression, a shared long n-gram counts as this many 4-grams, since it also
/// stands for those that were not sampled.
const LONG_GRAM_WEIGHT: f32 = 4.0;

/// Documents up to this many standard deviations beyond the margin fill a round's spare lanes.
const SPARE_LANE_MARGIN: f32 = 0.25;

/// This many blocks are scored before any is picked from, so that the branches of picking do not
/// stall the arithmetic.
const BLOCKS_AT_ONCE: usize = 32;

/// The regression says little about a scale beyond any that it has seen. Each unit of scale beyond
/// them adds this much to the error.
const EXTRAPOLATION_ERROR: f32 = 0.01;

/// A document is measured if its predicted saving is short of the needed one by less than either
/// of these bounds.
#[derive(Clone, Copy)]
pub struct Margin {
    /// The bound in standard deviations of the regression's error.
    pub deviations: f32,
    /// The bound in the compressor's unit of length.
    pub absolute: f32,
}

pub struct Ranking<'a> {
    index: &'a Index,
    /// For each kind of n-gram, how many each document shares with the query.
    shared: [Vec<u16>; GRAM_KINDS],
    /// The query's compressed size.
    query_size: f32,
    scales_by_sum: bool,
    is_picked: Vec<bool>,
    regression: LeastSquares<FEATURES>,
    /// The largest scale among the measured pairs.
    largest_scale: f32,
}

impl<'a> Ranking<'a> {
    pub fn new(
        index: &'a Index,
        shared: [Vec<u16>; GRAM_KINDS],
        query_size: f64,
        metric: Metric,
    ) -> Self {
        Self {
            index,
            shared,
            query_size: query_size.max(1.0) as f32,
            scales_by_sum: !matches!(metric, Metric::Ncd),
            is_picked: vec![false; index.len],
            regression: LeastSquares::new(),
            largest_scale: 0.0,
        }
    }

    /// Marks `document` as picked. Returns false if it was picked before, or does not exist.
    pub fn pick(&mut self, document: u32) -> bool {
        let flag = self.is_picked.get_mut(document as usize);
        flag.is_some_and(|flag| !std::mem::replace(flag, true))
    }

    /// Adds a measured pair to the regression, and returns its similarity.
    pub fn learn(&mut self, document: u32, Lengths { query, reference, pair }: Lengths) -> f64 {
        let document = document as usize;
        let document_features = features::of_document(&self.index.blocks, document);
        let features =
            std::array::from_fn(|feature| match feature.checked_sub(DOCUMENT_FEATURES) {
                None => document_features[feature],
                Some(kind) => self.shared[kind][document].into(),
            });
        let size = f64::from(self.query_size);
        let scale = if self.scales_by_sum { size + reference } else { size.max(reference) };
        let (saving, weight) = (query + reference - pair, scale.sqrt().recip());
        self.regression.add(features.map(|feature| f64::from(feature) * weight), saving * weight);
        self.largest_scale = self.largest_scale.max(scale as f32);
        saving / scale
    }

    /// Picks the `count` documents that share most n-grams with the query for their scale.
    pub fn pick_most_shared(&mut self, count: usize) -> Vec<u32> {
        let ranked = dispatch!(Level::new(), simd => self.lowest(
            simd,
            count,
            f32::INFINITY,
            #[inline(always)]
            |_, [_, short, long], scales| -(short + long * LONG_GRAM_WEIGHT) / scales
        ));
        self.pick_all(&ranked)
    }

    /// Picks the documents that are likeliest to beat `similarity`, the likeliest first.
    ///
    /// A document's *shortfall* is the number of standard deviations by which its predicted saving
    /// is too small for that. The documents within `margin` are picked, but no fewer and no more
    /// than `count` allows.
    pub fn pick_likeliest(
        &mut self,
        similarity: f64,
        margin: Margin,
        count: RangeInclusive<usize>,
    ) -> Vec<u32> {
        let (coefficients, residual_sd) = self.regression.solve();
        let coefficients = coefficients.map(|coefficient| coefficient as f32);
        let min_error = margin.absolute / margin.deviations;
        let largest_scale = self.largest_scale;
        let (least, most) = count.into_inner();
        let limit = if least > 0 { f32::INFINITY } else { margin.deviations + SPARE_LANE_MARGIN };
        let (similarity, residual_sd) = (similarity as f32, residual_sd as f32);
        let mut ranked = dispatch!(Level::new(), simd => self.lowest(
            simd,
            most,
            limit,
            #[inline(always)]
            move |block, shared, scales| {
                // Savings are whole numbers under DEFLATE, and a tie gains nothing. So the prediction
                // needs to be halfway to the next whole number, and the 0.01 keeps rounding from
                // putting a tie just below its own. For lengths in bits this shift is negligible.
                let needed = (scales * similarity + 0.01).floor() + 0.5;
                let unseen = (scales - largest_scale).max(0.0) * EXTRAPOLATION_ERROR;
                let errors = (scales.sqrt() * residual_sd).max(min_error) + unseen;
                (needed - predict(simd, &coefficients, block, shared)) / errors
            }
        ));
        let within = ranked.partition_point(|&(shortfall, _)| shortfall < margin.deviations.into());
        ranked.truncate(within.max(least).next_multiple_of(LANES));
        self.pick_all(&ranked)
    }

    fn pick_all(&mut self, ranked: &[(f64, u32)]) -> Vec<u32> {
        let documents = ranked.iter().map(|&(_, document)| document);
        documents.filter(|&document| self.pick(document)).collect()
    }

    /// The `count` unpicked documents with the lowest scores below `limit`, lowest first. `score`
    /// gets a block's features, its shared n-grams of each kind, and its scales.
    #[inline(always)]
    fn lowest<S: Simd>(
        &self,
        simd: S,
        count: usize,
        mut limit: f32,
        score: impl Fn(&FeatureBlock, [f32x16<S>; GRAM_KINDS], f32x16<S>) -> f32x16<S>,
    ) -> Vec<(f64, u32)> {
        let Self { query_size, scales_by_sum, .. } = *self;
        let mut lowest = Nearest::new(count);
        let mut scores = [f32x16::splat(simd, 0.0); BLOCKS_AT_ONCE];
        for (chunk, blocks) in self.index.blocks.chunks(BLOCKS_AT_ONCE).enumerate() {
            let first = chunk * BLOCKS_AT_ONCE;
            let [single, short, long] =
                self.shared.each_ref().map(|counts| &counts.as_chunks().0[first..][..blocks.len()]);
            let scores = &mut scores[..blocks.len()];
            for (at, block) in blocks.iter().enumerate() {
                let shared =
                    [floats(simd, single[at]), floats(simd, short[at]), floats(simd, long[at])];
                let sizes = f32x16::load_array_ref(simd, &block.compressed);
                let scales = if scales_by_sum { sizes + query_size } else { sizes.max(query_size) };
                scores[at] = score(block, shared, scales);
            }
            for (block, scores) in (first..).zip(scores) {
                let mut lanes = scores.simd_lt(limit).to_bitmask();
                while lanes != 0 {
                    let lane = lanes.trailing_zeros() as usize;
                    lanes &= lanes - 1;
                    let document = block * LANES + lane;
                    if self.is_picked.get(document) == Some(&false) {
                        lowest.offer(scores.as_array()[lane].into(), document as u32);
                        limit = limit.min(lowest.bound() as f32);
                    }
                }
            }
        }
        lowest.sorted().to_vec()
    }
}

/// The predicted savings of a block, with the features in the order of [`features::of_document`].
/// No operation is fused or reordered, so every instruction set gives the same numbers.
#[inline(always)]
fn predict<S: Simd>(
    simd: S,
    coefficients: &[f32; FEATURES],
    block: &FeatureBlock,
    shared: [f32x16<S>; GRAM_KINDS],
) -> f32x16<S> {
    let mut savings = f32x16::load_array_ref(simd, &block.compressed) * coefficients[1]
        + coefficients[0]
        + f32x16::load_array_ref(simd, &block.bytes) * coefficients[2]
        + floats(simd, block.distinct_bytes) * coefficients[3];
    for (&pivot, &coefficient) in block.pivot_savings.iter().zip(&coefficients[4..]) {
        savings += floats(simd, pivot) * coefficient;
    }
    for (counts, &coefficient) in shared.into_iter().zip(&coefficients[DOCUMENT_FEATURES..]) {
        savings += counts * coefficient;
    }
    savings
}

#[inline(always)]
fn floats<S: Simd>(simd: S, numbers: [impl Into<f32> + Copy; LANES]) -> f32x16<S> {
    // A plain loop, because the ranking is several times slower if `array::map` is not inlined.
    let mut floats = [0.0; LANES];
    for lane in 0..LANES {
        floats[lane] = numbers[lane].into();
    }
    f32x16::load_array(simd, floats)
}
