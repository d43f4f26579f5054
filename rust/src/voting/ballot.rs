//! A query's nearest training rows, in the form that a vote needs.

use rustc_hash::FxHashMap;

use crate::corpus::{Corpus, Search, Wanted};
use crate::error::Result;
use crate::nearest::Nearest;
use crate::threads::Run;

/// The class and the sample weight of each training row. A row of weight zero takes no part.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub classes: &'a [isize],
    pub weights: Option<&'a [f64]>,
}

/// A *voter*: one row, or all the rows of one class that are at one distance.
#[derive(Clone, Copy, Default)]
pub struct RowGroup {
    pub distance: f64,
    /// The number of rows at a smaller distance, and the number at this one.
    pub nearer_rows: usize,
    pub tied_rows: usize,
    pub class: usize,
    /// The summed sample weight of the voter's rows, and their number.
    pub weight: f64,
    pub rows: usize,
    /// The position of a single row in the training set.
    pub row: u32,
}

#[derive(Clone, Default)]
pub struct Neighbours {
    /// All the rows, added up by distance and class, and sorted in that way.
    pub groups: Vec<RowGroup>,
    /// The first `k` rows by (distance, row), to show with the vote.
    pub listed: Vec<RowGroup>,
}

impl Neighbours {
    fn row_count(&self) -> usize {
        self.groups.last().map_or(0, |last| last.nearer_rows + last.tied_rows)
    }
}

/// A ballot can be counted for any number of neighbours up to the `k` that it was made for.
#[derive(Clone)]
pub struct Ballot {
    /// The `k + 1` nearest rows if there are so many, and every row tied with the last of them.
    pub nearest: Neighbours,
    /// The rows that are the query, byte for byte, whether or not they are among the nearest.
    pub copies: Neighbours,
    /// A checksum of the query, from which a random tie-break is drawn.
    pub checksum: u32,
}

impl Ballot {
    /// Searches `corpus` for each query. With `leave_out_copies`, the ballot is made as if no row
    /// held the query's own text.
    pub fn search(
        corpus: &Corpus,
        queries: &[&[u8]],
        labels: Labels,
        (k, search): (usize, Search),
        leave_out_copies: bool,
        run: &Run,
    ) -> Result<Vec<Self>> {
        let identical: Vec<_> = queries.iter().map(|query| corpus.find(query)).collect();
        let excluded = |query: usize| identical[query].filter(|_| leave_out_copies);
        let mut grouper = Grouper::new(labels, k, |document| corpus.rows(document));
        let mut ballots: Vec<Option<Self>> = vec![None; queries.len()];
        let mut pending: Vec<_> = (0..queries.len()).collect();
        let mut wanted = Wanted { k: k + 1, ties: true, search };
        // A query is searched again, more widely, if too many of its neighbours weigh nothing.
        while !pending.is_empty() {
            let found = |position: usize, documents: &[(f64, u32)]| {
                let (query, nearest) = (pending[position], grouper.group(documents));
                if nearest.row_count() <= k && wanted.k < corpus.documents().len() {
                    return Ok(());
                }
                let mut copies = Neighbours::default();
                if let Some(document) = identical[query].filter(|_| !leave_out_copies) {
                    let distance = match documents.iter().find(|found| found.1 == document) {
                        Some(found) => found.0,
                        None => corpus.distance(queries[query], document, run)?,
                    };
                    copies = grouper.group(&[(distance, document)]);
                }
                let mut checksum = flate2::Crc::new();
                checksum.update(queries[query]);
                ballots[query] = Some(Self { nearest, copies, checksum: checksum.sum() });
                Ok(())
            };
            let texts: Vec<_> = pending.iter().map(|&query| queries[query]).collect();
            corpus.nearest_documents(&texts, wanted, |at| excluded(pending[at]), found, run)?;
            pending.retain(|&query| ballots[query].is_none());
            wanted.k *= 4;
        }
        Ok(ballots.into_iter().flatten().collect())
    }

    /// The ballot of a query whose distance to every row is known.
    pub fn of_distances(distances: impl Iterator<Item = f64>, labels: Labels, k: usize) -> Self {
        let mut nearest = Nearest::with_ties(k + 1);
        distances.zip(0..).for_each(|(distance, row)| nearest.offer(distance, row));
        let nearest = Grouper::new(labels, k, std::iter::once).group(nearest.sorted());
        Self { nearest, copies: Neighbours::default(), checksum: 0 }
    }
}

/// Turns documents into the voters of their rows.
struct Grouper<'a, F> {
    labels: Labels<'a>,
    k: usize,
    rows_of: F,
    /// The groups of each document with several rows, so that its copies are added up only once.
    repeated: FxHashMap<u32, Vec<RowGroup>>,
}

impl<'a, Rows: Iterator<Item = u32>, F: Fn(u32) -> Rows> Grouper<'a, F> {
    fn new(labels: Labels<'a>, k: usize, rows_of: F) -> Self {
        Self { labels, k, rows_of, repeated: FxHashMap::default() }
    }

    /// `documents` come nearest first.
    fn group(&mut self, documents: &[(f64, u32)]) -> Neighbours {
        let Self { labels, k, rows_of, repeated } = self;
        let voters = |document: u32| {
            let voter = |row: u32| RowGroup {
                class: labels.classes[row as usize] as usize,
                weight: labels.weights.map_or(1.0, |weights| weights[row as usize]),
                rows: 1,
                row,
                ..RowGroup::default()
            };
            rows_of(document).map(voter).filter(|voter| voter.weight > 0.0)
        };
        let mut neighbours = Neighbours::default();
        let (mut groups, mut listed) = (Vec::new(), Vec::new());
        for tied in documents.chunk_by(|a, b| a.0 == b.0) {
            let nearer_rows = neighbours.row_count();
            let Some(places) = k.checked_sub(nearer_rows) else { break };
            for &(_, document) in tied {
                listed.extend(voters(document).take(places));
                match rows_of(document).nth(1) {
                    None => groups.extend(voters(document)),
                    Some(_) => groups.extend(&*repeated.entry(document).or_insert_with(|| {
                        let mut copies = voters(document).collect();
                        add_up_by_class(&mut copies);
                        copies.shrink_to_fit();
                        copies
                    })),
                }
            }
            add_up_by_class(&mut groups);
            listed.sort_unstable_by_key(|voter| voter.row);
            let (distance, tied_rows) = (tied[0].0, groups.iter().map(|group| group.rows).sum());
            let placed = |voter| RowGroup { distance, nearer_rows, tied_rows, ..voter };
            neighbours.groups.extend(groups.drain(..).map(placed));
            neighbours.listed.extend(listed.drain(..).take(places).map(placed));
        }
        neighbours
    }
}

/// A floating-point sum depends on its order, so the weights are added from the smallest up.
fn add_up_by_class(voters: &mut Vec<RowGroup>) {
    voters.sort_unstable_by(|a, b| a.class.cmp(&b.class).then(a.weight.total_cmp(&b.weight)));
    voters.dedup_by(|next, sum| {
        let same = next.class == sum.class;
        if same {
            sum.weight += next.weight;
            sum.rows += next.rows;
        }
        same
    });
}
