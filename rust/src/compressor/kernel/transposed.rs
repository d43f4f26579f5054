//! Measuring a matrix by its columns: the queries are prepared as documents, and each document is
//! run against them.
//!
//! The kernel is quickest when the text that many pairs share comes first in them, and when there
//! are enough such pairs to fill its lanes. Transposing gives it that for references that come
//! first, and for many queries against a few references.

use super::documents::Kernel;
use super::query::KernelQuery;
use crate::compressor::{Order, Query, Text, Transposed};
use crate::error::Result;
use crate::kernel::LANES;
use crate::lz77::WINDOW;
use crate::threads::Run;

pub struct TransposedKernel<'a> {
    original: &'a Kernel,
    original_texts: &'a [Text],
    /// The kernel whose documents are the queries.
    kernel: Kernel,
    queries: Vec<Text>,
}

impl<'a> TransposedKernel<'a> {
    pub fn if_quicker(
        original: &'a Kernel,
        texts: &'a [Text],
        queries: &[&[u8]],
        documents: &[u32],
        order: Order,
        run: &Run,
    ) -> Result<Option<Box<dyn Transposed + 'a>>> {
        if queries.len() < 2 {
            return Ok(None);
        }
        let rows: Vec<_> = queries.iter().rev().map(|query| query.len()).collect();
        let columns: Vec<_> = documents.iter().map(|&it| texts[it as usize].len()).collect();
        let prepare_ns = 40 * bytes(&rows);
        if prepare_ns + cost_ns(order.mirrored(), &columns, &rows)
            >= cost_ns(order, &rows, &columns)
        {
            return Ok(None);
        }
        let queries: Vec<Text> = queries.iter().map(|&query| query.into()).collect();
        let mut kernel = original.for_order(order.mirrored(), documents.len());
        kernel.add(&queries, run)?;
        Ok(Some(Box::new(Self { original, original_texts: texts, kernel, queries })))
    }
}

/// The sum of `sizes`. Each text counts as 100 bytes longer, for the work that any length takes.
fn bytes(sizes: &[usize]) -> u64 {
    sizes.iter().map(|&size| 100 + size as u64).sum()
}

/// Rough nanoseconds to run each of `queries` against all of `prepared`. Both are sizes in bytes.
fn cost_ns(order: Order, queries: &[usize], prepared: &[usize]) -> u64 {
    let (count, lanes) = (prepared.len().max(1), prepared.len().next_multiple_of(LANES));
    let pair_bytes =
        (bytes(prepared) * lanes as u64 / count as u64).saturating_mul(queries.len() as u64);
    if order == Order::QueryFirst {
        return pair_bytes.saturating_mul(3).saturating_add(100 * bytes(queries));
    }
    // With the query second, the lanes take half as long again, and each pair beyond the window
    // has to prepare its first text anew.
    let mut sorted = queries.to_vec();
    sorted.sort_unstable();
    let long_pairs = |size: usize| sorted.len() - sorted.partition_point(|&it| it + size <= WINDOW);
    let long_ns = prepared.iter().map(|&size| 50 * size as u64 * long_pairs(size) as u64);
    long_ns.fold(pair_bytes.saturating_mul(9) / 2 + 100 * bytes(queries), u64::saturating_add)
}

impl Transposed for TransposedKernel<'_> {
    fn column(&self, document: u32, run: &Run) -> Result<Box<dyn Query + '_>> {
        let (text, known) =
            (&self.original_texts[document as usize], &self.original.documents[document as usize]);
        KernelQuery::start(
            &self.kernel,
            &self.queries,
            text,
            self.kernel.join.order,
            Some(known),
            run,
        )
    }
}
