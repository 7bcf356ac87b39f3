//! The dense table of a model's steps.

use crate::{Edge, Pdfa, StateId, Symbol};

/// Models with more pairs of a state and a column than this are walked through their sparse rows.
const MAX_CELLS: usize = 1 << 22;

/// The next state and a value for each state and column.
///
/// The columns are the model's symbols, the end, and one for all foreign symbols. An impossible step
/// leaves the state as it is, so a walk has no branch for it.
#[derive(Clone, Debug)]
pub struct StepTable<T> {
    width: usize,
    /// By `state * width + column`, the first cell of the next state. Empty if not tabulated.
    next: Vec<u32>,
    values: Vec<T>,
}

impl Pdfa {
    /// The column in a [`StepTable`] of a symbol, of [`Symbol::END`], or of a foreign symbol.
    pub(crate) fn column(&self, symbol: Option<Symbol>) -> usize {
        let end = self.alphabet.len();
        symbol.map_or(end + 1, |symbol| symbol.index().min(end))
    }
}

impl<T: Copy> StepTable<T> {
    /// Tabulates `value` of each state and its edge, unless the model is too large.
    pub fn new(model: &Pdfa, value: impl Fn(StateId, Option<Edge>) -> T) -> Self {
        let width = model.alphabet.len() + 2;
        let mut table = Self { width, next: vec![], values: vec![] };
        if (model.nb_states + 1).saturating_mul(width) <= MAX_CELLS {
            for state in model.states().chain([model.final_state()]) {
                let first = table.next.len();
                table.next.resize(first + width, first as u32);
                table.values.resize(first + width, value(state, None));
                for edge in model.transitions(state) {
                    let cell = first + model.column(Some(edge.symbol));
                    table.next[cell] = edge.next.0 * width as u32;
                    table.values[cell] = value(state, Some(edge));
                }
            }
        }
        table
    }

    /// Shows `visit` the state before each column, the step's value and the state after, and returns the last state.
    ///
    /// `model` and `value` must be those that the table was made with.
    #[inline(always)]
    pub fn walk(
        &self,
        model: &Pdfa,
        value: impl Fn(StateId, Option<Edge>) -> T,
        mut state: StateId,
        columns: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(StateId, T, StateId),
    ) -> StateId {
        if self.next.is_empty() {
            for column in columns {
                let edge = sparse_step(model, state, column);
                let next = edge.map_or(state, |edge| edge.next);
                visit(state, value(state, edge), next);
                state = next;
            }
            return state;
        }
        let (values, mut row) = (&self.values[..self.next.len()], state.index() * self.width);
        // The division is compiled away where `visit` ignores the state.
        let state_of = |row: usize| StateId(row.checked_div(self.width).unwrap_or(0) as u32);
        // With `for_each`, a chained iterator is not inlined, and the walk takes twice as long.
        for column in columns {
            let next = self.next[row + column] as usize;
            visit(state_of(row), values[row + column], state_of(next));
            row = next;
        }
        state_of(row)
    }
}

#[inline(never)]
fn sparse_step(model: &Pdfa, state: StateId, column: usize) -> Option<Edge> {
    let end = column == model.alphabet.len();
    model.step(state, if end { Symbol::END } else { Symbol(column as u32) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Alphabet;

    #[test]
    fn the_table_and_the_sparse_rows_give_the_same_walk() {
        let edge = |symbol, next, probability| Edge::new(symbol, StateId(next), probability);
        let first = vec![edge(Symbol(0), 1, 0.25), edge(Symbol(1), 0, 0.75)];
        let second = vec![edge(Symbol(1), 0, 0.5), edge(Symbol::END, 2, 0.5)];
        let model =
            Pdfa::new(Alphabet::numbered(2).into(), vec![first.into(), second.into()], vec![]);
        let model = model.unwrap();
        let value = |_, edge: Option<Edge>| edge.map_or(0.0, |edge| edge.probability);
        let sparse = StepTable { width: 4, next: vec![], values: vec![] };
        for table in [StepTable::new(&model, value), sparse] {
            let mut seen = vec![];
            let visit = |state: StateId, value, _| seen.push((state.0, value));
            let last = table.walk(&model, value, StateId::INITIAL, [1, 0, 0, 3, 2], visit);
            assert_eq!(seen, [(0, 0.75), (0, 0.25), (1, 0.0), (1, 0.0), (1, 0.5)]);
            assert_eq!(last, model.final_state());
        }
    }
}
