//! The trained weights of tokens and phrases, and the scoring of texts with them.
//!
//! The table is one array of 12-byte units, the same in memory as in a model file. Each token or
//! phrase has a header, followed by one unit for each block of [`BLOCK_CLASSES`] classes in which
//! it has weights. All numbers are little-endian.
//!
//! ```text
//! header:   key (u64)     number of blocks (u16)   familiarity (bfloat16)
//! weights:  8 x i8        the block's number (u16)   their scale (bfloat16)
//! ```
//!
//! A token that the table has takes one look-up. For any other, the phrases inside it are looked
//! up.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::key_index::KeyIndex;
use super::phrases::{Phrase, PhraseReader, TextToken, Visitor};
use super::svm::{BLOCK_CLASSES, PerClass, add};
use crate::class_models::{total_bytes, zeros};
use crate::error::{Error, Result};
use crate::threads::Run;

pub const UNIT_BYTES: usize = 12;
pub type Unit = [u8; UNIT_BYTES];

/// The texts that one task scores.
const TEXTS_PER_TASK: usize = 64;
/// The phrases that are looked up before their weights are read, so that cache misses overlap.
const BATCH: usize = 256;
/// No trained scale or familiarity comes near this, and sums of smaller ones cannot overflow.
const MAX_FACTOR: f32 = 1e12;

pub fn header(key: u64, blocks: usize, familiarity: f32) -> Unit {
    pack(key.to_le_bytes(), blocks, familiarity)
}

/// Rounds one block's weights to eight bits each.
pub fn quantize(block: usize, weights: &PerClass) -> Unit {
    let largest = weights.iter().fold(0.0f32, |largest, weight| largest.max(weight.abs()));
    // Dividing by 126 leaves room for the rounding of the scale.
    let scale = factor(&pack([0; 8], 0, largest / 126.0));
    pack(weights.map(|weight| (weight / scale).round() as i8 as u8), block, scale)
}

fn pack(bytes: [u8; 8], number: usize, factor: f32) -> Unit {
    let mut unit = [0; UNIT_BYTES];
    unit[..8].copy_from_slice(&bytes);
    unit[8..10].copy_from_slice(&(number as u16).to_le_bytes());
    // A bfloat16 is the upper half of an f32, and the addition rounds it to the nearest.
    unit[10..].copy_from_slice(&(factor.to_bits() + 0x8000).to_le_bytes()[2..]);
    unit
}

/// A header's number of blocks, or the number of a block of weights.
#[inline(always)]
pub fn number(unit: &Unit) -> usize {
    u16::from_le_bytes([unit[8], unit[9]]).into()
}

/// A header's familiarity, or the scale of a block of weights.
#[inline(always)]
fn factor(unit: &Unit) -> f32 {
    f32::from_le_bytes([0, 0, unit[10], unit[11]])
}

pub struct PhraseTable {
    units: Vec<Unit>,
    /// The position of each key's header.
    headers: KeyIndex,
    classes: usize,
    start_boost: f32,
}

impl PhraseTable {
    /// Checks `bytes`, which may come from a damaged file.
    pub fn new(bytes: &[u8], classes: usize, start_boost: f32) -> Result<Self> {
        let damaged = || Error::Invalid("the saved phrase weights are damaged".into());
        let (units, rest) = bytes.as_chunks::<UNIT_BYTES>();
        let in_range = |unit: &Unit| (0.0..MAX_FACTOR).contains(&factor(unit));
        if !rest.is_empty() || units.len() > i32::MAX as usize || !units.iter().all(in_range) {
            return Err(damaged());
        }
        let next = |&at: &usize| units.get(at).map(|header| at + 1 + number(header));
        let starts = || std::iter::successors(Some(0), next).take_while(|&at| at < units.len());
        let mut headers = KeyIndex::with_capacity(starts().count())?;
        for at in starts() {
            let blocks = units[at + 1..].get(..number(&units[at])).ok_or_else(damaged)?;
            if blocks.iter().any(|block| number(block) * BLOCK_CLASSES >= classes) {
                return Err(damaged());
            }
            headers.insert(u64::from_le_bytes(from_fn(|byte| units[at][byte])), at as u32)?;
        }
        Ok(Self { units: units.to_vec(), headers, classes, start_boost })
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.units.as_flattened()
    }

    /// A row for each text: its score under each class, and then its familiarity.
    pub fn scores(&self, texts: &[&[u8]], run: &Run) -> Result<Vec<f64>> {
        let width = self.classes + 1;
        let mut cells = zeros(texts.len() * width)?;
        let tasks = texts.chunks(TEXTS_PER_TASK).zip(cells.chunks_mut(TEXTS_PER_TASK * width));
        let cost_ns = total_bytes(texts) * (20 + self.classes as u64 / 8);
        run.for_each(cost_ns, tasks, |(texts, rows)| {
            let (mut reader, mut sums) = (PhraseReader::new(self.start_boost), Sums::new(self));
            for (text, row) in texts.iter().zip(rows.chunks_mut(width)) {
                let size = reader.read(text, run, &mut sums)?;
                sums.flush();
                for (cell, sum) in row.iter_mut().zip(sums.scores.as_flattened()) {
                    *cell = f64::from(sum / size.norm);
                }
                row[self.classes] = f64::from(sums.familiarity / size.weighted_bytes);
                sums.scores.fill([0.0; BLOCK_CLASSES]);
                sums.familiarity = 0.0;
            }
            Ok(())
        })?;
        Ok(cells)
    }

