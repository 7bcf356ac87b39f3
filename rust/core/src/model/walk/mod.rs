//! The one walk of a sample through a model. All scoring, counting, fitting and explaining uses it.
//!
//! A trace takes a step for each symbol and, if it has ended, one more for its end. An open row has
//! no end step. A step that the model forbids has probability 0 and leaves the state as it is.

mod counts;
mod table;

pub use counts::{BlockedTrace, Grouped, StepCounts};
pub(crate) use table::StepTable;

use super::{Edge, Pdfa, StateId};
use crate::util::job::pieces;
use crate::{Job, Result, Sample, Symbol};

/// Steps per parallel task.
const BLOCK: usize = 1 << 16;

/// One step of a trace.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Its index in the trace. That of the end is the trace's length.
    pub position: usize,
    /// The state before it.
    pub state: StateId,
    /// The state after it.
    pub next: StateId,
    /// The model's symbol, or [`Symbol::END`]. Symbols that the model lacks are numbered after its own.
    pub symbol: Symbol,
    /// Its mark, or NaN.
    pub mark: f64,
    /// The log probability of the symbol in that state.
    pub log_probability: f64,
}

impl Step {
    /// Whether the model allows the step.
    #[inline]
    pub fn is_possible(&self) -> bool {
        self.log_probability > f64::NEG_INFINITY
    }
}

/// A sample that is ready to be followed through a model. Symbols match by their text.
///
/// ```
/// use pdfalearn::model::Walk;
/// use pdfalearn::{Alphabet, Edge, Pdfa, Sample, StateId, Symbol};
///
/// let edges = vec![Edge::new(Symbol(0), StateId(0), 0.5), Edge::new(Symbol::END, StateId(1), 0.5)];
/// let model = Pdfa::new(Alphabet::numbered(1).into(), vec![edges.into()], vec![])?;
/// let mut symbols = vec![];
/// Walk::new(&model, &Sample::from_words([["0"]])).follow(0, |step| symbols.push(step.symbol));
/// assert_eq!(symbols, [Symbol(0), Symbol::END]);
/// # Ok::<(), pdfalearn::Error>(())
/// ```
pub struct Walk<'a> {
    pdfa: &'a Pdfa,
    sample: Sample,
    /// For each of the sample's symbols, the [`Step::symbol`] and the column in a [`StepTable`].
    symbols: Vec<Symbol>,
    columns: Vec<usize>,
    has_ends: bool,
}

fn log_probability(_: StateId, edge: Option<Edge>) -> f64 {
    edge.map_or(f64::NEG_INFINITY, |edge| edge.probability.ln())
}

impl<'a> Walk<'a> {
    /// The walk in which every row ends, except those that the sample says are open.
    pub fn new(pdfa: &'a Pdfa, sample: &Sample) -> Self {
        let known = sample.alphabet().translate(pdfa.alphabet());
        let columns = known.iter().map(|&symbol| pdfa.column(symbol)).collect();
        let mut foreign = (pdfa.alphabet().len() as u32..).map(Symbol);
        let symbols = known.into_iter().filter_map(|own| own.or_else(|| foreign.next())).collect();
        Self { pdfa, sample: sample.clone(), symbols, columns, has_ends: true }
    }

    /// The same walk or, unless `complete`, one in which no row ends.
    pub fn complete(self, complete: bool) -> Self {
        Self { has_ends: complete, ..self }
    }

    /// The model.
    pub fn pdfa(&self) -> &'a Pdfa {
        self.pdfa
    }

    /// The sample.
    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// Whether a row has an end step.
    #[inline]
    pub fn ends(&self, row: usize) -> bool {
        self.has_ends && !self.sample.is_open(row)
    }

    /// The [`StepTable`] column of each of a row's steps.
    #[inline]
    pub(crate) fn columns(&self, row: usize) -> impl Iterator<Item = usize> {
        let events = self.sample.word(row).iter().map(|symbol| self.columns[symbol.index()]);
        events.chain(self.ends(row).then(|| self.pdfa.column(Some(Symbol::END))))
    }

    /// Shows `visit` each step of a row, and returns the last state.
    #[inline(always)]
    pub fn follow(&self, row: usize, mut visit: impl FnMut(Step)) -> StateId {
        let (trace, marks) = (self.sample.word(row), self.sample.word_marks(row));
        let mut position = 0;
        let step = |state, log_probability, next| {
            let symbol = trace.get(position).map_or(Symbol::END, |own| self.symbols[own.index()]);
            let mark = marks.get(position).copied().unwrap_or(f64::NAN);
            visit(Step { position, state, next, symbol, mark, log_probability });
            position += 1;
        };
        self.table().walk(self.pdfa, log_probability, StateId::INITIAL, self.columns(row), step)
    }

    /// The log probability of a row's symbols, and of its end if it has one.
    #[inline]
    pub fn log_probability(&self, row: usize) -> f64 {
        let mut sum = 0.0;
        let add = |_, term, _| sum += term;
        self.table().walk(self.pdfa, log_probability, StateId::INITIAL, self.columns(row), add);
        sum
    }

    /// The state after a row's last symbol.
    pub fn last_state(&self, row: usize) -> StateId {
        let events = self.columns(row).take(self.sample.word(row).len());
        self.table().walk(self.pdfa, log_probability, StateId::INITIAL, events, |_, _, _| ())
    }

    /// `value` of each row, in parallel. Each task has a `Memo` of its own for `value` to keep things in.
    pub fn map<T: Clone + Default + Send, Memo: Default>(
        &self,
        job: &Job,
        value: impl Fn(usize, &mut Memo) -> T + Sync,
    ) -> Result<Vec<T>> {
        let blocks = self.sample.row_blocks(BLOCK.max(self.sample.nb_events() / 256));
        let mut results = vec![T::default(); self.sample.len()];
        job.begin(self.sample.len() as u64);
        let lengths = blocks.iter().map(|rows| rows.len());
        job.map(pieces(&mut results, lengths).zip(&blocks), |(results, rows)| {
            let mut memo = Memo::default();
            for (result, row) in results.iter_mut().zip(rows.clone()) {
                *result = value(row, &mut memo);
            }
            job.advance(rows.len() as u64);
            Ok(())
        })?;
        Ok(results)
    }

    /// Row after row, the state before each step.
    pub fn states(&self, job: &Job) -> Result<Vec<StateId>> {
        let parts = job.map(self.sample.row_blocks(BLOCK), |rows| {
            let mut states = vec![];
            rows.for_each(|row| _ = self.follow(row, |step| states.push(step.state)));
            Ok(states)
        })?;
        Ok(parts.concat())
    }

    #[inline]
    fn table(&self) -> &StepTable<f64> {
        self.pdfa.scoring.get_or_init(|| StepTable::new(self.pdfa, log_probability))
    }
}

impl Pdfa {
    /// The log probability of each row's symbols or, for a row that is open, of starting with them.
    ///
    /// Unless `complete`, every row is taken as open. An impossible step gives `-inf`.
    pub fn log_probabilities(
        &self,
        sample: &Sample,
        complete: bool,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let walk = Walk::new(self, sample).complete(complete);
        walk.map(job, |row, ()| walk.log_probability(row))
    }
}
