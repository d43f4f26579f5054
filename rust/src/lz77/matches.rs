//! The longest earlier match at every position of a text, the nearest among equals.
//!
//! Positions whose first four bytes hash alike form a binary search tree of their suffixes, newest at the root.
//! Inserting a position splits the tree along its search path. That path runs from newer to older
//! and meets the newest position of every match length, so the first longest match is the answer.
//! Unlike a hash chain, the path stays short in repetitive text. Matches of just three bytes come
//! from a hash chain, of which only the first true link is needed.
//!
//! The trees hold the last 32 KiB, which covers all that zlib sees and stays in cache. What lies
//! further back is found through tables of long grams, so a long text has no window and the
//! search changes nowhere by a step.

use super::{MAX_MATCH, MIN_MATCH, Match};

/// Within this many bytes of the start, every match is exact.
const RECENT: usize = 1 << 15;

/// Past them, a search gives up after this many nodes, which bounds the time on sorted lines.
const DEPTH: usize = 16;

/// The grams that find far matches: one for phrases, and one rare enough to single out a copy.
const FAR_GRAMS: [usize; 2] = [8, 32];

const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// An iterator with one [`Match`] a position. As in zlib, position 0 is never a source, which
/// leaves 0 free to mean "no position".
pub struct Matches<'a> {
    data: &'a [u8],
    position: usize,
    /// The newest position by a hash of four bytes, the root of its tree, and by a hash of three.
    newest: Vec<[u32; 2]>,
    /// The smaller and the larger child of each recent position.
    children: Vec<u32>,
    /// The position before each recent one with the same hash of three bytes.
    chain: Vec<u32>,
    /// The newest position by a hash of each far gram; empty for a short text.
    far: Vec<u32>,
    /// The distance of the last far match, where the next is likeliest.
    far_distance: usize,
}

