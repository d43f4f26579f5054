//! The searches over a set of references: the whole matrix, or each query's nearest few.
//!
//! A repeated reference is measured once. [`crate::copies`] defines *row* and *document*.

use std::ops::IndexMut;
use std::sync::Mutex;

use crate::compressor::{Compressor, Text};
use crate::copies::Copies;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::metric::{Lengths, Metric};
use crate::nearest::{Nearest, by_rank};
use crate::references::{QUERIES_AT_ONCE, References};
use crate::threads::{Run, catch_panic, lock};

/// Every document may tie with a query's `k`-th nearest. A search that keeps ties bounds its memory
/// by taking about this many pairs at a time, but no fewer queries than the second number.
const PAIRS_AT_ONCE: usize = 1 << 25;
const FEWEST_QUERIES_AT_ONCE: usize = 128;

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

/// What a search returns for each query.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The number of documents.
    pub k: usize,
    /// Whether to add the documents that are as near as the `k`-th.
    pub ties: bool,
    pub search: Search,
}

pub struct Corpus {
    references: References,
    copies: Copies,
    /// Every document, longest first.
    by_length: Vec<u32>,
    index: Option<Index>,
}

impl Corpus {
    pub fn new(compressor: Box<dyn Compressor>, metric: Metric, indexed: bool) -> Self {
        Self {
            references: References::new(compressor, metric),
            copies: Copies::default(),
            by_length: Vec::new(),
            index: indexed.then(Index::default),
        }
    }

    pub fn metric(&self) -> Metric {
        self.references.metric()
    }

    pub fn row_count(&self) -> usize {
        self.copies.row_count()
    }

    /// The distinct texts.
    pub fn documents(&self) -> &[Text] {
        self.references.texts()
    }

    /// The rows that hold a document, in order.
    pub fn rows(&self, document: u32) -> impl Iterator<Item = u32> {
        self.copies.rows(document)
    }

    /// The document that is `text`, byte for byte.
    pub fn find(&self, text: &[u8]) -> Option<u32> {
        self.copies.find(text, self.documents())
    }

    /// Adds rows. After an error or a panic the corpus is unchanged.
    pub fn extend(&mut self, texts: Vec<Text>, run: &Run) -> Result<()> {
        let Self { references, copies, by_length, index } = self;
        if copies.row_count() + texts.len() >= u32::MAX as usize {
            return Err(Error::Invalid(format!("a corpus holds under {} texts", u32::MAX)));
        }
        let old_count = by_length.len();
        let added = catch_panic(|| {
            let (documents, new) = copies.begin(texts, references.texts());
            references.extend(new, run)?;
            index.as_mut().map_or(Ok(()), |index| index.update(references, run))?;
            Ok(documents)
        });
        let documents = added.inspect_err(|_| {
            references.truncate(old_count);
            copies.roll_back();
        })?;
        copies.commit(documents);
        by_length.extend(old_count as u32..references.texts().len() as u32);
        references.sort_longest_first(by_length);
        Ok(())
    }

    /// Writes `cell` of every pair's lengths to `out[query][row]`, for the first `columns` rows.
    /// Progress counts pairs of a query and a document.
    pub fn matrix<T, Line: IndexMut<usize, Output = T> + Send>(
        &self,
        queries: &[&[u8]],
        out: impl Iterator<Item = Line>,
        columns: usize,
        cell: impl Fn(Lengths) -> T + Sync,
        run: &Run,
    ) -> Result<()> {
        let out: Vec<_> = out.map(Mutex::new).collect();
        self.references.sweep(queries, &self.by_length, run, |query, documents, lengths| {
            let mut line = lock(&out[query]);
            for (&document, &lengths) in documents.iter().zip(lengths) {
                for row in self.rows(document).take_while(|&row| (row as usize) < columns) {
                    line[row as usize] = cell(lengths);
                }
            }
        })
    }

