//! Bindings of distances and neighbours. `fastncd.distance.corpus` checks the arguments first.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use numpy::{Element, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use super::{detached, slices};
use crate::codecs::Codec;
use crate::compressor::{Engine, Join, Order, Spec};
use crate::corpus::{self, Search};
use crate::error::Result;
use crate::metric::{Lengths, Metric};
use crate::threads::Run;

/// A Python function from bytes to a length.
struct Callable(Py<PyAny>);

impl Codec for Callable {
    fn length(&self, data: &[u8], _: &Run) -> Result<f64> {
        Python::attach(|py| {
            let result = self.0.bind(py).call1((PyBytes::new(py, data),))?;
            match result.extract::<f64>() {
                Ok(length) if length.is_finite() && length >= 0.0 => Ok(length),
                Ok(length) => Err(PyValueError::new_err(format!(
                    "the compressor must return a finite length of at least 0, not {length}"
                ))),
                Err(_) => Err(PyTypeError::new_err(format!(
                    "the compressor must return a length, such as len(compress(data)), not {}",
                    result.get_type().name()?
                ))),
            }
        })
        .map_err(Into::into)
    }
}

fn unknown<T>(option: &str, name: &str) -> PyResult<T> {
    Err(PyValueError::new_err(format!("unknown {option} '{name}'")))
}

/// Everything that defines a distance.
#[pyclass(frozen, module = "fastncd._native")]
struct Measure {
    spec: Spec,
    metric: Metric,
    join: Join,
    engine: Engine,
}

#[pymethods]
impl Measure {
    #[new]
    fn new(
        compressor: Bound<'_, PyAny>,
        level: Option<i64>,
        metric: &str,
        separator: &[u8],
        order: &str,
        engine: &str,
    ) -> PyResult<Self> {
        let spec = match compressor.is_callable() {
            true => Spec::Other(Arc::new(Callable(compressor.unbind()))),
            false => Spec::named(compressor.extract()?, level)?,
        };
        let metric = match metric {
            "ncd" => Metric::Ncd,
            "cdm" => Metric::Cdm,
            "clm" => Metric::Clm,
            name => return unknown("metric", name),
        };
        let order = match order {
            "query-first" => Order::QueryFirst,
            "reference-first" => Order::ReferenceFirst,
            "symmetric" => Order::Symmetric,
            name => return unknown("order", name),
        };
        let engine = Engine::named(engine)?;
        Ok(Self { spec, metric, join: Join { separator: separator.into(), order }, engine })
    }

    fn length(&self, py: Python<'_>, text: &[u8]) -> PyResult<f64> {
        detached(py, 1, None, |run| self.spec.codec(text.len()).length(text, run))
    }

    fn distance(&self, py: Python<'_>, query: &[u8], reference: &[u8]) -> PyResult<f64> {
        let lengths =
            detached(py, 1, None, |run| self.spec.pair(&self.join, query, reference, run))?;
        Ok(self.metric.distance(lengths))
    }
}

#[derive(FromPyObject)]
enum Matrix<'py> {
    Double(PyReadwriteArray2<'py, f64>),
    Single(PyReadwriteArray2<'py, f32>),
}

#[pyclass(frozen, module = "fastncd._native")]
struct Corpus(RwLock<corpus::Corpus>);

impl Corpus {
    /// Call this without the GIL: the thread that holds the lock may be waiting for the GIL.
    fn read(&self) -> RwLockReadGuard<'_, corpus::Corpus> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn fill<T: Element>(
        &self,
        queries: &[PyBackedBytes],
        mut out: PyReadwriteArray2<'_, T>,
        cell: impl Fn(Metric, Lengths) -> T + Send + Sync,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let py = out.py();
        let (columns, mut out) = (out.shape()[1], out.as_array_mut());
        detached(py, threads, progress, |run| {
            let corpus = self.read();
            let metric = corpus.metric();
            corpus.matrix(
                &slices(queries),
                out.outer_iter_mut(),
                columns,
                |lengths| cell(metric, lengths),
                run,
            )
        })
    }
}

#[pymethods]
impl Corpus {
    #[new]
    fn new(measure: &Measure, indexed: bool) -> Self {
        let compressor = measure.spec.compressor(&measure.join, measure.engine);
        Self(RwLock::new(corpus::Corpus::new(compressor, measure.metric, indexed)))
    }

    fn extend(&self, py: Python<'_>, texts: Vec<PyBackedBytes>, threads: usize) -> PyResult<()> {
        detached(py, threads, None, |run| {
            let texts = texts.iter().map(|text| Box::from(&**text)).collect();
            self.0.write().unwrap_or_else(PoisonError::into_inner).extend(texts, run)
        })
    }

    fn distances(
        &self,
        queries: Vec<PyBackedBytes>,
        out: Matrix<'_>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let single = |metric: Metric, lengths| metric.distance(lengths) as f32;
        match out {
            Matrix::Double(out) => self.fill(&queries, out, Metric::distance, threads, progress),
            Matrix::Single(out) => self.fill(&queries, out, single, threads, progress),
        }
    }

    /// Fills `out` with the pairs' lengths, and returns those of the queries and the references.
    fn lengths(
        &self,
        py: Python<'_>,
        queries: Vec<PyBackedBytes>,
        mut out: PyReadwriteArray2<'_, f64>,
        threads: usize,
    ) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let (columns, mut out) = (out.shape()[1], out.as_array_mut());
        detached(py, threads, None, |run| {
            self.read().lengths(&slices(&queries), out.outer_iter_mut(), columns, run)
        })
    }

    fn nearest(
        &self,
        queries: Vec<PyBackedBytes>,
        exclude: Option<Vec<u32>>,
        exact_and_candidates: (bool, Option<usize>),
        out: (PyReadwriteArray2<'_, f64>, PyReadwriteArray2<'_, isize>),
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let (py, (mut distances, mut indices)) = (out.0.py(), out);
        let (mut distances, mut indices) = (distances.as_array_mut(), indices.as_array_mut());
        let k = distances.ncols();
        let (exact, candidates) = exact_and_candidates;
        let search = if exact { Search::Exact } else { Search::Index { candidates } };
        let found = |query: usize, neighbours: &[(f64, u32)]| {
            for (rank, &(distance, index)) in neighbours.iter().enumerate() {
                distances[[query, rank]] = distance;
                indices[[query, rank]] = index as isize;
            }
        };
        detached(py, threads, progress, |run| {
            self.read().nearest(&slices(&queries), k, exclude.as_deref(), search, found, run)
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Measure>()?;
    module.add_class::<Corpus>()
}
