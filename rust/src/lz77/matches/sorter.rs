//! A radix sort of a text's suffixes, most significant byte first, down to small groups.
//!
//! A *group* holds the positions that share their first `depth` bytes, in ascending order, so each
//! position's nearest match of that length is the one before it. Splitting a group by its next byte
//! keeps that order. A position that comes first in its new group can match no further, so its
//! match is final.

use std::ops::Range;

use super::chained::Chained;
use super::{Finder, trigram_hash};
use crate::error::Result;
use crate::lz77::{MAX_MATCH, MIN_MATCH, common_prefix, match_length};
use crate::threads::Run;

/// In a group of up to this many positions, comparing every two is quicker than splitting.
const SMALL_GROUP: usize = 12;

/// Small groups wait until they have this many positions in all, which fit the first-level cache.
const CHAINED_AT_ONCE: usize = 400;

/// A large group that is this deep probably holds copies, which splitting would never separate.
const COPY_DEPTH: usize = 24;

/// The positions handled between two checks for Ctrl-C.
const CHECK_EVERY: usize = 1 << 18;

/// A part of the sorted positions, all of which share `depth` bytes.
struct Group {
    places: Range<usize>,
    depth: usize,
}

struct Sorter<'a, 'b, F, const LATER: bool> {
    finder: &'a mut Finder<'b, F, LATER>,
    /// The groups that wait to be split.
    large: Vec<Group>,
    small: Chained,
    /// Neighbours that are equal for a whole match. They are each other's best, so they are set
    /// last.
    copies: Vec<(u32, u32)>,
    /// A copy of the group that is being split, with each position's next byte.
    splitting: Vec<(u32, u8)>,
}

pub fn sort<const LATER: bool>(
    finder: &mut Finder<impl FnMut(usize, usize) -> bool, LATER>,
    run: &Run,
) -> Result<()> {
    let (mut positions, ends) = by_hash(finder.data, run)?;
    let mut sorter = Sorter {
        finder,
        large: Vec::new(),
        small: Chained::new(),
        copies: Vec::new(),
        splitting: Vec::new(),
    };
    let (mut start, mut unchecked) = (0, 0);
    for end in ends {
        sorter.add(&positions, Group { places: start..end as usize, depth: 0 });
        start = end as usize;
        while let Some(group) = sorter.large.pop() {
            unchecked += group.places.len();
            sorter.split(&mut positions, group);
            if unchecked >= CHECK_EVERY {
                run.check()?;
                unchecked = 0;
            }
        }
    }
    sorter.small.compare(sorter.finder);
    // The copies that were found first are the nearest.
    while let Some((source, at)) = sorter.copies.pop() {
        sorter.set_earlier(source, at, MAX_MATCH);
        sorter.set_later(source, at, MAX_MATCH);
    }
    Ok(())
}

impl<F: FnMut(usize, usize) -> bool, const LATER: bool> Sorter<'_, '_, F, LATER> {
    #[inline(always)]
    fn add(&mut self, positions: &[u32], group: Group) {
        match group.places.len() {
            ..2 => {}
            2..=SMALL_GROUP => self.small.add(&positions[group.places], group.depth),
            _ => self.large.push(group),
        }
        if self.small.len() >= CHAINED_AT_ONCE {
            self.small.compare(self.finder);
        }
    }

    #[inline(always)]
    fn set_earlier(&mut self, source: u32, at: u32, length: usize) {
        if (self.finder.reaches)(source as usize, at as usize) {
            self.finder.earlier.set(at as usize, length, (at - source) as usize);
        }
    }

    #[inline(always)]
    fn set_later(&mut self, at: u32, last: u32, length: usize) {
        if LATER {
            self.finder.later.set(at as usize, length, (last - at) as usize);
        }
    }

    fn split(&mut self, positions: &mut [u32], Group { mut places, depth: known }: Group) {
        let data = self.finder.data;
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
            self.set_earlier(positions[places.end - 1], last, depth);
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
            let mut is_final =
                || source == 0 || !(self.finder.reaches)(source as usize, at as usize);
            if depth >= MIN_MATCH && is_final() && before != 0 {
                self.set_earlier(before, at, depth);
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
                self.set_later(lasts[byte], last, depth);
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
            let is_copy = match_length(self.finder.data, source as usize, at as usize) == MAX_MATCH;
            if is_copy {
                self.copies.push((source, at));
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
    let (hash, all) = (|at| trigram_hash(data, at, bits), super::positions(data));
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
