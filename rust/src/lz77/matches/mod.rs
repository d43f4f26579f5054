//! The longest earlier match at every position of a text, the nearest among equals.
//!
//! Positions that may match are linked into chains, and each is compared with all before it in its
//! chain ([`chained`]). In a short text a hash of three bytes gives chains that are short enough. A
//! longer text is first sorted into small groups ([`sorter`]).
//!
//! The search is exhaustive however long the text is. As in zlib, position 0 is never a source.

mod chained;
mod sorter;

use std::hint::select_unpredictable;
use std::ops::Range;

use chained::Chained;

use super::{HASH_MULTIPLIER, MIN_MATCH, Match, leading_bytes};
use crate::error::Result;
use crate::prefetch::prefetch;
use crate::threads::Run;

/// A match for each position of a text, in five bytes: the distance (0 for none), then the length.
#[derive(Default)]
pub struct Matches(Vec<[u8; 5]>);

impl Matches {
    /// Each position's longest earlier match among the sources that `reaches(source, position)`
    /// accepts. Whenever it accepts a source, it must accept the nearer ones too.
    ///
    /// If `LATER`, the second table holds each position's longest match with a *later* position,
    /// the last among equals, and its distances count forwards. Otherwise it is empty.
    pub fn find<const LATER: bool>(
        data: &[u8],
        reaches: impl FnMut(usize, usize) -> bool,
        run: &Run,
    ) -> Result<(Self, Self)> {
        let none = |len| Self(vec![[0; 5]; len]);
        let (earlier, later) = (none(data.len()), none(if LATER { data.len() } else { 0 }));
        let mut finder = Finder::<_, LATER> { data, reaches, earlier, later };
        match Chained::of_short_text(data) {
            Some(mut chained) => chained.compare(&mut finder),
            None => sorter::sort(&mut finder, run)?,
        }
        Ok((finder.earlier, finder.later))
    }

    #[inline(always)]
    pub fn at(&self, position: usize) -> Match {
        unpack(self.0[position])
    }

    #[inline(always)]
    pub fn prefetch(&self, position: usize) {
        prefetch(&self.0, position);
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Match> + ExactSizeIterator {
        self.0.iter().copied().map(unpack)
    }

    /// Gives a position its match, if that is long enough to be one. The old match is not read,
    /// since waiting for it would take most of the search's time.
    #[inline(always)]
    fn set(&mut self, position: usize, length: usize, distance: usize) {
        // Position 0 has no match, so writing none there changes nothing.
        self.0[select_unpredictable(length < MIN_MATCH, 0, position)] =
            pack(Match::new(length, distance));
    }
}

impl FromIterator<Match> for Matches {
    fn from_iter<I: IntoIterator<Item = Match>>(matches: I) -> Self {
        Self(matches.into_iter().map(pack).collect())
    }
}

#[inline(always)]
fn pack(Match { length, distance }: Match) -> [u8; 5] {
    let [a, b, c, d] = select_unpredictable(length < MIN_MATCH as u32, 0, distance).to_le_bytes();
    [a, b, c, d, length.wrapping_sub(MIN_MATCH as u32) as u8]
}

#[inline(always)]
fn unpack([a, b, c, d, length]: [u8; 5]) -> Match {
    let distance = u32::from_le_bytes([a, b, c, d]);
    Match { length: u32::from(distance != 0) * (u32::from(length) + MIN_MATCH as u32), distance }
}

/// The matches of a text while they are being found.
struct Finder<'a, F, const LATER: bool> {
    data: &'a [u8],
    reaches: F,
    earlier: Matches,
    /// Empty unless `LATER`.
    later: Matches,
}

/// A hash of the three bytes at `at`, in `bits` bits.
#[inline(always)]
fn trigram_hash(data: &[u8], at: usize, bits: u32) -> usize {
    let trigram = u64::from(u32::from_le_bytes(leading_bytes(data, at))) << 40;
    (trigram.wrapping_mul(HASH_MULTIPLIER) >> (64 - bits)) as usize
}

/// The positions that can be part of a match.
fn positions(data: &[u8]) -> Range<usize> {
    1..data.len().saturating_sub(MIN_MATCH - 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lz77::MAX_MATCH;

    /// The longest match between `at` and one of `others`, the last among equals.
    fn naive(data: &[u8], at: usize, others: impl Iterator<Item = usize>) -> Match {
        let length = |other: usize| {
            let pairs = data[other..].iter().zip(&data[at..]);
            pairs.take(MAX_MATCH).take_while(|(a, b)| a == b).count()
        };
        match others.max_by_key(|&other| length(other)) {
            Some(other) if length(other) >= MIN_MATCH => {
                Match::new(length(other), at.abs_diff(other))
            }
            _ => Match::default(),
        }
    }

    #[test]
    fn every_position_gets_its_longest_earlier_and_later_match() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..150 {
            let (letters, window) = (random.u8(1..6), random.usize(1..900));
            let mut data: Vec<u8> =
                (0..random.usize(0..300)).map(|_| random.u8(0..letters)).collect();
            for _ in 0..random.usize(0..3) {
                let distance = random.usize(0..=data.len().min(30));
                let copied = if distance == 0 { 0 } else { random.usize(0..450) };
                (0..copied).for_each(|_| data.push(data[data.len() - distance]));
                data.push(random.u8(0..letters));
            }
            let reaches = |source, at| at - source <= window;
            let (earlier, later) =
                Matches::find::<true>(&data, reaches, &Run::unwatched(1)).unwrap();
            for at in 1..data.len() {
                let sources = (1..at).filter(|&source| reaches(source, at));
                assert_eq!(earlier.at(at), naive(&data, at, sources), "{at} of {data:?}");
                // Which copy a whole match names is left open.
                let (found, expected) = (later.at(at), naive(&data, at, at + 1..data.len()));
                assert_eq!(found.length, expected.length, "{at} of {data:?}");
                assert!(found == expected || found.length == MAX_MATCH as u32);
            }
        }
    }
}
