//! Prepared references, and the searches over them.

use std::cmp::Reverse;
use std::ops::IndexMut;
use std::sync::Mutex;

use crate::compressor::{Compressor, Text};
use crate::error::{Error, Result};
use crate::metric::{Lengths, Metric};
use crate::nearest::Nearest;
use crate::threads::{Run, WORK_PER_THREAD, lock};

/// Documents measured between two reports of progress. A multiple of the kernel's lanes.
const CHUNK: usize = 256;

/// Rows are split until each thread has about this many parts to take, so that all end together.
const PARTS_PER_THREAD: u64 = 4;

/// Queries searched at a time, which bounds the memory of their running top-k lists.
const QUERIES_AT_ONCE: usize = 4096;

pub struct Corpus {
    compressor: Box<dyn Compressor>,
    metric: Metric,
    texts: Vec<Text>,
    /// Every document, longest first.
    by_length: Vec<u32>,
    bytes: u64,
}

impl Corpus {
    pub fn new(compressor: Box<dyn Compressor>, metric: Metric) -> Self {
        Self { compressor, metric, texts: Vec::new(), by_length: Vec::new(), bytes: 0 }
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    pub fn texts(&self) -> &[Text] {
        &self.texts
    }

    /// Adds references. After an error the corpus is unchanged.
    pub fn extend(&mut self, texts: Vec<Text>, run: &Run) -> Result<()> {
        let Ok(end) = u32::try_from(self.texts.len() + texts.len()) else {
            return Err(Error::Invalid(format!("a corpus holds at most {} texts", u32::MAX)));
        };
        self.compressor.prepare(&texts, run)?;
        self.bytes += texts.iter().map(|text| text.len() as u64).sum::<u64>();
        self.by_length.extend(self.texts.len() as u32..end);
        self.texts.extend(texts);
        // The stable sort merges the new documents into the run that is already in order.
        self.by_length.sort_by_key(|&document| Reverse(self.texts[document as usize].len()));
        Ok(())
    }

    /// Writes `cell` of every pair's lengths to `rows[query][reference]`. Progress counts pairs.
    pub fn matrix<T, Row: IndexMut<usize, Output = T> + Send>(
        &self,
        queries: &[&[u8]],
        rows: impl Iterator<Item = Row>,
        cell: impl Fn(Lengths) -> T + Sync,
        run: &Run,
    ) -> Result<()> {
        let rows: Vec<_> = rows.map(Mutex::new).collect();
        self.sweep(queries, run, |query, documents, lengths| {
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
        run: &Run,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let rows: Vec<_> = rows.map(|row| Mutex::new((row, 0.0))).collect();
        let references = Mutex::new(vec![0.0; self.texts.len()]);
        self.sweep(queries, run, |query, documents, lengths| {
            let (row, own) = &mut *lock(&rows[query]);
            for (&document, lengths) in documents.iter().zip(lengths) {
                (row[document as usize], *own) = (lengths.pair, lengths.query);
                if query == 0 {
                    lock(&references)[document as usize] = lengths.reference;
                }
            }
        })?;
        let references = lock(&references).clone();
        Ok((rows.iter().map(|row| lock(row).1).collect(), references))
    }

    /// Hands `found` each query's `k` nearest references by (distance, index), leaving out the one
    /// that `exclude` names for it. Progress counts pairs.
    pub fn nearest(
        &self,
        queries: &[&[u8]],
        k: usize,
        exclude: Option<&[u32]>,
        mut found: impl FnMut(usize, &[(f64, u32)]),
        run: &Run,
    ) -> Result<()> {
        for (batch, queries) in queries.chunks(QUERIES_AT_ONCE).enumerate() {
            let first = batch * QUERIES_AT_ONCE;
            let rows: Vec<_> = queries.iter().map(|_| Mutex::new(Nearest::new(k))).collect();
            self.sweep(queries, run, |query, documents, lengths| {
                let excluded = exclude.map(|exclude| exclude[first + query]);
                let mut nearest = lock(&rows[query]);
                for (&document, &lengths) in documents.iter().zip(lengths) {
                    if Some(document) != excluded {
                        nearest.offer(self.metric.distance(lengths), document);
                    }
                }
            })?;
            for (query, row) in rows.iter().enumerate() {
                found(first + query, lock(row).sorted());
            }
        }
        Ok(())
    }

    /// Measures every query against every document, and hands over the lengths chunk by chunk.
    fn sweep(
        &self,
        queries: &[&[u8]],
        run: &Run,
        take: impl Fn(usize, &[u32], &[Lengths]) + Sync,
    ) -> Result<()> {
        let count = self.texts.len();
        if count == 0 {
            return Ok(());
        }
        let mean = self.bytes / count as u64;
        let row_work = |query: &[u8]| self.compressor.work(query.len() as u64, mean) * count as u64;
        let work = queries.iter().fold(0u64, |sum, query| sum.saturating_add(row_work(query)));
        let part_work = match run.threads_for(work) as u64 {
            1 => u64::MAX,
            threads => (work / (threads * PARTS_PER_THREAD)).max(WORK_PER_THREAD),
        };
        let tasks = queries.iter().enumerate().flat_map(|(row, query)| {
            let parts = (row_work(query).div_ceil(part_work) as usize).clamp(1, count);
            (0..parts).map(move |part| (row, part, parts))
        });
        run.for_each(work, tasks, |(row, part, parts)| {
            let mut query = self.compressor.query(&self.texts, queries[row], run)?;
            // A power of two, so that chunks fill the kernel's lanes whenever they are large enough.
            let chunk = (1 << (count / parts).ilog2()).min(CHUNK);
            let chunk = if parts == 1 { count.min(CHUNK) } else { chunk };
            let mut lengths = vec![Lengths::default(); chunk];
            // Parts take turns, so each gets its share of the long documents.
            for documents in self.by_length.chunks(chunk).skip(part).step_by(parts) {
                run.check()?;
                let lengths = &mut lengths[..documents.len()];
                query.lengths(documents, lengths, run)?;
                take(row, documents, lengths);
                run.advance(documents.len() as u64);
            }
            Ok(())
        })
    }
}
