//! From a compressor's name and level to its code.

use std::ops::RangeInclusive;
use std::sync::Arc;

use fearless_simd::Level;

use super::kernel::Kernel;
use super::plain::{OwnLength, Plain, pair_lengths};
use super::{Compressor, Join};
use crate::codecs::{Bz2, Codec, Deflate, Lz4, Lzma, Zstd};
use crate::error::{Error, Result};
use crate::kernel::long::Parser;
use crate::kernel::{Coding, instruction_sets};
use crate::lz77::parse::LazyRules;
use crate::metric::Lengths;
use crate::threads::Run;

/// A compressor that users can name.
pub struct CompressorInfo {
    pub name: &'static str,
    /// Its levels and the default, which is that of its Python module.
    levels: Option<(RangeInclusive<i64>, u32)>,
    at_level: fn(u32) -> Spec,
}

/// A new compressor is a [`Codec`] and one line here.
#[rustfmt::skip]
pub const COMPRESSORS: [CompressorInfo; 9] = [
    named("auto", 1..=9, 9, |level| Spec::Kernel(Coding::Windowless(Deflate::gzip(level)))),
    named("gzip", 1..=9, 9, |level| deflate(level, Deflate::GZIP_CONTAINER)),
    named("zlib", 1..=9, 6, |level| deflate(level, Deflate::ZLIB_CONTAINER)),
    named("deflate", 1..=9, 6, |level| deflate(level, 0)),
    CompressorInfo { name: "lz77", levels: None, at_level: |_| Spec::Kernel(Coding::Entropy) },
    named("zstd", 1..=22, 3, |level| Spec::Other(Arc::new(Zstd { level: level as i32 }))),
    named("lz4", 0..=12, 0, |level| Spec::Other(Arc::new(Lz4 { level: level as i32 }))),
    named("bz2", 1..=9, 9, |level| Spec::Other(Arc::new(Bz2 { level }))),
    named("lzma", 0..=9, 6, |preset| Spec::Other(Arc::new(Lzma { preset }))),
];

const fn named(
    name: &'static str,
    levels: RangeInclusive<i64>,
    default: u32,
    at_level: fn(u32) -> Spec,
) -> CompressorInfo {
    CompressorInfo { name, levels: Some((levels, default)), at_level }
}

fn deflate(level: u32, container: u32) -> Spec {
    Spec::Kernel(Coding::Deflate(Deflate { level, container }))
}

/// What computes DEFLATE and `lz77` lengths. The choice changes the speed and never a number.
#[derive(Clone, Copy)]
pub enum Engine {
    Kernel(Level),
    /// Every pair is joined and measured in full: by zlib, or by the parse of one text where zlib
    /// has no such length (`lz77`, and `auto` beyond the window).
    Plain,
}

impl Engine {
    /// Every name, whether or not this processor can run it.
    pub const NAMES: [&str; 6] = ["auto", "flate2", "avx512", "avx2", "sse4.2", "portable"];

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
    /// A compressor that the kernel can stand in for, and so one that the index works with.
    Kernel(Coding),
    Other(Arc<dyn Codec>),
}

impl Spec {
    pub fn named(name: &str, level: Option<i64>) -> Result<Self> {
        let Some(CompressorInfo { levels, at_level, .. }) =
            COMPRESSORS.into_iter().find(|it| it.name == name)
        else {
            return Err(Error::Invalid(format!("unknown compressor '{name}'")));
        };
        match (levels, level) {
            (None, None) => Ok(at_level(0)),
            (None, Some(_)) => Err(Error::Invalid(format!("compressor='{name}' has no levels"))),
            (Some((_, default)), None) => Ok(at_level(default)),
            (Some((range, _)), Some(level)) if range.contains(&level) => Ok(at_level(level as u32)),
            (Some((range, _)), Some(level)) => Err(Error::Invalid(format!(
                "level must be from {} to {} for compressor='{name}', not {level}",
                range.start(),
                range.end()
            ))),
        }
    }

    pub fn codec(&self) -> &dyn Codec {
        match self {
            Self::Kernel(coding) => coding,
            Self::Other(codec) => &**codec,
        }
    }

    /// One pair on its own, where preparing anything would cost more than it saves.
    pub fn pair(&self, join: &Join, query: &[u8], reference: &[u8], run: &Run) -> Result<Lengths> {
        let pair = [(query, &OwnLength::default()), (reference, &OwnLength::default())];
        pair_lengths(self.codec(), (join, join.order), pair, run)
    }

    /// The parser that gives this compressor's own tokens, or else that of `lz77`; and which it is.
    pub fn parser(&self) -> (Parser, bool) {
        let own = match *self {
            Self::Kernel(coding) => coding.long_rules().map(|rules| (coding, rules)),
            Self::Other(_) => None,
        };
        let (coding, rules) = own.unwrap_or((Coding::Entropy, LazyRules::BEST));
        (Parser { coding, rules, simd_level: Level::new() }, own.is_some())
    }

    /// A compressor with no documents yet.
    pub fn compressor(&self, join: &Join, engine: Engine) -> Box<dyn Compressor> {
        if let (&Self::Kernel(coding), Engine::Kernel(level)) = (self, engine)
            && let Some(kernel) = Kernel::new(coding, level, join.clone())
        {
            return Box::new(kernel);
        }
        let codec = match self {
            Self::Kernel(coding) => Arc::new(*coding),
            Self::Other(codec) => codec.clone(),
        };
        Box::new(Plain::new(codec, join.clone()))
    }
}
