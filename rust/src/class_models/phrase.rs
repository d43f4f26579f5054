//! Cutting a text into phrases: runs of bytes, words, and pairs of words.
//!
//! No language is assumed. A word is a run of letters and digits, or one character of a script that
//! is written without spaces.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// The kinds of phrase. Each has a class model, and weights, of its own.
pub const KINDS: usize = 10;
/// The kind of a run of whole characters, by its length in bytes.
const RUN_KINDS: [Option<u8>; 9] =
    [Some(0), Some(0), Some(1), Some(2), None, Some(3), None, Some(4), Some(4)];
const WORD: u8 = 5;
const PAIR: u8 = 6;
/// The first `STEM_BYTES` of a word.
const STEM: u8 = 7;
/// Two stems with one to three words between them.
const GAPPED: u8 = 8;
/// The first one to four words of a text.
const OPENING: u8 = 9;

const STEM_BYTES: usize = 5;

/// A distinct phrase of one text.
#[derive(Clone, Copy)]
pub struct Phrase {
    /// A hash of the kind and the bytes; never zero.
    pub key: u64,
    pub kind: u8,
    /// Where its first occurrence starts; for several words, where the last of them does.
    pub first: u32,
    pub times: u32,
}

/// The distinct phrases of `text`, in an order that depends on the text alone.
pub fn distinct(text: &[u8]) -> Vec<Phrase> {
    let mut places = FxHashMap::with_capacity_and_hasher(4 * text.len(), Default::default());
    let mut phrases = Vec::with_capacity(4 * text.len());
    occurrences(text, |key, kind, first, _| {
        let place = *places.entry(key).or_insert_with(|| {
            phrases.push(Phrase { key, kind, first: first as u32, times: 0 });
            phrases.len() as u32 - 1
        });
        phrases[place as usize].times += 1;
    });
    phrases
}

/// Calls `found(key, kind, position, span)` for each occurrence of each phrase.
#[inline]
pub fn occurrences(text: &[u8], mut found: impl FnMut(u64, u8, usize, Range<usize>)) {
    let mut found = |hash, kind: u8, at, span| found(mix(hash, kind.into()) | 1, kind, at, span);
    for start in (0..text.len()).filter(|&start| starts_character(text, start)) {
        let mut hash = SEED;
        for ((&byte, kind), end) in text[start..].iter().zip(RUN_KINDS).zip(start + 1..) {
            hash = mix(hash, byte.into());
            if let Some(kind) = kind.filter(|_| starts_character(text, end)) {
                found(hash, kind, start, start..end);
                // Nine bytes only stand in for eight that would split a character.
                if end - start == 8 {
                    break;
                }
            }
        }
    }

    let hash = |bytes: &[u8]| bytes.iter().fold(SEED, |hash, &byte| mix(hash, byte.into()));
    // The stem and the start of the latest four words, the latest first.
    let mut earlier = [(0, 0); 4];
    let (mut previous, mut opening) = (0, 0);
    for (index, span) in words(text).enumerate() {
        let Range { start, end } = span;
        let stem_end = end.min(start + STEM_BYTES);
        let (word, stem) = (hash(&text[span]), hash(&text[start..stem_end]));
        found(word, WORD, start, start..end);
        found(stem, STEM, start, start..stem_end);
        found(mix(mix(SEED, previous), word), PAIR, start, earlier[0].1..end);
        for &(other, from) in earlier.iter().take(index).skip(1) {
            found(mix(mix(SEED, other), stem), GAPPED, start, from..stem_end);
        }
        if index < 4 {
            opening = mix(opening, word);
            found(opening, OPENING, start, 0..end);
        }
        earlier.rotate_right(1);
        (earlier[0], previous) = ((stem, start), word);
    }
}

const SEED: u64 = 0x243f_6a88_85a3_08d3;

#[inline]
fn mix(hash: u64, next: u64) -> u64 {
    (hash.rotate_left(29) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Whether a character starts at `at`. In bytes that are not UTF-8 it may be wrong, at little cost.
#[inline]
fn starts_character(text: &[u8], at: usize) -> bool {
    text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)
}

fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    // In UTF-8, 0xE2 starts punctuation and symbols, and what lies above it is CJK or emoji.
    const SYMBOL: u8 = 0xe2;
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || (0x80..SYMBOL).contains(&byte);
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..text.len())
            .find(|&at| starts_character(text, at) && (in_word(text[at]) || text[at] > SYMBOL))?;
        let alone = text[start] > SYMBOL;
        end = (start + 1..text.len())
            .find(|&at| if alone { starts_character(text, at) } else { !in_word(text[at]) })
            .unwrap_or(text.len());
        Some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(text: &str, wanted: u8) -> Vec<&str> {
        let mut spans = Vec::new();
        occurrences(text.as_bytes(), |_, kind, _, span| {
            spans.extend((kind == wanted).then(|| &text[span]));
        });
        spans
    }

    #[test]
    fn words_need_no_language() {
        let words = ["l", "été", "42", "да", "中", "文", "ok"];
        assert_eq!(spans("l’été, 42 да中文ok!", WORD), words);
    }

    #[test]
    fn runs_hold_whole_characters() {
        assert_eq!(spans("中文a字", 1), ["中", "文", "字"]);
        assert_eq!(spans("中文字x", 4), ["中文字"]);
    }

    #[test]
    fn a_repeated_phrase_is_listed_once() {
        let words = distinct(b"to be or not to be").into_iter().filter(|p| p.kind == WORD);
        let found: Vec<_> = words.map(|word| (word.first, word.times)).collect();
        assert_eq!(found, [(0, 2), (3, 2), (6, 1), (9, 1)]);
    }
}
