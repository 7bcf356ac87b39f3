//! Fits the laws of real marks.
//!
//! An edge takes the best of three: its symbol's law, the same components with new weights, or
//! components of its own. So a rare edge costs nothing, and a busy one is fitted in full.
//! The likeliest fit can still be far from the mean or the quantiles that people will ask for, so with
//! enough marks it is checked against those, and replaced if it fails.

use super::Fitted;
use super::bins::{Bin, Histogram};
use super::cells::Cells;
use super::components::{Components, Fitter};
use super::gather::Group;
use super::relatives::Relatives;
use crate::model::marked::{Family, Law, Mixture};
use crate::{Job, Result, StateId};

const SYMBOL_COMPONENTS: usize = 10;
const EDGE_COMPONENTS: usize = 6;
/// An edge needs this many marks for a density of its own, and this many for a mixture of its own.
const OWN_DENSITY: f64 = 8.0;
const OWN_MIXTURE: f64 = 40.0;
/// A mixture of its own also takes this share of the sample's marks, which bounds the time.
const BUSY: f64 = 1.0 / 2000.0;
/// From this many marks on, a law must have about their mean and their quantiles.
const CHECKED: f64 = 100.0;
/// The share of such a law's mean that may come from its symbol's other edges.
const BORROWED_MEAN: f64 = 0.01;
/// How many marks a symbol's law counts as, beside an edge's own.
const STRENGTH: f64 = 2.0;
/// A symbol with fewer distinct values than this shows no clock, and takes the sample's finest.
const SHOWS_A_CLOCK: usize = 8;
/// Where nothing shows a clock, a constant's tick is this share of it.
const CONSTANT_TICK: f64 = 1e-3;
/// The spread, in logarithms, of the component that keeps a surprising mark's density sane.
const WIDE: f64 = 2.0;
/// The probability of a negative mark, if the sample has none.
const UNHEARD_OF: f64 = 1e-12;

/// The binned marks of one symbol, and the tick of their clock.
struct Binned {
    marks: Histogram,
    tick: Option<f64>,
    shows_a_clock: bool,
    /// The marks of each edge, unless there is just one.
    edges: Vec<(StateId, Histogram)>,
}

impl Binned {
    fn new(group: &Group, job: &Job) -> Result<Self> {
        let by_edge = || {
            job.map(group.edges.iter().filter(|_| group.edges.len() > 1), |(state, batches)| {
                Ok((*state, Histogram::from(&Cells::new(&group.batches[batches.clone()]))))
            })
        };
        let (cells, edges) = job.join(|| Cells::new(&group.batches), by_edge);
        let tick = cells.tick();
        let shows_a_clock = tick.is_some() && cells.cells.len() >= SHOWS_A_CLOCK;
        Ok(Self { marks: Histogram::from(&cells), tick, shows_a_clock, edges: edges? })
    }
}

/// What all of the sample's marks say together.
struct Context {
    /// The moments of the marks that are not 0.
    all: Bin,
    zeros: f64,
    /// The finest tick of any symbol, and whether any shows a clock.
    tick: Option<f64>,
    shows_a_clock: bool,
}

/// The laws of each group, and that of all the marks together if there are any.
pub(super) fn fit(groups: &[Group], job: &Job) -> Result<(Vec<Fitted>, Option<Law>)> {
    let binned = job.map(groups, |group| Binned::new(group, job))?;
    let mut bins: Vec<Bin> = binned.iter().flat_map(|b| &b.marks.bins).copied().collect();
    bins.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    let zeros = binned.iter().map(|symbol| symbol.marks.zeros).sum();
    let tick = binned.iter().filter_map(|symbol| symbol.tick).reduce(f64::min);
    let shows_a_clock = binned.iter().any(|symbol| symbol.shows_a_clock);
    // Marks that are all 0 give no scale.
    let all = if bins.is_empty() { Bin { mean: 1.0, ..Bin::default() } } else { Bin::of(&bins) };
    let context = Context { all, zeros, tick, shows_a_clock };
    job.begin(groups.len() as u64);
    let fitted = job.map(groups.iter().zip(&binned), |(group, binned)| {
        context.fit_symbol(group, binned, job).inspect(|_| job.advance(1))
    })?;
    let together = Histogram { zeros, bins, is_discrete: false };
    let tick = tick.unwrap_or_else(|| constant_tick(&together));
    let pooled =
        (zeros + all.weight > 0.0).then(|| Law::Real(context.overall_law(&together, tick, 1)));
    Ok((fitted, pooled))
}

