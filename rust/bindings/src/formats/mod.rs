//! Bindings of `pdfalearn::formats`.

mod json;
pub mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;

use numpy::PyArray1;
use pdfalearn::formats::{
    self, Abbadingo, CsvRows, CsvShape, Layout, Limits, MarkField, Scope, Source, Traces, Written,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use table::{Array, PyTable, forms};

use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;
use crate::util::io::PyFile;
use crate::util::job::PyJob;

/// The content of a file of traces. `label_codes` index `label_names`, for each row.
#[derive(IntoPyObject)]
struct PyTraces<'py> {
    sample: PySample,
    declared: Option<usize>,
    label_names: Option<Bound<'py, PyTuple>>,
    label_codes: Option<Array<'py, u32>>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PyCsvShape {
    header: Vec<String>,
    first_line: usize,
    separator: char,
    has_header: bool,
    open_ended: bool,
    quotes: Option<bool>,
}

#[derive(IntoPyObject)]
struct PyCsvRows<'py> {
    table: PyTable<'py>,
    unclosed_line: Option<usize>,
}

#[derive(IntoPyObject)]
struct PyScope<'py> {
    table: PyTable<'py>,
    types: Vec<BTreeSet<String>>,
    keys_seen: BTreeSet<String>,
}

impl<'py> PyScope<'py> {
    fn new(py: Python<'py>, Scope { table, types, keys_seen, .. }: Scope) -> Self {
        Self { table: PyTable::new(py, table), types, keys_seen }
    }
}

#[derive(IntoPyObject)]
struct PyXesLog<'py> {
    traces: PyScope<'py>,
    events: PyScope<'py>,
    owners: Array<'py, u32>,
}

#[pyclass(name = "Source", module = "pdfalearn._native.formats")]
struct PySource(Source);

#[pymethods]
impl PySource {
    /// With a binary `file` to read, `path` only names it.
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        file: Option<Py<PyAny>>,
        max_line_bytes: usize,
        max_xml_depth: usize,
        max_unpacked_bytes: Option<u64>,
        first_line: usize,
    ) -> PyResult<Self> {
        let limits = Limits { max_line_bytes, max_xml_depth, max_unpacked_bytes };
        let open = || match file {
            Some(file) => Source::new(PyFile(file), &path, 0, limits),
            None => Source::open(&path, limits),
        };
        py.detach(open).map(|source| Self(source.starting_at(first_line))).py()
    }

    fn decode_as(&mut self, label: &str) -> PyResult<bool> {
        self.0.decode_as(label).py()
    }

    fn skip_comments(&mut self, prefix: String) {
        self.0.skip_comments(prefix);
    }

    fn is_gzipped(&self) -> bool {
        self.0.is_gzipped()
    }

    fn ends_in_line_end(&self) -> bool {
        self.0.ends_in_line_end()
    }

    fn read_bytes<'py>(&mut self, py: Python<'py>, job: &PyJob) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &job.run(py, |job| self.0.read_bytes(job))?))
    }

    fn read_lines(&mut self, py: Python<'_>) -> PyResult<Option<String>> {
        py.detach(|| self.0.read_lines(&pdfalearn::Job::default())).py()
    }

    fn head(&self) -> &[u8] {
        self.0.head()
    }

    fn is_exhausted(&self) -> bool {
        self.0.is_exhausted()
    }

    /// `labels`, `mark` and `categorical` are for Abbadingo. A negative `mark` is the output.
    fn read_traces<'py>(
        &mut self,
        format: &str,
        labels: bool,
        mark: Option<isize>,
        categorical: Option<bool>,
        collapse: bool,
        job: &Bound<'py, PyJob>,
    ) -> PyResult<PyTraces<'py>> {
        let mark = mark.map(|index| index.try_into().map_or(MarkField::Output, MarkField::Number));
        let layout = match format {
            "abbadingo" => Layout::Abbadingo(Abbadingo { labels, mark, categorical }),
            "chars" => Layout::Chars,
            "pautomac" => Layout::Pautomac,
            _ => Layout::Lines,
        };
        let py = job.py();
        let Traces { sample, labels, declared } =
            job.get().run(py, |job| formats::read_traces(&mut self.0, layout, collapse, job))?;
        let label_names = labels.as_ref().map(|all| convert::names(py, &all.names)).transpose()?;
        let label_codes = labels.map(|all| PyArray1::from_vec(py, bytemuck::cast_vec(all.rows)));
        Ok(PyTraces { sample: PySample(sample), declared, label_names, label_codes })
    }

    fn read_csv<'py>(
        &mut self,
        py: Python<'py>,
        shape: PyCsvShape,
        columns: Vec<(usize, String)>,
        job: &PyJob,
    ) -> PyResult<PyCsvRows<'py>> {
        let PyCsvShape { header, first_line, separator, has_header, open_ended, quotes } = shape;
        let (separator, columns) = (separator as u8, forms(columns));
        let shape = CsvShape { header, first_line, separator, has_header, open_ended, quotes };
        let CsvRows { table, unclosed_line } =
            job.run(py, |job| formats::read_csv(&mut self.0, &shape, &columns, job))?;
        Ok(PyCsvRows { table: PyTable::new(py, table), unclosed_line })
    }

    fn read_xes<'py>(
        &mut self,
        py: Python<'py>,
        trace_keys: Vec<(String, String)>,
        event_keys: Vec<(String, String)>,
        job: &PyJob,
    ) -> PyResult<PyXesLog<'py>> {
        let (trace_keys, event_keys) = (forms(trace_keys), forms(event_keys));
        let log =
            job.run(py, |job| formats::read_xes(&mut self.0, &trace_keys, &event_keys, job))?;
        let (traces, events) = (PyScope::new(py, log.traces), PyScope::new(py, log.events));
        Ok(PyXesLog { traces, events, owners: PyArray1::from_vec(py, log.owners) })
    }
}

#[pyfunction]
fn write_traces(
    py: Python<'_>,
    sample: &PySample,
    path: PathBuf,
    format: &str,
    labels: Option<Vec<String>>,
    job: &PyJob,
) -> PyResult<()> {
    let format = match format {
        "abbadingo" => Written::Abbadingo(labels.as_deref()),
        "chars" => Written::Chars,
        "pautomac" => Written::Pautomac,
        _ => Written::Lines,
    };
    job.run(py, |job| formats::write_traces(&sample.0, &path, format, job))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySource>()?;
    module.add_class::<json::PyJson>()?;
    module.add("OVERFLOW", formats::OVERFLOW)?;
    table::register(module)?;
    module.add_function(wrap_pyfunction!(write_traces, module)?)
}
