//! Which documents of one segment hold each n-gram: a list for a rare one, a bitmap for a common one.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64, u16x32, u64x8};

use crate::error::Result;
use crate::prefetch::prefetch;
use crate::threads::Run;

/// A segment numbers its documents in 16 bits.
pub const MAX_DOCUMENTS: usize = 1 << 16;

/// An n-gram gets a bitmap if that would have more than one bit in this many set. At that share a
/// bitmap takes four times the memory of a list, and is already quicker to count.
const BITMAP_ONE_IN: usize = 64;

/// One vector of a bitmap: a bit for each of 512 documents.
type BitmapVector = [u64; 8];
const DOCUMENTS_PER_VECTOR: usize = 512;

/// Postings are built in parts, by this many top bits of the hash. Only one part's pairs of a hash
/// and a document are in memory at a time.
const PART_BITS: u32 = 4;

/// A list is prefetched this many lists before it is counted.
const LISTS_AHEAD: usize = 4;

/// Bitmaps are summed this many at a time, the largest multiple of eight whose sum fits in a byte.
const BITMAPS_AT_ONCE: usize = 248;

pub struct Postings {
    rare: Dictionary,
    /// Where each rare n-gram's list starts in `documents`, and where the last list ends.
    starts: Vec<u32>,
    documents: Vec<u16>,
    common: Dictionary,
    /// The bitmaps of the common n-grams, one after the other.
    bitmaps: Vec<BitmapVector>,
}

impl Postings {
    /// `hashes` gives the distinct n-grams of each document in turn, sorted.
    pub fn new(hashes: impl ExactSizeIterator<Item = Result<Vec<u32>>>, run: &Run) -> Result<Self> {
        let vectors = hashes.len().div_ceil(DOCUMENTS_PER_VECTOR);
        let (mut all, mut unread) = (Vec::new(), Vec::new());
        for hashes in hashes {
            let start = all.len();
            all.append(&mut hashes?);
            unread.push(start..all.len());
        }
        let (mut rare, mut starts, mut documents) = (Vec::new(), vec![0], Vec::new());
        let (mut common, mut bitmaps) = (Vec::new(), Vec::new());
        let mut pairs = Vec::new();
        for part in 0..1 << PART_BITS {
            run.check()?;
            pairs.clear();
            for (document, unread) in (0u64..).zip(&mut unread) {
                let hashes = all[unread.clone()].iter();
                for &hash in hashes.take_while(|&hash| hash >> (32 - PART_BITS) == part) {
                    pairs.push(u64::from(hash) << 16 | document);
                    unread.start += 1;
                }
            }
            pairs.sort_unstable();
            for pairs in pairs.chunk_by(|a, b| a >> 16 == b >> 16) {
                let hash = (pairs[0] >> 16) as u32;
                let holders = pairs.iter().map(|&pair| pair as u16);
                if pairs.len() * BITMAP_ONE_IN > vectors * DOCUMENTS_PER_VECTOR {
                    let start = bitmaps.len();
                    bitmaps.resize(start + vectors, BitmapVector::default());
                    let words = bitmaps[start..].as_flattened_mut();
                    holders
                        .for_each(|holder| words[usize::from(holder / 64)] |= 1 << (holder % 64));
                    common.push(hash);
                } else {
                    documents.extend(holders);
                    starts.push(documents.len() as u32);
                    rare.push(hash);
                }
            }
        }
        starts.shrink_to_fit();
        documents.shrink_to_fit();
        bitmaps.shrink_to_fit();
        let (rare, common) = (Dictionary::new(rare), Dictionary::new(common));
        Ok(Self { rare, starts, documents, common, bitmaps })
    }

    /// Adds one to a document's count for each of `hashes` that it holds.
    pub fn count(&self, hashes: &[u32], counts: &mut [u16]) {
        let list = |position: usize| {
            &self.documents[self.starts[position] as usize..self.starts[position + 1] as usize]
        };
        let lists: Vec<_> = self.rare.positions(hashes).into_iter().map(list).collect();
        for (place, documents) in lists.iter().enumerate() {
            if let Some(later) = lists.get(place + LISTS_AHEAD) {
                (0..later.len()).step_by(32).for_each(|line| prefetch(later, line));
            }
            documents.iter().for_each(|&document| counts[usize::from(document)] += 1);
        }
        let vectors = counts.len().div_ceil(DOCUMENTS_PER_VECTOR);
        let bitmap = |position: usize| &self.bitmaps[position * vectors..][..vectors];
        let bitmaps: Vec<_> = self.common.positions(hashes).into_iter().map(bitmap).collect();
        for bitmaps in bitmaps.chunks(BITMAPS_AT_ONCE) {
            dispatch!(Level::new(), simd => add_bitmaps(simd, bitmaps, counts));
        }
    }
}

