//! The three ways in which the kernel turns an LZ77 parse into a length.

use crate::codecs::Deflate;
use crate::lz77::parse::LazyRules;
use crate::lz77::{MAX_MATCH, WINDOW};

#[derive(Clone, Copy)]
pub enum Coding {
    /// zlib's own length.
    Deflate(Deflate),
    /// zlib's own length for a text within its window. A longer text gets the same lazy parse with
    /// no limit on the search or on a copy's length, in the same blocks, with as many distance
    /// symbols as it needs.
    Windowless(Deflate),
    /// The parse with neither limit, at the entropy of its symbols, in bits.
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

    /// Whether zlib's window, and its limits on hash chains and on a copy's length, apply to a text
    /// of this many bytes.
    pub fn has_zlib_limits(self, bytes: usize) -> bool {
        match self {
            Self::Deflate(_) => true,
            Self::Windowless(_) => bytes <= WINDOW,
            Self::Entropy => false,
        }
    }
}
