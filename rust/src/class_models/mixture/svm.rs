//! Phrase weights that are trained to predict the label: a linear support vector machine for each
//! class against the rest, with the squared hinge loss.
//!
//! A weight's prior variance is higher for a rare phrase, as under TF-IDF, and for a phrase whose
//! frequency in the class differs from that in all texts, as in NBSVM (Wang and Manning 2012).
//!
//! The solver is dual coordinate descent. It trains a block of [`BLOCK_CLASSES`] classes in one
//! pass over the matrix, one class in each vector lane. Blocks share nothing, so they can run on
//! any number of threads with the same result.

use std::array::from_fn;

use fearless_simd::{Level, dispatch};

use super::Example;
use super::matrix::{Entry, PhraseColumn, PhraseMatrix};
use super::ngram_model::{NgramModel, PhraseSummary};
use super::phrases::prior_variance;
use crate::class_models::{Class, zeros};
use crate::error::Result;
use crate::threads::Run;

pub const BLOCK_CLASSES: usize = 8;
pub type PerClass = [f32; BLOCK_CLASSES];

/// The weight of the loss against that of the prior: an SVM's `C`.
const COST: f32 = 1.0;
/// A weight's prior variance grows by this share for each nat by which the class's saving on the
/// phrase differs from the usual saving.
const VARIANCE_PER_NAT: f32 = 1.5;
const INTERCEPT_VARIANCE: f32 = 0.1;
/// The passes over the examples. The accuracy stops rising long before the solver converges.
const EPOCHS: usize = 6;
/// After the first pass, an example is dropped once it clears the margin by this much in every
/// lane.
const SHRINKING_TOLERANCE: f32 = 0.1;

/// One phrase in one block. It fills a cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Cell {
    weights: PerClass,
    /// The variance of each weight under the prior, which is the square of the feature's scale.
    variances: PerClass,
}

/// What all blocks of one training set share.
pub struct Problem<'a> {
    matrix: &'a PhraseMatrix,
    ngrams: &'a NgramModel,
    examples: &'a [Example],
    /// The prior variance of each column's weights, before the class is taken into account.
    variances: Vec<f32>,
    /// Each example's squared norm over its private columns.
    private_squared_norms: Vec<ByLabel>,
}

/// A number that takes one value in the lane of an example's class, and another in all other lanes.
#[derive(Clone, Copy, Default)]
struct ByLabel {
    own: f32,
    other: f32,
}

impl ByLabel {
    #[inline(always)]
    fn lanes(self, class: Class, block: usize) -> PerClass {
        from_fn(|lane| {
            if usize::from(class) == block * BLOCK_CLASSES + lane { self.own } else { self.other }
        })
    }
}

/// The trained weights of one block of classes.
pub struct SolvedBlock {
    number: usize,
    cells: Vec<Cell>,
    pub intercepts: PerClass,
    /// For each example, its dual variables times the signs of its labels.
    duals: Vec<PerClass>,
}

impl<'a> Problem<'a> {
    pub fn new(matrix: &'a PhraseMatrix, ngrams: &'a NgramModel, examples: &'a [Example]) -> Self {
        let n = examples.iter().map(|example| f64::from(example.weight)).sum::<f64>() as f32;
        let variance = |(column, summary): (&PhraseColumn, &PhraseSummary)| match summary.texts {
            0.0 => 0.0,
            texts => {
                let idf = 1.0 + ((n + 1.0) / (texts + 1.0)).ln();
                prior_variance(column.kind) * idf / column.burstiness()
            }
        };
        let mut variances: Vec<f32> =
            matrix.columns.iter().zip(&ngrams.summaries).map(variance).collect();
        // The variances are scaled so that the average example has the squared norm 1.
        let square =
            |entry: &Entry| f64::from(entry.value * entry.value * variances[entry.column as usize]);
        let total: f64 =
            examples.iter().flat_map(|example| &matrix.rows[example.row].entries).map(square).sum();
        let scale = examples.len() as f32 / total.max(1e-9) as f32;
        variances.iter_mut().for_each(|variance| *variance *= scale);

        let mut problem =
            Self { matrix, ngrams, examples, variances, private_squared_norms: Vec::new() };
        let private_squared_norm = |example: &Example| {
            let mut length = ByLabel::default();
            for entry in matrix.rows[example.row].shared_and_private().1 {
                let variances = problem.private_variances(entry.column as usize);
                length.own += entry.value * entry.value * variances.own;
                length.other += entry.value * entry.value * variances.other;
            }
            length
        };
        problem.private_squared_norms = examples.iter().map(private_squared_norm).collect();
        problem
    }

    /// The prior variance of a column's weight for a class with this `saving` on the phrase.
    #[inline]
    fn variance(&self, column: usize, saving: f32) -> f32 {
        let nats = (saving - self.ngrams.summaries[column].usual_saving).abs();
        self.variances[column] * (1.0 + VARIANCE_PER_NAT * nats)
    }

    #[inline]
    fn private_variances(&self, column: usize) -> ByLabel {
        let saving = self.ngrams.savings(column).first().map_or(0.0, |saving| saving.nats);
        ByLabel { own: self.variance(column, saving), other: self.variance(column, 0.0) }
    }

