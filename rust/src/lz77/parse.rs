//! zlib's lazy choice between literals and matches.

use std::ops::Range;

use super::{MAX_MATCH, MIN_MATCH, Match};

/// A match of three bytes from further back than this is dropped.
pub const TOO_FAR: u32 = 4096;

/// The settings of one of zlib's lazy levels.
#[derive(Clone, Copy)]
pub struct Rules {
    /// With a match this long in hand, zlib follows only a quarter of `chain` for the next.
    pub good: u32,
    /// A match this long is taken without a look at the next position.
    pub lazy: u32,
    /// A match this long ends the search, though a longer one may exist.
    pub nice: u32,
    /// The most candidates that one search looks at.
    pub chain: u32,
}

impl Rules {
    pub const BEST: Self = Self { good: 32, lazy: 258, nice: 258, chain: 4096 };

    /// Levels 1 to 3 leave positions out of their hash table, so their matches depend on the parse.
    pub fn of_level(level: u32) -> Option<Self> {
        let (good, lazy, nice, chain) = match level {
            4 => (4, 4, 16, 16),
            5 => (8, 16, 32, 32),
            6 => (8, 16, 128, 128),
            7 => (8, 32, 128, 256),
            8 => (32, 128, 258, 1024),
            9 => return Some(Self::BEST),
            _ => return None,
        };
        Some(Self { good, lazy, nice, chain })
    }

    /// The links that zlib follows with a match of `in_hand` bytes in hand.
    #[inline(always)]
    pub fn links(self, in_hand: u32) -> u32 {
        if in_hand >= self.good { self.chain / 4 } else { self.chain }
    }

    /// The longest hash chain under which zlib is sure to make this token too; 0 if there is none.
    ///
    /// A shortened search can only find less, so it matters only if the match in hand gave way.
    pub fn safe_chain(self, token: Token) -> u32 {
        match token.found.length {
            length if length >= self.unsure_length() => 0,
            _ => self.links(token.in_hand()),
        }
    }

    /// The least match length for which zlib may have stopped before it found the longest.
    pub fn unsure_length(self) -> u32 {
        self.nice + u32::from(self.nice == MAX_MATCH as u32)
    }
}

/// One step of the parse.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: usize,
    /// The match at `start`, whether or not it is taken.
    pub found: Match,
    pub is_match: bool,
}

impl Token {
    #[inline(always)]
    pub fn end(self) -> usize {
        self.start + if self.is_match { self.found.length as usize } else { 1 }
    }

    /// The length of the match that gave way here, which the next search has to beat; or else 0.
    pub fn in_hand(self) -> u32 {
        if !self.is_match && is_worth_taking(self.found) { self.found.length } else { 0 }
    }
}

#[inline(always)]
fn is_worth_taking(found: Match) -> bool {
    found.length >= MIN_MATCH as u32 + u32::from(found.distance > TOO_FAR)
}

/// Hands `take` each token that starts within `span`. A match gives way to a longer one at the next
/// position.
///
/// `find(position, in_hand)` gives the best match at a position. Its answer matters only if it is
/// longer than `in_hand`. To resume a parse, pass the [`Token::in_hand`] of its last token.
#[inline(always)]
pub fn parse<E>(
    span: Range<usize>,
    mut in_hand: u32,
    rules: Rules,
    mut find: impl FnMut(usize, u32) -> Match,
    mut take: impl FnMut(Token) -> Result<(), E>,
) -> Result<(), E> {
    let mut start = span.start;
    while start < span.end {
        let mut found = find(start, std::mem::take(&mut in_hand));
        let is_match = is_worth_taking(found);
        while is_match && found.length < rules.lazy {
            let next = find(start + 1, found.length);
            if next.length <= found.length {
                break;
            }
            take(Token { start, found, is_match: false })?;
            (start, found) = (start + 1, next);
            if start == span.end {
                return Ok(());
            }
        }
        let token = Token { start, found, is_match };
        take(token)?;
        start = token.end();
    }
    Ok(())
}
