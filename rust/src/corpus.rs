//! The searches over a set of references: the whole matrix, or each query's nearest few.

use std::ops::IndexMut;
use std::sync::Mutex;

use crate::compressor::{Compressor, Text};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::metric::{Lengths, Metric};
use crate::nearest::Nearest;
use crate::references::{QUERIES_AT_ONCE, References};
use crate::threads::{Run, lock};

/// A guess at the documents that an indexed search measures, for choosing the number of threads.
const USUAL_CANDIDATES: usize = 400;

#[derive(Clone, Copy)]
pub enum Search {
    Exact,
    /// Through the index, if there is one; `candidates` is how many documents to measure.
    Index {
        candidates: Option<usize>,
    },
}

pub struct Corpus {
    references: References,
    /// Every document, longest first.
    by_length: Vec<u32>,
    index: Option<Index>,
}

impl Corpus {
    pub fn new(compressor: Box<dyn Compressor>, metric: Metric, indexed: bool) -> Self {
        let references = References::new(compressor, metric);
        Self { references, by_length: Vec::new(), index: indexed.then(Index::default) }
    }

    pub fn metric(&self) -> Metric {
        self.references.metric()
    }

    /// Adds references. After an error the corpus is unchanged.
    pub fn extend(&mut self, texts: Vec<Text>, run: &Run) -> Result<()> {
        let Self { references, by_length, index } = self;
        let Ok(end) = u32::try_from(by_length.len() + texts.len()) else {
            return Err(Error::Invalid(format!("a corpus holds at most {} texts", u32::MAX)));
        };
        (references.extend(texts, run))
            .and_then(|()| index.as_mut().map_or(Ok(()), |index| index.update(references, run)))
            .inspect_err(|_| references.truncate(by_length.len()))?;
        by_length.extend(by_length.len() as u32..end);
        references.sort_longest_first(by_length);
        Ok(())
    }

    /// Writes `cell` of every pair's lengths to `rows[query][reference]`, for the first `columns`
    /// references: another thread may have added more since the rows were made. Progress counts pairs.
    pub fn matrix<T, Row: IndexMut<usize, Output = T> + Send>(
        &self,
        queries: &[&[u8]],
        rows: impl Iterator<Item = Row>,
        columns: usize,
        cell: impl Fn(Lengths) -> T + Sync,
        run: &Run,
    ) -> Result<()> {
        let rows: Vec<_> = rows.map(Mutex::new).collect();
        self.references.sweep(queries, &self.first(columns), run, |query, documents, lengths| {
            let mut row = lock(&rows[query]);
            for (&document, &lengths) in documents.iter().zip(lengths) {
                row[document as usize] = cell(lengths);
            }
        })
    }

    /// Writes every pair's length to `rows[query][reference]`, and returns the own lengths of the
    /// queries and, as the first query's codec measures them, of the references.
    pub fn lengths<Row: IndexMut<usize, Output = f64> + Send>(
        &self,
        queries: &[&[u8]],
        rows: impl Iterator<Item = Row>,
        columns: usize,
        run: &Run,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let rows: Vec<_> = rows.map(|row| Mutex::new((row, 0.0))).collect();
        let references = Mutex::new(vec![0.0; columns]);
        self.references.sweep(
            queries,
            &self.first(columns),
            run,
            |query, documents, lengths| {
                let (row, own) = &mut *lock(&rows[query]);
                for (&document, lengths) in documents.iter().zip(lengths) {
                    (row[document as usize], *own) = (lengths.pair, lengths.query);
                    if query == 0 {
                        lock(&references)[document as usize] = lengths.reference;
                    }
                }
            },
        )?;
        let references = lock(&references).clone();
        Ok((rows.iter().map(|row| lock(row).1).collect(), references))
    }

    /// Hands `found` each query's `k` nearest references by (distance, index), leaving out the one
    /// that `exclude` names for it. Progress counts pairs, measured or not.
    pub fn nearest(
        &self,
        queries: &[&[u8]],
        k: usize,
        exclude: Option<&[u32]>,
        search: Search,
        mut found: impl FnMut(usize, &[(f64, u32)]),
        run: &Run,
    ) -> Result<()> {
        for (batch, queries) in queries.chunks(QUERIES_AT_ONCE).enumerate() {
            let first = batch * QUERIES_AT_ONCE;
            let excluded = |query: usize| exclude.map(|exclude| exclude[first + query]);
            let rows = match (&self.index, search) {
                (Some(index), Search::Index { candidates })
                    if !index.is_needless(k, candidates) =>
                {
                    let count = candidates.unwrap_or(USUAL_CANDIDATES);
                    let work = queries.iter().map(|query| self.references.work(query, count)).sum();
                    run.map(work, queries.iter().enumerate(), |(row, query)| {
                        let nearest = index.search(
                            &self.references,
                            query,
                            (k, excluded(row)),
                            candidates,
                            run,
                        );
                        run.advance(self.by_length.len() as u64);
                        nearest.map(Mutex::new)
                    })?
                }
                _ => self.nearest_of_all(queries, k, excluded, run)?,
            };
            for (query, row) in rows.iter().enumerate() {
                found(first + query, lock(row).sorted());
            }
        }
        Ok(())
    }

    /// The first `count` documents, longest first.
    fn first(&self, count: usize) -> Vec<u32> {
        self.by_length.iter().copied().filter(|&document| (document as usize) < count).collect()
    }

    fn nearest_of_all(
        &self,
        queries: &[&[u8]],
        k: usize,
        excluded: impl Fn(usize) -> Option<u32> + Sync,
        run: &Run,
    ) -> Result<Vec<Mutex<Nearest>>> {
        let rows: Vec<_> = queries.iter().map(|_| Mutex::new(Nearest::new(k))).collect();
        self.references.sweep(queries, &self.by_length, run, |query, documents, lengths| {
            let (mut nearest, excluded) = (lock(&rows[query]), excluded(query));
            for (&document, &lengths) in documents.iter().zip(lengths) {
                if Some(document) != excluded {
                    nearest.offer(self.metric().distance(lengths), document);
                }
            }
        })?;
        Ok(rows)
    }
}
