//! The what-if in which a step and its time are left out, and the case goes on as if it had happened.
//!
//! Once a step is hidden, the symbols no longer tell which state a case is in. So a state of the new
//! model is a *belief*: a distribution over the old states. Beliefs are rounded, so that there are
//! finitely many, and the old states keep their numbers.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Activity, Law, Laws, Mixture, Model};
use crate::util::error::ensure;
use crate::{Edge, Error, Job, Pdfa, Result, Row, StateId, Symbol};

/// Beliefs are rounded to so many parts. A coarser one is taken if a finer gives too many states.
const RESOLUTIONS: [f64; 3] = [200.0, 20.0, 4.0];
/// The most transitions of the new model.
const MAX_EDGES: usize = 2_000_000;
/// A state with this much of a belief lends the belief its marks and its clock.
const DOMINANT: f64 = 0.98;
/// Hidden steps are followed until this little probability is left.
const NEGLIGIBLE: f64 = 1e-12;

/// Old states in order, each with a weight.
type Belief = BTreeMap<StateId, f64>;

struct Skipping<'a> {
    model: &'a Model,
    symbol: Symbol,
    state: Option<StateId>,
}

impl Model {
    /// The model in which `symbol` is left out, in one state or in all.
    pub fn skipping(&self, symbol: Symbol, state: Option<StateId>, job: &Job) -> Result<Self> {
        ensure!(symbol != Symbol::END, "the end cannot be skipped");
        // This checks that there is such a step.
        self.pdfa.with_odds(symbol, 1.0, state)?;
        let skipping = Skipping { model: self, symbol, state };
        for resolution in RESOLUTIONS {
            if let Some(model) = skipping.determinized(resolution, job)? {
                return Ok(model);
            }
        }
        Err(Error::Limit(format!(
            "skipping the step would take over {MAX_EDGES} transitions: learn the model with max_states, or from a sample without that symbol"
        )))
    }
}

