//! Turning a text into weighted phrases.
//!
//! A *phrase* is any string that the mixture has weights for: a part of one token, or several
//! words.
//!
//! A token's *weight* is higher near the start of the text, and its n-th occurrence has 1/n of the
//! weight of a first one. These rules keep a link, a line of dashes or a footer from outweighing the
//! sentence beside it:
//!
//! - A token that is longer than is usual in training is scaled down, and so is a number.
//! - An n-gram counts a limited number of times within a token.
//! - A run of equal tokens counts as two.
//! - Tokens count less and less beyond the usual length of a training text.
//!
//! The phrases inside a token depend on that token alone and share its weight. The weight table can
//! therefore hold their sum, and score a known token with one look-up.

use std::hint::select_unpredictable;
use std::ops::{Range, RangeInclusive};

use super::hashing::{Key, PADDING, SEED, hash, key_of, mix};
use super::tokens::{TokenizedText, in_word, is_continuation, stands_alone};
use crate::error::Result;
use crate::threads::Run;

/// The kinds of phrase. Their numbers are part of the keys in saved models. The first ones are the
/// character n-grams of [`NGRAM_LENGTHS`].
pub type Kind = u8;
const NGRAM_LENGTHS: [usize; 8] = [1, 2, 3, 4, 5, 6, 8, 12];
const WORD: Kind = 8;
/// The first [`STEM_BYTES`] of a word.
const STEM: Kind = 9;
/// A token that holds a capital letter, as it is written.
const CASED_TOKEN: Kind = 10;
/// One to four characters that hold a capital letter, as they are written.
const CASED_NGRAM: Kind = 11;
/// A token's pattern of capitals, small letters, digits and other characters.
const SHAPE: Kind = 12;
const PAIR: Kind = 13;
/// Two stems with one to three words between them.
const GAPPED: Kind = 15;
/// The first one to four words of a text.
const OPENING: Kind = 16;
pub const KINDS: usize = 17;

const STEM_BYTES: usize = 5;
/// The distance into a text, in bytes, at which the extra weight of its start has fallen to half.
const HALF_BOOST_BYTES: f32 = 60.0;
/// This is added to the square of each text's norm, so that a very short text scores less.
const NORM_SMOOTHING: f32 = 8.0;
/// Gapped pairs end within this many words of a text's start. Later ones cost more time than all
/// other phrases together, and a long text has enough evidence without them.
const GAPPED_WORDS: usize = 16;
/// Where tokens are usually longer than this, as molecules and genes are, they are not words, and
/// need n-grams of all lengths and of both cases. On words, those add time and no accuracy.
const WORD_BYTES: f32 = 24.0;
const WORD_NGRAM_LENGTHS: RangeInclusive<usize> = 2..=5;
/// An n-gram counts once within a token for each this many bytes of the usual token.
const BYTES_PER_REPEAT: f32 = 12.0;
/// A longer token has no cased n-grams, and only a sample of its longest n-grams.
const LONG_TOKEN_BYTES: usize = 256;
/// That sample has one in this many n-grams, chosen by their hashes.
const LONG_TOKEN_SAMPLING: u64 = 4;
/// The weight of a number, a date or a time, beside that of a word.
const NUMBER_WEIGHT: f32 = 0.5;
/// A shorter token is not searched for runs.
const MIN_RUN_BYTES: f32 = 16.0;
/// The size of the table that finds a text's repeated tokens.
const SLOTS: RangeInclusive<usize> = 1 << 13..=1 << 20;

/// The prior variance of the SVM's weights for each kind of phrase, relative to an n-gram's.
pub fn prior_variance(kind: Kind) -> f32 {
    match kind {
        WORD => 6.0,
        PAIR | OPENING => 4.0,
        STEM => 3.0,
        CASED_NGRAM => 0.3,
        _ => 1.0,
    }
}

/// The weight of each kind of phrase in the naive Bayes score. A word has many n-grams.
pub fn bayes_weight(kind: Kind) -> f32 {
    match kind {
        WORD => 3.0,
        STEM => 2.0,
        _ => 1.0,
    }
}

pub fn is_ngram(kind: Kind) -> bool {
    kind < WORD || kind == CASED_NGRAM
}

/// One occurrence of a phrase.
pub struct Phrase {
    /// A hash of the kind and the bytes.
    pub key: Key,
    pub kind: Kind,
    /// Positions in the text with a space put before it.
    pub span: Range<usize>,
}

