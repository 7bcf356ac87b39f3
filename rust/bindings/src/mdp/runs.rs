//! Turns lists of `(input, output)` into a sample.

use pdfalearn::{Alphabet, Marks, Sample, Symbol};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::data::PySample;
use crate::util::convert;
use crate::util::error::IntoPyResult;

/// The cache has 2 to this power slots.
const BITS: u32 = 12;

/// Numbers names, and knows an object that it has met by its address.
///
/// A tester sends the same few objects again and again, and hashing their text would take as long as
/// learning. A slot keeps its object alive, so that no other can get the address.
struct Names {
    alphabet: Alphabet,
    recent: Vec<Option<(Py<PyAny>, Symbol)>>,
}

impl Names {
    fn new() -> Self {
        Self { alphabet: Alphabet::default(), recent: (0..1 << BITS).map(|_| None).collect() }
    }

    #[inline]
    fn intern(&mut self, value: &Bound<'_, PyAny>) -> PyResult<Symbol> {
        let hash = (value.as_ptr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match &mut self.recent[(hash >> (64 - BITS)) as usize] {
            Some((known, symbol)) if known.is(value) => Ok(*symbol),
            slot => {
                let symbol = convert::intern(&mut self.alphabet, value)?;
                if let Some((old, _)) = slot.replace((value.clone().unbind(), symbol)) {
                    old.drop_ref(value.py());
                }
                Ok(symbol)
            }
        }
    }
}

/// Runs of `(input, output)` pairs, as a sample of inputs with the outputs as marks.
#[pyfunction]
pub fn runs(runs: &Bound<'_, PyAny>) -> PyResult<PySample> {
    let (mut inputs, mut outputs) = (Names::new(), Names::new());
    let (mut symbols, mut values) = (vec![], vec![]);
    let mut add = |pair: &Bound<'_, PyTuple>| {
        symbols.push(inputs.intern(&*pair.get_borrowed_item(0)?)?);
        values.push(f64::from(outputs.intern(&*pair.get_borrowed_item(1)?)?.0));
        Ok(())
    };
    let offsets = convert::flatten(runs, "a run must be a list of (input, output)", |step| {
        if let Ok(pair) = step.cast::<PyTuple>()
            && pair.len() == 2
        {
            add(pair)
        } else if let Ok(pair) = step.cast::<PyList>()
            && pair.len() == 2
        {
            add(&pair.to_tuple())
        } else {
            let shown: String = step.repr()?.to_string().chars().take(60).collect();
            Err(PyTypeError::new_err(format!(
                "a step must be a pair (input, output), not {shown}; leave out any initial output"
            )))
        }
    })?;
    let marks = Marks::new(values, Some(outputs.alphabet.into()));
    let sample = Sample::new(inputs.alphabet.into(), symbols, offsets).py()?;
    Ok(PySample(sample.with_marks(marks).py()?.sort_alphabets()))
}
