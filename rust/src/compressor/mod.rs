//! The one interface between compressors and searches: prepare a corpus, then give the lengths of
//! a query against some of its documents.

mod kernel;
mod plain;
mod spec;

pub use spec::{COMPRESSORS, Engine, Spec};

use crate::codecs::Codec;
use crate::error::Result;
use crate::lz77::WINDOW;
use crate::metric::Lengths;
use crate::threads::Run;

pub type Text = Box<[u8]>;

/// In each method, `texts` are all the prepared documents, and `order` is the compressor's own
/// order or one of its directions.
pub trait Compressor: Send + Sync {
    /// Prepares documents that follow those it has.
    fn prepare(&mut self, texts: &[Text], run: &Run) -> Result<()>;

    /// Forgets all but the first `len` documents.
    fn truncate(&mut self, len: usize);

    /// The separator and the order that the documents are prepared for.
    fn join(&self) -> &Join;

    /// The codec whose lengths these are.
    fn codec(&self) -> &dyn Codec;

    /// Does the work that one query needs once.
    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        order: Order,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>>;

    /// Prepares `queries`, if running each of `documents` against them is quicker than running each
    /// query against the documents. `order` is a single direction.
    fn transposed<'a>(
        &'a self,
        _texts: &'a [Text],
        _queries: &[&[u8]],
        _documents: &[u32],
        _order: Order,
        _run: &Run,
    ) -> Result<Option<Box<dyn Transposed + 'a>>> {
        Ok(None)
    }

    /// Rough nanoseconds for one direction of a pair whose texts have these sizes in bytes.
    fn pair_cost_ns(&self, query: u64, reference: u64) -> u64;

    /// Roughly the memory that preparing a text of this many bytes takes, besides the text.
    fn prepared_bytes(&self, _text: usize) -> usize {
        0
    }
}

/// Queries that are prepared as documents, numbered from 0.
pub trait Transposed: Sync {
    /// One of the compressor's own documents, as a query against them.
    fn column(&self, document: u32, run: &Run) -> Result<Box<dyn Query + '_>>;
}

pub trait Query {
    fn own_length(&self) -> f64;

    /// Fills `out`, one entry a document. It is fastest when the documents come longest first.
    fn lengths(&mut self, documents: &[u32], out: &mut [Lengths], run: &Run) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    QueryFirst,
    ReferenceFirst,
    /// Whichever of the two compresses better.
    Symmetric,
}

impl Order {
    /// The one or two ways in which a pair is joined.
    pub fn directions(self) -> &'static [Self] {
        match self {
            Self::QueryFirst => &[Self::QueryFirst],
            Self::ReferenceFirst => &[Self::ReferenceFirst],
            Self::Symmetric => &[Self::QueryFirst, Self::ReferenceFirst],
        }
    }

    pub fn mirrored(self) -> Self {
        match self {
            Self::QueryFirst => Self::ReferenceFirst,
            Self::ReferenceFirst => Self::QueryFirst,
            Self::Symmetric => self,
        }
    }

    pub fn has_query_first(self) -> bool {
        self != Self::ReferenceFirst
    }

    pub fn has_reference_first(self) -> bool {
        self != Self::QueryFirst
    }
}

/// How a query and a reference become one text.
#[derive(Clone)]
pub struct Join {
    pub separator: Text,
    pub order: Order,
}

impl Join {
    pub fn is_past_window(&self, query: &[u8], reference: &[u8]) -> bool {
        query.len() + self.separator.len() + reference.len() > WINDOW
    }

    pub fn pair(&self, query: &[u8], reference: &[u8], query_first: bool) -> Vec<u8> {
        let (first, second) = if query_first { (query, reference) } else { (reference, query) };
        [first, &self.separator, second].concat()
    }
}