    /// Writes every pair's length to `out[query][row]`, and returns the lengths of the queries and
    /// of the rows alone. There must be at least one pair.
    pub fn lengths<Line: IndexMut<usize, Output = f64> + Send>(
        &self,
        queries: &[&[u8]],
        out: impl Iterator<Item = Line>,
        columns: usize,
        run: &Run,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let out: Vec<_> = out.map(|line| Mutex::new((line, 0.0))).collect();
        let of_rows = Mutex::new(vec![0.0; columns]);
        self.references.sweep(queries, &self.by_length, run, |query, documents, lengths| {
            let (line, of_query) = &mut *lock(&out[query]);
            for (&document, lengths) in documents.iter().zip(lengths) {
                for row in self.rows(document).take_while(|&row| (row as usize) < columns) {
                    (line[row as usize], *of_query) = (lengths.pair, lengths.query);
                    if query == 0 {
                        lock(&of_rows)[row as usize] = lengths.reference;
                    }
                }
            }
        })?;
        let of_rows = lock(&of_rows).clone();
        Ok((out.iter().map(|line| lock(line).1).collect(), of_rows))
    }

    /// The distance from one query to one document.
    pub fn distance(&self, query: &[u8], document: u32, run: &Run) -> Result<f64> {
        let mut lengths = [Lengths::default()];
        self.references.query(query, run)?.lengths(&[document], &mut lengths, run)?;
        Ok(self.metric().distance(lengths[0]))
    }

    /// Hands `found` each query's `k` nearest rows by (distance, row), leaving out the row that
    /// `exclude` names for it. Progress counts pairs of a query and a document, measured or not.
    pub fn nearest(
        &self,
        queries: &[&[u8]],
        k: usize,
        exclude: Option<&[u32]>,
        search: Search,
        mut found: impl FnMut(usize, &[(f64, u32)]),
        run: &Run,
    ) -> Result<()> {
        let excluded_row = |query: usize| exclude.map(|exclude| exclude[query]);
        let excluded_document = |query: usize| {
            let row = excluded_row(query).filter(|&row| (row as usize) < self.row_count())?;
            Some(self.copies.document(row)).filter(|&it| self.rows(it).nth(1).is_none())
        };
        // Documents rank as their first rows do, so the `k` nearest hold the `k` nearest rows. If
        // the excluded row has copies, its document may rank too high, and one more is needed.
        let spare = exclude.is_some() && self.row_count() > self.by_length.len();
        let wanted = Wanted { k: k + usize::from(spare), ties: false, search };
        let mut rows = Vec::new();
        let expand = |query: usize, documents: &[(f64, u32)]| {
            rows.clear();
            for &(distance, document) in documents.iter().take(wanted.k) {
                if rows.len() >= k && rows.last().is_some_and(|&(last, _)| last < distance) {
                    break;
                }
                let kept = self.rows(document).filter(|&row| Some(row) != excluded_row(query));
                rows.extend(kept.take(k).map(|row| (distance, row)));
            }
            rows.sort_unstable_by(by_rank);
            found(query, &rows[..k.min(rows.len())]);
            Ok(())
        };
        self.nearest_documents(queries, wanted, excluded_document, expand, run)
    }

