//! Turning scores into probabilities, and fitting that to held-out rows.
//!
//! A class's score is a weighted sum of its SVM's score, its naive Bayes score and the log of its
//! share of the rows. With one label a text, the probabilities are
//!
//! ```text
//! p = (1 - e) * softmax(scores / temperature) + e / classes
//! ```
//!
//! The temperature and `e` depend on the *margin* of the text's best score over its mean score. `e`
//! is the probability that the scores say nothing about the text. It is never below the share of
//! random labels, and it rises as the product of the margin and the text's coverage falls.
//! With several labels, each probability is the logistic function of its score (Platt scaling).
//! High scores count less, because people leave out some of the labels that fit.

use std::array::from_fn;

use fearless_simd::{Level, dispatch};
use libm::logf;

use super::exp::exp;
use super::held_out::{Candidate, HeldOutRow};
use super::minimize::most_probable;
use super::table::Scored;
use super::trainer::Blend;
use crate::error::Result;
use crate::threads::Run;

/// The score of a class that no training row has.
pub const NEVER: f32 = -1e5;
/// The share of texts that are expected to belong to no class. A held-out row stands in for such a
/// text when its own class is taken away.
const OUTSIDERS: f32 = 0.04;
/// Up to this score, one of several labels has its score as its log odds.
const BEND: f32 = -1.0;
/// No label is predicted at a lower score than this.
pub const MIN_THRESHOLD: f32 = -4.0;

/// The prior variance of what one label's log odds need beyond the scores.
const LABEL_VARIANCE: f32 = 0.02;
/// Thresholds are chosen for micro F1 plus this share of macro F1.
const MACRO_SHARE: f32 = 0.5;

#[derive(Clone, Copy)]
pub struct Softmax {
    /// The share of labels that are random.
    pub noise: f32,
    /// The log of margin times coverage at which `e` is halfway, and the slope of its log odds.
    pub midpoint: f32,
    pub slope: f32,
    /// The temperature grows with this power of the margin.
    pub power: f32,
}

impl Softmax {
    fn temperature(self, margin: f32) -> f32 {
        exp(self.power * logf((1.0 + margin.max(0.0)) / 5.0))
    }

    /// The probability `e`. It stays below 1, so that the best score gets the highest probability.
    fn uninformed(self, evidence: f32) -> f32 {
        (self.noise
            + (1.0 - self.noise)
                * logistic(self.slope * (self.midpoint - logf(evidence.max(1e-6)))))
        .min(0.999)
    }
}

pub enum Calibration {
    OneLabel(Softmax),
    /// The slope of the log odds above [`BEND`], and the score above which each label is predicted.
    SeveralLabels {
        upper_slope: f32,
        thresholds: Vec<f32>,
    },
}

impl Calibration {
    /// Writes the probability of each class of one text to `probabilities`.
    pub fn apply(&self, scored: Scored, probabilities: &mut [f64]) {
        dispatch!(Level::new(), _ => self.apply_inlined(scored, probabilities));
    }

    #[inline(always)]
    fn apply_inlined(&self, Scored { scores, coverage }: Scored, probabilities: &mut [f64]) {
        let softmax = match *self {
            Self::OneLabel(softmax) => softmax,
            Self::SeveralLabels { upper_slope, .. } => {
                let cells = probabilities.iter_mut().zip(scores);
                return cells
                    .for_each(|(cell, &score)| *cell = logistic(bent(score, upper_slope)).into());
            }
        };
        let if_known = |score: f32, value: f32| if score > NEVER / 2.0 { value } else { 0.0 };
        let best = fold_lanes(scores, NEVER, |score| score, |a, b| if a > b { a } else { b });
        let count = fold_lanes(scores, 0.0, |score| if_known(score, 1.0), |a, b| a + b).max(1.0);
        let margin =
            best - fold_lanes(scores, 0.0, |score| if_known(score, score), |a, b| a + b) / count;
        let scale = softmax.temperature(margin).recip();
        probabilities
            .iter_mut()
            .zip(scores)
            .for_each(|(cell, score)| *cell = exp(scale * (score - best)).into());
        let uninformed = f64::from(softmax.uninformed(margin * coverage));
        let share = (1.0 - uninformed) / fold_lanes(probabilities, 0.0, |odds| odds, |a, b| a + b);
        let floor = uninformed / f64::from(count);
        for (cell, &score) in probabilities.iter_mut().zip(scores) {
            *cell = (*cell * share + floor) * f64::from(if_known(score, 1.0));
        }
    }
}

