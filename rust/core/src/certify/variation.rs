//! Bounds on the total variation from a model to any source (theorems 2 and 3).

use super::limits::Risk;
use crate::learn::{self, learn};
use crate::stats::words::{self, Halves};
use crate::util::random;
use crate::{Job, Pdfa, Result, Sample, Symbol};

/// The most traces, and about the most symbols, that are drawn from the model to measure an event.
const MAX_DRAWS: u64 = 1_000_000;
const MAX_SYMBOLS: f64 = 2e7;
/// The fewest traces that are worth drawing.
const MIN_DRAWS: u64 = 1_000;
/// About the most steps that the rival is learned from, since learning is the costliest part.
const RIVAL_STEPS: usize = 300_000;

/// The distinct traces as far as the total variation reads them, each with its probability in the model.
pub struct Outcomes {
    words: Sample,
    probabilities: Vec<f64>,
    depth: Option<usize>,
}

impl Outcomes {
    /// Those of `words`, which are distinct. A trace that reaches `depth` is cut there, and has no end.
    pub fn new(model: &Pdfa, words: &Sample, depth: Option<usize>, job: &Job) -> Result<Self> {
        let words = match depth {
            Some(depth) => words::distinct(model, &words.first_events(depth), job)?,
            None => words.clone(),
        };
        let logs = model.log_probabilities(&words, true, job)?;
        Ok(Self { words, probabilities: logs.into_iter().map(f64::exp).collect(), depth })
    }

    pub fn singletons(&self) -> u64 {
        (0..self.words.len()).filter(|&row| self.words.count(row) == 1).count() as u64
    }

    pub fn upper(&self, risk: Risk) -> f64 {
        upper(&self.words, &self.probabilities, risk)
    }

    pub fn lower(&self, model: &Pdfa, delta: f64, seed: u64, job: &Job) -> Result<f64> {
        let first = self.words.deal(0.5, &mut random::stream(random::derive(seed, 1), 0));
        lower(model, self, &Halves { words: &self.words, first }, delta, seed, job)
    }
}

/// At least the largest, over all sets of traces, of the upper limit of its count less its probability.
fn upper(words: &Sample, probabilities: &[f64], risk: Risk) -> f64 {
    let mut rows: Vec<(f64, u64)> = (probabilities.iter().enumerate())
        .map(|(row, &probability)| (probability, words.count(row)))
        .collect();
    // The limit is widest at half of the traces, which no set has if one trace is most of them. So
    // the commonest is taken whole or not at all.
    let commonest = (0..rows.len()).max_by_key(|&row| rows[row].1);
    let commonest = commonest.map_or((0.0, 0), |row| rows.swap_remove(row));

    // A set with a given count has the least probability if it takes the cheapest traces first, the
    // last of them in part. That least probability is convex in the count.
    let cost = |&(probability, count): &(f64, u64)| probability / count as f64;
    rows.sort_unstable_by(|a, b| cost(a).total_cmp(&cost(b)));
    let (mut corners, mut total, mut mass) = (vec![(0, 0.0, 0.0)], 0, 0.0);
    for row in &rows {
        corners.push((total, mass, cost(row)));
        (total, mass) = (total + row.1, mass + row.0);
    }
    let least = |count: u64| {
        let (start, mass, cost) = corners[corners.partition_point(|corner| corner.0 <= count) - 1];
        mass + cost * (count - start) as f64
    };
    let limits = risk.among(words.total());
    let widest = |(mass, taken): (f64, u64)| {
        concave_maximum(total, |count| limits.upper((taken + count) as f64) - mass - least(count))
    };
    widest((0.0, 0)).max(widest(commonest))
}

/// The largest value of a concave function on `0..=high`, by ternary search.
fn concave_maximum(mut high: u64, value: impl Fn(u64) -> f64) -> f64 {
    let mut low = 0;
    while high - low > 2 {
        let third = (high - low) / 3;
        let (left, right) = (low + third, high - third);
        if value(left) < value(right) { low = left } else { high = right }
    }
    (low..=high).map(value).fold(f64::MIN, f64::max)
}

