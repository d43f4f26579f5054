//! The trained weights of tokens and phrases, and the scoring of texts with them.
//!
//! The table is one array of bytes, the same in memory as in a model file. Each token or phrase has
//! a record, whose numbers are little-endian:
//!
//! ```text
//! key (u32)   count (u16)   scale (bfloat16)   weights
//! ```
//!
//! The weights are `count` pairs of a class (u16) and an i8 or, if `count` is 0, an i8 for each
//! class. A token that the table has takes one look-up. For any other, the phrases inside it are
//! looked up.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::hashing::Key;
use super::key_index::KeyIndex;
use super::phrases::{Phrase, PhraseReader, TextToken, Visitor, Weighting};
use crate::class_models::{Class, zeros};
use crate::error::{Error, Result};
use crate::prefetch::prefetch;
use crate::threads::Run;

const HEADER_BYTES: usize = 8;
pub const PAIR_BYTES: usize = 3;
/// Weights for all classes are added this many at a time, so the last record needs some padding.
const LANES: usize = 8;
/// The phrases that are looked up before their weights are read, so that cache misses overlap.
const BATCH: usize = 256;
/// No trained scale comes near this, and sums of smaller ones cannot overflow.
const MAX_SCALE: f32 = 1e12;

/// Records, with no index of their keys.
pub struct Records {
    bytes: Vec<u8>,
    classes: usize,
}

impl Records {
    pub fn new(mut bytes: Vec<u8>, classes: usize) -> Self {
        bytes.extend([0; LANES]);
        Self { bytes, classes }
    }

    /// Whether a record of `count` weights has one for every class, as that is smaller or quicker.
    pub fn is_dense(count: usize, classes: usize) -> bool {
        PAIR_BYTES * count + LANES > classes
    }

    /// The size of a record of `count` weights.
    pub fn size(count: usize, classes: usize) -> usize {
        HEADER_BYTES + if Self::is_dense(count, classes) { classes } else { PAIR_BYTES * count }
    }

    /// Appends a record to `bytes`. Each of the `weights`, which are not none, is rounded to an i8.
    pub fn write(bytes: &mut Vec<u8>, key: Key, weights: &[(Class, f32)], classes: usize) {
        let largest = weights.iter().fold(0.0f32, |largest, (_, weight)| largest.max(weight.abs()));
        // A bfloat16 is the upper half of an f32. Rounding it up keeps the weights within an i8.
        let scale = ((largest / 127.0).to_bits() >> 16) + 1;
        let per_unit = f32::from_bits(scale << 16).recip();
        let round = |weight: f32| (weight * per_unit + 0.5f32.copysign(weight)) as i8 as u8;
        let dense = Self::is_dense(weights.len(), classes);
        bytes.extend(key.to_le_bytes());
        bytes.extend((scale << 16 | if dense { 0 } else { weights.len() as u32 }).to_le_bytes());
        let start = bytes.len();
        if dense {
            bytes.resize(start + classes, 0);
            weights
                .iter()
                .for_each(|&(class, weight)| bytes[start + usize::from(class)] = round(weight));
        } else {
            for &(class, weight) in weights {
                bytes.extend([class as u8, (class >> 8) as u8, round(weight)]);
            }
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - LANES]
    }

    /// Scores of zero for [`Records::add`], with room for its last vector.
    pub fn zero_scores(&self) -> Vec<f32> {
        vec![0.0; self.classes.next_multiple_of(LANES)]
    }

