//! What is worked out once for a text within zlib's window, as the first or second half of a pair.
//!
//! In `x + separator + y`, a [`Head`] covers `x` and the separator. A [`Tail`] covers the
//! separator's last byte, if it has one, and `y`. That *overlap* gives the commonest matches at the
//! seam, such as a space and y's first word, to the tail's own table.
//!
//! ```text
//! pair   a red hen_a red fox
//! head   a red hen_
//! tail            _a red fox
//! ```

use std::convert::Infallible;

use super::lanes::LANES;
use crate::error::Result;
use crate::lz77::chains;
use crate::lz77::matches::Matches;
use crate::lz77::parse::{Lazy, LazyRules};
use crate::lz77::symbols::{self, DEFLATE_SYMBOLS, LongCopies, SYMBOLS};
use crate::lz77::{MAX_MATCH, MIN_MATCH, Match, common_prefix, match_length};
use crate::threads::Run;

/// A match is packed so that the greater number is the longer match, then the nearer: the length
/// above `NEARNESS_BITS`, and `NEAREST - distance` below. An *entry* is a packed match with the
/// position's byte above it.
pub const NEARNESS_BITS: u32 = 15;
pub const NEAREST: i32 = (1 << NEARNESS_BITS) - 1;
pub const MATCH_BITS: u32 = 24;
pub const MATCH_MASK: i32 = (1 << MATCH_BITS) - 1;

pub fn pack_match(length: usize, distance: usize) -> i32 {
    (length as i32) << NEARNESS_BITS | (NEAREST - distance as i32)
}

#[inline(always)]
pub fn byte(entry: i32) -> u8 {
    (entry >> MATCH_BITS) as u8
}

/// Replaces an entry's match if `packed` is a better one.
pub fn offer(entry: &mut i32, packed: i32) {
    *entry = *entry & !MATCH_MASK | packed.max(*entry & MATCH_MASK);
}

/// An entry for each position of a text, in whole chunks of lanes.
#[derive(Clone)]
pub struct Entries {
    chunks: Box<[[i32; LANES]]>,
    len: u32,
    max_chain: u32,
    unmatched: u32,
}

/// What is known of a text or a pair before its parse.
#[derive(Clone, Copy)]
pub struct ParseBounds {
    pub bytes: usize,
    /// No hash chain of zlib has more links than this.
    pub max_chain: u32,
    /// The positions with no match in their own half: a guess at the least number of tokens.
    pub unmatched: u32,
}

impl ParseBounds {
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
    /// `len` entries, which `fill` writes.
    fn new(len: usize, max_chain: u32, fill: impl FnOnce(&mut [i32])) -> Self {
        let mut chunks = vec![[0; LANES]; len.div_ceil(LANES)].into_boxed_slice();
        let entries = &mut chunks.as_flattened_mut()[..len];
        fill(entries);
        let is_unmatched =
            |&entry: &i32| u32::from(entry & MATCH_MASK < pack_match(MIN_MATCH, NEAREST as usize));
        let unmatched = entries.iter().map(is_unmatched).sum();
        Self { chunks, len: len as u32, max_chain, unmatched }
    }

    /// A text on its own.
    pub fn alone(data: &[u8], rules: LazyRules, run: &Run) -> Result<Self> {
        let (matches, _) = Matches::find::<false>(data, |_, _| true, run)?;
        Ok(Self::new(data.len(), max_chain(data, rules), |entries| {
            for ((slot, &byte), found) in entries.iter_mut().zip(data).zip(matches.iter()) {
                *slot = entry(byte, found);
            }
        }))
    }

    /// This text between bytes that have no match yet.
    fn between(&self, before: &[u8], after: &[u8]) -> Self {
        let added = before.len() + after.len();
        Self::new(self.len() + added, self.max_chain + added as u32, |entries| {
            let (first, rest) = entries.split_at_mut(before.len());
            let (own, last) = rest.split_at_mut(self.len());
            own.copy_from_slice(self.all());
            for (slot, &byte) in first.iter_mut().chain(last).zip(before.iter().chain(after)) {
                *slot = entry(byte, Match::default());
            }
        })
    }

