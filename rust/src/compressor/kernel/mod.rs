//! The kernel as a compressor: what it keeps of each document, and which way each pair is measured.
//!
//! A pair goes to the first of these that takes it. All three give the same length.
//!
//! 1. The vector lanes, if the pair is within zlib's window and provably within its other limits.
//! 2. The long parser, if there are enough such pairs to repay preparing their first text.
//! 3. The codec, which compresses the pair in full.
//!
//! The costs in this module are rough nanoseconds, from profiles on one x86-64 core.
//! No length depends on them.

mod documents;
mod query;
mod transposed;

pub use documents::Kernel;
use query::KernelQuery;
use transposed::TransposedKernel;

use super::{Compressor, Join, Order, Query, Text, Transposed};
use crate::codecs::Codec;
use crate::error::Result;
use crate::lz77::WINDOW;
use crate::threads::Run;

impl Compressor for Kernel {
    fn prepare(&mut self, texts: &[Text], run: &Run) -> Result<()> {
        self.add(texts, run)
    }

    fn truncate(&mut self, len: usize) {
        self.documents.truncate(len);
    }

    fn codec(&self) -> &dyn Codec {
        &self.coding
    }

    fn join(&self) -> &Join {
        &self.join
    }

    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        order: Order,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        KernelQuery::start(self, texts, query, order, None, run)
    }

    fn transposed<'a>(
        &'a self,
        texts: &'a [Text],
        queries: &[&[u8]],
        documents: &[u32],
        order: Order,
        run: &Run,
    ) -> Result<Option<Box<dyn Transposed + 'a>>> {
        TransposedKernel::if_quicker(self, texts, queries, documents, order, run)
    }

    fn pair_cost_ns(&self, query: u64, reference: u64) -> u64 {
        if query + reference <= WINDOW as u64 {
            // A longer query has a larger automaton, which costs more cache misses.
            let fixed = if self.coding.deflate().is_some() { 500 } else { 200 };
            fixed + 3 * reference * (8000 + query) / 8000
        } else if self.parser.is_some() {
            5000 + 10 * reference
        } else {
            self.coding.cost_ns(query + reference)
        }
    }

    fn prepared_bytes(&self, text: usize) -> usize {
        let order = self.join.order;
        let [as_tail, as_head] =
            [order.has_query_first(), order.has_reference_first()].map(usize::from);
        match self.fits(text) {
            true => as_tail * (4 * text + 200) + as_head * (4 * text + 400),
            false => as_tail * usize::from(self.parser.is_some()) * 5 * text,
        }
    }
}
