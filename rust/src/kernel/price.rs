//! From a sheet of matches to lengths, for DEFLATE and for `lz77`.

use std::sync::LazyLock;

use fearless_simd::Level;

use super::block::{BLOCK_TOKENS, Coder};
use super::halves::{Extent, WINDOW};
use super::lanes::LANES;
use super::tally::Tally;
use crate::codecs::{Codec, Deflate};
use crate::lz77::entropy::{Lz77, PARTS_PER_BIT, weighted_log};
use crate::lz77::parse::Rules;
use crate::lz77::symbols::extra_bits;

/// What the kernel stands in for.
#[derive(Clone, Copy)]
pub enum Price {
    Deflate(Deflate, Rules),
    Entropy,
}

impl Price {
    /// Gives the same lengths, slowly.
    pub fn codec(&self) -> &dyn Codec {
        match self {
            Self::Deflate(deflate, _) => deflate,
            Self::Entropy => &Lz77,
        }
    }

    pub fn rules(&self) -> Rules {
        match self {
            Self::Deflate(_, rules) => *rules,
            Self::Entropy => Rules::BEST,
        }
    }

    /// The longest pair that the kernel measures. `lz77` has no window, but beyond this length its
    /// own search for matches is not exhaustive, so the kernel's could not be proven equal.
    pub fn reach(&self) -> usize {
        match self {
            Self::Deflate(..) => 2 * WINDOW,
            Self::Entropy => WINDOW,
        }
    }

    /// Whether the kernel has a fair chance of proving a length.
    pub fn admits(&self, Extent { bytes, crowd, unmatched }: Extent) -> bool {
        (1..=self.reach()).contains(&bytes)
            && match self {
                Self::Deflate(_, rules) => crowd < rules.chain && unmatched < BLOCK_TOKENS as u32,
                Self::Entropy => true,
            }
    }

    /// Each lane's length, or `None` where the codec's might differ.
    pub fn lengths(
        &self,
        level: Level,
        coder: &mut Coder,
        tally: &mut Tally,
        extents: [Extent; LANES],
    ) -> [Option<f64>; LANES] {
        let Self::Deflate(deflate, _) = self else { return entropy(tally).map(Some) };
        let blocks = coder.measure(level, tally);
        std::array::from_fn(|lane| {
            let Extent { bytes, crowd, .. } = extents[lane];
            let proven = blocks.is_proven(lane, tally, crowd);
            proven.then(|| (blocks.choose(lane, bytes).1 as u32 + deflate.container).into())
        })
    }
}

/// [`crate::lz77::entropy::bits`] of each lane.
fn entropy(tally: &Tally) -> [f64; LANES] {
    const COUNTS: usize = WINDOW.next_power_of_two();
    static WEIGHTED_LOGS: LazyLock<[i32; COUNTS]> =
        LazyLock::new(|| std::array::from_fn(|count| weighted_log(count as u32) as i32));
    let logs = &*WEIGHTED_LOGS;
    let (mut parts, mut extra) = ([0; LANES], [0; LANES]);
    for symbols in tally.alphabets() {
        let mut totals = [0; LANES];
        for symbol in symbols.iter().map(|&symbol| usize::from(symbol)) {
            let (counts, bits) = (&tally.counts[symbol].0, extra_bits(symbol) as i32);
            (0..LANES).for_each(|lane| parts[lane] -= logs[counts[lane] as usize % COUNTS]);
            (0..LANES).for_each(|lane| totals[lane] += counts[lane]);
            if bits > 0 {
                (0..LANES).for_each(|lane| extra[lane] += counts[lane] * bits);
            }
        }
        (0..LANES).for_each(|lane| parts[lane] += logs[totals[lane] as usize % COUNTS]);
    }
    std::array::from_fn(|lane| {
        f64::from(parts[lane]) / f64::from(PARTS_PER_BIT) + f64::from(extra[lane])
    })
}
