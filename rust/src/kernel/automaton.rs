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

/// A set of the table's columns, of which 0 is never one.
#[derive(Clone, Copy, Default)]
struct ColumnSet([u64; 4]);

impl ColumnSet {
    /// Adds `column`, and returns whether it is new.
    fn insert(&mut self, column: usize) -> bool {
        let (word, bit) = (&mut self.0[(column - 1) / 64 % 4], 1 << ((column - 1) % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline]
    fn for_each(self, mut visit: impl FnMut(usize)) {
        for (index, mut word) in self.0.into_iter().enumerate() {
            while word != 0 {
                visit(64 * index + word.trailing_zeros() as usize + 1);
                word &= word - 1;
            }
        }
    }
}

/// The automaton while it is built, with its states in the order in which they were made.
#[derive(Default)]
struct AutomatonBuilder {
    states: Vec<State>,
    /// The columns in which each state has an edge. The other cells of `edges` hold anything.
    filled: Vec<ColumnSet>,
    edges: Vec<u16>,
    /// The states by their longest strings, and each one's place in that order.
    by_length: Vec<u16>,
    ranks: Vec<u16>,
}

pub struct Automaton {
    /// The root first, and each other state after its link.
    pub states: Vec<State>,
    /// The state of the query's whole suffix at each position.
    pub suffixes: Vec<u16>,
    /// For each byte, the place of the root's edge in the flattened table.
    root_edges: [u32; 256],
    /// A line holds one state's edges for sixteen bytes. The lines for the query's commonest bytes
    /// come first and lie together, so that a walk needs little of the cache.
    table: Vec<Row>,
    /// The bits of an edge that hold its state.
    state_mask: Edge,
    /// Each [`State::last`]. For a long query it is padded, so that any 16 bits are a place in it.
    lasts: Vec<u16>,
    builder: AutomatonBuilder,
}

impl Default for Automaton {
    fn default() -> Self {
        let (states, suffixes, table, lasts, builder) = Default::default();
        Self { states, suffixes, root_edges: [0; 256], table, state_mask: 0, lasts, builder }
    }
}

impl AutomatonBuilder {
    fn reset(&mut self, len: usize, width: usize) {
        self.states.clear();
        self.filled.clear();
        self.add(State::default(), ColumnSet::default());
        self.edges.resize(self.edges.len().max((2 * len + 1) * width), 0);
    }

    fn add(&mut self, state: State, filled: ColumnSet) -> usize {
        self.states.push(state);
        self.filled.push(filled);
        self.states.len() - 1
    }

    /// Adds the byte at `at`. `whole` is the state of the text after it; returns the new one.
    fn prepend(&mut self, whole: usize, at: usize, column: usize, width: usize) -> usize {
        let longest = self.states[whole].longest + 1;
        let new = self.add(State { longest, link: 0, last: at as u16 }, ColumnSet::default());
        let mut state = whole;
        while self.filled[state].insert(column) {
            self.edges[state * width + column] = new as u16;
            if state == 0 {
                return new;
            }
            state = self.states[state].link.into();
        }
        let target = usize::from(self.edges[state * width + column]);
        let longest = self.states[state].longest + 1;
        if self.states[target].longest == longest {
            self.states[new].link = target as u16;
            return new;
        }
        // Only the shorter strings of `target` also start here, so they split off.
        let split = self.add(State { longest, ..self.states[target] }, self.filled[target]);
        let Self { states, edges, .. } = self;
        edges.copy_within(target * width..(target + 1) * width, split * width);
        (states[target].link, states[new].link) = (split as u16, split as u16);
        // The root links to itself, and its edge has changed by the second visit.
        while usize::from(edges[state * width + column]) == target {
            edges[state * width + column] = split as u16;
            state = states[state].link.into();
        }
        new
    }

    fn sort_by_length(&mut self, len: usize) {
        let mut starts = vec![0u16; len + 2];
        self.states.iter().for_each(|state| starts[usize::from(state.longest) + 1] += 1);
        (1..starts.len()).for_each(|length| starts[length] += starts[length - 1]);
        self.by_length.resize(self.states.len(), 0);
        self.ranks.clear();
        for (index, state) in self.states.iter().enumerate() {
            let start = &mut starts[usize::from(state.longest)];
            self.by_length[usize::from(*start)] = index as u16;
            self.ranks.push(*start);
            *start += 1;
        }
    }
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

/// The place of an edge in the flattened table of an automaton with this many `states`.
fn place(states: usize, state: usize, column: usize) -> usize {
    (column / LINE * states + state) * LINE + column % LINE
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
        self.table.capacity() * size_of::<Row>() + self.builder.edges.capacity() * size_of::<u16>()
    }

    /// Rebuilds for the strings of `query` that start at `first` or later.
    pub fn build(&mut self, query: &Entries, first: usize) {
        let entries = query.all();
        let (columns, width) = columns(entries);
        self.builder.reset(entries.len(), width);
        self.suffixes.clear();
        self.suffixes.resize(entries.len(), 0);
        let mut whole = 0;
        for at in (first..entries.len()).rev() {
            let column = columns[usize::from(byte(entries[at]))];
            whole = self.builder.prepend(whole, at, column.into(), width);
            self.suffixes[at] = whole as u16;
        }
        self.number_states();
        self.fill_table(width);
        let states = &self.states;
        self.root_edges = columns.map(|column| place(states.len(), 0, column.into()) as u32);
    }

    /// Numbers the states by length, so that passes over them run in order and the short ones,
    /// which walks visit most, lie together.
    fn number_states(&mut self) {
        let Self { states, suffixes, builder, .. } = self;
        builder.sort_by_length(suffixes.len());
        suffixes.iter_mut().for_each(|state| *state = builder.ranks[usize::from(*state)]);
        states.clear();
        for &built in &builder.by_length {
            let mut state = builder.states[usize::from(built)];
            state.link = builder.ranks[usize::from(state.link)];
            // Matches stop at MAX_MATCH, so beyond it the nearest source is that of the first
            // bytes.
            let link = states.get(usize::from(state.link)).copied().unwrap_or_default();
            if usize::from(link.longest) >= MAX_MATCH {
                state.last = link.last;
            }
            states.push(state);
        }
    }

    fn is_short(&self) -> bool {
        self.suffixes.len() <= MAX_SHORT
    }

    fn fill_table(&mut self, width: usize) {
        let is_short = self.is_short();
        self.state_mask = if is_short { (1 << SHORT_STATE_BITS) - 1 } else { u16::MAX.into() };
        let Self { states, table, lasts, builder, .. } = self;
        let lasts = rows(lasts, if is_short { states.len() } else { 1 << u16::BITS });
        lasts.iter_mut().zip(&*states).for_each(|(last, state)| *last = state.last);
        let table = rows(table, states.len() * width.div_ceil(LINE));
        for (number, (state, &built)) in states.iter().zip(&builder.by_length).enumerate() {
            for lines in table.chunks_exact_mut(states.len()) {
                lines[number] =
                    if number == 0 { Row::ZERO } else { lines[usize::from(state.link)] };
            }
            let bound = (Edge::from(state.longest) + 1).min(MAX_MATCH as Edge) << BOUND_SHIFT;
            builder.filled[usize::from(built)].for_each(|column| {
                let target = builder.edges[usize::from(built) * width + column];
                let target = builder.ranks[usize::from(target)];
                let last = if is_short { lasts[usize::from(target)] } else { 0 };
                let place = place(states.len(), number, column);
                table[place / LINE].0[place % LINE] =
                    bound | Edge::from(last) << SHORT_STATE_BITS | Edge::from(target);
            });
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
        if self.is_short() {
            return (step.get(simd) >> SHORT_STATE_BITS) & MAX_SHORT as Edge;
        }
        let (all, mut lasts) = (&self.lasts[..1 << u16::BITS], Row::ZERO);
        for (last, &edge) in lasts.0.iter_mut().zip(&step.0) {
            *last = all[usize::from(edge as u16)].into();
        }
        lasts.get(simd)
    }

    /// Walks sixteen documents, laid side by side as entries, from their `ends` to their start, and
    /// returns a *step* for each row: the edges taken there. Steps past a document's end mean nothing.
    #[inline(never)]
    pub fn walk<'a>(&self, entries: &[Row], ends: &Row, buffer: &'a mut Vec<Row>) -> &'a [Row] {
        assert!(!self.table.is_empty(), "the automaton is not built");
        let (mut end, steps) = (entries.len(), rows(buffer, entries.len() + 1));
        steps[end] = Row::ZERO;
        let group_ends = group_ends(ends);
        while end > 0 {
            let shorter = ends.0.iter().map(|&end| end as usize).filter(|&other| other < end);
            let start = shorter.max().unwrap_or(0);
            let (entries, steps) = (&entries[start..end], &mut steps[start..=end]);
            match group_ends.iter().filter(|&&group_end| group_end > start).count() {
                1 => self.walk_rows::<GROUP>(entries, steps),
                2 => self.walk_rows::<{ 2 * GROUP }>(entries, steps),
                _ => self.walk_rows::<LANES>(entries, steps),
            }
            for (edge, &end) in steps[0].0.iter_mut().zip(&ends.0) {
                *edge = if end as usize <= start { 0 } else { *edge };
            }
            end = start;
        }
        &steps[..entries.len()]
    }

    /// Takes the first `WIDTH` lanes back over `entries`, from the last of `steps`.
    #[inline(always)]
    fn walk_rows<const WIDTH: usize>(&self, entries: &[Row], steps: &mut [Row]) {
        for (row, entries) in entries.iter().enumerate().rev() {
            let [step, before] = steps[row..].first_chunk_mut().expect("a step follows each row");
            // Independent chains of look-ups hide each other's cache misses.
            for lane in 0..WIDTH {
                let root_edge = self.root_edges[usize::from(byte(entries.0[lane]))];
                let place =
                    root_edge as usize + (before.0[lane] & self.state_mask) as u32 as usize * LINE;
                // SAFETY: `build` gave each state an edge for each byte, at this place. `before`
                // holds edges from this walk, or zeros, which stand for the root: `walk` puts them
                // in every lane that has not started.
                step.0[lane] = unsafe { *self.table.as_ptr().cast::<Edge>().add(place) };
            }
        }
    }
}
