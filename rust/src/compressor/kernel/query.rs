//! One query against the kernel's documents, each pair by the first route that takes it.

use super::documents::{Document, Kernel};
use crate::codecs::Codec;
use crate::compressor::{Order, Query, Text};
use crate::error::Result;
use crate::kernel::long::LongHead;
use crate::kernel::{Entries, Head, Measured, PreparedQuery, Tail};
use crate::lz77::WINDOW;
use crate::lz77::matches::Matches;
use crate::metric::Lengths;
use crate::threads::Run;

/// The query as the head and as the tail of the lanes, as far as the order has it there.
type PreparedQueries = (Option<PreparedQuery<Head>>, Option<PreparedQuery<Tail>>);

/// A query under way. Each of its optional tables is built when enough documents come to repay it.
pub struct KernelQuery<'a> {
    kernel: &'a Kernel,
    texts: &'a [Text],
    query: &'a [u8],
    order: Order,
    own: f64,
    /// [`Codec::length_past_window`], once a pair has needed it.
    own_past_window: Option<f64>,
    known: Option<&'a Document>,
    /// The query on its own, if it is not `known` and the lanes may take it.
    alone: Option<Entries>,
    prepared_queries: Option<PreparedQueries>,
    long_head: Option<LongHead>,
    /// The matches within the query, for the long parser's pairs in which it comes second.
    matches: Option<Matches>,
}

impl<'a> KernelQuery<'a> {
    /// Starts on a query. `known` is that query's preparation, if it is a document of another
    /// kernel.
    pub fn start(
        kernel: &'a Kernel,
        texts: &'a [Text],
        query: &'a [u8],
        order: Order,
        known: Option<&'a Document>,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        // The parse of a long head gives its own length too.
        let is_long_head = !kernel.fits(query.len()) && order.has_query_first();
        let parser = kernel.parser_for(query, if is_long_head { usize::MAX } else { 0 });
        let mut long_head = parser.map(|parser| LongHead::new(parser, query, run)).transpose()?;
        let is_new_and_short = known.is_none() && kernel.fits(query.len());
        let alone =
            is_new_and_short.then(|| Entries::alone(query, kernel.lanes.rules, run)).transpose()?;
        let own = match (known, &mut long_head) {
            (Some(known), _) => known.own,
            (None, Some(head)) => head.own_length(run)?,
            (None, None) => kernel.lanes.texts([alone.as_ref()].into_iter())[0]
                .map_or_else(|| kernel.coding.length(query, run), |it| Ok(it.length))?,
        };
        let (prepared_queries, matches) = (None, None);
        Ok(Box::new(Self {
            kernel,
            texts,
            query,
            order,
            own,
            own_past_window: known.map(|known| known.own_past_window),
            known,
            alone,
            prepared_queries,
            long_head,
            matches,
        }))
    }

    fn pair_bytes(&self, document: u32) -> usize {
        self.query.len() + self.kernel.join.separator.len() + self.texts[document as usize].len()
    }

    fn own_past_window(&mut self, run: &Run) -> Result<f64> {
        let measure = || self.kernel.coding.length_past_window(self.query, self.own, run);
        Ok(*self.own_past_window.insert(self.own_past_window.map_or_else(measure, Ok)?))
    }

    fn prepare_for_lanes(&mut self, documents: &[u32], run: &Run) -> Result<()> {
        let Self { kernel, query, order, known, .. } = *self;
        let sizes = documents.iter().map(|&document| self.pair_bytes(document));
        let within_window = sizes.filter(|&bytes| bytes <= WINDOW);
        let saved: u64 = within_window.map(|bytes| kernel.coding.cost_ns(bytes as u64)).sum();
        // A batch costs about as much as one call of the codec, however few of its lanes are used.
        if documents.len() < 3 || saved == 0 || saved < 4 * PreparedQuery::cost_ns(query) {
            return Ok(());
        }
        let (is_head, is_tail) = (order.has_query_first(), order.has_reference_first());
        let (head, tail) = if let Some(Document { head, tail, .. }) = known {
            (
                head.as_deref().filter(|_| is_head).cloned(),
                tail.as_ref().filter(|_| is_tail).cloned(),
            )
        } else {
            let Some(alone) = self.alone.take() else { return Ok(()) };
            let head = if is_head { kernel.head(query, &alone, run)? } else { None };
            (head, is_tail.then(|| Tail::new(query, &alone, &kernel.join.separator)))
        };
        self.prepared_queries = Some((
            head.map(|it| kernel.lanes.head_query(it)),
            tail.map(|it| kernel.lanes.tail_query(it)),
        ));
        Ok(())
    }

