//! What each step of a trace weighs: the less likely, the more.

use std::cmp::Ordering;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::marks::MarkWeights;
use crate::model::marked::Law;
use crate::model::walk::StepTable;
use crate::{Edge, Model, Pdfa, StateId, Symbol};

/// A step of probability `p` weighs `p` to minus this power. At 1, the expected weight of a step
/// would be the size of the alphabet, however regular the traces. Just below 1, the worst step
/// still dominates a sum of weights, and several odd steps count for more than one.
pub const POWER: f64 = 0.75;
/// A step, or a mark's tail, with at least this probability is no cause for alarm.
pub const USUAL: f64 = 0.1;

pub fn weight_of(probability: f64) -> f64 {
    libm::pow(probability, -POWER)
}

/// Minus the log of the probability that has this weight; 0 for weights up to 1.
pub fn surprisal_of(weight: f64) -> f64 {
    libm::log(weight.max(1.0)) / POWER
}

/// How odd one symbol, or the end, is in one state.
#[derive(Clone, Copy, Debug)]
pub struct StepWeight {
    pub weight: f64,
    /// The probability of any other step.
    pub miss: f32,
    /// An index into the scales, which is out of range if the step has no mark.
    scale: u32,
}

/// A model's steps, by state and [column](Pdfa::column).
#[derive(Debug)]
pub struct StepWeights {
    pdfa: Arc<Pdfa>,
    /// The weight of a symbol that the model lacks. It leaves the state as it is.
    unseen: f64,
    scales: Vec<MarkWeights>,
    scale_indices: ScaleIndices,
    table: StepTable<StepWeight>,
}

/// By state and symbol, the index of the weights of a step's marks. `None` is for all other states.
type ScaleIndices = FxHashMap<(Option<StateId>, Symbol), u32>;

fn step(unseen: f64, indices: &ScaleIndices, state: StateId, edge: Option<Edge>) -> StepWeight {
    let Some(edge) = edge else { return StepWeight { weight: unseen, miss: 1.0, scale: u32::MAX } };
    let scale = |state| indices.get(&(state, edge.symbol)).copied();
    let scale = scale(Some(state)).or_else(|| scale(None)).unwrap_or(u32::MAX);
    StepWeight { weight: weight_of(edge.probability), miss: (1.0 - edge.probability) as f32, scale }
}

impl StepWeights {
    pub fn new(model: &Model, unseen: f64, scale: impl Fn(&Law) -> MarkWeights) -> Self {
        let pdfa = model.pdfa().clone();
        let (mut scales, mut scale_indices) = (vec![], FxHashMap::default());
        if let Some(laws) = model.laws() {
            let by_edge = laws.by_edge.iter().map(|(key, law)| ((Some(key.0), key.1), law));
            let shared = laws.by_symbol.iter().map(|(&symbol, law)| ((None, symbol), law));
            for (key, law) in by_edge.chain(shared) {
                scale_indices.insert(key, scales.len() as u32);
                scales.push(scale(law));
            }
        }
        let value = |state, edge| step(unseen, &scale_indices, state, edge);
        let table = StepTable::new(&pdfa, value);
        Self { pdfa, unseen, scales, scale_indices, table }
    }

    /// The column of the end.
    pub fn end(&self) -> usize {
        self.pdfa.column(Some(Symbol::END))
    }

    /// The symbol of a column: [`Symbol::END`] for the end, and `None` for one that the model lacks.
    pub fn symbol(&self, column: usize) -> Option<Symbol> {
        match column.cmp(&self.end()) {
            Ordering::Less => Some(Symbol(column as u32)),
            Ordering::Equal => Some(Symbol::END),
            Ordering::Greater => None,
        }
    }

    /// Whether there is such a column, and it is not that of the end.
    pub fn is_event(&self, column: usize) -> bool {
        column < self.end() || column == self.end() + 1
    }

    /// How the step's mark is weighed, if it has a law.
    #[inline(always)]
    pub fn scale(&self, step: StepWeight) -> Option<&MarkWeights> {
        self.scales.get(step.scale as usize)
    }

    /// What this mark adds to the step's weight. It is 0 if the step has no law.
    #[inline(always)]
    pub fn mark_weight(&self, step: StepWeight, mark: f64) -> f64 {
        self.scale(step).map_or(0.0, |scale| scale.weight(mark))
    }

    /// That weight, and the mark's [side](Scale::side).
    #[inline(always)]
    pub fn judge_mark(&self, step: StepWeight, mark: f64) -> (f64, Ordering) {
        self.scale(step)
            .map_or((0.0, Ordering::Equal), |scale| (scale.weight(mark), scale.side(mark)))
    }

    /// One step, and the state after it.
    #[inline(always)]
    pub fn take(&self, state: StateId, column: usize) -> (StepWeight, StateId) {
        let mut taken = StepWeight { weight: 0.0, miss: 0.0, scale: u32::MAX };
        let next = self.walk(state, [column], |_, step| taken = step);
        (taken, next)
    }

    /// Shows `visit` the state before each of these columns and its step, and returns the last state.
    #[inline(always)]
    pub fn walk(
        &self,
        state: StateId,
        columns: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(StateId, StepWeight),
    ) -> StateId {
        let value = |state, edge| step(self.unseen, &self.scale_indices, state, edge);
        self.table.walk(
            &self.pdfa,
            value,
            state,
            columns,
            #[inline(always)]
            |state, step, _| visit(state, step),
        )
    }
}
