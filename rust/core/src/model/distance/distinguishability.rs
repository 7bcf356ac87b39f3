//! The least distance between two states of a model's minimal automaton.

use super::supremum::{Events, MAX_WORK, Search};
use super::table::{Pair, Table};
use crate::{Error, Job, Pdfa, Result};

/// Probabilities whose ratio is this near to 1 differ by rounding alone.
const ROUNDING: f64 = 1e-12;

/// The least L∞ distance between two states that traces reach and that are not equivalent.
///
/// The final state always counts. With `prefixes`, the distance is over prefixes, which may end with
/// the end, and not only over whole traces. It is 1 if there are no two such states.
pub fn distinguishability(model: &Pdfa, prefixes: bool, job: &Job) -> Result<f64> {
    let table = Table::new(model, model.alphabet(), job)?;
    let events = if prefixes { Events::EndedPrefixes } else { Events::Words };
    let mut search = Search::new(&table, &table, events);
    let mut classes = Classes(table.states().collect());
    // Two states are at least as far apart as their peaks, so only neighbours by peak can be nearest.
    let peaks = search.peaks[0].clone();
    let peak = |state: u32| peaks[state as usize];
    let mut order = table.reachable();
    order.sort_by(|&p, &q| peak(p).total_cmp(&peak(q)));
    let mut least = 1.0;
    let mut firsts: Vec<usize> = (0..order.len()).collect();
    // Whether an earlier state in the order is equivalent, and stands for this one.
    let mut copies = vec![false; order.len()];
    for offset in 1..order.len() {
        job.check()?;
        firsts.retain(|&i| {
            !copies[i] && order.get(i + offset).is_some_and(|&q| peak(q) - peak(order[i]) < least)
        });
        for &i in &firsts {
            let pair = [order[i], order[i + offset]];
            if search.work < MAX_WORK {
                if copies[i + offset] || search.is_plainly_apart(pair, least) {
                    continue;
                }
                if classes.join_if_equivalent(&table, pair, &mut search.work) {
                    copies[i + offset] = true;
                    continue;
                }
            }
            let gap = search.run(pair, least, job)?;
            if gap.low < least && (!gap.is_exact() || search.work >= MAX_WORK) {
                return Err(Error::Limit(format!(
                    "the model's {} states are too many or too alike to find the nearest two; the distinguishability is at most {least:.3e}",
                    model.nb_states(),
                )));
            }
            least = least.min(gap.low);
        }
    }
    Ok(least)
}

/// The states that are known to be equivalent, as each one's parent in a forest.
struct Classes(Vec<u32>);

impl Classes {
    /// Hopcroft and Karp's test: join the two, then what each symbol leads to, until two differ.
    ///
    /// A small distance would not do for a test, as long traces make all distances tiny.
    fn join_if_equivalent(&mut self, table: &Table, pair: Pair, work: &mut u64) -> bool {
        let alike = |[p, q]: [f64; 2]| (p - q).abs() <= ROUNDING * p.max(q);
        let (mut open, mut joined) = (vec![pair], vec![]);
        while let Some(pair) = open.pop() {
            let [p, q] = pair.map(|mut state| {
                while self.0[state as usize] != state {
                    (state, *work) = (self.0[state as usize], *work + 1);
                }
                state
            });
            if p == q {
                continue;
            }
            let steps = || table.joint_steps(table, pair);
            *work += table.steps(pair[0]).len() as u64;
            if !alike(table.joint_stops(table, pair)) || !steps().all(|s| alike(s.probabilities)) {
                joined.into_iter().for_each(|state: u32| self.0[state as usize] = state);
                return false;
            }
            self.0[p.max(q) as usize] = p.min(q);
            joined.push(p.max(q));
            open.extend(steps().map(|step| step.next));
        }
        true
    }
}
