//! The suffix automaton of a query, read backwards, as one dense table.
//!
//! Walking a document through it from its last byte to its first gives, at each position, the
//! longest string that starts there and also stands in the query. Failure links are folded into the
//! table, so a byte costs one look-up and no branch.
//!
//! A state stands for strings that start at the same positions of the query. They are prefixes of
//! its longest one, down to one byte more than the longest string of its link.

use super::halves::{NEARNESS_BITS, Words, byte};
use super::lanes::{LANES, Row};
use crate::lz77::MAX_MATCH;

/// A step's result holds a bound on the match length above this many bits, and a label below.
/// The match is one byte longer than the one before it, or the bound if that is less.
pub const LABEL_BITS: u32 = NEARNESS_BITS + 1;

#[derive(Clone, Copy, Default)]
pub struct State {
    pub longest: u16,
    pub link: u16,
    /// The last position of the query at which the state's strings start.
    pub last: u16,
}

#[derive(Clone, Copy, Default)]
struct Edge {
    /// Where the next state's edges start in the table.
    next: u32,
    result: i32,
}

/// What a walk reports of each state that it reaches.
#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    LastPosition,
    State,
}

pub struct Automaton {
    pub states: Vec<State>,
    /// Every state but the root, each after its link.
    pub by_length: Vec<u16>,
    /// The state of the query's whole suffix at each position.
    pub suffixes: Vec<u16>,
    later: Vec<State>,
    /// Each byte's column in the table. Bytes that the query lacks share column 0.
    columns: [u16; 256],
    table: Vec<Edge>,
    /// The automaton's own edges; 0 is none, since no edge leads to the root.
    edges: Vec<u16>,
}

impl Default for Automaton {
    fn default() -> Self {
        let (states, by_length, suffixes, later, table, edges) = Default::default();
        Self { states, by_length, suffixes, later, columns: [0; 256], table, edges }
    }
}

impl Automaton {
    /// Rough nanoseconds to build the automaton of `text`.
    pub fn work(text: &[u8]) -> u64 {
        let mut seen = [false; 256];
        text.iter().for_each(|&byte| seen[usize::from(byte)] = true);
        text.len() as u64 * (30 + seen.iter().filter(|&&seen| seen).count() as u64)
    }

    pub fn bytes_held(&self) -> usize {
        self.table.capacity() * size_of::<Edge>()
    }

    /// Rebuilds for the strings of `query` that start at `first` or later.
    pub fn build(&mut self, query: &Words, first: usize, label: Label) {
        let words = query.all();
        self.columns = [0; 256];
        let mut width = 1;
        for &word in words {
            let column = &mut self.columns[usize::from(byte(word))];
            if *column == 0 {
                (*column, width) = (width as u16, width + 1);
            }
        }
        self.states.clear();
        self.states.push(State::default());
        self.edges.clear();
        self.edges.resize((2 * words.len() + 1) * width, 0);
        self.suffixes.resize(words.len(), 0);
        let mut whole = 0;
        for at in (first..words.len()).rev() {
            let column = self.columns[usize::from(byte(words[at]))];
            whole = self.prepend(whole, at, column.into(), width);
            self.suffixes[at] = whole as u16;
        }
        self.sort_by_length();
        self.fill_table(width, label);
        self.find_later_matches();
    }

    /// Adds the byte at `at`. `whole` is the state of the text after it; returns the new one.
    fn prepend(&mut self, whole: usize, at: usize, column: usize, width: usize) -> usize {
        let Self { states, edges, .. } = self;
        let new = states.len();
        states.push(State { longest: states[whole].longest + 1, link: 0, last: at as u16 });
        let mut state = whole;
        while edges[state * width + column] == 0 {
            edges[state * width + column] = new as u16;
            if state == 0 {
                return new;
            }
            state = states[state].link.into();
        }
        let target = usize::from(edges[state * width + column]);
        let longest = states[state].longest + 1;
        if states[target].longest == longest {
            states[new].link = target as u16;
            return new;
        }
        // Only the shorter strings of `target` also start here, so they split off.
        let split = states.len();
        states.push(State { longest, ..states[target] });
        edges.copy_within(target * width..(target + 1) * width, split * width);
        (states[target].link, states[new].link) = (split as u16, split as u16);
        // The root links to itself, and its edge has changed by the second visit.
        while usize::from(edges[state * width + column]) == target {
            edges[state * width + column] = split as u16;
            state = states[state].link.into();
        }
        new
    }

