//! The monitor. Threads may share one: each call holds its lock.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pdfalearn::detect::monitor::{Counts, Event, Id, Mark, Monitor, Options};
use pdfalearn::util::store;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyInt, PyString};

use super::PyDetector;
use super::findings::{PyAlarm, PyName, alarm};
use crate::formats::table::PyNames;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::store::PyHeader;
use crate::util::vector::Vector;

/// The cases of this many rows are fetched from memory together.
const AHEAD: usize = 64;

/// The alarms of one call, or `None` if it has nothing to report and nothing to warn of.
type Found = Option<Vec<PyAlarm>>;

/// A `str` or an integer as text, and whether it is an integer.
fn spelled(role: &str, value: &Bound<'_, PyAny>) -> PyResult<(PyBackedStr, bool)> {
    if value.is_instance_of::<PyString>() {
        return Ok((value.extract()?, false));
    }
    if value.is_instance_of::<PyBool>()
        || !(value.is_instance_of::<PyInt>() || value.hasattr("__index__")?)
    {
        let found = value.get_type().name()?;
        return Err(PyTypeError::new_err(format!("{role} must be a str or an int, not {found}")));
    }
    let exact = value.is_exact_instance_of::<PyInt>();
    let number = if exact { value.clone() } else { value.call_method0("__index__")? };
    Ok((number.str()?.try_into()?, true))
}

/// A column of text. Neither form has a Python object for each cell.
#[derive(FromPyObject)]
enum Texts<'py> {
    /// Its cells end to end, and the bytes in each.
    Joined { text: PyBackedStr, lengths: Vector<'py, u32> },
    /// Its distinct cells, and each row's index among them.
    Coded { names: Bound<'py, PyNames>, codes: Vector<'py, u32> },
}

impl Texts<'_> {
    fn cells(&self) -> PyResult<impl Iterator<Item = &str> + Send> {
        let (mut rest, names, numbers) = match self {
            Self::Joined { text, lengths } => (&**text, None, lengths),
            Self::Coded { names, codes } => ("", Some(&names.get().0), codes),
        };
        Ok(numbers.as_slice()?.iter().map_while(move |&number| {
            let number = number as usize;
            if let Some(names) = names {
                return (number < names.len()).then(|| names.get(number));
            }
            let cell;
            (cell, rest) = rest.split_at_checked(number)?;
            Some(cell)
        }))
    }
}

/// The columns of some events. One that is empty has no value in any row.
#[derive(FromPyObject)]
struct Rows<'py> {
    cases: Texts<'py>,
    /// Whether the cases are integers.
    numbered: bool,
    symbols: Texts<'py>,
    times: Vector<'py, f64>,
    /// Whether each row states its mark, which is among the `reals` or the `categories`.
    marked: Vector<'py, bool>,
    reals: Vector<'py, f64>,
    categories: Texts<'py>,
    /// A time to tick at before each row, and whether its case ends after it.
    ticks: Vector<'py, f64>,
    ends: Vector<'py, bool>,
}

#[derive(IntoPyObject)]
struct PyOptions {
    idle: Option<f64>,
    max_cases: usize,
    drift_rate: Option<f64>,
}

#[derive(IntoPyObject)]
struct PyCounts {
    events: u64,
    cases: u64,
    open: usize,
    alarms: u64,
    late: u64,
    dropped: u64,
}

#[derive(IntoPyObject)]
struct Loaded {
    header: PyHeader,
    core: PyMonitor,
}

#[pyclass(name = "Monitor", module = "pdfalearn._native.detector", frozen)]
pub struct PyMonitor(Mutex<Monitor>);

impl PyMonitor {
    /// No holder of the lock waits for the GIL, so it may be taken with the GIL or without.
    fn lock(&self) -> MutexGuard<'_, Monitor> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call(&self, work: impl FnOnce(&mut Monitor)) -> Found {
        let mut monitor = self.lock();
        let late_and_dropped =
            |monitor: &Monitor| (monitor.counts().late, monitor.counts().dropped);
        let before = late_and_dropped(&monitor);
        work(&mut monitor);
        let alarms = monitor.take_alarms();
        (!alarms.is_empty() || late_and_dropped(&monitor) != before)
            .then(|| alarms.into_iter().map(alarm).collect())
    }
}

#[pymethods]
impl PyMonitor {
    #[new]
    fn new(
        py: Python<'_>,
        detector: &PyDetector,
        idle: Option<f64>,
        max_cases: usize,
        drift_rate: Option<f64>,
        job: &PyJob,
    ) -> PyResult<Self> {
        let options = Options { idle, max_cases, drift_rate };
        let monitor = job.run_sized(py, 0, |job| Monitor::new(detector.0.clone(), options, job))?;
        Ok(Self(monitor.into()))
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        py.detach(|| store::from_json::<Monitor>(json)).map(|monitor| Self(monitor.into())).py()
    }

