//! Finds each state's bands of time elapsed, by splitting for as long as held-out likelihood gains.
//!
//! A visit has a symbol, and its duration falls in a cell of that symbol's [`Timing`]. A band's
//! distributions of both are shrunk toward those of the band that it was split from, each as strongly
//! as leaving one out asks for. So a weak dependence costs little, and none gives no clock.

use std::ops::Range;

use super::timing::Timing;
use super::{Band, Clock, ClockedEdge, StateClock, time_of};
use crate::model::marked::{Law, Mixture, Model};
use crate::model::walk::{Step, Walk};
use crate::numeric::rounding::{TIME_UNITS, round_cuts, roundest};
use crate::{Job, Result, Sample, StateId, Symbol};

/// The clock is fitted to about this many steps at most.
const MAX_STEPS: usize = 400_000;
/// With more than this share of negative marks, the marks are no times.
const STRAY_NEGATIVES: f64 = 0.05;
/// The fewest visits of a band, and the fewest marks of an edge that has a timing.
const LEAST_VISITS: f64 = 20.0;
/// The places at which a state's time elapsed may be cut, and the most cells of a duration.
const MAX_BOUNDS: usize = 128;
const MAX_CELLS: usize = 24;
/// The most times that a state is split in a row.
const MAX_DEPTH: usize = 6;
/// The held-out nats that a split must gain, since its place was picked from many.
const SPLIT_PRICE: f64 = 3.0;
/// The numbers of visits that a band's parent may count as. Choosing among them costs a nat.
const STRENGTHS: [f64; 6] = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0];
const STRENGTH_PRICE: f64 = 1.0;
/// The nats a mark by which a deadline must describe an edge better than durations do.
const DEADLINE_GAIN: f64 = 0.02;

#[derive(Clone, Copy)]
struct Visit {
    elapsed: f64,
    mark: f64,
    weight: f64,
}

impl Model {
    /// The same model with a clock, where the real marks of `sample`, which it was fitted to, support one.
    pub fn with_clock(self, sample: &Sample, job: &Job) -> Result<Self> {
        let (Some(laws), Some(marks)) = (self.laws(), sample.marks()) else { return Ok(self) };
        let count = |holds: fn(&&f64) -> bool| marks.values.iter().filter(holds).count() as f64;
        if !self.has_real_marks() || count(|x| **x < 0.0) > STRAY_NEGATIVES * count(|x| !x.is_nan())
        {
            return Ok(self);
        }
        let sample = sample.without_times().thinned_to(MAX_STEPS)?;
        let walk = Walk::new(&self.pdfa, &sample);
        let mut elapsed = Vec::with_capacity(sample.nb_events() + sample.len());
        for row in 0..sample.len() {
            elapsed.resize(sample.offsets()[row] + row, f64::NAN);
            let mut time = 0.0;
            walk.follow(row, |step| {
                elapsed.push(time);
                time += self.time_added(step);
            });
        }
        let add = |visits: &mut Vec<Visit>, row: usize, step: Step| {
            let elapsed = elapsed[sample.offsets()[row] + row + step.position];
            if elapsed.is_finite() {
                visits.push(Visit { elapsed, mark: step.mark, weight: sample.count(row) as f64 });
            }
        };
        let grouped = walk.group(add, |visits, others| visits.extend(others), job)?;
        let units: &[f64] = if laws.seconds { &TIME_UNITS } else { &[] };
        let clocks = job.map(grouped.by_state(), |steps| Ok(fit_state(&self, steps, units)))?;
        let mut laws = laws.clone();
        laws.clock = Clock(clocks.into_iter().flatten().collect());
        Self::new(self.pdfa, laws)
    }

    /// What a step adds to the time elapsed. It is NaN if the step should have a mark and has none.
    #[inline]
    pub(crate) fn time_added(&self, step: Step) -> f64 {
        if step.position == 0 && self.first_unmarked() {
            return 0.0;
        }
        let is_missing = step.mark.is_nan() && self.law(step.state, step.symbol).is_some();
        if is_missing { f64::NAN } else { time_of(step.mark) }
    }
}

/// The values of some visits in rising order, with their weights.
fn sorted<'a>(
    visits: impl Iterator<Item = &'a Visit>,
    value: impl Fn(&Visit) -> f64,
) -> Vec<(f64, f64)> {
    let mut sorted: Vec<_> = visits.map(|visit| (value(visit), visit.weight)).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    sorted
}

fn total(visits: &[Visit]) -> f64 {
    visits.iter().map(|visit| visit.weight).sum()
}