    /// The key, the count and the scale of the record at `at`.
    #[inline(always)]
    fn header(&self, at: usize) -> (Key, usize, f32) {
        let header = self.bytes[at..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
        let upper = (header >> 32) as u32;
        (header as Key, (upper & 0xffff) as usize, f32::from_bits(upper & !0xffff))
    }

    /// Prefetches the record at `at`, or the start of a long one.
    #[inline(always)]
    fn prefetch(&self, at: u32) {
        let size = (HEADER_BYTES + self.classes).min(128);
        for offset in [0, size / 2, size] {
            prefetch(&self.bytes, at as usize + offset);
        }
    }

    /// Adds to `scores` the weights of the record at each position, times the factor beside it.
    pub fn add(&self, found: &mut [(u32, f32)], scores: &mut [f32]) {
        dispatch!(Level::new(), _ => self.add_inlined(found, scores));
    }

    #[inline(always)]
    fn add_inlined(&self, found: &mut [(u32, f32)], scores: &mut [f32]) {
        // This first pass over the headers brings them into the cache together.
        found.iter_mut().for_each(|(at, factor)| *factor *= self.header(*at as usize).2);
        let add = |sums: &mut [f32], weights: &[u8], factor: f32| {
            sums.iter_mut()
                .zip(weights)
                .for_each(|(sum, &weight)| *sum += f32::from(weight as i8) * factor);
        };
        if let [only] = scores.as_chunks_mut::<LANES>().0 {
            // With so few classes every record is dense, and the sums can stay in a register.
            let mut sums = *only;
            for &(at, factor) in &*found {
                let weights = self.bytes[at as usize + HEADER_BYTES..].first_chunk::<LANES>();
                add(&mut sums, weights.unwrap_or(&[0; LANES]), factor);
            }
            *only = sums;
            return;
        }
        for &(at, factor) in &*found {
            let (count, weights) =
                (self.header(at as usize).1, &self.bytes[at as usize + HEADER_BYTES..]);
            if count == 0 {
                add(scores, weights, factor);
            }
            for &[low, high, weight] in &weights.as_chunks().0[..count] {
                scores[usize::from(u16::from_le_bytes([low, high]))] +=
                    f32::from(weight as i8) * factor;
            }
        }
    }

    /// Converts a table of format version 2, and multiplies its weights by `factor`.
    ///
    /// That table has units of 12 bytes. A header has a 64-bit hash and the number of units that
    /// follow. Each of those has eight i8, the number of their block of classes, and their scale.
    pub fn from_version_2(table: &[u8], classes: usize, factor: f32) -> Result<Self> {
        let (mut units, rest) = table.as_chunks::<12>();
        let number = |unit: &[u8; 12]| usize::from(u16::from_le_bytes([unit[8], unit[9]]));
        let mut bytes = Vec::new();
        while let [header, later @ ..] = units {
            let blocks;
            (blocks, units) = later.split_at_checked(number(header)).ok_or_else(damaged)?;
            let mut weights = Vec::new();
            for block in blocks {
                let scale = factor * f32::from_le_bytes([0, 0, block[10], block[11]]);
                let lanes =
                    (8 * number(block)..classes).zip(&block[..8]).filter(|lane| *lane.1 != 0);
                weights.extend(
                    lanes.map(|(class, &weight)| (class as Class, scale * f32::from(weight as i8))),
                );
            }
            if !weights.is_empty() {
                Self::write(
                    &mut bytes,
                    Key::from_le_bytes(from_fn(|at| header[4 + at])),
                    &weights,
                    classes,
                );
            }
        }
        if rest.is_empty() { Ok(Self::new(bytes, classes)) } else { Err(damaged()) }
    }

    /// The key and the position of each record. They may come from a damaged file.
    fn checked_positions(&self) -> Option<Vec<(Key, u32)>> {
        let (bytes, mut positions, mut at) = (self.as_bytes(), Vec::new(), 0);
        while at < bytes.len() {
            let (key, count, scale) = self.header(at);
            let size = if count == 0 { self.classes } else { PAIR_BYTES * count };
            let weights = bytes.get(at + HEADER_BYTES..at + HEADER_BYTES + size)?;
            let known = |&[low, high, _]: &[u8; 3]| {
                usize::from(u16::from_le_bytes([low, high])) < self.classes
            };
            let sparse_is_sound =
                || !Self::is_dense(count, self.classes) && weights.as_chunks().0.iter().all(known);
            if !(0.0..MAX_SCALE).contains(&scale) || count > 0 && !sparse_is_sound() {
                return None;
            }
            positions.push((key, i32::try_from(at).ok()? as u32));
            at += HEADER_BYTES + size;
        }
        Some(positions)
    }
}

fn damaged() -> Error {
    Error::Invalid("the saved phrase weights are damaged".into())
}

pub struct Table {
    pub records: Records,
    pub weighting: Weighting,
    index: KeyIndex,
}

impl Table {
    pub fn new(records: Records, weighting: Weighting) -> Result<Self> {
        let positions = records.checked_positions().ok_or_else(damaged)?;
        let mut index = KeyIndex::with_capacity(positions.len())?;
        positions.into_iter().try_for_each(|(key, at)| index.insert(key, at))?;
        Ok(Self { records, weighting, index })
    }

    /// The position of the record of `key`, which is prefetched.
    #[inline(always)]
    fn find(&self, key: Key) -> Option<u32> {
        self.index.get(key).inspect(|&at| self.records.prefetch(at))
    }

    /// What each byte of `text` adds to the score of each of `classes`, a row for each class. A
    /// token or phrase spreads its part evenly over its bytes.
    pub fn contributions(&self, text: &[u8], classes: &[Class], run: &Run) -> Result<Vec<f64>> {
        let cells = zeros(text.len() * classes.len())?;
        let mut visitor =
            Contributions { table: self, classes, scores: self.records.zero_scores(), cells };
        if !visitor.cells.is_empty() {
            let norm = PhraseReader::new(self.weighting).read(text, run, &mut visitor)?;
            visitor.cells.iter_mut().for_each(|cell| *cell /= f64::from(norm));
        }
        Ok(visitor.cells)
    }
}

/// What a table says of one text.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    /// The text's score under each class.
    pub scores: &'a [f32],
    /// The weighted share of its tokens and word pairs that the table has. It is low for a text on
    /// another subject or in another language.
    pub coverage: f32,
}

