//! The search for the best match at one position of a pair.
//!
//! Sources are tried from the nearest to the furthest: in the position's own text, at the seam,
//! then in the first text. So a match has to be longer than the best before it, and the first
//! source that zlib does not reach ends the search.
//!
//! A search goes in steps of one table look-up, so that many searches can take turns.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::substrings::{GRAMS, LONGEST_GRAM, SubstringKey, Substrings};
use crate::lz77::chains::Chains;
use crate::lz77::matches::Matches;
use crate::lz77::{MIN_MATCH, Match, WINDOW, match_length};
use crate::prefetch::prefetch;

/// The size of the Bloom filter of the seam's grams, of which there are about 40.
const FILTER_SLOTS: usize = 1 << 13;

/// A pair of texts, and what is known of each.
pub struct LongPair<'a> {
    /// The head, the separator and the tail.
    pub data: &'a [u8],
    pub head_len: usize,
    pub tail_start: usize,
    pub head_matches: &'a Matches,
    pub tail_matches: &'a Matches,
    /// The strings of the head.
    pub substrings: &'a Substrings,
}

/// The searches in one pair, within zlib's limits if `LIMITS`.
pub struct MatchSearcher<'a, const LIMITS: bool> {
    pair: LongPair<'a>,
    chains: &'a mut Chains,
    /// A mark for each gram that the head's table lacks because it ends in the separator or the
    /// tail.
    seam_grams: [bool; FILTER_SLOTS],
}

/// A search under way.
#[derive(Clone, Copy)]
pub struct MatchSearch {
    pub at: usize,
    pub in_hand: u32,
    /// The result so far. It matters only if it is longer than `in_hand`.
    pub best: Match,
    /// What to look up next.
    pub key: SubstringKey,
}

impl MatchSearch {
    /// The least length at which another match would matter.
    #[inline(always)]
    pub fn needed(&self) -> u32 {
        (self.best.length.max(self.in_hand) + 1).max(MIN_MATCH as u32)
    }
}

#[inline(always)]
fn filter_slot(key: SubstringKey) -> usize {
    (key.hash >> (32 - FILTER_SLOTS.ilog2())) as usize
}

impl<'a, const LIMITS: bool> MatchSearcher<'a, LIMITS> {
    pub fn new(pair: LongPair<'a>, chains: &'a mut Chains) -> Self {
        let mut seam_grams = [false; FILTER_SLOTS];
        for length in GRAMS {
            for source in (pair.head_len + 1).saturating_sub(length as usize)..=pair.tail_start {
                seam_grams[filter_slot(SubstringKey::gram_at(pair.data, source, length))] = true;
            }
        }
        Self { pair, chains, seam_grams }
    }

    pub fn data(&self) -> &'a [u8] {
        self.pair.data
    }

    /// The end of the positions whose match may come from the head.
    fn end_of_look_ups(&self) -> usize {
        let LongPair { data, tail_start, .. } = self.pair;
        if LIMITS { data.len().min(tail_start + WINDOW + 1) } else { data.len() }
    }

    /// The positions of the tail that need look-ups, and have a byte before and a whole gram after.
    pub fn inner_positions(&self) -> Range<usize> {
        let LongPair { data, tail_start, .. } = self.pair;
        tail_start + 1..self.end_of_look_ups().min(data.len().saturating_sub(LONGEST_GRAM))
    }

    /// Starts to load what the searches a little after a position of the tail read of it.
    #[inline(always)]
    pub fn prefetch_after(&self, at: usize) {
        self.pair.tail_matches.prefetch(at - self.pair.tail_start + 16);
        prefetch(self.pair.data, at + 48);
    }

    /// A whole search. The methods after this one are its steps.
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, at: usize, in_hand: u32) -> Match {
        let LongPair { data, head_len, tail_start, head_matches, .. } = self.pair;
        let best = match at {
            _ if at >= tail_start => self.tail_match(at),
            _ if at < head_len => head_matches.at(at),
            _ => Match::default(),
        };
        let mut search = MatchSearch { at, in_hand, best, key: SubstringKey::NONE };
        // A longer match that ended within the head would be among the head's own.
        if at < self.end_of_look_ups() && at + search.needed() as usize > head_len {
            search.key = SubstringKey::gram_at(data, at, search.needed());
        }
        if self.needs_seam_or_limit_check(&search) {
            search = self.check_seam_and_limits(search);
        }
        while search.key.can_match()
            && let source @ 1.. = self.candidate(simd, &search)
        {
            search = self.advance(search, source);
        }
        search.best
    }

    /// The best match within the tail, at a position of the tail.
    #[inline(always)]
    pub fn tail_match(&self, at: usize) -> Match {
        self.pair.tail_matches.at(at - self.pair.tail_start)
    }

    /// Whether a new search may have a source at the seam, or one that zlib does not reach.
    #[inline(always)]
    pub fn needs_seam_or_limit_check(&self, search: &MatchSearch) -> bool {
        let is_far = search.best.distance > self.chains.surely_reached(search.in_hand);
        self.seam_grams[filter_slot(search.key)]
            | LIMITS & is_far & (search.best.length > search.in_hand)
    }

    /// A new search, after the sources at the seam and with zlib's limits applied.
    #[inline(always)]
    pub fn check_seam_and_limits(&mut self, search: MatchSearch) -> MatchSearch {
        let MatchSearch { at, in_hand, best, key } = search;
        if LIMITS && let Some(best) = self.chains.correction(self.pair.data, at, best, in_hand) {
            MatchSearch { best, key: SubstringKey::NONE, ..search }
        } else if self.seam_grams[filter_slot(key)] && key.can_match() {
            MatchSearch { best: self.best_at_seam(search), ..search }
        } else {
            search
        }
    }

    #[inline(always)]
    pub fn may_have_candidate(&self, search: &MatchSearch) -> bool {
        self.pair.substrings.may_hold(search.key)
    }

    /// A position of the head to [`MatchSearcher::advance`] with, or 0 if the search is over.
    #[inline(always)]
    pub fn candidate<S: Simd>(&self, simd: S, search: &MatchSearch) -> u32 {
        self.pair.substrings.candidate(simd, search.key)
    }

    #[inline(always)]
    pub fn advance(&mut self, mut search: MatchSearch, candidate: u32) -> MatchSearch {
        let LongPair { data, substrings, .. } = self.pair;
        search.key = match substrings.confirm(data, search.at, search.key, candidate as usize) {
            Some((source, length)) if self.offer(&mut search, source, length) => {
                substrings.longer(data, search.at, source, length)
            }
            _ => SubstringKey::NONE,
        };
        search
    }

    #[cold]
    fn best_at_seam(&mut self, mut search: MatchSearch) -> Match {
        let shortest = search.key.length as usize;
        let first = (self.pair.head_len + 1).saturating_sub(shortest).max(1);
        for source in (first..search.at.min(self.pair.tail_start + 1)).rev() {
            let length = match_length(self.pair.data, source, search.at);
            if length >= shortest {
                self.offer(&mut search, source, length);
            }
        }
        search.best
    }

    /// Keeps the match if it is the longest so far. Returns false if zlib does not reach its
    /// source.
    #[inline(always)]
    fn offer(&mut self, search: &mut MatchSearch, source: usize, length: usize) -> bool {
        let MatchSearch { at, in_hand, best, .. } = *search;
        if source >= at {
            return true;
        } else if LIMITS && !self.chains.reaches(self.pair.data, source, at, in_hand) {
            return false;
        }
        search.best =
            Match::select(length > best.length as usize, Match::new(length, at - source), best);
        true
    }
}
