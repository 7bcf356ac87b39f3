//! A second look at the merge that the test likes best, for what lies too far or too thin for it.
//!
//! It reads light nodes, and [pools](super::profile) suffixes over branches. Each of its bounds grows
//! with the sample, so no difference escapes it for ever; and it asks for `ln(traces)` nats, so that it
//! ever more seldom errs. Together these make the learner consistent.
//!
//! With inputs nothing is pooled, since what lies some steps ahead depends on which were chosen.

use rustc_hash::{FxHashMap, FxHashSet};

use super::profile::{Profile, Profiler, Suffix, likelihood_ratio};
use super::subsampler::Subsampler;
use super::trie::Trie;
use crate::learn::Learner;
use crate::learn::counts::NOWHERE;

/// Effort is allowed as if the corpus had this many more tokens: a short wait troubles nobody.
const LEAST_TOKENS: f64 = 8e6;

/// Some suffixes that follow a candidate or a state, at most one from each trace.
#[derive(Default)]
struct Suffixes {
    all: Vec<Suffix>,
    total: u64,
    /// The traces that they come from, once more are offered.
    traces: FxHashSet<usize>,
    /// The profile for a glance, and that for a close look, each with the total that it was made at.
    profiles: [(u64, Profile); 2],
}

impl Suffixes {
    fn new(all: Vec<Suffix>) -> Self {
        Self { total: all.iter().map(|suffix| suffix.1).sum(), all, ..Self::default() }
    }

    /// The profile of them all, or for a glance of about one in `spacing`.
    fn profile(&mut self, profiler: &mut Profiler<'_>, spacing: u64) -> &Profile {
        let (made_at, profile) = &mut self.profiles[usize::from(spacing == 1)];
        if self.total > *made_at + *made_at / 2 {
            let mut subsampler = Subsampler::new(spacing, 0);
            let pick = |&(position, weight): &Suffix| {
                Some((position, subsampler.pick(weight))).filter(|own| own.1 > 0)
            };
            (*made_at, *profile) = (self.total, profiler.profile(self.all.iter().filter_map(pick)));
        }
        profile
    }
}

pub struct Veto<'a> {
    learner: Learner<'a>,
    profiler: Profiler<'a>,
    states: FxHashMap<u32, Suffixes>,
    /// The suffixes of the present candidate, for a glance and for a close look, once they are needed.
    candidate: [Option<Suffixes>; 2],
    /// The number of traces in the sample.
    traces: f64,
    /// The cells that have been compared.
    work: usize,
    /// Whether a merge has been vetoed. The source then hides its states, and gets more effort.
    pub alert: bool,
}

impl<'a> Veto<'a> {
    pub fn new(learner: Learner<'a>, trie: &Trie<'_>, alert: bool) -> Self {
        let (root, traces) = (trie.reds()[0], trie.counts(trie.reds()[0]).total as f64);
        let horizon = (learner.parameters.veto_horizon * traces.sqrt()) as usize;
        let (profiler, (states, candidate)) = (Profiler::new(learner, horizon), Default::default());
        let mut veto = Self { learner, profiler, states, candidate, traces, work: 0, alert };
        veto.resolve(trie, root, root);
        veto
    }

    /// The suffixes that a close look reads, of so many traces.
    fn sample_size(&self, traces: f64) -> f64 {
        self.learner.parameters.veto_sample_size * traces.sqrt()
    }

    /// Whether to veto merging the candidate into `red`, and the nats against it beyond chance.
    pub fn against(&mut self, trie: &mut Trie<'_>, node: u32, red: u32) -> (bool, f64) {
        let (parameters, traces) = (self.learner.parameters, trie.counts(node).total as f64);
        // Heavy candidates are always looked at, and the others while the budget lasts.
        let effort = if self.alert { parameters.alert_effort } else { parameters.calm_effort };
        let budget = effort * (self.learner.corpus.tokens.len() as f64 + LEAST_TOKENS);
        let light =
            traces * traces < self.traces || (!self.alert && traces < parameters.calm_traces);
        if light && self.work + self.profiler.work > budget as usize {
            return (false, 0.0);
        }
        let threshold = self.traces.ln() + parameters.veto_margin;
        let mut nats = match self.learner.corpus.inputs {
            None => self.pooled_discrepancy(trie, node, red, threshold),
            Some(_) => 0.0,
        };
        if nats <= threshold {
            let least = parameters.veto_node_traces * traces.sqrt();
            nats = nats.max(self.node_discrepancy(trie, node, red, least as u64));
        }
        if nats > threshold && !std::mem::replace(&mut self.alert, true) {
            self.states.values_mut().for_each(|state| state.profiles[0].0 = 0);
        }
        (nats > threshold, nats.max(0.0))
    }

