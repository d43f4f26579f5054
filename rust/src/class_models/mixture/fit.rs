//! The whole of training: fit without some rows, calibrate on them, and go on with them added.

use libm::logf;

use super::calibration::{Calibration, Fitted, NEVER, fit_one_label, fit_several_labels};
use super::examples::Examples;
use super::held_out::{folds, record};
use super::matrix::Matrix;
use super::model::Mixture;
use super::ranking::highest;
use super::table::Scorer;
use super::trainer::{Blend, Trained, Trainer};
use crate::error::Result;
use crate::threads::Run;

/// The run advances by this much in all.
pub const PROGRESS: u64 = 1 << 32;
/// The most bytes of a table, unless the caller asks for less.
pub const FULL_BYTES: usize = 140_000_000;
/// In each round, the wrong classes that a row is given to: first by naive Bayes, then by the SVM.
/// The last round follows calibration. Few classes all fit into the first round, and a long text
/// leaves little doubt about which classes claim it.
const NEGATIVES: &[usize] = &[6, 8, 8];
const NEGATIVES_IF_FEW_CLASSES: &[usize] = &[6, 8];
const NEGATIVES_IF_LONG: &[usize] = &[4, 5];
const LONG_TEXT_BYTES: f32 = 1000.0;
/// The passes over a class's rows in each round. Accuracy stops rising long before convergence.
const PASSES: usize = 2;
/// The most rows of a fold. With several labels, each needs some rows for its calibration.
const HELD_OUT_ROWS: usize = 6000;
const HELD_OUT_ROWS_IF_SEVERAL: usize = 20_000;

const SVM: Blend = Blend { svm: 1.0, bayes: 0.0 };
const BAYES: Blend = Blend { svm: 0.0, bayes: 1.0 };

pub struct Options {
    pub several_labels: bool,
    /// The log of the factor by which each class's odds are multiplied.
    pub log_factors: Vec<f32>,
    pub max_bytes: usize,
}

/// A mixture and, if it is pruned to less than the full size, the share of held-out rows whose first
/// choice the pruning made wrong, less those that it made right.
pub fn fit(examples: &Examples, options: &Options, run: &Run) -> Result<(Mixture, Option<f32>)> {
    let matrix = Matrix::new(&examples.texts, examples.classes, run)?;
    let all: Vec<u32> = (0..examples.texts.len() as u32).collect();
    let by_class = examples.by_class(&all)?;
    let sizes: Vec<f32> =
        by_class.iter().take(examples.classes).map(|rows| examples.weight(rows)).collect();
    let total = examples.weight(&all);
    let log_shares: Vec<f32> =
        sizes.iter().map(|size| logf((size + 0.5) / (total + 1.0))).collect();
    drop(by_class);

    let folds = folds(
        &matrix,
        examples,
        if options.several_labels { HELD_OUT_ROWS_IF_SEVERAL } else { HELD_OUT_ROWS },
    );
    let negatives = if matrix.weighting.text_bytes > LONG_TEXT_BYTES {
        NEGATIVES_IF_LONG
    } else if examples.classes <= NEGATIVES[0] + 1 {
        NEGATIVES_IF_FEW_CLASSES
    } else {
        NEGATIVES
    };
    let rounds = negatives.len() - 1;
    let step = PROGRESS / (folds.len().max(1) * rounds + 2) as u64;
    run.advance(step);
    let (mut held, mut last) = (Vec::new(), None);
    // If no row can be held out, the SVM that finds the last negatives is trained on all.
    for fold in folds.iter().map(Vec::as_slice).chain(folds.is_empty().then_some(&[][..])) {
        drop(last.take());
        let rest = all.iter().copied().filter(|row| fold.binary_search(row).is_err());
        let mut trainer = Trainer::new(&matrix, examples, rest.collect(), run)?;
        let bayes = trainer.train(0, BAYES, FULL_BYTES, 0, run)?;
        trainer.mine_negatives(&bayes, negatives[0], run)?;
        let mut svm = trainer.train(PASSES, SVM, options.max_bytes, step, run)?;
        for &count in &negatives[1..rounds] {
            trainer.mine_negatives(&svm, count, run)?;
            drop(svm);
            svm = trainer.train(PASSES, SVM, options.max_bytes, step, run)?;
        }
        // A row whose one class was held out entirely says nothing about the final model.
        let is_known = |row: &u32| {
            examples.labels[*row as usize]
                .iter()
                .all(|&class| !trainer.by_class[class.into()].is_empty())
        };
        let judged: Vec<u32> =
            fold.iter().copied().filter(|row| options.several_labels || is_known(row)).collect();
        held.extend(record(examples, &judged, [&svm, &bayes], &log_shares, run)?);
        last = Some((trainer, svm, judged));
    }
    let Some((mut trainer, svm, judged)) = last else { unreachable!("one fold is always trained") };

    let Fitted { blend, mut biases, calibration } = if options.several_labels {
        fit_several_labels(&held, &log_shares, run)?
    } else {
        fit_one_label(&held, &log_shares, examples.outvoted as f32, run)?
    };
    let mut pruning_cost = None;
    if options.max_bytes < FULL_BYTES && !judged.is_empty() {
        let mut right = |max_bytes: usize| -> Result<f32> {
            trainer.mine_negatives(&svm, 0, run)?;
            share_right(
                examples,
                &judged,
                &trainer.train(0, blend, max_bytes, 0, run)?,
                &biases,
                run,
            )
        };
        pruning_cost = Some(right(FULL_BYTES)? - right(options.max_bytes)?);
    }

    let duals = std::mem::take(&mut trainer.duals);
    drop((trainer, held));
    let mut trainer = Trainer::new(&matrix, examples, all, run)?;
    trainer.duals = duals;
    trainer.mine_negatives(&svm, negatives[rounds], run)?;
    drop(svm);
    let Trained { table, intercepts, .. } =
        trainer.train(PASSES, blend, options.max_bytes, step, run)?;

    // One label a text leaves the common level of the scores free, and it is kept near zero.
    let level = match calibration {
        Calibration::OneLabel(_) => options.log_factors.iter().sum::<f32>() / sizes.len() as f32,
        Calibration::SeveralLabels { .. } => 0.0,
    };
    for (class, bias) in biases.iter_mut().enumerate() {
        *bias = if sizes[class] > 0.0 {
            *bias + intercepts[class] + options.log_factors[class] - level
        } else {
            NEVER
        };
    }
    Ok((Mixture { table, biases, calibration }, pruning_cost))
}

/// The share of `rows` whose likeliest class is one of their own.
fn share_right(
    examples: &Examples,
    rows: &[u32],
    model: &Trained,
    biases: &[f32],
    run: &Run,
) -> Result<f32> {
    let biases: Vec<f32> =
        biases.iter().zip(&model.intercepts).map(|(bias, intercept)| bias + intercept).collect();
    let (mut scorer, mut best, mut right) = (Scorer::new(&model.table, &biases), Vec::new(), 0);
    for &row in rows {
        highest(scorer.score(examples.texts[row as usize], run)?.scores, 1, f32::MIN, &mut best);
        right +=
            best.iter().filter(|(class, _)| examples.labels[row as usize].contains(class)).count();
    }
    Ok(right as f32 / rows.len() as f32)
}
