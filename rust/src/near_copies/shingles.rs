//! Comparing many texts by their shingles: the runs of a fixed number of bytes that they contain.

use std::array::from_fn;

use fearless_simd::{Level, dispatch};
use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::lz77::{HASH_MULTIPLIER, leading_bytes};
use crate::threads::Run;

/// The bytes in a shingle of a signature, and in the shortest passage that can be common.
const SHINGLE: usize = 8;
pub const PASSAGE: usize = 16;
pub const HASHES: usize = 32;
/// A text is shingled only this far.
const MAX_BYTES: usize = 1 << 20;
/// Common passages are counted in a sample of about this many bytes, and at least this many texts.
const SAMPLE_BYTES: usize = 2 << 20;
const SAMPLE_TEXTS: usize = 32;

/// MinHash: two signatures agree in about as many places as their texts' Jaccard index says.
pub type Signature = [u16; HASHES];

/// The hash of each passage of `text`.
fn passages(text: &[u8]) -> impl Iterator<Item = u64> {
    text[..text.len().min(MAX_BYTES)].windows(PASSAGE).map(|passage| {
        let [start, end] = [0, 8].map(|at| u64::from_le_bytes(leading_bytes(passage, at)));
        start.wrapping_mul(HASH_MULTIPLIER).rotate_left(32) ^ end
    })
}

/// The passages, such as those of a footer, that are in over √n of n texts.
pub struct CommonPassages(FxHashSet<u64>);

impl CommonPassages {
    pub fn of(texts: &[Vec<u8>], run: &Run) -> Result<Self> {
        let mut shuffled = Vec::from_iter(texts);
        fastrand::Rng::with_seed(0).shuffle(&mut shuffled);
        let (mut found, mut sampled, mut bytes) = (Vec::new(), 0, 0);
        for text in shuffled {
            bytes += text.len();
            if bytes > SAMPLE_BYTES && sampled >= SAMPLE_TEXTS {
                break;
            }
            found.extend(passages(text).collect::<FxHashSet<_>>());
            sampled += 1;
            run.check()?;
        }
        found.sort_unstable();
        let most = (sampled as f64 / (texts.len() as f64).sqrt()).max(5.0);
        let common = found.chunk_by(u64::eq).filter(|same| same.len() as f64 > most);
        Ok(Self(common.map(|same| same[0]).collect()))
    }

    /// The bytes of `text` that are in no common passage.
    pub fn rest_of(&self, text: &[u8]) -> Vec<u8> {
        let (mut rest, mut done) = (Vec::new(), 0);
        for (at, _) in passages(text).enumerate().filter(|(_, hash)| self.0.contains(hash)) {
            rest.extend_from_slice(&text[done.min(at)..at]);
            done = at + PASSAGE;
        }
        rest.extend_from_slice(&text[done..]);
        rest
    }
}

pub fn signature(text: &[u8]) -> Signature {
    let mut random = fastrand::Rng::with_seed(0);
    let multipliers: [u32; HASHES] = from_fn(|_| random.u32(..) | 1);
    let mut least = [u32::MAX; HASHES];
    dispatch!(Level::new(), _ => {
        for at in 0..=text.len().min(MAX_BYTES).saturating_sub(SHINGLE) {
            let shingle = u64::from_le_bytes(leading_bytes(text, at));
            let hash = (shingle.wrapping_mul(HASH_MULTIPLIER) >> 32) as u32;
            least = from_fn(|it| least[it].min(hash.wrapping_mul(multipliers[it])));
        }
    });
    least.map(|hash| hash as u16)
}

/// For each of `rows`, the earlier of `references` whose signature agrees most, and in how many
/// places. Both lists pair a row's number with its signature.
///
/// The references are sorted by four hashes at a time, and a row is compared only with those beside
/// its own place in each order, so the time grows as n log n.
pub fn best_candidates(
    rows: &[(usize, Signature)],
    references: &[(usize, Signature)],
    run: &Run,
) -> Result<Vec<(usize, usize)>> {
    let mut best = vec![(0, 0); rows.len()];
    for first in 0..HASHES {
        let [asked, known] = [rows, references].map(|list| {
            let key = |hashes: &Signature| {
                (first..first + 4).fold(0, |key, at| key << 16 | u64::from(hashes[at % HASHES]))
            };
            let mut keys: Vec<(u64, usize)> =
                list.iter().map(|(_, hashes)| key(hashes)).zip(0..).collect();
            keys.sort_unstable();
            keys
        });
        let (mut left, mut right) = (0, 0);
        run.check()?;
        for (key, at) in asked {
            left += known[left..].iter().take_while(|other| other.0 < key).count();
            right += known[right..].iter().take_while(|other| other.0 <= key).count();
            let beside = [left.wrapping_sub(1), left, right].map(|place| known.get(place));
            // A candidate shares at least two of the four hashes.
            for &(_, place) in beside.into_iter().flatten().filter(|it| it.0 >> 32 == key >> 32) {
                let ((row, ours), (other, theirs)) = (&rows[at], &references[place]);
                let agreeing = ours.iter().zip(theirs).filter(|(a, b)| a == b).count();
                if other < row && agreeing > best[at].1 {
                    best[at] = (*other, agreeing);
                }
            }
        }
    }
    Ok(best)
}