    /// The discrepancy between the profiles of the candidate's suffixes and the state's.
    fn pooled_discrepancy(&mut self, trie: &Trie<'_>, node: u32, red: u32, threshold: f64) -> f64 {
        let (parameters, traces) = (self.learner.parameters, trie.counts(node).total as f64);
        let size = self.sample_size(traces);
        let glance = if self.alert { parameters.alert_spacing } else { parameters.calm_spacing };
        let suspect =
            if self.alert { -parameters.alert_suspicion } else { parameters.calm_suspicion };
        let state = self.states.entry(red).or_default();
        // A glance at a few suffixes settles most merges. Only a suspect one gets the close look.
        let mut nats = 0.0;
        for (own, spacing) in self.candidate.iter_mut().zip([glance, 1]) {
            let size = (size / spacing as f64).max(parameters.least_suffixes as f64);
            let own = own.get_or_insert_with(|| Suffixes::new(trie.suffixes(node, size)));
            let spacing = spacing.min(state.total / (4 * parameters.least_suffixes)).max(1);
            let other = state.profile(&mut self.profiler, spacing);
            nats = own.profile(&mut self.profiler, 1).discrepancy(other, threshold, &mut self.work);
            if nats < suspect || nats > threshold || (spacing == 1 && size >= traces) {
                break;
            }
        }
        nats
    }

    /// The same as a profile's discrepancy, for the next symbol at each node with `least` traces.
    fn node_discrepancy(&self, trie: &mut Trie<'_>, node: u32, red: u32, least: u64) -> f64 {
        let traces = trie.counts(node).total as f64;
        // The merge test has read all these nodes.
        if least as f64 >= traces * self.learner.parameters.least_node_share {
            return 0.0;
        }
        let inputs = self.learner.corpus.inputs.as_deref();
        let (mut pairs, mut most, mut tests) = (vec![(node, red, 0)], 0f64, 1.0);
        while let Some((node, host, depth)) = pairs.pop() {
            trie.unfold(node);
            trie.unfold(host);
            let (own, other) = (trie.counts(node), trie.counts(host));
            for edge in &own.edges {
                let twin = other.find(edge.symbol).ok().map(|twin| other.edges[twin]);
                let (count, target) = twin.map_or((0, NOWHERE), |twin| (twin.count, twin.target));
                let [n, m] = [own, other].map(|counts| counts.tries(edge.symbol, inputs));
                let [x, n, y, m] = [edge.count, n, count, m].map(|count| count as f64);
                (most, tests) = (most.max(likelihood_ratio(x, n, y, m)), tests + 1.0);
                if edge.count >= least
                    && edge.target != NOWHERE
                    && target != NOWHERE
                    && depth < least
                {
                    pairs.push((edge.target, target, depth + 1));
                }
            }
        }
        most - f64::ln(tests)
    }

    /// Notes that the candidate `node` is about to join `state`, or to become it.
    pub fn resolve(&mut self, trie: &Trie<'_>, node: u32, state: u32) {
        if self.learner.corpus.inputs.is_some() {
            return;
        }
        let [glance, close] = std::mem::take(&mut self.candidate);
        if state == node {
            let size = 2.0 * self.sample_size(trie.counts(node).total as f64);
            self.states.insert(state, Suffixes::new(trie.suffixes(node, size)));
            return;
        }
        // A state that few traces founded goes on gathering suffixes.
        let (enough, starts) = (self.sample_size(self.traces), &self.learner.corpus.starts);
        let trace = |suffix: &Suffix| starts.partition_point(|&start| start <= suffix.0);
        let state = self.states.entry(state).or_default();
        if let Some(more) = close.or(glance).filter(|_| self.alert && (state.total as f64) < enough)
        {
            if state.traces.is_empty() {
                state.traces.extend(state.all.iter().map(trace));
            }
            for suffix in more.all.into_iter().filter(|suffix| state.traces.insert(trace(suffix))) {
                state.all.push(suffix);
                state.total += suffix.1;
            }
        }
    }
}
