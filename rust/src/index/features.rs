//! The features of a document that do not depend on the query.

use std::sync::Mutex;

use super::LANES;
use super::grams::distinct_bytes;
use super::savings::Savings;
use crate::compressor::Text;
use crate::error::Result;
use crate::metric::Lengths;
use crate::references::References;
use crate::threads::{Run, lock};

/// Each pivot costs one pair a document to build, and adds two bytes a document to each ranking.
const PIVOTS: usize = 4;

/// A document's distinct bytes, its saving beside each pivot, and its saving beside the first pivot
/// under the fixed code.
pub const SMALL_FEATURES: usize = 1 + PIVOTS + 1;

/// The fixed code's saving counts as no less than this many bits, and as this many if it is unknown.
const LEAST_FIXED_SAVING: f64 = -512.0;

/// A pivot is cut to this length, which keeps its pairs quick and their savings within 16 bits.
const PIVOT_BYTES: usize = 1024;

/// Pivots are picked from an evenly spaced sample of this many texts.
const PIVOT_SAMPLE: usize = 1024;

/// The intercept, the two sizes and the small features.
pub const DOCUMENT_FEATURES: usize = 3 + SMALL_FEATURES;

/// Every search measures the outliers, so none may be longer than this many texts of mean length.
const MAX_OUTLIER_LENGTH_RATIO: usize = 4;

/// The features of sixteen consecutive documents.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct FeatureBlock {
    pub compressed: [f32; LANES],
    pub bytes: [f32; LANES],
    /// The distinct bytes, and then the savings beside the pivots in bits. Each document's features
    /// lie two by two, since one instruction multiplies and adds two such numbers.
    pub small: [[[i16; 2]; LANES]; SMALL_FEATURES / 2],
}

impl FeatureBlock {
    pub fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        (self.compressed[lane], self.bytes[lane]) =
            (source.compressed[source_lane], source.bytes[source_lane]);
        for (small, source) in self.small.iter_mut().zip(&source.small) {
            small[lane] = source[source_lane];
        }
    }

    fn set_small(&mut self, feature: usize, lane: usize, value: f64) {
        self.small[feature / 2][lane][feature % 2] = value.floor() as i16;
    }
}

pub fn of_document(blocks: &[FeatureBlock], document: usize) -> [f32; DOCUMENT_FEATURES] {
    let (block, lane) = (&blocks[document / LANES], document % LANES);
    std::array::from_fn(|feature| match feature {
        0 => 1.0,
        1 => block.compressed[lane],
        2 => block.bytes[lane],
        _ => block.small[(feature - 3) / 2][lane][(feature - 3) % 2].into(),
    })
}

/// The pivots are a single byte, a long text, and the texts of `pool` at the first and third
/// quartiles of length. The first two serve queries much shorter or longer than any reference.
pub fn pivots(pool: &[Text]) -> [Vec<u8>; PIVOTS] {
    let mut sample: Vec<_> = pool.iter().step_by(pool.len().div_ceil(PIVOT_SAMPLE)).collect();
    let joined = sample.iter().flat_map(|text| text.iter().chain(b" "));
    let long: Vec<_> = joined.take(PIVOT_BYTES).copied().collect();
    sample.sort_by_key(|text| text.len());
    std::array::from_fn(|pivot| match pivot {
        0 => vec![1],
        1 => long.clone(),
        _ => {
            let text = sample[(2 * pivot - 3) * sample.len() / (2 * (PIVOTS - 2))];
            text[..text.len().min(PIVOT_BYTES)].to_vec()
        }
    })
}

