//! The best match at each position from [`Head::settled`] on, for sixteen pairs, one to a lane.
//!
//! A position's best match is the best of three: within its own half (prepared), from the head to
//! the tail (the query's automaton), and across the seam. The query may be either half.
//! Every pair fits zlib's window.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::automaton::Automaton;
use super::lanes::{LANES, Masked, Row, Vector, rows, splat, transpose};
use super::prepared::{Entries, Head, MATCH_MASK, NEAREST, NEARNESS_BITS, Tail, offer};
use super::seam;
use crate::lz77::MAX_MATCH;

#[derive(Default)]
pub struct MatchTable {
    /// The heads' unsettled positions, then the tails, which all start on one row.
    entries: Vec<Row>,
    /// The rows that each lane's parse runs over.
    pub starts: Row,
    pub ends: Row,
    /// The lanes whose matches across the seam were too many to list, a bit each.
    pub unproven: u32,
    heads: Vec<Row>,
    /// For each state of a tail's automaton, two numbers for each lane: the best match into the
    /// head, as its length and source, and the last source of any match. They are interleaved, so
    /// that the two numbers of a lane are in one cache line. [`merge_into_tail`] reuses the first
    /// row for the best matches alone.
    reached: Vec<[Row; 2]>,
}

impl MatchTable {
    /// The rows in use, and one more for the parse to look ahead at.
    pub fn entries(&mut self) -> &[Row] {
        rows(&mut self.entries, longest(&self.ends) + 1)
    }

    /// Sixteen texts, each on its own.
    pub fn of_texts(&mut self, simd_level: Level, texts: [&Entries; LANES]) {
        (self.starts, self.unproven) = (Row::ZERO, 0);
        self.ends = lay_out(simd_level, texts, &mut self.entries, 0);
    }

    /// One head against sixteen tails.
    pub fn of_tails(
        &mut self,
        simd_level: Level,
        automaton: &Automaton,
        head: &Head,
        tails: [&Tail; LANES],
        overlap: usize,
    ) {
        let tail_start = head.entries.len() - overlap;
        let open = &head.entries.all()[head.settled..tail_start];
        let ends =
            lay_out(simd_level, tails.map(|tail| &tail.entries), &mut self.entries, open.len());
        let (open_rows, entries) = self.entries.split_at_mut(open.len());
        for (row, &entry) in open_rows.iter_mut().zip(open) {
            *row = Row::splat(entry);
        }
        let entries = &mut entries[..longest(&ends)];
        dispatch!(simd_level, simd => merge_head_matches(simd, automaton, &ends, tail_start, entries));

        (self.starts, self.unproven) = (Row::ZERO, 0);
        self.ends = Row::from_fn(|lane| ends.0[lane] + open.len() as i32);
        self.cross_seams([head; LANES], tails, overlap);
    }

    /// Sixteen heads against one tail.
    pub fn of_heads(
        &mut self,
        simd_level: Level,
        automaton: &Automaton,
        heads: [&Head; LANES],
        tail: &Tail,
        overlap: usize,
    ) {
        let ends = lay_out(simd_level, heads.map(|head| &head.entries), &mut self.heads, 0);
        let rows_of_heads = &mut self.heads[..longest(&ends)];
        self.unproven = 0;
        self.reached.clear();
        self.reached.resize(automaton.states.len(), [Row::ZERO; 2]);
        dispatch!(simd_level, simd => record_sources(simd, automaton, rows_of_heads, &ends, &mut self.reached));

        let tail_starts = Row::from_fn(|lane| ends.0[lane] - overlap as i32);
        let open = Row::from_fn(|lane| tail_starts.0[lane] - heads[lane].settled as i32);
        let first = longest(&open);
        self.starts = Row::from_fn(|lane| first as i32 - open.0[lane]);
        self.ends = Row::splat((first + tail.entries.len()) as i32);
        let (open_rows, entries) =
            rows(&mut self.entries, first + tail.entries.len()).split_at_mut(first);
        for (lane, head) in heads.iter().enumerate() {
            let rows = &mut open_rows[self.starts.0[lane] as usize..];
            for (row, &entry) in rows.iter_mut().zip(&head.entries.all()[head.settled..]) {
                row.0[lane] = entry;
            }
        }
        let reached = &mut self.reached;
        dispatch!(simd_level, simd => merge_into_tail(simd, automaton, reached, tail, &tail_starts, entries));
        self.cross_seams(heads, [tail; LANES], overlap);
    }

    fn cross_seams(&mut self, heads: [&Head; LANES], tails: [&Tail; LANES], overlap: usize) {
        for (lane, (head, tail)) in heads.into_iter().zip(tails).enumerate() {
            let start = self.starts.0[lane] as usize;
            let done = seam::cross(head, tail, overlap, |position, packed| {
                offer(&mut self.entries[start + position - head.settled].0[lane], packed);
            });
            self.unproven |= u32::from(!done) << lane;
        }
    }
}

fn longest(lengths: &Row) -> usize {
    lengths.max() as usize
}

