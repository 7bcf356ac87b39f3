//! Collects something for each state and symbol that a sample's traces take: counts, or marks.

use rustc_hash::FxHashMap;

use super::{BLOCK, Step, Walk};
use crate::{Error, Job, Result, StateId, Symbol};

/// The most tasks that collect, each into a table of its own.
const MAX_TASKS: usize = 8;

/// A trace that takes a step which the model forbids.
#[derive(Clone, Copy, Debug)]
pub struct BlockedTrace {
    /// Its row.
    pub row: usize,
    /// Its first such step.
    pub step: Step,
}

/// What was collected for each step. A trace counts up to its first impossible step.
#[derive(Debug)]
pub struct Grouped<T> {
    /// The steps that were taken, sorted by state and then by symbol, with the end last.
    pub steps: Vec<(StateId, Symbol, T)>,
    /// The traces that could not be followed to their end, in order.
    pub blocked: Vec<BlockedTrace>,
}

/// The weight of the traces that take each step, once for each time that they take it.
pub type StepCounts = Grouped<f64>;

impl<T> Grouped<T> {
    /// What was collected for one step, if it was taken.
    pub fn get(&self, state: StateId, symbol: Symbol) -> Option<&T> {
        let found = self.steps.binary_search_by_key(&(state, symbol), |step| (step.0, step.1));
        found.ok().map(|index| &self.steps[index].2)
    }

    /// The steps of each state that has any.
    pub fn by_state(&self) -> impl Iterator<Item = &[(StateId, Symbol, T)]> {
        self.steps.chunk_by(|a, b| a.0 == b.0)
    }

    /// The same, or an error that names the first trace of `walk` that the model cannot take.
    pub fn all_possible(self, walk: &Walk<'_>) -> Result<Self> {
        let Some(&BlockedTrace { row, step }) = self.blocked.first() else { return Ok(self) };
        let (sample, position) = (walk.sample(), step.position);
        let symbol = sample.word(row).get(position).copied().unwrap_or(Symbol::END);
        let symbol = sample.alphabet().quote(symbol);
        Err(Error::Invalid(format!(
            "row {row}, position {position}: the model cannot take {symbol}"
        )))
    }
}

impl Walk<'_> {
    /// How often each step is taken, by the rows' counts.
    pub fn counts(&self, job: &Job) -> Result<StepCounts> {
        self.weighted_counts(|row| self.sample.count(row) as f64, job)
    }

    /// How often each step is taken, where each row has a real `weight`.
    pub fn weighted_counts(
        &self,
        weight: impl Fn(usize) -> f64 + Sync,
        job: &Job,
    ) -> Result<StepCounts> {
        self.group(|sum, row, _| *sum += weight(row), |sum, other| *sum += other, job)
    }

    /// The marks on each step that are not missing, each with its row's count.
    pub fn marks(&self, job: &Job) -> Result<Grouped<Vec<(f64, f64)>>> {
        let add = |marks: &mut Vec<_>, row, step: Step| {
            if !step.mark.is_nan() {
                marks.push((step.mark, self.sample.count(row) as f64));
            }
        };
        self.group(add, |marks, others| marks.extend(others), job)
    }

    /// Calls `add` with a step's collection, the row and the step, each time that a trace takes it.
    ///
    /// Blocks of rows are collected apart and then joined by `merge`, in order. The blocks do not
    /// depend on the number of threads, and so neither does the result.
    pub fn group<T: Default + Send>(
        &self,
        add: impl Fn(&mut T, usize, Step) + Sync,
        merge: impl Fn(&mut T, T),
        job: &Job,
    ) -> Result<Grouped<T>> {
        let steps = self.sample.nb_events() + self.sample.len();
        let size = BLOCK.max(steps.div_ceil(MAX_TASKS));
        let parts = job.map(self.sample.row_blocks(size), |rows| {
            let mut part = Part::new(self, size.min(steps));
            for row in rows {
                job.check()?;
                let mut is_blocked = false;
                self.follow(row, |step| match step.is_possible() {
                    _ if is_blocked => {}
                    true => add(part.entry(step.state, step.symbol), row, step),
                    false => {
                        is_blocked = true;
                        part.found.blocked.push(BlockedTrace { row, step });
                    }
                });
            }
            Ok(part.found)
        })?;
        let (mut all, mut blocked) = (vec![], vec![]);
        for part in parts {
            all.extend(part.steps);
            blocked.extend(part.blocked);
        }
        all.sort_by_key(|step| (step.0, step.1));
        let mut steps: Vec<(StateId, Symbol, T)> = vec![];
        for (state, symbol, value) in all {
            match steps.last_mut().filter(|last| (last.0, last.1) == (state, symbol)) {
                Some(last) => merge(&mut last.2, value),
                None => steps.push((state, symbol, value)),
            }
        }
        Ok(Grouped { steps, blocked })
    }
}

/// What one task has collected.
struct Part<T> {
    found: Grouped<T>,
    /// The symbols and the end.
    width: usize,
    /// By state and symbol, one more than the index in `found.steps`, or 0 for a step not yet taken.
    /// The table is dense if it is small beside the work, and otherwise hashed.
    dense: Vec<u32>,
    hashed: FxHashMap<usize, u32>,
}

impl<T: Default> Part<T> {
    fn new(walk: &Walk<'_>, steps: usize) -> Self {
        let width = walk.pdfa.alphabet().len() + 1;
        let cells = (walk.pdfa.nb_states() + 1).saturating_mul(width);
        let dense = vec![0; if cells <= steps.saturating_mul(16).min(1 << 22) { cells } else { 0 }];
        let found = Grouped { steps: vec![], blocked: vec![] };
        Self { found, width, dense, hashed: FxHashMap::default() }
    }

    #[inline(always)]
    fn entry(&mut self, state: StateId, symbol: Symbol) -> &mut T {
        let cell = state.index() * self.width + symbol.index().min(self.width - 1);
        let number =
            self.dense.get_mut(cell).unwrap_or_else(|| self.hashed.entry(cell).or_default());
        if *number == 0 {
            self.found.steps.push((state, symbol, T::default()));
            *number = self.found.steps.len() as u32;
        }
        &mut self.found.steps[*number as usize - 1].2
    }
}
