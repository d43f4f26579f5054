//! Exact DEFLATE lengths without compressing, sixteen pairs at a time.
//!
//! Until its limits bite, zlib finds the longest earlier match, the nearest among equals. That is a
//! property of the text, not of the search, so it can be had in cheaper ways, most of them once a
//! text. A pair for which a limit might bite goes to the codec. `docs/design.md` tells the rest.
//!
//! ```text
//! halves + automaton + seam -> sheet (matches) -> tally (symbols) -> huffman + block -> price
//! ```

mod automaton;
mod batch;
mod block;
mod halves;
mod huffman;
mod lanes;
mod price;
mod seam;
mod sheet;
mod tally;
pub mod trace;

use std::any::Any;
use std::cell::RefCell;
use std::cmp::Reverse;

use fearless_simd::Level;

use automaton::{Automaton, Label};
use batch::{Batch, in_lanes};
use halves::{Extent, Head, Tail, WINDOW, Words};
use lanes::LANES;
pub use lanes::instruction_sets;
pub use price::Price;

use crate::compressor::{Compressor, Join, Order, Query, Text};
use crate::error::Result;
use crate::metric::Lengths;
use crate::threads::Run;

/// Documents that one thread prepares at a time.
const PREPARE_CHUNK: usize = 4 * LANES;

/// A thread keeps automata up to this size for its next query, to spare the page faults.
const KEPT_BYTES: usize = 32 << 20;

pub struct Kernel {
    batch: Batch,
    join: Join,
    documents: Vec<Document>,
}

/// A half is missing if the order has no use for it, or if the text does not suit the kernel.
struct Document {
    own: f64,
    tail: Option<Tail>,
    head: Option<Box<Head>>,
}

impl Kernel {
    pub fn new(price: Price, level: Level, join: Join) -> Self {
        let batch = Batch { price, level, overlap: halves::overlap(&join.separator) };
        Self { batch, join, documents: Vec::new() }
    }

    fn fits(&self, text: &[u8]) -> bool {
        text.len() + self.join.separator.len() <= WINDOW
    }

    /// `text` as a head and as a tail, where the pairs of `order` have it there as the query.
    fn halves(&self, text: &[u8], alone: &Words, order: Order) -> (Option<Head>, Option<Tail>) {
        let (separator, rules) = (&self.join.separator, self.batch.price.rules());
        let is_head = order.has_query_first() && !text.is_empty();
        (
            is_head.then(|| Head::new(text, alone, separator, rules)),
            order.has_reference_first().then(|| Tail::new(text, alone, separator)),
        )
    }

    fn prepare_chunk(&self, texts: &[&[u8]], run: &Run) -> Result<Vec<Document>> {
        let Self { batch, join, .. } = self;
        let alone: Vec<_> =
            texts.iter().map(|text| self.fits(text).then(|| Words::alone(text))).collect();
        let mut own = vec![None; texts.len()];
        let admitted = alone.iter().enumerate().filter_map(|(place, words)| {
            let words = words.as_ref()?;
            batch.price.admits(words.extent()).then_some((place, words))
        });
        in_lanes(admitted, |texts| batch.texts(texts), |place, length| own[place] = Some(length));
        let documents = texts.iter().zip(alone).zip(own).map(|((text, alone), own)| {
            run.check()?;
            let own = own.map_or_else(|| batch.price.codec().length(text, run), Ok)?;
            let (head, tail) = alone
                .map_or((None, None), |alone| self.halves(text, &alone, join.order.mirrored()));
            Ok(Document { own, tail, head: head.map(Box::new) })
        });
        documents.collect()
    }
}

impl Compressor for Kernel {
    fn prepare(&mut self, texts: &[Text], run: &Run) -> Result<()> {
        // Longest first: lanes fill evenly, and documents lie in memory as searches read them.
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|&place| Reverse(texts[place].len()));
        let (long, short) =
            order.split_at(order.partition_point(|&place| !self.fits(&texts[place])));
        let chunks: Vec<_> = long.chunks(1).chain(short.chunks(PREPARE_CHUNK)).collect();
        let work = texts.iter().map(|text| 500 + 20 * text.len() as u64).sum();
        let prepared = run.map(work, chunks.into_iter(), |places| {
            self.prepare_chunk(&places.iter().map(|&place| &*texts[place]).collect::<Vec<_>>(), run)
        })?;
        let first = self.documents.len();
        self.documents.resize_with(first + texts.len(), || Document {
            own: 0.0,
            tail: None,
            head: None,
        });
        for (place, document) in order.into_iter().zip(prepared.into_iter().flatten()) {
            self.documents[first + place] = document;
        }
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        self.documents.truncate(len);
    }

    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        let own = self.batch.price.codec().length(query, run)?;
        Ok(Box::new(KernelQuery { kernel: self, texts, query, own, known: None, probes: None }))
    }

    fn knowledge(&self, document: u32) -> &dyn Any {
        &self.documents[document as usize]
    }

    fn known_query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        knowledge: &'a dyn Any,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        let known @ Some(&Document { own, .. }) = knowledge.downcast_ref() else {
            return self.query(texts, query, run);
        };
        Ok(Box::new(KernelQuery { kernel: self, texts, query, own, known, probes: None }))
    }

    fn mirror(&self, queries: &[&[u8]], documents: usize) -> Option<Box<dyn Compressor>> {
        // In halves of a pair with its query first. The other order scatters its matches.
        const PROBE: usize = 70;
        const PREPARE: usize = 30;
        let cost = |order, probes: usize, lanes: usize| {
            let pair = match order {
                Order::QueryFirst => 2,
                Order::ReferenceFirst => 3,
                Order::Symmetric => 5,
            };
            probes * (PROBE + pair * lanes.next_multiple_of(LANES))
        };
        let (queries, order) = (queries.len(), self.join.order.mirrored());
        let is_quicker = queries >= LANES
            && queries * PREPARE + cost(order, documents, queries)
                < cost(self.join.order, queries, documents);
        let join = Join { separator: self.join.separator.clone(), order };
        is_quicker.then(|| Box::new(Self::new(self.batch.price, self.batch.level, join)) as _)
    }

    fn work(&self, query: u64, reference: u64) -> u64 {
        match query.max(reference) <= WINDOW as u64
            && query + reference <= self.batch.price.reach() as u64
        {
            true => 200 + reference,
            false => self.batch.price.codec().work(query + reference),
        }
    }
}