    fn to_json(&self, py: Python<'_>, report: Option<&str>) -> PyResult<String> {
        py.detach(|| store::to_json(&*self.lock(), report)).py()
    }

    fn detector(&self) -> PyDetector {
        PyDetector(self.lock().detector().clone())
    }

    fn save(&self, py: Python<'_>, path: PathBuf, fields: &str) -> PyResult<()> {
        py.detach(|| store::save(&*self.lock(), fields, &path)).py()
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Loaded> {
        let (header, monitor) = py.detach(|| store::load::<Monitor>(&path)).py()?;
        Ok(Loaded { header: header.into(), core: Self(monitor.into()) })
    }

    fn options(&self) -> PyOptions {
        let Options { idle, max_cases, drift_rate } = self.lock().options();
        PyOptions { idle, max_cases, drift_rate }
    }

    fn set_limits(&self, idle: Option<f64>, max_cases: usize) -> PyResult<()> {
        self.lock().set_limits(idle, max_cases).py()
    }

    fn counts(&self) -> PyCounts {
        let monitor = self.lock();
        let Counts { events, cases, alarms, late, dropped, .. } = *monitor.counts();
        PyCounts { events, cases, open: monitor.nb_open(), alarms, late, dropped }
    }

    fn last_dropped(&self) -> Option<PyName> {
        self.lock().counts().last_dropped.clone().map(PyName::from)
    }

    fn open_cases(&self) -> Vec<PyName> {
        self.lock().open_cases().into_iter().map(PyName::from).collect()
    }

    /// `mark` is a `str` for a category.
    fn push(
        &self,
        case: &Bound<'_, PyAny>,
        symbol: &Bound<'_, PyAny>,
        time: Option<f64>,
        mark: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Found> {
        if let Some(time) = time.filter(|time| !time.is_finite()) {
            return Err(PyValueError::new_err(format!("time must be finite, not {time}")));
        }
        let ((text, is_number), symbol) = (spelled("case", case)?, spelled("symbol", symbol)?.0);
        let mark = match mark.map(|mark| (mark, mark.cast::<PyString>())) {
            None => Mark::Unstated,
            Some((_, Ok(name))) => Mark::Category(name.to_str()?),
            Some((mark, Err(_))) => Mark::Real(mark.extract()?),
        };
        let (case, time) = (Id { text: &text, is_number }, time.unwrap_or(f64::NAN));
        Ok(self.call(|monitor| monitor.push(Event { case, symbol: &symbol, time, mark })))
    }

    fn push_rows(&self, py: Python<'_>, rows: Rows<'_>) -> PyResult<Found> {
        let (events, is_number) = (rows.cases.cells()?.zip(rows.symbols.cells()?), rows.numbered);
        let (times, reals, ticks) =
            (rows.times.as_slice()?, rows.reals.as_slice()?, rows.ticks.as_slice()?);
        let (marked, ends) = (rows.marked.as_slice()?, rows.ends.as_slice()?);
        let mut categories = rows.categories.cells()?;
        let mut ahead = rows.cases.cells()?;
        let work = |monitor: &mut Monitor| {
            for (row, (text, symbol)) in events.enumerate() {
                if row % AHEAD == 0 {
                    monitor.expect(ahead.by_ref().take(AHEAD));
                }
                let mark = match (marked.get(row), categories.next(), reals.get(row)) {
                    (Some(true), Some(name), _) => Mark::Category(name),
                    (Some(true), _, Some(&mark)) => Mark::Real(mark),
                    _ => Mark::Unstated,
                };
                if let Some(&now) = ticks.get(row) {
                    monitor.tick(now);
                }
                let time = times.get(row).copied().unwrap_or(f64::NAN);
                monitor.push(Event { case: Id { text, is_number }, symbol, time, mark });
                if ends.get(row) == Some(&true) {
                    monitor.end(text);
                }
            }
        };
        Ok(py.detach(|| self.call(work)))
    }

    fn end(&self, case: &Bound<'_, PyAny>) -> PyResult<Found> {
        let text = spelled("case", case)?.0;
        Ok(self.call(|monitor| monitor.end(&text)))
    }

    fn end_all(&self, py: Python<'_>) -> Found {
        py.detach(|| self.call(Monitor::end_all))
    }

    fn tick(&self, now: f64) -> Found {
        self.call(|monitor| monitor.tick(now))
    }
}
