//! Training all classes on some of the rows.
//!
//! A class's SVM needs only the other rows that lie within its margin, and in a corpus of many
//! classes those are few. So two steps alternate, each on any number of threads with the same
//! result: the rows are scored to find the classes that wrongly claim them (hard negative mining),
//! and each class is trained on its own rows and on those.

use std::sync::Mutex;

use super::examples::Examples;
use super::lists::Lists;
use super::matrix::Matrix;
use super::pruning::{Weight, records};
use super::ranking::highest;
use super::statistics::{PhraseSummary, Statistics};
use super::svm::{Cell, Dual, Workspace};
use super::table::Records;
use crate::class_models::{Class, zeros};
use crate::error::Result;
use crate::threads::{Run, lock};

/// A phrase in this many texts may get a weight in a class that lacks it. In a large corpus the
/// number is one for each [`ROWS_PER_COMMON_TEXT`] rows.
const COMMON_TEXTS: f32 = 20.0;
const ROWS_PER_COMMON_TEXT: f32 = 5000.0;
/// The most weights that all classes keep before they are merged into a table.
const MAX_WEIGHTS: f32 = 20e6;
/// A phrase of a common token is looked up only within tokens that training has not seen. It is
/// expected there this many times as often as in the training texts.
const USE_IN_NEW_TOKENS: f32 = 0.05;
/// An item seen `n` times is expected `n - DISCOUNT` times in as much new text.
const DISCOUNT: f32 = 0.7;

/// How much each of the two models counts in a score.
#[derive(Clone, Copy)]
pub struct Blend {
    pub svm: f32,
    pub bayes: f32,
}

/// Weights that score the rows of the matrix.
pub struct Trained {
    pub records: Records,
    /// Where the record of each item is, or `u32::MAX`.
    positions: Vec<u32>,
    pub intercepts: Vec<f32>,
}

impl Trained {
    /// The score of a row under each class. `buffer` comes from [`Records::zero_scores`].
    pub fn scores<'a>(&self, matrix: &Matrix, row: u32, buffer: &'a mut [f32]) -> &'a mut [f32] {
        let (entries, scale) = (&matrix.rows[row as usize], matrix.norms[row as usize].recip());
        let mut found: Vec<_> = entries
            .iter()
            .map(|entry| (self.positions[entry.item()], entry.value() * scale))
            .collect();
        found.retain(|&(at, _)| at != u32::MAX);
        buffer[..self.intercepts.len()].copy_from_slice(&self.intercepts);
        self.records.add(&mut found, buffer);
        &mut buffer[..self.intercepts.len()]
    }
}

pub struct Trainer<'a> {
    matrix: &'a Matrix,
    examples: &'a Examples<'a>,
    rows: Vec<u32>,
    pub by_class: Lists<u32>,
    statistics: Statistics<'a>,
    /// For each class, the rows that its SVM rests on or is about to be trained on.
    pub duals: Vec<Vec<Dual>>,
    workspaces: Mutex<Vec<Workspace<'a>>>,
}

impl<'a> Trainer<'a> {
    /// Counts the phrases of `rows`, which are not none. No class has an SVM yet.
    pub fn new(
        matrix: &'a Matrix,
        examples: &'a Examples<'a>,
        rows: Vec<u32>,
        run: &Run,
    ) -> Result<Self> {
        let by_class = examples.by_class(&rows)?;
        let (statistics, duals) =
            (Statistics::new(matrix, examples, &rows, &by_class)?, vec![vec![]; examples.classes]);
        let mut trainer = Self {
            matrix,
            examples,
            rows,
            by_class,
            statistics,
            duals,
            workspaces: Mutex::default(),
        };
        // The sums of a few classes at a time wait in memory, to be added in order.
        let lists: Vec<&[u32]> = trainer.by_class.iter().collect();
        for lists in lists.chunks(8.max(lists.len() / 16)) {
            let counted = run.map(trainer.cost_ns() / 16, lists.iter(), |rows| {
                trainer.with_workspace(|workspace| {
                    workspace.count(rows, &[], &[], run)?;
                    Ok((workspace.phrases.clone(), workspace.sums.clone()))
                })
            })?;
            counted.iter().for_each(|(phrases, sums)| trainer.statistics.add_class(phrases, sums));
        }
        trainer.statistics.finish(examples.weight(trainer.by_class.items()));
        Ok(trainer)
    }

    fn cost_ns(&self) -> u64 {
        50 * self.matrix.rows.items().len() as u64
    }