    /// The length of each pair that the lanes can prove.
    fn in_lanes(&self, documents: &[u32], query_first: bool) -> Vec<Option<Measured>> {
        let Kernel { lanes, documents: prepared, .. } = self.kernel;
        let prepared = documents.iter().map(|&document| &prepared[document as usize]);
        match (&self.prepared_queries, query_first) {
            (Some((Some(head), _)), true) => lanes.tails(head, prepared.map(|it| it.tail.as_ref())),
            (Some((_, Some(tail))), false) => {
                lanes.heads(prepared.map(|it| it.head.as_deref()), tail)
            }
            _ => vec![None; documents.len()],
        }
    }

    /// The lengths of the query followed by each document, by the long parser or the codec.
    fn query_first_lengths(&mut self, documents: &[u32], run: &Run) -> Result<Vec<f64>> {
        let Self { kernel, texts, query, .. } = *self;
        if self.long_head.is_none() {
            let bytes = documents.iter().map(|&document| self.pair_bytes(document)).sum();
            let parser = kernel.parser_for(query, bytes);
            self.long_head = parser.map(|parser| LongHead::new(parser, query, run)).transpose()?;
        }
        let (Some(head), Some(parser)) = (&mut self.long_head, kernel.parser) else {
            return documents
                .iter()
                .map(|&document| self.codec_length(document, true, run))
                .collect();
        };
        let parse = |&document: &u32| {
            run.check()?;
            let (text, prepared) =
                (&texts[document as usize], &kernel.documents[document as usize]);
            let unpacked =
                prepared.tail.as_ref().map(|tail| tail.matches(text.len())).unwrap_or_default();
            let matches = prepared.long_tail.as_deref().unwrap_or(&unpacked);
            head.parse_pair(&kernel.join.separator, text, matches, run)
        };
        Ok(parser.lengths(&mut documents.iter().map(parse).collect::<Result<Vec<_>>>()?))
    }

    /// The length of `document` followed by the query, by the long parser or the codec.
    fn reference_first_length(&mut self, document: u32, run: &Run) -> Result<f64> {
        let (kernel, text) = (self.kernel, &self.texts[document as usize]);
        let Some(parser) = kernel.parser_for(text, self.pair_bytes(document)) else {
            return self.codec_length(document, false, run);
        };
        let matches = match (self.known.and_then(|it| it.long_tail.as_deref()), &mut self.matches) {
            (Some(matches), _) => matches,
            (None, Some(matches)) => matches,
            (None, slot) => slot.insert(parser.matches(self.query, run)?),
        };
        let mut head = LongHead::new(parser, text, run)?;
        let stream = head.parse_pair(&kernel.join.separator, self.query, matches, run)?;
        Ok(parser.lengths(&mut [stream])[0])
    }

    fn codec_length(&self, document: u32, query_first: bool, run: &Run) -> Result<f64> {
        run.check()?;
        let pair = self.kernel.join.pair(self.query, &self.texts[document as usize], query_first);
        self.kernel.coding.length(&pair, run)
    }
}

impl Query for KernelQuery<'_> {
    fn own_length(&self) -> f64 {
        self.own
    }

    fn lengths(&mut self, documents: &[u32], out: &mut [Lengths], run: &Run) -> Result<()> {
        if self.prepared_queries.is_none() {
            self.prepare_for_lanes(documents, run)?;
        }
        for (&document, out) in documents.iter().zip(&mut *out) {
            let prepared = &self.kernel.documents[document as usize];
            let (query, reference) = match self.pair_bytes(document) > WINDOW {
                true => (self.own_past_window(run)?, prepared.own_past_window),
                false => (self.own, prepared.own),
            };
            *out = Lengths::of_texts(query, reference);
        }
        for &direction in self.order.directions() {
            let query_first = direction == Order::QueryFirst;
            let (mut places, mut rest) = (Vec::new(), Vec::new());
            for (place, proven) in self.in_lanes(documents, query_first).into_iter().enumerate() {
                match proven {
                    Some(Measured { length, blocks }) => out[place].join(length, blocks),
                    None => {
                        places.push(place);
                        rest.push(documents[place]);
                    }
                }
            }
            let lengths = match query_first {
                true => self.query_first_lengths(&rest, run)?,
                false => rest
                    .iter()
                    .map(|&it| self.reference_first_length(it, run))
                    .collect::<Result<_>>()?,
            };
            for (place, length) in places.into_iter().zip(lengths) {
                out[place].join(length, None);
            }
        }
        Ok(())
    }
}
