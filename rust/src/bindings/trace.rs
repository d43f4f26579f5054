//! Bindings of the parse that explanations show.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::detached;
use crate::compressor::Spec;
use crate::kernel::trace::{Step, trace};

#[pyclass(frozen, get_all, module = "fastncd._native")]
struct Parse {
    /// Four numbers a token: its start, length, distance and extra bits.
    tokens: Py<PyArray1<i64>>,
    code_bits: Py<PyArray1<f64>>,
    overhead_bits: f64,
    blocks: Vec<&'static str>,
    /// Whether this is the compressor's own parse. If not, it is that of `lz77`.
    is_own: bool,
}

#[pyfunction]
fn parse(py: Python<'_>, data: &[u8], compressor: &str, level: Option<i64>) -> PyResult<Parse> {
    let (parser, is_own) = Spec::named(compressor, level)?.parser();
    let trace = detached(py, 1, None, |run| trace(parser, data, run))?;
    let numbers =
        |it: &Step| [it.start as i64, it.length as i64, it.distance.into(), it.extra_bits.into()];
    let tokens: Vec<_> = trace.steps.iter().flat_map(numbers).collect();
    let code_bits: Vec<_> = trace.steps.iter().map(|it| it.code_bits).collect();
    Ok(Parse {
        tokens: tokens.into_pyarray(py).unbind(),
        code_bits: code_bits.into_pyarray(py).unbind(),
        overhead_bits: trace.overhead_bits,
        blocks: trace.blocks,
        is_own,
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Parse>()?;
    module.add_function(wrap_pyfunction!(parse, module)?)
}
