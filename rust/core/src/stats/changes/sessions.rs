//! Allows for rows that are pieces of one case, such as the sessions of one user.
//!
//! An event that some cases have more often than others varies more than it would among independent
//! traces. The ratio of the two variances is its *design effect* (Kish, 1965).

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::chain::Chain;
use crate::data::sample::Groups;
use crate::stats::discrepancy::runs::tasks;
use crate::{Job, Result, Sample};

/// Measures each event's design effect in the pooled `sample`, without regard to sides.
///
/// Permuting whole groups is valid without it. But the events that vary most from group to group would
/// then set the bar for all the others.
pub fn measure_design_effects(
    chains: &mut [Chain],
    sample: &Sample,
    groups: &Groups,
    job: &Job,
) -> Result<()> {
    let all = Scope::new(sample, groups, 0..sample.len() as u32);
    let effects =
        job.map(tasks(chains, |chain| chain.rows.len() * chain.splits.len()), |chains| {
            let mut effects = vec![];
            for chain in chains {
                for splits in chain.splits.chunk_by(|a, b| a.scope == b.scope) {
                    let rows = chain.scope(&splits[0]);
                    let marked = rows.map(|rows| Scope::new(sample, groups, rows.iter().copied()));
                    let scope = marked.as_ref().unwrap_or(&all);
                    let inside =
                        |split| Scope::new(sample, groups, chain.inside(split).iter().copied());
                    effects.extend(splits.iter().map(|split| scope.design_effect(&inside(split))));
                }
            }
            Ok(effects)
        })?;
    let splits = chains.iter_mut().flat_map(|chain| &mut chain.splits);
    splits.zip(effects.concat()).for_each(|(split, effect)| split.design_effect = effect);
    Ok(())
}

/// The design effect of the event that holds in just these rows.
pub fn design_effect(sample: &Sample, groups: &Groups, rows: impl Iterator<Item = u32>) -> f64 {
    let all = Scope::new(sample, groups, 0..sample.len() as u32);
    all.design_effect(&Scope::new(sample, groups, rows))
}

/// The traces of some rows, by group.
struct Scope {
    sizes: FxHashMap<u32, f64>,
    total: f64,
    /// The sum of the squared sizes.
    squares: f64,
}

impl Scope {
    fn new(sample: &Sample, groups: &Groups, rows: impl Iterator<Item = u32>) -> Self {
        let mut sizes = FxHashMap::<u32, f64>::default();
        for row in rows.map(|row| row as usize) {
            *sizes.entry(groups.of_row[row]).or_default() += sample.count(row) as f64;
        }
        let squares = sizes.values().map(|size| size * size).sum();
        Self { total: sizes.values().sum(), squares, sizes }
    }

    /// The squared gaps between each group's traces in `event` and its expected ones, over their
    /// mean for independent traces. It is at least 1.
    fn design_effect(&self, event: &Self) -> f64 {
        let share = event.total / self.total;
        let products: f64 = event.sizes.iter().map(|(group, hits)| hits * self.sizes[group]).sum();
        let squares = event.squares - 2.0 * share * products + share * share * self.squares;
        (squares / (event.total * (1.0 - share))).max(1.0)
    }
}

/// The evidence, in nats, that remains of a window's `nats` once its rows are grouped by case.
///
/// `rows` gives the case of each row in a range of entries, and whether it is in the event. The variance
/// of the gap between the two `parts` is estimated by leaving out one case at a time. Few cases give a
/// rough estimate, so the evidence is that of Student's t. It is never less than if each case's pieces
/// were all alike, which costs nothing where the same cases fill both parts.
pub fn evidence_among_cases<I: Iterator<Item = (u32, bool)>>(
    nats: f64,
    parts: [Range<usize>; 2],
    rows: impl Fn(Range<usize>) -> I,
) -> f64 {
    let sizes = parts.each_ref().map(|part| part.len() as f64);
    let (mut cases, mut hits) = (FxHashMap::<u32, CaseCounts>::default(), [0.0; 2]);
    for (part, entries) in parts.into_iter().enumerate() {
        for (case, is_hit) in rows(entries) {
            let counts = cases.entry(case).or_default();
            counts.rows[part] += 1.0;
            counts.hits[part] += f64::from(is_hit);
            hits[part] += f64::from(is_hit);
        }
    }
    let imbalance = |case: &CaseCounts| (case.rows[0] / sizes[0] - case.rows[1] / sizes[1]).powi(2);
    let worst_effect =
        cases.values().map(imbalance).sum::<f64>() / (1.0 / sizes[0] + 1.0 / sizes[1]);
    let least = nats / worst_effect.max(1.0);

    let cases_in = |part: usize| cases.values().filter(|case| case.rows[part] > 0.0).count();
    let freedom = 2.0 * (cases_in(0).min(cases_in(1)) as f64 - 1.0);
    if freedom <= 0.0 {
        return least;
    }
    let shares_without = |case: &CaseCounts| {
        [0, 1].map(|part| (hits[part] - case.hits[part]) / (sizes[part] - case.rows[part]))
    };
    let shares = shares_without(&CaseCounts::default());
    let shifts = cases.values().map(shares_without).map(|[a, b]| (a - b) - (shares[0] - shares[1]));
    let jackknife: f64 = shifts.map(|shift| shift * shift).sum();
    let independent: f64 =
        (0..2).map(|part| shares[part] * (1.0 - shares[part]) / sizes[part]).sum();
    let t_squared = 2.0 * nats / (jackknife / independent).max(1.0);
    least.max(0.5 * freedom * libm::log1p(t_squared / freedom))
}

/// One case's rows in each part of a window, and those that are in the event.
#[derive(Default)]
struct CaseCounts {
    rows: [f64; 2],
    hits: [f64; 2],
}
