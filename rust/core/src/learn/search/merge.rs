//! Finds the states that repeat another, as one wrong decision early on leaves them.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::likelihood::{self, Redirect};
use crate::Result;
use crate::learn::bayes::Prior;
use crate::learn::counts::{
    Automaton, CountedEdge, Counts, Incoming, IncomingCounts, IncomingEdges, NOWHERE,
};
use crate::learn::{Learner, Parameters};

/// The most pairs of states that one merge may force together.
const MAX_PAIRS: usize = 32;

#[derive(Default)]
pub struct Merges {
    /// Each state that goes, the one that takes its traces, and the evidence for their plan, in order.
    pub pairs: Vec<(u32, u32, f64)>,
    /// The evidence for them all.
    pub gain: f64,
}

impl Merges {
    /// The merges that the evidence favours. The `unsettled` states take part in none.
    pub fn find(
        learner: Learner<'_>,
        states: &Automaton,
        incoming: &Incoming,
        unsettled: impl Iterator<Item = usize>,
    ) -> Result<Self> {
        let mut search = Search::new(learner, states, incoming);
        unsettled.for_each(|state| search.settled[state] = false);
        let mut order: Vec<u32> = (0..states.len() as u32).collect();
        order.retain(|&state| search.settled[state as usize] && states[state as usize].total > 0);
        order.sort_by_key(|&state| Reverse(states[state as usize].total));
        let (mut chosen, mut alike) = (vec![], FxHashMap::<Signature, Vec<u32>>::default());
        for state in order {
            learner.job.check()?;
            let signatures = search.signatures(state);
            let mut partners: Vec<u32> =
                signatures.iter().filter_map(|key| alike.get(key)).flatten().copied().collect();
            partners.sort_unstable();
            partners.dedup();
            let plans = partners.into_iter().filter_map(|partner| search.plan(state, partner));
            if let Some(plan) = plans.max_by(|a, b| a.estimate.total_cmp(&b.estimate)) {
                plan.pairs
                    .iter()
                    .for_each(|&(dropped, kept)| search.representatives[dropped as usize] = kept);
                chosen.push(plan);
            }
            for key in
                signatures.into_iter().filter(|_| search.representatives[state as usize] == state)
            {
                let alike = alike.entry(key).or_default();
                alike.extend((alike.len() < learner.parameters.merge_partners).then_some(state));
            }
        }
        let redirects: Vec<_> = chosen.iter().flat_map(|plan| &plan.redirects).copied().collect();
        let representative = |state| representative(&search.representatives, &[], state);
        let gains = likelihood::gains(learner, states, &redirects, representative, f64::INFINITY)?;
        let mut gains = gains.into_iter();
        let mut merges = Self::default();
        for plan in chosen {
            let gain = plan.evidence + gains.by_ref().take(plan.redirects.len()).sum::<f64>();
            if gain > 0.0 {
                merges
                    .pairs
                    .extend(plan.pairs.iter().map(|&(dropped, kept)| (dropped, kept, gain)));
                merges.gain += gain;
            }
        }
        Ok(merges)
    }

    /// Leads the edges into each state that goes to its representative. Of two edges, the busier stays.
    pub fn apply(self, states: &mut [Counts]) {
        let mut representatives: Vec<u32> = (0..states.len() as u32).collect();
        for (dropped, kept, _) in self.pairs {
            representatives[dropped as usize] = kept;
            let (dropped, kept) = (std::mem::take(&mut states[dropped as usize]), kept as usize);
            for (from, edge) in dropped.edges.iter().enumerate() {
                let index = states[kept].absorb(&dropped, from);
                let merged = &mut states[kept].edges[index];
                if edge.count > merged.count - edge.count {
                    merged.target = edge.target;
                }
            }
        }
        let edges = states.iter_mut().flat_map(|state| &mut state.edges);
        for edge in edges.filter(|edge| edge.target != NOWHERE) {
            edge.target = representative(&representatives, &[], edge.target);
        }
    }
}

/// The state that ends up with the traces of `state`, if `pairs` are merged too.
fn representative(representatives: &[u32], pairs: &[(u32, u32)], mut state: u32) -> u32 {
    while representatives[state as usize] != state {
        state = representatives[state as usize];
    }
    pairs.iter().fold(state, |state, &(dropped, kept)| if dropped == state { kept } else { state })
}

/// Something that two copies of one state are likely to share.
#[derive(PartialEq, Eq, Hash)]
enum Signature {
    /// The symbol that enters it most, and its commonest symbol.
    Symbols(u32, u32),
    /// The symbol and the target of one of its busiest edges.
    Edge(u32, u32),
}

/// One merge, with all that it brings.
#[derive(Default)]
struct Plan {
    pairs: Vec<(u32, u32)>,
    /// The edges that would lead to a state unlike their target.
    redirects: Vec<Redirect>,
    /// For each pair having one distribution, and for the edges that no longer need describing.
    evidence: f64,
    /// The evidence, and what the redirected traces would gain on their next step.
    estimate: f64,
}

