//! The suffix automaton of a query, read backwards, as one dense table.
//!
//! Walking a document through it from its last byte to its first gives, at each position, the
//! longest string that starts there and also stands in the query. Failure links are folded into the
//! table, so a byte costs one look-up and no branch.
//!
//! A state stands for strings that start at the same positions of the query. They are prefixes of
//! its longest one, down to one byte more than the longest string of its link.

use std::cmp::Reverse;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::lanes::{GROUP, LANES, Row, Vector, group_ends, rows};
use super::prepared::{Entries, byte};
use crate::lz77::MAX_MATCH;

#[derive(Clone, Copy, Default)]
pub struct State {
    pub longest: u16,
    pub link: u16,
    /// The last position of the query at which the state's strings start.
    pub last: u16,
}

/// The top bits of an edge are a *bound*: the match is one byte longer than the one before it, or
/// the bound if that is less. The low bits are the state that the edge leads to.
type Edge = i32;
const BOUND_SHIFT: u32 = 23;

/// A query of up to `MAX_SHORT` bytes has states of so few bits, that an edge has room above them
/// for [`State::last`]. That spares a look-up for each byte.
const SHORT_STATE_BITS: u32 = 12;
const MAX_SHORT: usize = (1 << (BOUND_SHIFT - SHORT_STATE_BITS)) - 1;

/// The edges in one line of the cache, which is a [`Row`].
const LINE: usize = LANES;

/// A walk keeps this many steps, and hands over the oldest. Vector code can read that one without
/// waiting for the scalar stores, and runs beside the look-ups.
const STEPS: usize = 8;

pub struct Automaton {
    /// The root is state 0.
    pub states: Vec<State>,
    /// The states by their longest strings, so each comes after its link.
    pub by_length: Vec<u16>,
    /// The state of the query's whole suffix at each position.
    pub suffixes: Vec<u16>,
    /// For each byte, the place of the root's edge in the flattened table.
    root_edges: [u32; 256],
    /// A line holds one state's edges for sixteen bytes, and a *plane* holds every state's line for
    /// those bytes. The query's commonest bytes share the first plane, so that a walk needs little
    /// of the cache.
    table: Vec<Row>,
    /// The bits of an edge that hold its state.
    state_mask: Edge,
    /// Each [`State::last`], padded so that any 16 bits are a place in it. It is used unless
    /// `edges_hold_lasts`.
    lasts: Vec<u16>,
    edges_hold_lasts: bool,
}

impl Default for Automaton {
    fn default() -> Self {
        let (states, by_length, suffixes, table, state_mask, lasts, edges_hold_lasts) =
            Default::default();
        Self {
            states,
            by_length,
            suffixes,
            root_edges: [0; 256],
            table,
            state_mask,
            lasts,
            edges_hold_lasts,
        }
    }
}

/// The automaton while it grows. Its edges have no bounds yet, and a missing edge is 0.
struct Builder<'a, S> {
    simd: S,
    states: &'a mut Vec<State>,
    table: &'a mut [Row],
    /// The lines of a plane, which are as many as there may be states.
    plane: usize,
    is_short: bool,
}

impl<S: Simd> Builder<'_, S> {
    /// Adds a state with the edges of `like`, or with none. Returns it, and an edge that leads to it.
    #[inline(always)]
    fn add(&mut self, state: State, like: Option<usize>) -> (usize, Edge) {
        let (new, mut first) = (self.states.len(), 0);
        while first < self.table.len() {
            let line = like.map_or(&Row::ZERO, |like| &self.table[first + like]).get(self.simd);
            self.table[first + new].set(line);
            first += self.plane;
        }
        self.states.push(state);
        let last = if self.is_short { Edge::from(state.last) } else { 0 };
        (new, last << SHORT_STATE_BITS | new as Edge)
    }

    /// A state's edge for the byte whose edge from the root is at `root_edge`.
    #[inline(always)]
    fn edge(&mut self, state: usize, root_edge: usize) -> &mut Edge {
        &mut self.table[root_edge / LINE + state].0[root_edge % LINE]
    }

    /// Adds the byte at `at`. `whole` is the state of the text after it; returns the new one.
    #[inline(always)]
    fn prepend(&mut self, whole: usize, at: usize, root_edge: usize) -> usize {
        let longest = self.states[whole].longest + 1;
        let (new, to_new) = self.add(State { longest, link: 0, last: at as u16 }, None);
        let mut state = whole;
        while *self.edge(state, root_edge) == 0 {
            *self.edge(state, root_edge) = to_new;
            if state == 0 {
                return new;
            }
            state = self.states[state].link.into();
        }
        let to_target = *self.edge(state, root_edge);
        let target = (to_target & state_mask(self.is_short)) as usize;
        let longest = self.states[state].longest + 1;
        if self.states[target].longest == longest {
            self.states[new].link = target as u16;
            return new;
        }
        // Only the shorter strings of `target` also start here, so they split off.
        let (split, to_split) = self.add(State { longest, ..self.states[target] }, Some(target));
        (self.states[target].link, self.states[new].link) = (split as u16, split as u16);
        // The root links to itself, and its edge has changed by the second visit.
        while *self.edge(state, root_edge) == to_target {
            *self.edge(state, root_edge) = to_split;
            state = self.states[state].link.into();
        }
        new
    }
}

