//! Explanations and alarms, as plain Python values.
//!
//! A symbol is its index in the model's alphabet, or -1 for the end, or `None` if it is not known.

use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pdfalearn::detect::monitor::{Alarm, Finding, Overdue};
use pdfalearn::detect::{Breach, Cause, Explanation, Feature, Shift};
use pdfalearn::{Name, Symbol};
use pyo3::prelude::*;

fn index(symbol: Symbol) -> i64 {
    if symbol == Symbol::END { -1 } else { symbol.0.into() }
}

fn indices(symbols: Vec<Symbol>) -> Vec<i64> {
    symbols.into_iter().map(index).collect()
}

#[derive(IntoPyObject)]
struct PyBreach {
    given: i64,
    given_count: usize,
    other: i64,
    other_count: usize,
    exclusive: bool,
    support: u64,
}

/// What makes a trace odd throughout.
#[derive(IntoPyObject)]
struct PyThroughout {
    probability: f64,
    lacking: Vec<i64>,
}

/// They become one array with a row for each step, and are not copied.
struct Surprisals(Vec<[f64; 2]>);

impl<'py> IntoPyObject<'py> for Surprisals {
    type Target = PyArray2<f64>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let steps = self.0.len();
        self.0.into_flattened().into_pyarray(py).reshape([steps, 2])
    }
}

#[derive(IntoPyObject)]
pub struct PyExplanation {
    pvalue: f64,
    position: usize,
    reason: &'static str,
    state: u32,
    expected: Vec<i64>,
    observed: Option<i64>,
    previous: Option<i64>,
    mark: f64,
    surprisal: f64,
    mark_surprisal: f64,
    surprisals: Surprisals,
    breach: Option<PyBreach>,
    throughout: Option<PyThroughout>,
}

impl From<Explanation> for PyExplanation {
    fn from(found: Explanation) -> Self {
        let Explanation { pvalue, position, mark, surprisal, mark_surprisal, .. } = found;
        let (breach, throughout) = match found.cause {
            Cause::Steps => (None, None),
            Cause::Rule(Breach { given, other, exclusive, support, .. }) => {
                let [(given, given_count), (other, other_count)] =
                    [given, other].map(|(symbol, count)| (index(symbol), count));
                (
                    Some(PyBreach { given, given_count, other, other_count, exclusive, support }),
                    None,
                )
            }
            Cause::Throughout { probability, lacking } => {
                (None, Some(PyThroughout { probability, lacking: indices(lacking) }))
            }
        };
        Self {
            pvalue,
            position,
            reason: found.reason.name(),
            state: found.state.0,
            expected: indices(found.expected),
            observed: found.observed.map(index),
            previous: found.previous.map(index),
            mark,
            surprisal,
            mark_surprisal,
            surprisals: Surprisals(found.surprisals),
            breach,
            throughout,
        }
    }
}

#[derive(IntoPyObject)]
pub struct PyShift {
    kind: &'static str,
    symbols: Vec<i64>,
    /// The feature's count, length or probability or, for marks, 1 if they are high.
    number: f64,
    hits_before: f64,
    cases_before: f64,
    hits_after: f64,
    cases_after: f64,
}

fn shift(Shift { feature, before, after }: Shift) -> PyShift {
    let (kind, symbols, number) = match feature {
        Feature::Pair(first, second) => ("pair", vec![first, second], 0.0),
        Feature::OtherPair => ("other pair", vec![], 0.0),
        Feature::Count(symbol, count) => ("count", vec![symbol], count as f64),
        Feature::Length(length) => ("length", vec![], length as f64),
        Feature::RareStep => ("rare step", vec![], 0.0),
        Feature::Unlikely(probability) => ("unlikely", vec![], probability),
        Feature::RareMark => ("rare mark", vec![], 0.0),
        Feature::Marks(symbol, high) => {
            ("marks", Vec::from_iter(symbol), f64::from(u8::from(high)))
        }
    };
    PyShift {
        kind,
        symbols: indices(symbols),
        number,
        hits_before: before.hits,
        cases_before: before.cases,
        hits_after: after.hits,
        cases_after: after.cases,
    }
}

#[derive(IntoPyObject)]
pub enum PyName {
    Number(i64),
    Text(String),
}

impl From<Name> for PyName {
    fn from(name: Name) -> Self {
        match name {
            Name::Number(number) => Self::Number(number),
            Name::Text(text) => Self::Text(text),
        }
    }
}

#[derive(IntoPyObject)]
#[expect(clippy::large_enum_variant, reason = "it lives only until it is converted")]
pub enum PyFinding {
    Fault { explanation: PyExplanation, symbol: Option<String>, category: Option<String> },
    Overdue { state: u32, previous: Option<i64>, expected: Vec<i64>, waited: f64 },
    Drift { shifts: Vec<PyShift>, example: (Option<i64>, Option<i64>) },
}

#[derive(IntoPyObject)]
pub struct PyAlarm {
    case: Option<PyName>,
    reason: &'static str,
    pvalue: f64,
    position: u64,
    time: Option<f64>,
    number: u64,
    finding: PyFinding,
}

pub fn alarm(Alarm { number, case, time, finding }: Alarm) -> PyAlarm {
    let (reason, pvalue, position, finding) = match finding {
        Finding::Fault(fault) => {
            let (symbol, category) = (fault.symbol, fault.category);
            let explanation = PyExplanation::from(fault.explanation);
            let PyExplanation { reason, pvalue, position, .. } = explanation;
            (reason, pvalue, position as u64, PyFinding::Fault { explanation, symbol, category })
        }
        Finding::Overdue(Overdue { pvalue, position, state, previous, expected, waited }) => {
            let (state, previous, expected) = (state.0, previous.map(index), indices(expected));
            let finding = PyFinding::Overdue { state, previous, expected, waited };
            ("overdue", pvalue, position as u64, finding)
        }
        Finding::Drift(change, example) => {
            let shifts = change.shifts.into_iter().map(shift).collect();
            let example = example.map(|symbol| symbol.map(index)).into();
            ("drift", change.pvalue, change.position, PyFinding::Drift { shifts, example })
        }
    };
    let time = (!time.is_nan()).then_some(time);
    PyAlarm { case: case.map(PyName::from), reason, pvalue, position, time, number, finding }
}