/// Lays `texts` side by side from row `first` of `buffer`, and returns their lengths.
#[inline(never)]
fn lay_out(
    simd_level: Level,
    texts: [&Entries; LANES],
    buffer: &mut Vec<Row>,
    first: usize,
) -> Row {
    let lengths = Row::from_fn(|lane| texts[lane].len() as i32);
    let out = &mut rows(buffer, first + longest(&lengths).next_multiple_of(LANES))[first..];
    dispatch!(simd_level, simd => transpose(simd, texts.map(Entries::chunks), out));
    lengths
}

/// The match length at position `at`, given the walk's step there and the length at the next.
#[inline(always)]
fn match_length_at<S: Simd>(next: Vector<S>, step: &Row, at: usize, ends: Vector<S>) -> Vector<S> {
    let bound = Automaton::bounds(next.simd, step).only(ends.simd_gt(at as i32));
    (next + 1).min(bound)
}

/// An entry, with the `packed` match if that is the better one.
#[inline(always)]
fn improve<S: Simd>(entry: Vector<S>, packed: Vector<S>) -> Vector<S> {
    // The bytes on top are equal, so the matches decide.
    entry.max(entry & !MATCH_MASK | packed)
}

/// Offers each entry of the tails its best match in the head.
#[inline(always)]
fn merge_head_matches<S: Simd>(
    simd: S,
    automaton: &Automaton,
    ends: &Row,
    tail_start: usize,
    entries: &mut [Row],
) {
    let mut length = splat(simd, 0);
    automaton.walk(
        entries,
        ends,
        #[inline(always)]
        |at, row, step| {
            length = match_length_at(length, step, at, ends.get(simd));
            let nearness =
                automaton.last_positions(simd, step) + (NEAREST - (tail_start + at) as i32);
            row.set(improve(row.get(simd), (length << NEARNESS_BITS) | nearness));
        },
    );
}

/// Records at each state the matches from the heads that led the walk to that state. Position 0 is
/// never a source.
#[inline(always)]
fn record_sources<S: Simd>(
    simd: S,
    automaton: &Automaton,
    heads: &mut [Row],
    ends: &Row,
    reached: &mut [[Row; 2]],
) {
    let mut length = splat(simd, 0);
    automaton.walk(
        heads,
        ends,
        #[inline(always)]
        |source, _, step| {
            if source == 0 {
                return;
            }
            let last = splat(simd, source as i32);
            length = match_length_at(length, step, source, ends.get(simd));
            // Past a head's end, the step goes to the root, where nothing counts.
            let states = Row::of(automaton.targets(simd, step).only(length.simd_gt(0)));
            let (low, high) = ((length << NEARNESS_BITS) | last).interleave(last);
            keep_greater(reached, &states, &[Row::of(low), Row::of(high)]);
        },
    );
}

/// Sets each lane's two numbers at its state to the greater of themselves and the lane's `offers`.
#[inline(always)]
fn keep_greater(reached: &mut [[Row; 2]], states: &Row, offers: &[Row; 2]) {
    for (half, states) in states.0.as_chunks::<{ LANES / 2 }>().0.iter().enumerate() {
        for (lane, &state) in states.iter().enumerate() {
            let cells = &mut reached[state as u32 as usize][half].0.as_chunks_mut::<2>().0[lane];
            let offer = offers[half].0.as_chunks::<2>().0[lane];
            *cells = [cells[0].max(offer[0]), cells[1].max(offer[1])];
        }
    }
}

/// Passes the recorded matches up and then down the tree of suffix links, and offers each position
/// of the tail the best match of its state.
#[inline(always)]
fn merge_into_tail<S: Simd>(
    simd: S,
    automaton: &Automaton,
    reached: &mut [[Row; 2]],
    tail: &Tail,
    tail_starts: &Row,
    entries: &mut [Row],
) {
    // A source that reached a state matches the whole of its link's longest string.
    let link_of =
        |&index: &u16| (usize::from(index), usize::from(automaton.states[usize::from(index)].link));
    for (index, link) in automaton.by_length[1..].iter().rev().map(link_of) {
        let whole =
            i32::from(automaton.states[link].longest).min(MAX_MATCH as i32) << NEARNESS_BITS;
        let [low, high] = &mut reached[index];
        let (best, source) = low.get(simd).deinterleave(high.get(simd));
        // Nothing more is added to this state, and from here on its first row holds its best.
        low.set(best);
        let offers = source.simd_gt(0).select(source | whole, source).interleave(source);
        let [low, high] = &mut reached[link];
        low.set(low.get(simd).max(offers.0));
        high.set(high.get(simd).max(offers.1));
    }
    reached[0][0] = Row::ZERO;
    // A match of a link's string is a match of every longer string that begins with it.
    for (index, link) in automaton.by_length.iter().map(link_of) {
        let inherited = reached[link][0].get(simd);
        let best = &mut reached[index][0];
        best.set(best.get(simd).max(inherited));
    }
    let mut to_nearness = splat(simd, NEAREST) - tail_starts.get(simd);
    for ((row, &entry), &state) in
        entries.iter_mut().zip(tail.entries.all()).zip(&automaton.suffixes)
    {
        row.set(improve(
            splat(simd, entry),
            reached[usize::from(state)][0].get(simd) + to_nearness,
        ));
        to_nearness -= 1;
    }
}
