//! Bindings of the search for duplicates and near-copies.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PySlice;

use super::class_models::{Cells, cells};
use super::{detached, slices};
use crate::near_copies;

#[pyclass(frozen, module = "fastncd._native")]
struct CopyFinder {
    finder: near_copies::CopyFinder,
    rows: usize,
}

#[pymethods]
impl CopyFinder {
    #[new]
    fn new(py: Python<'_>, texts: Vec<PyBackedBytes>, similarity: f64) -> PyResult<Self> {
        detached(py, 1, None, |run| {
            let finder = near_copies::CopyFinder::new(&slices(&texts), similarity, run)?;
            Ok(Self { finder, rows: texts.len() })
        })
    }

    /// For each of `rows`, the earlier row of `among` that it repeats or -1, and their similarity or 0.
    fn matches<'py>(
        &self,
        rows: Bound<'py, PySlice>,
        among: Bound<'py, PySlice>,
    ) -> PyResult<(Cells<'py, isize>, Cells<'py>)> {
        let range = |slice: &Bound<'py, PySlice>| {
            slice.indices(self.rows as isize).map(|it| it.start as usize..it.stop as usize)
        };
        let (py, rows, among) = (rows.py(), range(&rows)?, range(&among)?);
        let found = detached(py, 1, None, |run| self.finder.matches(rows, among, run))?;
        let (others, similarities): (Vec<_>, Vec<_>) =
            found.iter().map(|it| it.map_or((-1, 0.0), |(row, s)| (row as isize, s))).unzip();
        Ok((PyArray1::from_vec(py, others), PyArray1::from_vec(py, similarities)))
    }

    /// For each row, the first row of its group of near-copies.
    fn groups<'py>(&self, py: Python<'py>) -> PyResult<Cells<'py, isize>> {
        cells(py, 1, |run| Ok(self.finder.groups(run)?.iter().map(|&row| row as isize).collect()))
    }
}

/// For each text, 16 bytes that it shares with its duplicates.
#[pyfunction]
fn fingerprints(py: Python<'_>, texts: Vec<PyBackedBytes>) -> PyResult<Vec<[u8; 16]>> {
    detached(py, 1, None, |run| {
        texts.iter().map(|text| run.check().map(|()| near_copies::fingerprint(text))).collect()
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fingerprints, module)?)?;
    module.add_class::<CopyFinder>()
}