/// A token at one place in a text.
pub struct TextToken<'a> {
    /// A hash of the bytes as they are written.
    hash: u64,
    pub span: Range<usize>,
    text: &'a TokenizedText,
    usual_bytes: f32,
}

/// Receives the parts of a text.
pub trait Visitor {
    /// One occurrence of a token.
    #[inline(always)]
    fn occurrence(&mut self, _: &TextToken, _weight: f32) {}
    /// A distinct token with the sum of its weights, once the whole text has been read.
    fn token(&mut self, _: &TextToken, _weight: f32) {}
    /// A phrase that is not inside one token.
    fn phrase(&mut self, phrase: Phrase, weight: f32);
}

/// How the tokens of a text are weighted.
#[derive(Clone, Copy)]
pub struct Weighting {
    /// The extra weight of the first token, where a late one has the weight 1.
    pub start_boost: f32,
    /// A token of more bytes than this is scaled down to count as much as one of this length.
    pub token_bytes: f32,
    /// Few training texts are longer than this. Tokens beyond it, such as a footer's, count less.
    pub text_bytes: f32,
}

#[derive(Clone, Default)]
struct DistinctToken {
    hash: u64,
    span: Range<usize>,
    occurrences: f32,
    weight: f32,
}

/// Cuts texts. It holds buffers, and nothing of one text affects the next.
pub struct PhraseReader {
    weighting: Weighting,
    text: TokenizedText,
    distinct: Vec<DistinctToken>,
    /// By hash, the latest token's place in `distinct`. A token that another displaces is listed
    /// anew, which is rare and saves a branch on every token.
    places: Vec<u32>,
}

impl PhraseReader {
    pub fn new(weighting: Weighting) -> Self {
        Self { weighting, text: TokenizedText::default(), distinct: Vec::new(), places: Vec::new() }
    }

    /// Shows `visitor` the parts of `text`, and returns the text's *norm*, an estimate of the
    /// Euclidean length of its phrases' weights.
    #[inline]
    pub fn read(&mut self, text: &[u8], run: &Run, visitor: &mut impl Visitor) -> Result<f32> {
        let slots = text.len().clamp(*SLOTS.start(), *SLOTS.end()).next_power_of_two();
        if self.places.len() < slots {
            self.places.resize(slots, 0);
        }
        self.text.set(text, run)?;
        let Self { weighting, text, distinct, places } = self;
        let (text, Weighting { start_boost, token_bytes, text_bytes }) = (&*text, *weighting);
        let (lower, cased) = (text.lower(), text.cased());
        let token = |hash, span| TextToken { hash, span, text, usual_bytes: token_bytes };

        let (mut position, mut squares, mut latest) = (1.0, NORM_SMOOTHING, [0; 2]);
        let (mut words, mut listed) = (Words::default(), 0);
        for (index, span) in text.tokens().enumerate() {
            if index % 256 == 255 {
                run.check()?;
            }
            let hash = hash(cased, span.clone());
            if (hash == latest[0]) & (hash == latest[1]) {
                continue;
            }
            latest = [hash, latest[0]];
            let mut weight = 1.0 + start_boost * HALF_BOOST_BYTES / (HALF_BOOST_BYTES + position);
            if position > text_bytes {
                weight *= (text_bytes * text_bytes) / (position * position);
            }
            if text.is_number(span.clone()) {
                weight *= NUMBER_WEIGHT;
            }
            let mut bytes = span.len() as i32 as f32;
            if bytes > token_bytes.max(MIN_RUN_BYTES) {
                bytes = without_runs(&lower[span.clone()]) as f32;
            }
            weight *= (token_bytes / bytes).min(1.0);
            position += bytes.min(token_bytes) + 1.0;

            if listed == distinct.len() {
                distinct.resize(2 * listed + 16, DistinctToken::default());
            }
            distinct[listed] =
                DistinctToken { hash, span: span.clone(), occurrences: 0.0, weight: 0.0 };
            let place = &mut places[hash as usize & (slots - 1)];
            let earlier = listed.min(*place as usize);
            let at = select_unpredictable(distinct[earlier].hash == hash, earlier, listed);
            (*place, listed) = (at as u32, listed + usize::from(at == listed));
            let seen = &mut distinct[at];
            seen.occurrences += 1.0;
            let damped = weight / seen.occurrences;
            seen.weight += damped;
            // A token has about as many phrases as bytes. Its weights add up like a logarithm, and
            // this term approximates the growth of their squared sum.
            squares += weight * damped * (bytes + 2.0) * seen.occurrences.min(2.0);

            visitor.occurrence(&token(hash, span.clone()), damped);
            if text.in_capitals() {
                // A text in capitals is read in lower case, so one phrase marks it as such.
                visitor.phrase(phrase(SEED, SHAPE, span.clone()), weight / (index + 1) as f32);
            }
            for word in text.words_in(span) {
                words.push(lower, word, |phrase| visitor.phrase(phrase, weight));
            }
        }
        for (index, seen) in distinct[..listed].iter().enumerate() {
            if index % 256 == 255 {
                run.check()?;
            }
            visitor.token(&token(seen.hash, seen.span.clone()), seen.weight);
        }
        Ok(squares.sqrt())
    }
}