fn fit_state(
    model: &Model,
    steps: &[(StateId, Symbol, Vec<Visit>)],
    units: &[f64],
) -> Option<StateClock> {
    let (state, visits) = (steps[0].0, steps.iter().map(|step| total(&step.2)).sum::<f64>());
    if visits < 2.0 * LEAST_VISITS {
        return None;
    }
    let times = sorted(steps.iter().flat_map(|step| &step.2), |visit| visit.elapsed);
    let places = round_cuts(&times, MAX_BOUNDS.min((visits / 5.0) as usize), units);
    if places.is_empty() {
        return None;
    }
    let timing = |(_, symbol, visits): &(_, Symbol, Vec<Visit>)| match model.law(state, *symbol)? {
        Law::Real(law) => Some((choose_timing(visits, units)?, law)),
        Law::Category(_) => None,
    };
    let timings: Vec<Option<(Timing, &Mixture)>> = steps.iter().map(timing).collect();

    // All the counts of a band lie in one row: first its symbols, then the cells of each timing.
    let mut prior: Vec<f64> =
        steps.iter().map(|step| model.pdfa().probability(state, step.1)).collect();
    let mut groups = vec![0..prior.len()];
    for timing in &timings {
        let start = prior.len();
        prior.extend(timing.iter().flat_map(|(timing, law)| timing.neutral_weights(law)));
        groups.push(start..prior.len());
    }
    let mut slots = vec![vec![0.0; prior.len()]; places.len() + 1];
    for (edge, (step, timing)) in steps.iter().zip(&timings).enumerate() {
        for &Visit { elapsed, mark, weight } in &step.2 {
            let counts = &mut slots[places.partition_point(|&place| place < elapsed)];
            counts[edge] += weight;
            if let Some((timing, _)) = timing.as_ref().filter(|_| !mark.is_nan()) {
                counts[groups[edge + 1].start + timing.cell(elapsed, mark)] += weight;
            }
        }
    }
    let mut tree =
        Tree { slots: &slots, groups: &groups, varies: vec![false; groups.len()], leaves: vec![] };
    let root = tree.root(&prior);
    tree.grow(root, 0);

    let Tree { varies, leaves, .. } = tree;
    let is_kept = |(timing, varies): &((Timing, _), &bool)| {
        **varies || matches!(timing.0, Timing::Deadline { .. })
    };
    let timings = timings.into_iter().zip(&varies[1..]);
    let timings = timings
        .map(|(timing, varies)| Some((timing?, varies)).filter(is_kept).map(|kept| kept.0.0));
    let edges: Vec<ClockedEdge> = (steps.iter().zip(timings))
        .map(|(step, timing)| ClockedEdge {
            symbol: (step.1 != Symbol::END).then_some(step.1.0),
            timing,
        })
        .collect();
    if leaves.len() == 1 && edges.iter().all(|edge| edge.timing.is_none()) {
        return None;
    }
    let band = |leaf: &Node| {
        let own = leaf.shares.iter().zip(&prior).take(edges.len());
        let weights = edges.iter().zip(&groups[1..]).map(|(edge, cells)| {
            edge.timing.as_ref().map_or(vec![], |_| leaf.shares[cells.clone()].to_vec())
        });
        Band {
            visits: leaf.counts[..edges.len()].iter().sum(),
            own: own.map(|(share, in_graph)| (share - leaf.backoff * in_graph).max(0.0)).collect(),
            backoff: leaf.backoff,
            weights: weights.collect(),
        }
    };
    let bands = leaves.iter().map(band).collect();
    let bounds = leaves[1..].iter().map(|leaf| places[leaf.slots.start - 1]).collect();
    Some(StateClock { state, bounds, edges, bands })
}

/// Cells for an edge's durations or, where that describes them better, for the time at which it comes.
fn choose_timing(visits: &[Visit], units: &[f64]) -> Option<Timing> {
    let marked: Vec<Visit> = visits.iter().filter(|visit| !visit.mark.is_nan()).copied().collect();
    if total(&marked) < LEAST_VISITS {
        return None;
    }
    let cells = ((0.7 * total(&marked).sqrt()) as usize).min(MAX_CELLS);
    // The last cut lies just past the greatest value, so that a band can rule out what was never seen.
    let cuts_of = |sorted: &[(f64, f64)]| {
        let (mut cuts, most) = (round_cuts(sorted, cells, units), sorted[sorted.len() - 1].0);
        cuts.push(roundest(most, 1.005 * most).max(most));
        cuts
    };
    let mut cuts = cuts_of(&sorted(marked.iter(), |visit| visit.mark));
    let positive: Vec<Visit> = marked.iter().filter(|visit| visit.mark > 0.0).copied().collect();
    if positive.len() < marked.len() && !cuts.contains(&0.0) {
        cuts.insert(cuts.partition_point(|&cut| cut < 0.0), 0.0);
    }
    if total(&positive) >= 2.0 * LEAST_VISITS {
        let arrivals = sorted(positive.iter(), |visit| visit.elapsed + visit.mark);
        let (least, mut bounds) = (arrivals[0].0, cuts_of(&arrivals));
        bounds.insert(0, roundest(0.995 * least, least).min(least.next_down()));
        let least = positive.iter().map(|visit| visit.mark).fold(f64::INFINITY, f64::min);
        let lengths: Vec<f64> = [0.995 * least]
            .into_iter()
            .chain(cuts.iter().copied().filter(|&cut| cut >= least))
            .collect();
        let gain =
            histogram_fit(&positive, &bounds, true) - histogram_fit(&positive, &lengths, false);
        if gain > SPLIT_PRICE + DEADLINE_GAIN * total(&positive)
            && bounds.iter().all(|bound| bound.is_finite())
        {
            return Some(Timing::Deadline { bounds, factor: 1.0 });
        }
    }
    Some(Timing::duration(cuts))
}

