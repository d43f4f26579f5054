//! A pair's parse, made in many segments at once.
//!
//! One parse is a chain of dependent cache misses and unpredictable branches. But two parses that
//! start at different positions soon meet and then stay together. So each segment of the tail is
//! parsed from its own start, and the segments go through each stage of a search together. The
//! stages that read memory are short loops whose cache misses overlap, and those that only
//! calculate compile to vector instructions. The true parse then has to run into each segment only
//! until it meets the segment's parse.

use std::num::NonZero;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::search::{MatchSearch, MatchSearcher};
use super::stream::{PackedToken, TokenStream};
use super::substrings::{LONGEST_GRAM, SubstringKey};
use crate::error::Result;
use crate::lz77::Match;
use crate::lz77::parse::Lazy;
use crate::prefetch::prefetch;
use crate::threads::Run;

/// More segments overlap more cache misses, until their own state outgrows the first-level cache.
const SEGMENTS: usize = 64;

/// A segment's bytes. The few tokens before the parses meet are wasted, so longer is better, until
/// the segments' matches outgrow the second-level cache.
const SEGMENT_BYTES: Range<usize> = 128..1000;

/// The room for one segment's tokens. It is not a power of two, because that would map the latest
/// tokens of all segments to one set of the cache.
const SEGMENT_TOKENS: usize = SEGMENT_BYTES.end + 8;

/// One value for each segment.
type Each<T> = [T; SEGMENTS];

/// The segments' parses and searches, field by field, as vector instructions need them.
pub struct Segments {
    at: Each<u32>,
    end: Each<u32>,
    /// The lengths and the distances of the matches in hand, and likewise of the best found.
    held: [Each<u32>; 2],
    best: [Each<u32>; 2],
    key_length: Each<u32>,
    key_hash: Each<u32>,
    /// Where each segment's next token goes.
    next_token: Each<u32>,
    tokens: Vec<PackedToken>,
}

impl Default for Segments {
    fn default() -> Self {
        let zeros = [0; SEGMENTS];
        Self {
            at: zeros,
            end: zeros,
            held: [zeros; 2],
            best: [zeros; 2],
            key_length: zeros,
            key_hash: [0; SEGMENTS],
            next_token: zeros,
            tokens: Vec::new(),
        }
    }
}

/// A set of segments, a bit each. Unlike a list, it grows without a store that later loads wait
/// for.
#[derive(Clone, Copy)]
struct Set(u64);

impl Set {
    /// The segments that `keep` accepts.
    #[inline(always)]
    fn select(self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let mut kept = 0;
        for segment in self {
            kept |= u64::from(keep(segment)) << segment;
        }
        Self(kept)
    }
}

impl Iterator for Set {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let segment = NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(segment as usize)
    }
}

#[inline(always)]
fn get_match(matches: &[Each<u32>; 2], segment: usize) -> Match {
    Match { length: matches[0][segment], distance: matches[1][segment] }
}

#[inline(always)]
fn set_match(matches: &mut [Each<u32>; 2], segment: usize, found: Match) {
    (matches[0][segment], matches[1][segment]) = (found.length, found.distance);
}

impl Segments {
    /// Takes the parse from `lazy` to the end of the pair, and adds its tokens to `stream`.
    #[inline(always)]
    pub fn parse<S: Simd, const LIMITS: bool>(
        &mut self,
        simd: S,
        searcher: &mut MatchSearcher<LIMITS>,
        mut lazy: Lazy,
        stream: &mut TokenStream,
        run: &Run,
    ) -> Result<()> {
        let data = searcher.data();
        let Range { mut start, end } = searcher.inner_positions();
        while start + SEGMENT_BYTES.start <= end {
            run.check()?;
            let size = (end - start).div_ceil(SEGMENTS);
            let size = size.clamp(SEGMENT_BYTES.start, SEGMENT_BYTES.end);
            let positions = start..end.min(start + SEGMENTS * size);
            start = positions.end;
            let count = self.start(positions, size);
            self.parse_segments(simd, searcher, lazy, count);
            // The true parse goes on until it ends a token where the segment's parse did, in the
            // same state. From there the segment's tokens are its own.
            for segment in 0..count {
                let mut ahead =
                    &self.tokens[segment * SEGMENT_TOKENS..self.next_token[segment] as usize];
                while lazy.at() < self.end[segment] as usize {
                    let found = searcher.find(simd, lazy.at(), lazy.in_hand());
                    let (token, true) = lazy.step(found) else { continue };
                    stream.add(token, data, run)?;
                    while let [first, later @ ..] = ahead
                        && first.end() <= token.end()
                    {
                        ahead = later;
                        if first.end() == token.end()
                            && token.leaves_no_match_held()
                            && first.leaves_no_match_held()
                        {
                            stream.add_all(later, data.len());
                            (lazy, ahead) = (self.lazy(segment, lazy), &[]);
                        }
                    }
                }
            }
        }
        let find = |at, in_hand| searcher.find(simd, at, in_hand);
        lazy.run(data.len(), find, |token| stream.add(token, data, run))
    }

