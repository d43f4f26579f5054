//! One text, prepared to come first in many pairs.

use super::Parser;
use super::stream::{Stream, code_blocks};
use crate::error::Result;
use crate::kernel::coding::Coding;
use crate::lz77::chains::Chains;
use crate::lz77::matches::Matches;
use crate::lz77::parse::{Token, parse};
use crate::lz77::substrings::{Filter, GRAMS, Gram, LONGEST_GRAM, MAX_TEXT, Substrings};
use crate::lz77::{LOOKAHEAD, MAX_MATCH, MIN_MATCH, Match, WINDOW, match_length};
use crate::threads::Run;

/// Each byte of the separator is tried as a source, so a pair's time grows with its length.
const MAX_SEPARATOR: usize = 256;

/// The bits of the filter of the seam's grams, of which there are about 50.
const SEAM_FILTER_BITS: usize = 1 << 14;

pub struct LongHead {
    parser: Parser,
    /// The text, followed by the rest of the latest pair.
    data: Vec<u8>,
    len: usize,
    matches: Matches,
    substrings: Substrings,
    chains: Chains,
    /// The grams that `substrings` lacks because they end in the separator or the second text.
    seam_grams: Filter,
    /// The part of the text's parse that nothing after the text can change, and the match in hand
    /// at its end: without zlib's limits, and with them. Each is made when a pair first needs it.
    settled: [Option<(Stream, u32)>; 2],
}

impl LongHead {
    pub fn admits(text: &[u8], separator: &[u8]) -> bool {
        text.len() <= MAX_TEXT && separator.len() <= MAX_SEPARATOR
    }

    pub fn new(parser: Parser, text: &[u8], run: &Run) -> Result<Self> {
        let mut chains = Chains::new(parser.rules);
        let (matches, later) = parser.find_matches::<true>(text, &mut chains, run)?;
        let first_source = match parser.coding {
            Coding::Deflate(_) => text.len().saturating_sub(WINDOW + LOOKAHEAD),
            _ => 0,
        };
        Ok(Self {
            parser,
            data: text.to_vec(),
            len: text.len(),
            matches,
            substrings: Substrings::new(text, &later, first_source, run)?,
            chains,
            seam_grams: Filter::default(),
            settled: [None, None],
        })
    }

    pub fn own_length(&mut self, run: &Run) -> Result<f64> {
        let stream = self.parse_pair(b"", b"", &Matches::default(), run)?;
        Ok(self.parser.lengths(&mut [stream])[0])
    }

    /// The parse of this text, `separator` and `tail`. `tail_matches` are those within `tail`.
    pub fn parse_pair(
        &mut self,
        separator: &[u8],
        tail: &[u8],
        tail_matches: &Matches,
        run: &Run,
    ) -> Result<Stream> {
        self.chains.truncate(&self.data, self.len);
        self.data.truncate(self.len);
        let tail_start = self.len + separator.len();
        let has_limits = self.parser.coding.has_zlib_limits(tail_start + tail.len());
        let start = self.settled(has_limits, run)?;
        self.data.extend_from_slice(separator);
        self.data.extend_from_slice(tail);

        self.seam_grams.reset(SEAM_FILTER_BITS);
        for length in GRAMS {
            for source in (self.len + 1).saturating_sub(length)..=tail_start {
                self.seam_grams.insert(Gram::at(&self.data, source, length).hash);
            }
        }
        match has_limits {
            true => self.parse_rest::<true>(start, tail_start, tail_matches, run),
            false => self.parse_rest::<false>(start, tail_start, tail_matches, run),
        }
    }

    fn settled(&mut self, has_limits: bool, run: &Run) -> Result<(Stream, u32)> {
        let Self { parser, data, matches, chains, .. } = self;
        let slot = &mut self.settled[usize::from(has_limits)];
        if let Some(settled) = slot {
            return Ok(settled.clone());
        }
        let (end, limits) = (data.len().saturating_sub(LOOKAHEAD), has_limits.then_some(chains));
        let mut in_hand = 0;
        let seen = |token: Token| in_hand = token.in_hand();
        let mut stream = parser.parse_start(data, end, matches, limits, seen, run)?;
        code_blocks(parser.level, std::slice::from_mut(&mut stream), |_, _, _, _| ());
        Ok(slot.insert((stream, in_hand)).clone())
    }