impl<'a> Matches<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        let recent = data.len().min(RECENT);
        Self {
            data,
            position: 0,
            newest: vec![[0; 2]; recent],
            chain: vec![0; recent],
            children: vec![0; 2 * recent],
            far: vec![0; if data.len() > RECENT { data.len() / 2 } else { 0 }],
            far_distance: 0,
        }
    }

    /// Records the current position; returns its longest recent match and that match's source.
    #[inline(always)]
    fn insert(&mut self, ahead: &[u8], wanted: bool) -> (usize, usize) {
        let (data, at) = (self.data, self.position);
        let three = u64::from(ahead[0]) << 16 | u64::from(ahead[1]) << 8 | u64::from(ahead[2]);
        let (oldest, depth) = if at < RECENT { (1, RECENT) } else { (at + 1 - RECENT, DEPTH) };
        let mut replace = |gram: u64, which: usize| {
            let place = slot(gram.wrapping_mul(SPREAD), self.newest.len());
            std::mem::replace(&mut self.newest[place][which], at as u32)
        };
        let root = ahead.get(MIN_MATCH).map(|&fourth| replace(three << 8 | u64::from(fourth), 0));
        let mut link = replace(three, 1);
        self.chain[at % RECENT] = link;
        let best =
            root.map_or((0, at), |root| self.split_tree(ahead, root as usize, oldest, depth));
        if best.0 > MIN_MATCH || !wanted {
            return best;
        }
        for _ in 0..depth {
            let source = link as usize;
            if source < oldest {
                break;
            } else if data[source..][..MIN_MATCH] == ahead[..MIN_MATCH] {
                return (MIN_MATCH, source);
            }
            link = self.chain[source % RECENT];
        }
        (0, at)
    }

    /// Makes the current position the root of the tree at `node`; returns the best match on the way.
    #[inline(always)]
    fn split_tree(
        &mut self,
        ahead: &[u8],
        mut node: usize,
        oldest: usize,
        depth: usize,
    ) -> (usize, usize) {
        let (data, at) = (self.data, self.position);
        let links = |position: usize| 2 * (position % RECENT);
        // Where the next smaller and next larger suffix hang, and how much each side has matched.
        let (mut hooks, mut matched) = ([links(at), links(at) + 1], [0, 0]);
        let (mut best, mut rest) = ((0, at), [0, 0]);
        for _ in 0..depth {
            if node < oldest {
                break;
            }
            let known = matched[0].min(matched[1]);
            let length = known + common_prefix(&data[node + known..], &ahead[known..]);
            best = if length > best.0 { (length, node) } else { best };
            if length == ahead.len() {
                // The two are equal as far as any match can reach: the new one takes its place.
                rest = [self.children[links(node)], self.children[links(node) + 1]];
                break;
            }
            let side = usize::from(data[node + length] > ahead[length]);
            self.children[hooks[side]] = node as u32;
            (hooks[side], matched[side]) = (links(node) + 1 - side, length);
            node = self.children[hooks[side]] as usize;
        }
        (self.children[hooks[0]], self.children[hooks[1]]) = (rest[0], rest[1]);
        best
    }

    /// Moves one position on. Unless its match is `wanted`, it is only recorded.
    #[inline(always)]
    fn step(&mut self, wanted: bool) -> Option<Match> {
        let (data, at) = (self.data, self.position);
        let ahead =
            data.get(at..data.len().min(at + MAX_MATCH)).filter(|ahead| !ahead.is_empty())?;
        let (mut length, mut source) =
            if ahead.len() < MIN_MATCH { (0, at) } else { self.insert(ahead, wanted) };
        if !self.far.is_empty() {
            let mut sources = [0; FAR_GRAMS.len() + 1];
            sources[0] = if self.far_distance > 0 { at - self.far_distance } else { 0 };
            for (width, source) in FAR_GRAMS.into_iter().zip(&mut sources[1..]) {
                // Each entry is a cache miss, so a gram is entered where a token may start, and the
                // longest also at a steady pace, for copies that are parsed another way.
                let is_due = wanted || (width > FAR_GRAMS[0] && at % width == 0);
                let Some(gram) = ahead.get(..width).filter(|_| is_due) else { continue };
                let mix = |hash: u64, word: &[u8; 8]| {
                    (hash.rotate_left(29) ^ u64::from_le_bytes(*word)).wrapping_mul(SPREAD)
                };
                let place = slot(gram.as_chunks().0.iter().fold(0, mix), self.far.len());
                *source = std::mem::replace(&mut self.far[place], at as u32) as usize;
            }
            for far in sources.into_iter().filter(|&far| wanted && far != 0 && far != at) {
                let shared = common_prefix(&data[far..], ahead);
                if shared > length && shared >= FAR_GRAMS[0] {
                    (length, source, self.far_distance) = (shared, far, at - far);
                }
            }
        }
        self.position += 1;
        Some(match length {
            ..MIN_MATCH => Match::default(),
            _ => Match { length: length as u32, distance: (at - source) as u32 },
        })
    }
}

/// A place below `len`, from the top bits of `hash`.
#[inline]
fn slot(hash: u64, len: usize) -> usize {
    (((hash >> 32) * len as u64) >> 32) as usize
}

impl Iterator for Matches<'_> {
    type Item = Match;

    #[inline]
    fn next(&mut self) -> Option<Match> {
        self.step(true)
    }

    fn nth(&mut self, skipped: usize) -> Option<Match> {
        for _ in 0..skipped {
            self.step(false)?;
        }
        self.next()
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
        let half: Vec<u8> = (0..2 * RECENT).map(|_| random.u8(0..4)).collect();
        let data = half.repeat(2);
        for (at, Match { length, distance }) in Matches::new(&data).enumerate() {
            let (length, source) = (length as usize, at - distance as usize);
            assert_eq!(data[source..source + length], data[at..at + length]);
            if at > half.len() + 100 && at + MAX_MATCH < data.len() {
                assert_eq!(length, MAX_MATCH);
            }
        }
    }
}
