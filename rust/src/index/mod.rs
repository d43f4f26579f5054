//! Finding the nearest references while measuring few of them.
//!
//! What a pair saves by being compressed together is close to linear in a few numbers: the grams
//! that the two share, the reference's size, and what the reference saves beside each of a few fixed
//! *pivot* texts. The pivots tell how a reference behaves under this compressor, whatever it is.
//! [`search`] fits that line anew for each query, to the pairs that it has measured so far.

mod fit;
mod grams;
mod search;

use std::sync::Mutex;

use grams::Grams;

use crate::compressor::Text;
use crate::error::Result;
use crate::metric::Lengths;
use crate::references::References;
use crate::threads::{Run, lock};

/// Each costs a pair a document to build, and two bytes a document to every search.
const PIVOTS: usize = 8;

/// A pivot is cut to this length: more would cost time and tell no more.
const PIVOT_BYTES: usize = 2048;

const BLOCK: usize = 16;

/// What is known of sixteen documents before any query.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Block {
    own: [f32; BLOCK],
    /// One over the root of `own`.
    steadiness: [f32; BLOCK],
    bytes: [f32; BLOCK],
    savings: [[i16; BLOCK]; PIVOTS],
}

#[derive(Default)]
pub struct Index {
    grams: Grams,
    blocks: Vec<Block>,
    len: usize,
}

impl Index {
    /// Takes in the references that are new. After an error it is unchanged.
    pub fn update(&mut self, references: &References, run: &Run) -> Result<()> {
        let texts = references.texts();
        if texts.len() == self.len {
            return Ok(());
        }
        let segments = self.grams.segments_for(texts, run)?;

        // Pivots come from the first 2^n texts, so that they depend on the texts alone, not on the
        // batches that brought them, and change only when the corpus has doubled.
        let pool = 1 << texts.len().ilog2();
        let first = if pool > self.len { 0 } else { self.len / BLOCK * BLOCK };
        let blocks = Mutex::new(vec![Block::default(); (texts.len() - first).div_ceil(BLOCK)]);
        let mut documents: Vec<_> = (first as u32..texts.len() as u32).collect();
        references.sort_longest_first(&mut documents);
        references.sweep(
            &pivots(&texts[..pool]),
            &documents,
            run,
            |pivot, documents, lengths| {
                let mut blocks = lock(&blocks);
                for (&document, &Lengths { query, reference, pair }) in
                    documents.iter().zip(lengths)
                {
                    let (block, lane) = (
                        &mut blocks[(document as usize - first) / BLOCK],
                        document as usize % BLOCK,
                    );
                    block.own[lane] = reference.max(1.0) as f32;
                    block.steadiness[lane] = block.own[lane].sqrt().recip();
                    block.bytes[lane] = texts[document as usize].len() as f32;
                    block.savings[pivot][lane] = (query + reference - pair) as i16;
                }
            },
        )?;

        self.blocks.truncate(first / BLOCK);
        self.blocks.append(&mut lock(&blocks));
        self.grams.insert(segments);
        self.len = texts.len();
        Ok(())
    }
}

/// Texts of evenly spread lengths.
fn pivots(pool: &[Text]) -> [&[u8]; PIVOTS] {
    let mut sample: Vec<_> = pool.iter().step_by(pool.len().div_ceil(1024)).collect();
    sample.sort_by_key(|text| text.len());
    std::array::from_fn(|pivot| {
        let text = sample[(2 * pivot + 1) * sample.len() / (2 * PIVOTS)];
        &text[..text.len().min(PIVOT_BYTES)]
    })
}
