//! Bindings of the models with one compressor for each class. The Python layer checks the arguments.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::{detached, slices};
use crate::class_models::{self, Class, gzip::PrimedGzip, ppm, total_bytes, zstd::PrimedZstd};
use crate::error::Result;
use crate::threads::Run;

/// A table's cells, row by row. Python gives them their shape.
pub type Cells<'py, T = f64> = Bound<'py, PyArray1<T>>;

pub fn cells<T: numpy::Element>(
    py: Python<'_>,
    threads: usize,
    job: impl FnOnce(&Run) -> Result<Vec<T>> + Send,
) -> PyResult<Cells<'_, T>> {
    Ok(PyArray1::from_vec(py, detached(py, threads, None, job)?))
}

/// The Python estimator's lock keeps readers away while `learn` runs.
#[pyclass(module = "fastncd._native")]
struct Ppm(ppm::Ppm);

#[pymethods]
impl Ppm {
    #[new]
    fn new() -> Self {
        Self(ppm::Ppm::default())
    }

    /// The old class `c` becomes `numbers[c]`, one of `classes`; then the texts are counted.
    #[expect(clippy::too_many_arguments, reason = "these are the Python method's arguments")]
    fn learn(
        &mut self,
        py: Python<'_>,
        texts: Vec<PyBackedBytes>,
        labels: Vec<Class>,
        copies: Vec<u16>,
        numbers: Vec<Class>,
        classes: usize,
        threads: usize,
    ) -> PyResult<()> {
        detached(py, threads, None, |run| {
            self.0.renumber(&numbers, classes, run)?;
            self.0.learn(&slices(&texts), &labels, &copies, run)
        })
    }

    fn byte_entropy(&self) -> f64 {
        self.0.byte_entropy()
    }

    fn code_lengths<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<PyBackedBytes>,
        threads: usize,
    ) -> PyResult<Cells<'py>> {
        cells(py, threads, |run| self.0.code_lengths(&slices(&texts), run))
    }

    fn byte_costs<'py>(&self, py: Python<'py>, text: &[u8]) -> PyResult<Cells<'py>> {
        cells(py, 1, |run| self.0.byte_costs(text, run))
    }
}

/// A compressor that has read one class's text.
#[pyclass(frozen, module = "fastncd._native")]
struct Primed(Box<dyn class_models::Primed>);

/// Primes gzip with each class's texts, or zstd if there is a number of `dictionaries`.
#[pyfunction]
fn prime(
    py: Python<'_>,
    classes: Vec<Vec<PyBackedBytes>>,
    dictionaries: Option<usize>,
    threads: usize,
) -> PyResult<Vec<Primed>> {
    let classes: Vec<_> = classes.iter().map(|texts| slices(texts)).collect();
    let work = classes.iter().map(|texts| 20_000 + 30 * total_bytes(texts)).sum();
    detached(py, threads, None, |run| {
        run.map(work, classes.iter(), |texts| {
            Ok(Primed(match dictionaries {
                Some(parts) => Box::new(PrimedZstd::new(texts, parts, run)?),
                None => Box::new(PrimedGzip::new(texts, run)?),
            }))
        })
    })
}

#[pyfunction]
fn primed_lengths(
    py: Python<'_>,
    classes: Vec<Py<Primed>>,
    texts: Vec<PyBackedBytes>,
    threads: usize,
) -> PyResult<Cells<'_>> {
    let classes: Vec<_> = classes.iter().map(|class| &*class.get().0).collect();
    cells(py, threads, |run| class_models::added_lengths_by_class(&classes, &slices(&texts), run))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Ppm>()?;
    module.add_class::<Primed>()?;
    module.add_function(wrap_pyfunction!(prime, module)?)?;
    module.add_function(wrap_pyfunction!(primed_lengths, module)?)
}
