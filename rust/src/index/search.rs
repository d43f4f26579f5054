//! One query's search: which documents each round measures, and when the rounds end.
//!
//! The constants were chosen on the corpora of `benches/index.py`, to find at least 0.99 of the ten
//! nearest on each while measuring few pairs.

use super::features::DOCUMENT_FEATURES;
use super::ranking::{Margin, Ranking};
use super::savings::Savings;
use super::{Index, LANES};
use crate::error::Result;
use crate::metric::Metric;
use crate::nearest::Nearest;
use crate::references::References;
use crate::threads::Run;

/// The first round measures the documents that share most n-grams with the query. It adds a sample
/// for the regression's sake: the outliers, and then evenly spaced documents.
const FIRST_MOST_SHARED: usize = 32;
const FIRST_SAMPLE: usize = 16;
const _: () = assert!(DOCUMENT_FEATURES <= FIRST_SAMPLE, "each feature may have an outlier");

/// The search never ends on a regression that rests on fewer pairs than this.
const MIN_MEASURED: usize = 96;

/// The neighbours that a search misses are mostly the furthest that it looks for. So it looks for at
/// least this many, even if `k` is smaller.
const MIN_K: usize = 10;

/// The margin for lengths in bytes. DEFLATE's header moves a short pair by several bytes.
const BYTES_MARGIN: Margin = Margin { deviations: 2.85, extra_error: 0.5 };

/// The margin for a query in which one byte in four or more is not ASCII. UTF-8 uses a range of
/// bytes about evenly, so chance runs of equal code lengths now and then shorten a header by much.
const NON_ASCII_MARGIN: Margin = Margin { extra_error: 1.0, ..BYTES_MARGIN };

/// The margin at levels 1 to 3, which give no block sizes. One regression then has to serve every
/// kind of block.
const ANY_BLOCK_MARGIN: Margin = Margin { extra_error: 1.2, ..BYTES_MARGIN };

/// The margin for lengths in bits. Without a header's noise the errors are smaller, but a few of
/// them lie more standard deviations out.
const BITS_MARGIN: Margin = Margin { deviations: 3.2, extra_error: 3.0 };

/// CDM and CLM favour very short texts, which the regression fits worse. They widen the margin by
/// this factor.
const SUM_METRIC_FACTOR: f32 = 1.2;

/// A neighbour that is found after more than 64 other documents shows that the ranking is poor. Each
/// doubling of that number adds this many standard deviations to the margin.
const LATE_FIND_WIDENING: f32 = 0.1;
const LATE_FIND: usize = 64;

/// The more documents lie within the margin, the more lie just beyond it. Each doubling of the
/// number measured past 256, or past 1/16 of the corpus, adds this many standard deviations.
const CROWD_WIDENING: f32 = 0.15;
const CROWD: usize = 256;
const CROWD_ONE_IN: usize = 16;

impl Index {
    /// Whether a search would measure so many documents that it may as well measure all.
    pub fn is_needless(&self, k: usize, candidates: Option<usize>) -> bool {
        candidates.unwrap_or(3 * MIN_MEASURED + 2 * k).max(k + FIRST_SAMPLE + 1) >= self.len
    }