    /// One text's scores by byte and class. A token or phrase spreads its part over its bytes.
    pub fn byte_scores(&self, text: &[u8], run: &Run) -> Result<Vec<f64>> {
        let mut visitor = ByteScores { table: self, cells: zeros(text.len() * self.classes)? };
        if !text.is_empty() {
            let size = PhraseReader::new(self.start_boost).read(text, run, &mut visitor)?;
            visitor.cells.iter_mut().for_each(|cell| *cell /= f64::from(size.norm));
        }
        Ok(visitor.cells)
    }

    /// Calls `add(block, weights)` for each block under the header at `at`, with the weights
    /// multiplied by `times`.
    #[inline(always)]
    fn blocks(&self, at: u32, times: f32, mut add: impl FnMut(usize, PerClass)) {
        let at = at as usize;
        for unit in &self.units[at + 1..][..number(&self.units[at])] {
            let scale = times * factor(unit);
            add(number(unit), from_fn(|lane| f32::from(unit[lane] as i8) * scale));
        }
    }
}

/// The running totals of one text.
///
/// The keys of phrases wait in a batch, and are looked up together.
struct Sums<'a> {
    table: &'a PhraseTable,
    level: Level,
    /// The first `waiting` of these are keys with their weights.
    batch: Box<[(u64, f32); BATCH]>,
    waiting: usize,
    /// The positions of headers, with their weights.
    found: Vec<(u32, f32)>,
    scores: Vec<PerClass>,
    familiarity: f32,
}

impl<'a> Sums<'a> {
    fn new(table: &'a PhraseTable) -> Self {
        Self {
            table,
            level: Level::new(),
            batch: Box::new([(0, 0.0); BATCH]),
            waiting: 0,
            found: Vec::with_capacity(2 * BATCH),
            scores: vec![[0.0; BLOCK_CLASSES]; table.classes.div_ceil(BLOCK_CLASSES)],
            familiarity: 0.0,
        }
    }

    #[inline(never)]
    fn flush(&mut self) {
        dispatch!(self.level, _ => self.add_batch());
    }

    #[inline(always)]
    fn add_batch(&mut self) {
        let (table, waiting) = (self.table, std::mem::take(&mut self.waiting));
        table.headers.get_all(&self.batch[..waiting], &mut self.found);
        // This first pass over the headers brings them into the cache together.
        let familiarity = |&(at, weight): &(u32, f32)| weight * factor(&table.units[at as usize]);
        self.familiarity += self.found.iter().map(familiarity).sum::<f32>();
        if let [only] = &mut self.scores[..] {
            // With one block of classes, the sums can stay in a register.
            let mut sums = *only;
            for &(header, weight) in &self.found {
                table.blocks(header, weight, |_, weights| add(&mut sums, &weights, 1.0));
            }
            *only = sums;
        } else {
            let scores = &mut self.scores[..];
            for &(header, weight) in &self.found {
                table.blocks(header, weight, |block, weights| {
                    add(&mut scores[block], &weights, 1.0)
                });
            }
        }
        self.found.clear();
    }
}

impl Visitor for Sums<'_> {
    #[inline(always)]
    fn token(&mut self, token: &TextToken, weight: f32) -> Result<()> {
        match self.table.headers.get(token.key) {
            Some(header) => self.found.push((header, weight)),
            None => token.phrases(|phrase| self.phrase(phrase, weight)),
        }
        if self.found.len() >= BATCH {
            self.flush();
        }
        Ok(())
    }

    #[inline(always)]
    fn phrase(&mut self, phrase: Phrase, weight: f32) {
        self.batch[self.waiting % BATCH] = (phrase.key, weight);
        self.waiting += 1;
        if self.waiting == BATCH {
            self.flush();
        }
    }
}

struct ByteScores<'a> {
    table: &'a PhraseTable,
    cells: Vec<f64>,
}

impl Visitor for ByteScores<'_> {
    fn token(&mut self, token: &TextToken, weight: f32) -> Result<()> {
        match self.table.headers.get(token.key) {
            Some(header) => self.spread(header, weight, token.span.clone()),
            None => token.phrases(|phrase| self.phrase(phrase, weight)),
        }
        Ok(())
    }

    fn phrase(&mut self, phrase: Phrase, weight: f32) {
        if let Some(header) = self.table.headers.get(phrase.key) {
            self.spread(header, weight, phrase.span);
        }
    }
}

impl ByteScores<'_> {
    fn spread(&mut self, header: u32, weight: f32, span: Range<usize>) {
        let classes = self.table.classes;
        let length = self.cells.len() / classes;
        self.table.blocks(header, weight / span.len() as f32, |block, weights| {
            // The spaces that the reader puts around a text stand for its first and last byte.
            for byte in span.clone().map(|at| at.clamp(1, length) - 1) {
                let row = &mut self.cells[byte * classes..][block * BLOCK_CLASSES..classes];
                row.iter_mut().zip(weights).for_each(|(cell, weight)| *cell += f64::from(weight));
            }
        });
    }
}
