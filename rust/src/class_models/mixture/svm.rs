//! One class's linear support vector machine against the rest, with the squared hinge loss.
//!
//! The solver is dual coordinate descent (Hsieh et al. 2008). A class has weights only for the
//! phrases of its own texts and for common ones, and is trained on its own texts and on the other
//! rows that it is likely to claim. Its work therefore follows its own size, not the corpus's.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::examples::Examples;
use super::matrix::Matrix;
use super::statistics::{Statistics, Sums};
use crate::class_models::{Class, zeros};
use crate::error::Result;
use crate::threads::Run;

/// A text that has none of a class's phrases lies on the class's margin, and needs no training.
const PRIOR_INTERCEPT: f32 = -1.0;
const INTERCEPT_VARIANCE: f32 = 0.02;
/// The squared norm of another class's row over the phrases that this class has no weights for.
const LEFT_OUT_SQUARE: f32 = 0.3;
/// After the first pass, a row is dropped once it clears the margin by this much.
const SHRINKING_TOLERANCE: f32 = 0.1;
/// Further copies of a text say nothing new about which phrases its class uses.
const MAX_COUNT_WEIGHT: f32 = 2.0;
/// The expanded rows of one class are kept between passes, up to this many entries.
const CACHED_ENTRIES: usize = 6 << 20;

/// A row that takes part in a class's training, and its dual variable times the sign of its label.
#[derive(Clone, Copy, Default)]
pub struct Dual {
    pub row: u32,
    pub value: f32,
}

/// A phrase's weight, and the variance of that under the prior.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub weight: f32,
    variance: f32,
}

/// The phrases and rows of one class, renumbered so that they lie close together in memory. Its
/// buffers serve class after class.
pub struct Workspace<'a> {
    matrix: &'a Matrix,
    examples: &'a Examples<'a>,
    /// For each item of the matrix, its number here plus one, or zero.
    numbers: Vec<u32>,
    /// A bit for each item that has a number here.
    numbered: Vec<u32>,
    /// The matrix's numbers of the class's phrases. Those of its own texts come first.
    pub phrases: Vec<u32>,
    /// The sums of those first phrases.
    pub sums: Vec<Sums>,
    pub cells: Vec<Cell>,
    /// Where each phrase last was in `entries`.
    places: Vec<u32>,
    entries: Vec<(u32, f32)>,
    /// The entries before this place are kept for later passes.
    cached: usize,
    /// Where each row of the class's training is among those, if it is.
    spans: Vec<Range<u32>>,
    scratch: Vec<(u32, f32)>,
}

impl<'a> Workspace<'a> {
    pub fn new(matrix: &'a Matrix, examples: &'a Examples) -> Result<Self> {
        let (numbers, numbered) =
            (zeros(matrix.keys.len())?, zeros(matrix.keys.len().div_ceil(32))?);
        let (phrases, sums, cells, places, entries, cached, spans, scratch) = Default::default();
        Ok(Self {
            matrix,
            examples,
            numbers,
            numbered,
            phrases,
            sums,
            cells,
            places,
            entries,
            cached,
            spans,
            scratch,
        })
    }

    /// Turns to the class that has the rows `own`, and sums its phrases.
    pub fn count(&mut self, own: &[u32], run: &Run) -> Result<()> {
        for phrase in self.phrases.drain(..) {
            (self.numbers[phrase as usize], self.numbered[phrase as usize / 32]) = (0, 0);
        }
        self.cached = 0;
        self.spans.clear();
        self.sums.clear();
        self.cells.clear();
        self.places.clear();
        for (at, &row) in own.iter().enumerate() {
            check_now_and_then(at, run)?;
            let weight = self.examples.weights[row as usize].min(MAX_COUNT_WEIGHT);
            let span = self.expand(at, row, |_| u32::MAX);
            self.sums.resize(self.phrases.len(), Sums::default());
            for &(phrase, value) in &self.entries[span] {
                self.sums[phrase as usize].add(weight, value, self.matrix.norms[row as usize]);
            }
        }
        Ok(())
    }

