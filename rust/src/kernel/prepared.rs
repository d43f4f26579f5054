//! What is worked out once for a text within zlib's window, as the first or second half of a pair.
//!
//! In `x + separator + y`, the *head* is `x + separator`. The *tail* is `y` with the separator's
//! last byte in front, if it has one. That overlap gives the commonest matches at the seam, such as
//! a space and y's first word, to the tail's own table.

use super::lanes::LANES;
use crate::error::Result;
use crate::lz77::chains;
use crate::lz77::matches::Matches;
use crate::lz77::parse::{Lazy, Rules, Token};
use crate::lz77::symbols::{self, DEFLATE_SYMBOLS};
use crate::lz77::{MAX_MATCH, MIN_MATCH, Match, common_prefix, match_length};
use crate::threads::Run;

/// A *key* is a match packed so that the greater key is the longer match, then the nearer: the
/// length above `NEARNESS_BITS`, and `NEAREST - distance` below. An *entry* is a key with the
/// position's byte above it.
pub const NEARNESS_BITS: u32 = 15;
pub const NEAREST: i32 = (1 << NEARNESS_BITS) - 1;
pub const KEY_BITS: u32 = 24;
pub const KEY: i32 = (1 << KEY_BITS) - 1;

pub fn key(length: usize, distance: usize) -> i32 {
    (length as i32) << NEARNESS_BITS | (NEAREST - distance as i32)
}

#[inline(always)]
pub fn byte(entry: i32) -> u8 {
    (entry >> KEY_BITS) as u8
}

/// Replaces an entry's match if `key` is a better one.
pub fn offer(entry: &mut i32, key: i32) {
    *entry = *entry & !KEY | key.max(*entry & KEY);
}

/// An entry for each position of a text, in whole blocks of lanes.
#[derive(Clone)]
pub struct Entries {
    blocks: Box<[[i32; LANES]]>,
    len: u32,
    max_chain: u32,
    unmatched: u32,
}

/// What is known of a text or a pair before its parse.
#[derive(Clone, Copy)]
pub struct Size {
    pub bytes: usize,
    /// No hash chain of zlib has more links than this.
    pub max_chain: u32,
    /// The positions with no match in their own half: a guess at the least number of tokens.
    pub unmatched: u32,
}

impl Size {
    pub fn of_pair(head: &Head, tail: &Tail, overlap: usize) -> Self {
        let (head, tail) = (&head.entries, &tail.entries);
        Self {
            bytes: head.len() + tail.len() - overlap,
            // Up to two positions have their three bytes on both sides of the seam.
            max_chain: head.max_chain + tail.max_chain + 2,
            unmatched: head.unmatched + tail.unmatched,
        }
    }
}

impl Entries {
    fn new(data: &[u8], matches: impl Iterator<Item = Match>, max_chain: u32) -> Self {
        let mut blocks = vec![[0; LANES]; data.len().div_ceil(LANES)].into_boxed_slice();
        for ((entry, &byte), found) in blocks.as_flattened_mut().iter_mut().zip(data).zip(matches) {
            *entry =
                i32::from(byte) << KEY_BITS | key(found.length as usize, found.distance as usize);
        }
        let entries = &blocks.as_flattened()[..data.len()];
        let unmatched =
            entries.iter().filter(|&entry| entry & KEY < key(MIN_MATCH, NEAREST as usize)).count()
                as u32;
        Self { blocks, len: data.len() as u32, max_chain, unmatched }
    }

    /// A text on its own.
    pub fn alone(data: &[u8], run: &Run) -> Result<Self> {
        Ok(Self::new(
            data,
            Matches::find::<false>(data, |_, _| true, run)?.0.iter(),
            max_chain(data),
        ))
    }

    /// The entries of `data`, which is this text and then a separator.
    fn extended(&self, data: &[u8], run: &Run) -> Result<Self> {
        let (text, separator) = data.split_at(self.len());
        if separator.len() >= MIN_MATCH {
            return Self::alone(data, run);
        }
        // No match starts in so short a separator; some may run on into it.
        let matches = self.matches().chain(std::iter::repeat(Match::default()));
        let mut entries = Self::new(data, matches, self.max_chain + separator.len() as u32);
        for stop in (2..text.len()).filter(|&stop| separator.first() == Some(&text[stop])) {
            let after = common_prefix(&data[stop..], separator);
            for back in 1..=common_suffix(&text[1..stop], text) {
                let entry = &mut entries.blocks.as_flattened_mut()[text.len() - back];
                offer(entry, key((back + after).min(MAX_MATCH), text.len() - stop));
            }
        }
        Ok(entries)
    }

    pub fn size(&self) -> Size {
        Size { bytes: self.len(), max_chain: self.max_chain, unmatched: self.unmatched }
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
        self.all().iter().copied().map(entry_match)
    }
}

#[inline(always)]
fn entry_match(entry: i32) -> Match {
    Match {
        length: ((entry & KEY) >> NEARNESS_BITS) as u32,
        distance: (NEAREST - (entry & NEAREST)) as u32,
    }
}

