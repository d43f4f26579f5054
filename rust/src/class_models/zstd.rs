//! Zstandard, with a class's text as its dictionary.

use std::cell::RefCell;
use std::io;

use zstd::zstd_safe::{self, CCtx, CDict};

use super::{Primed, out_of_memory, total_bytes};
use crate::error::Result;
use crate::threads::Run;

const LEVEL: i32 = 9;

/// The window of that level. Its tables forget the start of a longer dictionary.
const LARGEST_DICTIONARY: usize = 4 << 20;
/// A class is not split into smaller dictionaries than this, which would be little better than
/// none.
const SMALLEST_DICTIONARY: usize = 2 << 10;

/// A longer query is compressed in pieces: each has the whole dictionary in reach, and a run can
/// stop between them.
const PIECE: usize = 64 << 10;

/// The first bytes of a trained dictionary, which a class's text must not be taken for.
const MAGIC: [u8; 4] = zstd_safe::MAGIC_DICTIONARY.to_le_bytes();

pub struct PrimedZstd(Vec<CDict<'static>>);

impl PrimedZstd {
    /// Splits the joined `texts` into `parts` dictionaries of equal size, or as near to that many
    /// as the bounds on their size allow.
    pub fn new(texts: &[&[u8]], parts: usize, run: &Run) -> Result<Self> {
        let text = texts.join(&b' ');
        let parts = parts
            .min(text.len() / SMALLEST_DICTIONARY)
            .max(text.len().div_ceil(LARGEST_DICTIONARY))
            .max(1);
        let size = text.len().div_ceil(parts);
        let dictionary = |part: usize| {
            run.check()?;
            let rest = &text[part * size..];
            let content = &rest[..size.min(rest.len())];
            CDict::try_create(&content[usize::from(content.starts_with(&MAGIC))..], LEVEL)
                .ok_or_else(|| out_of_memory(()))
        };
        (0..parts).map(dictionary).collect::<Result<_>>().map(Self)
    }
}

impl Primed for PrimedZstd {
    /// The lengths are means over the dictionaries. Under a sum, the class with the fewest
    /// dictionaries would always win.
    fn added_lengths(&self, texts: &[&[u8]], lengths: &mut [f64], run: &Run) -> Result<()> {
        thread_local! {
            static CONTEXT: RefCell<Option<CCtx<'static>>> = RefCell::default();
        }
        let mut context = CONTEXT.take().unwrap_or_default();
        let longest = PIECE.min(total_bytes(texts) as usize);
        let mut output = Vec::with_capacity(zstd_safe::compress_bound(longest));
        lengths.fill(0.0);
        for dictionary in &self.0 {
            for (text, length) in texts.iter().zip(&mut *lengths) {
                for piece in text.chunks(PIECE) {
                    *length += context
                        .compress_using_cdict(&mut output, piece, dictionary)
                        .map_err(|code| io::Error::other(zstd_safe::get_error_name(code)))?
                        as f64;
                    run.check()?;
                }
            }
        }
        lengths.iter_mut().for_each(|length| *length /= self.0.len() as f64);
        CONTEXT.set(Some(context));
        Ok(())
    }
}
