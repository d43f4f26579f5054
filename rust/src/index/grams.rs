//! An inverted index that counts what each document shares with a query: distinct bytes, which
//! decide how well two texts share a code, and distinct 4-grams, which decide their matches.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use crate::compressor::Text;
use crate::error::Result;
use crate::threads::Run;

pub const WIDTHS: [usize; 2] = [1, 4];

/// A segment numbers its documents in 16 bits.
const SEGMENT_DOCUMENTS: usize = 1 << 16;

/// Bounds the memory and the time between two checks for Ctrl-C while a segment is built.
const SEGMENT_BYTES: usize = 4 << 20;

/// Only this much of a text is indexed, which also keeps every count within 16 bits.
const INDEXED_BYTES: usize = u16::MAX as usize;

/// A gram in more than one document in this many gets a bitmap: one vector step then covers 64
/// documents for the price of one posting.
const BITMAP_SHARE: usize = 64;

/// The distinct grams of `text`, in order.
fn grams(text: &[u8], width: usize) -> Vec<u32> {
    let text = &text[..text.len().min(INDEXED_BYTES)];
    if width == 1 {
        let mut seen = [false; 256];
        text.iter().for_each(|&byte| seen[usize::from(byte)] = true);
        return (0..256).filter(|&byte| seen[byte as usize]).collect();
    }
    let pack = |gram: &[u8]| gram.iter().fold(0, |packed, &byte| packed << 8 | u32::from(byte));
    let mut grams: Vec<_> = text.windows(width).map(pack).collect();
    grams.sort_unstable();
    grams.dedup();
    grams
}

/// The documents of each gram of one width, in one segment.
#[derive(Default)]
struct Postings {
    rare: Vec<u32>,
    /// Where each rare gram's documents start in `documents`, and where the last one's end.
    starts: Vec<u32>,
    documents: Vec<u16>,
    common: Vec<u32>,
    /// For each common gram, a bit for each document.
    bitmaps: Vec<u64>,
}

impl Postings {
    fn new(texts: &[Text], width: usize) -> Self {
        let mut pairs = Vec::new();
        for (document, text) in (0u64..).zip(texts) {
            pairs.extend(
                grams(text, width).into_iter().map(|gram| u64::from(gram) << 16 | document),
            );
        }
        pairs.sort_unstable();
        let mut postings = Self { starts: vec![0], ..Self::default() };
        for pairs in pairs.chunk_by(|a, b| a >> 16 == b >> 16) {
            let (gram, documents) =
                ((pairs[0] >> 16) as u32, pairs.iter().map(|&pair| pair as u16));
            if pairs.len() * BITMAP_SHARE > texts.len() {
                let start = postings.bitmaps.len();
                postings.bitmaps.resize(start + texts.len().div_ceil(64), 0);
                documents.for_each(|it| {
                    postings.bitmaps[start + usize::from(it / 64)] |= 1 << (it % 64)
                });
                postings.common.push(gram);
            } else {
                postings.documents.extend(documents);
                postings.starts.push(postings.documents.len() as u32);
                postings.rare.push(gram);
            }
        }
        postings.documents.shrink_to_fit();
        postings
    }

    /// Adds one to a document's count for each of `grams` that it holds.
    fn count(&self, grams: &[u32], counts: &mut [u16]) {
        let words = counts.len().div_ceil(64);
        let bitmaps: Vec<_> = places(&self.common, grams)
            .map(|place| &self.bitmaps[place * words..][..words])
            .collect();
        let list = |place: usize| {
            &self.documents[self.starts[place] as usize..self.starts[place + 1] as usize]
        };
        // Reading each list's first posting in one loop lets their cache misses overlap.
        let lists: Vec<_> =
            places(&self.rare, grams).map(list).map(|list| (list[0], &list[1..])).collect();
        for (first, rest) in lists {
            counts[usize::from(first)] += 1;
            rest.iter().for_each(|&document| counts[usize::from(document)] += 1);
        }
        for bitmaps in bitmaps.chunks(u8::MAX.into()) {
            dispatch!(Level::new(), simd => add_bitmaps(simd, bitmaps, counts));
        }
    }
}

/// The places in `sorted` of those of `grams` that it holds. The binary searches run in step, so
/// that their cache misses overlap.
fn places(sorted: &[u32], grams: &[u32]) -> impl Iterator<Item = usize> {
    let (mut places, mut span) = (vec![0; grams.len()], sorted.len());
    while span > 1 {
        for (place, &gram) in places.iter_mut().zip(grams) {
            *place =
                select_unpredictable(sorted[*place + span / 2] > gram, *place, *place + span / 2);
        }
        span -= span / 2;
    }
    places
        .into_iter()
        .zip(grams)
        .filter_map(|(place, gram)| (sorted.get(place) == Some(gram)).then_some(place))
}