    fn sort_by_length(&mut self) {
        let mut starts = vec![0u16; self.suffixes.len() + 2];
        self.states[1..].iter().for_each(|state| starts[usize::from(state.longest) + 1] += 1);
        (1..starts.len()).for_each(|length| starts[length] += starts[length - 1]);
        self.by_length.resize(self.states.len() - 1, 0);
        for (index, state) in self.states.iter().enumerate().skip(1) {
            let start = &mut starts[usize::from(state.longest)];
            self.by_length[usize::from(*start)] = index as u16;
            *start += 1;
        }
    }

    fn fill_table(&mut self, width: usize, label: Label) {
        let Self { states, by_length, table, edges, .. } = self;
        // Matches stop at MAX_MATCH, so beyond it the nearest source is that of the first bytes.
        for &state in by_length.iter() {
            let link = states[usize::from(states[usize::from(state)].link)];
            if usize::from(link.longest) >= MAX_MATCH {
                states[usize::from(state)].last = link.last;
            }
        }
        if table.len() < states.len() * width {
            table.resize(states.len() * width, Edge::default());
        }
        table[..width].fill(Edge::default());
        for state in std::iter::once(0).chain(by_length.iter().map(|&state| usize::from(state))) {
            let State { longest, link, .. } = states[state];
            let (row, link) = (state * width, usize::from(link) * width);
            table.copy_within(link..link + width, row);
            let bound = (i32::from(longest) + 1).min(MAX_MATCH as i32) << LABEL_BITS;
            for (edge, &target) in table[row..row + width].iter_mut().zip(&edges[row..]) {
                if target != 0 {
                    let last = states[usize::from(target)].last;
                    let label = if label == Label::State { target } else { last };
                    *edge = Edge {
                        next: u32::from(target) * width as u32,
                        result: bound | i32::from(label),
                    };
                }
            }
        }
    }

    /// The longest string at position `at` of the query that also starts at a later position, and
    /// the last such position. Its length is 0 if there is none.
    pub fn later_match(&self, at: usize) -> State {
        self.later[at]
    }

    fn find_later_matches(&mut self) {
        self.later.clear();
        self.later.resize(self.suffixes.len(), State::default());
        // The states that share a last position form a path of links, which one link leaves.
        for state in &self.states[1..] {
            let link = self.states[usize::from(state.link)];
            if link.last != state.last {
                self.later[usize::from(state.last)] = link;
            }
        }
    }

    /// Walks sixteen documents, laid side by side as words, from their `ends` to their start.
    /// Results past a document's end mean nothing.
    #[inline(never)]
    pub fn walk(&self, words: &[Row], ends: &Row, results: &mut [Row]) {
        assert!(!self.table.is_empty(), "the automaton is not built");
        // Sixteen independent chains of look-ups hide each other's cache misses.
        let mut states = [0u32; LANES];
        let mut end = words.len();
        while end > 0 {
            let shorter = ends.0.iter().map(|&end| end as usize).filter(|&other| other < end);
            let start = shorter.max().unwrap_or(0);
            for (words, results) in words[start..end].iter().zip(&mut results[start..end]).rev() {
                for lane in 0..LANES {
                    let column = self.columns[usize::from(byte(words.0[lane]))];
                    // SAFETY: `build` gave each state `width` edges in the table. A column is below
                    // `width`, and a state here is 0 or the `next` of such an edge: a row's start.
                    let edge = unsafe {
                        self.table.get_unchecked(states[lane] as usize + usize::from(column))
                    };
                    (states[lane], results.0[lane]) = (edge.next, edge.result);
                }
            }
            for (state, &end) in states.iter_mut().zip(&ends.0) {
                *state = if end as usize == start { 0 } else { *state };
            }
            end = start;
        }
    }
}
