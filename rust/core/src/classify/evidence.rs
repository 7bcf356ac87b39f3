//! What a trace's steps say for each class, as a few features that are sums over the steps.
//!
//! | Feature | For a class |
//! |---|---|
//! | likelihood | the log probability of the symbols in the class's model |
//! | marks | the same for the marks, beside the class that fits each step best |
//! | scaled likelihood | the likelihood over the root of the number of steps |
//! | worst step | the log probability of the least likely step |
//! | unseen steps | ln(1 + the steps that no training trace of the class took) |
//! | length | ln(the number of steps) |
//! | two of variants | the class's log share of the training traces that were just the same |
//! | last state | its log share of those that end in the same state of a graph of labels |
//! | three of patterns | the scores of linear rules |
//!
//! The last step of a trace that has ended is its end. That of a running trace is *going on*.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::patterns::{Patterns, Rule};
use super::table::{EMPTY, Table, extended};
use crate::model::Walk;
use crate::util::error::ensure;
use crate::{Job, Model, Pdfa, Result, Sample, StateId, Symbol};

const LIKELIHOOD: usize = 0;
const MARKS: usize = 1;
const SCALED_LIKELIHOOD: usize = 2;
const WORST_STEP: usize = 3;
const UNSEEN_STEPS: usize = 4;
const LENGTH: usize = 5;
const VARIANT: usize = 6;
const LAST_STATE: usize = VARIANT + VARIANT_PRIORS.len();
const RULES: usize = LAST_STATE + 1;
/// The number of features. Saved files hold a weight for each, in this order.
pub const FEATURES: usize = RULES + PATTERNS.len();

const PATTERNS: [Patterns; 3] =
    [Patterns { run: 1, gap: 0 }, Patterns { run: 4, gap: 0 }, Patterns { run: 2, gap: 4 }];
/// The traces' worth of the classes' overall shares that a variant's own counts are added to.
const VARIANT_PRIORS: [f64; 2] = [1.0, 16.0];
/// Only the commonest variants are kept, so that there are at most this many counts.
const MAX_COUNTS: usize = 1 << 16;
/// Longer prefixes are not kept as variants.
const MAX_PREFIX: usize = 64;
/// The nats that one mark may count against a class. A density can be 0 or arbitrarily large.
const MAX_MARK_NATS: f64 = 8.0;

/// All that was learned from the labelled traces, but for the weights of the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// A model for each class, all over one alphabet.
    pub models: Vec<Model>,
    /// More such lists of models, from parts of the traces. The features are means over all lists.
    bags: Vec<Vec<Model>>,
    /// Graphs from [`learn_labelled`](crate::learn::learn_labelled).
    graphs: Vec<Pdfa>,
    rules: Vec<Rule>,
    /// Each class's traces for every trace, and every prefix that went on, that came more than once.
    variants: Table,
    /// Each class's traces.
    pub traces: Vec<u64>,
}

impl Evidence {
    /// The evidence of the models alone.
    pub fn new(models: Vec<Model>, traces: Vec<u64>) -> Result<Self> {
        let (bags, graphs, rules, variants) = Default::default();
        let evidence = Self { models, bags, graphs, rules, variants, traces };
        evidence.validate().map(|()| evidence)
    }

    /// The evidence of the `models`, and of the patterns and variants in the classes' `parts`.
    pub fn fit(models: Vec<Model>, parts: &[Sample], graphs: Vec<Pdfa>, job: &Job) -> Result<Self> {
        let plain = Self::new(models, parts.iter().map(Sample::total).collect())?;
        let (mut sample, mut labels) = (parts[0].select(&[])?.without_marks().collapse(), vec![]);
        for (class, part) in parts.iter().enumerate() {
            let same = part.alphabet() == plain.models[0].pdfa().alphabet();
            ensure!(same, "the classes' traces must be over the models' alphabet");
            sample = sample.concat(&part.without_marks().collapse())?;
            labels.resize(sample.len(), class);
        }
        let rules = job.map(PATTERNS, |own| Rule::fit(own, &sample, &labels, parts.len(), job))?;
        Ok(Self { graphs, rules, variants: variants(&sample, &labels, parts.len()), ..plain })
    }