/// The log likelihood of the marks under a histogram with these `bounds`, in each of a few bands.
///
/// The histogram is of the durations or, for a `deadline`, of the times elapsed at which they end.
fn histogram_fit(visits: &[Visit], bounds: &[f64], deadline: bool) -> f64 {
    const BANDS: f64 = 8.0;
    let mut visits = visits.to_vec();
    visits.sort_unstable_by(|a, b| a.elapsed.total_cmp(&b.elapsed).then(a.mark.total_cmp(&b.mark)));
    let start = |visit: &Visit| if deadline { visit.elapsed } else { 0.0 };
    let span =
        |value: f64| bounds.partition_point(|&bound| bound < value).clamp(1, bounds.len() - 1) - 1;
    let (size, mut filled) = ((total(&visits) / BANDS).max(4.0 * LEAST_VISITS), 0.0);
    let bands = visits.chunk_by(|a, b| {
        filled += a.weight;
        let goes_on = filled < size || a.elapsed == b.elapsed;
        filled *= f64::from(goes_on);
        goes_on
    });
    let of_band = |band: &[Visit]| {
        let mut counts = vec![0.0; bounds.len()];
        band.iter().for_each(|visit| counts[span(start(visit) + visit.mark)] += visit.weight);
        let mut later = counts.clone();
        (1..later.len()).rev().for_each(|index| later[index - 1] += later[index]);
        let term = |visit: &Visit| {
            let (from, to) = (span(start(visit)), span(start(visit) + visit.mark));
            let past =
                ((start(visit) - bounds[from]) / (bounds[from + 1] - bounds[from])).clamp(0.0, 1.0);
            let ahead = later[from] - past * counts[from];
            visit.weight * (counts[to] / (ahead * (bounds[to + 1] - bounds[to]))).ln()
        };
        band.iter().map(term).sum::<f64>()
    };
    bands.map(of_band).sum()
}

/// A band: a run of the slots between the places where a cut may be.
struct Node {
    slots: Range<usize>,
    counts: Vec<f64>,
    /// The smoothed probability of each count's outcome within its group.
    shares: Vec<f64>,
    /// The same if one such outcome were left out.
    held_out: Vec<f64>,
    /// The part of the symbols' shares that comes from the graph.
    backoff: f64,
}

struct Tree<'a> {
    slots: &'a [Vec<f64>],
    /// The ranges of a row of counts that each make one distribution. The first is the symbols'.
    groups: &'a [Range<usize>],
    /// For each group, whether some split changed it.
    varies: Vec<bool>,
    leaves: Vec<Node>,
}

