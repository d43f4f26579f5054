//! The `fastncd._native` module. It converts arguments and releases the GIL, nothing more.

#[cfg(target_os = "linux")]
mod allocator;
mod class_models;
mod distances;
mod encoding;
mod memory;
mod mixture;
mod near_copies;
mod trace;
mod voting;

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::{Error, Result};
use crate::threads::{Run, catch_panic};

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Caller(Box::new(error))
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::Memory => PyMemoryError::new_err(error.to_string()),
            Error::Caller(cause) => match cause.downcast::<PyErr>() {
                Ok(raised) => *raised,
                Err(cause) => PyRuntimeError::new_err(cause.to_string()),
            },
            Error::Codec(_) | Error::Panic(_) | Error::Stopped => {
                PyRuntimeError::new_err(error.to_string())
            }
        }
    }
}

/// Runs `job` without the GIL. Meanwhile the calling thread watches for Ctrl-C, and tells
/// `progress` the amount done.
fn detached<T: Send>(
    py: Python<'_>,
    threads: usize,
    progress: Option<Py<PyAny>>,
    job: impl FnOnce(&Run) -> Result<T> + Send,
) -> PyResult<T> {
    let watcher = |done: u64| {
        Python::attach(|py| {
            py.check_signals()?;
            if let Some(progress) = &progress {
                progress.call1(py, (done,))?;
            }
            Ok(())
        })
    };
    Ok(py.detach(|| catch_panic(|| job(&Run::new(threads, &watcher))))?)
}

fn slices(texts: &[PyBackedBytes]) -> Vec<&[u8]> {
    texts.iter().map(|text| &**text).collect()
}

/// The cores that this process may use, given its affinity and its container's quota.
#[pyfunction]
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(cores, module)?)?;
    module.add_function(wrap_pyfunction!(memory::available_memory, module)?)?;
    module.add_function(wrap_pyfunction!(encoding::guess_encoding, module)?)?;
    distances::register(module)?;
    trace::register(module)?;
    voting::register(module)?;
    mixture::register(module)?;
    near_copies::register(module)?;
    class_models::register(module)
}