    /// The same, with the models and the graphs of `others` as further opinions.
    pub fn bagged(mut self, others: &[&Self]) -> Result<Self> {
        for other in others {
            self.bags.push(other.models.clone());
            self.graphs.extend_from_slice(&other.graphs);
        }
        self.validate().map(|()| self)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let classes = self.traces.len();
        ensure!(classes > 0 && !self.traces.contains(&0), "every class needs a trace");
        ensure!(
            self.lists().all(|models| models.len() == classes)
                && self.rules.len() <= PATTERNS.len()
                && self.rules.iter().all(|rule| rule.is_for(classes))
                && self.variants.has_width(classes),
            "there must be a model, a weight and a count for each class"
        );
        let alphabet = self.models[0].pdfa().alphabet();
        ensure!(
            self.lists().flatten().all(|model| model.pdfa().alphabet() == alphabet),
            "the classes' models must have one alphabet"
        );
        Ok(())
    }

    fn lists(&self) -> impl Iterator<Item = &Vec<Model>> {
        std::iter::once(&self.models).chain(&self.bags)
    }

    /// Makes `sample` ready to be read.
    pub fn reader(&self, sample: &Sample) -> Result<Reader<'_>> {
        let walks = self.lists().flatten().map(|model| Ok((model, model.walk(sample)?)));
        let total: f64 = self.traces.iter().map(|&count| count as f64).sum();
        let shares = self.traces.iter().map(|&count| count as f64 / total).collect();
        Ok(Reader { evidence: self, walks: walks.collect::<Result<_>>()?, shares })
    }
}

fn variants(sample: &Sample, labels: &[usize], classes: usize) -> Table {
    let keys = |row| {
        let trace = sample.word(row);
        let prefixes = trace
            .iter()
            .take(MAX_PREFIX)
            .scan(EMPTY, |key, &symbol| Some(std::mem::replace(key, extended(*key, symbol))));
        prefixes.chain([key_of(trace, !sample.is_open(row))])
    };
    let mut totals = FxHashMap::<u64, u64>::default();
    for row in 0..sample.len() {
        keys(row).for_each(|key| *totals.entry(key).or_default() += sample.count(row));
    }
    let mut kept: Vec<_> = totals.into_iter().filter(|entry| entry.1 > 1).collect();
    kept.sort_unstable_by_key(|&(key, total)| (Reverse(total), key));
    kept.truncate(MAX_COUNTS / classes);
    let mut counts: FxHashMap<_, _> = kept.iter().map(|own| (own.0, vec![0.0; classes])).collect();
    for (row, &label) in labels.iter().enumerate() {
        for key in keys(row) {
            counts.entry(key).and_modify(|own| own[label] += sample.count(row) as f32);
        }
    }
    counts.into_iter().collect()
}

fn key_of(trace: &[Symbol], ends: bool) -> u64 {
    trace.iter().copied().chain(ends.then_some(Symbol::END)).fold(EMPTY, extended)
}

/// A sample that is ready to be followed through all the models.
pub struct Reader<'a> {
    evidence: &'a Evidence,
    /// List after list, and within a list class after class.
    walks: Vec<(&'a Model, Walk<'a>)>,
    shares: Vec<f64>,
}

/// A row of the sample, or its start.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// The row.
    pub row: usize,
    /// The number of symbols after which the trace is taken as running, or `None` for all of it.
    pub running_at: Option<usize>,
}

/// One term of a feature.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub step: usize,
    pub class: usize,
    pub feature: usize,
    pub value: f64,
}

/// The number of situations, each of which has weights of its own.
pub const SITUATIONS: usize = 4;