    /// The entries of `data`, which is this text and then a separator.
    fn extended(&self, data: &[u8], rules: LazyRules, run: &Run) -> Result<Self> {
        let (text, separator) = data.split_at(self.len());
        if separator.len() >= MIN_MATCH {
            return Self::alone(data, rules, run);
        }
        // No match starts in so short a separator; some may run on into it.
        let mut entries = self.between(b"", separator);
        let seam = data.get(text.len() - 1..=text.len()).unwrap_or_default();
        for stop in places(text, seam).filter(|&at| at > 0).map(|at| at + 1) {
            let after = common_prefix(&data[stop..], separator);
            for back in 1..=common_suffix(&text[1..stop], text) {
                let entry = &mut entries.chunks.as_flattened_mut()[text.len() - back];
                offer(entry, pack_match((back + after).min(MAX_MATCH), text.len() - stop));
            }
        }
        Ok(entries)
    }

    /// Whether some position has a match of [`MAX_MATCH`] bytes.
    pub fn has_whole_match(&self) -> bool {
        let longest = self.all().iter().map(|entry| entry & MATCH_MASK).max();
        longest >= Some(pack_match(MAX_MATCH, NEAREST as usize))
    }

    pub fn size(&self) -> ParseBounds {
        ParseBounds { bytes: self.len(), max_chain: self.max_chain, unmatched: self.unmatched }
    }

    pub fn chunks(&self) -> &[[i32; LANES]] {
        &self.chunks
    }

    pub fn all(&self) -> &[i32] {
        &self.chunks.as_flattened()[..self.len as usize]
    }

    pub(super) fn len(&self) -> usize {
        self.len as usize
    }
}

#[inline(always)]
fn entry(byte: u8, found: Match) -> i32 {
    i32::from(byte) << MATCH_BITS | pack_match(found.length as usize, found.distance as usize)
}

#[inline(always)]
fn entry_match(entry: i32) -> Match {
    Match {
        length: ((entry & MATCH_MASK) >> NEARNESS_BITS) as u32,
        distance: (NEAREST - (entry & NEAREST)) as u32,
    }
}

/// Every position at which `pattern` stands in `data`. An empty pattern has none.
fn places<'a>(data: &'a [u8], pattern: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let (finder, mut next) = (memchr::memmem::Finder::new(pattern), 0);
    std::iter::from_fn(move || {
        next += finder.find(data.get(next..).filter(|_| !pattern.is_empty())?)? + 1;
        Some(next - 1)
    })
}

/// The number of trailing bytes that `a` and `b` share, up to a whole match.
fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take(MAX_MATCH).take_while(|(a, b)| a == b).count()
}

/// A bound on the positions of `data` that share one of zlib's 15-bit hashes.
fn max_chain(data: &[u8], rules: LazyRules) -> u32 {
    // The length is a bound too. For two texts this short, its sum is below even the quarter of the
    // chain limit that zlib follows after a good match.
    if 8 * (data.len() + 2) < rules.max_chain as usize {
        return data.len() as u32;
    }
    // Folding the hash into a table of about twice the text's size can only raise the bound.
    let bits = (2 * data.len()).next_power_of_two().ilog2().clamp(4, 14);
    let mut counts = vec![0u16; 1 << bits];
    for gram in data.windows(MIN_MATCH) {
        let hash = chains::hash(gram) as u32;
        counts[(hash.wrapping_mul(0x9E37_79B1) >> (32 - bits)) as usize] += 1;
    }
    counts.into_iter().max().map_or(0, u32::from)
}

/// A place where a half repeats its own bytes beside the seam, so that a match at that distance
/// may cross the seam. It does if the other half has `next_byte` next to the seam.
#[derive(Clone, Copy)]
pub struct SeamRepeat {
    pub distance: u16,
    /// How many bytes beside the seam repeat there, up to a whole match.
    pub length: u16,
    pub next_byte: u8,
}

#[derive(Clone)]
pub struct SeamRepeats {
    list: Box<[SeamRepeat]>,
    /// Bit `next_byte % 64` is set for each repeat, so that most pairs need not read the list.
    filter: u64,
}

impl SeamRepeats {
    fn new(repeats: impl Iterator<Item = SeamRepeat>) -> Self {
        let list: Box<[SeamRepeat]> = repeats.collect();
        Self {
            filter: list.iter().fold(0, |filter, repeat| filter | 1 << (repeat.next_byte % 64)),
            list,
        }
    }

    pub fn may_continue_with(&self, byte: u8) -> bool {
        self.filter >> (byte % 64) & 1 != 0
    }

    pub fn continued_by(&self, byte: u8) -> impl Iterator<Item = &SeamRepeat> {
        self.list.iter().filter(move |repeat| repeat.next_byte == byte)
    }
}