/// Folds the `mapped` values in eight lanes, so that the compiler may use vectors.
#[inline(always)]
fn fold_lanes<T: Copy>(
    values: &[T],
    start: T,
    mapped: impl Fn(T) -> T,
    join: impl Fn(T, T) -> T,
) -> T {
    let (eights, rest) = values.as_chunks::<8>();
    let lanes = eights
        .iter()
        .fold([start; 8], |lanes, eight| from_fn(|at| join(lanes[at], mapped(eight[at]))));
    lanes.into_iter().chain(rest.iter().map(|&value| mapped(value))).fold(start, join)
}

#[inline(always)]
fn logistic(log_odds: f32) -> f32 {
    (1.0 + exp(-log_odds)).recip()
}

/// The log odds of one of several labels.
#[inline(always)]
fn bent(score: f32, upper_slope: f32) -> f32 {
    score - (1.0 - upper_slope) * (score - BEND).max(0.0)
}

/// What held-out rows say about how to score and to calibrate.
pub struct Fitted {
    pub blend: Blend,
    /// What each class's score needs beyond the two models.
    pub biases: Vec<f32>,
    pub calibration: Calibration,
}

fn score(weights: [f32; 3], features: [f32; 3]) -> f32 {
    weights[0] * features[0] + weights[1] * features[1] + weights[2] * features[2]
}

/// The sum of `loss` over `rows`, each times its weight.
fn total_loss(
    rows: &[HeldOutRow],
    run: &Run,
    loss: impl Fn(&HeldOutRow) -> f32 + Sync,
) -> Result<f64> {
    let part = |rows: &[HeldOutRow]| {
        Ok(rows.iter().map(|row| f64::from(row.weight * loss(row))).sum::<f64>())
    };
    Ok(run.map(100 * rows.len() as u64, rows.chunks(256), part)?.iter().sum())
}

/// `outvoted` is the share of the training labels that copies of their texts contradict.
pub fn fit_one_label(
    rows: &[HeldOutRow],
    log_shares: &[f32],
    outvoted: f32,
    run: &Run,
) -> Result<Fitted> {
    let classes = log_shares.len() as f32;
    let least_noise = (outvoted * classes / (classes - 1.0).max(1.0)).min(0.99);
    let unpack = |[svm, bayes, share, noise, midpoint, slope, power]: [f32; 7]| {
        let noise = least_noise + (1.0 - least_noise) * logistic(noise);
        (
            [exp(svm), exp(bayes), share],
            Softmax { noise, midpoint, slope: exp(slope), power: logistic(power) },
        )
    };
    let loss = |point, outsiders: f32| {
        let (weights, softmax) = unpack(point);
        total_loss(rows, run, |row| {
            let scores =
                || row.candidates.iter().map(|candidate| score(weights, candidate.features));
            let (own, runner_up) =
                (scores().next().unwrap_or(0.0), scores().skip(1).fold(NEVER, f32::max));
            let (best, mean) = (own.max(runner_up), score(weights, row.means));
            let scale = softmax.temperature(best - mean).recip();
            let odds = |score: f32| exp(scale * (score - best));
            let sum: f32 = scores()
                .zip(&row.candidates)
                .map(|(score, candidate)| candidate.multiplicity * odds(score))
                .sum();
            let uninformed = softmax.uninformed((best - mean) * row.coverage);
            let mean_of_others = (classes * mean - own) / (classes - 1.0).max(1.0);
            -logf((1.0 - uninformed) * odds(own) / sum + uninformed / classes)
                - outsiders * logf(softmax.uninformed((runner_up - mean_of_others) * row.coverage))
        })
    };
    // A mean and a standard deviation for each number, which decide where few rows are held out.
    let prior =
        [(1.3, 0.7), (-0.3, 1.0), (0.0, 0.3), (-5.0, 2.0), (-1.0, 1.5), (1.2, 0.4), (-0.7, 1.0)];
    // Texts of no class shape only `e`: the scores must serve the texts that have one. With two
    // classes, a text of neither has no margin that a doubtful text lacks.
    let mut point = most_probable(prior, |point| loss(point, 0.0))?;
    let with_curve = |curve: [f32; 3]| {
        from_fn(|at| if (3..6).contains(&at) { curve[at - 3] } else { point[at] })
    };
    let outsiders = OUTSIDERS * (classes - 2.0).max(0.0) / classes;
    point = with_curve(most_probable([prior[3], prior[4], prior[5]], |curve| {
        loss(with_curve(curve), outsiders)
    })?);
    let (weights, softmax) = unpack(point);
    let biases = log_shares.iter().map(|share| weights[2] * share).collect();
    Ok(Fitted {
        blend: Blend { svm: weights[0], bayes: weights[1] },
        biases,
        calibration: Calibration::OneLabel(softmax),
    })
}

