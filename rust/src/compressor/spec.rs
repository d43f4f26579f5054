//! From a compressor's name and level to its code.

use std::ops::RangeInclusive;
use std::sync::Arc;

use fearless_simd::Level;

use super::auto::{self, Auto};
use super::plain::{Plain, pair_length};
use super::{Compressor, Join};
use crate::codecs::{Bz2, Codec, Deflate, Lz4, Lzma, Zstd};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Price, instruction_sets};
use crate::lz77::entropy::Lz77;
use crate::lz77::parse::Rules;
use crate::metric::Lengths;
use crate::threads::Run;

/// What computes DEFLATE and `lz77` lengths. The choice changes the speed and never a number.
#[derive(Clone, Copy)]
pub enum Engine {
    Kernel(Level),
    /// Every pair is compressed in full.
    Plain,
}

impl Engine {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Kernel(Level::new())),
            "flate2" => Ok(Self::Plain),
            _ => (instruction_sets().into_iter().find(|(known, _)| *known == name))
                .map(|(_, level)| Self::Kernel(level))
                .ok_or_else(|| {
                    Error::Invalid(format!("this processor cannot run engine='{name}'"))
                }),
        }
    }
}

#[derive(Clone)]
pub enum Spec {
    Auto(Deflate),
    Deflate(Deflate),
    Lz77,
    Other(Arc<dyn Codec>),
}

impl Spec {
    /// Without a level, each compressor takes the default of its Python module.
    pub fn named(name: &str, level: Option<i64>) -> Result<Self> {
        let level_in = |range: RangeInclusive<i64>, default: u32| match level {
            None => Ok(default),
            Some(level) if range.contains(&level) => Ok(level as u32),
            Some(level) => Err(Error::Invalid(format!(
                "level must be from {} to {} for compressor='{name}', not {level}",
                range.start(),
                range.end()
            ))),
        };
        let deflate =
            |container, default| level_in(1..=9, default).map(|level| Deflate { level, container });
        Ok(match name {
            "auto" => Self::Auto(deflate(Deflate::GZIP_CONTAINER, 9)?),
            "gzip" => Self::Deflate(deflate(Deflate::GZIP_CONTAINER, 9)?),
            "zlib" => Self::Deflate(deflate(Deflate::ZLIB_CONTAINER, 6)?),
            "deflate" => Self::Deflate(deflate(0, 6)?),
            "lz77" if level.is_none() => Self::Lz77,
            "lz77" => return Err(Error::Invalid("compressor='lz77' has no levels".into())),
            "bz2" => Self::Other(Arc::new(Bz2 { level: level_in(1..=9, 9)? })),
            "lzma" => Self::Other(Arc::new(Lzma { preset: level_in(0..=9, 6)? })),
            "zstd" => Self::Other(Arc::new(Zstd { level: level_in(1..=22, 3)? as i32 })),
            "lz4" => Self::Other(Arc::new(Lz4 { level: level_in(0..=12, 0)? as i32 })),
            _ => return Err(Error::Invalid(format!("unknown compressor '{name}'"))),
        })
    }

    /// The codec that measures the row of a query of this many bytes.
    pub fn codec(&self, query: usize) -> &dyn Codec {
        match self {
            Self::Auto(_) if auto::is_long(query) => &auto::LONG_CODEC,
            Self::Auto(deflate) | Self::Deflate(deflate) => deflate,
            Self::Lz77 => &Lz77,
            Self::Other(codec) => &**codec,
        }
    }

    /// One pair on its own, where preparing anything would cost more than it saves.
    pub fn pair(&self, join: &Join, query: &[u8], reference: &[u8], run: &Run) -> Result<Lengths> {
        let codec = self.codec(query.len());
        Ok(Lengths {
            query: codec.length(query, run)?,
            reference: codec.length(reference, run)?,
            pair: pair_length(codec, join, query, reference, run)?,
        })
    }

    /// A compressor with no documents yet.
    pub fn compressor(&self, join: &Join, engine: Engine) -> Box<dyn Compressor> {
        let plain = |codec: Arc<dyn Codec>| Box::new(Plain::new(codec, join.clone()));
        let kernel = |price, level| Box::new(Kernel::new(price, level, join.clone()));
        match (self, engine) {
            (Self::Auto(deflate), _) => Box::new(Auto {
                short: Self::Deflate(*deflate).compressor(join, engine),
                long: plain(Arc::new(auto::LONG_CODEC)),
            }),
            (Self::Deflate(deflate), _) => match (engine, Rules::of_level(deflate.level)) {
                (Engine::Kernel(level), Some(rules)) => {
                    kernel(Price::Deflate(*deflate, rules), level)
                }
                _ => plain(Arc::new(*deflate)),
            },
            (Self::Lz77, Engine::Kernel(level)) => kernel(Price::Entropy, level),
            (Self::Lz77, Engine::Plain) => plain(Arc::new(Lz77)),
            (Self::Other(codec), _) => plain(codec.clone()),
        }
    }
}
