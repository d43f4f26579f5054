//! Reference texts with their compressor, and the measuring of queries against them on threads.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::compressor::{Compressor, Order, Query, Text, Transposed};
use crate::error::Result;
use crate::metric::{BlockSizes, Lengths, Metric};
use crate::threads::{MIN_NS_PER_THREAD, Run, lock};

/// Documents measured between two checks for Ctrl-C. A multiple of the kernel's lanes.
const CHUNK: usize = 256;

/// Rows are split until each thread has about this many parts to take, so that all end together.
const PARTS_PER_THREAD: u64 = 4;

/// Queries handled at a time, which bounds the memory spent on them.
pub const QUERIES_AT_ONCE: usize = 4096;

/// The most pairs whose lengths in one direction wait for those in the other.
const WAITING_PAIRS: usize = 1 << 22;

/// Takes the lengths of one query, given by its number, against some documents.
type Take<'a> = &'a (dyn Fn(usize, &[u32], &[Lengths]) + Sync);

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

    /// Whether lengths are exact bits, with no rounding to bytes and no code tables.
    pub fn counts_bits(&self) -> bool {
        self.compressor.codec().counts_bits()
    }

    pub fn has_block_sizes(&self, run: &Run) -> Result<bool> {
        Ok(self.compressor.codec().block_sizes(b" ", run)?.is_some())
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
        self.compressor.query(&self.texts, query, self.compressor.join().order, run)
    }

    /// Rough nanoseconds to measure `query` against `count` documents.
    pub fn cost_ns(&self, query: &[u8], count: usize) -> u64 {
        let mean = self.bytes / self.texts.len().max(1) as u64;
        let pairs = count * self.compressor.join().order.directions().len();
        self.compressor.pair_cost_ns(query.len() as u64, mean).saturating_mul(pairs as u64)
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

    /// The block sizes of a pair whose `lengths` are measured. They are the same whichever way the
    /// pair took through the compressor.
    pub fn block_sizes(
        &self,
        query: &[u8],
        document: u32,
        lengths: &Lengths,
        run: &Run,
    ) -> Result<Option<BlockSizes>> {
        if lengths.blocks.is_some() || self.counts_bits() {
            return Ok(lengths.blocks);
        }
        let (join, reference) = (self.compressor.join(), &self.texts[document as usize]);
        if query.len() + join.separator.len() + reference.len() > BlockSizes::MAX_TEXT {
            return Ok(None);
        }
        let mut least = Some(BlockSizes::MAX);
        for &direction in join.order.directions() {
            let pair = join.pair(query, reference, direction == Order::QueryFirst);
            let sizes = self.compressor.codec().block_sizes(&pair, run)?;
            least = least.zip(sizes).map(|(one, other)| one.min(other));
        }
        Ok(least)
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
        let order = self.compressor.join().order;
        for (batch, queries) in queries.chunks(QUERIES_AT_ONCE).enumerate() {
            let take: Take = &|query, documents, lengths| {
                take(batch * QUERIES_AT_ONCE + query, documents, lengths)
            };
            let transposed = (order.directions().iter())
                .map(|&order| {
                    self.compressor.transposed(&self.texts, queries, documents, order, run)
                })
                .collect::<Result<Vec<_>>>()?;
            let pass = |order, transposed, share| Pass {
                references: self,
                queries,
                order,
                transposed,
                share,
                run,
            };
            match &transposed[..] {
                [first, second] if first.is_some() || second.is_some() => {
                    let passes = [
                        pass(Order::QueryFirst, first.as_deref(), 2),
                        pass(Order::ReferenceFirst, second.as_deref(), 2),
                    ];
                    take_shorter(passes, documents, take)?
                }
                _ => pass(order, transposed[0].as_deref(), 1).sweep(documents, take)?,
            }
        }
        Ok(())
    }
}

