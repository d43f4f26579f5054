//! From three compressed lengths to a distance.

/// The compressed lengths of a query, a reference, and the two joined.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lengths {
    pub query: f64,
    pub reference: f64,
    pub pair: f64,
    /// The pair's block sizes, if measuring its length gave them too.
    pub blocks: Option<BlockSizes>,
}

impl Lengths {
    /// Two texts that have not been joined yet.
    pub fn of_texts(query: f64, reference: f64) -> Self {
        Self { query, reference, pair: f64::INFINITY, blocks: Some(BlockSizes::MAX) }
    }

    /// Takes in one direction of the pair. The shorter direction counts.
    #[inline]
    pub fn join(&mut self, pair: f64, blocks: Option<BlockSizes>) {
        self.pair = self.pair.min(pair);
        self.blocks = self.blocks.zip(blocks).map(|(one, other)| one.min(other));
    }
}

/// The bits of a short text as each kind of DEFLATE block, container included. Its length is that
/// of the smallest, in whole bytes. Each size is much easier to predict than that length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlockSizes {
    pub dynamic: u16,
    pub fixed: u16,
    pub stored: u16,
}

impl BlockSizes {
    /// A longer text has no block sizes. Its block is nearly always dynamic.
    pub const MAX_TEXT: usize = 512;

    pub const MAX: Self = Self { dynamic: u16::MAX, fixed: u16::MAX, stored: u16::MAX };

    #[inline]
    pub fn min(self, other: Self) -> Self {
        Self {
            dynamic: self.dynamic.min(other.dynamic),
            fixed: self.fixed.min(other.fixed),
            stored: self.stored.min(other.stored),
        }
    }
}

/// Every metric grows with the pair's length, so the shorter of two joins is also the nearer.
#[derive(Clone, Copy)]
pub enum Metric {
    /// Normalized compression distance.
    Ncd,
    /// Compression-based dissimilarity measure.
    Cdm,
    /// Chen-Li metric.
    Clm,
}

impl Metric {
    #[inline]
    pub fn distance(self, Lengths { query, reference, pair, .. }: Lengths) -> f64 {
        // Only two empty texts can both cost nothing, and those are as near as texts get.
        if query + reference == 0.0 {
            return if let Self::Cdm = self { 0.5 } else { 0.0 };
        }
        match self {
            Self::Ncd => (pair - query.min(reference)) / query.max(reference),
            Self::Cdm => pair / (query + reference),
            Self::Clm => 1.0 - (query + reference - pair) / pair,
        }
    }
}
