//! Counts the n-grams that each document shares with a query.

use std::ops::Range;

use super::postings::{MAX_DOCUMENTS, Postings};
use crate::compressor::Text;
use crate::error::Result;
use crate::lz77::HASH_MULTIPLIER;
use crate::threads::Run;

/// The three kinds of n-gram that are counted. Each predicts a different part of the saving.
#[derive(Clone, Copy)]
enum Gram {
    /// Single bytes tell how well the two texts share one code for their literals.
    Byte,
    /// Four bytes tell how many short matches there are.
    Short,
    /// 8-grams and 16-grams reveal a shared passage where texts share most 4-grams by chance, as DNA
    /// and long documents do. Long genomes share most 8-grams too. A passage holds many of each, so
    /// one 8-gram in 4 and one 16-gram in 16 are enough.
    Long,
}

pub const GRAM_KINDS: usize = 3;
const GRAMS: [Gram; GRAM_KINDS] = [Gram::Byte, Gram::Short, Gram::Long];

/// A segment is closed at this size. Larger ones take fewer look-ups to search, but more memory to
/// build.
const SEGMENT_BYTES: usize = 16 << 20;

/// A huge text is read in pieces of this size, so that Ctrl-C can stop the work between two of them.
/// The few n-grams that span two pieces are not counted.
const PIECE_BYTES: usize = 4 << 20;

/// Rough nanoseconds to index one byte.
const BYTE_COST_NS: u64 = 30;

impl Gram {
    /// The distinct hashes of the n-grams of `text`, sorted.
    fn hashes(self, text: &[u8], run: &Run) -> Result<Vec<u32>> {
        let mut hashes = Vec::new();
        for piece in text.chunks(PIECE_BYTES) {
            run.check()?;
            let mut found: Vec<_> = match self {
                Self::Byte => distinct_bytes(piece).map(|byte| u32::from(byte) << 24).collect(),
                Self::Short => sampled_hashes::<4>(piece, 1).collect(),
                Self::Long => {
                    sampled_hashes::<8>(piece, 4).chain(sampled_hashes::<16>(piece, 16)).collect()
                }
            };
            found.sort_unstable();
            found.dedup();
            hashes.append(&mut found);
        }
        // The stable sort only has to merge the pieces.
        hashes.sort();
        hashes.dedup();
        Ok(hashes)
    }
}

pub fn distinct_bytes(text: &[u8]) -> impl Iterator<Item = u8> {
    let mut seen = [false; 256];
    text.iter().for_each(|&byte| seen[usize::from(byte)] = true);
    (0..=u8::MAX).filter(move |&byte| seen[usize::from(byte)])
}

/// The hashes of one `N`-gram in `one_in`. The hash decides which, so all texts keep the same ones.
fn sampled_hashes<const N: usize>(text: &[u8], one_in: u64) -> impl Iterator<Item = u32> {
    let hashes = text.windows(N).map(|gram| hash(&gram[..N]));
    hashes.filter(move |&hash| hash <= u64::MAX / one_in).map(|hash| hash as u32)
}

/// Mixes an n-gram whose length is a multiple of four. It gives the same value on every platform.
#[inline(always)]
fn hash(gram: &[u8]) -> u64 {
    gram.as_chunks::<4>().0.iter().fold(1, |hash, &word| {
        let product = (hash ^ u64::from(u32::from_le_bytes(word))).wrapping_mul(HASH_MULTIPLIER);
        product ^ (product >> 32)
    })
}

/// The postings of a range of consecutive documents.
pub struct Segment {
    documents: Range<usize>,
    postings: Vec<Postings>,
}

/// An inverted index in segments. Its counts do not depend on where the segments begin and end.
#[derive(Default)]
pub struct GramIndex {
    segments: Vec<Segment>,
}