impl Skipping<'_> {
    fn is_hidden(&self, state: StateId, symbol: Symbol) -> bool {
        symbol == self.symbol && self.state.is_none_or(|only| only == state)
    }

    /// How often each state is visited before the next visible step.
    fn closure(&self, belief: Belief, job: &Job) -> Result<Belief> {
        let (pdfa, mut visits) = (self.model.pdfa(), Belief::new());
        for (mut state, mut weight) in belief {
            while weight > NEGLIGIBLE {
                job.check()?;
                let hidden =
                    pdfa.step(state, self.symbol).filter(|_| self.is_hidden(state, self.symbol));
                let looping =
                    hidden.filter(|edge| edge.next == state).map_or(0.0, |e| e.probability);
                *visits.entry(state).or_default() += weight / (1.0 - looping).max(f64::EPSILON);
                let Some(edge) = hidden.filter(|edge| edge.next != state) else { break };
                (state, weight) = (edge.next, weight * edge.probability);
            }
        }
        Ok(visits)
    }

    fn determinized(&self, resolution: f64, job: &Job) -> Result<Option<Model>> {
        let pdfa = self.model.pdfa();
        let mut beliefs: Vec<Belief> = pdfa.states().map(|state| [(state, 1.0)].into()).collect();
        let mut numbers: FxHashMap<Vec<(StateId, u32)>, u32> = FxHashMap::default();
        let (mut rows, mut size) = (Vec::<Vec<Edge>>::new(), 0);
        let mut laws = self.model.laws().map(|laws| Laws {
            by_edge: Default::default(),
            activities: vec![],
            ..laws.clone()
        });
        let mut clocks = vec![];
        while let Some(belief) = beliefs.get(rows.len()).cloned() {
            let state = StateId(rows.len() as u32);
            // For each symbol: the old edges that it may be, as their state, the edge and its share.
            let mut ways = BTreeMap::<Symbol, Vec<(StateId, Edge, f64)>>::new();
            let mut sources = Belief::new();
            for (from, visits) in self.closure(belief, job)? {
                for edge in
                    pdfa.transitions(from).into_iter().filter(|e| !self.is_hidden(from, e.symbol))
                {
                    ways.entry(edge.symbol).or_default().push((
                        from,
                        edge,
                        visits * edge.probability,
                    ));
                    *sources.entry(from).or_default() += visits * edge.probability;
                }
            }
            let total: f64 = sources.values().sum();
            let lender = sources.into_iter().find(|source| source.1 >= DOMINANT * total);
            clocks.extend(lender.map(|(source, _)| (state, source)));
            let mut row = vec![];
            for (symbol, ways) in ways {
                let share: f64 = ways.iter().map(|way| way.2).sum();
                let mut next = Belief::new();
                ways.iter().for_each(|way| *next.entry(way.1.next).or_default() += way.2 / share);
                let next = match rounded(&next, resolution)[..] {
                    [(only, _)] if only == pdfa.final_state() => u32::MAX,
                    [(only, _)] => only.0,
                    ref several => *numbers.entry(several.to_vec()).or_insert_with(|| {
                        beliefs.push(next);
                        beliefs.len() as u32 - 1
                    }),
                };
                // An edge counts as seen if a notable part of it was.
                let seen = ways.iter().filter(|way| way.2 >= (1.0 - DOMINANT) * share);
                let count = seen.map(|way| way.1.count).max().unwrap_or(0);
                row.push(Edge { symbol, next: StateId(next), probability: share / total, count });
                if let Some(laws) = &mut laws {
                    self.lend_marks(laws, (state, symbol), &ways, share);
                }
            }
            size += row.len();
            rows.push(row);
            if size > MAX_EDGES || beliefs.len() > 20 * pdfa.nb_states() + 1000 {
                return Ok(None);
            }
        }
        let last = StateId(rows.len() as u32);
        rows.iter_mut().flatten().for_each(|edge| edge.next = edge.next.min(last));
        let skipped =
            Pdfa::new(pdfa.alphabet().clone(), rows.into_iter().map(Row::from).collect(), vec![])?;
        let Some(mut laws) = laws else { return Ok(Some(skipped.into())) };
        laws.clock = laws.clock.copied(clocks.into_iter(), &skipped);
        Model::new(skipped.into(), laws).map(Some)
    }

    /// Gives a new step the marks of the old edges that it may be, in proportion to their `share`.
    fn lend_marks(
        &self,
        laws: &mut Laws,
        step: (StateId, Symbol),
        ways: &[(StateId, Edge, f64)],
        share: f64,
    ) {
        let Some(old) = self.model.laws() else { return };
        let Some(&(main, _, weight)) = ways.iter().max_by(|a, b| a.2.total_cmp(&b.2)) else {
            return;
        };
        let activity =
            old.activities.iter().find(|own| (own.state, own.symbol) == (main, step.1.0));
        laws.activities.extend(activity.map(|&own| Activity { state: step.0, ..own }));
        let real = |way: &(StateId, Edge, f64)| match self.model.law(way.0, step.1)? {
            Law::Real(law) => Some((law, way.2 / share)),
            Law::Category(_) => None,
        };
        let parts: Option<Vec<_>> = ways.iter().map(real).collect();
        let law = match parts.filter(|_| weight < DOMINANT * share) {
            Some(parts) => Some(Law::Real(Mixture::of(&parts))),
            None => old.by_edge.get(&(main, step.1)).cloned(),
        };
        laws.by_edge.extend(law.map(|law| (step, law)));
    }
}

/// The states of `belief` that have any of so many parts of it, each with their number.
fn rounded(belief: &Belief, resolution: f64) -> Vec<(StateId, u32)> {
    let largest = belief.values().copied().fold(0.0, f64::max);
    let kept = belief.iter().filter(|entry| *entry.1 >= largest.min(0.5 / resolution));
    kept.map(|(&state, weight)| (state, (weight * resolution).round() as u32)).collect()
}