/// The number of trailing bytes that `a` and `b` share, up to a whole match.
fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take(MAX_MATCH).take_while(|(a, b)| a == b).count()
}

/// A bound on the positions of `data` that share one of zlib's 15-bit hashes.
fn max_chain(data: &[u8]) -> u32 {
    // Folding the hash into a smaller table can only raise the bound.
    let bits = (2 * data.len()).next_power_of_two().ilog2().clamp(4, 14);
    let mut counts = vec![0u16; 1 << bits];
    for gram in data.windows(MIN_MATCH) {
        let hash = chains::hash(gram) as u32;
        counts[(hash.wrapping_mul(0x9E37_79B1) >> (32 - bits)) as usize] += 1;
    }
    counts.into_iter().max().map_or(0, u32::from)
}

/// A place where a half repeats its own bytes beside the seam, so that a match at that distance
/// may cross the seam. It does if the other half has `needs` next to the seam.
#[derive(Clone, Copy)]
pub struct Repeat {
    pub distance: u16,
    /// How many bytes beside the seam repeat there, up to a whole match.
    pub length: u16,
    pub needs: u8,
}

#[derive(Clone)]
pub struct Repeats {
    list: Box<[Repeat]>,
    /// Bit `needs % 64` is set for each repeat, so that most pairs need not read the list.
    filter: u64,
}

impl Repeats {
    fn new(repeats: impl Iterator<Item = Repeat>) -> Self {
        let list: Box<[Repeat]> = repeats.collect();
        Self {
            filter: list.iter().fold(0, |filter, repeat| filter | 1 << (repeat.needs % 64)),
            list,
        }
    }

    pub fn may_continue_with(&self, byte: u8) -> bool {
        self.filter >> (byte % 64) & 1 != 0
    }

    pub fn continued_by(&self, byte: u8) -> impl Iterator<Item = &Repeat> {
        self.list.iter().filter(move |repeat| repeat.needs == byte)
    }
}

/// The number of bytes that the head and the tail share.
pub fn overlap(separator: &[u8]) -> usize {
    separator.len().min(1)
}

#[derive(Clone)]
pub struct Head {
    pub entries: Entries,
    pub repeats: Repeats,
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
    pub fn new(
        text: &[u8],
        alone: &Entries,
        separator: &[u8],
        rules: Rules,
        run: &Run,
    ) -> Result<Self> {
        let data = [text, separator].concat();
        let (end, overlap) = (data.len(), overlap(separator));
        let entries = alone.extended(&data, run)?;
        let repeats = Repeats::new((2 + overlap..end).filter_map(|stop| {
            let length = common_suffix(&data[1..stop], &data);
            let repeat =
                Repeat { distance: (end - stop) as u16, length: length as u16, needs: data[stop] };
            (length > overlap).then_some(repeat)
        }));
        let reach =
            repeats.list.iter().map(|repeat| usize::from(repeat.length)).max().unwrap_or(overlap);

        let (mut counts, mut settled, mut safe_chain) = ([0u16; DEFLATE_SYMBOLS], 0, rules.chain);
        // The matches of the last `reach` positions may run on into the tail.
        let take = |token: Token| {
            symbols::of_token(token, &data).for_each(|symbol| counts[symbol] += 1);
            (settled, safe_chain) = (token.end(), safe_chain.min(rules.safe_chain(token)));
            Result::Ok(())
        };
        Lazy::new(rules).run(end - reach, |at, _| entry_match(entries.all()[at]), take)?;
        let counts = (0..).zip(counts).filter(|&(_, count)| count > 0).collect();
        Ok(Self { entries, repeats, settled, counts, safe_chain })
    }
}

#[derive(Clone)]
pub struct Tail {
    pub entries: Entries,
    pub repeats: Repeats,
}

impl Tail {
    /// `alone` is `text` on its own. Behind a head, the tail's first bytes become sources too.
    pub fn new(text: &[u8], alone: &Entries, separator: &[u8]) -> Self {
        let overlap = overlap(separator);
        let data = [&separator[separator.len() - overlap..], text].concat();
        let matches = std::iter::repeat_n(Match::default(), overlap).chain(alone.matches());
        let mut entries = Entries::new(&data, matches, alone.max_chain + overlap as u32);
        let all = entries.blocks.as_flattened_mut();
        let shared = |source, at| match_length(&data, source, at);
        for source in 0..=overlap {
            for at in (source + 1..data.len()).filter(|&at| data[at] == data[source]) {
                offer(&mut all[at], key(shared(source, at), at - source));
            }
        }
        let repeats_start =
            |&distance: &usize| data[distance..=distance + overlap] == data[..=overlap];
        let repeats = Repeats::new((1..text.len()).filter(repeats_start).map(|distance| Repeat {
            distance: distance as u16,
            length: shared(overlap, overlap + distance) as u16,
            needs: data[distance - 1],
        }));
        Self { entries, repeats }
    }

    /// The matches of the tail's own text, which has `len` bytes, for the long parser.
    pub fn matches(&self, len: usize) -> Matches {
        let all = self.entries.all();
        all[all.len() - len..].iter().copied().map(entry_match).collect()
    }
}
