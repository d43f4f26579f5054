//! The three ways in which the kernel turns an LZ77 parse into a length.

use fearless_simd::Level;

use super::long;
use crate::codecs::{Codec, Deflate};
use crate::error::Result;
use crate::lz77::parse::LazyRules;
use crate::lz77::{MAX_MATCH, WINDOW};
use crate::threads::Run;

/// As a [`Codec`], a coding measures one text at a time, with nothing prepared, on the widest
/// instruction set.
#[derive(Clone, Copy)]
pub enum Coding {
    /// zlib's own length.
    Deflate(Deflate),
    /// zlib's own length for a text within its window. A longer text gets the same lazy parse with
    /// no limit on the search, in the same blocks, with as many distance symbols as it needs.
    Windowless(Deflate),
    /// The parse with no limit on the search, at the entropy of its symbols, in bits.
    Entropy,
}

impl Coding {
    pub fn deflate(self) -> Option<Deflate> {
        match self {
            Self::Deflate(deflate) | Self::Windowless(deflate) => Some(deflate),
            Self::Entropy => None,
        }
    }

    /// The rules of the lazy parse, unless the level has another kind of parse.
    pub fn rules(self) -> Option<LazyRules> {
        self.deflate().map_or(Some(LazyRules::BEST), |deflate| LazyRules::of_level(deflate.level))
    }

    /// The rules under which [`long`] measures this coding, if it can.
    pub fn long_rules(self) -> Option<LazyRules> {
        match self {
            Self::Windowless(Deflate { level: ..9, .. }) => None,
            _ => self.rules().filter(|rules| rules.nice_length == MAX_MATCH as u32),
        }
    }

    /// Whether zlib's window and its limits on hash chains apply to a text of this many bytes.
    pub fn has_zlib_limits(self, bytes: usize) -> bool {
        match self {
            Self::Deflate(_) => true,
            Self::Windowless(_) => bytes <= WINDOW,
            Self::Entropy => false,
        }
    }
}

impl Codec for Coding {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        match (*self, self.deflate()) {
            (_, Some(deflate)) if self.has_zlib_limits(data.len()) => deflate.length(data, run),
            (Self::Windowless(lower), _) if lower.level < 9 => {
                // A lower level is a shorter search, which has no meaning without a window. Scaling
                // by what the level costs gzip keeps long texts on the scale of short ones.
                let best = Deflate { level: 9, ..lower };
                let cost = lower.length(data, run)? / best.length(data, run)?;
                Ok((cost * Self::Windowless(best).length(data, run)?).round())
            }
            (coding, _) => {
                let parser =
                    long::Parser { coding, rules: LazyRules::BEST, simd_level: Level::new() };
                Ok(parser.prepare(data, run)?.0)
            }
        }
    }

    fn cost_ns(&self, bytes: u64) -> u64 {
        3000 + 40 * bytes
    }

    fn counts_bits(&self) -> bool {
        self.deflate().is_none()
    }
}
