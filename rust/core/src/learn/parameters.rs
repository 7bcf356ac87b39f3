//! Every constant that shapes the learned model. `benches/ablation.py` measures what each one earns.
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
    /// Symbols. The concentration is fitted on prefixes this short, which many traces share.
    prefix_depth: usize = 6,
    /// Traces that it is fitted on, or four for each symbol if that is more.
    prefix_traces: usize = 1024,
    /// Pseudo-counts. With fewer, one rare symbol would be strong evidence.
    least_concentration: f64 = 2.0,
    /// Pseudo-counts. The largest concentration that is tried, at which the prior is as good as certain.
    most_concentration: f64 = 524_288.0,
    /// Pseudo-counts. The same for the bins of marks, which are more even than symbols.
    least_mark_concentration: f64 = 4.0,
    /// Pseudo-counts that follow the bigram. The traces being judged are in the bigram, so with more,
    /// two states that always go on alike would be no surprise, and would not be merged.
    bigram_weight: f64 = 1.0,
    /// Pseudo-counts. Past this concentration, states count as diffuse.
    diffuse_concentration: f64 = 16.0,
    /// Nats that a new state must outweigh, for each factor of e past that concentration.
    diffuse_penalty: f64 = 3.0,

    // The red-blue loop.
    /// Nats against a merge that reject it.
    rejection_threshold: f64 = 2.0,
    /// Nats that each node below the candidate must outweigh, for being picked out among many.
    node_penalty: f64 = 0.5,
    /// Share of the candidate's traces. Lighter nodes are not compared, as they are many.
    least_node_share: f64 = 0.02,
    /// Traces. Lighter nodes tell nothing.
    least_node_traces: f64 = 3.0,
    /// Symbols below the candidate that are compared node by node.
    max_depth: usize = 32,
    /// Traces that a candidate needs to become a state. Fewer would estimate it too poorly.
    least_state_traces: u64 = 4,
    /// Share of all steps. The first candidate on a symbol this common needs no such traces: in a
    /// small sample the last symbol is the best guide to the next.
    common_symbol_share: f64 = 5e-4,
    /// Edges. A state's prior weight as a target is this plus the edges on the symbol that enter it.
    unentered_weight: f64 = 0.05,
    /// Edges that each edge out of the same state adds to that. Counters and memories let most symbols by.
    sibling_weight: f64 = 0.5,
    /// Edges that the source itself gets on top. It is for inputs, most of which leave a device as it is.
    loop_weight: f64 = 0.0,
    /// States that a light candidate is tested against: those that best predict its next symbol.
    shortlist_size: usize = 16,
    /// Nats by which a shortlisted state may predict worse than the best.
    shortlist_margin: f32 = 8.0,
    /// States that the symbol entered last, which are always tested.
    recent_states: usize = 4,

    // The veto.
    /// Whether a merge gets a second look.
    veto: bool = true,
    /// Nats beyond `ln(traces)` that veto a merge.
    veto_margin: f64 = 1.0,
    /// Suffixes of a candidate that a close look pools, over the square root of its traces.
    veto_sample_size: f64 = 24.0,
    /// Symbols of a suffix that are read, over the square root of the sample's traces.
    veto_horizon: f64 = 4.0,
    /// Traces that a node needs to be read, over the square root of the candidate's.
    veto_node_traces: f64 = 0.75,
    /// Suffixes of a close look, of which a glance reads one, until some merge is vetoed.
    calm_spacing: u64 = 64,
    /// The same from then on, when the time is well spent.
    alert_spacing: u64 = 8,
    /// Suffixes that a glance reads at least. With fewer, nested brackets slip through.
    least_suffixes: u64 = 64,
    /// Nats beyond chance at which a glance calls for a close look, until some merge is vetoed.
    calm_suspicion: f64 = 2.0,
    /// Nats short of chance at which it does from then on.
    alert_suspicion: f64 = 3.0,
    /// Candidates. If the first veto comes within so many, the loop starts again with that effort.
    restart_within: usize = 32,
    /// Traces. A candidate is light under the square root of the sample's, and until a veto under this.
    calm_traces: f64 = 1000.0,
    /// Operations for each token of the corpus, past which light candidates get no second look.
    calm_effort: f64 = 0.003,
    /// The same once a merge has been vetoed.
    alert_effort: f64 = 2.0,

    // The search over complete automata.
    /// Whether edges are redirected to states where their traces are likelier.
    redirect: bool = true,
    /// Whether states are split by their incoming edges.
    split: bool = true,
    /// Whether states that repeat each other are merged.
    merge: bool = true,
    /// Rounds of those three. Each reads the corpus, and lets a split look one edge further back.
    search_rounds: usize = 16,
    /// Nats a step. The search ends after a few rounds that gain less.
    negligible_gain: f64 = 1e-4,
    /// Rounds of negligible gain that are borne.
    patience: usize = 2,
    /// Traces. What follows a lighter edge is not counted apart.
    least_edge_traces: u64 = 4,
    /// Traces of an edge that are followed to judge a new target. They stand for the others.
    followed_traces: f64 = 256.0,
    /// Steps for which each is followed, unless its two paths meet before.
    followed_steps: usize = 64,
    /// States. Larger automata have no edge redirected, for that would take long.
    max_redirect_states: usize = 512,
    /// Redirects that are tried in a round: those with the best next step.
    max_redirects: usize = 3000,
    /// Nats a step. With more plausible redirects than that, a round must gain this for another to come.
    crowded_gain: f64 = 0.03,
    /// States that an edge is tried against: those that best predict its next step.
    redirect_targets: usize = 16,
    /// Nats against a move, on the next step or on the first traces followed, that rule it out.
    ruled_out: f64 = 5.0,
    /// Edges. As `unentered_weight`, but flatter, since far more traces are at hand.
    redirect_unentered_weight: f64 = 0.5,
    /// Nats that a split needs, beyond the log of the number of edges that it picks from.
    split_threshold: f64 = 2.0,
    /// Nats. The same with marks, whose many bins give noise more say.
    marked_split_threshold: f64 = 5.0,
    /// Nats. The same for all the edges of an MDP that have one output, beyond the log of the outputs.
    output_split_threshold: f64 = 1.0,
    /// Nats less than that log, which each further edge must add to leave with the first.
    split_edge_allowance: f64 = 2.0,
    /// Nats that each merged pair must outweigh. Smoothing makes a state too many the cheaper fault.
    merge_penalty: f64 = 3.0,
    /// States that each is tried against, for each way in which they resemble it.
    merge_partners: usize = 8,
    /// Edges. Two states resemble each other if they share one of this many of their busiest.
    resembling_edges: usize = 3,
    /// Pairs of states that one merge may bring with it.
    max_merged_pairs: usize = 32,

    /// Nats. A round's redirects, or its merges, are undone if they turn out to lose more.
    tolerated_loss: f64 = 10.0,

    // Pruning to `max_states`.
    /// States. Up to this size every state is tried as the target of every edge, in quadratic time.
    prune_dense_states: usize = 100,
    /// Tokens that pruning reads.
    prune_tokens: usize = 100_000,
    /// Rounds of redirecting edges at each size.
    prune_rounds: usize = 3,
    /// Removals that are counted out before the best is taken.
    prune_trials: usize = 4,
    /// Share of a state that is the unigram when edges are weighed, for states adapt to new traces.
    prune_interpolation_weight: f64 = 0.002,

    // Smoothing.
    /// Counts. Kneser-Ney's discount, before it is fitted.
    discount: f64 = 0.7,
    /// Pseudo-counts. The back-off's strength, before it is fitted.
    strength: f64 = 1.0,
    /// Observations that hold those two near their starting values.
    smoothing_inertia: f64 = 3.0,

    /// Nats that a state must be expected to gain, on as many traces again, to be worth reading.
    state_price: f64 = 1.5,
    /// Nats a step that a copy must gain too, so that a large sample gets no thousands of them.
    copy_gain: f64 = 3e-6,
    /// Rounds of copying states. Each lets a copy remember one more edge.
    copy_rounds: usize = 3,
    /// Mean steps of a trace, past which none is made: long traces repeat themselves, so that leaving
    /// out one step says little of a new trace.
    copy_length: f64 = 64.0,
    /// Nats of held-out gain that show copies to be of any use.
    copy_threshold: f64 = 10.0,
    /// Ratio of the counts within which edges share their shrinkage.
    copy_band: u64 = 8,

    /// Probability. With inputs, a state gets an output that it never gave only if it has this much.
    least_unseen_output: f64 = 0.01,
    /// Rows. In pooling, the prior weight of a set of outputs that no other state has.
    lone_component_weight: f64 = 0.05,

    // Choosing a structure.
    /// Edges taken once, for each trace. With fewer, new traces seldom surprise the merged structure.
    thin_share: f64 = 0.005,
    /// Share of all the nats, to which the price of a state is held: a tiny sample has few to spend.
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
    /// Vector operations for one hidden Markov model in the first round: about two seconds. Half as
    /// many save about a third of the time, and add 8% to the excess perplexity on PAutomaC.
    refine_effort: usize = 400_000_000,
    /// Hidden Markov models that are trained in the second round, for half as long again.
    refine_second_round: usize = 6,
    /// Nats by which a score on the held-out traces may mislead.
    refine_selection_margin: f64 = 4.0,
    /// Mixture weight below which an expert is dropped.
    refine_least_weight: f64 = 0.02,
    /// Times the sample's steps that the transfer set has at most.
    refine_amplification: f64 = 50.0,
    /// Share of drawn steps that come from a flattened distribution, to show where surprises lead.
    refine_exploration_rate: f32 = 0.02,
    /// Squared Hellinger distance per million steps that sharing must cost to earn an edge a state.
    refine_state_price: f64 = 0.015,
    /// Rounds in which the edges are placed again, from all the traces that take them.
    refine_rounds: usize = 10,
}
