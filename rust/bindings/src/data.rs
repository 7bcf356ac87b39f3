//! Samples and their tries.

use numpy::ndarray::ArrayView1;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods};
use pdfalearn::data::sample::{CaseKey, Instant, TimeUnit, Times};
use pdfalearn::util::random;
use pdfalearn::{Ending, Marks, Sample, Symbol, Trie};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;
use crate::util::vector::Vector;

#[pyclass(name = "Sample", module = "pdfalearn._native", frozen, eq)]
#[derive(PartialEq)]
pub struct PySample(pub Sample);

type View<'py, T> = Bound<'py, PyArray1<T>>;

/// A read-only NumPy view of one of a sample's arrays.
fn view<'py, T: Element>(owner: &Bound<'py, PySample>, array: fn(&Sample) -> &[T]) -> View<'py, T> {
    let array = ArrayView1::from(array(&owner.get().0));
    #[expect(unsafe_code)]
    // SAFETY: the view keeps `owner` alive, and a frozen sample never moves or changes its arrays.
    let view = unsafe { PyArray1::borrow_from_array(&array, owner.clone().into_any()) };
    view.readwrite().make_nonwriteable();
    view
}

/// Each unit of time, with the NumPy type that has its layout.
const TIME_TYPES: [(TimeUnit, &str); 3] = [
    (TimeUnit::Nanoseconds, "datetime64[ns]"),
    (TimeUnit::Microseconds, "datetime64[us]"),
    (TimeUnit::Number, "float64"),
];
/// Endings cross as indices into this.
const ENDINGS: [Ending; 3] = [Ending::Unknown, Ending::Finished, Ending::Open];

/// A sample's times, as arrays of integers that are to be viewed as `dtype`.
#[derive(IntoPyObject)]
struct PyTimes<'py> {
    dtype: &'static str,
    events: Option<View<'py, i64>>,
    starts: View<'py, i64>,
    cutoffs: View<'py, i64>,
}

#[pymethods]
impl PySample {
    #[staticmethod]
    fn from_words(
        words: &Bound<'_, PyAny>,
        marks: Option<&Bound<'_, PyAny>>,
        categorical: Option<bool>,
    ) -> PyResult<Self> {
        let mut sample = convert::words(words)?;
        if let Some(marks) = marks {
            let marks = convert::marks(marks, &sample, categorical)?;
            sample = sample.with_marks(marks).py()?;
        }
        Ok(Self(sample.sort_alphabets()))
    }

    #[staticmethod]
    fn from_arrays(
        symbols: &Bound<'_, PyAny>,
        codes: Vector<'_, u32>,
        offsets: Vector<'_, usize>,
    ) -> PyResult<Self> {
        let codes = codes.as_array().iter().copied().map(Symbol).collect();
        Sample::new(convert::alphabet(symbols)?.into(), codes, offsets.as_array().to_vec())
            .map(Self)
            .py()
    }

    fn with_counts(&self, counts: Vector<'_, u64>) -> PyResult<Self> {
        self.0.clone().with_counts(counts.as_array().to_vec()).map(Self).py()
    }

    #[pyo3(signature = (values, categories, at_end, seconds=false, working=false))]
    fn with_marks(
        &self,
        values: Vector<'_, f64>,
        categories: Option<&Bound<'_, PyAny>>,
        at_end: bool,
        seconds: bool,
        working: bool,
    ) -> PyResult<Self> {
        let categories = categories.map(convert::alphabet).transpose()?.map(Into::into);
        let marks =
            Marks { values: values.as_array().to_vec(), categories, at_end, seconds, working };
        self.0.clone().with_marks(marks).map(Self).py()
    }

