//! Adding the n-gram model and the SVM up into one table, and pruning it.
//!
//! The table has an *item* for each column of the matrix, and one for each token, which holds the
//! sum over the phrases inside the token. The unit of pruning is one item's weights in one of the
//! [`svm`](super::svm)'s blocks of classes.
//!
//! A unit's *importance* is the sum of their squares times the item's expected number of uses,
//! which estimates the squared error in the scores if the unit is left out.

use std::sync::Mutex;

use super::matrix::{KnownToken, PhraseColumn, PhraseMatrix, TextRow};
use super::ngram_model::{NgramModel, VIEWS};
use super::phrase_table::{UNIT_BYTES, Unit, header, number, quantize};
use super::phrases::familiarity;
use super::svm::{BLOCK_CLASSES, PerClass, Problem, add};
use super::trainer::FEATURES;
use crate::class_models::zeros;
use crate::error::Result;
use crate::threads::{Run, lock};

/// A phrase of a common token is looked up only within tokens that training has not seen. It is
/// expected there this many times as often as in the training texts.
const USE_IN_NEW_TOKENS: f32 = 0.05;
/// A phrase seen `n` times is expected `n - DISCOUNT` times in as much new text.
const DISCOUNT: f32 = 0.7;
/// The candidates that a thread gathers before it hands them over.
const BATCH: usize = 1 << 16;

pub struct MergedModel {
    /// The bytes of a [`PhraseTable`](super::phrase_table::PhraseTable).
    pub table: Vec<u8>,
    /// The part of each class's score that depends on no phrase.
    pub intercepts: Vec<f32>,
    /// The familiarity that each training text would have, had it been left out.
    pub familiarities: Vec<f32>,
}

#[derive(Clone, Copy)]
struct RankedUnit {
    importance: f32,
    item: u32,
    unit: Unit,
}

/// The most important candidates so far. The outcome does not depend on the order of arrival.
struct Shortlist {
    candidates: Vec<RankedUnit>,
    capacity: usize,
    /// Candidates of this importance or less are known not to fit.
    threshold: f32,
}

impl Shortlist {
    /// Empties `batch` into the list, and returns the new threshold.
    fn take(&mut self, batch: &mut Vec<RankedUnit>) -> f32 {
        self.candidates.append(batch);
        if self.candidates.len() > 2 * self.capacity {
            self.trim();
        }
        self.threshold
    }

    fn trim(&mut self) {
        if self.candidates.len() > self.capacity {
            // The inverted bits of a positive float sort in descending order.
            let key = |candidate: &RankedUnit| !candidate.importance.to_bits();
            let first_out = self.candidates.select_nth_unstable_by_key(self.capacity, key).1;
            self.threshold = self.threshold.max(first_out.importance.next_down());
            self.candidates.retain(|candidate| candidate.importance > self.threshold);
        }
    }

    /// The candidates that fit into the table with their headers, in the order of their items.
    fn finish(mut self, items: usize, negligible: f64) -> Result<Vec<RankedUnit>> {
        self.trim();
        let mut kept = self.candidates;
        kept.sort_unstable_by_key(|c| (!c.importance.to_bits(), c.item, number(&c.unit)));
        kept.truncate(self.capacity);
        let mut wanted =
            (1.0 - negligible) * kept.iter().map(|c| f64::from(c.importance)).sum::<f64>();
        let (mut has_header, mut units) = (zeros::<bool>(items)?, 0);
        let fits = |candidate: &&RankedUnit| {
            units +=
                2 - usize::from(std::mem::replace(&mut has_header[candidate.item as usize], true));
            let needed = wanted > 0.0;
            wanted -= f64::from(candidate.importance);
            needed && units <= self.capacity
        };
        kept.truncate(kept.iter().take_while(fits).count());
        kept.sort_unstable_by_key(|candidate| (candidate.item, number(&candidate.unit)));
        Ok(kept)
    }
}

