//! gzip for queries that it can see across, and zstd for the rest.
//!
//! The query alone decides, so a row never mixes codecs: the offset between their distances is as
//! large as the gap between classes.

use std::any::Any;

use super::{Compressor, Query, Text};
use crate::codecs::Zstd;
use crate::error::Result;
use crate::threads::Run;

/// The codec of long queries.
pub const LONG_CODEC: Zstd = Zstd { level: 9 };

/// Whether a query of this many bytes, with a reference like it, overflows gzip's window.
pub fn is_long(query: usize) -> bool {
    query > Zstd::LONG
}

pub struct Auto {
    pub short: Box<dyn Compressor>,
    pub long: Box<dyn Compressor>,
}

impl Auto {
    fn choose(&self, query: usize) -> &dyn Compressor {
        if is_long(query) { &*self.long } else { &*self.short }
    }
}

impl Compressor for Auto {
    fn prepare(&mut self, texts: &[Text], run: &Run) -> Result<()> {
        self.short.prepare(texts, run)?;
        self.long.prepare(texts, run)
    }

    fn truncate(&mut self, len: usize) {
        self.short.truncate(len);
        self.long.truncate(len);
    }

    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        self.choose(query.len()).query(texts, query, run)
    }

    fn mirror(&self, queries: &[&[u8]], documents: usize) -> Option<Box<dyn Compressor>> {
        self.short
            .mirror(queries, documents)
            .filter(|_| !queries.iter().any(|query| is_long(query.len())))
    }

    fn knowledge(&self, document: u32) -> &dyn Any {
        self.short.knowledge(document)
    }

    fn work(&self, query: u64, reference: u64) -> u64 {
        self.choose(query as usize).work(query, reference)
    }
}