impl Tree<'_> {
    fn counts(&self, slots: Range<usize>) -> Vec<f64> {
        let mut counts = vec![0.0; self.slots[0].len()];
        for slot in &self.slots[slots] {
            counts.iter_mut().zip(slot).for_each(|(sum, count)| *sum += count);
        }
        counts
    }

    /// All the slots. Their symbols are the graph's, and their cells are shrunk toward the edges' laws.
    fn root(&self, prior: &[f64]) -> Node {
        let (slots, shares) = (0..self.slots.len(), prior.to_vec());
        let counts = self.counts(slots.clone());
        let mut root = Node { slots, counts, held_out: shares.clone(), shares, backoff: 1.0 };
        let visits: f64 = root.counts[self.groups[0].clone()].iter().sum();
        for share in &mut root.held_out[self.groups[0].clone()] {
            *share = ((visits * *share - 1.0) / (visits - 1.0)).max(0.5 * *share);
        }
        for group in &self.groups[1..] {
            // A cell that the law rules out, as those of a deadline, needs its own frequency.
            let is_ruled_out = group.clone().any(|i| prior[i] == 0.0 && root.counts[i] > 0.0);
            let strength =
                if is_ruled_out { STRENGTHS[0] } else { best_strength(|s| root.gain(group, s)).1 };
            root.shrink(group, strength);
        }
        root
    }

    fn grow(&mut self, node: Node, depth: usize) {
        match (depth < MAX_DEPTH).then(|| self.split(&node)).flatten() {
            Some(children) => children.into_iter().for_each(|child| self.grow(child, depth + 1)),
            None => self.leaves.push(node),
        }
    }

    /// The two halves of a band, if they predict better than it does.
    fn split(&mut self, node: &Node) -> Option<[Node; 2]> {
        let place = self.best_place(node)?;
        let mut children = [node.slots.start..place, place..node.slots.end].map(|slots| Node {
            counts: self.counts(slots.clone()),
            shares: node.shares.clone(),
            held_out: node.held_out.clone(),
            backoff: node.backoff,
            slots,
        });
        let (mut gained, mut changed) = (0.0, vec![]);
        for (index, group) in self.groups.iter().enumerate() {
            let gain =
                |strength| children.iter().map(|child| child.gain(group, strength)).sum::<f64>();
            let (gain, strength) = best_strength(gain);
            if gain > 0.0 {
                gained += gain;
                changed.push(index);
                children.iter_mut().for_each(|child| child.shrink(group, strength));
            }
        }
        (gained > SPLIT_PRICE).then(|| {
            changed.into_iter().for_each(|index| self.varies[index] = true);
            children
        })
    }

    /// The first slot of the second half, for the cut with the greatest likelihood.
    fn best_place(&self, node: &Node) -> Option<usize> {
        let term = |count: f64| if count > 1.0 { count * count.ln() } else { 0.0 };
        let sum = |counts: &[f64], group: &Range<usize>| counts[group.clone()].iter().sum::<f64>();
        let totals: Vec<f64> = self.groups.iter().map(|group| sum(&node.counts, group)).collect();
        let (mut before, mut sizes) = (vec![0.0; node.counts.len()], vec![0.0; totals.len()]);
        let (mut likelihood, mut best) = (0.0, None::<(f64, usize)>);
        // Moves `count` of `all` from the second half to the first, and gives the change in the terms.
        let shift = |first: &mut f64, all: f64, count: f64| {
            let old = term(*first) + term(all - *first);
            *first += count;
            term(*first) + term(all - *first) - old
        };
        for slot in node.slots.start..node.slots.end - 1 {
            let counts = &self.slots[slot];
            for (index, &count) in counts.iter().enumerate().filter(|entry| *entry.1 > 0.0) {
                likelihood += shift(&mut before[index], node.counts[index], count);
            }
            for (index, group) in self.groups.iter().enumerate() {
                let count = sum(counts, group);
                if count > 0.0 {
                    likelihood -= shift(&mut sizes[index], totals[index], count);
                }
            }
            let is_allowed = sizes[0].min(totals[0] - sizes[0]) >= LEAST_VISITS;
            if is_allowed && best.is_none_or(|best| likelihood > best.0) {
                best = Some((likelihood, slot + 1));
            }
        }
        best.map(|best| best.1)
    }
}

/// The greatest gain of any strength, less the price of choosing, and that strength.
fn best_strength(gain: impl Fn(f64) -> f64) -> (f64, f64) {
    let options = STRENGTHS.map(|strength| (gain(strength) - STRENGTH_PRICE, strength));
    options
        .into_iter()
        .fold((f64::NEG_INFINITY, STRENGTHS[0]), |a, b| if b.0 > a.0 { b } else { a })
}

impl Node {
    /// The nats by which [`shrink`](Self::shrink) would predict each left-out visit better.
    fn gain(&self, group: &Range<usize>, strength: f64) -> f64 {
        let others = self.counts[group.clone()].iter().sum::<f64>() - 1.0 + strength;
        let seen =
            group.clone().filter(|&index| self.counts[index] > 0.0 && self.held_out[index] > 0.0);
        let term = |index: usize| {
            let count = self.counts[index];
            count * (((count - 1.0) / self.held_out[index] + strength) / others).ln()
        };
        seen.map(term).sum()
    }

    /// Replaces a group's shares by its own frequencies, beside which they count as `strength` visits.
    fn shrink(&mut self, group: &Range<usize>, strength: f64) {
        let total = self.counts[group.clone()].iter().sum::<f64>() + strength;
        for index in group.clone() {
            let count = self.counts[index];
            self.shares[index] = (count + strength * self.shares[index]) / total;
            self.held_out[index] = ((count - 1.0).max(0.0) + strength * self.held_out[index])
                / (total - 1.0).max(strength);
        }
        if group.start == 0 {
            self.backoff *= strength / total;
        }
    }
}
