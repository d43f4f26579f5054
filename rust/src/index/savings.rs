//! What a measured pair saves, under each kind of DEFLATE block.

use crate::error::Result;
use crate::metric::Lengths;
use crate::references::References;
use crate::threads::Run;

/// Rounding up to whole bytes adds this many bits on average.
const ROUNDING_BITS: f64 = 3.5;

#[derive(Clone, Copy)]
pub struct Savings {
    /// The saving under a dynamic code, or just the saving if the pair has no block sizes.
    pub dynamic: f64,
    pub fixed_and_stored: Option<(f64, f64)>,
}

impl Savings {
    pub fn of_pair(
        references: &References,
        query: &[u8],
        document: u32,
        lengths: &Lengths,
        run: &Run,
    ) -> Result<Self> {
        let apart = lengths.query + lengths.reference;
        let saving = |bits: u16, rounding: f64| apart - (f64::from(bits) + rounding) / 8.0;
        let sizes = references.block_sizes(query, document, lengths, run)?;
        Ok(Self {
            dynamic: sizes.map_or(apart - lengths.pair, |it| saving(it.dynamic, ROUNDING_BITS)),
            fixed_and_stored: sizes
                .map(|it| (saving(it.fixed, ROUNDING_BITS), saving(it.stored, 0.0))),
        })
    }
}
