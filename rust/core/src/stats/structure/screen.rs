//! Proposes the places where a state's future seems to depend on its past.
//!
//! It counts every visit, although those of one trace are dependent. That is safe because other traces
//! decide: nothing here can make the test reject a right graph, only miss a wrong one.

use std::mem::discriminant;

use rustc_hash::FxHashMap;

use super::features::{Future, Memory, Past};
use crate::model::Walk;
use crate::{Job, Pdfa, Result, Sample, StateId};

/// The most proposals in all, and for one state.
const MAX_PROPOSALS: usize = 12;
const PER_STATE: usize = 3;
/// About the largest G statistic that chance gives among all the tables.
const CHANCE: f64 = 20.0;

/// A claim that `future` is likelier, or less likely, after `past` than otherwise.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// The state at whose visits it is made.
    pub state: StateId,
    /// The first kind of visit.
    pub past: Past,
    /// The second kind lacks `past`, and has this if it is given.
    pub other: Option<Past>,
    /// What follows the two kinds at different rates.
    pub future: Future,
    /// Whether it is likelier after the first.
    pub(super) likelier: bool,
    /// The probability of choosing a visit of each kind, so that neither uses up all the traces.
    pub(super) rates: [f64; 2],
}

/// The counts of one state.
#[derive(Clone, Default)]
struct Table {
    cells: FxHashMap<(Past, Future), u64>,
    visits: u64,
    /// The traces that visit the state, and one more than the last such row.
    words: u64,
    rows: usize,
}

/// The claims that other traces are likeliest to prove, the best first.
pub(super) fn propose(model: &Pdfa, words: &Sample, job: &Job) -> Result<Vec<Claim>> {
    let (mut tables, mut memory) =
        (vec![Table::default(); model.nb_states() + 1], Memory::new(model));
    let walk = Walk::new(model, words);
    for row in 0..words.len() {
        job.check()?;
        let count = words.count(row);
        memory.follow(&walk, row, |visit| {
            let table = &mut tables[visit.state.index()];
            table.visits += count;
            if std::mem::replace(&mut table.rows, row + 1) <= row {
                table.words += count;
            }
            // A wrong graph always shows in the next symbol, given enough of the past. What lies
            // further ahead is set only against the entry, where a wrong merge is made.
            let (entry, next) = (visit.entry(), visit.next());
            let mut add = |past, future| *table.cells.entry((past, future)).or_default() += count;
            add(entry, next);
            visit.pasts(|past| add(past, next));
            visit.futures(|future| add(entry, future));
        });
    }
    let mut claims = vec![];
    for (state, table) in (0..).map(StateId).zip(&tables) {
        job.check()?;
        claims.extend(table.claims(state));
    }
    claims.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(claims.into_iter().take(MAX_PROPOSALS).map(|(_, claim)| claim).collect())
}

/// The likelihood-ratio statistic for two shares of so many trials.
fn g_statistic(shares: [f64; 2], sizes: [f64; 2]) -> f64 {
    let pooled = (shares[0] * sizes[0] + shares[1] * sizes[1]) / (sizes[0] + sizes[1]);
    let term = |p: f64, q: f64| if p > 0.0 && q > 0.0 { p * (p / q).ln() } else { 0.0 };
    let side =
        |i: usize| sizes[i] * (term(shares[i], pooled) + term(1.0 - shares[i], 1.0 - pooled));
    2.0 * (side(0) + side(1))
}

fn is_entry(past: Past) -> bool {
    matches!(past, Past::Entered(..) | Past::Position(0))
}

impl Table {
    /// The state's best claims, with their scores.
    fn claims(&self, state: StateId) -> Vec<(f64, Claim)> {
        let mut pasts: FxHashMap<Past, u64> = FxHashMap::default();
        let mut futures: FxHashMap<Future, u64> = FxHashMap::default();
        for (&(past, future), &count) in &self.cells {
            if matches!(future, Future::Next(_)) {
                *pasts.entry(past).or_default() += count;
            }
            if is_entry(past) {
                *futures.entry(future).or_default() += count;
            }
        }
        // What never follows a past has no cell, and matters where some were to be expected.
        let mut common: Vec<_> = futures.iter().map(|(&future, &count)| (count, future)).collect();
        common.sort_unstable_by(|a, b| b.cmp(a));
        let empty = pasts.iter().flat_map(|(&past, &size)| {
            (common.iter())
                .take_while(move |(count, _)| {
                    *count as f64 * size as f64 >= 3.0 * self.visits as f64
                })
                .filter(move |(_, future)| is_entry(past) || matches!(future, Future::Next(_)))
                .map(move |&(_, future)| ((past, future), 0))
                .filter(|(cell, _)| !self.cells.contains_key(cell))
        });

        let half = self.words as f64 / 2.0;
        let mut best: Vec<(f64, Claim)> = vec![];
        for ((past, future), hits) in self.cells.iter().map(|(&k, &v)| (k, v)).chain(empty) {
            let (size, all_hits) = (pasts[&past], futures[&future]);
            if size == self.visits || all_hits == self.visits {
                continue;
            }
            let sizes = [size as f64, (self.visits - size) as f64];
            let shares = [hits as f64 / sizes[0], (all_hits - hits) as f64 / sizes[1]];
            // The test will have one visit of each trace. Only next symbols are as good as independent.
            let power = g_statistic(shares, sizes.map(|size| size.min(half)));
            if best.get(PER_STATE - 1).is_some_and(|last| power < last.0) {
                continue;
            }
            let next = matches!(future, Future::Next(_));
            let evidence = if next { g_statistic(shares, sizes) } else { power };
            let (likelier, rates) = (shares[0] > shares[1], sizes.map(|n| (half / n).min(1.0)));
            let claim = Claim { state, past, other: None, future, likelier, rates };
            // Rounded, so that claims which say the same tie, and the plainest comes first.
            best.push((f64::from((power * evidence / (evidence + CHANCE)) as f32), claim));
            let plainness = |claim: &Claim| (claim.future, claim.past);
            best.sort_by(|a, b| b.0.total_cmp(&a.0).then(plainness(&a.1).cmp(&plainness(&b.1))));
            best.dedup_by_key(|(score, _)| *score);
            best.truncate(PER_STATE);
        }
        for (_, claim) in &mut best {
            let rest = self.visits - pasts[&claim.past];
            let is_rest = |&(&other, &size): &(&Past, &u64)| {
                size == rest && other != claim.past && are_alternatives(other, claim.past)
            };
            claim.other = pasts.iter().filter(is_rest).map(|(&other, _)| other).min();
        }
        best
    }
}

/// Whether the two facts are of one kind, so that one may be how to name the lack of the other.
fn are_alternatives(a: Past, b: Past) -> bool {
    match (a, b) {
        (Past::Back(a, _), Past::Back(b, _)) => a == b,
        (Past::Odd(_), _) => false,
        _ => discriminant(&a) == discriminant(&b),
    }
}
