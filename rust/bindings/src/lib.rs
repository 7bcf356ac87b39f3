//! `pdfalearn._native`: converts arguments, releases the GIL and maps errors. No algorithm lives here.

mod certify;
mod classify;
mod data;
mod detect;
mod formats;
mod learn;
mod mdp;
mod model;
mod online;
mod pac;
mod predict;
mod stats;
mod util;

use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

const SUBMODULES: &[(&str, Register)] = &[
    ("certify", certify::register),
    ("classify", classify::register),
    ("detector", detect::register),
    ("distance", model::distance::register),
    ("formats", formats::register),
    ("incidence", stats::incidence::register),
    ("marked", model::marked::register),
    ("mdp", mdp::register),
    ("monitoring", stats::changes::register),
    ("online", online::register),
    ("pac", pac::register),
    ("predictor", predict::register),
    ("questions", model::questions::register),
    ("statistics", stats::discrepancy::register),
    ("walk", model::walk::register),
];

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    util::error::register(module)?;
    module.add_class::<util::job::PyJob>()?;
    module.add_class::<model::PyModel>()?;
    module.add_class::<model::PyEdge>()?;
    module.add_class::<data::PySample>()?;
    module.add_class::<data::PyTrie>()?;
    learn::register(module)?;
    util::store::register(module)?;
    for &(name, register) in SUBMODULES {
        let path = format!("pdfalearn._native.{name}");
        let submodule = PyModule::new(py, &path)?;
        register(&submodule)?;
        module.setattr(name, &submodule)?;
        // An extension module is not a package, so `import` finds its submodules only here.
        py.import("sys")?.getattr("modules")?.set_item(path, submodule)?;
    }
    Ok(())
}
