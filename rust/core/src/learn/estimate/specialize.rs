//! Gives some edges a copy of their target, whose distribution is shrunk toward the original's.
//!
//! Where the source is no small automaton, the traces that enter a state by different edges go on a
//! little differently: too little to estimate alone, but enough to move an estimate. A copy with counts
//! `c` on `t` symbols, `n` in all, of a state with distribution `P`, has the Pitman-Yor estimate
//! `(c - discount + (strength + discount·t)·P) / (n + strength)`. The constants are fitted by leaving
//! one out. On a right graph that gains nothing, and no copy is made.

use std::collections::BTreeMap;

use crate::learn::Learner;
use crate::learn::counts::{Automaton, CountedEdge, Counts, Incoming, IncomingCounts, NOWHERE};
use crate::{Backoff, Edge, Pdfa, Result, Row, StateId, Symbol};

/// The nats that fitting two constants may gain by chance.
const FIT: f64 = 2.0;

/// An edge that might get a copy of its target.
struct Context<'a> {
    state: usize,
    edge: &'a IncomingCounts,
    /// For each symbol that followed the edge: its count, its probability in the state, and the same
    /// with one such observation left out.
    cells: Vec<[f64; 3]>,
}

#[derive(Clone, Copy, Debug)]
struct Shrinkage {
    discount: f64,
    strength: f64,
}

impl Shrinkage {
    /// The weight of the original beside `total` counts on so many `symbols`, and the whole mass.
    fn weight(self, total: f64, symbols: usize) -> (f64, f64) {
        let mass = total + self.strength;
        ((self.strength + self.discount * symbols as f64) / mass, mass)
    }

    /// The row with the counts of `edges`, which come with their probabilities in `original`.
    fn row(self, mut edges: Vec<Edge>, original: StateId) -> Row {
        let (weight, mass) =
            self.weight(edges.iter().map(|edge| edge.count as f64).sum(), edges.len());
        for edge in &mut edges {
            edge.probability =
                (edge.count as f64 - self.discount) / mass + weight * edge.probability;
        }
        Row { edges, backoff: Some(Backoff { row: original, weight }) }
    }
}

impl Context<'_> {
    fn weight(&self, shrinkage: Shrinkage) -> (f64, f64) {
        shrinkage.weight(self.edge.counts.total as f64, self.cells.len())
    }

    /// The nats by which the copy predicts each left-out observation better than the original.
    fn held_out_gain(&self, shrinkage: Shrinkage) -> f64 {
        let ((weight, mass), discount) = (self.weight(shrinkage), shrinkage.discount);
        let gain = |&[count, _, base]: &[f64; 3]| {
            let own = if count > 1.0 { (count - 1.0 - discount) / base } else { -discount };
            count * ((own + weight * mass) / (mass - 1.0)).ln()
        };
        self.cells.iter().map(gain).sum()
    }

    /// The nats that the copy is expected to gain on as many new traces: `n · KL(copy ‖ original)`.
    fn expected_gain(&self, shrinkage: Shrinkage) -> f64 {
        let (weight, mass) = self.weight(shrinkage);
        let (mut divergence, mut rest) = (0.0, 1.0);
        for &[count, base, _] in &self.cells {
            let probability = (count - shrinkage.discount) / mass + weight * base;
            divergence += probability * (probability / base).ln();
            rest -= probability;
        }
        self.edge.counts.total as f64 * (divergence + rest * weight.ln())
    }
}

/// The model with the copies that are worth their price, up to `max_states`.
///
/// `model` must be smoothed, and hold the counts of the corpus.
pub fn specialize(learner: Learner<'_>, mut model: Pdfa, max_states: usize) -> Result<Pdfa> {
    let parameters = learner.parameters;
    // Long traces repeat themselves, so leaving out one step says little about a new trace.
    if learner.prior.steps > parameters.stream_length * learner.corpus.total() as f64 {
        return Ok(model);
    }
    for _ in 0..parameters.copy_rounds {
        let mut states = counted(&model);
        let incoming = states.recount(learner)?;
        let mut contexts = contexts(&model, &states, &incoming);
        // Busier edges have had more chance to be split off, so each band of counts has its own fit.
        let band = |context: &Context<'_>| context.edge.counts.total.ilog(parameters.copy_band);
        contexts.sort_by_key(band);
        let (mut copies, mut evidence) = (vec![], 0.0);
        for contexts in contexts.chunk_by(|a, b| band(a) == band(b)) {
            learner.job.check()?;
            let (gain, shrinkage) = fit(contexts);
            if gain > FIT {
                evidence += gain - FIT;
                copies.extend(
                    contexts.iter().map(|own| (own.expected_gain(shrinkage), own, shrinkage)),
                );
            }
        }
        copies.retain(|copy| {
            copy.0 > parameters.state_price.max(parameters.copy_gain * learner.prior.steps)
        });
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        copies.truncate(max_states.saturating_sub(model.nb_states()));
        if evidence < parameters.copy_threshold || copies.is_empty() {
            break;
        }
        model = with_copies(&model, copies.iter().map(|copy| (copy.1, copy.2)).collect())?;
    }
    Ok(model)
}