impl Context {
    fn signed(&self) -> bool {
        self.all.low < 0.0
    }

    fn fit_symbol(&self, group: &Group, binned: &Binned, job: &Job) -> Result<Fitted> {
        if group.edges.is_empty() {
            return Ok((None, vec![]));
        }
        let tick = match binned.tick {
            Some(_) if binned.shows_a_clock => binned.tick,
            Some(_) => self.tick,
            None => self.tick.filter(|_| self.shows_a_clock),
        };
        let tick = tick.unwrap_or_else(|| constant_tick(&binned.marks));
        let shared = self.overall_law(&binned.marks, tick, SYMBOL_COMPONENTS);
        let relatives = Relatives::new(&shared, binned.edges.iter().map(|edge| &edge.1));
        let own = job.map(binned.edges.iter().enumerate(), |(edge, (state, marks))| {
            let prior = relatives.prior(edge);
            let Mixture { zero, components } = prior.as_ref().unwrap_or(&shared);
            let densities = scaled(components, 1.0 / weight(components));
            let law = self.edge_law(marks, tick, *zero, &densities).or(prior);
            Ok(law.map(|law| (*state, Law::Real(law))))
        })?;
        Ok((Some(Law::Real(shared)), own.into_iter().flatten().collect()))
    }

    /// The law of `marks`, and of a [`novel`] one that may lie anywhere.
    fn overall_law(&self, marks: &Histogram, tick: f64, limit: usize) -> Mixture {
        let mut fitter = Fitter::new(&marks.bins, tick, self.signed());
        let count = fitter.all.weight;
        let (mut fitted, moments) = if marks.bins.is_empty() {
            (vec![], self.all)
        } else if marks.is_discrete {
            (fitter.constants(), fitter.all)
        } else {
            (fitter.fit(limit).components, fitter.all)
        };
        if limit > 1
            && count + marks.zeros >= CHECKED
            && !marks.bins.is_empty()
            && !fitter.agrees(&fitted)
        {
            fitted = fitter.faithful(limit);
        }
        let usual = self.zeros / (self.zeros + self.all.weight + 1.0);
        let novel = novel(marks);
        let densities = blend(&fitted, count, &self.anywhere(moments), novel);
        with_zero(marks.zeros + novel * usual, count + novel * (1.0 - usual), densities)
    }

    /// Wide densities with the mean of `moments`, which keep a surprising mark's density sane.
    fn anywhere(&self, moments: Bin) -> [(f64, Family); 2] {
        let size = moments.mean.hypot(moments.variance.sqrt());
        let mean = if moments.low < 0.0 { size } else { moments.mean };
        let negative = if self.signed() { 0.5 } else { UNHEARD_OF };
        [
            (1.0 - negative, Family::LogNormal { mu: mean.ln() - 0.5 * WIDE * WIDE, sigma: WIDE }),
            (negative, Family::Normal { mean: moments.mean, std: 4.0 * size }),
        ]
    }

