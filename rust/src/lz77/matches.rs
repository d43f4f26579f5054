//! The longest earlier match at every position of a text, the nearest among equals.
//!
//! This is a radix sort of the text's suffixes, most significant byte first. A *group* holds the
//! positions that share their first `depth` bytes, in ascending order, so each position's nearest
//! match of that length is the one before it. Splitting a group by its next byte keeps that order.
//! A position that comes first in its new group can match no further, so its match is final.
//!
//! The search is exhaustive however long the text is. As in zlib, position 0 is never a source.

use std::ops::Range;

use super::{
    HASH_MULTIPLIER, MAX_MATCH, MIN_MATCH, Match, common_prefix, leading_bytes, match_length,
    preload,
};
use crate::error::Result;
use crate::threads::Run;

/// In a group of up to this many positions, comparing every two is quicker than splitting.
const SMALL_GROUP: usize = 12;

/// A large group that is this deep probably holds copies, which splitting would never separate.
const COPY_DEPTH: usize = 24;

/// The positions handled between two checks for Ctrl-C.
const CHECK_EVERY: usize = 1 << 18;

/// A match for each position of a text, in five bytes: the distance (0 for none), then the length.
#[derive(Default)]
pub struct Matches(Vec<[u8; 5]>);

impl Matches {
    /// Each position's longest earlier match among the sources that `reaches(source, position)`
    /// accepts. Whenever it accepts a source, it must accept the nearer ones too.
    ///
    /// If `LATER`, the second table holds each position's longest match with a *later* position, the
    /// last among equals, and its distances count forwards. Otherwise it is empty.
    pub fn find<const LATER: bool>(
        data: &[u8],
        reaches: impl FnMut(usize, usize) -> bool,
        run: &Run,
    ) -> Result<(Self, Self)> {
        Sorter::<_, LATER>::run(data, reaches, run)
    }

    #[inline(always)]
    pub fn at(&self, position: usize) -> Match {
        unpack(self.0[position])
    }

    /// Brings the matches of `positions` into the cache, in the order that memory is quickest in.
    pub fn preload(&self, positions: Range<usize>) {
        preload(self.0[positions].as_flattened());
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Match> + ExactSizeIterator {
        self.0.iter().copied().map(unpack)
    }

    /// Keeps the match if it is longer than the one that the position has.
    #[inline(always)]
    fn offer(&mut self, position: usize, length: usize, distance: usize) {
        if length >= MIN_MATCH && length > self.at(position).length as usize {
            self.0[position] = pack(Match::new(length, distance));
        }
    }
}

impl FromIterator<Match> for Matches {
    fn from_iter<I: IntoIterator<Item = Match>>(matches: I) -> Self {
        Self(matches.into_iter().map(pack).collect())
    }
}

#[inline(always)]
fn pack(Match { length, distance }: Match) -> [u8; 5] {
    let [a, b, c, d] = if length < MIN_MATCH as u32 { 0 } else { distance }.to_le_bytes();
    [a, b, c, d, length.wrapping_sub(MIN_MATCH as u32) as u8]
}

#[inline(always)]
fn unpack([a, b, c, d, length]: [u8; 5]) -> Match {
    let distance = u32::from_le_bytes([a, b, c, d]);
    Match { length: u32::from(distance != 0) * (u32::from(length) + MIN_MATCH as u32), distance }
}

/// A part of the sorted positions, all of which share `depth` bytes.
struct Group {
    places: Range<usize>,
    depth: usize,
}

struct Sorter<'a, F, const LATER: bool> {
    data: &'a [u8],
    reaches: F,
    earlier: Matches,
    /// Empty unless `LATER`.
    later: Matches,
    /// The groups that wait to be split.
    pending: Vec<Group>,
    /// A copy of the group that is being split, with each position's next byte.
    splitting: Vec<(u32, u8)>,
}