/// A query as one half of its pairs, with the automaton of that half.
struct Probe<Half> {
    half: Half,
    automaton: Automaton,
}

/// The query as the head and as the tail, as far as the order has it there.
type Probes = (Option<Probe<Head>>, Option<Probe<Tail>>);

thread_local! {
    static SPARE_AUTOMATA: RefCell<Vec<Automaton>> = RefCell::default();
}

impl<Half> Probe<Half> {
    fn new(half: Half, words: fn(&Half) -> &Words, first: usize, label: Label) -> Self {
        let mut automaton = SPARE_AUTOMATA.with_borrow_mut(Vec::pop).unwrap_or_default();
        automaton.build(words(&half), first, label);
        Self { half, automaton }
    }
}

impl<Half> Drop for Probe<Half> {
    fn drop(&mut self) {
        if self.automaton.bytes_held() <= KEPT_BYTES {
            SPARE_AUTOMATA.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.automaton)));
        }
    }
}

struct KernelQuery<'a> {
    kernel: &'a Kernel,
    texts: &'a [Text],
    query: &'a [u8],
    own: f64,
    /// The query as a document of the kernel that this one mirrors.
    known: Option<&'a Document>,
    /// Made when enough documents come at once to repay them.
    probes: Option<Probes>,
}

impl KernelQuery<'_> {
    fn make_probes(&mut self, documents: &[u32]) {
        let (kernel, query) = (self.kernel, self.query);
        let codec = kernel.batch.price.codec();
        let sizes =
            documents.iter().map(|&document| query.len() + self.texts[document as usize].len());
        let saved: u64 = sizes
            .filter(|&bytes| bytes <= kernel.batch.price.reach())
            .map(|bytes| codec.work(bytes as u64))
            .sum();
        // A batch costs about as much as one call of the codec, however few of its lanes are used.
        if !kernel.fits(query) || documents.len() < 3 || saved < 2 * Automaton::work(query) {
            return;
        }
        let (head, tail) = match self.known {
            Some(known) => (known.head.as_deref().cloned(), known.tail.clone()),
            None => kernel.halves(query, &Words::alone(query), kernel.join.order),
        };
        self.probes = Some((
            head.map(|head| Probe::new(head, |head| &head.words, 1, Label::LastPosition)),
            tail.map(|tail| Probe::new(tail, |tail| &tail.words, 0, Label::State)),
        ));
    }

    /// The lengths that the kernel can prove with the query as the head, or else as the tail.
    fn prove(&self, documents: &[u32], query_first: bool) -> Vec<Option<f64>> {
        let Kernel { batch, documents: prepared, .. } = self.kernel;
        let mut lengths = vec![None; documents.len()];
        let found = |place: usize, length| lengths[place] = Some(length);
        let documents = documents.iter().map(|&document| &prepared[document as usize]).enumerate();
        let admits = |head, tail| {
            let extent = Extent::of_pair(head, tail, batch.overlap);
            // Only the head's automaton can tell which sources have left the window.
            batch.price.admits(extent) && (query_first || extent.bytes <= WINDOW)
        };
        match (&self.probes, query_first) {
            (Some((Some(Probe { half: head, automaton }), _)), true) => in_lanes(
                documents.filter_map(|(place, it)| {
                    Some((place, it.tail.as_ref().filter(|tail| admits(head, tail))?))
                }),
                |tails| batch.tails(automaton, head, tails),
                found,
            ),
            (Some((_, Some(Probe { half: tail, automaton }))), false) => in_lanes(
                documents.filter_map(|(place, it)| {
                    Some((place, it.head.as_deref().filter(|head| admits(head, tail))?))
                }),
                |heads| batch.heads(automaton, heads, tail),
                found,
            ),
            _ => {}
        }
        lengths
    }
}

impl Query for KernelQuery<'_> {
    fn own_length(&self) -> f64 {
        self.own
    }

    fn lengths(&mut self, documents: &[u32], out: &mut [Lengths], run: &Run) -> Result<()> {
        if self.probes.is_none() {
            self.make_probes(documents);
        }
        let Kernel { batch, join, documents: prepared } = self.kernel;
        for (&document, out) in documents.iter().zip(&mut *out) {
            *out = Lengths {
                query: self.own,
                reference: prepared[document as usize].own,
                pair: f64::INFINITY,
            };
        }
        for &query_first in join.order.query_firsts() {
            for ((&document, out), proven) in
                documents.iter().zip(&mut *out).zip(self.prove(documents, query_first))
            {
                let length = match proven {
                    Some(length) => length,
                    None => {
                        run.check()?;
                        let pair =
                            join.pair(self.query, &self.texts[document as usize], query_first);
                        batch.price.codec().length(&pair, run)?
                    }
                };
                out.pair = out.pair.min(length);
            }
        }
        Ok(())
    }
}