    /// Where `entries` has the class's phrases in `row`, which is its training row number `at`. A
    /// phrase joins the class if it has its bit set in what `joining` returns for its 32 items.
    #[inline(always)]
    fn expand(&mut self, at: usize, row: u32, joining: impl Fn(usize) -> u32) -> Range<usize> {
        if at >= self.spans.len() {
            self.spans.resize(at + 1, 0..0);
        }
        if self.spans[at].end > 0 {
            return self.spans[at].start as usize..self.spans[at].end as usize;
        }
        let Self { numbers, numbered, phrases, places, entries, scratch, .. } = self;
        // No branch in these two loops depends on what they read, so their cache misses overlap.
        let mut found = 0;
        self.matrix.phrases(row as usize, |phrase, value| {
            if found == scratch.len() {
                scratch.push((0, 0.0));
            }
            scratch[found] = (phrase as u32, value);
            found += ((numbered[phrase / 32] | joining(phrase / 32)) >> (phrase % 32) & 1) as usize;
        });
        let mut count = phrases.len();
        phrases.resize(count + found, 0);
        for (phrase, _) in &mut scratch[..found] {
            let number = &mut numbers[*phrase as usize];
            let is_new = *number == 0;
            numbered[*phrase as usize / 32] |= 1 << (*phrase % 32);
            phrases[count] = *phrase;
            count += usize::from(is_new);
            *number = select_unpredictable(is_new, count as u32, *number);
            *phrase = *number - 1;
        }
        phrases.truncate(count);
        places.resize(count, 0);

        let start = self.cached;
        entries.truncate(start);
        for &(phrase, value) in &scratch[..found] {
            let place = &mut places[phrase as usize];
            match entries[start..].get_mut((*place as usize).wrapping_sub(start)) {
                Some(entry) if entry.0 == phrase => entry.1 += value,
                _ => {
                    *place = entries.len() as u32;
                    entries.push((phrase, value));
                }
            }
        }
        if entries.len() <= CACHED_ENTRIES {
            self.cached = entries.len();
            self.spans[at] = start as u32..entries.len() as u32;
        }
        start..entries.len()
    }

    /// Improves the `duals` of `class`, which begin with the `own` rows that were counted, and
    /// leaves the weights in `cells`. Returns the intercept.
    pub fn solve(
        &mut self,
        class: usize,
        own: usize,
        duals: &mut [Dual],
        statistics: &Statistics,
        passes: usize,
        run: &Run,
    ) -> Result<f32> {
        let (mut intercept, mut random) = (PRIOR_INTERCEPT, fastrand::Rng::with_seed(0));
        let mut active: Vec<u32> = (0..duals.len() as u32).collect();
        // Pass 0 only rebuilds the weights from the duals.
        for pass in 0..=passes {
            let mut kept = 0;
            for turn in 0..active.len() {
                check_now_and_then(turn, run)?;
                let at = active[turn] as usize;
                let (dual, sign) = (&mut duals[at], if at < own { 1.0 } else { -1.0 });
                let (mut step, mut needed) = (dual.value, true);
                if pass > 0 || step != 0.0 {
                    let span = self.expand(at, dual.row, |word| statistics.common[word]);
                    let Self { cells, phrases, sums, .. } = self;
                    cells.extend((cells.len()..phrases.len()).map(|at| {
                        let values = sums.get(at).map_or(0.0, |sums| sums.values);
                        Cell {
                            weight: 0.0,
                            variance: statistics.variance(phrases[at] as usize, class, values),
                        }
                    }));
                    let entries = &self.entries[span];
                    if pass > 0 {
                        let ridge = 0.5
                            / (statistics.cost * self.examples.weights[dual.row as usize])
                            + if at < own { 0.0 } else { LEFT_OUT_SQUARE };
                        let (score, square) = score_and_square(cells, entries);
                        // Copies of a text with and without the class share the target that suits them
                        // best. Pulling against each other, they would take hundreds of passes to find it.
                        let share = self.examples.contested_share(dual.row, class as Class);
                        let target = share.map_or(sign, |share| 2.0 * share - 1.0);
                        let gradient = sign * (intercept + score + dual.value * ridge - target);
                        let size =
                            sign * dual.value - gradient / (square + INTERCEPT_VARIANCE + ridge);
                        step = sign * size.max(0.0) - dual.value;
                        dual.value += step;
                        needed = size > 0.0 || gradient < SHRINKING_TOLERANCE || pass == 1;
                    }
                    if step != 0.0 {
                        intercept += step * INTERCEPT_VARIANCE;
                        for &(phrase, value) in entries {
                            let cell = &mut cells[phrase as usize];
                            cell.weight += cell.variance * (step * value);
                        }
                    }
                }
                active[kept] = at as u32;
                kept += usize::from(needed);
            }
            active.truncate(kept);
            random.shuffle(&mut active);
        }
        Ok(intercept)
    }
}

fn check_now_and_then(turn: usize, run: &Run) -> Result<()> {
    if turn % 64 == 63 { run.check() } else { Ok(()) }
}

/// A row's score, and its squared norm under the prior variances.
#[inline(always)]
fn score_and_square(cells: &[Cell], entries: &[(u32, f32)]) -> (f32, f32) {
    // Two pairs of sums, so that an addition need not wait for the one before it.
    let mut sums = [(0.0, 0.0); 2];
    let add = |(score, square): &mut (f32, f32), &(phrase, value): &(u32, f32)| {
        let cell = cells[phrase as usize];
        *score += cell.weight * value;
        *square += cell.variance * (value * value);
    };
    let (twos, rest) = entries.as_chunks::<2>();
    twos.iter().for_each(|two| sums.iter_mut().zip(two).for_each(|(sum, entry)| add(sum, entry)));
    rest.iter().for_each(|entry| add(&mut sums[0], entry));
    (sums[0].0 + sums[1].0, sums[0].1 + sums[1].1)
}