/// See [`Trainer::finish`](super::trainer::Trainer::finish). The examples of `problem` must be the
/// rows of `matrix`, in order.
pub fn merge_and_prune(
    matrix: &PhraseMatrix,
    ngrams: &NgramModel,
    problem: &Problem,
    classes: usize,
    feature_weights: &[f32; FEATURES],
    (max_bytes, negligible): (usize, f64),
    run: &Run,
) -> Result<MergedModel> {
    let (view_weights, &[svm_weight]) = feature_weights.as_chunks::<VIEWS>() else {
        unreachable!("the SVM's margin is the one feature after the savings")
    };
    let mut tokens: Vec<_> = matrix.tokens.iter().collect();
    tokens.sort_unstable_by_key(|&(key, token)| (!token.occurrences, key));
    let uses = expected_uses(matrix)?;
    // The row and the value of the one entry of each private column.
    let mut owners: Vec<(u32, f32)> = zeros(matrix.columns.len() - matrix.shared_columns)?;
    for (index, row) in matrix.rows.iter().enumerate() {
        for entry in row.shared_and_private().1 {
            owners[entry.column as usize - matrix.shared_columns] = (index as u32, entry.value);
        }
    }

    let capacity = max_bytes / UNIT_BYTES;
    let shortlist = Mutex::new(Shortlist { candidates: Vec::new(), capacity, threshold: 0.0 });
    let blocks = 0..classes.div_ceil(BLOCK_CLASSES);
    let intercepts = run.map(20 * matrix.nnz() * blocks.len() as u64, blocks, |block| {
        let svm = problem.solve(block, run)?;
        let combine = |column: usize| {
            let mut weights = [0.0; BLOCK_CLASSES];
            if let Some(private) = column.checked_sub(matrix.shared_columns) {
                let (row, value) = owners[private];
                add(
                    &mut weights,
                    &problem.private_weights(&svm, column, row as usize, value),
                    svm_weight,
                );
            } else {
                add(&mut weights, svm.weights(column), svm_weight);
            }
            for saving in ngrams.savings_in_block(column, block) {
                let views = ngrams.summaries[column].views.iter();
                let by_view = view_weights[usize::from(matrix.columns[column].kind)];
                let factor: f32 = views.zip(by_view).map(|(view, weight)| view * weight).sum();
                weights[usize::from(saving.class) % BLOCK_CLASSES] += factor * saving.nats;
            }
            weights
        };
        let shared: Vec<PerClass> = (0..matrix.shared_columns).map(combine).collect();
        let of_column =
            |column: usize| shared.get(column).copied().unwrap_or_else(|| combine(column));
        let of_token = |token: &KnownToken| {
            let mut sum = [0.0; BLOCK_CLASSES];
            matrix.columns_of(token).for_each(|column| add(&mut sum, &of_column(column), 1.0));
            (sum, token.occurrences as f32 - DISCOUNT)
        };
        let columns = uses.iter().enumerate().map(|(column, &uses)| (of_column(column), uses));
        let items = tokens.iter().map(|(_, token)| of_token(token)).chain(columns);

        let mut batch = Vec::new();
        let mut threshold = lock(&shortlist).threshold;
        for (item, (mut weights, uses)) in items.enumerate() {
            // The lanes after the last class are not classes.
            weights[(classes - block * BLOCK_CLASSES).min(BLOCK_CLASSES)..].fill(0.0);
            let importance = uses * weights.iter().map(|weight| weight * weight).sum::<f32>();
            if importance > threshold {
                batch.push(RankedUnit {
                    importance,
                    item: item as u32,
                    unit: quantize(block, &weights),
                });
            }
            if item % BATCH == BATCH - 1 {
                run.check()?;
                threshold = lock(&shortlist).take(&mut batch);
            }
        }
        lock(&shortlist).take(&mut batch);
        Ok(svm.intercepts.map(|intercept| svm_weight * intercept))
    })?;

    let shortlist = shortlist.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    let kept = shortlist.finish(tokens.len() + matrix.columns.len(), negligible)?;
    let (table, in_table) = write_table(matrix, &tokens, &kept)?;
    Ok(MergedModel {
        table,
        intercepts: intercepts.as_flattened()[..classes].to_vec(),
        familiarities: left_out_familiarities(matrix, &tokens, &in_table, run)?,
    })
}

