//! What is worked out once for a text, as the first or the second half of a pair.
//!
//! In `x + separator + y`, the *head* is `x + separator`. The *tail* is `y` with the separator's
//! last byte in front, if it has one. That overlap gives the commonest matches at the seam, such as
//! a space and y's first word, to the tail's own table.

use super::lanes::LANES;
use crate::lz77::matches::{Matches, common_prefix};
use crate::lz77::parse::{Rules, tokens};
use crate::lz77::symbols::{self, DEFLATE_SYMBOLS};
use crate::lz77::{MAX_MATCH, MIN_MATCH, Match};

/// zlib looks no further back than this. A half is no longer, so it sees the whole of itself.
pub const WINDOW: usize = 32_768 - 262;

/// A *key* is a match packed so that the greater key is the longer match, then the nearer: the
/// length above `NEARNESS_BITS`, and `NEAREST - distance` below. A *word* is a key with the
/// position's byte above it.
pub const NEARNESS_BITS: u32 = 15;
pub const NEAREST: i32 = (1 << NEARNESS_BITS) - 1;
pub const KEY_BITS: u32 = 24;
pub const KEY: i32 = (1 << KEY_BITS) - 1;

pub fn key(length: usize, distance: usize) -> i32 {
    (length as i32) << NEARNESS_BITS | (NEAREST - distance as i32)
}

#[inline(always)]
pub fn byte(word: i32) -> u8 {
    (word >> KEY_BITS) as u8
}

/// Replaces a word's match if `key` is a better one.
pub fn offer(word: &mut i32, key: i32) {
    *word = *word & !KEY | key.max(*word & KEY);
}

/// A word for each position of a text, in whole blocks of lanes.
#[derive(Clone)]
pub struct Words {
    blocks: Box<[[i32; LANES]]>,
    len: u32,
    crowd: u32,
    unmatched: u32,
}

/// What is known of a text or a pair before its parse.
#[derive(Clone, Copy)]
pub struct Extent {
    pub bytes: usize,
    /// No hash chain of zlib has more links than this.
    pub crowd: u32,
    /// The positions with no match in their own half: a guess at the least number of tokens.
    pub unmatched: u32,
}

impl Extent {
    pub fn of_pair(head: &Head, tail: &Tail, overlap: usize) -> Self {
        let (head, tail) = (&head.words, &tail.words);
        Self {
            bytes: head.len() + tail.len() - overlap,
            // Up to two positions have their three bytes on both sides of the seam.
            crowd: head.crowd + tail.crowd + 2,
            unmatched: head.unmatched + tail.unmatched,
        }
    }
}

impl Words {
    fn new(data: &[u8], matches: impl Iterator<Item = Match>, crowd: u32) -> Self {
        let mut blocks = vec![[0; LANES]; data.len().div_ceil(LANES)].into_boxed_slice();
        for ((word, &byte), found) in blocks.as_flattened_mut().iter_mut().zip(data).zip(matches) {
            *word =
                i32::from(byte) << KEY_BITS | key(found.length as usize, found.distance as usize);
        }
        let words = &blocks.as_flattened()[..data.len()];
        let unmatched =
            words.iter().filter(|&word| word & KEY < key(MIN_MATCH, NEAREST as usize)).count()
                as u32;
        Self { blocks, len: data.len() as u32, crowd, unmatched }
    }

    /// A text on its own.
    pub fn alone(data: &[u8]) -> Self {
        Self::new(data, Matches::new(data), crowd(data))
    }

    /// The words of `data`, which is this text and then a separator.
    fn extended(&self, data: &[u8]) -> Self {
        let (text, separator) = data.split_at(self.len());
        if separator.len() >= MIN_MATCH {
            return Self::alone(data);
        }
        // No match starts in so short a separator; some may run on into it.
        let matches = self.matches().chain(std::iter::repeat(Match::default()));
        let mut words = Self::new(data, matches, self.crowd + separator.len() as u32);
        for stop in (2..text.len()).filter(|&stop| separator.first() == Some(&text[stop])) {
            let after = common_prefix(&data[stop..], separator);
            for back in 1..=common_suffix(&text[1..stop], text) {
                let word = &mut words.blocks.as_flattened_mut()[text.len() - back];
                offer(word, key((back + after).min(MAX_MATCH), text.len() - stop));
            }
        }
        words
    }

    pub fn extent(&self) -> Extent {
        Extent { bytes: self.len(), crowd: self.crowd, unmatched: self.unmatched }
    }

    pub fn blocks(&self) -> &[[i32; LANES]] {
        &self.blocks
    }

    pub fn all(&self) -> &[i32] {
        &self.blocks.as_flattened()[..self.len as usize]
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    fn matches(&self) -> impl Iterator<Item = Match> {
        self.all().iter().map(|word| Match {
            length: ((word & KEY) >> NEARNESS_BITS) as u32,
            distance: (NEAREST - (word & NEAREST)) as u32,
        })
    }
}

/// The number of trailing bytes that `a` and `b` share, up to a whole match.
fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take(MAX_MATCH).take_while(|(a, b)| a == b).count()
}

