//! Predicts one query's saving with every document, and picks the documents to measure next.
//!
//! Every metric orders documents as their *similarity* does, which is the pair's saving divided by
//! its *scale*. The scale is the greater of the two compressed sizes for NCD, and their sum for CDM
//! and CLM. The error of a predicted saving is taken to grow as the square root of the scale.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i16x32, i32x16};

use super::features::{self, DOCUMENT_FEATURES, FeatureBlock, SMALL_FEATURES};
use super::grams::GRAM_KINDS;
use super::lowest::Lowest;
use super::regression::LeastSquares;
use super::savings::Savings;
use super::{Index, LANES};
use crate::metric::{Lengths, Metric};

/// The features of the document alone, and then its shared n-grams.
const FEATURES: usize = DOCUMENT_FEATURES + GRAM_KINDS;

/// Before there is a regression, a shared long n-gram counts as this many 4-grams, since it also
/// stands for those that were not sampled.
const LONG_GRAM_WEIGHT: f32 = 4.0;

/// Documents up to this many standard deviations beyond the margin fill a round's spare lanes.
const SPARE_LANE_MARGIN: f32 = 0.25;

/// The documents within this many standard deviations beyond the margin make a *shortlist*. If that
/// is no more than one document in `SHORTLIST_ONE_IN`, later rounds look at no others.
const SHORTLIST_MARGIN: f32 = 1.25;
const SHORTLIST_ONE_IN: usize = 4;

/// The fixed code is predicted too once it comes within this many bytes of the dynamic one.
const FIXED_CODE_LEAD: f64 = 2.0;

/// A stored pair's saving is known exactly, so its error is as good as none.
const STORED_ERROR: f32 = 0.05;

/// The regression says little about a scale beyond any that it has seen. Each unit of scale beyond
/// them adds this much to the error.
const EXTRAPOLATION_ERROR: f32 = 0.01;

/// A document is measured if its predicted saving is short of the needed one by less than this many
/// `deviations` of the regression's error.
#[derive(Clone, Copy)]
pub struct Margin {
    pub deviations: f32,
    /// The error is taken to have this further part, in the compressor's unit of length. It keeps
    /// the margin open when the pairs measured so far happen to fit closely.
    pub extra_error: f32,
}

/// The features of some documents for one query.
struct Features<'a> {
    blocks: Cow<'a, [FeatureBlock]>,
    /// For each kind of n-gram, how many each document shares with the query.
    shared: [Vec<u16>; GRAM_KINDS],
    /// The query's compressed size.
    query_size: f32,
    scales_by_sum: bool,
}

