//! Turning the classes' weights into the records of a table, within a limit on its size.
//!
//! A token's record holds the sum over the phrases inside it. One threshold of [`importance`] then
//! serves the whole table.

use super::lists::Lists;
use super::matrix::Matrix;
use super::table::{PAIR_BYTES, Records};
use crate::class_models::{Class, out_of_memory};
use crate::error::Result;
use crate::threads::Run;

/// The threshold is chosen on about this many items.
const SAMPLE: usize = 4000;
/// Weights that hold this share of all importance are left out even if they fit.
const NEGLIGIBLE: f32 = 3e-5;
/// A long text sums many weights, so their errors cancel, and its time goes to cache misses. A table
/// that is larger than a cache may therefore lose this share where texts reach [`FULL_LOSS_BYTES`].
const NEGLIGIBLE_IF_LONG: f32 = 2e-3;
const FULL_LOSS_BYTES: f32 = 2000.0;
const CACHE_BYTES: usize = 3_000_000;
const ITEMS_PER_TASK: usize = 2048;

type ClassWeight = (Class, f32);

/// What leaving out a weight costs, if `uses` texts need it. The squared error would count every
/// use, and would trade the large weights that decide rare classes for tiny ones of common words.
#[inline(always)]
pub fn importance(uses: f32, weight: f32) -> f32 {
    uses.sqrt() * weight * weight
}

/// A class and a weight as a bfloat16.
#[derive(Clone, Copy, Default)]
pub struct Weight(Class, u16);

impl Weight {
    pub fn new(class: Class, weight: f32) -> Self {
        Self(class, ((weight.to_bits() + 0x8000) >> 16) as u16)
    }

    #[inline(always)]
    fn value(self) -> f32 {
        f32::from_bits(u32::from(self.1) << 16)
    }
}

/// The records, and the position of each item's record, or `u32::MAX` if it has none.
pub fn records(
    matrix: &Matrix,
    weights: &Lists<Weight>,
    uses: &[f32],
    classes: usize,
    max_bytes: usize,
    run: &Run,
) -> Result<(Records, Vec<u32>)> {
    let (items, mut merger) = (matrix.keys.len(), Merger::new(matrix, weights, classes));
    // The first items are the commonest and have the largest records, so they are sampled densest.
    let (mut sample, mut item) = (Vec::new(), 0);
    while item < items {
        let since = if item < matrix.tokens.len() { item } else { item - matrix.tokens.len() };
        let step = (1 + since / 100).min(1 + items / SAMPLE);
        let step =
            if item < matrix.tokens.len() { step.min(matrix.tokens.len() - item) } else { step };
        let importances: Vec<f32> = merger
            .weights(item)
            .iter()
            .map(|&(_, weight)| importance(uses[item], weight))
            .collect();
        sample.push((step, importances));
        item += step;
    }
    let all: f32 = sample
        .iter()
        .map(|(step, importances)| *step as f32 * importances.iter().sum::<f32>())
        .sum();
    let length = (matrix.weighting.text_bytes / FULL_LOSS_BYTES).min(1.0);
    let mut goal = max_bytes / 20 * 19;
    loop {
        let too_low = |threshold: f32| {
            let (mut bytes, mut lost) = (0, 0.0);
            for (step, importances) in &sample {
                let count = kept(importances.iter().copied(), threshold, classes);
                bytes += if count > 0 { step * Records::size(count, classes) } else { 0 };
                lost += *step as f32
                    * importances
                        .iter()
                        .filter(|&&importance| count == 0 || importance <= threshold)
                        .sum::<f32>();
            }
            bytes > goal
                || lost < NEGLIGIBLE * all
                || bytes > CACHE_BYTES && lost < NEGLIGIBLE_IF_LONG * length * length * all
        };
        // Positive floats sort as their bits do, so bisection can settle one bit at a time.
        let bits = (17..31).rev().fold(0u32, |bits, bit| {
            if too_low(f32::from_bits(bits | 1 << bit)) { bits | 1 << bit } else { bits }
        });
        let threshold = f32::from_bits(bits + (1 << 17));
        let parts = run.map(
            20 * weights.items().len() as u64,
            (0..items).step_by(ITEMS_PER_TASK),
            |first| {
                let (mut merger, mut bytes, mut ends) =
                    (Merger::new(matrix, weights, classes), Vec::new(), Vec::new());
                for (item, &uses) in (first..).zip(uses[first..].iter().take(ITEMS_PER_TASK)) {
                    let (list, rate) = (merger.weights(item), |&(_, weight): &ClassWeight| {
                        importance(uses, weight)
                    });
                    let count = kept(list.iter().map(rate), threshold, classes);
                    if count > 0 {
                        if !Records::is_dense(count, classes) {
                            list.retain(|weight| rate(weight) > threshold);
                        }
                        Records::write(&mut bytes, matrix.keys[item], list, classes);
                    }
                    ends.push(bytes.len() as u32);
                }
                Ok((bytes.into_boxed_slice(), ends))
            },
        )?;
        let size: usize = parts.iter().map(|(bytes, _)| bytes.len()).sum();
        if size > max_bytes {
            goal = (0.97 * goal as f64 * max_bytes as f64 / size as f64) as usize;
            continue;
        }
        let (mut bytes, mut positions) = (Vec::new(), Vec::with_capacity(items));
        bytes.try_reserve_exact(size + 64).map_err(out_of_memory)?;
        for (part, ends) in parts {
            let mut start = 0;
            for end in ends {
                positions.push(if end > start { bytes.len() as u32 + start } else { u32::MAX });
                start = end;
            }
            bytes.extend_from_slice(&part);
        }
        return Ok((Records::new(bytes, classes), positions));
    }
}

