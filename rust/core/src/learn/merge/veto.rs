//! A second test of the best merge, for differences that lie too deep or are too rare for the first.
//!
//! It reads light nodes, and [pools](super::profile) suffixes over branches. Each of its bounds grows
//! with the sample, so no difference escapes it for ever; and it asks for `ln(traces)` nats, so that it
//! ever more seldom errs. Together these make the learner consistent.
//!
//! With inputs nothing is pooled, since what lies some steps ahead depends on which were chosen.

use rustc_hash::{FxHashMap, FxHashSet};

use super::profile::{Profile, Profiler, Suffix};
use super::replay::Replay;
use super::subsampler::Subsampler;
use super::trie::Trie;
use crate::learn::Learner;
use crate::learn::bayes::Discrepancy;
use crate::learn::counts::NOWHERE;
use crate::util::random;

/// Effort is allowed as if the corpus had this many more tokens: a short wait troubles nobody.
const LEAST_TOKENS: f64 = 8e6;

/// The traces that a candidate needs to be replayed. With a few, the states that they run through are
/// often wrong themselves, and the candidate would get the blame.
const LEAST_REPLAYED: u64 = 16;
/// A replay is cheap, so it reads this many times as far as a profile.
const REPLAY_HORIZON: usize = 8;

/// Some suffixes that follow a candidate or a state, at most one from each trace.
#[derive(Default)]
struct Suffixes {
    all: Vec<Suffix>,
    total: u64,
    /// The traces that they come from, once more are offered.
    traces: FxHashSet<usize>,
    /// The profiles for the quick and for the full test, each with the total that it was made at.
    profiles: [(u64, Profile); 2],
}

impl Suffixes {
    fn new(all: Vec<Suffix>) -> Self {
        Self { total: all.iter().map(|suffix| suffix.1).sum(), all, ..Self::default() }
    }

    /// The profile of them all, or for the quick test of about one in `spacing`.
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
    /// The suffixes of the present candidate, for the quick and for the full test, once they are needed.
    candidate: [Option<Suffixes>; 2],
    /// Those that are replayed.
    replayed: Option<Vec<Suffix>>,
    /// The states from which every one of them ran into another candidate.
    blind: Vec<u32>,
    replay_has_vetoed: bool,
    /// The number of traces in the sample.
    traces: f64,
    /// The cells that have been compared.
    work: usize,
    /// Whether a merge has been vetoed. The first test then misses states, so this one gets more effort.
    pub has_vetoed: bool,
}

impl<'a> Veto<'a> {
    pub fn new(learner: Learner<'a>, trie: &Trie<'_>, has_vetoed: bool) -> Self {
        let (root, traces) = (trie.reds()[0], trie.counts(trie.reds()[0]).total as f64);
        let horizon = (learner.parameters.veto_horizon * traces.sqrt()) as usize;
        let (profiler, (states, candidate)) = (Profiler::new(learner, horizon), Default::default());
        let mut veto = Self {
            learner,
            profiler,
            states,
            candidate,
            replayed: None,
            blind: vec![],
            replay_has_vetoed: false,
            traces,
            work: 0,
            has_vetoed,
        };
        veto.resolve(trie, root, root);
        veto
    }

    /// The suffixes that the full test reads from a candidate with this many traces.
    fn sample_size(&self, traces: f64) -> f64 {
        self.learner.parameters.veto_sample_size * traces.sqrt()
    }

    /// Whether to veto merging the candidate into `red`, and the nats against it beyond chance.
    pub fn against(&mut self, trie: &mut Trie<'_>, node: u32, red: u32) -> (bool, f64) {
        let (parameters, traces) = (self.learner.parameters, trie.counts(node).total as f64);
        // Candidates with many traces are always tested, and the others while the budget lasts.
        let effort = if self.has_vetoed {
            parameters.budget_after_veto
        } else {
            parameters.budget_before_veto
        };
        let budget = effort * (self.learner.corpus.tokens.len() as f64 + LEAST_TOKENS);
        let light = traces * traces < self.traces
            || (!self.has_vetoed && traces < parameters.budgeted_traces);
        if light && self.work + self.profiler.work > budget as usize {
            return (false, 0.0);
        }
        let threshold = self.traces.ln() + parameters.veto_margin;
        let mut nats = match self.learner.corpus.inputs {
            None => match self.replay_discrepancy(trie, node, red, threshold) {
                nats if nats > threshold => nats,
                _ => self.pooled_discrepancy(trie, node, red, threshold),
            },
            Some(_) => 0.0,
        };
        if nats <= threshold {
            let least = parameters.veto_node_traces * traces.sqrt();
            nats = nats.max(self.node_discrepancy(trie, node, red, least as u64));
        }
        self.has_vetoed |= nats > threshold;
        (nats > threshold, nats.max(0.0))
    }

