//! Finds a query's nearest references while measuring few of them. The search is approximate: every
//! distance that it reports is exact, but it may miss a neighbour.
//!
//! A pair's *saving* is how much shorter its two texts compress together than apart. The saving is
//! close to a linear function of a few *features* of the reference, which cost far less to get:
//!
//! - the n-grams that it shares with the query, which an inverted index counts (`grams`, `postings`);
//! - its size, compressed size and number of distinct bytes (`features`);
//! - its saving beside each of a few fixed texts, the *pivots*. These show how the reference behaves
//!   in a pair.
//!
//! DEFLATE takes the smallest of three kinds of block, and the least of three linear functions is
//! not linear. So a short pair's saving is predicted under each kind (`savings`).
//!
//! `search` measures some references, and fits the function to them anew for each query
//! (`regression`). It then predicts the saving of every other reference (`ranking`), measures those
//! that might be among the nearest (`lowest`), and repeats until none is left. The worse the
//! predictions are, the more references it measures, up to all of them.
//!
//! A *reference* is a stored text, and a *document* is a reference known by its number.

mod features;
mod grams;
mod lowest;
mod postings;
mod ranking;
mod regression;
mod savings;
mod search;

use features::FeatureBlock;
use grams::GramIndex;

use crate::error::Result;
use crate::references::References;
use crate::threads::Run;

/// Documents are ranked this many at a time, one to a vector lane. The kernel measures as many pairs
/// at once, so a round is rounded up to a multiple of it.
const LANES: usize = 16;

/// Nothing in an index depends on the batches in which its texts arrived.
#[derive(Default)]
pub struct Index {
    grams: GramIndex,
    blocks: Vec<FeatureBlock>,
    /// The documents with the most extreme features. A search starts by measuring them.
    outliers: Vec<u32>,
    /// Whether short pairs have block sizes under the compressor.
    has_block_sizes: bool,
    len: usize,
}

impl Index {
    /// Adds the references that are new. After an error the index is unchanged.
    pub fn update(&mut self, references: &References, run: &Run) -> Result<()> {
        let texts = references.texts();
        if texts.len() == self.len {
            return Ok(());
        }
        self.has_block_sizes = references.has_block_sizes(run)?;
        let segments = self.grams.build_segments(texts, run)?;

        // Pivots come from the first 2^n texts, so old documents need measuring again only when the
        // corpus has doubled.
        let pivot_texts = 1 << texts.len().ilog2();
        let first = if pivot_texts > self.len { 0 } else { self.len / LANES * LANES };
        let pivots = features::pivots(&texts[..pivot_texts]);
        let mut blocks = features::compute(references, first, &pivots, run)?;

        self.blocks.truncate(first / LANES);
        self.blocks.append(&mut blocks);
        self.grams.insert(segments);
        // Outliers are sought again only when the corpus has grown by a sixteenth of that count.
        let step = pivot_texts.div_ceil(16);
        let outlier_texts = texts.len() / step * step;
        if outlier_texts > self.len {
            self.outliers = features::outliers(&self.blocks, &texts[..outlier_texts]);
        }
        self.len = texts.len();
        Ok(())
    }
}
