//! From three compressed lengths to a distance.

/// The compressed lengths of a query, a reference, and the two joined.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lengths {
    pub query: f64,
    pub reference: f64,
    pub pair: f64,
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
    pub fn distance(self, Lengths { query, reference, pair }: Lengths) -> f64 {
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
