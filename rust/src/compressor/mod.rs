//! The one interface between compressors and searches: prepare a corpus, then give the lengths of
//! a query against some of its documents.

mod auto;
mod plain;
mod spec;

use std::any::Any;

pub use spec::{Engine, Spec};

use crate::error::Result;
use crate::metric::Lengths;
use crate::threads::Run;

pub type Text = Box<[u8]>;

pub trait Compressor: Send + Sync {
    /// Prepares documents that follow those it has.
    fn prepare(&mut self, texts: &[Text], run: &Run) -> Result<()>;

    /// Forgets all but the first `len` documents.
    fn truncate(&mut self, len: usize);

    /// Does the work that one query needs once. `texts` are all the prepared documents.
    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>>;

    /// Rough nanoseconds for a query of `query` bytes against one document of `reference` bytes.
    fn work(&self, query: u64, reference: u64) -> u64;

    /// An empty compressor that gives the same lengths with queries and documents trading places,
    /// if that is the quicker way to measure these queries against this many documents.
    fn mirror(&self, _queries: &[&[u8]], _documents: usize) -> Option<Box<dyn Compressor>> {
        None
    }

    /// What it knows of a document, for its mirror's [`Compressor::known_query`].
    fn knowledge(&self, _document: u32) -> &dyn Any {
        &()
    }

    /// [`Compressor::query`], spared the work that the mirror's source has done already.
    fn known_query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        _knowledge: &'a dyn Any,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        self.query(texts, query, run)
    }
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
    /// For each join to measure, whether the query comes first in it.
    pub fn query_firsts(self) -> &'static [bool] {
        match self {
            Self::QueryFirst => &[true],
            Self::ReferenceFirst => &[false],
            Self::Symmetric => &[true, false],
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
    pub fn pair(&self, query: &[u8], reference: &[u8], query_first: bool) -> Vec<u8> {
        let (first, second) = if query_first { (query, reference) } else { (reference, query) };
        [first, &self.separator, second].concat()
    }
}
