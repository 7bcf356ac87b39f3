//! What an online learner keeps.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use pdfalearn::learn::online::Reservoir;
use pdfalearn::util::store;
use pyo3::prelude::*;

use crate::data::PySample;
use crate::util::error::IntoPyResult;

#[pyclass(name = "Reservoir", module = "pdfalearn._native.online", frozen)]
struct PyReservoir(Mutex<Reservoir>);

/// The kept traces and what is known of the others, read together since another thread may update.
#[derive(IntoPyObject)]
struct Snapshot {
    sample: PySample,
    seen: u64,
    rate: f64,
    lost_names: bool,
}

impl PyReservoir {
    /// Waits for the lock without the GIL, which its holder may need next.
    fn with<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Reservoir) -> T + Send) -> T {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl PyReservoir {
    #[new]
    fn new(budget: usize, half_life: Option<f64>, seed: u64) -> PyResult<Self> {
        Reservoir::new(budget, half_life, seed).map(Mutex::new).map(Self).py()
    }

    fn update(&self, py: Python<'_>, batch: &PySample) -> PyResult<()> {
        self.with(py, |own| own.update(&batch.0)).py()
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        self.with(py, |own| {
            let (seen, rate, lost_names) = (own.seen(), own.rate(), own.lost_names());
            Ok(Snapshot { sample: PySample(own.sample()?), seen, rate, lost_names })
        })
        .py()
    }

    /// Those of the texts that are symbols, or the end of one after a `+`.
    fn known(&self, py: Python<'_>, mut symbols: Vec<String>) -> Vec<String> {
        self.with(py, |own| {
            let names: Vec<String> =
                own.symbols().names().iter().map(ToString::to_string).collect();
            let mut ends: HashSet<&str> = names.iter().map(String::as_str).collect();
            for name in &names {
                ends.extend(name.match_indices('+').map(|(at, _)| &name[at + 1..]));
            }
            symbols.retain(|text| ends.contains(text.as_str()));
        });
        symbols
    }

    fn seen(&self, py: Python<'_>) -> u64 {
        self.with(py, |own| own.seen())
    }

    fn bytes(&self, py: Python<'_>) -> usize {
        self.with(py, |own| own.bytes())
    }

    fn budget(&self, py: Python<'_>) -> usize {
        self.with(py, |own| own.budget())
    }

    fn half_life(&self, py: Python<'_>) -> Option<f64> {
        self.with(py, |own| own.half_life())
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| store::from_json(json)).map(Mutex::new).map(Self).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        self.with(py, |own| store::to_json(own, report)).py()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyReservoir>()
}