impl Reader<'_> {
    pub(super) fn walk(&self) -> &Walk<'_> {
        &self.walks[0].1
    }

    /// Shows `add` the terms of the features, and returns the situation: 2 for a running trace, plus
    /// 1 if training had just the same trace, or start, more than once.
    ///
    /// A step on a symbol that training lacked is impossible in every model, and counts for none.
    pub(super) fn read(&self, query: Query, mut add: impl FnMut(Term)) -> usize {
        let (walk, classes) = (self.walk(), self.shares.len());
        let length = walk.sample().word(query.row).len();
        let last = query.running_at.map_or(length, |at| at.min(length));
        let ends = query.running_at.is_none() && walk.ends(query.row);
        let mut add = |step, class, feature, value| add(Term { step, class, feature, value });
        for walks in self.walks.chunks(classes) {
            let share = classes as f64 / self.walks.len() as f64;
            let add = |step, class, feature, value: f64| add(step, class, feature, share * value);
            read_models(walks, query.row, last, ends, add);
        }
        (0..classes).for_each(|class| add(last, class, LENGTH, (last as f64).ln_1p()));

        let mut symbols = vec![];
        walk.follow(query.row, |step| symbols.push(step.symbol));
        symbols.truncate(last + usize::from(ends));
        for (index, rule) in self.evidence.rules.iter().enumerate() {
            rule.read(&symbols, |step, class, value| add(step, class, RULES + index, value));
        }
        let graphs = &self.evidence.graphs;
        for counts in graphs.iter().filter_map(|graph| self.labels_after(graph, &symbols)) {
            for (class, lift) in self.lifts(&counts, 1.0).enumerate() {
                add(last, class, LAST_STATE, lift / graphs.len() as f64);
            }
        }
        let variant = self.evidence.variants.get(key_of(&symbols[..last], ends));
        for (index, prior) in VARIANT_PRIORS.into_iter().enumerate() {
            for (class, lift) in self.lifts(variant.unwrap_or_default(), prior).enumerate() {
                add(last, class, VARIANT + index, lift);
            }
        }
        2 * usize::from(!ends) + usize::from(variant.is_some())
    }

    /// The log of each class's share of `counts` over its overall share, shrunk by `prior` traces.
    fn lifts(&self, counts: &[f32], prior: f64) -> impl Iterator<Item = f64> {
        let total = f64::from(counts.iter().sum::<f32>().max(0.0));
        counts.iter().zip(&self.shares).map(move |(&count, share)| {
            ((f64::from(count.max(0.0)) / share + prior) / (total + prior)).ln()
        })
    }

    /// Each class's traces that end in the same state of a graph of labels as an ended trace does.
    fn labels_after(&self, graph: &Pdfa, symbols: &[Symbol]) -> Option<Vec<f32>> {
        let first = self.walk().pdfa().alphabet().len();
        let trace = symbols.strip_suffix(&[Symbol::END])?;
        let is_known = trace.iter().all(|symbol| symbol.index() < first);
        let state: StateId = graph.state_after(trace).ok().filter(|_| is_known)?;
        let count = |label| graph.step(state, Symbol(label as u32)).map_or(0, |edge| edge.count);
        Some((first..first + self.shares.len()).map(|label| count(label) as f32).collect())
    }

    /// For each query, its situation and then class after class its features.
    pub fn features(&self, queries: &[Query], job: &Job) -> Result<(Vec<usize>, Vec<f64>)> {
        let rows = self.walk().sample().len();
        ensure!(queries.iter().all(|query| query.row < rows), "there is no such row");
        let size = self.shares.len() * FEATURES;
        let parts = job.map(queries.chunks(256), |queries| {
            let mut features = vec![0.0; queries.len() * size];
            let read = |(&query, sums): (&Query, &mut [f64])| {
                self.read(query, |term| sums[term.class * FEATURES + term.feature] += term.value)
            };
            let situations: Vec<_> =
                queries.iter().zip(features.chunks_mut(size)).map(read).collect();
            Ok((situations, features))
        })?;
        let (situations, features): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Ok((situations.concat(), features.concat()))
    }
}

/// Shows `add` the step, the class, the feature and the value of each term from a list of models.
fn read_models(
    walks: &[(&Model, Walk<'_>)],
    row: usize,
    last: usize,
    ends: bool,
    mut add: impl FnMut(usize, usize, usize, f64),
) {
    let has_marks = walks[0].1.sample().marks().is_some();
    let mut marks = vec![0.0; if has_marks { (last + 1) * walks.len() } else { 0 }];
    let scale = ((last + 1) as f64).sqrt().recip();
    for (class, (model, walk)) in walks.iter().enumerate() {
        let (mut worst, mut unseen, mut state) = ((last, 0.0), 0.0, StateId::INITIAL);
        let mut take = |position, log_probability: f64, is_seen: bool| {
            add(position, class, LIKELIHOOD, log_probability);
            add(position, class, SCALED_LIKELIHOOD, scale * log_probability);
            if log_probability < worst.1 {
                worst = (position, log_probability);
            }
            if !is_seen {
                unseen += 1.0;
                add(position, class, UNSEEN_STEPS, f64::ln_1p(1.0 / unseen));
            }
        };
        model.follow_marks(walk, row, |step, mark| {
            if step.position < last + usize::from(ends) && step.is_possible() {
                let is_seen = model.pdfa().row(step.state).edge(step.symbol).is_some();
                take(step.position, step.log_probability, is_seen);
                state = step.next;
                if has_marks {
                    marks[step.position * walks.len() + class] = mark;
                }
            }
        });
        if !ends {
            let stop = model.pdfa().probability(state, Symbol::END);
            take(last, (1.0 - stop).max(f64::EPSILON).ln(), true);
        }
        add(worst.0, class, WORST_STEP, worst.1);
    }
    for (position, marks) in marks.chunks(walks.len()).enumerate() {
        let best = marks.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (class, mark) in marks.iter().enumerate().filter(|_| best.is_finite()) {
            add(position, class, MARKS, (mark - best).max(-MAX_MARK_NATS));
        }
    }
}