    /// Cuts `positions` into segments of `size` bytes, and returns their number.
    fn start(&mut self, positions: Range<usize>, size: usize) -> usize {
        let count = positions.len().div_ceil(size);
        let start = |segment: usize| positions.end.min(positions.start + segment * size) as u32;
        self.at = std::array::from_fn(start);
        self.end = std::array::from_fn(|segment| start(segment + 1));
        self.held = [[0; SEGMENTS]; 2];
        self.next_token = std::array::from_fn(|segment| (segment * SEGMENT_TOKENS) as u32);
        self.tokens.resize(self.tokens.len().max(count * SEGMENT_TOKENS), PackedToken::default());
        count
    }

    /// A segment's parse, under the rules of `template`.
    #[inline(always)]
    fn lazy(&self, segment: usize, template: Lazy) -> Lazy {
        template.resumed(self.at[segment], get_match(&self.held, segment))
    }

    #[inline(always)]
    fn search(&self, segment: usize) -> MatchSearch {
        MatchSearch {
            at: self.at[segment] as usize,
            in_hand: self.held[0][segment],
            best: get_match(&self.best, segment),
            key: SubstringKey { length: self.key_length[segment], hash: self.key_hash[segment] },
        }
    }

    #[inline(always)]
    fn set_key(&mut self, segment: usize, key: SubstringKey) {
        (self.key_length[segment], self.key_hash[segment]) = (key.length, key.hash);
    }

    #[inline(always)]
    fn set_search(&mut self, segment: usize, search: MatchSearch) {
        set_match(&mut self.best, segment, search.best);
        self.set_key(segment, search.key);
    }

    /// Parses the first `count` segments to their ends.
    #[inline(always)]
    fn parse_segments<S: Simd, const LIMITS: bool>(
        &mut self,
        simd: S,
        searcher: &mut MatchSearcher<LIMITS>,
        template: Lazy,
        count: usize,
    ) {
        let data = searcher.data();
        let mut active = Set(u64::MAX >> (SEGMENTS - count));
        let (mut words, mut bytes) = ([[0u32; SEGMENTS]; 4], [0u32; SEGMENTS]);
        let (mut candidates, mut tokens) = ([0; SEGMENTS], [[0; SEGMENTS]; 2]);
        while active.0 != 0 {
            // Each search starts from the tail's own match, and the text at its position.
            for segment in active {
                let at = self.at[segment] as usize;
                let [before, gram @ ..]: [u8; 1 + LONGEST_GRAM] =
                    *data[at - 1..].first_chunk().expect("the position is an inner one");
                for (words, word) in words.iter_mut().zip(SubstringKey::words(gram)) {
                    words[segment] = word;
                }
                searcher.prefetch_after(at);
                bytes[segment] = u32::from(before);
                set_match(&mut self.best, segment, searcher.tail_match(at));
            }
            for segment in 0..SEGMENTS {
                let words =
                    [words[0][segment], words[1][segment], words[2][segment], words[3][segment]];
                self.set_key(segment, SubstringKey::gram(words, self.search(segment).needed()));
            }
            for segment in
                active.select(|segment| searcher.needs_seam_or_limit_check(&self.search(segment)))
            {
                self.set_search(segment, searcher.check_seam_and_limits(self.search(segment)));
            }
            // Each round of look-ups finds a longer match in the head, or ends the search.
            let mut searching = active;
            while searching.0 != 0 {
                let likely =
                    searching.select(|segment| searcher.may_have_candidate(&self.search(segment)));
                let found = likely.select(|segment| {
                    candidates[segment] = searcher.candidate(simd, &self.search(segment));
                    prefetch(data, candidates[segment] as usize);
                    candidates[segment] != 0
                });
                searching = found.select(|segment| {
                    let search = searcher.advance(self.search(segment), candidates[segment]);
                    self.set_search(segment, search);
                    search.key.can_match()
                });
            }
            // Each parse takes one step. Segments that are at their end calculate too, in vain.
            let mut made = [0; SEGMENTS];
            for segment in 0..SEGMENTS {
                let (before, mut lazy) =
                    (self.lazy(segment, template), self.lazy(segment, template));
                let (token, is_made) = lazy.step(get_match(&self.best, segment));
                let literal = (bytes[segment] | words[0][segment] << 8)
                    >> if before.in_hand() > 0 { 0 } else { 8 };
                PackedToken(tokens[0][segment], tokens[1][segment]) =
                    PackedToken::new(token, literal as u8);
                made[segment] = is_made.into();
                let (at, held) =
                    if self.at[segment] < self.end[segment] { lazy } else { before }.state();
                self.at[segment] = at;
                set_match(&mut self.held, segment, held);
            }
            active = active.select(|segment| {
                self.tokens[self.next_token[segment] as usize] =
                    PackedToken(tokens[0][segment], tokens[1][segment]);
                self.next_token[segment] += made[segment];
                self.at[segment] < self.end[segment]
            });
        }
    }
}