    fn with_times(
        &self,
        dtype: &str,
        events: Option<Vector<'_, i64>>,
        starts: Vector<'_, i64>,
        cutoffs: Vector<'_, i64>,
    ) -> PyResult<Self> {
        let (unit, _) = (TIME_TYPES.into_iter().find(|known| known.1 == dtype))
            .ok_or_else(|| PyValueError::new_err(format!("times cannot be of type {dtype}")))?;
        let instants = |array: Vector<'_, i64>| -> Vec<Instant> {
            bytemuck::cast_vec(array.as_array().to_vec())
        };
        let (events, starts, cutoffs) = (events.map(instants), instants(starts), instants(cutoffs));
        self.0.clone().with_times(Times { unit, events, starts, cutoffs }).map(Self).py()
    }

    fn with_endings(&self, endings: Vector<'_, u8>) -> PyResult<Self> {
        let endings = endings.as_array().iter().map(|&index| ENDINGS[usize::from(index)]).collect();
        self.0.clone().with_endings(endings).map(Self).py()
    }

    /// A key of 0 stands for a whole case.
    fn with_cases(&self, keys: Vector<'_, u64>) -> PyResult<Self> {
        let cases = keys.as_array().iter().copied().map(CaseKey::new).collect();
        self.0.clone().with_cases(cases).map(Self).py()
    }

    fn renamed(&self, py: Python<'_>, names: Vec<Option<Bound<'_, PyAny>>>) -> PyResult<Self> {
        let names = names.iter().map(|name| name.as_ref().map(convert::name).transpose());
        let names = names.collect::<PyResult<_>>()?;
        py.detach(|| self.0.renamed(names)).map(Self).py()
    }

    fn trimmed(&self, py: Python<'_>) -> Self {
        Self(py.detach(|| self.0.clone().trimmed()))
    }

    fn deal<'py>(&self, py: Python<'py>, share: f64, seed: u64, stream: u64) -> View<'py, u64> {
        py.detach(|| self.0.deal(share, &mut random::stream(seed, stream))).into_pyarray(py)
    }

    fn originals<'py>(&self, py: Python<'py>, job: &PyJob) -> PyResult<Option<View<'py, u64>>> {
        let steps = self.0.nb_events() + self.0.len();
        let counts = job.run_sized(py, steps, |job| self.0.originals(job))?;
        Ok(counts.map(|counts| counts.into_pyarray(py)))
    }

    fn part(&self, py: Python<'_>, counts: Vector<'_, u64>) -> PyResult<Self> {
        let counts = counts.as_slice()?;
        py.detach(|| self.0.part(counts)).map(Self).py()
    }

    fn times<'py>(this: &Bound<'py, Self>) -> Option<PyTimes<'py>> {
        fn integers(instants: Option<&Vec<Instant>>) -> &[i64] {
            instants.map_or(&[], |instants| bytemuck::cast_slice(instants))
        }
        let times = this.get().0.times()?;
        let events = |_| view(this, |s| integers(s.times().and_then(|t| t.events.as_ref())));
        Some(PyTimes {
            dtype: TIME_TYPES.iter().find(|known| known.0 == times.unit)?.1,
            events: times.events.as_ref().map(events),
            starts: view(this, |sample| integers(sample.times().map(|times| &times.starts))),
            cutoffs: view(this, |sample| integers(sample.times().map(|times| &times.cutoffs))),
        })
    }

    fn endings<'py>(&self, py: Python<'py>) -> View<'py, u8> {
        PyArray1::from_iter(py, (0..self.0.len()).map(|row| self.0.ending(row) as u8))
    }

    fn cases<'py>(&self, py: Python<'py>) -> Option<View<'py, u64>> {
        let keys = (0..self.0.len()).map(|row| self.0.case(row).map_or(0, CaseKey::get));
        self.0.has_pieces().then(|| PyArray1::from_iter(py, keys))
    }

    fn silences<'py>(&self, py: Python<'py>) -> View<'py, f64> {
        PyArray1::from_iter(py, (0..self.0.len()).map(|row| self.0.silence(row)))
    }

    fn marks_are_seconds(&self) -> bool {
        self.0.marks().is_some_and(|marks| marks.seconds)
    }

    fn marks_are_working_times(&self) -> bool {
        self.0.marks().is_some_and(|marks| marks.working)
    }

    fn with_elapsed_marks(&self, py: Python<'_>) -> PyResult<Self> {
        py.detach(|| self.0.with_elapsed_marks()).map(Self).py()
    }

    fn without_marks(&self) -> Self {
        Self(self.0.without_marks())
    }

    fn over(&self, symbols: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(self.0.clone().over(&convert::alphabet(symbols)?)))
    }

    fn sort_alphabets(&self, py: Python<'_>) -> Self {
        Self(py.detach(|| self.0.clone().sort_alphabets()))
    }

    fn select(&self, py: Python<'_>, rows: Vector<'_, usize>) -> PyResult<Self> {
        let rows = rows.as_array().to_vec();
        py.detach(|| self.0.select(&rows)).map(Self).py()
    }

    fn concat(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        py.detach(|| self.0.concat(&other.0)).map(Self).py()
    }

    fn collapse(&self, py: Python<'_>) -> Self {
        Self(py.detach(|| self.0.collapse()))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn total(&self) -> u64 {
        self.0.total()
    }

    fn symbols<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::names(py, self.0.alphabet())
    }

    fn categories<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.0.categories().map(|categories| convert::names(py, categories)).transpose()
    }

    fn has_end_marks(&self) -> bool {
        self.0.marks().is_some_and(|marks| marks.at_end)
    }

    fn codes<'py>(this: &Bound<'py, Self>) -> View<'py, u32> {
        view(this, |sample| bytemuck::cast_slice(sample.symbols()))
    }

    fn offsets<'py>(this: &Bound<'py, Self>) -> View<'py, isize> {
        view(this, |sample| bytemuck::cast_slice(sample.offsets()))
    }

    fn counts<'py>(this: &Bound<'py, Self>) -> Option<View<'py, i64>> {
        this.get().0.counts()?;
        Some(view(this, |sample| bytemuck::cast_slice(sample.counts().unwrap_or_default())))
    }

    fn mark_values<'py>(this: &Bound<'py, Self>) -> Option<View<'py, f64>> {
        this.get().0.marks()?;
        Some(view(this, |sample| sample.marks().map_or(&[], |marks| &marks.values)))
    }
}

#[pyclass(name = "Trie", module = "pdfalearn._native", frozen)]
pub struct PyTrie(Trie);

#[pymethods]
impl PyTrie {
    #[new]
    fn new(py: Python<'_>, sample: &PySample, depth: Option<usize>, job: &PyJob) -> PyResult<Self> {
        let steps = sample.0.nb_events() + sample.0.len();
        job.run_sized(py, steps, |job| Trie::new(&sample.0, depth, job)).map(Self)
    }

    fn count(&self, prefix: &PySample, complete: bool) -> u64 {
        let symbols = prefix.0.alphabet().translate(self.0.sample().alphabet());
        let word = prefix.0.symbols().iter().map(|symbol| symbols[symbol.index()]);
        let word: Option<Vec<_>> = word.chain(complete.then_some(Some(Symbol::END))).collect();
        word.and_then(|word| self.0.find(&word)).map_or(0, |node| self.0.count(&node))
    }

    fn nb_nodes(&self, py: Python<'_>) -> usize {
        py.detach(|| self.0.nb_nodes())
    }
}
