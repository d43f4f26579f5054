//! Bindings of the parse that explanations show.

use pyo3::prelude::*;

use super::detached;
use crate::kernel::trace::trace;

#[pyclass(frozen, get_all, module = "fastncd._native")]
struct Parse {
    /// (start, length, distance, code bits, extra bits)
    tokens: Vec<(usize, usize, u32, f64, u32)>,
    overhead_bits: f64,
    block: &'static str,
}

#[pyfunction]
fn parse(py: Python<'_>, data: &[u8], gzip: bool) -> PyResult<Parse> {
    let trace = detached(py, 1, None, |run| trace(data, gzip, run))?;
    let tokens = trace
        .steps
        .iter()
        .map(|it| (it.start, it.length, it.distance, it.code_bits, it.extra_bits));
    Ok(Parse { tokens: tokens.collect(), overhead_bits: trace.overhead_bits, block: trace.block })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Parse>()?;
    module.add_function(wrap_pyfunction!(parse, module)?)
}
