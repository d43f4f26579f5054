//! zlib's lazy choice between literals and matches.
//!
//! The parse does not take a match at once. It *holds* the match (zlib's `prev_match`, "in hand")
//! while it searches the next position. If that has a longer match, the held one *gives way*, and
//! its first byte becomes a literal. `kernel::histogram` makes the same choice in vector lanes.

use std::hint::select_unpredictable;

use super::{MAX_MATCH, MIN_MATCH, Match};

/// A match of three bytes from further back than this is dropped.
pub const TOO_FAR: u32 = 4096;

/// The settings of one of zlib's lazy levels.
#[derive(Clone, Copy)]
pub struct LazyRules {
    /// With a match this long in hand, zlib follows only a quarter of `max_chain` for the next.
    pub good_length: u32,
    /// A match this long is taken without a look at the next position.
    pub max_lazy: u32,
    /// A match this long ends the search, though a longer one may exist.
    pub nice_length: u32,
    /// The most candidates that one search looks at.
    pub max_chain: u32,
}

impl LazyRules {
    pub const BEST: Self =
        Self { good_length: 32, max_lazy: 258, nice_length: 258, max_chain: 4096 };

    /// Levels 1 to 3 leave positions out of their hash table, so their matches depend on the parse.
    pub fn of_level(level: u32) -> Option<Self> {
        let (good_length, max_lazy, nice_length, max_chain) = match level {
            4 => (4, 4, 16, 16),
            5 => (8, 16, 32, 32),
            6 => (8, 16, 128, 128),
            7 => (8, 32, 128, 256),
            8 => (32, 128, 258, 1024),
            9 => return Some(Self::BEST),
            _ => return None,
        };
        Some(Self { good_length, max_lazy, nice_length, max_chain })
    }

    /// The links that zlib follows with a match of `in_hand` bytes in hand.
    #[inline(always)]
    pub fn links(self, in_hand: u32) -> u32 {
        if in_hand >= self.good_length { self.max_chain / 4 } else { self.max_chain }
    }

    /// zlib makes this token too if every hash chain is shorter than this, which may be 0.
    ///
    /// A shortened search can only find less, so it matters only if the match in hand gave way.
    pub fn safe_chain(self, token: Token) -> u32 {
        match token.found.length {
            length if length >= self.min_inexact_length() => 0,
            length if !token.is_match => self.links(length),
            _ => self.max_chain,
        }
    }

    /// The least match length for which zlib may have stopped before it found the longest.
    pub fn min_inexact_length(self) -> u32 {
        self.nice_length + u32::from(self.nice_length == MAX_MATCH as u32)
    }
}

/// One step of the parse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    pub start: usize,
    /// The match at `start`, whether or not it is taken.
    pub found: Match,
    pub is_match: bool,
}

impl Token {
    #[inline(always)]
    pub fn end(self) -> usize {
        self.start + select_unpredictable(self.is_match, self.found.length as usize, 1)
    }

    /// Whether the parse holds no match after this token, so that its end is the whole state.
    #[inline(always)]
    pub fn leaves_no_match_held(self) -> bool {
        self.is_match | (self.found.length < MIN_MATCH as u32)
    }
}

/// A parse under way.
#[derive(Clone, Copy)]
pub struct Lazy {
    at: u32,
    /// The match at the position before `at`, if it is still undecided.
    held: Match,
    /// [`LazyRules::max_lazy`].
    max_lazy: u32,
}

impl Lazy {
    pub fn new(rules: LazyRules) -> Self {
        Self { at: 0, held: Match::default(), max_lazy: rules.max_lazy }
    }

    #[inline(always)]
    pub fn state(self) -> (u32, Match) {
        (self.at, self.held)
    }

    /// A parse under the same rules, in another [`Lazy::state`].
    #[inline(always)]
    pub fn resumed(self, at: u32, held: Match) -> Self {
        Self { at, held, ..self }
    }

    /// The position whose best match the parse needs next.
    #[inline(always)]
    pub fn at(&self) -> usize {
        self.at as usize
    }

    /// That match matters only if it is longer than this.
    #[inline(always)]
    pub fn in_hand(&self) -> u32 {
        self.held.length
    }

    /// Moves on, given the best match at [`Lazy::at`]. Returns a token and whether it is real: a
    /// step that only takes a match in hand makes none. No branch depends on the text.
    #[inline(always)]
    pub fn step(&mut self, found: Match) -> (Token, bool) {
        let (held, is_held) = (self.held, self.held.length > 0);
        let shortest = MIN_MATCH as u32 + u32::from(found.distance > TOO_FAR);
        let holds_found = (found.length >= shortest)
            & (found.length > held.length)
            & (held.length < self.max_lazy);
        let (start, is_match) = (self.at.wrapping_sub(is_held.into()), is_held & !holds_found);
        self.at = select_unpredictable(is_match, start.wrapping_add(held.length), self.at + 1);
        self.held = Match::select(holds_found, found, Match::default());
        let found = Match::select(is_held, held, found);
        (Token { start: start as usize, found, is_match }, is_held | !holds_found)
    }

    /// Parses until it needs the match at `end` or later, and hands each token to `take`.
    /// `find(position, in_hand)` gives the best match at a position.
    #[inline(always)]
    pub fn run<E>(
        &mut self,
        end: usize,
        mut find: impl FnMut(usize, u32) -> Match,
        mut take: impl FnMut(Token) -> Result<(), E>,
    ) -> Result<(), E> {
        while self.at() < end {
            if let (token, true) = self.step(find(self.at(), self.in_hand())) {
                take(token)?;
            }
        }
        Ok(())
    }
}