    fn with_workspace<T>(&self, job: impl FnOnce(&mut Workspace<'a>) -> Result<T>) -> Result<T> {
        let spare = lock(&self.workspaces).pop();
        let mut workspace = spare.map_or_else(|| Workspace::new(self.matrix, self.examples), Ok)?;
        let result = job(&mut workspace);
        lock(&self.workspaces).push(workspace);
        result
    }

    /// Gives each row to its own classes, and to the `count` others that `model` scores highest
    /// within the SVM's margin.
    pub fn mine_negatives(&mut self, model: &Trained, count: usize, run: &Run) -> Result<()> {
        let found = run.map(self.cost_ns(), self.rows.chunks(256), |rows| {
            let (mut buffer, mut best, mut found) =
                (model.records.zero_scores(), Vec::new(), Lists::default());
            for &row in rows {
                let scores = model.scores(self.matrix, row, &mut buffer);
                let labels = &self.examples.labels[row as usize];
                labels.iter().for_each(|&class| scores[usize::from(class)] = f32::MIN);
                highest(scores, count + labels.len().saturating_sub(1), -1.0, &mut best);
                found.push(&best.iter().map(|&(class, _)| class).collect::<Vec<_>>())?;
            }
            Ok(found)
        })?;
        let rows = found.iter().flat_map(Lists::iter).zip(&self.rows);
        let pairs =
            rows.flat_map(|(classes, &row)| classes.iter().map(move |&class| (class.into(), row)));
        let negatives = Lists::group(self.examples.classes, pairs)?;
        drop(found);
        run.for_each(self.cost_ns(), self.duals.iter_mut().enumerate(), |(class, duals)| {
            // The sign of a dual tells the class's own rows from the others, until it is zero.
            let (own, others) = duals.iter().partition(|dual| dual.value > 0.0);
            let with = |mut duals: Vec<Dual>, rows: &[u32]| {
                duals.extend(rows.iter().map(|&row| Dual { row, value: 0.0 }));
                duals.sort_by_key(|dual| dual.row);
                duals.dedup_by_key(|dual| dual.row);
                duals
            };
            *duals = [with(own, &self.by_class[class]), with(others, &negatives[class])].concat();
            Ok(())
        })
    }

    /// Makes `passes` over each class's rows, and returns the blended weights. An SVM needs
    /// [`Trainer::mine_negatives`] first. The run advances by `progress` in all.
    pub fn train(
        &mut self,
        passes: usize,
        blend: Blend,
        max_bytes: usize,
        progress: u64,
        run: &Run,
    ) -> Result<Trained> {
        let (mut duals, statistics) = (std::mem::take(&mut self.duals), &self.statistics);
        let share = |class: usize| (self.by_class[class].len() as f32).sqrt();
        let per_share = MAX_WEIGHTS / (0..duals.len()).map(share).sum::<f32>();
        let least = COMMON_TEXTS.max(self.rows.len() as f32 / ROWS_PER_COMMON_TEXT);
        let is_common =
            |bits: u32, phrase: &PhraseSummary| 2 * bits + u32::from(phrase.texts >= least);
        let common: Vec<u32> = statistics
            .phrases
            .chunks(32)
            .map(|phrases| phrases.iter().rfold(0, is_common))
            .collect();

        let solved = run.map(self.cost_ns(), duals.iter_mut().enumerate(), |(class, duals)| {
            self.with_workspace(|workspace| {
                let own = &self.by_class[class];
                workspace.count(own, duals.get(own.len()..).unwrap_or_default(), &common, run)?;
                let (mut cells, mut intercept) = (zeros::<Cell>(workspace.phrases.len())?, 0.0);
                if blend.svm > 0.0 {
                    for ((cell, &phrase), sums) in
                        cells.iter_mut().zip(&workspace.phrases).zip(&workspace.sums)
                    {
                        cell.variance = statistics.variance(phrase as usize, class, sums.values);
                    }
                    intercept =
                        blend.svm * workspace.solve(own.len(), duals, &mut cells, passes, run)?;
                    duals.retain(|dual| dual.value != 0.0);
                    duals.shrink_to_fit();
                }
                let mut weights = Vec::with_capacity(cells.len());
                for ((cell, &phrase), sums) in
                    cells.iter().zip(&workspace.phrases).zip(&workspace.sums)
                {
                    let bayes = if blend.bayes > 0.0 {
                        statistics.bayes_weight(phrase as usize, class, sums.values)
                    } else {
                        0.0
                    };
                    let weight = blend.svm * cell.weight + blend.bayes * bayes;
                    if weight != 0.0 {
                        weights.push((
                            statistics.phrases[phrase as usize].texts * weight * weight,
                            phrase,
                            weight,
                        ));
                    }
                }
                let most = (per_share * share(class)) as usize;
                if weights.len() > most {
                    let rank = |&(importance, phrase, _): &(f32, u32, f32)| {
                        (!importance.to_bits(), phrase)
                    };
                    let first_out = rank(weights.clone().select_nth_unstable_by_key(most, rank).1);
                    weights.retain(|weight| rank(weight) < first_out);
                }
                run.advance(progress * own.len() as u64 / self.by_class.items().len() as u64);
                let weights = weights
                    .iter()
                    .map(|&(_, phrase, weight)| (phrase, Weight::new(class as Class, weight)));
                Ok((intercept, weights.collect::<Box<[_]>>()))
            })
        })?;
        self.duals = duals;
        let intercepts = solved.iter().map(|&(intercept, _)| intercept).collect();
        let pairs = solved
            .iter()
            .flat_map(|(_, weights)| weights)
            .map(|&(phrase, weight)| (phrase as usize, weight));
        let weights = Lists::group(self.matrix.keys.len(), pairs)?;
        drop(solved);
        let (records, positions) =
            records(self.matrix, &weights, &self.uses()?, self.examples.classes, max_bytes, run)?;
        Ok(Trained { records, positions, intercepts })
    }

    /// How often each item will be looked up in as much new text as there is training text.
    fn uses(&self) -> Result<Vec<f32>> {
        let mut uses: Vec<f32> = zeros(self.matrix.keys.len())?;
        self.matrix.rows.items().iter().for_each(|entry| uses[entry.item()] += 1.0);
        for (uses, phrase) in uses.iter_mut().zip(&self.statistics.phrases) {
            *uses = (*uses - DISCOUNT).max(USE_IN_NEW_TOKENS * phrase.texts);
        }
        Ok(uses)
    }
}
