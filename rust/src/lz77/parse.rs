//! zlib's lazy choice between literals and matches.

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

    /// The longest hash chain under which zlib is sure to make this token too; 0 if there is none.
    ///
    /// A shortened search can only find less, so it matters only if the match in hand gave way.
    pub fn safe_chain(self, token: Token) -> u32 {
        match token.found.length {
            length if length >= self.unsure_length() => 0,
            length if length >= self.good && !token.is_match => self.chain / 4,
            _ => self.chain,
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
    pub fn end(self) -> usize {
        self.start + if self.is_match { self.found.length as usize } else { 1 }
    }
}

/// Turns one match a position into tokens. A match gives way to a longer one at the next position.
pub fn tokens(
    mut matches: impl Iterator<Item = Match>,
    rules: Rules,
) -> impl Iterator<Item = Token> {
    let (mut position, mut current) = (0, matches.next());
    std::iter::from_fn(move || {
        let (start, found) = (position, current?);
        current = matches.next();
        let next = current.map_or(0, |next| next.length);
        let shortest = MIN_MATCH as u32 + u32::from(found.distance > TOO_FAR);
        let is_match =
            found.length >= shortest && (found.length >= rules.lazy || next <= found.length);
        if is_match {
            current = matches.nth(found.length as usize - 2);
        }
        let token = Token { start, found, is_match };
        position = token.end();
        Some(token)
    })
}
