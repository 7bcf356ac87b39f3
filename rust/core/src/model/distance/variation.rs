//! Total variation: certain bounds where they come close enough, and otherwise an estimate.

use super::pairs::{Explored, explore};
use super::smooth::SquaredHellinger;
use super::table::{Pair, Table};
use super::{Accuracy, Distance};
use crate::util::job::blocks;
use crate::util::random;
use crate::{Job, Pdfa, Result, Symbol};

/// The numbers of bundles to keep from one length to the next, tried in turn.
const WIDTHS: [usize; 3] = [1 << 12, 1 << 15, 1 << 18];
/// The most transitions that one bracket follows.
const MAX_WORK: usize = 30_000_000;
/// A bundle this light is not worth following.
const NEGLIGIBLE: f64 = 1e-16;
/// The probability that an estimate's interval misses.
const RISK: f64 = 1e-3;
/// About the least half-width that an estimate can afford.
const FINE_ESTIMATE: f64 = 5e-4;
/// The most symbols that an estimate draws, and how many it holds at a time on each thread.
const MAX_SYMBOLS: f64 = 1e9;
const BLOCK: f64 = 1e6;
/// No trace is drawn from a model in which the rest of a trace, from some state, is this long on average.
const MAX_LENGTH: f64 = 1e6;

pub fn total_variation(a: &Table, b: &Table, accuracy: Accuracy, job: &Job) -> Result<Distance> {
    // H² <= TV <= H √(2 − H²).
    let mut known = match explore(&SquaredHellinger { a, b }, job)? {
        Explored::Solved { total, .. } => {
            Distance::between(total, total, (total * (2.0 - total)).sqrt())
        }
        Explored::Infinite | Explored::TooLarge => Distance::between(0.0, 0.0, 1.0),
    };
    if known.low == known.high {
        return Ok(known);
    }
    for width in WIDTHS {
        let (found, work) = bracket(a, b, width, job)?;
        known = within(known, found);
        // Bounds that rest on Hellinger alone may be close, but say little about the value.
        let slack = found.high - found.low;
        if slack <= 2.0 * accuracy.tolerance {
            return Ok(known);
        }
        // The slack falls about as fast as the width grows.
        let growth = WIDTHS[1] / WIDTHS[0];
        let aim = 2.0 * accuracy.tolerance.max(FINE_ESTIMATE);
        if work * growth > MAX_WORK || slack > aim * growth as f64 {
            break;
        }
    }
    // The distance is symmetric, so either model's traces will do, if memory can hold them.
    let estimate = if a.model.has_short_words(job)? {
        estimate(a.model, b.model, accuracy, job)?
    } else if b.model.has_short_words(job)? {
        estimate(b.model, a.model, accuracy, job)?
    } else {
        return Ok(known);
    };
    let narrows = estimate.low > known.low || estimate.high < known.high;
    let confidence = if narrows { estimate.confidence } else { 1.0 };
    Ok(Distance { confidence, ..within(known, estimate) })
}

impl Pdfa {
    /// Whether traces can be drawn without the risk of one that fills memory.
    pub(crate) fn has_short_words(&self, job: &Job) -> Result<bool> {
        if self.states().all(|state| self.probability(state, Symbol::END) * MAX_LENGTH >= 1.0) {
            return Ok(true);
        }
        if Table::ensure_fits(self).is_err() {
            return Ok(false);
        }
        // The mean length would hide a rare branch that leads to long traces.
        let table = Table::new(self, self.alphabet(), job)?;
        let lengths = table.accumulate(|_| 1.0, |probability| probability, job)?;
        Ok(table.reachable().into_iter().all(|state| lengths[state as usize] < MAX_LENGTH))
    }
}

/// `found`, cut to the certain bounds `known`.
fn within(known: Distance, found: Distance) -> Distance {
    found.map(|x| x.clamp(known.low, known.high))
}

/// Prefixes of one length that reach one pair of states, with their mass in each model.
#[derive(Clone, Copy)]
struct Bundle {
    pair: Pair,
    masses: [f64; 2],
    /// The first model's share of the two masses.
    share: f64,
}

impl Bundle {
    fn new(pair: Pair, [p, q]: [f64; 2]) -> Self {
        Self { pair, masses: [p, q], share: p / (p + q) }
    }

    /// Its traces hold from half the difference of its masses to this much more of the distance.
    fn overlap(&self) -> f64 {
        self.masses[0].min(self.masses[1])
    }

    /// The most distance that can cancel out when two bundles are taken for one.
    fn loss_with(&self, other: &Self) -> f64 {
        let ([p, q], [r, s]) = (self.masses, other.masses);
        2.0 * (p * s - q * r).abs() / (p + q + r + s)
    }
}