/// Sorted hashes, with a directory that narrows a search to the few that have the same top bits.
struct Dictionary {
    hashes: Vec<u32>,
    /// Where each bucket starts in `hashes`.
    buckets: Vec<u32>,
    largest_bucket: usize,
}

impl Dictionary {
    /// A bucket of this many hashes, on average, seldom spans more than two cache lines.
    const MEAN_BUCKET: usize = 4;

    fn new(mut hashes: Vec<u32>) -> Self {
        hashes.shrink_to_fit();
        let mut buckets = vec![0; hashes.len() / Self::MEAN_BUCKET + 1];
        let count = buckets.len();
        hashes.iter().for_each(|&hash| buckets[bucket_of(hash, count)] += 1);
        let (mut start, mut largest_bucket) = (0, 0);
        for bucket in &mut buckets {
            largest_bucket = largest_bucket.max(*bucket as usize);
            start += std::mem::replace(bucket, start);
        }
        Self { hashes, buckets, largest_bucket }
    }

    /// The positions of those of `wanted` that are here. All the binary searches take each step
    /// together and without a branch, so that their cache misses overlap.
    fn positions(&self, wanted: &[u32]) -> Vec<usize> {
        let mut span = self.largest_bucket;
        let last_start = self.hashes.len() - span;
        let start = |&hash: &u32| self.buckets[bucket_of(hash, self.buckets.len())] as usize;
        let mut positions: Vec<_> = wanted.iter().map(|hash| start(hash).min(last_start)).collect();
        while span > 1 {
            for (position, &hash) in positions.iter_mut().zip(wanted) {
                let middle = *position + span / 2;
                *position = select_unpredictable(self.hashes[middle] > hash, *position, middle);
            }
            span -= span / 2;
        }
        let mut wanted = wanted.iter();
        positions.retain(|&position| self.hashes.get(position) == wanted.next());
        positions
    }
}

fn bucket_of(hash: u32, buckets: usize) -> usize {
    ((u64::from(hash) * buckets as u64) >> 32) as usize
}

/// Adds to each document's count the number of `bitmaps` in which its bit is set.
///
/// The sums are bit-sliced, as in Harley and Seal's population count: `planes[p]` holds bit `p` of
/// the sums of 512 documents, so a few logical operations add one bitmap to all of them.
#[inline(always)]
fn add_bitmaps<S: Simd>(simd: S, bitmaps: &[&[BitmapVector]], counts: &mut [u16]) {
    static EMPTY: [BitmapVector; MAX_DOCUMENTS / DOCUMENTS_PER_VECTOR] =
        [[0; 8]; MAX_DOCUMENTS / DOCUMENTS_PER_VECTOR];
    let mut sums = vec![[u64x8::splat(simd, 0); 8]; counts.len().div_ceil(DOCUMENTS_PER_VECTOR)];
    for group in bitmaps.chunks(8) {
        let group: [&[BitmapVector]; 8] = std::array::from_fn(|member| {
            &group.get(member).copied().unwrap_or(&EMPTY)[..sums.len()]
        });
        for (vector, planes) in sums.iter_mut().enumerate() {
            let mut fours = [planes[0]; 2];
            for (four, group) in fours.iter_mut().zip(group.as_chunks::<4>().0) {
                let mut twos = [planes[0]; 2];
                for (two, [a, b]) in twos.iter_mut().zip(group.as_chunks::<2>().0) {
                    let a = u64x8::load_array_ref(simd, &a[vector]);
                    *two = full_add(&mut planes[0], [a, u64x8::load_array_ref(simd, &b[vector])]);
                }
                *four = full_add(&mut planes[1], twos);
            }
            let mut carry = full_add(&mut planes[2], fours);
            for plane in &mut planes[3..] {
                (*plane, carry) = (*plane ^ carry, *plane & carry);
            }
        }
    }
    let used_planes = bitmaps.len().ilog2() as usize + 1;
    for (word, counts) in counts.chunks_mut(64).enumerate() {
        let mut sum = u8x64::splat(simd, 0);
        for plane in sums[word / 8][..used_planes].iter().rev() {
            sum += sum;
            sum = mask8x64::from_bitmask(simd, plane.as_array()[word % 8]).select(sum + 1, sum);
        }
        let (low, high) = sum.widen();
        if let ([first, second], []) = counts.as_chunks_mut() {
            (u16x32::load_array_ref(simd, first) + low).store_array(first);
            (u16x32::load_array_ref(simd, second) + high).store_array(second);
        } else {
            counts.iter_mut().zip(sum.to_array()).for_each(|(count, sum)| *count += u16::from(sum));
        }
    }
}

/// Adds two bits to each bit of `plane`, and returns the carries.
#[inline(always)]
fn full_add<S: Simd>(plane: &mut u64x8<S>, [a, b]: [u64x8<S>; 2]) -> u64x8<S> {
    let carries = (a & b) | (*plane & (a ^ b));
    *plane ^= a ^ b;
    carries
}
