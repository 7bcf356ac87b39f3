//! The total variation from a model to a μ-distinguishable source, whose traces need not repeat
//! (theorem 4).
//!
//! The model's edges are put in an order, and *level* k is the graph of the first k. Up to some
//! unknown level, the source is an automaton on that graph. Tests rule out the low levels, and at
//! each of the others a likelihood ratio bounds the Hellinger distance within the graph.

mod order;
mod refute;
mod suffixes;

use order::Order;
use rustc_hash::FxHashMap;
use suffixes::{Suffix, are_close};

use super::limits::Risk;
use crate::{Job, Pdfa, Result, Sample, StateId, Symbol};

/// Added to the log likelihood ratio for each step, as a model's rows sum to 1 only this nearly.
const ROUNDING: f64 = 2e-9;

/// The bound, and how much of the model it rests on.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Coverage {
    /// The total variation is at most this.
    pub bound: f64,
    /// How many edges were shown to lead where the source's do.
    pub edges: usize,
    /// The share of the traces that take some other edge.
    pub outside: f64,
    /// Whether the traces contradict μ, so that the bound must not be used.
    pub is_refuted: bool,
}

/// What changes when one more edge is allowed.
#[derive(Clone, Default)]
struct Level {
    /// The suffixes after the edge, in the traces that took only earlier edges until then.
    suffixes: Vec<Suffix>,
    /// The rows that now end within the graph.
    ended: Vec<usize>,
    /// The traces that now meet a step which the model forbids. Their steps are taken back.
    dropped: u64,
    steps: FxHashMap<(StateId, Symbol), i128>,
}

/// For each state, the suffix from each trace's first visit, and the level that the visit needs.
type Arrivals = Vec<Vec<(usize, Suffix)>>;

/// The bound. If it is below `useful`, then μ is also put to the test.
pub fn upper(
    model: &Pdfa,
    words: &Sample,
    mu: f64,
    delta: f64,
    useful: f64,
    job: &Job,
) -> Result<Coverage> {
    let (total, risk) = (words.total(), Risk::new(delta / 4.0));
    // An edge with fewer than 1/μ traces cannot pass its test.
    let order = Order::new(model, 1.0 / (mu * total as f64), job)?;
    let (levels, arrivals) = walk(model, words, &order, job)?;

    let within = |state: usize, level: usize| -> Vec<Suffix> {
        arrivals[state].iter().filter(|arrival| arrival.0 <= level).map(|a| a.1).collect()
    };
    let mut passed = 0;
    for (edge, level) in order.edges.iter().zip(&levels[1..]) {
        let known = || within(edge.target.index(), passed);
        if !edge.founds_target && !are_close(words, [&level.suffixes, &known()], mu, risk, job)? {
            break;
        }
        passed += 1;
    }

    let mut found = Coverage { bound: 0.0, edges: passed, outside: 0.0, is_refuted: false };
    let (mut ratio, mut kept, mut outside) = (LikelihoodRatio::default(), total, total);
    for (number, level) in levels.iter().enumerate() {
        job.check()?;
        level.steps.iter().for_each(|(&step, &change)| ratio.add(model, step, change));
        kept -= level.dropped;
        outside -= level.ended.iter().map(|&row| words.count(row)).sum::<u64>();
        if number == passed {
            found.outside = outside as f64 / total as f64;
        }
        if number >= passed {
            let exponent = (2.0 * risk.nats + ratio.value.max(0.0)) / kept as f64;
            let within = (-(-exponent).exp_m1()).sqrt();
            let bound = within + risk.among(total).upper(outside as f64);
            found.bound = found.bound.max(bound.min(1.0));
        }
    }
    if found.bound < useful {
        let inside: Vec<usize> = levels[..=passed].iter().flat_map(|l| &l.ended).copied().collect();
        let states = (0..arrivals.len()).map(|state| within(state, passed)).collect();
        found.is_refuted = refute::has_near_states(model, words, states, mu, job)?
            || refute::has_hidden_states(model, &words.select(&inside)?, job)?;
    }
    Ok(found)
}

/// Follows each trace once. At any point its level is the latest edge that it has taken.
fn walk(model: &Pdfa, words: &Sample, order: &Order, job: &Job) -> Result<(Vec<Level>, Arrivals)> {
    let mut levels = vec![Level::default(); order.edges.len() + 1];
    let mut arrivals: Arrivals = vec![vec![]; model.nb_states() + 1];
    for (row, word) in words.words().enumerate() {
        job.check()?;
        let (count, mut state, mut level) = (words.count(row), StateId::INITIAL, 0);
        for (start, &symbol) in word.iter().chain([&Symbol::END]).enumerate() {
            let arrived = &mut arrivals[state.index()];
            if arrived.last().is_none_or(|(_, suffix)| suffix.row != row) {
                arrived.push((level, Suffix { row, start }));
            }
            let (here, rank) = (&mut levels[level], order.ranks.get(&(state, symbol)));
            if rank.is_none() && model.step(state, symbol).is_none() {
                here.dropped += count;
                model.path(word[..start].iter().copied()).fold(StateId::INITIAL, |from, edge| {
                    *here.steps.entry((from, edge.symbol)).or_default() -= i128::from(count);
                    edge.next
                });
                break;
            }
            *here.steps.entry((state, symbol)).or_default() += i128::from(count);
            if symbol == Symbol::END {
                here.ended.push(row);
            }
            let Some(&rank) = rank else { break };
            if rank > level {
                level = rank;
                levels[level].suffixes.push(Suffix { row, start: start + 1 });
            }
            state = order.edges[rank - 1].target;
        }
    }
    Ok((levels, arrivals))
}

/// Σ n(q, a) ln( n(q, a) / (n(q) · M(a | q)) ): how much better than the model any probabilities on
/// its graph can fit the steps.
#[derive(Default)]
struct LikelihoodRatio {
    value: f64,
    steps: FxHashMap<(StateId, Symbol), i128>,
    visits: FxHashMap<StateId, i128>,
}

impl LikelihoodRatio {
    fn add(&mut self, model: &Pdfa, (state, symbol): (StateId, Symbol), change: i128) {
        let n_ln_n = |n: i128| if n > 0 { n as f64 * (n as f64).ln() } else { 0.0 };
        let grow = |count: &mut i128| {
            *count += change;
            n_ln_n(*count) - n_ln_n(*count - change)
        };
        self.value += grow(self.steps.entry((state, symbol)).or_default())
            - grow(self.visits.entry(state).or_default())
            + change as f64 * (ROUNDING - model.probability(state, symbol).ln());
    }
}