fn state_mask(is_short: bool) -> Edge {
    if is_short { (1 << SHORT_STATE_BITS) - 1 } else { u16::MAX.into() }
}

/// Each byte's column, from the commonest in `entries` to the rarest, and the number of columns.
/// The bytes that do not occur share column 0.
fn columns(entries: &[i32]) -> ([u16; 256], usize) {
    let mut columns = [0u16; 256];
    entries.iter().for_each(|&entry| columns[usize::from(byte(entry))] += 1);
    let mut bytes: Vec<_> = (0..256).filter(|&byte| columns[byte] > 0).collect();
    bytes.sort_unstable_by_key(|&byte| Reverse(columns[byte]));
    (1..).zip(&bytes).for_each(|(column, &byte)| columns[byte] = column);
    (columns, bytes.len() + 1)
}

impl Automaton {
    /// Rough nanoseconds to build the automaton of `text`: 30 for each byte, and one more for each
    /// column of the table.
    pub fn cost_ns(text: &[u8]) -> u64 {
        let mut seen = [false; 256];
        text.iter().for_each(|&byte| seen[usize::from(byte)] = true);
        text.len() as u64 * (30 + seen.iter().filter(|&&seen| seen).count() as u64)
    }

    pub fn bytes_held(&self) -> usize {
        self.table.capacity() * size_of::<Row>()
    }

    /// Rebuilds for the strings of `query` that start at `first` or later.
    pub fn build(&mut self, simd_level: Level, query: &Entries, first: usize) {
        let entries = query.all();
        let (columns, width) = columns(entries);
        let (plane, is_short) = (2 * entries.len() + 1, entries.len() <= MAX_SHORT);
        let lines = plane * width.div_ceil(LINE);
        self.root_edges =
            columns.map(usize::from).map(|it| (it / LINE * plane * LINE + it % LINE) as u32);
        self.state_mask = state_mask(is_short);
        self.states.clear();
        self.suffixes.clear();
        self.suffixes.resize(entries.len(), 0);
        let Self { states, suffixes, root_edges, table, .. } = self;
        let table = rows(table, lines);
        dispatch!(simd_level, simd => {
            let mut builder = Builder { simd, states, table, plane, is_short };
            let (mut whole, _) = builder.add(State::default(), None);
            for at in (first..entries.len()).rev() {
                whole = builder.prepend(whole, at, root_edges[usize::from(byte(entries[at]))] as usize);
                suffixes[at] = whole as u16;
            }
        });
        self.sort_by_length();
        self.list_lasts(is_short);
        dispatch!(simd_level, simd => self.fold_links(simd, plane, lines));
    }

    fn sort_by_length(&mut self) {
        let mut starts = vec![0u32; self.suffixes.len() + 2];
        self.states.iter().for_each(|state| starts[usize::from(state.longest) + 1] += 1);
        starts.iter_mut().fold(0, |before, start| {
            *start += before;
            *start
        });
        self.by_length.resize(self.states.len(), 0);
        for (index, state) in self.states.iter().enumerate() {
            let start = &mut starts[usize::from(state.longest)];
            self.by_length[*start as usize] = index as u16;
            *start += 1;
        }
    }

    fn list_lasts(&mut self, is_short: bool) {
        let Self { states, by_length, lasts, .. } = self;
        // Matches stop at MAX_MATCH, so beyond it the nearest source is that of the first bytes.
        let is_beyond =
            |state: &State| usize::from(states[usize::from(state.link)].longest) >= MAX_MATCH;
        self.edges_hold_lasts = is_short && !states.iter().any(is_beyond);
        if !self.edges_hold_lasts {
            let lasts = rows(lasts, 1 << u16::BITS);
            for index in by_length.iter().map(|&index| usize::from(index)) {
                let state = &states[index];
                lasts[index] =
                    if is_beyond(state) { lasts[usize::from(state.link)] } else { state.last };
            }
        }
    }

