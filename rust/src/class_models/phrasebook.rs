//! A code of phrases for each class, all in one table: the code lengths that the mixture weighs.
//!
//! For each kind of phrase, a class gives a phrase the probability
//!
//! ```text
//! p = (n + BACKGROUND * share) / total
//! ```
//!
//! up to a factor common to all classes. `n` is the class's count of the phrase, `total` its count
//! of all phrases of the kind, and `share` its part of all classes' totals. A class that has seen the
//! phrase thus codes it in `ln(1 + n / (BACKGROUND * share))` fewer nats than one that has not, and
//! only the few classes that have seen a phrase need be visited.
//!
//! A text pays for a phrase once, however often it repeats it. Those savings are summed in several
//! [`VIEWS`], which stress the phrases that tell classes apart, that repeat, or that come early.

use rustc_hash::FxHashMap;

use super::fold::fold;
use super::phrase::{self, KINDS, Phrase};
use super::table::{Key, Queue, Shard, Table, Tally};
use super::{Class, total_bytes, zeros};
use crate::error::Result;
use crate::threads::Run;

/// Three measures of how well a phrase tells classes apart, times four of its place in the text: in
/// the very first words, in the title, later, and how often. No view is negative.
pub const VIEWS: usize = 12;
pub const FEATURES: usize = KINDS * VIEWS;

/// Imagined sightings of each phrase, dealt to the classes by their size.
const BACKGROUND: f32 = 2.0;

/// The distances into a text, in bytes, at which the stress on its title and on its very first
/// words has fallen to half.
const TITLE: f32 = 60.0;
const FIRST_WORDS: f32 = 8.0;

/// A longer text is read in pieces, which bounds the memory for its distinct phrases.
const PIECE: usize = 64 << 10;
/// The bytes of training text that are cut into phrases at once.
const BATCH: usize = 256 << 10;
/// Phrases looked up together.
const BLOCK: usize = 64;

/// A weight for each kind and view.
pub type Weights = [[f32; VIEWS]; KINDS];

/// What one kind of phrase adds up to.
#[derive(Clone)]
struct Totals {
    phrases: u64,
    /// The sum of the counts, by class.
    counts: Vec<u64>,
}

pub struct Phrasebook {
    table: Table,
    totals: Vec<Totals>,
    /// By kind: what turns a count into sightings, and for each class into `n / (BACKGROUND * share)`.
    scales: Vec<(f32, Vec<f32>)>,
    classes: usize,
}

/// A phrase of a query that some class has seen.
struct Match<'a> {
    phrase: &'a Phrase,
    views: [f32; VIEWS],
    tallies: &'a [Tally],
    savings: &'a [f32],
}

impl Match<'_> {
    /// Adds the weighted saving to each class's score.
    #[inline]
    fn credit(&self, weights: &Weights, scores: &mut [f64]) {
        let weights = &weights[usize::from(self.phrase.kind)];
        let weight: f32 = weights.iter().zip(self.views).map(|(weight, view)| weight * view).sum();
        for (tally, saving) in self.tallies.iter().zip(self.savings) {
            scores[usize::from(tally.class)] += f64::from(weight * saving);
        }
    }
}

impl Phrasebook {
    pub fn new(classes: usize) -> Self {
        Self {
            table: Table::default(),
            totals: vec![Totals { phrases: 0, counts: vec![0; classes] }; KINDS],
            scales: Vec::new(),
            classes,
        }
    }

    /// Counts `texts`, or with `forget` takes back texts that were counted. After an error the model
    /// is half updated, and must be dropped.
    pub fn learn(
        &mut self,
        texts: &[&[u8]],
        labels: &[Class],
        forget: bool,
        run: &Run,
    ) -> Result<()> {
        let sign: i32 = if forget { -1 } else { 1 };
        let mut queue = Queue::new(&mut self.table, run, |shard: &mut Shard, (key, class, by)| {
            let tally = shard.tally(key, class)?;
            tally.count = tally.count.saturating_add_signed(by);
            Ok(())
        });
        let mut pieces = texts.iter().zip(labels).flat_map(|(text, &class)| {
            text.chunks(PIECE).enumerate().map(move |(index, piece)| (piece, index, class))
        });
        loop {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(piece) = (bytes < BATCH).then(|| pieces.next()).flatten() {
                bytes += piece.0.len();
                batch.push(piece);
            }
            if batch.is_empty() {
                break;
            }
            let cut = run.map(100 * bytes as u64, batch.iter(), |&(piece, index, _)| {
                let weigh = |phrase: Phrase| (phrase.key, phrase.kind, count(&phrase, piece.len()));
                Ok(phrases(piece, index, run)?.into_iter().map(weigh).collect::<Vec<_>>())
            })?;
            for (phrases, &(.., class)) in cut.into_iter().zip(&batch) {
                for (key, kind, count) in phrases {
                    let totals = &mut self.totals[usize::from(kind)];
                    totals.phrases = totals.phrases.saturating_add_signed(sign.into());
                    let total = &mut totals.counts[usize::from(class)];
                    *total = total.saturating_add_signed((sign * count).into());
                    queue.push(shard_of(key), (key, class, sign * count))?;
                }
            }
        }
        queue.flush()?;

        let scale = |totals: &Totals| {
            let sightings = totals.phrases as f32;
            let by_class = |&total: &u64| sightings / (BACKGROUND * total.max(1) as f32);
            let all = totals.counts.iter().sum::<u64>().max(1) as f32;
            (sightings / all, totals.counts.iter().map(by_class).collect())
        };
        self.scales = self.totals.iter().map(scale).collect();
        Ok(())
    }