#[derive(Clone, Copy, Default)]
struct Occurrences {
    inside: f32,
    total: f32,
}

/// How often each column occurs inside those of `tokens` that occur more than once, and how often
/// it occurs in all. Outside known tokens, only one occurrence a text is counted.
fn occurrences<'a>(
    matrix: &PhraseMatrix,
    tokens: impl Iterator<Item = &'a KnownToken>,
) -> Result<Vec<Occurrences>> {
    let mut counts: Vec<Occurrences> = zeros(matrix.columns.len())?;
    for token in matrix.tokens.values() {
        matrix
            .columns_of(token)
            .for_each(|column| counts[column].total += token.occurrences as f32);
    }
    for token in tokens.filter(|token| token.occurrences > 1) {
        matrix
            .columns_of(token)
            .for_each(|column| counts[column].inside += token.occurrences as f32);
    }
    for (count, column) in counts.iter_mut().zip(&matrix.columns) {
        count.total = count.total.max(count.inside).max(column.texts as f32);
    }
    Ok(counts)
}

/// How often each column will be looked up in as much new text as there is training text.
fn expected_uses(matrix: &PhraseMatrix) -> Result<Vec<f32>> {
    let uses =
        |Occurrences { inside, total }| (total - inside - DISCOUNT).max(USE_IN_NEW_TOKENS * total);
    Ok(occurrences(matrix, matrix.tokens.values())?.into_iter().map(uses).collect())
}

/// The table's bytes, and whether it has each item.
fn write_table(
    matrix: &PhraseMatrix,
    tokens: &[(&u64, &KnownToken)],
    kept: &[RankedUnit],
) -> Result<(Vec<u8>, Vec<bool>)> {
    let (mut table, mut in_table) = (Vec::new(), zeros(tokens.len() + matrix.columns.len())?);
    let of_column = |at: usize| familiarity(matrix.columns[at].kind, matrix.columns[at].texts);
    for blocks in kept.chunk_by(|a, b| a.item == b.item) {
        let item = blocks[0].item as usize;
        in_table[item] = true;
        table.extend(if let Some(&(&key, token)) = tokens.get(item) {
            header(
                key,
                blocks.len(),
                matrix.columns_of(token).map(of_column).fold(0.0, |a, b| a + b),
            )
        } else {
            let column = item - tokens.len();
            header(matrix.columns[column].key, blocks.len(), of_column(column))
        });
        table.extend(blocks.iter().flat_map(|block| block.unit));
    }
    Ok((table, in_table))
}

/// See [`MergedModel::familiarities`]. Pruning lowers them, as it does those of new texts.
fn left_out_familiarities(
    matrix: &PhraseMatrix,
    tokens: &[(&u64, &KnownToken)],
    in_table: &[bool],
    run: &Run,
) -> Result<Vec<f32>> {
    let kept_tokens = tokens.iter().zip(in_table).filter(|&(_, &kept)| kept);
    let counts = occurrences(matrix, kept_tokens.map(|(&(_, token), _)| token))?;
    let of_column = |at: usize| {
        let PhraseColumn { kind, texts, .. } = matrix.columns[at];
        // A pruned phrase still counts wherever it is inside a token that the table has.
        let reached =
            if in_table[tokens.len() + at] { 1.0 } else { counts[at].inside / counts[at].total };
        familiarity(kind, texts - 1) * reached
    };
    let by_column: Vec<f32> = (0..matrix.shared_columns).map(of_column).collect();
    let of_row = |row: &TextRow| {
        let entries = row.shared_and_private().0.iter();
        let sum: f32 = entries.map(|entry| entry.value * by_column[entry.column as usize]).sum();
        Ok(sum * row.size.norm / row.size.weighted_bytes)
    };
    run.map(2 * matrix.nnz(), matrix.rows.iter(), of_row)
}