/// The length of `token`, where a run of one to three bytes counts six at most.
fn without_runs(token: &[u8]) -> usize {
    token.len() - token.windows(7).filter(|bytes| bytes[0] == bytes[6]).count()
}

impl TextToken<'_> {
    #[inline(always)]
    pub fn key(&self) -> Key {
        key_of(self.hash)
    }

    /// The token as it is written.
    pub fn bytes(&self) -> &[u8] {
        &self.text.cased()[self.span.clone()]
    }

    /// Calls `found` for each phrase inside the token.
    #[inline(never)]
    pub fn phrases(&self, mut found: impl FnMut(Phrase)) {
        let (span, lower, cased) = (&self.span, self.text.lower(), self.text.cased());
        if stands_alone(lower[span.start]) {
            return found(phrase(hash(lower, span.clone()), WORD, span.clone()));
        }
        for word in self.text.words_in(span.clone()) {
            found(phrase(hash(lower, word.clone()), WORD, word.clone()));
            found(phrase(hash(lower, stem(&word)), STEM, stem(&word)));
        }
        if cased[span.clone()] != lower[span.clone()] {
            found(phrase(self.hash, CASED_TOKEN, span.clone()));
        }
        found(phrase(self.shape(), SHAPE, span.clone()));

        // A run of one character would otherwise count once for each of its positions.
        let (mut recent, most) =
            ([(0, 0); 64], (self.usual_bytes / BYTES_PER_REPEAT).ceil() as u32);
        self.ngrams(|ngram| {
            let (key, count) = &mut recent[ngram.key as usize % 64];
            (*key, *count) = (ngram.key, if *key == ngram.key { *count + 1 } else { 1 });
            if *count <= most {
                found(ngram);
            }
        });
    }

    /// Calls `found` for each character n-gram. N-grams see a space on either side of the token,
    /// whatever stands there in the text.
    #[inline(always)]
    fn ngrams(&self, mut found: impl FnMut(Phrase)) {
        let span = &self.span;
        let pad = |text: &[u8]| [b" ", &text[span.clone()], &[b' '; 1 + PADDING]].concat();
        let lower = pad(self.text.lower());
        let mut starts = Vec::with_capacity(span.len() + 3);
        starts.extend((0..span.len() + 3).filter(|&at| !is_continuation(lower[at])));
        let windows = |length: usize| starts.windows(length + 1).map(move |w| w[0]..w[length]);
        let ngram = |text: &[u8], kind: Kind, at: Range<usize>| {
            let in_text = span.start - 1 + at.start..span.start - 1 + at.end;
            phrase(hash(text, at), kind, in_text)
        };

        let (long, words) = (span.len() > LONG_TOKEN_BYTES, self.usual_bytes <= WORD_BYTES);
        for (kind, length) in (0..).zip(NGRAM_LENGTHS) {
            if words && !WORD_NGRAM_LENGTHS.contains(&length) {
                continue;
            }
            // The two spaces are no n-grams by themselves.
            let spaces = usize::from(length == 1);
            let count = starts.len().saturating_sub(length + 2 * spaces);
            for at in windows(length).skip(spaces).take(count) {
                let sampled = || {
                    mix(hash(&lower, at.clone()), u64::from(kind) + 1)
                        .is_multiple_of(LONG_TOKEN_SAMPLING)
                };
                if !long || length < 8 || sampled() {
                    found(ngram(&lower, kind, at));
                }
            }
        }
        if !long && !words && self.text.cased()[span.clone()] != lower[1..=span.len()] {
            let cased = pad(self.text.cased());
            for at in (1..=4).flat_map(windows).filter(|at| cased[at.clone()] != lower[at.clone()])
            {
                found(ngram(&cased, CASED_NGRAM, at));
            }
        }
    }

    /// A hash of the token with each run of capitals, of small letters or of digits as one symbol.
    fn shape(&self) -> u64 {
        let (lower, cased) = (self.text.lower(), self.text.cased());
        let (mut hash, mut previous) = (SEED, 0);
        for at in self.span.clone().filter(|&at| !is_continuation(lower[at])) {
            let symbol = match lower[at] {
                b'0'..=b'9' => b'0',
                byte if !in_word(byte) => byte,
                byte if byte != cased[at] => b'A',
                // The two cases of a longer character may differ in any of its bytes.
                0xc0..
                    if (at + 1..at + 4)
                        .take_while(|&at| is_continuation(lower[at]))
                        .any(|at| lower[at] != cased[at]) =>
                {
                    b'A'
                }
                _ => b'a',
            };
            if symbol != previous {
                hash = mix(hash, symbol.into());
            }
            previous = symbol;
        }
        hash
    }
}

