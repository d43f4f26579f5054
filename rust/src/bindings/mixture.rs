//! Bindings of the mixture's phrase weights. The Python layer checks the arguments.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use super::class_models::{Cells, cells};
use super::{detached, slices};
use crate::class_models::Class;
use crate::class_models::mixture::phrase_table;
use crate::class_models::mixture::trainer::{FEATURES, Trainer};
use crate::class_models::mixture::{VIEWS, text_key};

#[pyclass(frozen, module = "fastncd._native")]
struct PhraseTrainer(Trainer);

#[pymethods]
impl PhraseTrainer {
    #[classattr]
    const VIEWS: usize = VIEWS;
    #[classattr]
    const FEATURES: usize = FEATURES;

    #[new]
    fn new(
        py: Python<'_>,
        texts: Vec<PyBackedBytes>,
        labels: Vec<Class>,
        weights: Vec<f32>,
        classes: usize,
        start_boost: f32,
        words_only: bool,
    ) -> PyResult<Self> {
        let texts = slices(&texts);
        detached(py, 1, None, |run| {
            Trainer::new(&texts, &labels, &weights, classes, start_boost, words_only, run).map(Self)
        })
    }

    /// The sampled classes, their multiplicities and their features, for each text of the fold.
    fn hold_out<'py>(
        &self,
        py: Python<'py>,
        fold: Vec<bool>,
        threads: usize,
    ) -> PyResult<(Cells<'py, Class>, Cells<'py, f32>, Cells<'py, f32>)> {
        let held = detached(py, threads, None, |run| self.0.hold_out(&fold, run))?;
        Ok((
            PyArray1::from_iter(py, held.iter().flat_map(|text| &text.classes).copied()),
            PyArray1::from_iter(py, held.iter().flat_map(|text| &text.multiplicities).copied()),
            PyArray1::from_iter(
                py,
                held.iter().flat_map(|text| text.features.as_flattened()).copied(),
            ),
        ))
    }

    /// The table's bytes, each class's intercept, and each training text's familiarity.
    fn finish<'py>(
        &self,
        py: Python<'py>,
        weights: [f32; FEATURES],
        max_bytes: usize,
        negligible: f64,
        threads: usize,
    ) -> PyResult<(Bound<'py, PyBytes>, Cells<'py, f32>, Cells<'py, f32>)> {
        let merged =
            detached(py, threads, None, |run| self.0.finish(&weights, max_bytes, negligible, run))?;
        Ok((
            PyBytes::new(py, &merged.table),
            PyArray1::from_vec(py, merged.intercepts),
            PyArray1::from_vec(py, merged.familiarities),
        ))
    }
}

#[pyclass(frozen, module = "fastncd._native")]
struct PhraseTable(phrase_table::PhraseTable);

#[pymethods]
impl PhraseTable {
    #[new]
    fn new(py: Python<'_>, data: &[u8], classes: usize, start_boost: f32) -> PyResult<Self> {
        detached(py, 1, None, |_| {
            phrase_table::PhraseTable::new(data, classes, start_boost).map(Self)
        })
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.0.as_bytes())
    }

    fn scores<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<PyBackedBytes>,
        threads: usize,
    ) -> PyResult<Cells<'py>> {
        cells(py, threads, |run| self.0.scores(&slices(&texts), run))
    }

    fn byte_scores<'py>(&self, py: Python<'py>, text: &[u8]) -> PyResult<Cells<'py>> {
        cells(py, 1, |run| self.0.byte_scores(text, run))
    }
}

#[pyfunction]
fn text_keys(py: Python<'_>, texts: Vec<PyBackedBytes>) -> PyResult<Cells<'_, u64>> {
    cells(py, 1, |_| Ok(texts.iter().map(|text| text_key(text)).collect()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PhraseTrainer>()?;
    module.add_class::<PhraseTable>()?;
    module.add_function(wrap_pyfunction!(text_keys, module)?)
}