    /// Gives each state's own edges their bound, and the state its link's edges for the other bytes.
    #[inline(always)]
    fn fold_links<S: Simd>(&mut self, simd: S, plane: usize, lines: usize) {
        // The first plane comes last, so that the walk finds it in the cache.
        for lines in self.table[..lines].chunks_exact_mut(plane).rev() {
            for index in self.by_length.iter().map(|&index| usize::from(index)) {
                let State { longest, link, .. } = self.states[index];
                let bound = (Edge::from(longest) + 1).min(MAX_MATCH as Edge) << BOUND_SHIFT;
                let (own, inherited) = (lines[index].get(simd), lines[usize::from(link)].get(simd));
                lines[index].set(own.simd_eq(0).select(inherited, own | bound));
            }
        }
    }

    /// The bounds of a step's edges.
    #[inline(always)]
    pub fn bounds<S: Simd>(simd: S, step: &Row) -> Vector<S> {
        (step.get(simd) >> BOUND_SHIFT) & ((1 << (Edge::BITS - BOUND_SHIFT)) - 1)
    }

    /// The states that a step reaches.
    #[inline(always)]
    pub fn targets<S: Simd>(&self, simd: S, step: &Row) -> Vector<S> {
        step.get(simd) & self.state_mask
    }

    /// The [`State::last`] of those states.
    #[inline(always)]
    pub fn last_positions<S: Simd>(&self, simd: S, step: &Row) -> Vector<S> {
        if self.edges_hold_lasts {
            return (step.get(simd) >> SHORT_STATE_BITS) & MAX_SHORT as Edge;
        }
        let (all, mut lasts) = (&self.lasts[..1 << u16::BITS], Row::ZERO);
        for (last, &edge) in lasts.0.iter_mut().zip(&step.0) {
            *last = all[usize::from((edge & self.state_mask) as u16)].into();
        }
        lasts.get(simd)
    }

    /// Walks sixteen documents, laid side by side as entries, from their `ends` to their start. In
    /// that order, `visit` gets the number of each row, the row, and its *step*: the edges taken
    /// there. Steps past a document's end mean nothing.
    #[inline(always)]
    pub fn walk(
        &self,
        entries: &mut [Row],
        ends: &Row,
        mut visit: impl FnMut(usize, &mut Row, &Row),
    ) {
        assert!(!self.table.is_empty(), "the automaton is not built");
        let (mut steps, group_ends) = ([Row::ZERO; STEPS], group_ends(ends));
        let (table, masks) = (&self.table[..], self.state_mask as u64 * (1 << 32 | 1));
        // Zeros follow each document. They keep its lane at the root, unless the query has one too.
        let mut next_end = if self.root_edges[0] == 0 { 0 } else { entries.len() };
        for at in (0..entries.len()).rev() {
            if at + 1 == next_end {
                next_end = restart(&mut steps[(at + 1) % STEPS], ends, next_end);
            }
            // Independent chains of look-ups hide each other's cache misses.
            for (group, end) in group_ends.into_iter().enumerate() {
                if at < end {
                    for two in group * GROUP / 2..(group + 1) * GROUP / 2 {
                        let edges = self.follow(
                            table,
                            steps[(at + 1) % STEPS].two(two) & masks,
                            entries[at].two(two),
                        );
                        steps[at % STEPS].set_two(two, edges);
                    }
                }
            }
            if let Some(row) = entries.get_mut(at + STEPS - 1) {
                visit(at + STEPS - 1, row, &steps[(at + STEPS - 1) % STEPS]);
            }
        }
        for (at, row) in entries.iter_mut().enumerate().take(STEPS - 1).rev() {
            visit(at, row, &steps[at]);
        }
    }

    /// The next edges of two lanes in `table`, from their `states` and their `entries`.
    #[inline(always)]
    fn follow(&self, table: &[Row], states: u64, entries: u64) -> u64 {
        let states = states * LINE as u64;
        let edge = |shift: u32| {
            let root_edge = self.root_edges[usize::from(byte((entries >> shift) as i32))];
            let place = root_edge.wrapping_add((states >> shift) as u32) as usize;
            // SAFETY: `build` gave each state an edge for each byte, at this place. `walk` passes
            // its table, and only states that its edges lead to, or the root.
            u64::from(unsafe { *table.as_ptr().cast::<u32>().add(place) }) << shift
        };
        edge(0) | edge(32)
    }
}

/// Takes the lanes that end at or before `end` back to the root. Returns the next lower end.
#[cold]
fn restart(step: &mut Row, ends: &Row, end: usize) -> usize {
    let ends = ends.0.map(|end| end as usize);
    *step = Row::from_fn(|lane| if ends[lane] <= end { 0 } else { step.0[lane] });
    ends.into_iter().filter(|&other| other < end).max().unwrap_or(0)
}
