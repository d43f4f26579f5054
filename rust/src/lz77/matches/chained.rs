//! Comparing each position with all those before it in its chain.
//!
//! Following one chain to its end would cost a mispredicted branch for each position. So all chains
//! advance together, one link in each round.

use super::{Finder, positions, trigram_hash};
use crate::lz77::{MIN_MATCH, match_length_from};

/// A text is chained by its hashes if it is no longer than this, and if that takes no more than
/// `LINKS_PER_BYTE` comparisons for each byte. Beyond either, sorting is quicker.
const SHORT_TEXT: usize = 1 << 13;
const LINKS_PER_BYTE: usize = 10;

/// A position in a chain. Each of its matches is kept as the length above the other member's
/// number, so that the greatest is the longest, and then the last.
#[derive(Clone, Copy, Default)]
struct Member {
    at: u32,
    /// The number of bytes that all members of the chain share.
    depth: u16,
    /// The number of the member before this one in the chain, or 0.
    link: u16,
    earlier: u32,
    later: u32,
}

pub struct Chained {
    /// Member 0 is none.
    members: Vec<Member>,
    /// The members that are to be compared in the next round, by their numbers.
    pairs: Vec<(u16, u16)>,
}

impl Chained {
    pub fn new() -> Self {
        Self { members: vec![Member::default()], pairs: Vec::new() }
    }

    pub fn of_short_text(data: &[u8]) -> Option<Self> {
        if data.len() > SHORT_TEXT {
            return None;
        }
        let bits = (2 * data.len()).max(2).next_power_of_two().ilog2();
        // For each hash: its last position, and how many positions have it.
        let (mut chains, mut links) = (vec![[0u16; 2]; 1 << bits], 0);
        let mut members = vec![Member::default(); positions(data).end.max(1)];
        for at in positions(data) {
            let [last, count] = &mut chains[trigram_hash(data, at, bits)];
            (members[at].at, members[at].link) = (at as u32, *last);
            links += usize::from(*count);
            (*last, *count) = (at as u16, *count + 1);
        }
        (links <= LINKS_PER_BYTE * data.len()).then_some(Self { members, pairs: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Adds a chain of ascending positions that share `depth` bytes.
    #[inline(always)]
    pub fn add(&mut self, positions: &[u32], depth: usize) {
        let (first, depth) = (self.members.len(), depth as u16);
        let member = |(&at, link)| Member { at, depth, link, ..Member::default() };
        self.members.extend(positions.iter().zip(first as u16 - 1..).map(member));
        self.members[first].link = 0;
    }

    /// Gives the best matches within the chains to `finder`, and forgets the chains.
    pub fn compare<const LATER: bool>(
        &mut self,
        finder: &mut Finder<impl FnMut(usize, usize) -> bool, LATER>,
    ) {
        self.pairs.resize(self.members.len(), (0, 0));
        let (members, pairs, mut count) = (&mut self.members[..], &mut self.pairs[..], 0);
        for (number, member) in (0..).zip(&*members) {
            pairs[count] = (number, member.link);
            count += usize::from(member.link != 0);
        }
        while count > 0 {
            for place in 0..std::mem::take(&mut count) {
                let (number, other) = pairs[place];
                let Member { at: source, link, depth, .. } = members[other as usize];
                pairs[count] = (number, link);
                count += usize::from(link != 0);

                let member = &mut members[number as usize];
                let (source, at) = (source as usize, member.at as usize);
                let length = match_length_from(finder.data, source, at, depth as usize);
                let is_source = length < MIN_MATCH || (finder.reaches)(source, at);
                let found = |length: usize, other: u16| (length as u32) << 16 | u32::from(other);
                member.earlier = member.earlier.max(found(usize::from(is_source) * length, other));
                if LATER {
                    let later = &mut members[other as usize].later;
                    *later = found(length, number).max(*later);
                }
            }
        }
        for &Member { at, earlier, later, .. } in &members[1..] {
            let distance = |found: u32| at.abs_diff(members[found as u16 as usize].at) as usize;
            finder.earlier.set(at as usize, (earlier >> 16) as usize, distance(earlier));
            if LATER {
                finder.later.set(at as usize, (later >> 16) as usize, distance(later));
            }
        }
        self.members.truncate(1);
    }
}