/// How many weights of a record pass the threshold; none, if they do not repay the record's header.
fn kept(importances: impl Iterator<Item = f32>, threshold: f32, classes: usize) -> usize {
    let passing = importances.filter(|&importance| importance > threshold);
    let (count, sum) =
        passing.fold((0, 0.0), |(count, sum), importance| (count + 1, sum + importance));
    if sum * PAIR_BYTES as f32 > threshold * Records::size(count, classes) as f32 {
        count
    } else {
        0
    }
}

/// Lists the weights of item after item.
struct Merger<'a> {
    matrix: &'a Matrix,
    by_phrase: &'a Lists<Weight>,
    sums: Vec<f32>,
    list: Vec<ClassWeight>,
}

impl<'a> Merger<'a> {
    fn new(matrix: &'a Matrix, by_phrase: &'a Lists<Weight>, classes: usize) -> Self {
        Self { matrix, by_phrase, sums: vec![0.0; classes.next_multiple_of(32)], list: Vec::new() }
    }

    fn weights(&mut self, item: usize) -> &mut Vec<ClassWeight> {
        self.list.clear();
        if item >= self.matrix.tokens.len() {
            self.list.extend(self.by_phrase[item].iter().map(|weight| (weight.0, weight.value())));
            return &mut self.list;
        }
        for phrase in &self.matrix.tokens[item] {
            for weight in &self.by_phrase[phrase.item()] {
                self.sums[usize::from(weight.0)] += weight.value() * phrase.value();
            }
        }
        for (chunk, sums) in self.sums.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            if sums.iter().fold(0, |bits, sum| bits | sum.to_bits()) == 0 {
                continue;
            }
            let mut nonzero = sums
                .iter()
                .enumerate()
                .fold(0u32, |bits, (at, &sum)| bits | u32::from(sum != 0.0) << at);
            while nonzero != 0 {
                let at = nonzero.trailing_zeros() as usize;
                self.list.push(((32 * chunk + at) as Class, std::mem::take(&mut sums[at])));
                nonzero &= nonzero - 1;
            }
        }
        &mut self.list
    }
}