    /// The nats saved, by text, class, kind and view.
    pub fn features(&self, texts: &[&[u8]], run: &Run) -> Result<Vec<f32>> {
        self.by_text(texts, FEATURES, run, |found, row: &mut [f32]| {
            let (row, kind) = (row.as_chunks_mut::<VIEWS>().0, usize::from(found.phrase.kind));
            for (tally, saving) in found.tallies.iter().zip(found.savings) {
                let sums = &mut row[usize::from(tally.class) * KINDS + kind];
                *sums = std::array::from_fn(|view| sums[view] + found.views[view] * saving);
            }
        })
    }

    /// The weighted sum of those features, by text and class.
    pub fn scores(&self, texts: &[&[u8]], weights: &Weights, run: &Run) -> Result<Vec<f64>> {
        self.by_text(texts, 1, run, |found, row| found.credit(weights, row))
    }

    /// One text's scores by byte and class: each phrase's part is spread over its occurrences.
    pub fn byte_scores(&self, text: &[u8], weights: &Weights, run: &Run) -> Result<Vec<f64>> {
        let mut scores: Vec<f64> = zeros(text.len() * self.classes)?;
        let rows = scores.chunks_mut(PIECE * self.classes);
        for (index, (piece, rows)) in text.chunks(PIECE).zip(rows).enumerate() {
            // The spaces that folding puts around a piece stand for its first and last byte.
            let mut places: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
            phrase::occurrences(&fold(b" ", piece, run)?, |key, _, _, span| {
                places.entry(key).or_default().extend(span.map(|at| at.clamp(1, piece.len()) - 1));
            });
            self.matches(piece, index, run, |mut found| {
                let places = &places[&found.phrase.key];
                found.views = found.views.map(|view| view / places.len() as f32);
                for at in places {
                    found.credit(weights, &mut rows[at * self.classes..]);
                }
            })?;
        }
        Ok(scores)
    }

