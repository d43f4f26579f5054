//! A coding as a codec: one text at a time, with nothing prepared, on the widest instruction set.

use fearless_simd::Level;

use super::batch::LaneKernel;
use super::coding::Coding;
use super::long::Parser;
use super::prepared::Entries;
use crate::codecs::{Codec, Deflate};
use crate::error::Result;
use crate::lz77::parse::LazyRules;
use crate::lz77::{MAX_MATCH, WINDOW};
use crate::metric::BlockSizes;
use crate::threads::Run;

impl Coding {
    /// [`Parser::length_without_limits`] under this coding.
    fn length_without_limits(self, data: &[u8], run: &Run) -> Result<(f64, bool)> {
        if let Self::Windowless(lower @ Deflate { level: ..9, .. }) = self {
            // A lower level is a shorter search, which has no meaning without a window. Scaling by
            // what the level costs gzip keeps long texts on the scale of short ones.
            let best = Deflate { level: 9, ..lower };
            let cost = lower.length(data, run)? / best.length(data, run)?;
            let (length, has_long_copy) =
                Self::Windowless(best).length_without_limits(data, run)?;
            return Ok(((cost * length).round(), has_long_copy));
        }
        let parser = Parser { coding: self, rules: LazyRules::BEST, simd_level: Level::new() };
        parser.length_without_limits(data, run)
    }
}

impl Codec for Coding {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        match self.deflate() {
            Some(deflate) if self.has_zlib_limits(data.len()) => deflate.length(data, run),
            _ => Ok(self.length_without_limits(data, run)?.0),
        }
    }

    fn length_past_window(&self, data: &[u8], own: f64, run: &Run) -> Result<f64> {
        if !matches!(self, Self::Windowless(_)) || !(MAX_MATCH..=WINDOW).contains(&data.len()) {
            return Ok(own);
        }
        let (length, has_long_copy) = self.length_without_limits(data, run)?;
        Ok(if has_long_copy { length } else { own })
    }

    fn block_sizes(&self, data: &[u8], run: &Run) -> Result<Option<BlockSizes>> {
        let (Some(_), Some(rules)) = (self.deflate(), self.rules()) else { return Ok(None) };
        let lanes = LaneKernel::new(*self, rules, Level::new(), b"");
        Ok(lanes.block_sizes(&Entries::alone(data, rules, run)?))
    }

    fn cost_ns(&self, bytes: u64) -> u64 {
        3000 + 40 * bytes
    }

    fn counts_bits(&self) -> bool {
        self.deflate().is_none()
    }
}
