//! Bindings of distances and neighbours. `fastncd.distance.corpus` checks the arguments first.

use std::sync::Arc;

use numpy::{Element, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyTuple};

use super::{detached, slices};
use crate::codecs::Codec;
use crate::compressor::{COMPRESSORS, Engine, Join, Order, Spec};
use crate::corpus::{self, Search};
use crate::error::Result;
use crate::estimates::{corpus_bytes, search_costs_ns};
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

    fn cost_ns(&self, bytes: u64) -> u64 {
        15_000 + 40 * bytes
    }
}

const METRICS: [(&str, Metric); 3] =
    [("ncd", Metric::Ncd), ("cdm", Metric::Cdm), ("clm", Metric::Clm)];
const ORDERS: [(&str, Order); 3] = [
    ("query-first", Order::QueryFirst),
    ("reference-first", Order::ReferenceFirst),
    ("symmetric", Order::Symmetric),
];

pub fn choose<T: Copy>(option: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let chosen = choices.iter().find(|(known, _)| *known == name).map(|&(_, value)| value);
    chosen.ok_or_else(|| PyValueError::new_err(format!("unknown {option} '{name}'")))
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
            true => Spec::Other(Arc::new(Callable(compressor.clone().unbind()))),
            false => Spec::named(compressor.extract()?, level)?,
        };
        let (metric, order) =
            (choose("metric", metric, &METRICS)?, choose("order", order, &ORDERS)?);
        let is_deflate = matches!(spec, Spec::Kernel(coding) if coding.deflate().is_some());
        if engine == "flate2" && !is_deflate {
            let message =
                format!("engine='flate2' computes DEFLATE only, not compressor={compressor:?}");
            return Err(PyValueError::new_err(message));
        }
        let engine = Engine::named(engine)?;
        Ok(Self { spec, metric, join: Join { separator: separator.into(), order }, engine })
    }

    fn length(&self, py: Python<'_>, text: &[u8]) -> PyResult<f64> {
        detached(py, 1, None, |run| self.spec.codec().length(text, run))
    }

    /// Whether lengths are in bits, which need not be whole, and not in bytes.
    fn counts_bits(&self) -> bool {
        self.spec.codec().counts_bits()
    }

    fn distance(&self, py: Python<'_>, query: &[u8], reference: &[u8]) -> PyResult<f64> {
        let lengths =
            detached(py, 1, None, |run| self.spec.pair(&self.join, query, reference, run))?;
        Ok(self.metric.distance(lengths))
    }

    /// Rough nanoseconds of one core for each query's search, from the sizes of the texts. The
    /// engine is left out of the estimate, since it must not change a result.
    fn search_costs_ns(
        &self,
        queries: Vec<usize>,
        references: Vec<usize>,
        indexed: bool,
        candidates: Option<u64>,
    ) -> PyResult<Vec<f64>> {
        let compressor = self.spec.compressor(&self.join, Engine::named("auto")?);
        Ok(search_costs_ns(&*compressor, &queries, &references, indexed.then_some(candidates)))
    }

    /// Roughly the memory that texts of these sizes take in a corpus.
    fn corpus_bytes(&self, sizes: Vec<usize>, indexed: bool) -> usize {
        corpus_bytes(&*self.spec.compressor(&self.join, self.engine), &sizes, indexed)
    }
}

#[derive(FromPyObject)]
enum Matrix<'py> {
    Double(PyReadwriteArray2<'py, f64>),
    Single(PyReadwriteArray2<'py, f32>),
}

/// The Python layer's lock keeps `extend` apart from the searches.
#[pyclass(module = "fastncd._native")]
pub struct Corpus(pub corpus::Corpus);

impl Corpus {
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
            let corpus = &self.0;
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
        Self(corpus::Corpus::new(compressor, measure.metric, indexed))
    }

    fn __len__(&self) -> usize {
        self.0.row_count()
    }

    /// The number of distinct texts.
    fn document_count(&self) -> usize {
        self.0.documents().len()
    }

    fn extend(
        &mut self,
        py: Python<'_>,
        texts: Vec<PyBackedBytes>,
        threads: usize,
    ) -> PyResult<()> {
        detached(py, threads, None, |run| {
            let texts = texts.iter().map(|text| Box::from(&**text)).collect();
            self.0.extend(texts, run)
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
            self.0.lengths(&slices(&queries), out.outer_iter_mut(), columns, run)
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
            self.0.nearest(&slices(&queries), k, exclude.as_deref(), search, found, run)
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let names = COMPRESSORS.map(|compressor| compressor.name);
    let in_kernel = |name: &&str| matches!(Spec::named(name, None), Ok(Spec::Kernel(_)));
    let indexable: Vec<_> = names.into_iter().filter(in_kernel).collect();
    let lists: [(_, &[_]); _] = [
        ("COMPRESSORS", &names),
        ("INDEXABLE", &indexable),
        ("METRICS", &METRICS.map(|(name, _)| name)),
        ("ORDERS", &ORDERS.map(|(name, _)| name)),
        ("ENGINES", &Engine::NAMES),
    ];
    for (name, list) in lists {
        module.add(name, PyTuple::new(module.py(), list)?)?;
    }
    module.add_class::<Measure>()?;
    module.add_class::<Corpus>()
}