/// The edges of the model that traces took.
fn counted(model: &Pdfa) -> Automaton {
    let state = |state| {
        let edges =
            model.row(state).edges.iter().filter(|edge| edge.count > 0).map(|edge| CountedEdge {
                symbol: edge.symbol.0.min(model.alphabet().len() as u32),
                target: if edge.symbol == Symbol::END { NOWHERE } else { edge.next.0 },
                count: edge.count as u64,
            });
        Counts { edges: edges.collect(), ..Counts::default() }
    };
    Automaton(model.states().map(state).collect())
}

/// Every counted edge but the busiest into each state, which keeps the original.
fn contexts<'a>(model: &Pdfa, states: &Automaton, incoming: &'a Incoming) -> Vec<Context<'a>> {
    let mut contexts = vec![];
    for (state, incoming) in incoming.iter().enumerate() {
        let (row, total) = (model.row(StateId(state as u32)), states[state].total as f64);
        let shares: Vec<f64> =
            row.edges.iter().filter(|e| e.count > 0).map(|e| e.probability).collect();
        for edge in incoming.iter().skip(1).filter(|edge| edge.counts.total > 0) {
            let seen = edge.counts.edges.iter().zip(&shares).filter(|cell| cell.0.count > 0);
            let cell = |(edge, &share): (&CountedEdge, &f64)| {
                [edge.count as f64, share, ((total * share - 1.0) / (total - 1.0)).max(share / 2.0)]
            };
            contexts.push(Context { state, edge, cells: seen.map(cell).collect() });
        }
    }
    contexts
}

/// The constants with the greatest held-out gain, found by stepping on a grid, and that gain.
fn fit(contexts: &[Context<'_>]) -> (f64, Shrinkage) {
    let judge =
        |shrinkage| (contexts.iter().map(|own| own.held_out_gain(shrinkage)).sum(), shrinkage);
    let traces = contexts.iter().map(|own| own.edge.counts.total).max().unwrap_or(1);
    let mut best: (f64, _) = judge(Shrinkage { discount: 0.0, strength: 8.0 * traces as f64 });
    while best.0 > 0.0 {
        let Shrinkage { discount, strength } = best.1;
        let steps = [(discount, (strength / 2.0).max(0.5)), ((discount + 0.2).min(0.8), strength)];
        let [weaker, discounted] =
            steps.map(|(discount, strength)| judge(Shrinkage { discount, strength }));
        let next = if weaker.0 >= discounted.0 { weaker } else { discounted };
        if next.0 <= best.0 {
            break;
        }
        best = next;
    }
    best
}

fn with_copies(model: &Pdfa, copies: Vec<(&Context<'_>, Shrinkage)>) -> Result<Pdfa> {
    let (old, added) = (model.nb_states(), copies.len() as u32);
    let moved = |row: StateId| if row.index() < old { row } else { StateId(row.0 + added) };
    let mut states = model.rows().to_vec();
    for row in &mut states {
        row.edges.iter_mut().for_each(|edge| edge.next = moved(edge.next));
        row.backoff.iter_mut().for_each(|backoff| backoff.row = moved(backoff.row));
    }
    let mut backoffs = states.split_off(old + 1);
    states.pop();
    let place = |row: &Row, symbol: u32| row.edges.partition_point(|edge| edge.symbol.0 < symbol);
    for (copy, (Context { edge, .. }, _)) in (old as u32..).zip(&copies) {
        let source = &mut states[edge.source.map_or(0, |source| source.0)];
        let index = place(source, edge.symbol);
        source.edges[index].next = StateId(copy);
    }
    // Each original becomes a row to back off to, for its copies and for the traces that stay.
    let mut originals = BTreeMap::new();
    for (context, shrinkage) in copies {
        let (original, _) = *originals.entry(context.state).or_insert_with(|| {
            let mut original = states[context.state].clone();
            original.edges.iter_mut().for_each(|edge| edge.count = 0);
            backoffs.push(original);
            (StateId(old as u32 + added + backoffs.len() as u32), shrinkage)
        });
        let (state, mut edges) = (&mut states[context.state], vec![]);
        for own in context.edge.counts.edges.iter().filter(|own| own.count > 0) {
            let index = place(state, own.symbol);
            state.edges[index].count -= u128::from(own.count);
            edges.push(Edge { count: own.count.into(), ..state.edges[index] });
        }
        states.push(shrinkage.row(edges, original));
    }
    for (state, (original, shrinkage)) in originals {
        let mut edges = std::mem::take(&mut states[state].edges);
        edges.retain(|edge| edge.count > 0);
        states[state] = shrinkage.row(edges, original);
    }
    Pdfa::new(model.alphabet().clone(), states, backoffs)
}