/// A bound on the positions of `data` that share one of zlib's 15-bit hashes.
fn crowd(data: &[u8]) -> u32 {
    // Folding the hash into a smaller table can only raise the bound.
    let bits = (2 * data.len()).next_power_of_two().ilog2().clamp(4, 14);
    let mut counts = vec![0u16; 1 << bits];
    for gram in data.windows(MIN_MATCH) {
        let hash = gram.iter().fold(0, |hash, &byte| (hash << 5 ^ u32::from(byte)) & 0x7FFF);
        counts[(hash.wrapping_mul(0x9E37_79B1) >> (32 - bits)) as usize] += 1;
    }
    counts.into_iter().max().map_or(0, u32::from)
}

/// A place where a half repeats its own bytes beside the seam, so that a match at that distance
/// may cross the seam. It does if the other half has `needs` next to the seam.
#[derive(Clone, Copy)]
pub struct Echo {
    pub distance: u16,
    /// How many bytes beside the seam repeat there, up to a whole match.
    pub length: u16,
    pub needs: u8,
}

#[derive(Clone)]
pub struct Echoes {
    list: Box<[Echo]>,
    /// Bit `needs % 64` of each echo, which spares most pairs the list.
    filter: u64,
}

impl Echoes {
    fn new(echoes: impl Iterator<Item = Echo>) -> Self {
        let list: Box<[Echo]> = echoes.collect();
        Self { filter: list.iter().fold(0, |filter, echo| filter | 1 << (echo.needs % 64)), list }
    }

    pub fn may_answer(&self, byte: u8) -> bool {
        self.filter >> (byte % 64) & 1 != 0
    }

    pub fn answering(&self, byte: u8) -> impl Iterator<Item = &Echo> {
        self.list.iter().filter(move |echo| echo.needs == byte)
    }
}

/// The number of bytes that the head and the tail share.
pub fn overlap(separator: &[u8]) -> usize {
    separator.len().min(1)
}

#[derive(Clone)]
pub struct Head {
    pub words: Words,
    pub echoes: Echoes,
    /// The parse before this position is the same whatever the tail.
    pub settled: usize,
    /// The symbols of that parse, as (symbol, count).
    pub counts: Box<[(u16, u16)]>,
    /// The longest hash chain under which zlib is sure to parse alike.
    pub safe_chain: u32,
}

impl Head {
    /// `text` must not be empty: the tail would then start at position 0, which is no source.
    /// `alone` is `text` on its own.
    pub fn new(text: &[u8], alone: &Words, separator: &[u8], rules: Rules) -> Self {
        let data = [text, separator].concat();
        let (end, overlap) = (data.len(), overlap(separator));
        let words = alone.extended(&data);
        let echoes = Echoes::new((2 + overlap..end).filter_map(|stop| {
            let length = common_suffix(&data[1..stop], &data);
            let echo =
                Echo { distance: (end - stop) as u16, length: length as u16, needs: data[stop] };
            (length > overlap).then_some(echo)
        }));
        let reach =
            echoes.list.iter().map(|echo| usize::from(echo.length)).max().unwrap_or(overlap);

        let (mut counts, mut settled, mut safe_chain) = ([0u16; DEFLATE_SYMBOLS], 0, rules.chain);
        // A token depends on the match at its own position and the one after.
        for token in
            tokens(words.matches(), rules).take_while(|token| token.start + 1 < end - reach)
        {
            symbols::of_token(token, &data).for_each(|symbol| counts[symbol] += 1);
            (settled, safe_chain) = (token.end(), safe_chain.min(rules.safe_chain(token)));
        }
        let counts = (0..).zip(counts).filter(|&(_, count)| count > 0).collect();
        Self { words, echoes, settled, counts, safe_chain }
    }
}

#[derive(Clone)]
pub struct Tail {
    pub words: Words,
    pub echoes: Echoes,
}

impl Tail {
    /// `alone` is `text` on its own. Behind a head, the tail's first bytes become sources too.
    pub fn new(text: &[u8], alone: &Words, separator: &[u8]) -> Self {
        let overlap = overlap(separator);
        let data = [&separator[separator.len() - overlap..], text].concat();
        let matches = std::iter::repeat_n(Match::default(), overlap).chain(alone.matches());
        let mut words = Words::new(&data, matches, alone.crowd + overlap as u32);
        let all = words.blocks.as_flattened_mut();
        let shared = |source: usize, at: usize| {
            common_prefix(&data[source..], &data[at..data.len().min(at + MAX_MATCH)])
        };
        for source in 0..=overlap {
            for at in (source + 1..data.len()).filter(|&at| data[at] == data[source]) {
                offer(&mut all[at], key(shared(source, at), at - source));
            }
        }
        let repeats_start =
            |&distance: &usize| data[distance..=distance + overlap] == data[..=overlap];
        let echoes = Echoes::new((1..text.len()).filter(repeats_start).map(|distance| Echo {
            distance: distance as u16,
            length: shared(overlap, overlap + distance) as u16,
            needs: data[distance - 1],
        }));
        Self { words, echoes }
    }
}
