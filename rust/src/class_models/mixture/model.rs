//! A trained mixture, from texts to probabilities.

use super::calibration::{Calibration, MIN_THRESHOLD};
use super::lists::Lists;
use super::matrix::tasks;
use super::ranking::highest;
use super::table::{Scorer, Table};
use crate::class_models::{Class, total_bytes, zeros};
use crate::error::Result;
use crate::threads::Run;

pub struct Mixture {
    pub table: Table,
    /// The part of each class's score that depends on no phrase.
    pub biases: Vec<f32>,
    pub calibration: Calibration,
}

/// Which of a text's classes are wanted.
#[derive(Clone, Copy)]
pub enum Choice {
    /// The likeliest class, without its probability.
    Best,
    Top(usize),
    /// The labels whose scores exceed their thresholds.
    AboveThresholds,
}

impl Mixture {
    fn cost_ns(&self, texts: &[&[u8]]) -> u64 {
        (total_bytes(texts) + 20 * texts.len() as u64)
            * (15 + self.biases.len().min(1000) as u64 / 8)
    }

    /// A row for each text, with each class's score or, if `calibrated`, its probability.
    pub fn rows(&self, texts: &[&[u8]], calibrated: bool, run: &Run) -> Result<Vec<f64>> {
        let classes = self.biases.len();
        let mut cells = zeros(texts.len() * classes)?;
        let mut rest = &mut cells[..];
        let parts = tasks(texts)
            .into_iter()
            .map(|texts| (texts, rest.split_off_mut(..texts.len() * classes).unwrap_or_default()));
        run.for_each(self.cost_ns(texts), parts, |(texts, rows)| {
            let mut scorer = Scorer::new(&self.table);
            for (text, row) in texts.iter().zip(rows.chunks_mut(classes)) {
                let scores = scorer.scores(text, &self.biases, run)?;
                let probability = calibrated.then(|| self.calibration.probability(scores));
                for (cell, &score) in row.iter_mut().zip(scores) {
                    *cell =
                        probability.as_ref().map_or(score.into(), |probability| probability(score));
                }
            }
            Ok(())
        })?;
        Ok(cells)
    }

    /// For each text, the chosen classes with their probabilities, the likeliest first.
    pub fn choose(
        &self,
        texts: &[&[u8]],
        choice: Choice,
        run: &Run,
    ) -> Result<Vec<Lists<(Class, f64)>>> {
        run.map(self.cost_ns(texts), tasks(texts).into_iter(), |texts| {
            let (mut scorer, mut lists) = (Scorer::new(&self.table), Lists::default());
            let (mut best, mut chosen) = (Vec::new(), Vec::new());
            for text in texts {
                let scores = scorer.scores(text, &self.biases, run)?;
                match (choice, &self.calibration) {
                    (Choice::Top(count), _) => highest(scores, count, f32::MIN, &mut best),
                    (Choice::AboveThresholds, Calibration::SeveralLabels(thresholds)) => {
                        highest(scores, scores.len(), MIN_THRESHOLD, &mut best);
                        best.retain(|&(class, score)| score > thresholds[usize::from(class)]);
                    }
                    _ => highest(scores, 1, f32::MIN, &mut best),
                }
                let probability =
                    (!matches!(choice, Choice::Best)).then(|| self.calibration.probability(scores));
                chosen.clear();
                chosen.extend(best.iter().map(|&(class, score)| {
                    (class, probability.as_ref().map_or(0.0, |of| of(score)))
                }));
                lists.push(&chosen)?;
            }
            Ok(lists)
        })
    }
}
