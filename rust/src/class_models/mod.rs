//! Models that score a text under each class.
//!
//! [`ppm`] counts short strings by class. [`gzip`] and [`zstd`] prime a real compressor with each
//! class's text. [`mixture`] gives each phrase a weight for each class.

mod count_table;
pub mod gzip;
mod lowercase;
pub mod mixture;
pub mod ppm;
pub mod zstd;

use crate::error::{Error, Result};
use crate::threads::Run;

/// A class's number.
pub type Class = u16;

/// A compressor that has already read one class's text.
pub trait Primed: Send + Sync {
    /// What each of `texts` adds to the class's text, in bytes.
    fn added_lengths(&self, texts: &[&[u8]], lengths: &mut [f64], run: &Run) -> Result<()>;
}

/// The texts that one task measures under one class, whose tables stay in cache meanwhile.
const TILE: usize = 64;

/// The bytes that each text (a column) adds to each class (a row).
pub fn added_lengths_by_class(
    classes: &[&dyn Primed],
    texts: &[&[u8]],
    run: &Run,
) -> Result<Vec<f64>> {
    let mut lengths = zeros(classes.len() * texts.len())?;
    let cost_ns = classes.len() as u64 * (20_000 * texts.len() as u64 + 30 * total_bytes(texts));
    let rows = classes.iter().zip(lengths.chunks_mut(texts.len().max(1)));
    let tiles = rows.flat_map(|(class, row)| {
        texts.chunks(TILE).zip(row.chunks_mut(TILE)).map(move |tile| (class, tile))
    });
    run.for_each(cost_ns, tiles, |(class, (texts, lengths))| {
        class.added_lengths(texts, lengths, run)
    })?;
    Ok(lengths)
}

pub fn total_bytes(texts: &[&[u8]]) -> u64 {
    texts.iter().map(|text| text.len() as u64).sum()
}

fn zeros<T: Clone + Default>(count: usize) -> Result<Vec<T>> {
    let mut cells = Vec::new();
    cells.try_reserve_exact(count).map_err(out_of_memory)?;
    cells.resize(count, T::default());
    Ok(cells)
}

fn out_of_memory<E>(_: E) -> Error {
    Error::Memory
}