    /// The `k` nearest of the documents that the search measures, with their ties. If `candidates`
    /// is given, the search measures that many; a number that fits in the first round is picked by
    /// shared n-grams alone. Check [`Index::is_needless`] first.
    pub fn search(
        &self,
        references: &References,
        query: &[u8],
        (k, excluded): (usize, Option<u32>),
        candidates: Option<usize>,
        run: &Run,
    ) -> Result<Nearest> {
        let metric = references.metric();
        let mut prepared = references.query(query, run)?;
        let shared = self.grams.shared(query, self.blocks.len() * LANES, run)?;
        let mut ranking = Ranking::new(self, shared, prepared.own_length(), metric);
        if let Some(excluded) = excluded {
            ranking.pick(excluded);
        }
        let mut base_margin = match query.iter().filter(|byte| !byte.is_ascii()).count() {
            _ if references.counts_bits() => BITS_MARGIN,
            _ if !self.has_block_sizes => ANY_BLOCK_MARGIN,
            others if 4 * others >= query.len() => NON_ASCII_MARGIN,
            _ => BYTES_MARGIN,
        };
        if candidates.is_some() {
            base_margin.deviations = f32::INFINITY;
        }
        let budget = candidates.unwrap_or(self.len).max(k);
        let min_measured = candidates.unwrap_or(MIN_MEASURED);
        let mut nearest = Nearest::with_ties(k);
        // This list holds each of the nearest as its negated similarity and its *turn*, which is its
        // place in the order of picking.
        let mut most_similar = Nearest::new(k.max(MIN_K));
        // `last_find` is the latest turn at which one of the nearest was found.
        let (mut measured, mut last_find, mut is_small_round) = (0, 0, false);
        let mut round = self.first_round(&mut ranking, k, budget);
        while !round.is_empty() {
            let turns = longest_first(references, &round);
            let documents: Vec<_> = turns.iter().map(|&turn| round[turn as usize]).collect();
            let mut lengths = Vec::with_capacity(round.len());
            references.measure(&mut *prepared, &documents, run, |_, some| lengths.extend(some))?;
            for ((document, lengths), turn) in documents.into_iter().zip(lengths).zip(turns) {
                nearest.offer(metric.distance(lengths), document);
                let savings = Savings::of_pair(references, query, document, &lengths, run)?;
                most_similar
                    .offer(-ranking.learn(document, lengths, savings), measured as u32 + turn);
            }
            let best = most_similar.sorted();
            last_find = best.iter().fold(last_find, |last, &(_, turn)| last.max(turn as usize));
            let found_neighbour = last_find >= measured;
            measured += round.len();
            // A small round with no new neighbour barely moves the regression, so the search ends.
            if measured >= budget || (is_small_round && !found_neighbour) {
                break;
            }
            let margin = self.margin(base_margin, metric, measured, last_find);
            // A round at most doubles the number measured, so that the regression is refitted in time.
            let most = measured.next_multiple_of(LANES).min(budget - measured);
            let least = min_measured.saturating_sub(measured).min(most);
            round = ranking.pick_likeliest(-best[best.len() - 1].0, margin, least..=most);
            is_small_round = least == 0 && round.len() <= measured / 4;
        }
        Ok(nearest)
    }

    fn first_round(&self, ranking: &mut Ranking, k: usize, budget: usize) -> Vec<u32> {
        let size = (FIRST_MOST_SHARED.max(k) + FIRST_SAMPLE).min(budget);
        let spaced = FIRST_SAMPLE - self.outliers.len();
        let spaced = (0..spaced).map(|place| (place * self.len / spaced) as u32);
        // The sample serves the regression, which is not used if this round is the last.
        let sample = self.outliers.iter().copied().chain(spaced).filter(|_| size < budget);
        let mut round: Vec<_> = sample.filter(|&document| ranking.pick(document)).collect();
        round.extend(ranking.pick_most_shared(size - round.len()));
        round
    }

    /// The margin for the next round. It widens where the ranking has proved hard to trust.
    fn margin(&self, base: Margin, metric: Metric, measured: usize, last_find: usize) -> Margin {
        let factor = if let Metric::Ncd = metric { 1.0 } else { SUM_METRIC_FACTOR };
        let widening = LATE_FIND_WIDENING * doublings(LATE_FIND, last_find)
            + CROWD_WIDENING * doublings(CROWD.min(self.len.div_ceil(CROWD_ONE_IN)), measured);
        Margin { deviations: base.deviations * factor + widening, ..base }
    }
}

/// The places in `round`, from that of the longest document. The kernel is quickest in that order.
fn longest_first(references: &References, round: &[u32]) -> Vec<u32> {
    let key = |(place, &document): (u64, &u32)| {
        let length = u32::try_from(references.texts()[document as usize].len()).unwrap_or(u32::MAX);
        u64::from(!length) << 32 | place
    };
    let mut keys: Vec<_> = (0..).zip(round).map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u32).collect()
}

/// The base-2 logarithm of `to / from`, or 0 if that is negative. It is interpolated between powers
/// of two, because the library's logarithm may round differently on another platform.
fn doublings(from: usize, to: usize) -> f32 {
    let whole = (to / from).max(1).ilog2();
    whole as f32 + (to as f32 / (from << whole) as f32 - 1.0).max(0.0)
}
