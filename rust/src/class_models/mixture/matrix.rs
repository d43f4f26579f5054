//! The training texts as a sparse matrix, with a row for each text and a column for each phrase.

use std::collections::hash_map::Entry as MapEntry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::phrases::{Kind, Phrase, PhraseReader, Size, TextToken, Visitor};
use crate::class_models::{out_of_memory, zeros};
use crate::error::{Error, Result};
use crate::threads::Run;

/// The most phrases that the training texts may hold.
const MAX_PHRASES: usize = 100_000_000;
/// A longer token seldom recurs, so it does not become a [`KnownToken`].
const MAX_KNOWN_TOKEN_BYTES: usize = 48;

/// A phrase's total weight in one text, divided by the text's norm.
#[derive(Clone, Copy)]
pub struct Entry {
    pub column: u32,
    pub value: f32,
}

#[derive(Clone, Copy, Default)]
pub struct PhraseColumn {
    pub key: u64,
    pub kind: Kind,
    /// The number of texts that hold the phrase.
    pub texts: u32,
    /// The sum of the phrase's weights over all texts.
    pub weight: f32,
}

impl PhraseColumn {
    /// The phrase's mean weight in the texts that hold it, or 1 if that is less. A phrase that
    /// repeats within texts is scaled down by this, since its repeats are not independent evidence.
    pub fn burstiness(&self) -> f32 {
        (self.weight / self.texts as f32).max(1.0)
    }
}

pub struct TextRow {
    /// The entries of the phrases that other texts hold too come first.
    pub entries: Vec<Entry>,
    shared: usize,
    pub size: Size,
}

impl TextRow {
    /// The entries of the phrases that other texts hold too, and those of the rest.
    pub fn shared_and_private(&self) -> (&[Entry], &[Entry]) {
        self.entries.split_at(self.shared)
    }
}

/// A distinct token of the training texts.
pub struct KnownToken {
    pub occurrences: u32,
    /// Where the columns of its phrases are in [`PhraseMatrix::token_columns`].
    pub phrases: Range<u32>,
}

#[derive(Default)]
pub struct PhraseMatrix {
    pub rows: Vec<TextRow>,
    /// The commonest columns come first, which keeps the most used weights close together in
    /// memory.
    pub columns: Vec<PhraseColumn>,
    /// The number of *shared* columns, which several texts hold. The others are *private*.
    pub shared_columns: usize,
    pub tokens: FxHashMap<u64, KnownToken>,
    pub token_columns: Vec<u32>,
}

impl PhraseMatrix {
    /// With `words_only`, the only phrases are single words, which is many times quicker.
    pub fn new(texts: &[&[u8]], start_boost: f32, words_only: bool, run: &Run) -> Result<Self> {
        let mut builder = MatrixBuilder { words_only, ..MatrixBuilder::default() };
        let mut reader = PhraseReader::new(start_boost);
        for text in texts {
            run.check()?;
            let size = reader.read(text, run, &mut builder)?;
            builder.end_row(size)?;
        }
        let mut matrix = builder.matrix;
        drop(builder.numbers);
        matrix.sort_columns(run)?;
        Ok(matrix)
    }

    /// The columns of the phrases inside a token.
    pub fn columns_of(&self, token: &KnownToken) -> impl Iterator<Item = usize> {
        let Range { start, end } = token.phrases;
        self.token_columns[start as usize..end as usize].iter().map(|&column| column as usize)
    }

    /// The number of entries.
    pub fn nnz(&self) -> u64 {
        self.rows.iter().map(|row| row.entries.len() as u64).sum()
    }

    fn sort_columns(&mut self, run: &Run) -> Result<()> {
        let (mut order, private): (Vec<u32>, Vec<u32>) =
            (0..self.columns.len() as u32).partition(|&at| self.columns[at as usize].texts > 1);
        order.sort_by_cached_key(|&column| !self.columns[column as usize].texts);
        let shared = order.len();
        order.extend(private);
        let mut numbers: Vec<u32> = zeros(order.len())?;
        for (new, &old) in order.iter().enumerate() {
            numbers[old as usize] = new as u32;
        }
        self.columns = order.iter().map(|&old| self.columns[old as usize]).collect();
        self.shared_columns = shared;
        self.token_columns.iter_mut().for_each(|column| *column = numbers[*column as usize]);
        run.for_each(5 * self.nnz(), self.rows.chunks_mut(16), |rows| {
            for row in rows {
                for at in 0..row.entries.len() {
                    let column = numbers[row.entries[at].column as usize];
                    row.entries[at].column = column;
                    if (column as usize) < shared {
                        row.entries.swap(row.shared, at);
                        row.shared += 1;
                    }
                }
            }
            Ok(())
        })
    }
}