/// The latest words of a text, from which the phrases of several words are made.
#[derive(Default)]
struct Words {
    /// The latest first.
    latest: [Word; 4],
    count: usize,
    opening: u64,
}

#[derive(Clone, Copy, Default)]
struct Word {
    hash: u64,
    stem: u64,
    start: usize,
}

impl Words {
    /// Takes in the word at `span`, and calls `found` for each phrase that ends with it.
    #[inline(always)]
    fn push(&mut self, text: &[u8], span: Range<usize>, mut found: impl FnMut(Phrase)) {
        let Range { start, end } = span;
        let mut word = Word { hash: hash(text, start..end), stem: 0, start };
        let [last, second_last, third_last, _] = self.latest;
        if self.count >= 1 {
            found(phrase(mix(mix(SEED, last.hash), word.hash), PAIR, last.start..end));
        }
        if self.count < GAPPED_WORDS {
            word.stem = hash(text, stem(&span));
            for other in self.latest.iter().take(self.count).skip(1) {
                found(phrase(mix(mix(SEED, other.stem), word.stem), GAPPED, other.start..end));
            }
        }
        if self.count < 4 {
            self.opening = mix(self.opening, word.hash);
            found(phrase(self.opening, OPENING, 1..end));
        }
        self.latest = [word, last, second_last, third_last];
        self.count += 1;
    }
}

#[inline]
fn stem(word: &Range<usize>) -> Range<usize> {
    word.start..word.end.min(word.start + STEM_BYTES)
}

#[inline]
fn phrase(hash: u64, kind: Kind, span: Range<usize>) -> Phrase {
    Phrase { key: key_of(mix(hash, u64::from(kind) + 1)), kind, span }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Visitor for Vec<Phrase> {
        fn occurrence(&mut self, token: &TextToken, _: f32) {
            token.phrases(|phrase| self.push(phrase));
        }

        fn phrase(&mut self, phrase: Phrase, _: f32) {
            self.push(phrase);
        }
    }

    fn phrases_of(text: &str, kind: Kind) -> Vec<String> {
        let (mut found, padded) = (Vec::<Phrase>::new(), format!(" {text} "));
        let weighting = Weighting { start_boost: 0.0, token_bytes: 36.0, text_bytes: 1e3 };
        PhraseReader::new(weighting).read(text.as_bytes(), &Run::unwatched(1), &mut found).unwrap();
        found.into_iter().filter(|p| p.kind == kind).map(|p| padded[p.span].into()).collect()
    }

    #[test]
    fn ngrams_hold_whole_characters() {
        assert_eq!(phrases_of("été", 0), ["é", "t", "é"]);
        assert_eq!(phrases_of("été a", 2), [" ét", "été", "té ", " a "]);
        assert_eq!(phrases_of("pH a", CASED_NGRAM), ["H", "pH", "H ", " pH", "pH ", " pH "]);
    }

    #[test]
    fn a_run_counts_a_limited_number_of_times() {
        assert_eq!(phrases_of(&"-".repeat(99), 0), ["-"; 3]);
        assert_eq!(phrases_of(&"x ".repeat(99), WORD), ["x"; 2]);
    }

    #[test]
    fn words_are_paired_across_tokens() {
        assert_eq!(phrases_of("to be, or not", PAIR), ["to be", "be, or", "or not"]);
        assert_eq!(phrases_of("a b c d", GAPPED), ["a b c", "b c d", "a b c d"]);
    }
}
