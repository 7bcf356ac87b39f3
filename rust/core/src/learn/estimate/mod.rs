//! From counted states to a model.

pub mod kneser_ney;
mod positions;
pub mod refit;
mod similar;
mod specialize;
mod unseen;

use std::sync::Arc;

use kneser_ney::{Context, smooth};

pub use positions::Positions;
pub use specialize::specialize;
pub use unseen::Unseen;

use super::Parameters;
use super::corpus::Token;
use super::counts::{Automaton, CountedEdge, Counts, NOWHERE};
use crate::{Alphabet, Backoff, Edge, Pdfa, Result, Row, StateId, Symbol};

/// The edges that a trace takes through a smoothed model.
pub fn path<'a>(model: &'a Pdfa, tokens: &'a [Token]) -> impl Iterator<Item = Edge> + 'a {
    let end = model.alphabet().len() as u32;
    model.path(
        tokens.iter().map(
            move |token| if token.symbol() == end { Symbol::END } else { Symbol(token.symbol()) },
        ),
    )
}

/// The log of a trace's probability under a smoothed model.
pub fn log_probability(model: &Pdfa, trace: &[Token]) -> f64 {
    path(model, trace).map(|edge| edge.probability.ln()).sum()
}

fn model_edge(edge: &CountedEdge, probability: f64, alphabet: &Alphabet, nb_states: usize) -> Edge {
    let symbol =
        if edge.symbol as usize == alphabet.len() { Symbol::END } else { Symbol(edge.symbol) };
    Edge {
        symbol,
        next: StateId(edge.target.min(nb_states as u32)),
        probability,
        count: edge.count.into(),
    }
}

/// The model whose probabilities are the plain frequencies.
///
/// A state that only stops becomes the final state, unless there are `end_marks` to tell such apart.
/// A state that only open traces enter may have no way to end. It is then taken to end on its next visit.
pub fn frequencies(
    alphabet: &Arc<Alphabet>,
    mut states: Automaton,
    end_marks: bool,
) -> Result<Pdfa> {
    let stops = |edge: &CountedEdge| edge.count == 0 || edge.symbol as usize == alphabet.len();
    states.renumber(|state| !end_marks && state.edges.iter().all(stops));
    let row = |(state, can_end): (&Counts, bool)| {
        let total = (state.total + u64::from(!can_end)) as f64;
        let end = CountedEdge { symbol: alphabet.len() as u32, target: NOWHERE, count: 0 };
        let edges = state.edges.iter().map(|edge| (edge, edge.count));
        let edges = edges
            .chain((!can_end).then_some((&end, 1)))
            .map(|(edge, count)| model_edge(edge, count as f64 / total, alphabet, states.len()));
        Row::from(edges.collect::<Vec<_>>())
    };
    Pdfa::new(alphabet.clone(), states.iter().zip(can_end(&states)).map(row).collect(), vec![])
}

/// For each state, whether some path from it reaches an end.
fn can_end(states: &Automaton) -> Vec<bool> {
    let mut sources = vec![vec![]; states.len() + 1];
    for (state, counts) in states.iter().enumerate() {
        for edge in &counts.edges {
            sources[states.len().min(edge.target as usize)].push(state);
        }
    }
    let (mut can_end, mut stack) = (vec![false; states.len()], vec![states.len()]);
    while let Some(state) = stack.pop() {
        let is_new = |&&source: &&usize| !std::mem::replace(&mut can_end[source], true);
        stack.extend(sources[state].iter().filter(is_new));
    }
    can_end
}

