//! Reference texts with their compressor, and the measuring of queries against them on threads.

use std::cmp::Reverse;
use std::sync::Mutex;

use crate::compressor::{Compressor, Query, Text};
use crate::error::Result;
use crate::metric::{Lengths, Metric};
use crate::threads::{Run, WORK_PER_THREAD, lock};

/// Documents measured between two checks for Ctrl-C. A multiple of the kernel's lanes.
const CHUNK: usize = 256;

/// Rows are split until each thread has about this many parts to take, so that all end together.
const PARTS_PER_THREAD: u64 = 4;

/// Queries handled at a time, which bounds the memory spent on them.
pub const QUERIES_AT_ONCE: usize = 4096;

pub struct References {
    compressor: Box<dyn Compressor>,
    metric: Metric,
    texts: Vec<Text>,
    bytes: u64,
}

impl References {
    pub fn new(compressor: Box<dyn Compressor>, metric: Metric) -> Self {
        Self { compressor, metric, texts: Vec::new(), bytes: 0 }
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    pub fn texts(&self) -> &[Text] {
        &self.texts
    }

    /// After an error, [`References::truncate`] to the length before.
    pub fn extend(&mut self, texts: Vec<Text>, run: &Run) -> Result<()> {
        self.compressor.prepare(&texts, run)?;
        self.bytes += texts.iter().map(|text| text.len() as u64).sum::<u64>();
        self.texts.extend(texts);
        Ok(())
    }

    pub fn truncate(&mut self, len: usize) {
        self.compressor.truncate(len);
        self.bytes -= self.texts.drain(len..).map(|text| text.len() as u64).sum::<u64>();
    }

    pub fn sort_longest_first(&self, documents: &mut [u32]) {
        // Gathering the lengths first lets their cache misses overlap. The stable sort merges new
        // documents quickly into those already in order.
        let keyed = |&document: &u32| (Reverse(self.texts[document as usize].len()), document);
        let mut keyed: Vec<_> = documents.iter().map(keyed).collect();
        keyed.sort_by_key(|&(length, _)| length);
        documents.iter_mut().zip(keyed).for_each(|(slot, (_, document))| *slot = document);
    }

    pub fn query<'a>(&'a self, query: &'a [u8], run: &Run) -> Result<Box<dyn Query + 'a>> {
        self.compressor.query(&self.texts, query, run)
    }

    /// Rough nanoseconds to measure `query` against `count` documents.
    pub fn work(&self, query: &[u8], count: usize) -> u64 {
        let mean = self.bytes / self.texts.len().max(1) as u64;
        self.compressor.work(query.len() as u64, mean).saturating_mul(count as u64)
    }

    /// Measures one query against `documents` on this thread, and hands over the lengths in chunks.
    pub fn measure(
        &self,
        query: &mut dyn Query,
        documents: &[u32],
        run: &Run,
        mut take: impl FnMut(&[u32], &[Lengths]),
    ) -> Result<()> {
        let mut lengths = vec![Lengths::default(); documents.len().min(CHUNK)];
        documents.chunks(CHUNK).try_for_each(|documents| {
            run.check()?;
            query.lengths(documents, &mut lengths[..documents.len()], run)?;
            take(documents, &lengths[..documents.len()]);
            Ok(())
        })
    }

    /// Measures every query against `documents`, which come longest first, and hands over each
    /// query's lengths in chunks. Progress counts pairs.
    pub fn sweep(
        &self,
        queries: &[&[u8]],
        documents: &[u32],
        run: &Run,
        take: impl Fn(usize, &[u32], &[Lengths]) + Sync,
    ) -> Result<()> {
        for (batch, queries) in queries.chunks(QUERIES_AT_ONCE).enumerate() {
            let take = |query, documents: &[u32], lengths: &[Lengths]| {
                take(batch * QUERIES_AT_ONCE + query, documents, lengths)
            };
            match self.compressor.mirror(queries, documents.len()) {
                Some(mirror) => self.sweep_columns(mirror, queries, documents, run, take)?,
                None => {
                    let start = |row: usize| self.query(queries[row], run);
                    self.sweep_rows(queries, start, documents, run, take)?
                }
            }
        }
        Ok(())
    }

    /// Prepares the queries instead, and runs each document against them.
    fn sweep_columns(
        &self,
        mirror: Box<dyn Compressor>,
        queries: &[&[u8]],
        documents: &[u32],
        run: &Run,
        take: impl Fn(usize, &[u32], &[Lengths]) + Sync,
    ) -> Result<()> {
        let mut mirror = Self::new(mirror, self.metric);
        mirror.extend(queries.iter().map(|&query| query.into()).collect(), run)?;
        let mut rows: Vec<_> = (0..queries.len() as u32).collect();
        mirror.sort_longest_first(&mut rows);
        // In the order of the columns, so that a matrix on disk is written a page at a time.
        let mut columns = documents.to_vec();
        columns.sort_unstable();
        let texts: Vec<_> = columns.iter().map(|&column| &*self.texts[column as usize]).collect();
        // Threads take turns at whole chunks, rather than contend for every row.
        let turn = Mutex::new(());
        let start = |column: usize| {
            let knowledge = self.compressor.knowledge(columns[column]);
            mirror.compressor.known_query(&mirror.texts, texts[column], knowledge, run)
        };
        mirror.sweep_rows(&texts, start, &rows, run, |column, rows, lengths| {
            let _turn = lock(&turn);
            for (&row, &Lengths { query, reference, pair }) in rows.iter().zip(lengths) {
                take(
                    row as usize,
                    &[columns[column]],
                    &[Lengths { query: reference, reference: query, pair }],
                );
            }
        })
    }

    /// `start` prepares the query of a row.
    fn sweep_rows<'a>(
        &self,
        queries: &[&[u8]],
        start: impl Fn(usize) -> Result<Box<dyn Query + 'a>> + Sync,
        documents: &[u32],
        run: &Run,
        take: impl Fn(usize, &[u32], &[Lengths]) + Sync,
    ) -> Result<()> {
        let count = documents.len();
        if count == 0 {
            return Ok(());
        }
        let work =
            queries.iter().fold(0u64, |sum, query| sum.saturating_add(self.work(query, count)));
        let part_work = match run.threads_for(work) as u64 {
            1 => u64::MAX,
            threads => (work / (threads * PARTS_PER_THREAD)).max(WORK_PER_THREAD),
        };
        let tasks = queries.iter().enumerate().flat_map(|(row, query)| {
            let parts = (self.work(query, count).div_ceil(part_work) as usize).clamp(1, count);
            (0..parts).map(move |part| (row, part, parts))
        });
        run.for_each(work, tasks, |(row, part, parts)| {
            let mut query = start(row)?;
            // Parts take turns, so each gets its share of the long documents. A turn is a power of
            // two, so that it fills the kernel's lanes whenever it is large enough.
            let turn =
                if parts == 1 { CHUNK } else { (1 << (count / parts).ilog2()).min(CHUNK / 4) };
            documents.chunks(turn).skip(part).step_by(parts).try_for_each(|documents| {
                self.measure(&mut *query, documents, run, |documents, lengths| {
                    take(row, documents, lengths);
                    run.advance(documents.len() as u64);
                })
            })
        })
    }
}