    #[inline(never)]
    fn parse_rest<const LIMITS: bool>(
        &mut self,
        (mut stream, in_hand): (Stream, u32),
        tail_start: usize,
        tail_matches: &Matches,
        run: &Run,
    ) -> Result<Stream> {
        let Self { parser, data, len, matches, substrings, chains, seam_grams, .. } = self;
        let mut search = Search::<LIMITS> {
            data,
            head_len: *len,
            tail_start,
            head_matches: matches,
            tail_matches,
            substrings,
            seam_grams,
            chains,
        };
        parse(
            stream.end()..data.len(),
            in_hand,
            parser.rules,
            #[inline(always)]
            |at, in_hand| search.find(at, in_hand),
            #[inline(always)]
            |token| stream.add(token, data, run),
        )?;
        Ok(stream)
    }
}

/// The search for matches in one pair, within zlib's limits if `LIMITS`.
struct Search<'a, const LIMITS: bool> {
    data: &'a [u8],
    head_len: usize,
    tail_start: usize,
    head_matches: &'a Matches,
    tail_matches: &'a Matches,
    substrings: &'a Substrings,
    seam_grams: &'a Filter,
    chains: &'a mut Chains,
}

impl<const LIMITS: bool> Search<'_, LIMITS> {
    /// The best match at `at`, if that is longer than `in_hand`.
    ///
    /// Sources are tried from the nearest to the furthest: in the position's own text, at the seam,
    /// then in the first text. So each has to be longer than the best before it, and the first that
    /// zlib does not reach ends the search.
    #[inline(always)]
    fn find(&mut self, at: usize, in_hand: u32) -> Match {
        let data = self.data;
        let mut best = match at.checked_sub(self.tail_start) {
            Some(position) => self.tail_matches.at(position),
            None if at < self.head_len => self.head_matches.at(at),
            None => Match::default(),
        };
        if LIMITS {
            if let Some(found) = self.chains.correction(data, at, best, in_hand) {
                return found;
            } else if at > self.tail_start + WINDOW {
                return best;
            }
        }
        let needed = (best.length.max(in_hand) as usize + 1).max(MIN_MATCH);
        // A longer match that ended within the first text would be among that text's own.
        if needed > MAX_MATCH || at + needed > data.len() || at + needed <= self.head_len {
            return best;
        }
        let gram = Gram::at(data, at, needed.min(LONGEST_GRAM));
        if self.seam_grams.may_hold(gram.hash) {
            best = self.best_at_seam(at, in_hand, gram, best);
        }
        let mut found = self.substrings.first(data, at, gram);
        while let Some((source, length)) = found {
            if !self.offer(&mut best, source, length, at, in_hand) {
                break;
            }
            found = self.substrings.next(data, at, (source, length));
        }
        best
    }

    #[cold]
    fn best_at_seam(&mut self, at: usize, in_hand: u32, gram: Gram, mut best: Match) -> Match {
        let first = (self.head_len + 1).saturating_sub(gram.length).max(1);
        for source in (first..at.min(self.tail_start + 1)).rev() {
            let length = match_length(self.data, source, at);
            if length >= gram.length {
                self.offer(&mut best, source, length, at, in_hand);
            }
        }
        best
    }

    /// Makes the match `best` if it is longer. Returns false if zlib does not reach its source.
    #[inline(always)]
    fn offer(
        &mut self,
        best: &mut Match,
        source: usize,
        length: usize,
        at: usize,
        in_hand: u32,
    ) -> bool {
        let is_better = source < at && length > best.length as usize;
        if LIMITS && is_better && !self.chains.reaches(self.data, source, at, in_hand) {
            return false;
        }
        if is_better {
            *best = Match::new(length, at - source);
        }
        true
    }
}