    /// The law of an edge's `marks`, unless its symbol's mass at `zero` and `shared` densities do.
    fn edge_law(
        &self,
        marks: &Histogram,
        tick: f64,
        zero: f64,
        shared: &[(f64, Family)],
    ) -> Option<Mixture> {
        let mut fitter = Fitter::new(&marks.bins, tick, self.signed());
        let count = fitter.all.weight;
        let mut components = vec![];
        // So many marks that all repeat, or lie close together, are no accident.
        let many = marks.zeros + count >= OWN_MIXTURE;
        let novel = if many { novel(marks) } else { 1.0 };
        if many && marks.is_discrete {
            components = blend(&fitter.constants(), count, shared, novel);
        } else if count > 1.0 {
            let reweighed = fitter.reweigh(shared, novel * STRENGTH);
            components = reweighed.components;
            if count >= OWN_DENSITY {
                let busy = count >= OWN_MIXTURE.max(BUSY * self.all.weight);
                let own = fitter.fit(if busy { EDGE_COMPONENTS } else { 1 });
                if own.score > reweighed.score {
                    components = blend(&own.components, count, shared, novel);
                }
            }
        }
        let chosen = if components.is_empty() { shared } else { &components };
        if count > 0.0 && count + marks.zeros >= CHECKED && !fitter.agrees(chosen) {
            let own = match marks.is_discrete {
                true => fitter.constants(),
                false => fitter.faithful(SYMBOL_COMPONENTS),
            };
            let shared_mean: f64 = shared.iter().map(|(w, family)| w * family.mean().abs()).sum();
            let borrowed =
                (BORROWED_MEAN * count * fitter.all.mean.abs() / shared_mean).min(0.5 * novel);
            let others = blend(&self.anywhere(fitter.all), novel - borrowed, shared, borrowed);
            components = blend(&own, count, &others, novel);
            components.retain(|component| component.0 > 0.0);
        }
        let strength = novel * STRENGTH;
        let (zeros, others) = (marks.zeros + strength * zero, count + strength * (1.0 - zero));
        if components.is_empty() {
            // The mass at zero alone must then gain a nat, which is the price of a parameter.
            let gain =
                |n: f64, new: f64, old: f64| if n > 0.0 { n * (new / old).ln() } else { 0.0 };
            let new = zeros / (zeros + others);
            let gained = gain(marks.zeros, new, zero) + gain(count, 1.0 - new, 1.0 - zero);
            components = (gained > 1.0).then(|| shared.to_vec())?;
        }
        Some(with_zero(zeros, others, components))
    }
}

/// The tick of marks that show none, as they have one value but for strays.
fn constant_tick(marks: &Histogram) -> f64 {
    let usual = marks.bins.iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
    CONSTANT_TICK * usual.map_or(1.0, |bin| bin.mean.abs())
}

/// The weight, in marks, that a law keeps for values unlike any of `marks`.
///
/// Such values are drawn too, on the scale of the mean. So that they do not swamp the spread of
/// marks that lie close together, the weight is the variance over the squared mean, up to 1. It is
/// at least 1/n² for n marks, so that a new value costs at most three times the usual ln n nats.
fn novel(marks: &Histogram) -> f64 {
    let all = Bin::of(&marks.bins);
    let spread = if marks.is_discrete { 0.0 } else { all.variance / (all.mean * all.mean) };
    spread.max((marks.zeros + all.weight).powi(-2)).min(1.0)
}

fn weight(components: &[(f64, Family)]) -> f64 {
    components.iter().map(|component| component.0).sum()
}

fn scaled(components: &[(f64, Family)], factor: f64) -> Components {
    components.iter().map(|&(weight, family)| (weight * factor, family)).collect()
}

/// The mixture of `first` and `second` in the proportion `a` to `b`.
fn blend(first: &[(f64, Family)], a: f64, second: &[(f64, Family)], b: f64) -> Components {
    [scaled(first, a / (a + b)), scaled(second, b / (a + b))].concat()
}

/// The law that is 0 or follows `densities` in the proportion `zeros` to `others`.
fn with_zero(zeros: f64, others: f64, densities: Components) -> Mixture {
    let total = zeros + others;
    let share = (others / total).max(f64::EPSILON);
    Mixture { zero: zeros / total, components: scaled(&densities, share / weight(&densities)) }
}
