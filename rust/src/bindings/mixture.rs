//! Bindings of the mixture. The Python layer checks the arguments.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use super::class_models::{Cells, cells};
use super::{detached, slices};
use crate::class_models::Class;
use crate::class_models::mixture::calibration::{Calibration, Softmax};
use crate::class_models::mixture::examples::Examples;
use crate::class_models::mixture::fit::{FULL_BYTES, Options, PROGRESS, fit};
use crate::class_models::mixture::lists::Lists;
use crate::class_models::mixture::model::{self, Choice};
use crate::class_models::mixture::phrases::Weighting;
use crate::class_models::mixture::table::{Records, Table};
use crate::error::Error;

/// The four numbers of a [`Softmax`], or the upper slope and then the threshold of each label.
type Numbers = Vec<f32>;

#[pyclass(frozen, module = "fastncd._native")]
struct Mixture(model::Mixture);

#[pymethods]
impl Mixture {
    #[classattr]
    const PROGRESS: u64 = PROGRESS;

    /// With a `version_2_factor`, `table` is in format version 2, and is multiplied by that.
    #[new]
    #[pyo3(signature = (table, weighting, biases, calibration, several_labels, version_2_factor=None))]
    fn new(
        py: Python<'_>,
        table: &[u8],
        weighting: [f32; 3],
        biases: Vec<f32>,
        calibration: Numbers,
        several_labels: bool,
        version_2_factor: Option<f32>,
    ) -> PyResult<Self> {
        detached(py, 1, None, |_| {
            let records = match version_2_factor {
                Some(factor) => Records::from_version_2(table, biases.len(), factor)?,
                None => Records::new(table.to_vec(), biases.len()),
            };
            let [start_boost, token_bytes, text_bytes] = weighting;
            let table = Table::new(records, Weighting { start_boost, token_bytes, text_bytes })?;
            let calibration = match calibration[..] {
                [noise, midpoint, slope, power] if !several_labels => {
                    Calibration::OneLabel(Softmax { noise, midpoint, slope, power })
                }
                [upper_slope, ref thresholds @ ..] => {
                    Calibration::SeveralLabels { upper_slope, thresholds: thresholds.to_vec() }
                }
                [] => return Err(Error::Invalid("the saved calibration is missing".into())),
            };
            Ok(Self(model::Mixture { table, biases, calibration }))
        })
    }

    /// A mixture, and what pruning it to `max_bytes` cost. Text `i` has the classes
    /// `codes[starts[i]:starts[i + 1]]`.
    #[staticmethod]
    #[expect(clippy::too_many_arguments, reason = "these are the Python method's arguments")]
    fn fit(
        py: Python<'_>,
        texts: Vec<PyBackedBytes>,
        codes: PyReadonlyArray1<Class>,
        starts: PyReadonlyArray1<isize>,
        weights: PyReadonlyArray1<f64>,
        several_labels: bool,
        log_factors: Vec<f32>,
        max_bytes: Option<usize>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(Self, Option<f32>)> {
        let (codes, weights, mut labels) =
            (codes.as_slice()?, weights.as_slice()?.to_vec(), Lists::default());
        starts
            .as_slice()?
            .windows(2)
            .try_for_each(|ends| labels.push(&codes[ends[0] as usize..ends[1] as usize]))?;
        let options =
            Options { several_labels, log_factors, max_bytes: max_bytes.unwrap_or(FULL_BYTES) };
        let (mixture, pruning_cost) = detached(py, threads, progress, |run| {
            let examples =
                Examples::new(&slices(&texts), &labels, &weights, options.log_factors.len())?;
            fit(&examples, &options, run)
        })?;
        Ok((Self(mixture), pruning_cost))
    }

    fn table<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.0.table.records.as_bytes())
    }

    /// The constructor's `weighting`, `biases` and `calibration`.
    fn numbers(&self) -> ([f32; 3], Vec<f32>, Numbers) {
        let Weighting { start_boost, token_bytes, text_bytes } = self.0.table.weighting;
        let calibration = match &self.0.calibration {
            &Calibration::OneLabel(Softmax { noise, midpoint, slope, power }) => {
                vec![noise, midpoint, slope, power]
            }
            Calibration::SeveralLabels { upper_slope, thresholds } => {
                [&[*upper_slope], &thresholds[..]].concat()
            }
        };
        ([start_boost, token_bytes, text_bytes], self.0.biases.clone(), calibration)
    }

    fn rows<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<PyBackedBytes>,
        calibrated: bool,
        threads: usize,
    ) -> PyResult<Cells<'py>> {
        cells(py, threads, |run| self.0.rows(&slices(&texts), calibrated, run))
    }

    /// The likeliest class of each text.
    fn best<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<PyBackedBytes>,
        threads: usize,
    ) -> PyResult<Cells<'py, isize>> {
        cells(py, threads, |run| {
            let parts = self.0.choose(&slices(&texts), Choice::Best, run)?;
            Ok(parts.iter().flat_map(Lists::items).map(|&(class, _)| class as isize).collect())
        })
    }

    /// Each text's `count` likeliest classes, or else those above their thresholds: all the classes,
    /// their probabilities, and how many each text has.
    fn top<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<PyBackedBytes>,
        count: Option<usize>,
        threads: usize,
    ) -> PyResult<(Cells<'py, isize>, Cells<'py>, Cells<'py, isize>)> {
        let choice = count.map_or(Choice::AboveThresholds, Choice::Top);
        let parts = detached(py, threads, None, |run| self.0.choose(&slices(&texts), choice, run))?;
        let chosen = || parts.iter().flat_map(Lists::items);
        Ok((
            PyArray1::from_iter(py, chosen().map(|&(class, _)| class as isize)),
            PyArray1::from_iter(py, chosen().map(|&(_, probability)| probability)),
            PyArray1::from_iter(
                py,
                parts.iter().flat_map(Lists::iter).map(|list| list.len() as isize),
            ),
        ))
    }

    fn contributions<'py>(
        &self,
        py: Python<'py>,
        text: &[u8],
        classes: Vec<Class>,
    ) -> PyResult<Cells<'py>> {
        cells(py, 1, |run| self.0.table.contributions(text, &classes, run))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Mixture>()
}