pub struct Ranking<'a> {
    features: Features<'a>,
    /// The shortlisted documents and their features. `lowest` then numbers them by their places.
    shortlist: Option<(Vec<u32>, Features<'a>)>,
    lowest: Lowest,
    simd_level: Level,
    /// The regressions of the saving under a dynamic code, and under the fixed one.
    dynamic: LeastSquares<FEATURES>,
    fixed: LeastSquares<FEATURES>,
    may_be_fixed: bool,
    /// A stored pair saves this much, plus the document's compressed size, less its bytes.
    stored_saving: f32,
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
        let (query_size, scales_by_sum) =
            (query_size.max(1.0) as f32, !matches!(metric, Metric::Ncd));
        Self {
            features: Features {
                blocks: Cow::Borrowed(&index.blocks),
                shared,
                query_size,
                scales_by_sum,
            },
            shortlist: None,
            lowest: Lowest::new(index.len),
            simd_level: Level::new(),
            dynamic: LeastSquares::new(),
            fixed: LeastSquares::new(),
            may_be_fixed: false,
            stored_saving: f32::NEG_INFINITY,
            largest_scale: 0.0,
        }
    }

    /// Marks `document` as picked. Returns false if it was picked before, or does not exist.
    pub fn pick(&mut self, document: u32) -> bool {
        self.lowest.pick(document)
    }

    /// Adds a measured pair to the regressions, and returns its similarity.
    pub fn learn(&mut self, document: u32, lengths: Lengths, savings: Savings) -> f64 {
        let Features { ref blocks, ref shared, query_size, scales_by_sum } = self.features;
        let (document, Lengths { query, reference, pair, .. }) = (document as usize, lengths);
        let document_features = features::of_document(blocks, document);
        let size = f64::from(query_size);
        let scale = if scales_by_sum { size + reference } else { size.max(reference) };
        let weight = scale.sqrt().recip();
        let features = std::array::from_fn(|feature| {
            weight
                * match feature.checked_sub(DOCUMENT_FEATURES) {
                    None => f64::from(document_features[feature]),
                    Some(kind) => shared[kind][document].into(),
                }
        });
        self.dynamic.add(features, savings.dynamic * weight);
        if let Some((fixed, stored)) = savings.fixed_and_stored {
            self.fixed.add(features, fixed * weight);
            self.may_be_fixed |= fixed + FIXED_CODE_LEAD > savings.dynamic;
            self.stored_saving =
                (stored - reference) as f32 + blocks[document / LANES].bytes[document % LANES];
        }
        self.largest_scale = self.largest_scale.max(scale as f32);
        (query + reference - pair) / scale
    }

    /// Picks the `count` documents that share most n-grams with the query for their scale.
    pub fn pick_most_shared(&mut self, count: usize) -> Vec<u32> {
        let features = &self.features;
        let ranked = dispatch!(self.simd_level, simd => self.lowest.find(
            simd,
            count,
            f32::INFINITY,
            #[inline(always)]
            |block| {
                let (short, long) = (features.shared(simd, 1, block), features.shared(simd, 2, block));
                -(short + long * LONG_GRAM_WEIGHT) / features.scales(simd, block)
            }
        ));
        self.lowest.pick_all(&ranked)
    }

    /// Picks the documents that are likeliest to beat `similarity`, the likeliest first.
    ///
    /// A document's *shortfall* is the number of standard deviations by which its predicted saving
    /// is too small for that, under the kind of block that comes nearest. The documents within
    /// `margin` are picked, but no fewer and no more than `count` allows.
    pub fn pick_likeliest(
        &mut self,
        similarity: f64,
        margin: Margin,
        count: RangeInclusive<usize>,
    ) -> Vec<u32> {
        let (dynamic, fixed) =
            (Fit::new(&mut self.dynamic), self.may_be_fixed.then(|| Fit::new(&mut self.fixed)));
        let Self { stored_saving, largest_scale, .. } = *self;
        let features = self.shortlist.as_ref().map_or(&self.features, |(_, features)| features);
        let (least, most) = count.into_inner();
        let limit = if least > 0 { f32::INFINITY } else { margin.deviations + SPARE_LANE_MARGIN };
        let (similarity, extra_variance) =
            (similarity as f32, margin.extra_error * margin.extra_error);
        let mut ranked = dispatch!(self.simd_level, simd => self.lowest.find(
            simd,
            most,
            limit,
            #[inline(always)]
            |number| {
                let (block, scales) = (&features.blocks[number], features.scales(simd, number));
                let shared = [features.shared(simd, 0, number), features.shared(simd, 1, number), features.shared(simd, 2, number)];
                // Savings are whole numbers under DEFLATE, and a tie gains nothing. So the prediction
                // needs to be halfway to the next whole number, and the 0.01 keeps rounding from
                // putting a tie just below its own. For lengths in bits this shift is negligible.
                let needed = (scales * similarity + 0.01).floor() + 0.5;
                let unseen = (scales - largest_scale).max(0.0) * EXTRAPOLATION_ERROR;
                let error = (scales * dynamic.variance + extra_variance).sqrt() + unseen;
                let mut shortfall = (needed - dynamic.predict(simd, block, shared)) / error;
                if let Some(fixed) = &fixed {
                    let error = (scales * fixed.variance + extra_variance).sqrt() + unseen;
                    shortfall = shortfall.min((needed - fixed.predict(simd, block, shared)) / error);
                }
                let stored = f32x16::load_array_ref(simd, &block.compressed) - f32x16::load_array_ref(simd, &block.bytes) + stored_saving;
                shortfall.min((needed - stored) * STORED_ERROR.recip())
            }
        ));
        let within = ranked.partition_point(|&(shortfall, _)| shortfall < margin.deviations);
        ranked.truncate(within.max(least).next_multiple_of(LANES));
        let picked = self.lowest.pick_all(&ranked);
        if let Some((documents, _)) = &self.shortlist {
            return picked.into_iter().map(|place| documents[place as usize]).collect();
        }
        if !picked.is_empty() {
            self.make_shortlist(margin.deviations + SHORTLIST_MARGIN);
        }
        picked
    }

    fn make_shortlist(&mut self, limit: f32) {
        let documents = dispatch!(self.simd_level, simd => self.lowest.under(simd, limit));
        if documents.len() * SHORTLIST_ONE_IN <= self.features.blocks.len() * LANES {
            self.lowest = Lowest::new(documents.len());
            let features = self.features.of(&documents);
            self.shortlist = Some((documents, features));
        }
    }
}

