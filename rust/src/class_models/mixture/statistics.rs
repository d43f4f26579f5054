//! Naive Bayes, and the SVM's prior: what the counts of all classes say about each phrase.
//!
//! A class that has a phrase `n` times, rescaled as if the class had written all texts, gives it the
//! *log-likelihood ratio* `ln(1 + n / concentration)` over a class that lacks it. Those are the nats
//! that the class's code saves on the phrase. The naive Bayes weight is that ratio times the
//! phrase's information gain.
//!
//! The prior variance of an SVM weight is higher for a rare phrase, as under TF-IDF, and for one
//! whose frequency in the class differs from that in the rest, as in NBSVM (Wang and Manning 2012).

use libm::{logf, powf};

use super::examples::Examples;
use super::lists::Lists;
use super::matrix::{Matrix, crowding};
use super::phrases::{KINDS, bayes_weight, prior_variance};
use crate::class_models::zeros;
use crate::error::Result;

/// The concentrations are estimated from about this many entries of the matrix.
const SAMPLE_ENTRIES: usize = 3_000_000;
/// The concentration of a kind of phrase is drawn toward that of all kinds by this many phrases,
/// and toward 1 by this many rows.
const POOLED_PHRASES: f32 = 200.0;
const PRIOR_ROWS: f32 = 300.0;
/// The SVM's `C` at a concentration of 1. It is lower where phrases say less about the class.
const COST: f32 = 2.0;
/// A phrase may get a weight in a class that lacks it if its texts number this many times the
/// square root of all texts. Rarer ones would take most of the time, and change few scores.
const COMMON_SCALE: f32 = 0.15;
/// A weight's prior variance grows by these shares for the log ratio between its class and the
/// rest, and for the square of that. The ratio is in units of the log of the number of classes.
const VARIANCE_PER_RATIO: f32 = 2.0;
const VARIANCE_PER_SQUARE: f32 = 7.0;

/// Weighted sums over the texts that hold one phrase.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    texts: f32,
    pub values: f32,
    squares: f32,
    /// The values before they were divided by their texts' norms.
    occurrences: f32,
}

impl Sums {
    #[inline(always)]
    pub fn add(&mut self, weight: f32, value: f32, norm: f32) {
        self.texts += weight;
        self.values += weight * value;
        self.squares += weight * value * value;
        self.occurrences += weight * value * norm;
    }
}

#[derive(Clone, Copy, Default)]
pub struct PhraseSummary {
    pub texts: f32,
    /// The sum of its values in all classes.
    values: f32,
    variance: f32,
    /// The factor of its log-likelihood ratios in the naive Bayes score.
    gain: f32,
}

pub struct Statistics<'a> {
    matrix: &'a Matrix,
    pub phrases: Vec<PhraseSummary>,
    /// The weight of the SVM's loss against that of its prior.
    pub cost: f32,
    /// A bit for each phrase that may get a weight in a class that lacks it.
    pub common: Vec<u32>,
    log_classes: f32,
    /// The sum of all values in each class, and in all classes.
    class_values: Vec<f32>,
    all_values: f32,
    /// By kind, the number of phrases in all texts over the kind's concentration.
    scales: [f32; KINDS],
    /// While classes are being added, each phrase's sums, and its ratios weighted by its values.
    totals: Vec<(Sums, f32)>,
}

impl<'a> Statistics<'a> {
    /// Statistics of no class yet. `by_class` lists the `rows` of each.
    pub fn new(
        matrix: &'a Matrix,
        examples: &Examples,
        rows: &[u32],
        by_class: &Lists<u32>,
    ) -> Result<Self> {
        // The concentration is that of a Dirichlet prior. It follows from how much more often than
        // by chance the first two texts that hold a phrase share a label.
        let mut first_rows: Vec<u32> = zeros(matrix.keys.len())?;
        let (mut agreements, mut trials, mut phrases) = ([0.0f32; KINDS], [0.0f32; KINDS], 0usize);
        let sample = &rows[..rows
            .len()
            .min(1 + SAMPLE_ENTRIES * matrix.rows.len() / (1 + matrix.rows.items().len()))];
        for &row in sample {
            let labels = &examples.labels[row as usize];
            matrix.phrases(row as usize, |phrase, _| {
                phrases += 1;
                let first = &mut first_rows[phrase];
                if *first == 0 {
                    *first = row + 1;
                } else if *first != row + 1 && *first != u32::MAX {
                    let others = &examples.labels[std::mem::replace(first, u32::MAX) as usize - 1];
                    let kind = usize::from(matrix.kinds[phrase]);
                    trials[kind] += labels.len() as f32;
                    agreements[kind] +=
                        labels.iter().filter(|class| others.contains(class)).count() as f32;
                }
            });
        }
        let pairs: f32 =
            by_class.iter().map(|rows| (rows.len() * rows.len().saturating_sub(1)) as f32).sum();
        let chance = pairs / ((rows.len() - 1).max(1) * by_class.items().len()) as f32;
        let pooled =
            (agreements.iter().sum::<f32>() + 1.0 + chance) / (trials.iter().sum::<f32>() + 2.0);
        let all_phrases = phrases as f32 / sample.len() as f32 * examples.weight(by_class.items());
        let concentration = |agreement: f32| {
            let estimate = ((1.0 - agreement) / (agreement - chance).max(1e-3)).clamp(0.2, 30.0);
            powf(estimate, rows.len() as f32 / (rows.len() as f32 + PRIOR_ROWS))
        };
        // Each of very many classes has few rows, which the prior would otherwise overrule.
        let cost = COST / concentration(pooled) * crowding(examples.classes).sqrt();
        let scales = std::array::from_fn(|kind| {
            let agreement =
                (agreements[kind] + POOLED_PHRASES * pooled) / (trials[kind] + POOLED_PHRASES);
            all_phrases / concentration(agreement)
        });
        let totals = zeros(matrix.keys.len())?;
        Ok(Self {
            matrix,
            phrases: vec![],
            common: vec![],
            class_values: vec![],
            all_values: 0.0,
            log_classes: logf(examples.classes as f32 + 1.0),
            cost,
            scales,
            totals,
        })
    }