/// The model in which each state backs off to what follows the symbol that enters it most.
///
/// Symbols that no trace has lead to a state of their own, which only backs off, if `max_states` allows.
pub fn smoothed(
    alphabet: &Arc<Alphabet>,
    mut states: Automaton,
    unseen: Unseen,
    max_states: usize,
    parameters: &Parameters,
) -> Result<Pdfa> {
    states.renumber(|_| false);
    states.iter_mut().for_each(|state| state.marks = vec![]);
    let mut seen = vec![false; alphabet.len() + 1];
    states.edges().for_each(|edge| seen[edge.symbol as usize] = true);
    if (unseen == Unseen::Lost || seen.contains(&false)) && states.len() < max_states {
        states.push(Counts::default());
    }
    let lost = (0..states.len())
        .rev()
        .max_by_key(|&state| (states[state].total == 0, states[state].total))
        .unwrap_or(0);
    let (nb_states, access) = (states.len(), states.access());
    let targets = unseen::Targets::new(&states, unseen, lost as u32, alphabet.len() + 1);
    let mut entries: Vec<CountedEdge> =
        states.edges().filter(|edge| edge.target != NOWHERE).copied().collect();
    entries.sort_unstable_by_key(|edge| (edge.target, edge.symbol));
    let mut entering: Vec<(u64, Option<u32>)> = vec![(0, None); nb_states];
    for same in entries.chunk_by(|a, b| (a.target, a.symbol) == (b.target, b.symbol)) {
        let best = &mut entering[same[0].target as usize];
        *best = (same.iter().map(|edge| edge.count).sum(), Some(same[0].symbol)).max(*best);
    }
    let mut symbols: Vec<u32> = entering.iter().filter_map(|best| best.1).collect();
    symbols.sort_unstable();
    // A row with one child would only repeat it.
    let symbols: Vec<u32> =
        symbols.chunk_by(u32::eq).filter(|same| same.len() > 1).map(|same| same[0]).collect();
    let root = nb_states + symbols.len();
    let parent = |symbol: Option<u32>| {
        symbol
            .and_then(|symbol| symbols.binary_search(&symbol).ok())
            .map_or(root, |at| nb_states + at)
    };
    let level = |symbol| if parent(symbol) == root { 1 } else { 2 };
    let mut rows: Vec<Context> = (states.0.into_iter().zip(entering))
        .map(|(counts, (_, symbol))| Context {
            counts,
            parent: Some(parent(symbol)),
            level: level(symbol),
        })
        .collect();
    if unseen == Unseen::Lost {
        // New traces leave a lexicon near its root, so each of the first depths has its own constants.
        for (state, row) in (0..).zip(&mut rows) {
            (row.parent, row.level) = (Some(root), 2 + access.edges(state).take(3).count());
        }
    }
    rows.resize(root, Context { counts: Counts::default(), parent: Some(root), level: 1 });
    rows.push(Context::default());
    targets.apply(assemble(alphabet, rows, nb_states, lost as u32, parameters)?)
}

/// Smooths a tree of rows, of which the first `nb_states` are states and the root is not.
///
/// A symbol that no row has leads to the state `lost`.
pub fn assemble(
    alphabet: &Arc<Alphabet>,
    mut contexts: Vec<Context>,
    nb_states: usize,
    lost: u32,
    parameters: &Parameters,
) -> Result<Pdfa> {
    let counts: Vec<Counts> =
        contexts[..nb_states].iter().map(|context| context.counts.clone()).collect();
    let width = alphabet.len() + 1;
    let smoothed = smooth(&mut contexts, width, parameters);
    // A row that inherits an edge knows less than the child it has it from, and so must the target.
    let shorten = |level: usize, mut target: u32| {
        while let Some(context) =
            contexts.get(target as usize).filter(|context| context.level > level + 1)
            && let Some(parent) = context.parent.filter(|&parent| parent < nb_states)
        {
            target = parent as u32;
        }
        target
    };
    let mut rows: Vec<Row> = vec![];
    for (index, (context, smoothed)) in contexts.iter().zip(smoothed).enumerate() {
        let own = |symbol| {
            counts.get(index).and_then(|own| Some(own.edges[own.find(symbol).ok()?].count))
        };
        let edges = context.counts.edges.iter().map(|&edge| CountedEdge {
            count: own(edge.symbol).unwrap_or(0),
            target: shorten(context.level, edge.target),
            ..edge
        });
        let mut edges: Vec<Edge> = edges
            .zip(smoothed.probabilities)
            .map(|(edge, probability)| model_edge(&edge, probability, alphabet, nb_states))
            .collect();
        if context.parent.is_none() {
            // The root has an edge on every symbol.
            let unseen = (0..width as u32).filter(|&symbol| context.counts.find(symbol).is_err());
            edges.extend(unseen.map(|symbol| {
                let target = if symbol as usize == alphabet.len() { NOWHERE } else { lost };
                model_edge(
                    &CountedEdge { symbol, target, count: 0 },
                    smoothed.weight / width as f64,
                    alphabet,
                    nb_states,
                )
            }));
        }
        // The final state is numbered between the states and the other rows.
        let row = |parent: usize| StateId((parent + usize::from(parent >= nb_states)) as u32);
        rows.push(Row {
            edges,
            backoff: context
                .parent
                .map(|parent| Backoff { row: row(parent), weight: smoothed.weight }),
        });
    }
    let backoffs = rows.split_off(nb_states);
    Pdfa::new(alphabet.clone(), rows, backoffs)
}