pub fn fit_several_labels(rows: &[HeldOutRow], log_shares: &[f32], run: &Run) -> Result<Fitted> {
    let unpack = |[svm, bayes, share, _, upper_slope]: [f32; 5]| {
        ([exp(svm), exp(bayes), share], logistic(upper_slope))
    };
    let prior = [(1.3, 0.7), (-2.0, 1.0), (0.0, 0.3), (0.5, 3.0), (0.0, 1.5)];
    let point = most_probable(prior, |point| {
        let (weights, upper_slope) = unpack(point);
        let loss = |candidate: &Candidate| {
            let odds = exp(bent(score(weights, candidate.features) + point[3], upper_slope));
            let part = if candidate.is_own { odds } else { 1.0 };
            -candidate.multiplicity * logf(part / (1.0 + odds))
        };
        total_loss(&rows[..rows.len().min(6000)], run, |row| row.candidates.iter().map(loss).sum())
    })?;
    let (weights, upper_slope) = unpack(point);

    // One step of Fisher scoring gives each label an offset of its own.
    let pairs = || {
        rows.iter()
            .flat_map(|row| row.candidates.iter().map(move |candidate| (row.weight, candidate)))
    };
    let mut steps = vec![(0.0, LABEL_VARIANCE.recip()); log_shares.len()];
    for (weight, candidate) in pairs() {
        let score = score(weights, candidate.features) + point[3];
        let (chance, rise) =
            (logistic(bent(score, upper_slope)), if score > BEND { upper_slope } else { 1.0 });
        let weight = weight * candidate.multiplicity * rise;
        let (slope, curvature) = &mut steps[usize::from(candidate.class)];
        *slope += weight * (f32::from(candidate.is_own) - chance);
        *curvature += weight * rise * chance * (1.0 - chance);
    }
    let offsets: Vec<f32> = steps
        .iter()
        .map(|(slope, curvature)| point[3] + (slope / curvature).clamp(-1.0, 1.0))
        .collect();
    let scored = pairs().map(|(weight, candidate)| {
        (
            weight,
            candidate,
            score(weights, candidate.features) + offsets[usize::from(candidate.class)],
        )
    });
    let thresholds = choose_thresholds(
        &scored
            .filter(|(_, candidate, score)| candidate.is_own || *score > MIN_THRESHOLD)
            .collect::<Vec<_>>(),
        log_shares,
    );
    let biases =
        log_shares.iter().zip(offsets).map(|(share, offset)| weights[2] * share + offset).collect();
    Ok(Fitted {
        blend: Blend { svm: weights[0], bayes: weights[1] },
        biases,
        calibration: Calibration::SeveralLabels { upper_slope, thresholds },
    })
}

/// The thresholds with the best sum of micro and macro F1 on these weighted and scored candidates.
/// They lie on a line over the labels' log shares, so that a label with few rows gets one too.
fn choose_thresholds(scored: &[(f32, &Candidate, f32)], log_shares: &[f32]) -> Vec<f32> {
    let own = || scored.iter().filter(|(_, candidate, _)| candidate.is_own);
    let usual = own().map(|(_, candidate, _)| candidate.features[2]).sum::<f32>()
        / own().count().max(1) as f32;
    let line = |(level, slope): (f32, f32)| -> Vec<f32> {
        log_shares
            .iter()
            .map(|share| (level + slope * (share - usual)).clamp(MIN_THRESHOLD, 0.0))
            .collect()
    };
    let merit = |thresholds: &[f32]| {
        // For each label, twice its right answers, and its answers plus its true rows.
        let mut counts = vec![(0.0f32, 0.0f32, false); thresholds.len()];
        for &(weight, candidate, score) in scored {
            let (given, own) = (score > thresholds[usize::from(candidate.class)], candidate.is_own);
            let (right, all, seen) = &mut counts[usize::from(candidate.class)];
            *right += 2.0 * weight * f32::from(given && own);
            *all += weight * (f32::from(given) + f32::from(own));
            *seen |= own;
        }
        let (right, all) =
            counts.iter().fold((0.0, 1e-9), |sums, count| (sums.0 + count.0, sums.1 + count.1));
        let by_label = || counts.iter().filter(|count| count.2).map(|count| count.0 / count.1);
        right / all + MACRO_SHARE * by_label().sum::<f32>() / by_label().count().max(1) as f32
    };
    // Of equally good lines, the one nearest to a probability of a third wins.
    let lines = (0..=15)
        .flat_map(|level| (0..4).map(move |slope| (-0.2 * level as f32, 0.1 * slope as f32)));
    let rated = lines.map(|(level, slope)| {
        (merit(&line((level, slope))) - 1e-3 * ((level + 0.7).abs() + slope), level, slope)
    });
    line(
        rated
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or((0.0, 0.0), |(_, level, slope)| (level, slope)),
    )
}
