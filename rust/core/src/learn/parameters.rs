//! Every constant that shapes the learned model. `python -m benches ablation` measures what each one earns.
//!
//! Evidence is in nats. Bounds that touch only speed or memory stand beside the code that they bound.

use serde::{Deserialize, Serialize};

macro_rules! parameters {
    ($($(#[$doc:meta])+ $name:ident: $kind:ty = $default:expr,)+) => {
        /// The learner's constants. Users get the default; other values are for benchmarks.
        #[derive(Clone, Copy, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Parameters {
            $($(#[$doc])+ pub $name: $kind,)+
        }

        impl Default for Parameters {
            fn default() -> Self {
                Self { $($name: $default,)+ }
            }
        }
    };
}

parameters! {
    // The prior.
    /// The concentration is fitted on prefixes of up to this many symbols, which many traces share.
    prefix_depth: usize = 6,
    /// The traces that the concentration is fitted on, or four for each symbol if that is more.
    prefix_traces: usize = 1024,
    /// The smallest concentration, in pseudo-counts. With less, one rare symbol would be strong evidence.
    least_concentration: f64 = 2.0,
    /// The largest concentration that is tried, at which the prior is as good as certain.
    most_concentration: f64 = 524_288.0,
    /// The smallest concentration for the bins of marks, which are more even than symbols.
    least_mark_concentration: f64 = 4.0,
    /// The pseudo-counts that follow the bigram, and not the unigram. The bigram includes the traces that
    /// are being tested, so with more, two states that always continue alike would not be merged.
    bigram_weight: f64 = 1.0,
    /// Above this concentration states count as diffuse: they have many edges, each of which is noisy.
    diffuse_concentration: f64 = 16.0,
    /// The extra nats that a new state needs, for each factor of e above `diffuse_concentration`.
    diffuse_penalty: f64 = 3.0,

    // The red-blue loop.
    /// A merge is refused if this many nats are against it.
    rejection_threshold: f64 = 2.0,
    /// The nats taken off the evidence of each node below the candidate, since it is one of many.
    node_penalty: f64 = 0.5,
    /// Nodes with a smaller share of the candidate's traces are not compared.
    least_node_share: f64 = 0.02,
    /// Nodes with fewer traces are not compared.
    least_node_traces: f64 = 3.0,
    /// The traces that a candidate needs to become a state. Fewer would estimate it too poorly.
    least_state_traces: u64 = 4,
    /// The first candidate on a symbol with this share of all steps may become a state with fewer traces.
    /// In a small sample, the last symbol is the best guide to the next.
    common_symbol_share: f64 = 5e-4,
    /// A state's prior weight as the target of an edge is this, plus the number of edges on the same
    /// symbol that already enter it.
    unentered_weight: f64 = 0.05,
    /// What each edge from the same source into a state adds to its prior weight. In counter-like
    /// automata most symbols lead to the same state, so sibling edges are evidence for a target.
    sibling_weight: f64 = 0.5,
    /// The extra prior weight of an edge's own source. Most inputs leave a device in the state that it is in.
    loop_weight: f64 = 0.0,
    /// A candidate with few traces is tested against this many states: those that best predict its next symbol.
    shortlist_size: usize = 16,
    /// Nats by which a shortlisted state may predict worse than the best.
    shortlist_margin: f32 = 8.0,
    /// A candidate is also tested against the states that its symbol last led to, up to this many.
    recent_states: usize = 4,

    // The veto.
    /// Whether the best merge must pass a second, deeper test.
    veto: bool = true,
    /// A merge is vetoed if the nats against it exceed `ln(traces)` by this much.
    veto_margin: f64 = 1.0,
    /// The full test reads this many suffixes, times the square root of the candidate's traces.
    veto_sample_size: f64 = 24.0,
    /// It reads this many symbols of each suffix, times the square root of the sample's traces.
    veto_horizon: f64 = 4.0,
    /// It compares the nodes that have this many traces, times the square root of the candidate's.
    veto_node_traces: f64 = 0.75,
    /// The quick test reads one in this many of the suffixes that the full test would.
    quick_test_spacing: u64 = 64,
    /// The fewest suffixes that the quick test reads, and those that are replayed. With fewer, nested
    /// brackets are merged.
    least_suffixes: u64 = 64,
    /// Before the first veto, run the full test when the quick test's statistic is this many nats above chance.
    suspicion_before_veto: f64 = 2.0,
    /// After the first veto, run the full test when the quick test's statistic is within this many nats of chance.
    suspicion_after_veto: f64 = 3.0,
    /// If the first veto comes within this many candidates, merging starts again and tests them all thoroughly.
    early_veto_candidates: usize = 32,
    /// Candidates with fewer traces than the square root of the sample's are tested only while a budget lasts.
    /// Before the first veto, so are those with fewer than this.
    budgeted_traces: f64 = 1000.0,
    /// That budget before the first veto, in operations for each token of the corpus.
    budget_before_veto: f64 = 0.003,
    /// The budget after the first veto.
    budget_after_veto: f64 = 2.0,

    /// A candidate's suffixes are replayed through the states if they have this many steps on average.
    long_suffix: f64 = 16.0,

    // The search over complete automata.
    /// Whether edges are redirected to states where their traces are likelier.
    redirect: bool = true,
    /// Whether states are split by their incoming edges.
    split: bool = true,
    /// Whether states that repeat each other are merged.
    merge: bool = true,
    /// The most rounds of redirecting, splitting and merging. Each lets a split look one edge further back.
    search_rounds: usize = 16,
    /// A round that gains fewer nats a step is negligible.
    negligible_gain: f64 = 1e-4,
    /// The search ends after this many negligible rounds.
    patience: usize = 2,
    /// What follows an edge is counted separately only if it has this many traces.
    least_edge_traces: u64 = 4,
    /// To judge a new target for an edge, about this many of the edge's traces are followed from there.
    followed_traces: f64 = 256.0,
    /// Each is followed for this many steps, or until its old and new paths meet.
    followed_steps: usize = 64,
    /// Automata with more states get no redirects and no restarts, which would take too long.
    max_redirect_states: usize = 512,
    /// The most redirects that are tried in a round: those that best predict the next step.
    max_redirects: usize = 3000,
    /// If a round has more plausible redirects than `max_redirects`, and gains fewer nats a step than this,
    /// later rounds do not redirect.
    crowded_gain: f64 = 0.03,
    /// States that an edge is tried against: those that best predict its next step.
    redirect_targets: usize = 16,
    /// A move is ruled out if it loses this many nats on the next step, or on the first traces followed.
    ruled_out: f64 = 5.0,
    /// The `unentered_weight` of redirects. It is larger, since the data say more by then.
    redirect_unentered_weight: f64 = 0.5,
    /// The `sibling_weight` of redirects. Only a restarted search gains from one.
    redirect_sibling_weight: f64 = 0.0,
    /// Whether the loops of a state that is split become loops of its copy, and not edges back to it.
    copies_keep_loops: bool = false,
    /// The nats that a split needs, beyond the log of the number of edges that enter the state.
    split_threshold: f64 = 2.0,
    /// The `split_threshold` with marks, whose many bins add noise.
    marked_split_threshold: f64 = 5.0,
    /// Nats. The same for all the edges of an MDP that have one output, beyond the log of the outputs.
    output_split_threshold: f64 = 1.0,
    /// Each further edge that leaves with the first must add the log of that number, less these nats.
    split_edge_allowance: f64 = 2.0,
    /// The nats that merging two states needs. With smoothing, a state too many costs less than one too few.
    merge_penalty: f64 = 3.0,
    /// Each state is tried against this many others, for each way in which they resemble it.
    merge_partners: usize = 8,
    /// Two states resemble each other if they share one of this many of their busiest edges.
    resembling_edges: usize = 3,

    /// A round's redirects, or its merges, are undone if they turn out to lose more nats than this.
    tolerated_loss: f64 = 10.0,

    // Restarting the search from other automata.
    /// Whether the search is restarted where its automaton shows signs of being wrong.
    restart: bool = true,
    /// Balanced sums of symbols are looked for if traces have this many steps on average.
    long_trace: f64 = 32.0,
    /// Traces with this many steps on average are streams. Their states get no copies, and unless the
    /// traces are very many, the search is restarted from their contexts.
    stream_length: f64 = 100.0,
    /// Streams are cut into cycles at each of this many contexts, which gives an automaton to start from.
    stream_anchors: usize = 3,
    /// The most rounds of adding the contexts that the best automaton of some streams still forgets.
    stream_rounds: usize = 6,

    // Pruning to `max_states`.
    /// Up to this many states, every state is tried as the target of every edge, in quadratic time.
    prune_dense_states: usize = 100,
    /// Tokens that pruning reads.
    prune_tokens: usize = 100_000,
    /// Rounds of redirecting edges at each size.
    prune_rounds: usize = 3,
    /// The number of removals that are evaluated exactly before the best is taken.
    prune_trials: usize = 4,
    /// The unigram's share of a state's distribution when edges are evaluated, since a state would adapt to
    /// the traces that it gained.
    prune_interpolation_weight: f64 = 0.002,

    // Smoothing.
    /// Counts. Kneser-Ney's discount, before it is fitted.
    discount: f64 = 0.7,
    /// Pseudo-counts. The back-off's strength, before it is fitted.
    strength: f64 = 1.0,
    /// The weight, in observations, that keeps the discount and the strength near their starting values.
    smoothing_inertia: f64 = 3.0,

    /// The nats that a state must be expected to gain, on a new sample of the same size, to be worth having.
    state_price: f64 = 1.5,
    /// The nats a step that a copy of a state must also gain, so that a large sample does not get thousands.
    copy_gain: f64 = 3e-6,
    /// Rounds of copying states. Each lets a copy remember one more edge.
    copy_rounds: usize = 3,
    /// No state is copied unless all the copies together gain this many nats on left-out steps.
    copy_threshold: f64 = 10.0,
    /// Edges whose counts are within this ratio share the constants that shrink their copies.
    copy_band: u64 = 8,

    /// Probability. With inputs, a state gets an output that it never gave only if it has this much.
    least_unseen_output: f64 = 0.01,
    /// Rows. In pooling, the prior weight of a set of outputs that no other state has.
    lone_component_weight: f64 = 0.05,

    // Choosing a structure.
    /// Other structures are tried only if the edges that were taken once are this share of the traces.
    thin_share: f64 = 0.005,
    /// The price of a state is at most this share of all the nats, of which a tiny sample has few.
    price_share: f64 = 0.001,
    /// Share of all the nats. If improbable traces that repeat cost more, the lexicon is tried.
    repeat_share: f64 = 0.01,
    /// Pseudo-counts of the lexicon's prior: most of its states have a single edge.
    lexicon_concentration: f64 = 0.01,
    /// Tokens. Cross-validation takes as many of its five folds as this allows, and at least one.
    validation_tokens: usize = 50_000,

    // Refining.
    /// Nats for each edge. If a bag's model is this near the default one, the states are settled.
    refine_settled_gap: f64 = 0.1,
    /// P-value of the structure test below which even settled states are refined.
    refine_misfit_level: f64 = 0.01,
    /// Share of the traces that weigh the experts and do not train them.
    refine_held_out: f64 = 0.15,
    /// Default models of random parts. Each errs in its own way, so their mean is steadier.
    refine_bags: usize = 8,
    /// Tokens in all those parts. A larger corpus gets fewer of them, and at least two.
    refine_bag_tokens: usize = 6_000_000,
    /// Vector operations that each hidden Markov model is trained for in the first round. The second
    /// round is half as long again.
    refine_effort: usize = 400_000_000,
    /// Hidden Markov models that are trained in the second round, if such models have all the weight.
    refine_second_round: usize = 6,
    /// Nats by which a score on the held-out traces may mislead.
    refine_selection_margin: f64 = 4.0,
    /// Mixture weight below which an expert is dropped.
    refine_least_weight: f64 = 0.02,
    /// Times the sample's steps that the transfer set has at most.
    refine_amplification: f64 = 25.0,
    /// The most vectors of features in the transfer set.
    refine_transfer_size: usize = 750_000,
    /// Share of drawn steps that come from a flattened distribution, to show where surprises lead.
    refine_exploration_rate: f32 = 0.02,
    /// Squared Hellinger distance per million steps that sharing must cost to earn an edge a state.
    refine_state_price: f64 = 0.015,
    /// Rounds in which the edges are placed again, from all the traces that take them.
    refine_rounds: usize = 6,
}
