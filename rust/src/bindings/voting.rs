//! Bindings of the neighbours' vote. `fastncd.neighbors` checks the arguments first.

use numpy::{Element, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyTuple};

use super::distances::{Corpus, choose};
use super::{detached, slices};
use crate::corpus::Search;
use crate::error::Result;
use crate::voting::{Ballot, Labels, Outcome, Rules, TieBreak, Weighting};

type ReadArray<'py, T> = PyReadonlyArray1<'py, T>;

/// The neighbours of some queries.
#[pyclass(frozen, module = "fastncd._native")]
struct Ballots {
    ballots: Vec<Ballot>,
    /// The most neighbours for which the ballots can be counted.
    #[pyo3(get)]
    max_k: usize,
}

/// The fields of `fastncd.neighbors.voting.Rules`.
#[derive(FromPyObject)]
struct PyRules<'py> {
    weights: String,
    tie_break: String,
    class_sizes: ReadArray<'py, f64>,
    class_factors: Option<ReadArray<'py, f64>>,
    seed: u32,
}

#[pymethods]
impl Ballots {
    /// `labels` holds the class and the sample weight of each row of the corpus.
    #[staticmethod]
    fn search(
        corpus: &Corpus,
        labels: (ReadArray<'_, isize>, Option<ReadArray<'_, f64>>),
        k_and_candidates: (usize, Option<usize>),
        leave_out_copies: bool,
        queries: Vec<PyBackedBytes>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (py, (max_k, candidates)) = (labels.0.py(), k_and_candidates);
        let weights = labels.1.as_ref().map(ReadArray::as_slice).transpose()?;
        let labels = Labels { classes: labels.0.as_slice()?, weights };
        let wanted = (max_k, Search::Index { candidates });
        let ballots = detached(py, threads, progress, |run| {
            Ballot::search(&corpus.0, &slices(&queries), labels, wanted, leave_out_copies, run)
        })?;
        Ok(Self { ballots, max_k })
    }

    /// `distances` has a line for each query, and a column for each of `classes`.
    #[staticmethod]
    fn of_matrix(
        distances: PyReadonlyArray2<'_, f64>,
        classes: ReadArray<'_, isize>,
        max_k: usize,
    ) -> PyResult<Self> {
        let (py, matrix) = (distances.py(), distances.as_array());
        let labels = Labels { classes: classes.as_slice()?, weights: None };
        let ballots = detached(py, 1, None, |_| {
            let lines = matrix.outer_iter();
            Ok(lines.map(|it| Ballot::of_distances(it.iter().copied(), labels, max_k)).collect())
        })?;
        Ok(Self { ballots, max_k })
    }

    fn __len__(&self) -> usize {
        self.ballots.len()
    }

    fn __getitem__(&self, mask: ReadArray<'_, bool>) -> Self {
        let chosen = self.ballots.iter().zip(mask.as_array()).filter(|(_, chosen)| **chosen);
        Self { ballots: chosen.map(|(ballot, _)| ballot.clone()).collect(), max_k: self.max_k }
    }

    /// Returns the fields of `fastncd.neighbors.voting.Votes`, as flat arrays.
    fn count<'py>(&self, k: usize, rules: PyRules<'py>) -> PyResult<Bound<'py, PyDict>> {
        let py = rules.class_sizes.py();
        let rules = Rules {
            k,
            weighting: choose("weights", &rules.weights, &Weighting::NAMES)?,
            tie_break: choose("tie_break", &rules.tie_break, &TieBreak::NAMES)?,
            class_sizes: rules.class_sizes.as_slice()?,
            class_factors: rules.class_factors.as_ref().map(ReadArray::as_slice).transpose()?,
            seed: rules.seed,
        };
        let outcomes = detached(py, 1, None, |_| {
            self.ballots.iter().map(|ballot| rules.count(ballot)).collect::<Result<Vec<_>>>()
        })?;
        columns(py, &outcomes, k)
    }
}

fn columns<'py>(py: Python<'py>, outcomes: &[Outcome], k: usize) -> PyResult<Bound<'py, PyDict>> {
    fn put<T: Element>(
        table: &Bound<'_, PyDict>,
        name: &str,
        values: impl Iterator<Item = T>,
    ) -> PyResult<()> {
        table.set_item(name, PyArray1::from_iter(table.py(), values))
    }

    let table = PyDict::new(py);
    let each = || outcomes.iter();
    let winners = || each().map(|outcome| &outcome.classes[outcome.winner]);
    let classes = || each().flat_map(|outcome| &outcome.classes);
    // A held-out query may have fewer than `k` other rows. Its list then ends in row -1.
    let listed = || each().flat_map(|outcome| (0..k).map(|rank| outcome.listed.get(rank)));
    put(&table, "winners", winners().map(|votes| votes.class as isize))?;
    put(&table, "confidence", winners().map(|votes| votes.share))?;
    put(&table, "settled_by", each().map(|outcome| outcome.settled_by as isize))?;
    put(&table, "by_copies", each().map(|outcome| outcome.by_copies))?;
    put(&table, "n_voters", each().map(|outcome| outcome.voting_rows as isize))?;
    put(&table, "total_weights", each().map(|outcome| outcome.total_weight))?;
    put(&table, "distances", listed().map(|it| it.map_or(f64::INFINITY, |it| it.0.distance)))?;
    put(&table, "indices", listed().map(|it| it.map_or(-1, |it| it.0.row as isize)))?;
    put(&table, "codes", listed().map(|it| it.map_or(-1, |it| it.0.class as isize)))?;
    put(&table, "weights", listed().map(|it| it.map_or(0.0, |it| it.1)))?;
    put(&table, "n_classes_voted", each().map(|outcome| outcome.classes.len() as isize))?;
    put(&table, "class_codes", classes().map(|votes| votes.class as isize))?;
    put(&table, "class_shares", classes().map(|votes| votes.share))?;
    put(&table, "class_leads", classes().map(|votes| votes.leads))?;
    Ok(table)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("WEIGHTS", PyTuple::new(py, Weighting::NAMES.map(|(name, _)| name))?)?;
    module.add("TIE_BREAKS", PyTuple::new(py, TieBreak::NAMES.map(|(name, _)| name))?)?;
    module.add_class::<Ballots>()
}