    /// The discrepancy of some of the candidate's suffixes when they are [replayed](Replay) from `red`.
    fn replay_discrepancy(&mut self, trie: &Trie<'_>, node: u32, red: u32, threshold: f64) -> f64 {
        let Learner { corpus, parameters, .. } = self.learner;
        if trie.counts(node).total < LEAST_REPLAYED {
            return 0.0;
        }
        let suffixes = self.replayed.get_or_insert_with(|| {
            let mut suffixes = trie.suffixes(node, parameters.least_suffixes as f64);
            // The test may stop after any of them, so their order must be random.
            suffixes.sort_by_cached_key(|suffix| random::derive(0, suffix.0 as u64));
            let length = |suffix: &Suffix| corpus.trace_end(suffix.0) - suffix.0;
            let steps = suffixes.iter().map(length).sum::<usize>() as f64;
            if steps >= parameters.long_suffix * suffixes.len() as f64 { suffixes } else { vec![] }
        });
        let replay = Replay { corpus, trie, candidate: node, red };
        let horizon = REPLAY_HORIZON * self.profiler.horizon;
        let nats = replay.discrepancy(suffixes, horizon, threshold, &mut self.work);
        self.blind.extend((nats.is_none() && !suffixes.is_empty()).then_some(red));
        self.replay_has_vetoed |= nats.is_some_and(|nats| nats > threshold);
        nats.unwrap_or(0.0)
    }

    /// Whether merging the candidate into `red` should wait, because other candidates block its replay.
    pub fn should_wait(&self, red: u32) -> bool {
        self.replay_has_vetoed && self.blind.contains(&red)
    }

    /// Forgets the present candidate, and returns its suffixes for the quick and for the full test.
    fn take_candidate(&mut self) -> [Option<Suffixes>; 2] {
        self.replayed = None;
        self.blind.clear();
        std::mem::take(&mut self.candidate)
    }

    /// Notes that the present candidate will be decided later.
    pub fn postpone(&mut self) {
        self.take_candidate();
    }

    /// The discrepancy between the profiles of the candidate's suffixes and the state's.
    fn pooled_discrepancy(&mut self, trie: &Trie<'_>, node: u32, red: u32, threshold: f64) -> f64 {
        let (parameters, traces) = (self.learner.parameters, trie.counts(node).total as f64);
        let size = self.sample_size(traces);
        let suspect = if self.has_vetoed {
            -parameters.suspicion_after_veto
        } else {
            parameters.suspicion_before_veto
        };
        let state = self.states.entry(red).or_default();
        // The quick test settles most merges. Only a suspect one gets the full test.
        let mut nats = 0.0;
        for (own, spacing) in self.candidate.iter_mut().zip([parameters.quick_test_spacing, 1]) {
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
        let (mut pairs, mut found) = (vec![(node, red, 0)], Discrepancy::default());
        while let Some((node, host, depth)) = pairs.pop() {
            trie.unfold(node);
            trie.unfold(host);
            let (own, other) = (trie.counts(node), trie.counts(host));
            for edge in &own.edges {
                let twin = other.find(edge.symbol).ok().map(|twin| other.edges[twin]);
                let (count, target) = twin.map_or((0, NOWHERE), |twin| (twin.count, twin.target));
                let [n, m] = [own, other].map(|counts| counts.tries(edge.symbol, inputs));
                let [x, n, y, m] = [edge.count, n, count, m].map(|count| count as f64);
                found.add_lone_cell(x, n, y, m);
                if edge.count >= least
                    && edge.target != NOWHERE
                    && target != NOWHERE
                    && depth < least
                {
                    pairs.push((edge.target, target, depth + 1));
                }
            }
        }
        found.nats()
    }

    /// Notes that the candidate `node` is about to join `state`, or to become it.
    pub fn resolve(&mut self, trie: &Trie<'_>, node: u32, state: u32) {
        if self.learner.corpus.inputs.is_some() {
            return;
        }
        let [quick, full] = self.take_candidate();
        if state == node {
            let size = 2.0 * self.sample_size(trie.counts(node).total as f64);
            self.states.insert(state, Suffixes::new(trie.suffixes(node, size)));
            return;
        }
        // A state that few traces founded goes on gathering suffixes.
        let (enough, starts) = (self.sample_size(self.traces), &self.learner.corpus.starts);
        let trace = |suffix: &Suffix| starts.partition_point(|&start| start <= suffix.0);
        let state = self.states.entry(state).or_default();
        if let Some(more) =
            full.or(quick).filter(|_| self.has_vetoed && (state.total as f64) < enough)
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