/// What the prefixes that are no longer followed have shown.
#[derive(Default)]
struct Ledger {
    low: f64,
    /// The most that was lost by joining bundles. The real loss is far less.
    joined: f64,
    /// The overlap of the bundles that were given up.
    abandoned: f64,
}

impl Ledger {
    fn settle(&mut self, [p, q]: [f64; 2]) {
        self.low += 0.5 * (p - q).abs();
    }

    fn abandon(&mut self, bundle: &Bundle) {
        self.settle(bundle.masses);
        self.abandoned += bundle.overlap();
    }

    /// Joins sorted neighbours, and gives up light bundles, wherever that costs at most `grain`.
    fn thin(&mut self, bundles: &mut Vec<Bundle>, grain: f64) {
        bundles.dedup_by(|next, kept| {
            let loss = kept.loss_with(next);
            let joins = kept.pair == next.pair && loss <= grain;
            if joins {
                self.joined += loss;
                *kept = Bundle::new(kept.pair, [0, 1].map(|i| kept.masses[i] + next.masses[i]));
            }
            joins
        });
        let light = bundles.extract_if(.., |bundle| bundle.overlap() <= grain.max(NEGLIGIBLE));
        light.for_each(|bundle| self.abandon(&bundle));
    }
}

/// Follows all prefixes, one length at a time, in at most `width` bundles. Also returns the work.
///
/// What two prefixes add to the distance depends only on their pair of states and their masses, so
/// those in nearly the same ratio can be followed as one.
fn bracket(a: &Table, b: &Table, width: usize, job: &Job) -> Result<(Distance, usize)> {
    let (mut ledger, mut work, mut grain) = (Ledger::default(), 0, 0.0);
    let (mut bundles, mut longer) = (vec![Bundle::new([0, 0], [1.0; 2])], vec![]);
    while !bundles.is_empty() && work < MAX_WORK {
        job.check()?;
        for bundle in bundles.drain(..) {
            if work >= MAX_WORK {
                ledger.abandon(&bundle);
                continue;
            }
            let extend = |by: [f64; 2]| [0, 1].map(|side| bundle.masses[side] * by[side]);
            ledger.settle(extend(a.joint_stops(b, bundle.pair)));
            for step in a.joint_steps(b, bundle.pair) {
                work += 1;
                match extend(step.probabilities) {
                    masses @ ([0.0, _] | [_, 0.0]) => ledger.settle(masses),
                    masses => longer.push(Bundle::new(step.next, masses)),
                }
            }
        }
        longer.sort_unstable_by_key(|bundle| (bundle.pair, bundle.share.to_bits()));
        grain = if longer.len() > width { grain / 4.0 } else { 0.0 };
        ledger.thin(&mut longer, grain);
        while longer.len() > width {
            grain = f64::max(2.0 * grain, NEGLIGIBLE * NEGLIGIBLE.sqrt());
            ledger.thin(&mut longer, grain);
        }
        std::mem::swap(&mut bundles, &mut longer);
    }
    bundles.iter().for_each(|bundle| ledger.abandon(bundle));
    let Ledger { low, joined, abandoned } = ledger;
    Ok((Distance::between(low, low, low + joined + abandoned), work))
}

/// The mean of `max(0, 1 − B(x) / A(x))` over traces drawn from `a`, with Hoeffding's interval.
fn estimate(a: &Pdfa, b: &Pdfa, accuracy: Accuracy, job: &Job) -> Result<Distance> {
    let steps = a.expected_length(job)? + 1.0;
    let spread = (2.0 / RISK).ln() / 2.0;
    let words = (spread / accuracy.tolerance.powi(2)).ceil().min(MAX_SYMBOLS / steps) as usize;
    if words == 0 {
        return Ok(Distance::between(0.0, 0.0, 1.0));
    }
    job.begin(words as u64);
    let sums = job.map(blocks(words, (BLOCK / steps).ceil() as usize), |block| {
        let serial = &Job::new(Some(1));
        let seed = random::derive(accuracy.seed, block.start as u64);
        let sample = a.sample(block.len(), seed, serial)?;
        let own = a.log_probabilities(&sample, true, serial)?;
        let other = b.log_probabilities(&sample, true, serial)?;
        job.advance(block.len() as u64);
        Ok(own.iter().zip(other).map(|(own, other)| -(other - own).min(0.0).exp_m1()).sum::<f64>())
    })?;
    let (mean, radius) = (sums.iter().sum::<f64>() / words as f64, (spread / words as f64).sqrt());
    Ok(Distance { confidence: 1.0 - RISK, ..Distance::between(mean - radius, mean, mean + radius) })
}