    /// Gives each text a row of `width` cells a class, and calls `add` for each of its matches.
    fn by_text<T: Clone + Default + Send>(
        &self,
        texts: &[&[u8]],
        width: usize,
        run: &Run,
        add: impl Fn(Match, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let mut cells = zeros(texts.len() * self.classes * width)?;
        let work = total_bytes(texts) * (300 + 5 * self.classes as u64);
        let rows = texts.iter().zip(cells.chunks_mut(self.classes * width));
        run.for_each(work, rows, |(text, row)| {
            let mut pieces = text.chunks(PIECE).enumerate();
            pieces.try_for_each(|(index, piece)| self.matches(piece, index, run, |m| add(m, row)))
        })?;
        Ok(cells)
    }

    #[inline]
    fn matches(
        &self,
        piece: &[u8],
        index: usize,
        run: &Run,
        mut visit: impl FnMut(Match),
    ) -> Result<()> {
        let (mut keys, mut found) = ([Key::default(); BLOCK], [&[][..]; BLOCK]);
        let mut savings = vec![0.0; self.classes];
        for (block, phrases) in phrases(piece, index, run)?.chunks(BLOCK).enumerate() {
            for (key, phrase) in keys.iter_mut().zip(phrases) {
                *key = Key(shard_of(phrase.key), phrase.key);
            }
            self.table.get_all(&keys[..phrases.len()], &mut found);
            for (phrase, tallies) in phrases.iter().zip(found) {
                let savings = &mut savings[..tallies.len()];
                if let Some(telling) = self.weigh(phrase.kind, tallies, savings) {
                    let early = |half: f32| half / (half + phrase.first as f32);
                    let (title, opening) = (early(TITLE), early(FIRST_WORDS));
                    let place = [opening, title - opening, 1.0 - title, ln(phrase.times as f32)];
                    let views = std::array::from_fn(|view| telling[view / 4] * place[view % 4]);
                    visit(Match { phrase, views, tallies, savings });
                }
            }
            if block % 32 == 31 {
                run.check()?;
            }
        }
        Ok(())
    }

    /// Fills in each class's saving on a phrase, and returns three measures of how telling it is:
    /// the chance that two sightings differ in class; the chance that they agree, discounted for a
    /// rare phrase; and what the phrase saves on average in coding the class.
    #[inline]
    fn weigh(&self, kind: u8, tallies: &[Tally], savings: &mut [f32]) -> Option<[f32; 3]> {
        let (unit, scales) = self.scales.get(usize::from(kind))?;
        let (mut sum, mut squares, mut saved) = (0.0, 0.0, 0.0);
        for (tally, saving) in tallies.iter().zip(savings) {
            let count = tally.count as f32;
            *saving = ln(1.0 + count * scales[usize::from(tally.class)]);
            sum += count;
            squares += count * count;
            saved += count * *saving;
        }
        (sum > 0.0).then(|| {
            let information = saved / sum - ln(1.0 + sum * unit / BACKGROUND);
            let trust = sum * unit / (sum * unit + 0.3);
            let purity = squares / (sum * sum);
            [1.0 - purity, trust * purity, information.max(0.0)]
        })
    }
}

/// The distinct phrases of a text's piece number `index`.
fn phrases(piece: &[u8], index: usize, run: &Run) -> Result<Vec<Phrase>> {
    run.check()?;
    let mut phrases = phrase::distinct(&fold(b" ", piece, run)?);
    phrases.iter_mut().for_each(|phrase| phrase.first += (index * PIECE) as u32);
    Ok(phrases)
}

/// What a training text of `length` bytes adds to the count of one of its phrases: more for one
/// that comes early or repeats, and less in a long text, which has many.
fn count(phrase: &Phrase, length: usize) -> i32 {
    let early = 1.0 + 8.0 * TITLE / (TITLE + phrase.first as f32);
    let repeated = 1.0 + 1.5 * ln(phrase.times as f32);
    (512.0 * early * repeated / (length as f32 + 16.0).sqrt() + 0.5) as i32
}

fn shard_of(key: u64) -> u8 {
    (key >> 56) as u8
}

/// The natural logarithm of `x >= 1`, within 1e-4. It is called for every class of every phrase,
/// where the library's would take most of the time.
#[inline]
fn ln(x: f32) -> f32 {
    let exponent = (x.to_bits() >> 23) as i32 - 127;
    let t = f32::from_bits(x.to_bits() & 0x007f_ffff | 0x3f80_0000) - 1.0;
    let series = t * (0.997_44 + t * (-0.471_28 + t * (0.225_69 - t * 0.058_75)));
    exponent as f32 * std::f32::consts::LN_2 + series
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXTS: [&[u8]; 4] =
        [b"the bank raised rates", b"a late goal won it", b"rates fell at the bank", b"goal, goal"];

    fn trained(count: usize, run: &Run) -> Phrasebook {
        let mut book = Phrasebook::new(2);
        book.learn(&TEXTS[..count], &[0, 1, 0, 1], false, run).unwrap();
        book
    }

    #[test]
    fn the_logarithm_is_close() {
        for x in (0..5000).map(|step| 1.003f32.powi(step)) {
            assert!((ln(x) - x.ln()).abs() < 1e-4, "{x}");
        }
    }

    #[test]
    fn a_forgotten_text_leaves_no_trace() {
        let run = Run::unwatched(1);
        let mut book = trained(4, &run);
        book.learn(&TEXTS[2..], &[0, 1], true, &run).unwrap();
        let expected = trained(2, &run).features(&TEXTS, &run).unwrap();
        assert_eq!(book.features(&TEXTS, &run).unwrap(), expected);
    }

    #[test]
    fn scores_are_the_weighted_features_and_the_sum_over_bytes() {
        let (run, mut random) = (Run::unwatched(1), fastrand::Rng::with_seed(2));
        let (book, text) = (trained(4, &run), b"Bank on a late goal, a late goal".repeat(2100));
        let weights: Weights = std::array::from_fn(|_| std::array::from_fn(|_| random.f32()));
        let features = book.features(&[&text], &run).unwrap();
        let bytes = book.byte_scores(&text, &weights, &run).unwrap();
        for (class, score) in book.scores(&[&text], &weights, &run).unwrap().iter().enumerate() {
            let products = features[class * FEATURES..].iter().zip(weights.as_flattened());
            let weighted: f32 = products.map(|(feature, weight)| feature * weight).sum();
            assert!((f64::from(weighted) / score - 1.0).abs() < 1e-4);
            assert!((bytes.iter().skip(class).step_by(2).sum::<f64>() / score - 1.0).abs() < 1e-4);
        }
    }
}