impl GramIndex {
    /// Builds segments for those of `texts` that are new. The last old segments are merged into them
    /// unless they are full or hold more documents than the new ones. So adding texts one by one
    /// leaves few segments.
    pub fn build_segments(&self, texts: &[Text], run: &Run) -> Result<Vec<Segment>> {
        let bytes_of = |texts: &[Text]| texts.iter().map(|text| text.len()).sum::<usize>();
        let is_full = |count, bytes| count == MAX_DOCUMENTS || bytes >= SEGMENT_BYTES;
        let mut first = self.segments.last().map_or(0, |last| last.documents.end);
        for Segment { documents, .. } in self.segments.iter().rev() {
            if documents.len() > texts.len() - first
                || is_full(documents.len(), bytes_of(&texts[documents.clone()]))
            {
                break;
            }
            first = documents.start;
        }
        let cost_ns = BYTE_COST_NS * bytes_of(&texts[first..]) as u64;
        let (mut ranges, mut bytes) = (Vec::new(), 0);
        for end in first + 1..=texts.len() {
            bytes += texts[end - 1].len();
            if end == texts.len() || is_full(end - first, bytes) {
                ranges.push(first..end);
                (first, bytes) = (end, 0);
            }
        }
        run.map(cost_ns, ranges.into_iter(), |documents| {
            let postings = GRAMS.iter().map(|gram| {
                Postings::new(
                    texts[documents.clone()].iter().map(|text| gram.hashes(text, run)),
                    run,
                )
            });
            Ok(Segment { postings: postings.collect::<Result<_>>()?, documents })
        })
    }

    /// Takes in the result of [`GramIndex::build_segments`], and drops the segments that it replaces.
    pub fn insert(&mut self, segments: Vec<Segment>) {
        if let Some(first) = segments.first() {
            self.segments.retain(|old| old.documents.start < first.documents.start);
        }
        self.segments.extend(segments);
    }

    /// For each kind of [`Gram`], how many distinct ones each document shares with `query`. The
    /// counts are padded with zeros to `len`.
    pub fn shared(&self, query: &[u8], len: usize, run: &Run) -> Result<[Vec<u16>; GRAM_KINDS]> {
        let mut shared = GRAMS.map(|_| vec![0; len]);
        for (kind, counts) in shared.iter_mut().enumerate() {
            let mut hashes = GRAMS[kind].hashes(query, run)?;
            // Counts have 16 bits. The least hashes of a longer query are a fair sample of all of it.
            hashes.truncate(u16::MAX.into());
            for segment in &self.segments {
                run.check()?;
                segment.postings[kind].count(&hashes, &mut counts[segment.documents.clone()]);
            }
        }
        Ok(shared)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn index_of(texts: &[Text], batch_ends: &[usize]) -> GramIndex {
        let mut index = GramIndex::default();
        for &end in batch_ends {
            index.insert(index.build_segments(&texts[..end], &Run::unwatched(2)).unwrap());
        }
        index
    }

    #[test]
    fn counts_equal_set_intersections_however_the_texts_arrive() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |len: Range<usize>| -> Text {
            (0..random.usize(len)).map(|_| random.u8(..6) * random.u8(1..3)).collect()
        };
        let mut texts: Vec<_> = (0..700).map(|_| text(0..600)).collect();
        let query = [&text(900..901), &texts[5][..], &texts[650][..]].concat();
        texts[401] = query[100..400].into();
        let index = index_of(&texts, &[1, 2, 3, 400, 401, 402, 600, 700]);
        let shared = index.shared(&query, texts.len(), &Run::unwatched(1)).unwrap();
        for (widths, counts) in [&[1][..], &[4], &[8, 16]].into_iter().zip(shared) {
            let grams = |text: &[u8]| -> HashSet<Vec<u8>> {
                let is_kept = |gram: &&[u8]| match gram.len() {
                    8 => hash(gram) <= u64::MAX / 4,
                    16 => hash(gram) <= u64::MAX / 16,
                    _ => true,
                };
                let all = widths.iter().flat_map(|&width| text.windows(width));
                all.filter(is_kept).map(Vec::from).collect()
            };
            let wanted = grams(&query);
            let expected = |text: &Text| grams(text).intersection(&wanted).count() as u16;
            assert!(counts[401] > 0);
            assert_eq!(counts, texts.iter().map(expected).collect::<Vec<_>>());
        }
    }

    #[test]
    fn every_part_of_a_long_query_counts_alike() {
        let mut random = fastrand::Rng::with_seed(2);
        let query: Text = (0..400_000).map(|_| random.u8(..)).collect();
        let texts = [query.clone(), query[..100_000].into(), query[300_000..].into()];
        let shared = index_of(&texts, &[3]).shared(&query, 3, &Run::unwatched(1)).unwrap();
        for counts in &shared[1..] {
            assert_eq!(counts[0], u16::MAX);
            assert!(
                counts[1..].iter().all(|count| count.abs_diff(u16::MAX / 4) < 500),
                "{counts:?}"
            );
        }
    }
}
