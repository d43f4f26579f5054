//! The hashes that name tokens, phrases and texts.
//!
//! Saved models hold these hashes, so they are spelled out here instead of taken from a crate that
//! may change them. A change to them, or to the phrases, needs a new format version.

use std::ops::Range;

pub const SEED: u64 = 0x243f_6a88_85a3_08d3;

/// The bytes that must follow a span, so that [`hash`] can load sixteen at once.
pub const PADDING: usize = 16;

/// The name of a token or phrase in a model. The few that share a key share their weights.
pub type Key = u32;

#[inline(always)]
pub fn key_of(hash: u64) -> Key {
    (hash >> 32) as Key
}

/// The hash of a sequence that had the hash `hash` before `next` was appended.
#[inline(always)]
pub fn mix(hash: u64, next: u64) -> u64 {
    let product = u128::from(hash.rotate_left(29) ^ next) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// Hashes `span`, which must not be empty and must end [`PADDING`] bytes before `text` does.
///
/// Up to sixteen bytes take no branch that depends on their number.
#[inline(always)]
pub fn hash(text: &[u8], span: Range<usize>) -> u64 {
    let load = |at: usize| text[at..].first_chunk().map_or(0, |&bytes| u128::from_le_bytes(bytes));
    let mix_both = |hash, bytes: u128| mix(mix(hash, bytes as u64), (bytes >> 64) as u64);
    let (mut hash, mut at) = (SEED ^ span.len() as u64, span.start);
    while span.end - at > 16 {
        hash = mix_both(hash, load(at));
        at += 16;
    }
    mix_both(hash, load(at) << (8 * (16 - (span.end - at))))
}

/// A hash of a whole text. No model holds one.
pub fn text_hash(text: &[u8]) -> u64 {
    let (words, rest) = text.as_chunks::<8>();
    let words = words.iter().map(|&bytes| u64::from_le_bytes(bytes));
    words.chain(rest.iter().map(|&byte| byte.into())).fold(SEED ^ text.len() as u64, mix)
}