impl Features<'_> {
    fn of(&self, documents: &[u32]) -> Self {
        let mut blocks = vec![FeatureBlock::default(); documents.len().div_ceil(LANES)];
        let mut shared = std::array::from_fn(|_| vec![0; blocks.len() * LANES]);
        for (place, document) in documents.iter().map(|&it| it as usize).enumerate() {
            blocks[place / LANES].copy_lane(
                place % LANES,
                &self.blocks[document / LANES],
                document % LANES,
            );
            for (shared, all) in shared.iter_mut().zip(&self.shared) {
                shared[place] = all[document];
            }
        }
        Self { blocks: Cow::Owned(blocks), shared, ..*self }
    }

    #[inline(always)]
    fn shared<S: Simd>(&self, simd: S, kind: usize, block: usize) -> f32x16<S> {
        floats(simd, self.shared[kind].as_chunks().0[block])
    }

    #[inline(always)]
    fn scales<S: Simd>(&self, simd: S, block: usize) -> f32x16<S> {
        let sizes = f32x16::load_array_ref(simd, &self.blocks[block].compressed);
        if self.scales_by_sum { sizes + self.query_size } else { sizes.max(self.query_size) }
    }
}

/// A solved regression.
struct Fit {
    /// In the order of [`features::of_document`], and then the shared n-grams.
    coefficients: [f32; FEATURES],
    /// The coefficients of the small features, in whole multiples of `unit`.
    small: [[[i16; 2]; LANES]; SMALL_FEATURES / 2],
    unit: f32,
    variance: f32,
}

impl Fit {
    fn new(regression: &mut LeastSquares<FEATURES>) -> Self {
        let (coefficients, variance) = regression.solve();
        let small = &coefficients[DOCUMENT_FEATURES - SMALL_FEATURES..DOCUMENT_FEATURES];
        // The multiples add up to no more than 15 bits, so a prediction fits 31.
        let unit = (small.iter().map(|it| it.abs()).sum::<f64>() / f64::from(i16::MAX)).max(1e-12);
        let multiple = |feature: usize| (small[feature] / unit).round() as i16;
        Self {
            coefficients: coefficients.map(|coefficient| coefficient as f32),
            small: std::array::from_fn(|two| [[multiple(2 * two), multiple(2 * two + 1)]; LANES]),
            unit: unit as f32,
            variance: variance as f32,
        }
    }

    /// The predicted savings of a block. No operation is fused or reordered, so every instruction
    /// set gives the same numbers.
    #[inline(always)]
    fn predict<S: Simd>(
        &self,
        simd: S,
        block: &FeatureBlock,
        shared: [f32x16<S>; GRAM_KINDS],
    ) -> f32x16<S> {
        let (of_document, of_shared) = self.coefficients.split_at(DOCUMENT_FEATURES);
        let sizes = f32x16::load_array_ref(simd, &block.compressed) * of_document[1]
            + f32x16::load_array_ref(simd, &block.bytes) * of_document[2];
        let mut small = i32x16::splat(simd, 0);
        for (features, multiples) in block.small.iter().zip(&self.small) {
            let multiples = i16x32::from_slice(simd, multiples.as_flattened());
            small +=
                i16x32::from_slice(simd, features.as_flattened()).pairwise_dot_product(multiples);
        }
        let shared = shared[0] * of_shared[0] + shared[1] * of_shared[1] + shared[2] * of_shared[2];
        sizes + (small.to_float::<f32x16<S>>() * self.unit + of_document[0]) + shared
    }
}

#[inline(always)]
fn floats<S: Simd>(simd: S, numbers: [u16; LANES]) -> f32x16<S> {
    // A plain loop, because the ranking is several times slower if `array::map` is not inlined.
    let mut floats = [0.0; LANES];
    for lane in 0..LANES {
        floats[lane] = numbers[lane].into();
    }
    f32x16::load_array(simd, floats)
}
