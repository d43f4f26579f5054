//! Which sources zlib's search reaches.
//!
//! zlib links the positions that share a hash of three bytes into a chain, newest first, and
//! follows a limited number of links within its window. Numbering the positions of each chain turns
//! "does the search get that far" into one subtraction.

use super::parse::LazyRules;
use super::{LOOKAHEAD, MIN_MATCH, Match, WINDOW, match_length};

const HASHES: usize = 1 << 15;

/// zlib drops the older half of its buffer at multiples of this.
const SLIDE: usize = 1 << 15;

/// Positions are numbered this many at a time, ahead of need.
const STRIDE: usize = 1024;

/// zlib's hash of three bytes.
#[inline(always)]
pub fn hash(gram: &[u8]) -> usize {
    (usize::from(gram[0]) << 10 ^ usize::from(gram[1]) << 5 ^ usize::from(gram[2])) % HASHES
}

/// The hash chains of a text, numbered only as far as they have been asked about.
pub struct Chains {
    rules: LazyRules,
    /// The positions so far with each hash. The counts wrap, which a window is too short to notice.
    counts: Vec<u16>,
    /// For each position, the number of positions up to it that have its hash.
    ranks: Vec<u16>,
}

impl Chains {
    pub fn new(rules: LazyRules) -> Self {
        Self { rules, counts: Vec::new(), ranks: Vec::new() }
    }

    /// Forgets the positions whose three bytes are not all among the first `len` of `data`.
    pub fn truncate(&mut self, data: &[u8], len: usize) {
        let kept = len.saturating_sub(MIN_MATCH - 1).min(self.ranks.len());
        let dropped = self.ranks.drain(kept..).zip(data[kept..].windows(MIN_MATCH));
        dropped.for_each(|(_, gram)| {
            let count = &mut self.counts[hash(gram)];
            *count = count.wrapping_sub(1);
        });
    }

    /// Whether `source`, which starts with the same three bytes as `at`, is among the first `links`
    /// of the chain and within the window.
    #[inline(always)]
    pub fn is_within(&mut self, data: &[u8], source: usize, at: usize, links: u32) -> bool {
        let distance = at - source;
        if distance <= links as usize || distance > WINDOW {
            return distance <= WINDOW;
        }
        if at >= self.ranks.len() {
            self.number(data, at + STRIDE);
        }
        let link = u32::from(self.ranks[at].wrapping_sub(self.ranks[source]));
        // zlib tests the first link against the window with <=, and the others with <.
        link <= if distance == WINDOW { 1 } else { links }
    }

    /// The distance within which zlib's search gets to every source.
    #[inline(always)]
    pub fn surely_reached(&self, in_hand: u32) -> u32 {
        self.rules.links(in_hand)
    }

    /// Whether zlib's search at `at` gets to `source`, with a match of `in_hand` bytes in hand.
    #[inline(always)]
    pub fn reaches(&mut self, data: &[u8], source: usize, at: usize, in_hand: u32) -> bool {
        // At the end of the input zlib slides its buffer one byte sooner, which puts the source at
        // the window's very edge on the buffer's position 0.
        let has_slid_out =
            at - source == WINDOW && source.is_multiple_of(SLIDE) && data.len() - at < LOOKAHEAD;
        !has_slid_out && self.is_within(data, source, at, self.rules.links(in_hand))
    }

    /// The match that zlib finds instead of `best`, if the parse would use `best` and zlib's search
    /// does not get to it.
    #[inline(always)]
    pub fn correction(
        &mut self,
        data: &[u8],
        at: usize,
        best: Match,
        in_hand: u32,
    ) -> Option<Match> {
        let source = at - best.distance as usize;
        let is_missed = best.length > in_hand && !self.reaches(data, source, at, in_hand);
        is_missed.then(|| self.search(data, at, in_hand))
    }

    /// zlib's match at `at`, by a plain scan of the window.
    #[cold]
    fn search(&mut self, data: &[u8], at: usize, in_hand: u32) -> Match {
        let (gram, oldest) = (&data[at..at + MIN_MATCH], at.saturating_sub(WINDOW).max(1));
        let mut best = Match::default();
        for source in (oldest..at).rev().filter(|&source| data[source..source + MIN_MATCH] == *gram)
        {
            if !self.reaches(data, source, at, in_hand) {
                break;
            }
            let length = match_length(data, source, at);
            if length > best.length as usize {
                best = Match::new(length, at - source);
            }
        }
        best
    }

    #[cold]
    fn number(&mut self, data: &[u8], end: usize) {
        self.counts.resize(HASHES, 0);
        let counts = &mut self.counts[..HASHES];
        let grams = data[..data.len().min(end + MIN_MATCH)][self.ranks.len()..].windows(MIN_MATCH);
        self.ranks.extend(grams.map(|gram| {
            let count = &mut counts[hash(gram)];
            *count = count.wrapping_add(1);
            *count
        }));
    }
}