    /// The trained weights of a private column, whose one entry has `value` and is in `example`.
    #[inline]
    pub fn private_weights(
        &self,
        solved: &SolvedBlock,
        column: usize,
        example: usize,
        value: f32,
    ) -> PerClass {
        let duals = solved.duals[example];
        if duals == [0.0; BLOCK_CLASSES] {
            return duals;
        }
        let variances =
            self.private_variances(column).lanes(self.examples[example].class, solved.number);
        from_fn(|lane| duals[lane] * variances[lane] * value)
    }

    /// Trains the classes from `BLOCK_CLASSES * block` on.
    pub fn solve(&self, block: usize, run: &Run) -> Result<SolvedBlock> {
        let cells = self.priors(block)?;
        dispatch!(Level::new(), _ => self.descend(block, cells, run))
    }

    /// Weights of zero, with their prior variances.
    fn priors(&self, block: usize) -> Result<Vec<Cell>> {
        let mut cells: Vec<Cell> = zeros(self.matrix.shared_columns)?;
        for (column, cell) in cells.iter_mut().enumerate() {
            cell.variances = [self.variance(column, 0.0); BLOCK_CLASSES];
            for saving in self.ngrams.savings_in_block(column, block) {
                cell.variances[usize::from(saving.class) % BLOCK_CLASSES] =
                    self.variance(column, saving.nats);
            }
        }
        Ok(cells)
    }

    #[inline(always)]
    fn descend(&self, block: usize, cells: Vec<Cell>, run: &Run) -> Result<SolvedBlock> {
        let mut solved = SolvedBlock {
            number: block,
            cells,
            intercepts: [0.0; BLOCK_CLASSES],
            duals: zeros(self.examples.len())?,
        };
        // The squared norm of each example.
        let mut squared_norms: Vec<PerClass> = zeros(self.examples.len())?;
        let mut active: Vec<usize> = (0..self.examples.len()).collect();
        let mut random = fastrand::Rng::with_seed(0);
        for epoch in 0..EPOCHS {
            random.shuffle(&mut active);
            let mut kept = 0;
            for at in 0..active.len() {
                if at % 16 == 0 {
                    run.check()?;
                }
                let index = active[at];
                let example = self.examples[index];
                let shared = self.matrix.rows[example.row].shared_and_private().0;
                let private = self.private_squared_norms[index].lanes(example.class, block);
                if epoch == 0 {
                    let mut all = private.map(|length| length + INTERCEPT_VARIANCE);
                    for entry in shared {
                        add(
                            &mut all,
                            &solved.cells[entry.column as usize].variances,
                            entry.value * entry.value,
                        );
                    }
                    squared_norms[index] = all;
                }
                let all = squared_norms[index];
                let margins = solved.margins(shared);
                let duals = &mut solved.duals[index];
                let (mut steps, mut needed) = ([0.0; BLOCK_CLASSES], false);
                for lane in 0..BLOCK_CLASSES {
                    let sign = if usize::from(example.class) == block * BLOCK_CLASSES + lane {
                        1.0
                    } else {
                        -1.0
                    };
                    let ridge = 0.5 / (COST * example.weight);
                    // The weights of private phrases are not stored: their part of the margin is
                    // the dual times their squared norm.
                    let gradient =
                        sign * (margins[lane] + duals[lane] * (private[lane] + ridge)) - 1.0;
                    let dual = (sign * duals[lane] - gradient / (all[lane] + ridge)).max(0.0);
                    steps[lane] = sign * dual - duals[lane];
                    needed |= gradient < SHRINKING_TOLERANCE || dual > 0.0;
                }
                if steps != [0.0; BLOCK_CLASSES] {
                    add(duals, &steps, 1.0);
                    add(&mut solved.intercepts, &steps, INTERCEPT_VARIANCE);
                    for entry in shared {
                        let cell = &mut solved.cells[entry.column as usize];
                        let moves: PerClass = from_fn(|lane| cell.variances[lane] * steps[lane]);
                        add(&mut cell.weights, &moves, entry.value);
                    }
                }
                if needed || epoch == 0 {
                    active[kept] = index;
                    kept += 1;
                }
            }
            active.truncate(kept);
        }
        Ok(solved)
    }
}

impl SolvedBlock {
    /// The margins of a text, given its entries in the shared columns.
    #[inline(always)]
    pub fn margins(&self, entries: &[Entry]) -> PerClass {
        // Four sums, so that an addition need not wait for the one before it.
        let mut sums =
            [self.intercepts, [0.0; BLOCK_CLASSES], [0.0; BLOCK_CLASSES], [0.0; BLOCK_CLASSES]];
        let (fours, rest) = entries.as_chunks::<4>();
        for four in fours {
            for (sum, entry) in sums.iter_mut().zip(four) {
                add(sum, self.weights(entry.column as usize), entry.value);
            }
        }
        for entry in rest {
            add(&mut sums[0], self.weights(entry.column as usize), entry.value);
        }
        from_fn(|lane| (sums[0][lane] + sums[1][lane]) + (sums[2][lane] + sums[3][lane]))
    }

    /// The weights of a shared column.
    #[inline(always)]
    pub fn weights(&self, column: usize) -> &PerClass {
        &self.cells[column].weights
    }
}

/// Adds `values` times `factor` to `sums`.
#[inline(always)]
pub fn add(sums: &mut PerClass, values: &PerClass, factor: f32) {
    *sums = from_fn(|lane| sums[lane] + values[lane] * factor);
}
