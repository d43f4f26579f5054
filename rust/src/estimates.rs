//! The time and memory that a corpus will take, from the sizes of its texts alone.
//!
//! Nothing here is timed, so a decision that rests on an estimate is the same on every machine.

use crate::compressor::Compressor;

/// An indexed search measures about this many references in full.
const USUAL_CANDIDATES: u64 = 1000;

/// An indexed search spends about one part in this many of a pair's time on each other reference.
const RANKING_SHARE: u64 = 30;

/// What the index keeps for each byte of a text, and for each text.
const INDEX_BYTES: (usize, usize) = (6, 50);

/// What a corpus keeps for each text under any compressor.
const TEXT_BYTES: usize = 80;

/// Rough nanoseconds of one core for each query's search. With an index, `candidates` holds the
/// number of references to measure, if the caller has fixed it.
pub fn search_costs_ns(
    compressor: &dyn Compressor,
    queries: &[usize],
    references: &[usize],
    candidates: Option<Option<u64>>,
) -> Vec<f64> {
    let count = references.len() as u64;
    let mean = references.iter().sum::<usize>() as u64 / count.max(1);
    let measured = candidates.map_or(count, |candidates| {
        count.min(candidates.unwrap_or(USUAL_CANDIDATES).saturating_add(count / RANKING_SHARE))
    });
    let pairs = (measured * compressor.join().order.directions().len() as u64) as f64;
    queries
        .iter()
        .map(|&bytes| pairs * compressor.pair_cost_ns(bytes as u64, mean) as f64)
        .collect()
}

/// Roughly the bytes of memory that texts of these sizes take in a corpus.
pub fn corpus_bytes(compressor: &dyn Compressor, texts: &[usize], is_indexed: bool) -> usize {
    let (a_byte, a_text) = if is_indexed { INDEX_BYTES } else { (0, 0) };
    let bytes =
        |&text: &usize| (1 + a_byte) * text + a_text + TEXT_BYTES + compressor.prepared_bytes(text);
    texts.iter().map(bytes).sum()
}
