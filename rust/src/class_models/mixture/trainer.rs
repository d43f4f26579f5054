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
use super::pruning::{Weight, importance, records};
use super::ranking::highest;
use super::statistics::Statistics;
use super::svm::{Dual, Workspace};
use super::table::Table;
use crate::class_models::{Class, zeros};
use crate::error::Result;
use crate::threads::{Run, lock};

/// A model may have this many weights before they are merged, and then this many bytes, for each
/// entry of the matrix. A small matrix counts as [`LEAST_ENTRIES`].
const WEIGHTS_PER_ENTRY: f32 = 3.0;
const BYTES_PER_ENTRY: f32 = 10.0;
const LEAST_ENTRIES: usize = 3_000_000;
/// The most weights before they are merged, which bounds the memory of a large fit.
const MAX_WEIGHTS: f32 = 24e6;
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

/// The result of one round of training.
pub struct Trained {
    pub table: Table,
    /// Where the record of each item is, or `u32::MAX`.
    positions: Vec<u32>,
    pub intercepts: Vec<f32>,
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
                    workspace.count(rows, run)?;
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
            let (mut buffer, mut entries) = (model.table.records.zero_scores(), Vec::new());
            let (mut best, mut found) = (Vec::new(), Lists::default());
            for &row in rows {
                let scale = self.matrix.norms[row as usize].recip();
                entries.clear();
                entries.extend(
                    self.matrix.rows[row as usize]
                        .iter()
                        .map(|entry| (model.positions[entry.item()], entry.value() * scale)),
                );
                entries.retain(|&(at, _)| at != u32::MAX);
                buffer[..model.intercepts.len()].copy_from_slice(&model.intercepts);
                model.table.records.add(&mut entries, &mut buffer);
                let scores = &mut buffer[..model.intercepts.len()];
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
        let entries = self.matrix.rows.items().len().max(LEAST_ENTRIES) as f32;
        let max_bytes = max_bytes.min((BYTES_PER_ENTRY * entries) as usize);
        let per_share = (WEIGHTS_PER_ENTRY * entries).min(MAX_WEIGHTS)
            / (0..duals.len()).map(share).sum::<f32>();
        let solved = run.map(self.cost_ns(), duals.iter_mut().enumerate(), |(class, duals)| {
            self.with_workspace(|workspace| {
                let own = &self.by_class[class];
                workspace.count(own, run)?;
                let mut intercept = 0.0;
                if blend.svm > 0.0 {
                    intercept = blend.svm
                        * workspace.solve(class, own.len(), duals, statistics, passes, run)?;
                    duals.retain(|dual| dual.value != 0.0);
                    duals.shrink_to_fit();
                }
                let mut weights = Vec::with_capacity(workspace.phrases.len());
                for (at, &phrase) in workspace.phrases.iter().enumerate() {
                    let mut weight =
                        workspace.cells.get(at).map_or(0.0, |cell| blend.svm * cell.weight);
                    if let Some(sums) = workspace.sums.get(at).filter(|_| blend.bayes > 0.0) {
                        weight += blend.bayes
                            * statistics.bayes_weight(phrase as usize, class, sums.values);
                    }
                    if weight != 0.0 {
                        let texts = statistics.phrases[phrase as usize].texts;
                        weights.push((importance(texts, weight), phrase, weight));
                    }
                }
                let most = (per_share * share(class)) as usize;
                if weights.len() > most {
                    weights.select_nth_unstable_by_key(most, |&(importance, phrase, _)| {
                        (!importance.to_bits(), phrase)
                    });
                    weights.truncate(most);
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
        Ok(Trained { table: Table::new(records, self.matrix.weighting)?, positions, intercepts })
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