/// The number of bytes that the head and the tail share.
pub fn overlap(separator: &[u8]) -> usize {
    separator.len().min(1)
}

#[derive(Clone)]
pub struct Head {
    pub entries: Entries,
    pub repeats: SeamRepeats,
    /// The parse is *settled* before this position: it is the same whatever the tail.
    pub settled: usize,
    /// The symbols of that parse, as (symbol, count).
    pub counts: Box<[(u16, u16)]>,
    /// zlib makes that parse too if every hash chain is shorter than this.
    pub safe_chain: u32,
    /// Whether that parse ends in a copy that the next match would continue.
    pub ends_in_copy: bool,
}

impl Head {
    /// `text` must not be empty: the tail would then start at position 0, which is no source.
    /// `alone` is `text` on its own. No part of its parse is settled yet.
    pub fn new(
        text: &[u8],
        alone: &Entries,
        separator: &[u8],
        rules: LazyRules,
        run: &Run,
    ) -> Result<Self> {
        let data = [text, separator].concat();
        let (end, overlap) = (data.len(), overlap(separator));
        let entries = alone.extended(&data, rules, run)?;
        let stops = places(&data[..end - 1], &data[end - 1 - overlap..]).map(|at| at + 1 + overlap);
        let repeats =
            SeamRepeats::new(stops.filter(|&stop| stop > 1 + overlap).map(|stop| SeamRepeat {
                distance: (end - stop) as u16,
                length: common_suffix(&data[1..stop], &data) as u16,
                next_byte: data[stop],
            }));
        Ok(Self {
            entries,
            repeats,
            settled: 0,
            counts: Box::default(),
            safe_chain: rules.max_chain,
            ends_in_copy: false,
        })
    }

    /// Parses the head as far as no tail can change the parse, so that its pairs need not.
    pub fn settle(&mut self, separator: &[u8], rules: LazyRules, has_long_copies: bool) {
        let mut copies = LongCopies::new(has_long_copies);
        let (entries, repeats) = (self.entries.all(), self.repeats.list.iter());
        let reach = repeats.map(|repeat| repeat.length.into()).max().unwrap_or(overlap(separator));
        let (mut counts, mut lazy) = ([0u16; SYMBOLS + 1], Lazy::new(rules));
        // The matches of the last `reach` positions may run on into the tail.
        let Ok(()) = lazy.run::<Infallible>(
            entries.len() - reach,
            |at, _| entry_match(entries[at]),
            |token| {
                let symbols = symbols::two_symbols(token, byte(entries[token.start]));
                if !copies.continues(symbols[0] as usize) {
                    symbols.into_iter().for_each(|symbol| counts[symbol as usize] += 1);
                }
                self.settled = token.end();
                self.safe_chain = self.safe_chain.min(rules.safe_chain(token));
                Ok(())
            },
        );
        self.ends_in_copy = copies.is_open;
        let counts = (0..).zip(counts).take(DEFLATE_SYMBOLS);
        self.counts = counts.filter(|&(_, count)| count > 0).collect();
    }
}

#[derive(Clone)]
pub struct Tail {
    pub entries: Entries,
    pub repeats: SeamRepeats,
}

impl Tail {
    /// `alone` is `text` on its own. Behind a head, the tail's first bytes become sources too.
    pub fn new(text: &[u8], alone: &Entries, separator: &[u8]) -> Self {
        let overlap = overlap(separator);
        let before = &separator[separator.len() - overlap..];
        let (data, mut entries) = ([before, text].concat(), alone.between(before, b""));
        let shared = |source, at| match_length(&data, source, at);
        let later_places = |source: usize, len| {
            let start = data.get(source..source + len).unwrap_or_default();
            places(&data, start).filter(move |&at| at > source)
        };
        for source in 0..=overlap {
            for at in later_places(source, MIN_MATCH) {
                let entry = &mut entries.chunks.as_flattened_mut()[at];
                offer(entry, pack_match(shared(source, at), at - source));
            }
        }
        let repeats = SeamRepeats::new(later_places(0, 1 + overlap).map(|distance| SeamRepeat {
            distance: distance as u16,
            length: shared(overlap, overlap + distance) as u16,
            next_byte: data[distance - 1],
        }));
        Self { entries, repeats }
    }

    /// The matches of the tail's own text, which has `len` bytes, for the long parser.
    pub fn matches(&self, len: usize) -> Matches {
        let all = self.entries.all();
        all[all.len() - len..].iter().copied().map(entry_match).collect()
    }
}
