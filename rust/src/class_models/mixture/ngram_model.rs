//! An n-gram model of each class: multinomial naive Bayes over phrases, read as code lengths.
//!
//! For each kind of phrase, a class gives a phrase the probability
//!
//! ```text
//! p = (n + BACKGROUND * share) / total
//! ```
//!
//! up to a factor common to all classes. `n` is the class's count of the phrase, `total` its count
//! of all phrases of the kind, and `share` its part of all classes' totals. A class that has seen
//! the phrase thus codes it in `ln(1 + n / (BACKGROUND * share))` fewer nats than one that has not.
//! That is its *saving*, and only the few classes that have seen a phrase need be visited.
//!
//! A count is a sum of matrix entries, rescaled so that the average entry counts as one.

use super::Example;
use super::matrix::PhraseMatrix;
use super::phrases::PHRASE_KINDS;
use super::svm::BLOCK_CLASSES;
use crate::class_models::{Class, out_of_memory, zeros};
use crate::error::Result;
use crate::threads::Run;

/// A text's savings are summed three times. Each sum is a *view*, and weights a phrase by one
/// measure of how well it tells classes apart:
///
/// 1. its Gini impurity, which is the probability that two of its occurrences differ in class;
/// 2. its purity, which is the probability that they agree;
/// 3. its information gain, which is the nats that it saves on average in coding the class.
pub const VIEWS: usize = 3;

/// The pseudo-count of each phrase, which is divided among the classes by their size.
const BACKGROUND: f32 = 1.0;
/// The impurity of a phrase in this many texts counts half. Impurity may get a negative weight, and
/// discounting rare phrases keeps a text with several labels from being scored against them.
const COMMON_TEXTS: f32 = 10.0;
/// The purity of a phrase with this count counts half.
const RARE_COUNT: f32 = 0.3;

#[derive(Clone, Copy, Default)]
pub struct Saving {
    pub class: Class,
    /// While the model is being built, this holds the count from which the saving is computed.
    pub nats: f32,
}

/// What the counts say about one phrase.
#[derive(Clone, Copy, Default)]
pub struct PhraseSummary {
    /// The total weight of the examples that hold the phrase.
    pub texts: f32,
    /// The phrase's weight in each view.
    pub views: [f32; VIEWS],
    /// The saving of a class that uses the phrase as often as all classes together do.
    pub usual_saving: f32,
    /// Where the phrase's savings end in the list of all savings.
    end: u32,
}

pub struct NgramModel {
    pub summaries: Vec<PhraseSummary>,
    savings: Vec<Saving>,
}

