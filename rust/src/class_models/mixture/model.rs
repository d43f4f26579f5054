//! A trained mixture, from texts to probabilities.

use super::calibration::{Calibration, MIN_THRESHOLD};
use super::lists::Lists;
use super::matrix::tasks;
use super::ranking::highest;
use super::table::{Scored, Scorer, Table};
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
            let mut scorer = Scorer::new(&self.table, &self.biases);
            for (text, row) in texts.iter().zip(rows.chunks_mut(classes)) {
                let scored = scorer.score(text, run)?;
                if calibrated {
                    self.calibration.apply(scored, row);
                } else {
                    row.iter_mut()
                        .zip(scored.scores)
                        .for_each(|(cell, &score)| *cell = score.into());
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
            let (mut scorer, mut lists) =
                (Scorer::new(&self.table, &self.biases), Lists::default());
            let (mut best, mut chosen) = (Vec::new(), Vec::new());
            let mut probabilities = vec![0.0; self.biases.len()];
            for text in texts {
                let scored @ Scored { scores, .. } = scorer.score(text, run)?;
                match (choice, &self.calibration) {
                    (Choice::Top(count), _) => highest(scores, count, f32::MIN, &mut best),
                    (Choice::AboveThresholds, Calibration::SeveralLabels { thresholds, .. }) => {
                        highest(scores, scores.len(), MIN_THRESHOLD, &mut best);
                        best.retain(|&(class, score)| score > thresholds[usize::from(class)]);
                    }
                    _ => highest(scores, 1, f32::MIN, &mut best),
                }
                if !matches!(choice, Choice::Best) {
                    self.calibration.apply(scored, &mut probabilities);
                }
                chosen.clear();
                chosen.extend(
                    best.iter().map(|&(class, _)| (class, probabilities[usize::from(class)])),
                );
                lists.push(&chosen)?;
            }
            Ok(lists)
        })
    }
}
