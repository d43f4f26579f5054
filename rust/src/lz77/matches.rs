//! The longest earlier match at every position of a text, the nearest among equals.
//!
//! Positions that begin alike form a binary search tree of their suffixes, newest at the root.
//! Inserting a position splits the tree along its search path. That path runs from newer to older
//! and meets the newest position of every match length, so the first longest match is the answer.
//! Unlike a hash chain, the path stays short in repetitive text.

use super::{MAX_MATCH, MIN_MATCH, Match};

/// Up to this length every match is exact. It covers every pair that the kernel measures.
const EXACT_UP_TO: usize = 1 << 16;

/// In longer texts, trees are split by this many bytes rather than three, which saves most cache
/// misses. Shorter matches then come from tables that keep one position a slot.
const LONG_GRAM: usize = 7;

/// In longer texts, a search gives up after this many nodes.
const LONG_DEPTH: usize = 24;

/// An iterator with one [`Match`] a position. As in zlib, position 0 is never a source, which
/// leaves 0 free to mean "no position".
pub struct Matches<'a> {
    data: &'a [u8],
    position: usize,
    gram: usize,
    depth: usize,
    bits: u32,
    /// One table of newest positions for each width from `MIN_MATCH` to `gram`, end to end.
    newest: Vec<u32>,
    /// The smaller and the larger child of each position.
    children: Vec<u32>,
    previous: Match,
}

impl<'a> Matches<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        let (gram, depth) = match data.len() <= EXACT_UP_TO {
            true => (MIN_MATCH, usize::MAX),
            false => (LONG_GRAM, LONG_DEPTH),
        };
        let bits = (2 * data.len()).next_power_of_two().ilog2().clamp(4, 22);
        Self {
            data,
            position: 0,
            gram,
            depth,
            bits,
            newest: vec![0; (gram + 1 - MIN_MATCH) << bits],
            children: vec![0; 2 * data.len()],
            previous: Match::default(),
        }
    }

    /// Records the current position under its first `width` bytes; returns the one it replaces.
    #[inline]
    fn enter(&mut self, first_bytes: u64, width: usize) -> usize {
        let hash = (first_bytes << (64 - 8 * width)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            >> (64 - self.bits);
        let slot = &mut self.newest[((width - MIN_MATCH) << self.bits) + hash as usize];
        std::mem::replace(slot, self.position as u32) as usize
    }

    #[inline]
    fn search(&mut self) -> Match {
        let (data, at) = (self.data, self.position);
        let ahead = &data[at..data.len().min(at + MAX_MATCH)];
        let first_bytes = match ahead.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => ahead.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let (mut longest, mut best) = (MIN_MATCH - 1, at);
        let mut consider = |source: usize, length: usize| {
            if length > longest {
                (longest, best) = (length, source);
            }
        };

        // Where the next smaller and next larger suffix hang, and how much each side has matched.
        let (mut hooks, mut matched) = ([2 * at, 2 * at + 1], [0, 0]);
        let (mut node, mut rest) = (self.enter(first_bytes, self.gram), [0, 0]);
        for _ in 0..self.depth {
            if node == 0 {
                break;
            }
            let known = matched[0].min(matched[1]);
            let length = known + common_prefix(&data[node + known..], &ahead[known..]);
            consider(node, length);
            if length == ahead.len() {
                // The two are equal as far as any match can reach: the new one takes its place.
                rest = [self.children[2 * node], self.children[2 * node + 1]];
                break;
            }
            let side = usize::from(data[node + length] > ahead[length]);
            self.children[hooks[side]] = node as u32;
            (hooks[side], matched[side]) = (2 * node + 1 - side, length);
            node = self.children[hooks[side]] as usize;
        }
        (self.children[hooks[0]], self.children[hooks[1]]) = (rest[0], rest[1]);

        if self.gram > MIN_MATCH {
            // A search that gave up must not lose a long copy in its middle.
            if self.previous.length as usize > longest {
                let source = at - self.previous.distance as usize;
                let length = common_prefix(&data[source..], ahead);
                if length > longest {
                    (longest, best) = (length, source);
                }
            }
            for width in (MIN_MATCH..self.gram).rev() {
                let source = self.enter(first_bytes, width);
                if source != 0 && longest < width {
                    let length = common_prefix(&data[source..], ahead);
                    if length > longest {
                        (longest, best) = (length, source);
                    }
                }
            }
        }
        match best == at {
            true => Match::default(),
            false => Match { length: longest as u32, distance: (at - best) as u32 },
        }
    }
}

impl Iterator for Matches<'_> {
    type Item = Match;

    #[inline]
    fn next(&mut self) -> Option<Match> {
        self.previous = match self.data.len() - self.position {
            0 => return None,
            1..MIN_MATCH => Match::default(),
            _ => self.search(),
        };
        self.position += 1;
        Some(self.previous)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.data.len() - self.position;
        (left, Some(left))
    }
}

/// The number of leading bytes that `a` and `b` share.
#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut length = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + a[length..].iter().zip(&b[length..]).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn naive(data: &[u8], at: usize) -> Match {
        let length = |source: usize| {
            data[source..]
                .iter()
                .zip(&data[at..])
                .take(MAX_MATCH)
                .take_while(|(a, b)| a == b)
                .count()
        };
        match (1..at).max_by_key(|&source| length(source)) {
            Some(source) if length(source) >= MIN_MATCH => {
                Match { length: length(source) as u32, distance: (at - source) as u32 }
            }
            _ => Match::default(),
        }
    }

    #[test]
    fn every_position_gets_its_longest_and_then_nearest_match() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let letters = random.u8(1..6);
            let mut data: Vec<u8> =
                (0..random.usize(0..300)).map(|_| random.u8(0..letters)).collect();
            data.extend_from_within(random.usize(0..=data.len())..);
            let expected: Vec<_> = (0..data.len()).map(|at| naive(&data, at)).collect();
            assert_eq!(Matches::new(&data).collect::<Vec<_>>(), expected, "{data:?}");
        }
    }

    #[test]
    fn matches_in_a_long_text_are_real_and_reach_its_start() {
        let mut random = fastrand::Rng::with_seed(2);
        let half: Vec<u8> = (0..EXACT_UP_TO).map(|_| random.u8(0..4)).collect();
        let data = half.repeat(2);
        for (at, Match { length, distance }) in Matches::new(&data).enumerate() {
            let (length, source) = (length as usize, at - distance as usize);
            assert_eq!(data[source..source + length], data[at..at + length]);
            if at > half.len() && at + MAX_MATCH < data.len() {
                assert_eq!(length, MAX_MATCH);
            }
        }
    }
}