impl NgramModel {
    /// Counts the phrases of `examples`, which are some of the rows of `matrix`.
    pub fn new(
        matrix: &PhraseMatrix,
        examples: &[Example],
        classes: usize,
        run: &Run,
    ) -> Result<Self> {
        let mut summaries: Vec<PhraseSummary> = zeros(matrix.columns.len())?;
        let mut by_class = examples.to_vec();
        by_class.sort_by_key(|example| example.class);

        // Each class is counted in a dense array, of which the part in use is then set aside.
        let mut counts: Vec<(f32, f32)> = zeros(matrix.columns.len())?;
        let (mut touched, mut listed) = (Vec::new(), Vec::new());
        let (mut totals, mut occurrences) =
            (vec![[0.0f64; PHRASE_KINDS]; classes], [0.0f64; PHRASE_KINDS]);
        for own in by_class.chunk_by(|a, b| a.class == b.class) {
            for example in own {
                run.check()?;
                for entry in &matrix.rows[example.row].entries {
                    let (count, texts) = &mut counts[entry.column as usize];
                    if *texts == 0.0 {
                        touched.push(entry.column);
                    }
                    *texts += example.weight;
                    *count += example.weight * entry.value;
                }
            }
            let class = own[0].class;
            listed.try_reserve(touched.len()).map_err(out_of_memory)?;
            for column in touched.drain(..) {
                let (count, texts) = std::mem::take(&mut counts[column as usize]);
                let kind = usize::from(matrix.columns[column as usize].kind);
                totals[usize::from(class)][kind] += f64::from(count);
                occurrences[kind] += f64::from(texts);
                summaries[column as usize].texts += texts;
                summaries[column as usize].end += 1;
                listed.push((column, Saving { class, nats: count }));
            }
        }
        drop(counts);

        // A counting sort by column. Each `end` begins at its list's start and grows to its end.
        u32::try_from(listed.len()).map_err(out_of_memory)?;
        let mut start = 0;
        for summary in &mut summaries {
            start += std::mem::replace(&mut summary.end, start);
        }
        let mut savings: Vec<Saving> = zeros(listed.len())?;
        for (column, count) in listed {
            let end = &mut summaries[column as usize].end;
            savings[*end as usize] = count;
            *end += 1;
        }

        // These factors turn a count into occurrences, as if the class, or all, had written all
        // texts.
        let factors = |totals: &[f64; PHRASE_KINDS]| -> [f32; PHRASE_KINDS] {
            std::array::from_fn(|kind| (occurrences[kind] / totals[kind].max(1e-30)) as f32)
        };
        let of_all = factors(&std::array::from_fn(|kind| totals.iter().map(|own| own[kind]).sum()));
        let of_class: Vec<_> = totals.iter().map(factors).collect();
        let mut start = 0;
        for (index, (summary, column)) in summaries.iter_mut().zip(&matrix.columns).enumerate() {
            if index % 4096 == 0 {
                run.check()?;
            }
            let list = &mut savings
                [std::mem::replace(&mut start, summary.end) as usize..summary.end as usize];
            let kind = usize::from(column.kind);
            let sum: f32 = list.iter().map(|count| count.nats).sum();
            if sum <= 0.0 {
                continue;
            }
            let (mut purity, mut saved) = (0.0, 0.0);
            for saving in list.iter_mut() {
                let share = saving.nats / sum;
                saving.nats = (1.0
                    + saving.nats * of_class[usize::from(saving.class)][kind] / BACKGROUND)
                    .ln();
                purity += share * share;
                saved += share * saving.nats;
            }
            let seen = sum * of_all[kind];
            summary.usual_saving = (1.0 + seen / BACKGROUND).ln();
            let information = (saved - summary.usual_saving).max(0.0);
            if list.len() == classes {
                // A saving that every class has decides nothing, and would only fill the table.
                let least = list.iter().map(|saving| saving.nats).fold(f32::MAX, f32::min);
                list.iter_mut().for_each(|saving| saving.nats -= least);
                summary.usual_saving -= least;
            }
            let damping = column.burstiness().sqrt().recip();
            let impurity = (1.0 - purity) * summary.texts / (summary.texts + COMMON_TEXTS);
            summary.views = [impurity, purity * seen / (seen + RARE_COUNT), information]
                .map(|view| view * damping);
        }
        Ok(Self { summaries, savings })
    }

    /// The savings of the classes that have seen a phrase, in the order of the classes.
    #[inline]
    pub fn savings(&self, column: usize) -> &[Saving] {
        let start = column.checked_sub(1).map_or(0, |before| self.summaries[before].end);
        &self.savings[start as usize..self.summaries[column].end as usize]
    }

    /// Those of a phrase's savings that belong to one block of [`BLOCK_CLASSES`] classes.
    #[inline]
    pub fn savings_in_block(&self, column: usize, block: usize) -> impl Iterator<Item = &Saving> {
        let (savings, block_of) =
            (self.savings(column), |s: &Saving| usize::from(s.class) / BLOCK_CLASSES);
        let rest = &savings[savings.partition_point(|saving| block_of(saving) < block)..];
        rest.iter().take_while(move |saving| block_of(saving) == block)
    }
}
