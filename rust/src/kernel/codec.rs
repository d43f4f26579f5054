//! A coding as a codec: one text at a time, with nothing prepared, on the widest instruction set.

use fearless_simd::Level;

use super::coding::Coding;
use super::long::Parser;
use crate::codecs::{Codec, Deflate};
use crate::error::Result;
use crate::lz77::parse::LazyRules;
use crate::threads::Run;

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
                let parser = Parser { coding, rules: LazyRules::BEST, simd_level: Level::new() };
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