struct Search<'a> {
    prior: &'a Prior,
    parameters: &'a Parameters,
    states: &'a [Counts],
    /// What followed each edge, where that was counted apart, by its state and symbol.
    onward: FxHashMap<(u32, u32), &'a Counts>,
    /// The symbol of each state's busiest incoming edge.
    entering: Vec<u32>,
    edges: IncomingEdges,
    settled: Vec<bool>,
    representatives: Vec<u32>,
}

impl<'a> Search<'a> {
    fn new(learner: Learner<'a>, states: &'a Automaton, incoming: &'a Incoming) -> Self {
        let onward = (incoming.iter().flatten())
            .filter_map(|own| Some(((own.source?.0 as u32, own.symbol), &own.counts)));
        let entering = |incoming: &Vec<IncomingCounts>| {
            incoming.iter().max_by_key(|own| own.counts.total).map_or(0, |own| own.symbol)
        };
        let taken = states.edges().filter(|edge| edge.count > 0);
        Self {
            edges: IncomingEdges::new(taken.map(|edge| (edge.symbol, edge.target))),
            prior: learner.prior,
            parameters: learner.parameters,
            states,
            onward: onward.collect(),
            entering: incoming.iter().map(entering).collect(),
            settled: vec![true; states.len()],
            representatives: (0..states.len() as u32).collect(),
        }
    }

    fn signatures(&self, state: u32) -> Vec<Signature> {
        let mut edges: Vec<&CountedEdge> = self.states[state as usize].edges.iter().collect();
        edges.sort_by_key(|edge| Reverse(edge.count));
        let symbols = Signature::Symbols(self.entering[state as usize], edges[0].symbol);
        let busiest = edges
            .iter()
            .take(self.parameters.resembling_edges)
            .map(|edge| Signature::Edge(edge.symbol, edge.target));
        busiest.chain([symbols]).collect()
    }

    /// What merging two states takes, if it is promising.
    ///
    /// Where their edges part, the two targets must be alike and are merged in turn, or else the traces
    /// of the lighter edge must do about as well in the target of the other.
    fn plan(&self, a: u32, b: u32) -> Option<Plan> {
        let counts = |state: u32| &self.states[state as usize];
        let (mut plan, mut open) = (Plan::default(), vec![(a, b)]);
        while let Some((a, b)) = open.pop() {
            let [a, b] =
                [a, b].map(|state| representative(&self.representatives, &plan.pairs, state));
            if a == b {
                continue;
            }
            let weight = |state: u32| (state == 0, counts(state).total, Reverse(state));
            let (dropped, kept) = if weight(a) < weight(b) { (a, b) } else { (b, a) };
            let last = self.entering[dropped as usize];
            let evidence = self.prior.bayes_factor(last, counts(dropped), counts(kept));
            let settled = self.settled[a as usize] && self.settled[b as usize];
            if !settled || evidence < -self.parameters.ruled_out || plan.pairs.len() == MAX_PAIRS {
                return None;
            }
            plan.pairs.push((dropped, kept));
            plan.evidence += evidence - self.parameters.merge_penalty;
            plan.estimate += evidence - self.parameters.merge_penalty;
            for &edge in counts(dropped).edges.iter().filter(|edge| edge.target != NOWHERE) {
                let Ok(twin) = counts(kept).find(edge.symbol) else { continue };
                let mut pair = [(dropped, edge), (kept, counts(kept).edges[twin])];
                pair.sort_by_key(|own| own.1.count);
                let [(source, light), (_, heavy)] = pair;
                let [old, new] = [light, heavy]
                    .map(|own| representative(&self.representatives, &plan.pairs, own.target));
                if light.count == 0 {
                    continue;
                }
                let saved = self.edges.surprisal(light.symbol, light.target);
                (plan.evidence, plan.estimate) = (plan.evidence + saved, plan.estimate + saved);
                if old == new {
                    continue;
                }
                let symbol = edge.symbol;
                if let Some(&traces) = self.onward.get(&(source, symbol)) {
                    if self.prior.bayes_factor(symbol, counts(old), counts(new)) >= 0.0 {
                        open.push((old, new));
                        continue;
                    }
                    let gain = self.prior.bayes_factor(symbol, traces, counts(new))
                        - self.prior.held_out_bayes_factor(
                            symbol,
                            traces,
                            &mut counts(light.target).clone(),
                        );
                    if gain < -self.parameters.ruled_out {
                        return None;
                    }
                    plan.estimate += gain;
                }
                plan.redirects.push(Redirect { source, symbol, target: new });
            }
        }
        (!plan.pairs.is_empty() && plan.estimate > 0.0).then_some(plan)
    }
}