impl<'a, F: FnMut(usize, usize) -> bool, const LATER: bool> Sorter<'a, F, LATER> {
    fn run(data: &'a [u8], reaches: F, run: &Run) -> Result<(Matches, Matches)> {
        let none = |len| Matches(vec![[0; 5]; len]);
        let (earlier, later) = (none(data.len()), none(if LATER { data.len() } else { 0 }));
        let mut sorter =
            Self { data, reaches, earlier, later, pending: Vec::new(), splitting: Vec::new() };
        let (mut positions, ends) = by_hash(data, run)?;
        let (mut start, mut unchecked) = (0, 0);
        for end in ends {
            sorter.add(&positions, Group { places: start..end as usize, depth: 0 });
            start = end as usize;
            while let Some(group) = sorter.pending.pop() {
                unchecked += group.places.len();
                sorter.split(&mut positions, group);
                if unchecked >= CHECK_EVERY {
                    run.check()?;
                    unchecked = 0;
                }
            }
        }
        Ok((sorter.earlier, sorter.later))
    }

    /// Finishes a small group at once, and leaves a large one to be split.
    #[inline(always)]
    fn add(&mut self, positions: &[u32], group: Group) {
        match group.places.len() {
            ..2 => {}
            2..=SMALL_GROUP => self.compare_all(&positions[group.places], group.depth),
            _ => self.pending.push(group),
        }
    }

    #[inline(always)]
    fn offer_earlier(&mut self, source: u32, at: u32, length: usize) {
        if (self.reaches)(source as usize, at as usize) {
            self.earlier.offer(at as usize, length, (at - source) as usize);
        }
    }

    #[inline(always)]
    fn offer_later(&mut self, at: u32, last: u32, length: usize) {
        if LATER {
            self.later.offer(at as usize, length, (last - at) as usize);
        }
    }

    fn compare_all(&mut self, group: &[u32], depth: usize) {
        let data = self.data;
        // A match is its length above its partner's place, so that a tie goes to the later place.
        let (mut keys, mut later) = ([0; SMALL_GROUP], [0; SMALL_GROUP]);
        for (place, &at) in group.iter().enumerate().take(SMALL_GROUP) {
            let at = at as usize;
            keys[place] = u64::from_le_bytes(leading_bytes(data, at + depth));
            let (limit, mut best) = (MAX_MATCH.min(data.len() - at), 0);
            for other in 0..place {
                let source = group[other] as usize;
                let length = match keys[other] ^ keys[place] {
                    0 => {
                        depth
                            + common_prefix(&data[source + depth..], &data[at + depth..at + limit])
                    }
                    difference => limit.min(depth + difference.trailing_zeros() as usize / 8),
                };
                let is_source = length >= MIN_MATCH && (self.reaches)(source, at);
                best = best.max(usize::from(is_source) * (length << 8 | other));
                later[other] = later[other].max(length << 8 | place);
            }
            self.earlier.offer(at, best >> 8, at - group[best % 256] as usize);
        }
        for (&at, &best) in group[..group.len() - 1].iter().zip(&later) {
            self.offer_later(at, group[best % 256], best >> 8);
        }
    }