    /// Adds the next class, given the `sums` of its `phrases`.
    pub fn add_class(&mut self, phrases: &[u32], sums: &[Sums]) {
        let values = sums.iter().map(|sums| f64::from(sums.values)).sum::<f64>() as f32;
        self.class_values.push(values.max(1e-9));
        self.all_values += values.max(1e-9);
        for (&phrase, own) in phrases.iter().zip(sums) {
            let ratio = logf(self.ratio(phrase as usize, own.values, values));
            let (all, ratios) = &mut self.totals[phrase as usize];
            all.texts += own.texts;
            all.values += own.values;
            all.squares += own.squares;
            all.occurrences += own.occurrences;
            *ratios += own.values * ratio;
        }
    }

    /// Sums up, once classes whose rows weigh `texts` in all have been added.
    pub fn finish(&mut self, texts: f32) {
        let (totals, mut squared_norms, mut margins) =
            (std::mem::take(&mut self.totals), 1e-9, 1e-9);

        let summarize = |(phrase, &(sums, ratios)): (usize, &(Sums, f32))| {
            if sums.values <= 0.0 {
                return PhraseSummary::default();
            }
            // The repeats of a phrase within one text are not independent evidence.
            let burstiness = (sums.occurrences / sums.texts).max(1.0);
            let idf = 1.0 + logf((texts + 1.0) / (sums.texts + 1.0)).max(0.0);
            let kind = self.matrix.kinds[phrase];
            let variance = prior_variance(kind) * idf / burstiness;
            let usual = logf(self.ratio(phrase, sums.values, self.all_values));
            let information = (ratios / sums.values - usual).max(0.0);
            let gain = bayes_weight(kind) * information / burstiness.sqrt();
            squared_norms += f64::from(variance * sums.squares);

            margins += f64::from(gain * sums.values * information);
            PhraseSummary { texts: sums.texts, values: sums.values, variance, gain }
        };
        self.phrases = totals.iter().enumerate().map(summarize).collect();
        // The average text gets the squared norm 1. Naive Bayes is scaled so that the weight that
        // calibration gives it varies little between corpora.
        let factor = (texts / (margins as f32).max(1e-3 * texts)).sqrt();
        for phrase in &mut self.phrases {
            phrase.variance *= texts / squared_norms as f32;
            phrase.gain *= factor;
        }
        let is_common = |bits: u32, phrase: &PhraseSummary| {
            2 * bits + u32::from(phrase.texts >= COMMON_SCALE * texts.sqrt())
        };
        self.common =
            self.phrases.chunks(32).map(|phrases| phrases.iter().rfold(0, is_common)).collect();
    }

    /// The likelihood ratio of a phrase that has the sum `values` in texts whose sum is `all`.
    #[inline(always)]
    fn ratio(&self, phrase: usize, values: f32, all: f32) -> f32 {
        1.0 + values / all * self.scales[usize::from(self.matrix.kinds[phrase])]
    }

    /// The naive Bayes weight of a phrase in a class where it has the sum `values`.
    #[inline(always)]
    pub fn bayes_weight(&self, phrase: usize, class: usize, values: f32) -> f32 {
        self.phrases[phrase].gain * logf(self.ratio(phrase, values, self.class_values[class]))
    }

    /// The prior variance of the SVM's weight of such a phrase.
    #[inline(always)]
    pub fn variance(&self, phrase: usize, class: usize, values: f32) -> f32 {
        let (summary, own) = (self.phrases[phrase], self.class_values[class]);
        let rest = self.ratio(
            phrase,
            (summary.values - values).max(0.0),
            (self.all_values - own).max(1e-3 * own),
        );
        let ratio = logf(self.ratio(phrase, values, own) / rest).abs() / self.log_classes;
        summary.variance * (1.0 + ratio * (VARIANCE_PER_RATIO + VARIANCE_PER_SQUARE * ratio))
    }
}