/// Runs two passes over the same pairs, and hands over the shorter length of each pair.
fn take_shorter([first, second]: [Pass; 2], documents: &[u32], take: Take) -> Result<()> {
    let (rows, end) =
        (first.queries.len(), documents.iter().max().map_or(0, |&last| last as usize + 1));
    let width = (WAITING_PAIRS / rows).min(end).max(1);
    let waiting: Vec<_> = (0..rows * width).map(|_| AtomicU64::new(0)).collect();
    let cell = |row: usize, document: u32| &waiting[row * width + document as usize % width];
    for tile in 0..end.div_ceil(width) {
        let documents: Vec<_> =
            documents.iter().copied().filter(|&it| it as usize / width == tile).collect();
        // The pass that hands over its lengths runs last, and is the one that usually goes by rows.
        second.sweep(&documents, &|row, documents, lengths| {
            for (&document, lengths) in documents.iter().zip(lengths) {
                cell(row, document).store(lengths.pair.to_bits(), Relaxed);
            }
        })?;
        first.sweep(&documents, &|row, documents, lengths| {
            let shorter = documents.iter().zip(lengths).map(|(&document, &lengths)| {
                let other = f64::from_bits(cell(row, document).load(Relaxed));
                Lengths { pair: lengths.pair.min(other), blocks: None, ..lengths }
            });
            take(row, documents, &shorter.collect::<Vec<_>>());
        })?;
    }
    Ok(())
}

/// One measuring of a batch of queries against the references, by rows or by columns.
struct Pass<'a> {
    references: &'a References,
    queries: &'a [&'a [u8]],
    order: Order,
    transposed: Option<&'a dyn Transposed>,
    /// The number of passes that share the progress of each pair.
    share: u64,
    run: &'a Run<'a>,
}

impl<'a> Pass<'a> {
    fn sweep(&self, documents: &[u32], take: Take) -> Result<()> {
        let Self { references, queries, order, run, .. } = *self;
        let References { compressor, texts, .. } = references;
        let Some(transposed) = self.transposed else {
            let cost = |row: usize| references.cost_ns(queries[row], documents.len());
            let start = |row: usize| compressor.query(texts, queries[row], order, run);
            return self.on_threads(queries.len(), cost, start, documents, take);
        };
        let mut rows: Vec<_> = (0..queries.len() as u32).collect();
        rows.sort_by_key(|&row| Reverse(queries[row as usize].len()));
        // In the order of the columns, so that a matrix on disk is written a page at a time.
        let mut columns = documents.to_vec();
        columns.sort_unstable();
        let mean = queries.iter().map(|query| query.len() as u64).sum::<u64>() / rows.len() as u64;
        let cost = |column: usize| {
            let bytes = texts[columns[column] as usize].len() as u64;
            compressor.pair_cost_ns(bytes, mean).saturating_mul(rows.len() as u64)
        };
        let start = |column: usize| transposed.column(columns[column], run);
        // Threads take turns at whole chunks, rather than contend for every row.
        let turn = Mutex::new(());
        self.on_threads(columns.len(), cost, start, &rows, &|column, rows, lengths| {
            let _turn = lock(&turn);
            for (&row, &lengths) in rows.iter().zip(lengths) {
                let lengths =
                    Lengths { query: lengths.reference, reference: lengths.query, ..lengths };
                take(row as usize, &[columns[column]], &[lengths]);
            }
        })
    }

    /// Measures `lines` rows or columns against `targets`. `start` prepares the query of a line,
    /// and `cost_ns` estimates the whole line.
    fn on_threads(
        &self,
        lines: usize,
        cost_ns: impl Fn(usize) -> u64 + Sync,
        start: impl Fn(usize) -> Result<Box<dyn Query + 'a>> + Sync,
        targets: &[u32],
        take: Take,
    ) -> Result<()> {
        let (run, count) = (self.run, targets.len());
        if count == 0 {
            return Ok(());
        }
        let total_ns = (0..lines).map(&cost_ns).fold(0, u64::saturating_add);
        let part_ns = match run.threads_for(total_ns) as u64 {
            1 => u64::MAX,
            threads => (total_ns / (threads * PARTS_PER_THREAD)).max(MIN_NS_PER_THREAD),
        };
        let tasks = (0..lines).flat_map(|line| {
            // Each part prepares the query anew, so a line has no more parts than there are
            // threads.
            let most = count.min(run.threads_for(u64::MAX));
            let parts = (cost_ns(line).div_ceil(part_ns) as usize).clamp(1, most);
            (0..parts).map(move |part| (line, part, parts))
        });
        run.for_each(total_ns, tasks, |(line, part, parts)| {
            let mut query = start(line)?;
            // Parts take turns, so each gets its share of the long documents. A turn is a power of
            // two, so that it fills the kernel's lanes whenever it is large enough.
            let turn =
                if parts == 1 { CHUNK } else { (1 << (count / parts).ilog2()).min(CHUNK / 4) };
            targets.chunks(turn).skip(part).step_by(parts).try_for_each(|targets| {
                self.references.measure(&mut *query, targets, run, |targets, lengths| {
                    take(line, targets, lengths);
                    run.advance(targets.len() as u64 / self.share);
                })
            })
        })
    }
}