    fn split(&mut self, positions: &mut [u32], Group { mut places, depth: known }: Group) {
        let data = self.data;
        let depth = shared_depth(data, &positions[places.clone()], known);
        if depth == MAX_MATCH || (known <= COPY_DEPTH && depth >= COPY_DEPTH) {
            places.end = places.start + self.drop_copies(&mut positions[places.clone()]);
            if depth == MAX_MATCH {
                return;
            }
        }
        let last = positions[places.end - 1];
        if last as usize + depth == data.len() {
            // The last position has no next byte to be split by.
            places.end -= 1;
            self.offer_earlier(positions[places.end - 1], last, depth);
        }
        let group = &mut positions[places.clone()];
        let mut splitting = std::mem::take(&mut self.splitting);
        splitting.clear();
        splitting.extend(group.iter().map(|&at| (at, data[at as usize + depth])));

        // For each next byte: how many positions have it, and the last of them.
        let (mut counts, mut lasts) = ([0u32; 256], [0u32; 256]);
        let (mut bytes, mut distinct, mut before) = ([0u8; 256], 0, 0);
        for &(at, byte) in &splitting {
            let source = std::mem::replace(&mut lasts[usize::from(byte)], at);
            counts[usize::from(byte)] += 1;
            if source == 0 {
                (bytes[distinct % 256], distinct) = (byte, distinct + 1);
            }
            // Below the shortest match a group may mix trigrams, and `reaches` does not apply.
            let mut is_final = || source == 0 || !(self.reaches)(source as usize, at as usize);
            if depth >= MIN_MATCH && is_final() && before != 0 {
                self.offer_earlier(before, at, depth);
            }
            before = at;
        }
        let (bytes, mut start) = (&bytes[..distinct], 0);
        for &byte in bytes {
            start += std::mem::replace(&mut counts[usize::from(byte)], start);
        }
        for &(at, byte) in &splitting {
            group[counts[usize::from(byte)] as usize] = at;
            counts[usize::from(byte)] += 1;
        }
        self.splitting = splitting;

        let mut start = places.start;
        for byte in bytes.iter().map(|&byte| usize::from(byte)) {
            if lasts[byte] != last {
                self.offer_later(lasts[byte], last, depth);
            }
            let end = places.start + counts[byte] as usize;
            self.add(positions, Group { places: start..end, depth: depth + 1 });
            start = end;
        }
    }

    /// Finds neighbours in `group` that are equal for a whole match. Of a series of them, only the
    /// first still needs a match and only the last can be a source, so the rest are dropped.
    /// Returns the number of positions left.
    fn drop_copies(&mut self, group: &mut [u32]) -> usize {
        let (mut kept, mut follows_copy) = (1, false);
        for place in 1..group.len() {
            let (source, at) = (group[kept - 1], group[place]);
            let is_copy = match_length(self.data, source as usize, at as usize) == MAX_MATCH;
            if is_copy {
                self.offer_earlier(source, at, MAX_MATCH);
                self.offer_later(source, at, MAX_MATCH);
            }
            kept += usize::from(!(is_copy && follows_copy));
            (group[kept - 1], follows_copy) = (at, is_copy);
        }
        kept
    }
}

/// The number of bytes that all positions of `group` share, which is at least `known`.
fn shared_depth(data: &[u8], group: &[u32], known: usize) -> usize {
    let last = group[group.len() - 1] as usize;
    let mut shared = &data[last + known..data.len().min(last + MAX_MATCH)];
    for &at in group {
        shared = &shared[..common_prefix(&data[at as usize + known..], shared)];
        if shared.is_empty() {
            break;
        }
    }
    known + shared.len()
}

/// The positions that can be part of a match, in groups by a hash of their first three bytes, and
/// where each group ends.
fn by_hash(data: &[u8], run: &Run) -> Result<(Vec<u32>, Vec<u32>)> {
    let bits = data.len().clamp(2, 1 << 15).next_power_of_two().ilog2();
    let hash = |at| {
        ((u64::from(u32::from_le_bytes(leading_bytes(data, at))) << 40)
            .wrapping_mul(HASH_MULTIPLIER)
            >> (64 - bits)) as usize
    };
    let all = 1..data.len().saturating_sub(MIN_MATCH - 1);
    let (mut positions, mut ends) = (vec![0; all.len()], vec![0u32; 1 << bits]);
    all.clone().for_each(|at| ends[hash(at)] += 1);
    ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
    for at in all {
        if at % CHECK_EVERY == 0 {
            run.check()?;
        }
        let end = &mut ends[hash(at)];
        positions[*end as usize] = at as u32;
        *end += 1;
    }
    Ok((positions, ends))
}

#[cfg(test)]
mod tests {
    use super::*;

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
