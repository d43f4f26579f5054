//! What the kernel keeps of each document.

use std::cmp::Reverse;

use fearless_simd::Level;

use crate::codecs::Codec;
use crate::compressor::{Join, Order, Text};
use crate::error::Result;
use crate::kernel::long::{LongHead, Parser};
use crate::kernel::{Coding, Entries, Head, LANES, LaneKernel, Tail};
use crate::lz77::WINDOW;
use crate::lz77::matches::Matches;
use crate::threads::Run;

/// Documents that one thread prepares at a time.
const PREPARE_CHUNK: usize = 4 * LANES;

pub struct Kernel {
    pub(super) coding: Coding,
    pub(super) lanes: LaneKernel,
    /// Missing at the levels of zlib that the long parser does not mirror.
    pub(super) parser: Option<Parser>,
    /// False where each head is in too few pairs to repay its parse.
    settles_heads: bool,
    pub(super) join: Join,
    pub(super) documents: Vec<Document>,
}

/// A text's own length, and its matches in the forms that its place in the pairs calls for.
#[derive(Default)]
pub(super) struct Document {
    pub(super) own: f64,
    /// [`Codec::length_past_window`].
    pub(super) own_past_window: f64,
    /// For a text within the window that comes first.
    pub(super) head: Option<Box<Head>>,
    /// For a text within the window that comes second.
    pub(super) tail: Option<Tail>,
    /// For a longer text that comes second.
    pub(super) long_tail: Option<Box<Matches>>,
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

    pub(super) fn fits(&self, bytes: usize) -> bool {
        bytes + self.join.separator.len() <= WINDOW
    }

    /// An empty text is no head: the tail would start at position 0, which is never a source.
    pub(super) fn head(&self, text: &[u8], alone: &Entries, run: &Run) -> Result<Option<Head>> {
        if text.is_empty() {
            return Ok(None);
        }
        let (separator, rules) = (&self.join.separator, self.lanes.rules);
        let mut head = Head::new(text, alone, separator, rules, run)?;
        if self.settles_heads {
            head.settle(separator, rules, self.lanes.has_long_copies());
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
            let own = own.map_or_else(|| self.coding.length(text, run), |it| Ok(it.length))?;
            Ok(Document {
                own,
                own_past_window: match alone.has_whole_match() {
                    true => self.coding.length_past_window(text, own, run)?,
                    false => own,
                },
                head: head.map(Box::new),
                tail: order.has_query_first().then(|| Tail::new(text, alone, separator)),
                long_tail: None,
            })
        });
        documents.collect()
    }

    fn prepare_long(&self, text: &[u8], run: &Run) -> Result<Document> {
        let document = |own, long_tail| {
            let own_past_window = self.coding.length_past_window(text, own, run)?;
            Ok(Document { own, own_past_window, long_tail, head: None, tail: None })
        };
        let Some(parser) = self.parser.filter(|_| self.join.order.has_query_first()) else {
            let own = self.coding.length(text, run)?;
            return document(own, None);
        };
        let (own, matches) = parser.prepare(text, run)?;
        document(own, Some(Box::new(matches)))
    }

    /// The long parser, if it is quicker than the codec on pairs that start with `head` and have
    /// `pair_bytes` in all.
    pub(super) fn parser_for(&self, head: &[u8], pair_bytes: usize) -> Option<Parser> {
        // Preparing the head costs about as much as compressing it one and a half times.
        let is_quicker = pair_bytes > 3 * head.len() / 2 + 4096;
        self.parser.filter(|_| is_quicker && LongHead::admits(head, &self.join.separator))
    }

    /// Prepares documents that follow those it has.
    pub(super) fn add(&mut self, texts: &[Text], run: &Run) -> Result<()> {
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
}
