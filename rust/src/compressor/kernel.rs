//! The kernel as a compressor: what it keeps of each document, and which way each pair is measured.
//!
//! A pair goes to the first of these that takes it. All three give the same length.
//!
//! 1. The vector lanes, if the pair is within zlib's window and provably within its other limits.
//! 2. The long parser, if there are enough such pairs to repay preparing their first text.
//! 3. The codec, which compresses the pair in full.
//!
//! The costs in this file and in `transposed` are rough nanoseconds, from profiles on one x86-64
//! core. No length depends on them.

use std::cmp::Reverse;

use fearless_simd::Level;

use super::transposed::TransposedKernel;
use super::{Compressor, Join, Order, Query, Text, Transposed};
use crate::codecs::Codec;
use crate::error::Result;
use crate::kernel::long::{LongHead, Parser};
use crate::kernel::{Coding, Entries, Head, LANES, LaneKernel, PreparedQuery, Tail};
use crate::lz77::WINDOW;
use crate::lz77::matches::Matches;
use crate::metric::Lengths;
use crate::threads::Run;

/// Documents that one thread prepares at a time.
const PREPARE_CHUNK: usize = 4 * LANES;

pub struct Kernel {
    coding: Coding,
    lanes: LaneKernel,
    /// Missing at the levels of zlib that the long parser does not mirror.
    parser: Option<Parser>,
    /// False where each head is in too few pairs to repay its parse.
    settles_heads: bool,
    pub(super) join: Join,
    pub(super) documents: Vec<Document>,
}

/// A text's own length, and its matches in the forms that its place in the pairs calls for.
#[derive(Default)]
pub(super) struct Document {
    own: f64,
    /// For a text within the window that comes first.
    head: Option<Box<Head>>,
    /// For a text within the window that comes second.
    tail: Option<Tail>,
    /// For a longer text that comes second.
    long_tail: Option<Box<Matches>>,
}

impl Kernel {
    /// `None` for a coding that the kernel cannot measure.
    pub fn new(coding: Coding, simd_level: Level, join: Join) -> Option<Self> {
        let lanes = LaneKernel::new(coding, coding.rules()?, simd_level, &join.separator);
        let parser = coding.long_rules().map(|rules| Parser { coding, rules, simd_level });
        Some(Self { coding, lanes, parser, settles_heads: true, join, documents: Vec::new() })
    }

    /// A kernel like this one, with no documents, for this many queries in another order.
    pub(super) fn for_order(&self, order: Order, queries: usize) -> Self {
        let join = Join { separator: self.join.separator.clone(), order };
        Self { join, documents: Vec::new(), settles_heads: queries > 4, ..*self }
    }

    fn fits(&self, bytes: usize) -> bool {
        bytes + self.join.separator.len() <= WINDOW
    }

    /// An empty text is no head: the tail would start at position 0, which is never a source.
    fn head(&self, text: &[u8], alone: &Entries, run: &Run) -> Result<Option<Head>> {
        if text.is_empty() {
            return Ok(None);
        }
        let (separator, rules) = (&self.join.separator, self.lanes.rules);
        let mut head = Head::new(text, alone, separator, rules, run)?;
        if self.settles_heads {
            head.settle(separator, rules);
        }
        Ok(Some(head))
    }

    fn prepare_short(&self, texts: &[&[u8]], run: &Run) -> Result<Vec<Document>> {
        let Join { separator, order } = &self.join;
        let alone = texts
            .iter()
            .map(|text| Entries::alone(text, self.lanes.rules, run))
            .collect::<Result<Vec<_>>>()?;
        let own = self.lanes.texts(alone.iter().map(Some));
        let documents = texts.iter().zip(&alone).zip(own).map(|((text, alone), own)| {
            run.check()?;
            let head =
                if order.has_reference_first() { self.head(text, alone, run)? } else { None };
            Ok(Document {
                own: own.map_or_else(|| self.coding.length(text, run), Ok)?,
                head: head.map(Box::new),
                tail: order.has_query_first().then(|| Tail::new(text, alone, separator)),
                long_tail: None,
            })
        });
        documents.collect()
    }

    fn prepare_long(&self, text: &[u8], run: &Run) -> Result<Document> {
        let Some(parser) = self.parser.filter(|_| self.join.order.has_query_first()) else {
            return Ok(Document { own: self.coding.length(text, run)?, ..Document::default() });
        };
        let (own, matches) = parser.prepare(text, run)?;
        Ok(Document { own, long_tail: Some(Box::new(matches)), ..Document::default() })
    }