/// The better of two sets of traces that the first half expects more of than the model does.
fn lower(
    model: &Pdfa,
    Outcomes { probabilities, depth, .. }: &Outcomes,
    halves: &Halves,
    delta: f64,
    seed: u64,
    job: &Job,
) -> Result<f64> {
    let (rows, risk) = (0..halves.words.len(), Risk::new(delta / 3.0));
    let limits = risk.among(halves.second_size());

    let size = halves.first.iter().sum::<u64>() as f64;
    let frequent = rows.filter(|&row| halves.first[row] as f64 > size * probabilities[row]);
    let mass: f64 = frequent.clone().map(|row| probabilities[row]).sum();
    let by_counts = limits.lower(halves.second(frequent) as f64) - mass;

    let affordable = super::affordable(model, MAX_SYMBOLS, job)?;
    let draws = halves.words.total().clamp(MIN_DRAWS, MAX_DRAWS).min(affordable);
    if draws < MIN_DRAWS {
        return Ok(by_counts.max(0.0));
    }

    // Where traces seldom repeat, a rival model says which unseen ones are likelier.
    let known = without_foreign_symbols(model, halves)?;
    if known.is_empty() {
        return Ok(by_counts.max(0.0));
    }
    let rival = learn(&known.thinned_to(RIVAL_STEPS)?, &learn::Options::default(), job)?;
    let favoured = |words: &Sample| -> Result<Vec<usize>> {
        let own = model.log_probabilities(words, true, job)?;
        let other = rival.log_probabilities(words, true, job)?;
        Ok((0..words.len())
            .filter(|&row| other[row] > own[row] || own[row].is_infinite())
            .collect())
    };
    let drawn = model.sample(draws as usize, seed, job)?;
    let drawn = favoured(&depth.map_or(drawn.clone(), |depth| drawn.first_events(depth)))?.len();
    let seen = halves.second(favoured(halves.words)?.into_iter());
    let by_rival = limits.lower(seen as f64) - risk.among(draws).upper(drawn as f64);
    Ok(by_counts.max(by_rival).max(0.0))
}

/// The first half over the model's alphabet. The traces' own alphabet would tell of the second half.
fn without_foreign_symbols(model: &Pdfa, halves: &Halves) -> Result<Sample> {
    let is_known =
        |word: &[Symbol]| word.iter().all(|symbol| symbol.index() < model.alphabet().len());
    let rows = halves.words.words().zip(&halves.first);
    let counts: Vec<u64> =
        rows.map(|(word, &count)| if is_known(word) { count } else { 0 }).collect();
    Ok(halves.words.part(&counts)?.renumber(model.alphabet(), None))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_upper_bound_is_at_least_that_of_every_set_and_little_more() {
        let words = Sample::from_words(["a", "b", "c", "d", "e", "f"].map(|symbol| [symbol]));
        for seed in 0..100 {
            let stream = &mut random::stream(seed, 0);
            let counts: Vec<u64> = (0..6).map(|_| stream.random_range(1..400)).collect();
            let total: u64 = counts.iter().sum();
            let shaken = |&count: &u64| count as f64 / total as f64 * stream.random_range(0.8..1.0);
            let masses: Vec<f64> = counts.iter().map(shaken).collect();
            let risk = Risk::new(0.05);
            let of_set = |set: usize| {
                let rows = (0..6).filter(|row| set >> row & 1 == 1);
                let count: u64 = rows.clone().map(|row| counts[row]).sum();
                risk.among(total).upper(count as f64) - rows.map(|row| masses[row]).sum::<f64>()
            };
            let best = (0..64).map(of_set).fold(0.0, f64::max);
            let found = upper(&words.clone().with_counts(counts).unwrap(), &masses, risk);
            assert!(best - 1e-10 <= found && found < best + 0.01, "{best} {found}");
        }
    }
}
