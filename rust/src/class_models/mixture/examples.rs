//! The training rows, in an order of their own and with their copies merged.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::hashing::text_hash;
use super::lists::Lists;
use crate::class_models::Class;
use crate::error::Result;

/// A text may weigh this many times as much as the upper quartile of the texts' weights.
const MAX_WEIGHT: f64 = 10.0;
/// A smaller weight would underflow in single precision, and has no effect anyway.
const MIN_WEIGHT: f64 = 1e-6;

/// The distinct pairs of a text and its labels. They are sorted by the texts' hashes, so that the
/// order of the rows has no effect, and examples with the same text are adjacent.
pub struct Examples<'a> {
    pub texts: Vec<&'a [u8]>,
    pub labels: Lists<Class>,
    pub weights: Vec<f32>,
    pub classes: usize,
    /// The share of the weight on labels that other copies of the same text outvote.
    pub outvoted: f64,
    /// For each example whose text also has other labels, all the examples of that text.
    contested: FxHashMap<u32, Range<usize>>,
}

impl<'a> Examples<'a> {
    /// Rows of no weight are left out, and at least one must remain.
    pub fn new(
        texts: &[&'a [u8]],
        labels: &Lists<Class>,
        weights: &[f64],
        classes: usize,
    ) -> Result<Self> {
        let rows = (0..texts.len()).filter(|&row| weights[row] > 0.0);
        let mut rows: Vec<(u64, usize)> = rows.map(|row| (text_hash(texts[row]), row)).collect();
        // Sorting by weight too makes the sums independent of the order of the rows.
        let content = |row: usize| (texts[row], &labels[row], weights[row].to_bits());
        rows.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| content(a.1).cmp(&content(b.1))));
        let by_text = || rows.chunk_by(|a, b| a.0 == b.0 && texts[a.1] == texts[b.1]);
        let total = |rows: &[(u64, usize)]| rows.iter().map(|&(_, row)| weights[row]).sum::<f64>();
        let mut totals: Vec<f64> = by_text().map(total).collect();
        let quartile = (totals.len() - 1) * 3 / 4;
        let usual = *totals.select_nth_unstable_by(quartile, f64::total_cmp).1;

        let mut examples = Self {
            texts: vec![],
            labels: Lists::default(),
            weights: vec![],
            classes,
            outvoted: 0.0,
            contested: FxHashMap::default(),
        };
        for copies in by_text() {
            let first = examples.texts.len();
            let (unit, mut most) = (usual.max(total(copies) / MAX_WEIGHT), 0.0f64);
            for same in copies.chunk_by(|a, b| labels[a.1] == labels[b.1]) {
                examples.texts.push(texts[same[0].1]);
                examples.labels.push(&labels[same[0].1])?;
                examples.weights.push((total(same) / unit).max(MIN_WEIGHT) as f32);
                most = most.max(total(same));
            }
            let rows = first..examples.texts.len();
            if rows.len() > 1 {
                examples.contested.extend(rows.clone().map(|row| (row as u32, rows.clone())));
            }
            examples.outvoted += (total(copies) - most) / unit;
        }
        examples.outvoted /= examples.weights.iter().map(|&weight| f64::from(weight)).sum::<f64>();
        Ok(examples)
    }

    /// Those of `rows` that have each class, and then those that have none.
    pub fn by_class(&self, rows: &[u32]) -> Result<Lists<u32>> {
        let pairs = rows.iter().flat_map(|&row| {
            let labels = &self.labels[row as usize];
            let lists = labels.iter().map(|&class| usize::from(class));
            lists.chain(labels.is_empty().then_some(self.classes)).map(move |list| (list, row))
        });
        Lists::group(self.classes + 1, pairs)
    }

    /// The share of a text's weight that has `class`, if the copies of the text differ in labels.
    #[inline]
    pub fn contested_share(&self, row: u32, class: Class) -> Option<f32> {
        let rows = self.contested.get(&row)?.clone();
        let own = rows.clone().filter(|&row| self.labels[row].contains(&class));
        Some(own.map(|row| self.weights[row]).sum::<f32>() / self.weights[rows].iter().sum::<f32>())
    }

    /// The total weight of `rows`.
    pub fn weight(&self, rows: &[u32]) -> f32 {
        rows.iter().map(|&row| f64::from(self.weights[row as usize])).sum::<f64>() as f32
    }
}
