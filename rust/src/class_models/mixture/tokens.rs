//! Cutting a text into tokens and words. No language is assumed.
//!
//! A *token* is a run of bytes between white space, or one character after U+3000 (Chinese,
//! Japanese, Korean or an emoji). The kind and the amount of white space have no effect. A *word*
//! is a run of letters and digits within a token. Other scripts without spaces, such as Thai, give
//! long tokens, which are known by their character n-grams.
//!
//! The bytes are first classified into bit sets, by loops that the compiler vectorises. The end of
//! a token or word is then the next set bit, which saves a mispredicted branch for each.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

use super::hashing::PADDING;
use crate::class_models::lowercase::{lowercase_in_place, next_multibyte};
use crate::error::Result;
use crate::threads::Run;

/// A longer token is cut into several.
pub const MAX_TOKEN_BYTES: usize = 4096;
/// In UTF-8 this byte starts punctuation and symbols, and higher ones start CJK characters or
/// emoji.
const SYMBOL: u8 = 0xe2;
/// The bytes that are classified at once.
const CHUNK: usize = 16;

/// One text with a space before it and several after it. Its buffers serve text after text.
#[derive(Default)]
pub struct TokenizedText {
    written: Vec<u8>,
    lower: Vec<u8>,
    in_capitals: bool,
    token_starts: ByteSet,
    token_ends: ByteSet,
    word_starts: ByteSet,
    word_ends: ByteSet,
    digits: ByteSet,
}

impl TokenizedText {
    pub fn set(&mut self, text: &[u8], run: &Run) -> Result<()> {
        self.written.clear();
        self.written.push(b' ');
        self.written.extend(text);
        blank_unicode_spaces(&mut self.written);
        let several_words = self.written.trim_ascii().iter().any(|&byte| is_space(byte));
        self.written.resize((text.len() + 2 + PADDING).next_multiple_of(CHUNK), b' ');
        self.lower.clone_from(&self.written);
        lowercase_in_place(&mut self.lower, run)?;
        self.in_capitals = several_words
            && !text.iter().any(u8::is_ascii_lowercase)
            && self.written != self.lower
            && !text.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).any(char::is_lowercase);

        self.token_starts.set(&self.lower, |byte| !is_space(byte));
        self.token_ends.set(&self.lower, |byte| stands_alone(byte) | is_space(byte));
        let starts_word = |byte| stands_alone(byte) | in_word(byte) & !is_continuation(byte);
        self.word_starts.set(&self.lower, starts_word);
        self.word_ends.set(&self.lower, |byte| !in_word(byte));
        self.digits.set(&self.lower, |byte| byte.is_ascii_digit());
        run.check()
    }

    /// Whether `token` has digits and no letter.
    #[inline(always)]
    pub fn is_number(&self, token: Range<usize>) -> bool {
        let is_letter = |&byte: &u8| in_word(byte) && !byte.is_ascii_digit();
        self.digits.first_in(token.clone()) < token.end && !self.lower[token].iter().any(is_letter)
    }

    #[inline(always)]
    pub fn lower(&self) -> &[u8] {
        &self.lower
    }

    /// Whether the text has several words, and is all in capitals.
    #[inline(always)]
    pub fn in_capitals(&self) -> bool {
        self.in_capitals
    }

    /// The text as it is written. A text in capitals is in lower case here too, so that its words
    /// are not taken for acronyms.
    #[inline(always)]
    pub fn cased(&self) -> &[u8] {
        if self.in_capitals { &self.lower } else { &self.written }
    }

    #[inline(always)]
    pub fn tokens(&self) -> impl Iterator<Item = Range<usize>> {
        let (text, mut end) = (&self.lower, 0);
        std::iter::from_fn(move || {
            let start = self.token_starts.first_in(end..text.len());
            let limit = text.len().min(start + MAX_TOKEN_BYTES);
            end = if stands_alone(*text.get(start)?) {
                (start + 1..limit).find(|&at| !is_continuation(text[at])).unwrap_or(limit)
            } else {
                self.token_ends.first_in(start + 1..limit)
            };
            Some(start..end)
        })
    }

    #[inline(always)]
    pub fn words_in(&self, token: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut end = token.start;
        std::iter::from_fn(move || {
            let start = self.word_starts.first_in(end..token.end);
            (start < token.end).then(|| {
                end = self.word_ends.first_in(start + 1..token.end);
                start..end
            })
        })
    }
}

/// One bit for each byte of a text.
#[derive(Default)]
struct ByteSet(Vec<u8>);

