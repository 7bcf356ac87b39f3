//! What the walk of a sample through a model finds. A trace that the model cannot take is an error.

use numpy::{IntoPyArray, PyArray1};
use pdfalearn::StateId;
use pdfalearn::model::Walk;
use pdfalearn::numeric::quantile::{Tie, quantile};
use pyo3::prelude::*;

use super::{Floats, PyModel, index, symbol};
use crate::data::PySample;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::vector::Vector;

/// A state, and a symbol's index or `None` for the end.
type StepKey = (u32, Option<u32>);
type ByStep<T> = std::collections::BTreeMap<StepKey, T>;

#[pyfunction]
fn counts(
    py: Python<'_>,
    model: &PyModel,
    sample: &PySample,
    job: &PyJob,
) -> PyResult<ByStep<f64>> {
    let walk = Walk::new(model.graph(), &sample.0);
    let counts = job.run(py, |job| walk.counts(job)?.all_possible(&walk))?.steps.into_iter();
    Ok(counts.map(|(state, symbol, count)| ((state.0, index(symbol)), count)).collect())
}

/// Row after row, the state before each step.
#[pyfunction]
fn states<'py>(
    py: Python<'py>,
    model: &PyModel,
    sample: &PySample,
    job: &PyJob,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let states = job.run(py, |job| Walk::new(model.graph(), &sample.0).states(job))?;
    Ok(bytemuck::cast_vec(states).into_pyarray(py))
}

/// The state that each row's symbols lead to, or `None` if the model cannot take them.
#[pyfunction]
fn last_states(
    py: Python<'_>,
    model: &PyModel,
    sample: &PySample,
    job: &PyJob,
) -> PyResult<Vec<Option<u32>>> {
    let walk = Walk::new(model.graph(), &sample.0).complete(false);
    let last =
        |row, (): &mut ()| walk.log_probability(row).is_finite().then(|| walk.last_state(row).0);
    job.run(py, |job| walk.map(job, last))
}

#[derive(IntoPyObject)]
struct MarkSummary {
    median: f64,
    mean: f64,
    sum: f64,
}

/// The figures of the real marks on each step that has any.
#[pyfunction]
fn mark_summaries(
    py: Python<'_>,
    model: &PyModel,
    sample: &PySample,
    job: &PyJob,
) -> PyResult<ByStep<MarkSummary>> {
    job.run(py, |job| {
        let steps = Walk::new(model.graph(), &sample.0).marks(job)?.steps;
        let summaries = job.map(steps, |(state, symbol, mut marks)| {
            let sum: f64 = marks.iter().map(|(mark, count)| mark * count).sum();
            let mean = sum / marks.iter().map(|(_, count)| count).sum::<f64>();
            let median = quantile(&mut marks, 0.5, Tie::Mean);
            Ok(median.map(|median| ((state.0, index(symbol)), MarkSummary { median, mean, sum })))
        })?;
        Ok(summaries.into_iter().flatten().collect())
    })
}

#[derive(IntoPyObject)]
struct CountedMarks<'py> {
    marks: Floats<'py>,
    counts: Floats<'py>,
}

/// The marks on one step, with categories numbered as the sample has them.
#[pyfunction]
fn marks_on<'py>(
    py: Python<'py>,
    model: &PyModel,
    sample: &PySample,
    step: StepKey,
    job: &PyJob,
) -> PyResult<CountedMarks<'py>> {
    // This refuses marks of the other kind.
    model.0.walk(&sample.0).py()?;
    let all = job.run(py, |job| Walk::new(model.graph(), &sample.0).marks(job))?;
    let found = all.get(StateId(step.0), symbol(step.1)).into_iter().flatten();
    let (marks, counts): (Vec<_>, Vec<_>) = found.copied().unzip();
    Ok(CountedMarks { marks: marks.into_pyarray(py), counts: counts.into_pyarray(py) })
}

/// The quantiles of weighted values. One that falls between two values is their mean.
#[pyfunction]
fn quantiles(values: Vector<'_, f64>, weights: Vector<'_, f64>, levels: Vec<f64>) -> Vec<f64> {
    let mut weighted: Vec<_> =
        values.as_array().iter().copied().zip(weights.as_array().iter().copied()).collect();
    let at = |level| quantile(&mut weighted, level, Tie::Mean).unwrap_or(f64::NAN);
    levels.into_iter().map(at).collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(counts, module)?)?;
    module.add_function(wrap_pyfunction!(states, module)?)?;
    module.add_function(wrap_pyfunction!(last_states, module)?)?;
    module.add_function(wrap_pyfunction!(mark_summaries, module)?)?;
    module.add_function(wrap_pyfunction!(marks_on, module)?)?;
    module.add_function(wrap_pyfunction!(quantiles, module)?)
}