#[derive(Default)]
struct MatrixBuilder {
    matrix: PhraseMatrix,
    /// The column of each key.
    numbers: FxHashMap<u64, u32>,
    /// The present text's weight in each column, and the columns where it is not zero.
    weights: Vec<f32>,
    touched: Vec<u32>,
    words_only: bool,
}

impl MatrixBuilder {
    fn column(&mut self, Phrase { key, kind, .. }: Phrase) -> u32 {
        match self.numbers.entry(key) {
            MapEntry::Occupied(known) => *known.get(),
            MapEntry::Vacant(new) => {
                self.matrix.columns.push(PhraseColumn { key, kind, ..PhraseColumn::default() });
                self.weights.push(0.0);
                *new.insert(self.weights.len() as u32 - 1)
            }
        }
    }

    #[inline]
    fn add(&mut self, column: u32, weight: f32) {
        let total = &mut self.weights[column as usize];
        if *total == 0.0 {
            self.touched.push(column);
        }
        *total += weight;
    }

    /// Makes room for the phrases of one token, so that a lack of memory is an error, not an abort.
    fn reserve(&mut self, token: &TextToken) -> Result<()> {
        if self.weights.len() > MAX_PHRASES {
            return Err(Error::Invalid(format!(
                "the training texts hold over {} million different phrases, which is the limit of \
                 the mixture; train on fewer texts",
                MAX_PHRASES / 1_000_000
            )));
        }
        // Fewer than twenty phrases start at any byte.
        let most = 20 * (token.span.len() + 2);
        self.numbers.try_reserve(most).map_err(out_of_memory)?;
        self.matrix.columns.try_reserve(most).map_err(out_of_memory)?;
        self.matrix.token_columns.try_reserve(most).map_err(out_of_memory)?;
        self.weights.try_reserve(most).map_err(out_of_memory)
    }

    fn end_row(&mut self, size: Size) -> Result<()> {
        let mut entries = Vec::new();
        entries.try_reserve_exact(self.touched.len()).map_err(out_of_memory)?;
        entries.extend(self.touched.drain(..).map(|column| {
            let weight = std::mem::take(&mut self.weights[column as usize]);
            let totals = &mut self.matrix.columns[column as usize];
            totals.texts += 1;
            totals.weight += weight;
            Entry { column, value: weight / size.norm }
        }));
        self.matrix.rows.push(TextRow { entries, shared: 0, size });
        Ok(())
    }
}

impl Visitor for MatrixBuilder {
    fn token(&mut self, token: &TextToken, weight: f32) -> Result<()> {
        self.reserve(token)?;
        if self.words_only {
            for word in token.words() {
                let column = self.column(word);
                self.add(column, weight);
            }
        } else if let Some(known) = self.matrix.tokens.get_mut(&token.key) {
            known.occurrences = known.occurrences.saturating_add(1);
            for at in known.phrases.clone() {
                self.add(self.matrix.token_columns[at as usize], weight);
            }
        } else if token.span.len() > MAX_KNOWN_TOKEN_BYTES
            || self.matrix.token_columns.len() > MAX_PHRASES
        {
            token.phrases(|phrase| self.phrase(phrase, weight));
        } else {
            let start = self.matrix.token_columns.len() as u32;
            token.phrases(|phrase| {
                let column = self.column(phrase);
                self.matrix.token_columns.push(column);
                self.add(column, weight);
            });
            let phrases = start..self.matrix.token_columns.len() as u32;
            let known = KnownToken { occurrences: 1, phrases };
            self.matrix.tokens.insert(token.key, known);
        }
        Ok(())
    }

    fn phrase(&mut self, phrase: Phrase, weight: f32) {
        if !self.words_only {
            let column = self.column(phrase);
            self.add(column, weight);
        }
    }
}