impl ByteSet {
    /// Applies `test` to each byte of `text`, which is a whole number of chunks long.
    #[inline(always)]
    fn set(&mut self, text: &[u8], test: impl Fn(u8) -> bool) {
        self.0.resize(text.len() / 8 + 8, 0);
        let (bits, padding) = self.0.split_at_mut(text.len() / 8);
        padding.fill(0);
        dispatch!(Level::baseline(), simd => {
            for (bits, chunk) in bits.as_chunks_mut().0.iter_mut().zip(text.as_chunks::<CHUNK>().0) {
                let flags: [u8; CHUNK] = from_fn(|at| u8::from(test(chunk[at])));
                *bits = (u8x16::load_array_ref(simd, &flags).simd_eq(1).to_bitmask() as u16).to_le_bytes();
            }
        });
    }

    /// The position of the first set bit in `span`, or else the span's end.
    #[inline(always)]
    fn first_in(&self, span: Range<usize>) -> usize {
        let mut at = span.start;
        while at < span.end {
            let bits = self.0[at / 8..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            if bits >> (at % 8) != 0 {
                return span.end.min(at + (bits >> (at % 8)).trailing_zeros() as usize);
            }
            // The shift above leaves at least this many bits that were really tested.
            at += 56;
        }
        span.end
    }
}

/// Whether `byte` starts a character that is a token and a word by itself.
#[inline(always)]
pub fn stands_alone(byte: u8) -> bool {
    byte > SYMBOL
}

#[inline(always)]
pub fn in_word(byte: u8) -> bool {
    byte.is_ascii_lowercase() | byte.is_ascii_digit() | (0x80..SYMBOL).contains(&byte)
}

#[inline(always)]
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// Control characters count as white space.
#[inline(always)]
fn is_space(byte: u8) -> bool {
    byte <= b' '
}

/// Overwrites each white space outside ASCII, and each space of no width, with ASCII spaces.
fn blank_unicode_spaces(text: &mut [u8]) {
    let mut at = 0;
    while let Some(next) = next_multibyte(text, at) {
        at = next + 1;
        let length = match text[next..] {
            [0xc2, 0x85 | 0xa0, ..] => 2,
            [0xe1, 0x9a, 0x80, ..]
            | [0xe1, 0xa0, 0x8e, ..]
            | [0xe2, 0x80, 0x80..=0x8b | 0xa8 | 0xa9 | 0xaf, ..]
            | [0xe2, 0x81, 0x9f | 0xa0, ..]
            | [0xe3, 0x80, 0x80, ..]
            | [0xef, 0xbb, 0xbf, ..] => 3,
            _ => continue,
        };
        text[next..next + length].fill(b' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(bytes: &[u8]) -> TokenizedText {
        let mut text = TokenizedText::default();
        text.set(bytes, &Run::unwatched(1)).unwrap();
        text
    }

    #[test]
    fn tokens_and_words_need_no_language() {
        let text = text_of(" L’été, 42\n\nДа中文ok! ".as_bytes());
        let show = |span: Range<usize>| str::from_utf8(&text.lower()[span]).unwrap();
        let tokens: Vec<_> = text.tokens().map(show).collect();
        assert_eq!(tokens, ["l’été,", "42", "да", "中", "文", "ok!"]);
        let words: Vec<_> =
            text.tokens().flat_map(|token| text.words_in(token)).map(show).collect();
        assert_eq!(words, ["l", "été", "42", "да", "中", "文", "ok"]);
    }

    #[test]
    fn all_that_unicode_calls_white_space_parts_tokens() {
        for space in ('\0'..='\u{ffff}').filter(|letter| letter.is_whitespace()) {
            assert_eq!(text_of(format!("a{space}b").as_bytes()).tokens().count(), 2, "{space:?}");
        }
    }

    #[test]
    fn only_a_text_of_several_words_is_in_capitals() {
        for (text, expected) in
            [("MY CARD", true), ("МОЯ КАРТА", true), ("CCO", false), ("I да", false)]
        {
            assert_eq!(text_of(text.as_bytes()).in_capitals(), expected, "{text}");
        }
    }

    #[test]
    fn bit_sets_find_what_a_plain_search_does() {
        let (mut random, mut bits) = (fastrand::Rng::with_seed(3), ByteSet::default());
        let text: Vec<u8> = (0..40 * CHUNK).map(|_| random.u8(..)).collect();
        bits.set(&text, is_space);
        for start in 0..text.len() {
            let end = random.usize(start..=text.len());
            let expected = (start..end).find(|&at| is_space(text[at])).unwrap_or(end);
            assert_eq!(bits.first_in(start..end), expected);
        }
    }
}