#[inline(always)]
fn add_bitmaps<S: Simd>(simd: S, bitmaps: &[&[u64]], counts: &mut [u16]) {
    let mut sums = vec![u8x64::splat(simd, 0); counts.len().div_ceil(64)];
    for bitmaps in bitmaps.chunks(4) {
        // Four at a time, so that each sum is loaded and stored a quarter as often.
        let bitmaps: [&[u64]; 4] = std::array::from_fn(|it| {
            bitmaps.get(it).copied().unwrap_or(&[0; SEGMENT_DOCUMENTS / 64])
        });
        let bitmaps = bitmaps.map(|bitmap| &bitmap[..sums.len()]);
        for (word, sum) in sums.iter_mut().enumerate() {
            for bitmap in bitmaps {
                *sum = mask8x64::from_bitmask(simd, bitmap[word]).select(*sum + 1, *sum);
            }
        }
    }
    for (counts, sums) in counts.chunks_mut(64).zip(&sums) {
        for (count, &sum) in counts.iter_mut().zip(sums.as_array()) {
            *count += u16::from(sum);
        }
    }
}

pub struct Segment {
    documents: Range<usize>,
    postings: [Postings; WIDTHS.len()],
}

/// Counts are exact, so they do not depend on how the documents fell into segments.
#[derive(Default)]
pub struct Grams {
    segments: Vec<Segment>,
}

impl Grams {
    /// Segments for those of `texts` that are new. They also replace the last segments while those
    /// are no larger, so adding texts one by one leaves few segments and costs little for each.
    pub fn segments_for(&self, texts: &[Text], run: &Run) -> Result<Vec<Segment>> {
        let size = |text: &Text| text.len().min(INDEXED_BYTES);
        let mut first = self.segments.last().map_or(0, |last| last.documents.end);
        for Segment { documents, .. } in self.segments.iter().rev() {
            let is_full = || {
                documents.len() == SEGMENT_DOCUMENTS
                    || texts[documents.clone()].iter().map(size).sum::<usize>() >= SEGMENT_BYTES
            };
            if documents.len() > texts.len() - first || is_full() {
                break;
            }
            first = documents.start;
        }
        let (mut ranges, mut bytes, mut work) = (Vec::new(), 0, 0);
        for end in first + 1..=texts.len() {
            bytes += size(&texts[end - 1]);
            if end == texts.len() || bytes >= SEGMENT_BYTES || end - first == SEGMENT_DOCUMENTS {
                ranges.push(first..end);
                (first, work, bytes) = (end, work + 30 * bytes as u64, 0);
            }
        }
        run.map(work, ranges.into_iter(), |documents| {
            let postings = WIDTHS.map(|width| Postings::new(&texts[documents.clone()], width));
            Ok(Segment { documents, postings })
        })
    }

    pub fn insert(&mut self, segments: Vec<Segment>) {
        if let Some(first) = segments.first() {
            self.segments.retain(|old| old.documents.start < first.documents.start);
        }
        self.segments.extend(segments);
    }

    /// For each width, the distinct grams that each document shares with `query`. The counts are
    /// padded with zeros to `len`.
    pub fn shared(&self, query: &[u8], len: usize) -> [Vec<u16>; WIDTHS.len()] {
        std::array::from_fn(|which| {
            let (grams, mut counts) = (grams(query, WIDTHS[which]), vec![0; len]);
            for segment in &self.segments {
                segment.postings[which].count(&grams, &mut counts[segment.documents.clone()]);
            }
            counts
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn counts_equal_set_intersections_however_the_texts_arrive() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || -> Text {
            (0..random.usize(..600)).map(|_| random.u8(..6) * random.u8(1..3)).collect()
        };
        let (texts, query): (Vec<_>, _) = ((0..700).map(|_| text()).collect(), text());
        let mut index = Grams::default();
        for end in [1, 2, 3, 400, 401, 402, 600, 700] {
            index.insert(index.segments_for(&texts[..end], &Run::unwatched(2)).unwrap());
        }
        for (width, counts) in WIDTHS.into_iter().zip(index.shared(&query, texts.len())) {
            let wanted: HashSet<_> = query.windows(width).collect();
            let shared = |text: &Text| {
                text.windows(width).collect::<HashSet<_>>().intersection(&wanted).count() as u16
            };
            assert_eq!(counts, texts.iter().map(shared).collect::<Vec<_>>());
        }
    }
}