    /// Hands `found` each query's nearest documents by (distance, document), leaving out the one
    /// that `excluded` names for it. The index may add ties even if they are not wanted.
    pub fn nearest_documents(
        &self,
        queries: &[&[u8]],
        wanted: Wanted,
        excluded: impl Fn(usize) -> Option<u32> + Sync,
        mut found: impl FnMut(usize, &[(f64, u32)]) -> Result<()>,
        run: &Run,
    ) -> Result<()> {
        let at_once = match wanted.ties {
            true => PAIRS_AT_ONCE / self.by_length.len().max(1),
            false => QUERIES_AT_ONCE,
        };
        let at_once = at_once.clamp(FEWEST_QUERIES_AT_ONCE, QUERIES_AT_ONCE);
        for (batch, queries) in queries.chunks(at_once).enumerate() {
            let first = batch * at_once;
            let excluded: Vec<_> = (first..first + queries.len()).map(&excluded).collect();
            let results = match (&self.index, wanted.search) {
                (Some(index), Search::Index { candidates })
                    if !index.is_needless(wanted.k, candidates) =>
                {
                    let count = candidates.unwrap_or(USUAL_CANDIDATES);
                    let cost_ns = queries.iter().map(|it| self.references.cost_ns(it, count)).sum();
                    run.map(cost_ns, queries.iter().zip(excluded), |(query, excluded)| {
                        let limits = (wanted.k, excluded);
                        let nearest =
                            index.search(&self.references, query, limits, candidates, run);
                        run.advance(self.by_length.len() as u64);
                        nearest.map(Mutex::new)
                    })?
                }
                _ => self.nearest_of_all(queries, wanted, &excluded, run)?,
            };
            for (query, nearest) in results.iter().enumerate() {
                run.check()?;
                found(first + query, lock(nearest).sorted())?;
            }
        }
        Ok(())
    }

    fn nearest_of_all(
        &self,
        queries: &[&[u8]],
        wanted: Wanted,
        excluded: &[Option<u32>],
        run: &Run,
    ) -> Result<Vec<Mutex<Nearest>>> {
        let start = if wanted.ties { Nearest::with_ties } else { Nearest::new };
        let results: Vec<_> = queries.iter().map(|_| Mutex::new(start(wanted.k))).collect();
        self.references.sweep(queries, &self.by_length, run, |query, documents, lengths| {
            let mut nearest = lock(&results[query]);
            for (&document, &lengths) in documents.iter().zip(lengths) {
                if Some(document) != excluded[query] {
                    nearest.offer(self.metric().distance(lengths), document);
                }
            }
        })?;
        Ok(results)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::codecs::Codec;
    use crate::compressor::{Engine, Join, Order, Spec};

    /// Counts bytes, and panics on a text that holds `!` and more than that.
    struct Fragile;

    impl Codec for Fragile {
        fn length(&self, data: &[u8], _: &Run) -> Result<f64> {
            assert!(data.len() == 1 || !data.contains(&b'!'), "the codec broke");
            Ok(data.len() as f64)
        }

        fn cost_ns(&self, _: u64) -> u64 {
            1_000_000
        }
    }

    #[test]
    fn a_panic_while_extending_is_reported_and_rolled_back() {
        let texts = |texts: &[&str]| texts.iter().map(|text| text.as_bytes().into()).collect();
        let join = Join { separator: Box::default(), order: Order::QueryFirst };
        // The first text breaks the preparation. The second is prepared, and then breaks the index.
        for (breaking, threads) in [("b!", 1), ("b!", 4), ("!", 1), ("!", 4)] {
            let compressor = Spec::Other(Arc::new(Fragile)).compressor(&join, Engine::Plain);
            let mut corpus = Corpus::new(compressor, Metric::Cdm, true);
            let run = || Run::unwatched(threads);
            corpus.extend(texts(&["a", "bb"]), &run()).unwrap();

            let error = corpus.extend(texts(&["a", "new", breaking]), &run()).unwrap_err();
            assert!(matches!(error, Error::Panic(message) if message == "the codec broke"));
            assert_eq!((corpus.row_count(), corpus.find(b"new")), (2, None));

            corpus.extend(texts(&["four", "a", "new"]), &run()).unwrap();
            let mut pairs = [0.0; 5];
            let out = std::iter::once(ndarray::ArrayViewMut1::from(&mut pairs[..]));
            corpus.matrix(&[b"x"], out, 5, |lengths| lengths.pair, &run()).unwrap();
            assert_eq!(pairs, [2.0, 3.0, 5.0, 2.0, 4.0]);
        }
    }
}