/// The features of the documents from `first` on.
pub fn compute(
    references: &References,
    first: usize,
    pivots: &[Vec<u8>; PIVOTS],
    run: &Run,
) -> Result<Vec<FeatureBlock>> {
    let texts = &references.texts()[first..];
    let mut blocks = vec![FeatureBlock::default(); texts.len().div_ceil(LANES)];
    for (offset, text) in texts.iter().enumerate() {
        run.check()?;
        let (block, lane) = (&mut blocks[offset / LANES], offset % LANES);
        block.bytes[lane] = text.len() as f32;
        block.set_small(0, lane, distinct_bytes(text).count() as f64);
    }
    let mut documents: Vec<_> = (first as u32..(first + texts.len()) as u32).collect();
    references.sort_longest_first(&mut documents);
    let (blocks, bits) = (Mutex::new(Ok(blocks)), if references.counts_bits() { 1.0 } else { 8.0 });
    let record = |pivot: usize, documents: &[u32], lengths: &[Lengths]| {
        let savings = documents.iter().zip(lengths).map(|(&document, lengths)| {
            Savings::of_pair(references, &pivots[pivot], document, lengths, run)
        });
        let (savings, mut result) = (savings.collect::<Result<Vec<_>>>(), lock(&blocks));
        let (savings, blocks) = match (savings, &mut *result) {
            (Ok(savings), Ok(blocks)) => (savings, blocks),
            (Err(error), Ok(_)) => return *result = Err(error),
            (_, Err(_)) => return,
        };
        for ((&document, lengths), savings) in documents.iter().zip(lengths).zip(savings) {
            let offset = document as usize - first;
            let (block, lane) = (&mut blocks[offset / LANES], offset % LANES);
            block.set_small(1 + pivot, lane, bits * savings.dynamic);
            // A document's own length may differ beside a long pivot, so one pivot alone gives it.
            if pivot == 0 {
                block.compressed[lane] = lengths.reference as f32;
                let fixed = savings.fixed_and_stored.map_or(f64::MIN, |(fixed, _)| bits * fixed);
                block.set_small(1 + PIVOTS, lane, fixed.max(LEAST_FIXED_SAVING));
            }
        }
    };
    references.sweep(&pivots.each_ref().map(Vec::as_slice), &documents, run, record)?;
    std::mem::replace(&mut lock(&blocks), Ok(Vec::new()))
}

/// For each feature, the document in which it is least explained by the features before it.
///
/// A regression on typical documents alone is far off for an unusual one, such as a tiny or a very
/// repetitive text, and such a text may be near to many queries. With these documents among its
/// samples, the regression need not extrapolate. They are the rows that Gaussian elimination picks
/// from the table of all features, if each step takes the row with the largest entry.
pub fn outliers(blocks: &[FeatureBlock], texts: &[Text]) -> Vec<u32> {
    let bytes: usize = texts.iter().map(|text| text.len()).sum();
    let longest = MAX_OUTLIER_LENGTH_RATIO * bytes.div_ceil(texts.len());
    let weighted = |document: usize| {
        let features = of_document(blocks, document);
        // Rows are weighted by compressed size, as the regression weights its samples.
        let weight = features[1].max(1.0).sqrt().recip();
        (document as u32, features.map(|feature| feature * weight))
    };
    let short_enough = (0..texts.len()).filter(|&document| texts[document].len() <= longest);
    let mut rows: Vec<_> = short_enough.map(weighted).collect();
    let eliminate = |feature: usize| {
        let largest = rows.iter().max_by(|a, b| a.1[feature].abs().total_cmp(&b.1[feature].abs()));
        let (document, source) = *largest.filter(|(_, row)| row[feature] != 0.0)?;
        for (_, row) in &mut rows {
            let factor = row[feature] / source[feature];
            row.iter_mut().zip(source).for_each(|(value, source)| *value -= factor * source);
        }
        Some(document)
    };
    (0..DOCUMENT_FEATURES).filter_map(eliminate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repetitive_text_is_an_outlier_but_a_huge_one_is_not() {
        let mut lengths: Vec<usize> = (0..10 * LANES).map(|document| 100 + document).collect();
        lengths[7] = 10_000;
        let mut blocks = vec![FeatureBlock::default(); 10];
        for (document, &length) in lengths.iter().enumerate() {
            let (block, lane) = (&mut blocks[document / LANES], document % LANES);
            block.bytes[lane] = length as f32;
            block.compressed[lane] = if document == 50 { 120.0 } else { 0.9 * length as f32 };
        }
        let texts: Vec<Text> = lengths.iter().map(|&length| vec![0; length].into()).collect();
        let found = outliers(&blocks, &texts);
        assert!(found.contains(&50) && !found.contains(&7), "{found:?}");
    }
}