    /// The long parser, if it is quicker than the codec on pairs that start with `head` and have
    /// `pair_bytes` in all.
    fn parser_for(&self, head: &[u8], pair_bytes: usize) -> Option<Parser> {
        // Preparing the head costs about as much as compressing it one and a half times.
        let is_quicker = pair_bytes > 3 * head.len() / 2 + 4096;
        self.parser.filter(|_| is_quicker && LongHead::admits(head, &self.join.separator))
    }

    /// Starts on a query. `known` is that query's preparation, if it is a document of another
    /// kernel.
    pub(super) fn start<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        order: Order,
        known: Option<&'a Document>,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        // The parse of a long head gives its own length too.
        let is_long_head = !self.fits(query.len()) && order.has_query_first();
        let parser = self.parser_for(query, if is_long_head { usize::MAX } else { 0 });
        let mut long_head = parser.map(|parser| LongHead::new(parser, query, run)).transpose()?;
        let own = match (known, &mut long_head) {
            (Some(known), _) => known.own,
            (None, Some(head)) => head.own_length(run)?,
            (None, None) => self.coding.length(query, run)?,
        };
        let (prepared_queries, matches) = (None, None);
        Ok(Box::new(KernelQuery {
            kernel: self,
            texts,
            query,
            order,
            own,
            known,
            prepared_queries,
            long_head,
            matches,
        }))
    }
}

impl Compressor for Kernel {
    fn prepare(&mut self, texts: &[Text], run: &Run) -> Result<()> {
        // Longest first: lanes fill evenly, and documents lie in memory as searches read them.
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|&place| Reverse(texts[place].len()));
        let (long, short) =
            order.split_at(order.partition_point(|&place| !self.fits(texts[place].len())));
        let chunks: Vec<_> = long.chunks(1).chain(short.chunks(PREPARE_CHUNK)).collect();
        let cost_ns = texts.iter().map(|text| 500 + 30 * text.len() as u64).sum();
        let prepared = run.map(cost_ns, chunks.into_iter(), |places| {
            let texts: Vec<_> = places.iter().map(|&place| &*texts[place]).collect();
            match self.fits(texts[0].len()) {
                true => self.prepare_short(&texts, run),
                false => Ok(vec![self.prepare_long(texts[0], run)?]),
            }
        })?;
        let first = self.documents.len();
        self.documents.resize_with(first + texts.len(), Document::default);
        for (place, document) in order.into_iter().zip(prepared.into_iter().flatten()) {
            self.documents[first + place] = document;
        }
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        self.documents.truncate(len);
    }

    fn codec(&self) -> &dyn Codec {
        &self.coding
    }

    fn order(&self) -> Order {
        self.join.order
    }

    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        order: Order,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        self.start(texts, query, order, None, run)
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

/// The query as the head and as the tail of the lanes, as far as the order has it there.
type PreparedQueries = (Option<PreparedQuery<Head>>, Option<PreparedQuery<Tail>>);

/// A query under way. Each of its optional tables is built when enough documents come to repay it.
struct KernelQuery<'a> {
    kernel: &'a Kernel,
    texts: &'a [Text],
    query: &'a [u8],
    order: Order,
    own: f64,
    known: Option<&'a Document>,
    prepared_queries: Option<PreparedQueries>,
    long_head: Option<LongHead>,
    /// The matches within the query, for the long parser's pairs in which it comes second.
    matches: Option<Matches>,
}

impl KernelQuery<'_> {
    fn pair_bytes(&self, document: u32) -> usize {
        self.query.len() + self.kernel.join.separator.len() + self.texts[document as usize].len()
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
            let alone = Entries::alone(query, kernel.lanes.rules, run)?;
            let head = if is_head { kernel.head(query, &alone, run)? } else { None };
            (head, is_tail.then(|| Tail::new(query, &alone, &kernel.join.separator)))
        };
        self.prepared_queries =
            Some((head.map(PreparedQuery::of_head), tail.map(PreparedQuery::of_tail)));
        Ok(())
    }

    /// The length of each pair that the lanes can prove.
    fn in_lanes(&self, documents: &[u32], query_first: bool) -> Vec<Option<f64>> {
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
            let reference = self.kernel.documents[document as usize].own;
            *out = Lengths { query: self.own, reference, pair: f64::INFINITY };
        }
        for &direction in self.order.directions() {
            let query_first = direction == Order::QueryFirst;
            let (mut places, mut rest) = (Vec::new(), Vec::new());
            for (place, proven) in self.in_lanes(documents, query_first).into_iter().enumerate() {
                match proven {
                    Some(length) => out[place].pair = out[place].pair.min(length),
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
                out[place].pair = out[place].pair.min(length);
            }
        }
        Ok(())
    }
}