/// Scores text after text with one table.
pub struct Scorer<'a> {
    reader: PhraseReader,
    biases: &'a [f32],
    sums: Sums<'a>,
}

impl<'a> Scorer<'a> {
    pub fn new(table: &'a Table, biases: &'a [f32]) -> Self {
        let (between, inside, found) =
            (Vec::with_capacity(BATCH), Vec::with_capacity(BATCH), Vec::with_capacity(BATCH));
        let sums = Sums {
            table,
            between,
            inside,
            found,
            scores: table.records.zero_scores(),
            known: 0.0,
            all: 0.0,
        };
        Self { reader: PhraseReader::new(table.weighting), biases, sums }
    }

    pub fn score(&mut self, text: &[u8], run: &Run) -> Result<Scored<'_>> {
        self.sums.scores.fill(0.0);
        (self.sums.known, self.sums.all) = (1.0, 2.0);
        let scale = self.reader.read(text, run, &mut self.sums)?.recip();
        self.sums.flush();
        let scores = &mut self.sums.scores[..self.biases.len()];
        scores.iter_mut().zip(self.biases).for_each(|(score, bias)| *score = *score * scale + bias);
        Ok(Scored { scores, coverage: self.sums.known / self.sums.all })
    }
}

/// The running totals of one text.
struct Sums<'a> {
    table: &'a Table,
    /// The keys and weights of phrases that wait to be looked up together: those between tokens,
    /// and those inside unknown tokens.
    between: Vec<(Key, f32)>,
    inside: Vec<(Key, f32)>,
    /// The positions of records, with their weights.
    found: Vec<(u32, f32)>,
    scores: Vec<f32>,
    /// The two parts of the coverage.
    known: f32,
    all: f32,
}

impl Sums<'_> {
    #[inline(never)]
    fn flush(&mut self) {
        let Self { table, between, inside, found, .. } = self;
        table.index.filter(between);
        table.index.filter(inside);
        let look_up = |(key, weight)| Some((table.find(key)?, weight));
        found.extend(between.drain(..).filter_map(look_up));
        self.known += found.iter().map(|&(_, weight)| weight).sum::<f32>();
        found.extend(inside.drain(..).filter_map(look_up));
        table.records.add(found, &mut self.scores);
        found.clear();
    }
}

impl Visitor for Sums<'_> {
    #[inline(always)]
    fn occurrence(&mut self, token: &TextToken, _: f32) {
        self.table.index.prefetch_bucket(token.key());
    }

    #[inline(always)]
    fn token(&mut self, token: &TextToken, weight: f32) {
        self.all += weight;
        match self.table.find(token.key()) {
            Some(at) => self.found.push((at, weight)),
            None => token.phrases(|phrase| {
                self.table.index.prefetch_filter(phrase.key);
                self.inside.push((phrase.key, weight));
            }),
        }
        if self.inside.len() + self.found.len() >= BATCH {
            self.flush();
        }
    }

    #[inline(always)]
    fn phrase(&mut self, phrase: Phrase, weight: f32) {
        self.all += weight;
        self.table.index.prefetch_filter(phrase.key);
        self.between.push((phrase.key, weight));
        if self.between.len() == BATCH {
            self.flush();
        }
    }
}

struct Contributions<'a> {
    table: &'a Table,
    classes: &'a [Class],
    scores: Vec<f32>,
    cells: Vec<f64>,
}

impl Visitor for Contributions<'_> {
    fn occurrence(&mut self, token: &TextToken, weight: f32) {
        match self.table.index.get(token.key()) {
            Some(at) => self.spread(at, weight, token.span.clone()),
            None => token.phrases(|phrase| self.phrase(phrase, weight)),
        }
    }

    fn phrase(&mut self, phrase: Phrase, weight: f32) {
        if let Some(at) = self.table.index.get(phrase.key) {
            self.spread(at, weight, phrase.span);
        }
    }
}

impl Contributions<'_> {
    fn spread(&mut self, at: u32, weight: f32, span: Range<usize>) {
        self.classes.iter().for_each(|&class| self.scores[usize::from(class)] = 0.0);
        self.table.records.add(&mut [(at, weight / span.len() as f32)], &mut self.scores);
        let length = self.cells.len() / self.classes.len();
        for (row, &class) in self.cells.chunks_mut(length).zip(self.classes) {
            // The spaces that the reader puts around a text stand for its first and last byte.
            let score = f64::from(self.scores[usize::from(class)]);
            span.clone().for_each(|at| row[at.clamp(1, length) - 1] += score);
        }
    }
}
