//! Bindings of `pdfalearn::formats::json`.

use numpy::PyArray1;
use pdfalearn::formats::json::{Json, Level, Path, Paths, Picked};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;

use super::PySource;
use super::table::{Array, PyTable, forms};
use crate::util::error::IntoPyResult;
use crate::util::job::PyJob;

#[derive(IntoPyObject)]
struct PyPath {
    parent: usize,
    key: String,
    objects: usize,
    scalars: usize,
    is_list: bool,
    values: Vec<String>,
    is_crowded: bool,
}

#[derive(IntoPyObject)]
struct PySurvey {
    paths: Vec<PyPath>,
    faults: Vec<Py<PyBaseException>>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PyLevel {
    path: usize,
    columns: Vec<(Vec<usize>, String)>,
}

#[derive(IntoPyObject)]
struct PyPicked<'py> {
    table: PyTable<'py>,
    owners: Array<'py, u32>,
}

#[pyclass(name = "Json", module = "pdfalearn._native.formats")]
pub struct PyJson(Json);

#[pymethods]
impl PyJson {
    #[new]
    fn new() -> Self {
        Self(Json::default())
    }

    fn add(
        &mut self,
        py: Python<'_>,
        source: &mut PySource,
        by_line: bool,
        job: &PyJob,
    ) -> PyResult<()> {
        job.run(py, |job| self.0.add(&mut source.0, by_line, job))
    }

    /// `dotted` are the paths that will be asked for, in which `*` stands for every key.
    fn survey(
        &mut self,
        py: Python<'_>,
        dotted: Vec<String>,
        is_tolerant: bool,
        job: &PyJob,
    ) -> PyResult<PySurvey> {
        let known = Paths::with_wildcards(&dotted);
        let errors = job.run(py, |job| self.0.survey(&known, is_tolerant, job))?;
        let raised = errors.into_iter().filter_map(|error| Err::<(), _>(error).py().err());
        let convert = |path: &Path| PyPath {
            parent: path.parent,
            key: path.key.clone(),
            objects: path.objects,
            scalars: path.scalars,
            is_list: path.is_list,
            values: path.values.clone(),
            is_crowded: path.is_crowded,
        };
        Ok(PySurvey {
            paths: self.0.paths().all().iter().map(convert).collect(),
            faults: raised.map(|error| error.into_value(py)).collect(),
        })
    }

    fn pick<'py>(
        &self,
        py: Python<'py>,
        levels: Vec<PyLevel>,
        job: &PyJob,
    ) -> PyResult<Vec<PyPicked<'py>>> {
        let level = |PyLevel { path, columns }| Level { path, columns: forms(columns) };
        let levels: Vec<Level> = levels.into_iter().map(level).collect();
        let convert = |Picked { table, owners }| PyPicked {
            table: PyTable::new(py, table),
            owners: PyArray1::from_vec(py, owners),
        };
        Ok(job.run(py, |job| self.0.pick(&levels, job))?.into_iter().map(convert).collect())
    }
}
