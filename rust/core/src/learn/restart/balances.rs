//! Finds sums of symbols that every trace balances, such as puts less gets, and keeps their running totals.
//!
//! Such a total is the level of a buffer or the depth of a stack. Neighbouring levels can look alike for
//! hundreds of steps, but the balance at the ends of the traces is exact. These are the place invariants
//! of a Petri net, and they are found by regressing each symbol's count on the others'.

use crate::Result;
use crate::learn::Learner;
use crate::learn::counts::Automaton;
use crate::util::random;

/// The commonest symbols, which are the ones that are counted.
const SYMBOLS: usize = 24;
/// The finished traces that it takes, and that are read.
const LEAST_TRACES: usize = 4 * SYMBOLS;
const MOST_TRACES: usize = 2048;
/// The largest weight that the main symbol of a sum may have.
const MAX_WEIGHT: u32 = 4;
/// A sum is balanced if its variance is under this share of what independent counts would give it.
const MAX_VARIANCE: f64 = 0.2;

/// What each symbol adds to the totals of all the balanced sums, which share one number.
pub struct Balances(Vec<u64>);

impl Balances {
    /// The balanced sums, if there are any.
    pub fn find(learner: Learner<'_>) -> Option<Self> {
        let Learner { corpus, prior, .. } = learner;
        let mut symbols = prior.commonest_first();
        symbols.retain(|&symbol| symbol != corpus.end);
        symbols.truncate(SYMBOLS);
        let moments = Moments::new(learner, &symbols)?;
        let (mut steps, mut residuals) = (vec![0u64; corpus.width()], Vec::<Vec<f64>>::new());
        // Gram-Schmidt: what is left of each symbol's count once those before it are accounted for.
        for index in 0..symbols.len() {
            let mut sum = vec![0.0; symbols.len()];
            sum[index] = 1.0;
            for other in &residuals {
                let slope = moments.covariance(&sum, other) / moments.covariance(other, other);
                sum.iter_mut().zip(other).for_each(|(weight, other)| *weight -= slope * other);
            }
            if moments.is_balanced(&sum) {
                let scale = random::derive(0, index as u64);
                for (&symbol, weight) in
                    symbols.iter().zip(moments.rounded(&sum).unwrap_or_default())
                {
                    let step = &mut steps[symbol as usize];
                    *step = step.wrapping_add(scale.wrapping_mul(weight as i64 as u64));
                }
            } else {
                residuals.push(sum);
            }
        }
        steps.iter().any(|&step| step != 0).then_some(Self(steps))
    }

    /// The automaton that knows the state of `states` and the totals, unless it has over `max_states`.
    pub fn added_to(
        &self,
        learner: Learner<'_>,
        states: &Automaton,
        max_states: usize,
    ) -> Result<Option<Automaton>> {
        let add = |totals: u64, symbol| totals.wrapping_add(self.0[symbol as usize]);
        Ok(states.product(learner, 0, add, max_states)?.map(|(states, _)| states))
    }
}

/// The means and covariances of some symbols' counts in a trace.
struct Moments {
    means: Vec<f64>,
    covariances: Vec<Vec<f64>>,
}

impl Moments {
    fn new(Learner { corpus, .. }: Learner<'_>, symbols: &[u32]) -> Option<Self> {
        let mut places = vec![None; corpus.width()];
        symbols
            .iter()
            .enumerate()
            .for_each(|(place, &symbol)| places[symbol as usize] = Some(place));
        let traces = corpus.traces(corpus.all()).step_by(corpus.nb_traces().div_ceil(MOST_TRACES));
        let mut rows = vec![];
        for (trace, _) in traces.filter(|(trace, _)| !trace[trace.len() - 1].is_cut()) {
            let mut counts = vec![0.0; symbols.len()];
            let counted = trace.iter().filter_map(|token| places[token.symbol() as usize]);
            counted.for_each(|place| counts[place] += 1.0);
            rows.push(counts);
        }
        let mean = |value: &dyn Fn(&[f64]) -> f64| {
            rows.iter().map(|row| value(row)).sum::<f64>() / rows.len() as f64
        };
        let places = 0..symbols.len();
        let means: Vec<f64> = places.clone().map(|a| mean(&|row| row[a])).collect();
        let covariance =
            |a: usize, b: usize| mean(&|row| (row[a] - means[a]) * (row[b] - means[b]));
        let covariances =
            places.clone().map(|a| places.clone().map(|b| covariance(a, b)).collect()).collect();
        (rows.len() >= LEAST_TRACES).then_some(Self { means, covariances })
    }

    /// The covariance of two weighted sums of the counts.
    fn covariance(&self, first: &[f64], second: &[f64]) -> f64 {
        let dot = |row: &[f64]| row.iter().zip(second).map(|(a, b)| a * b).sum::<f64>();
        self.covariances.iter().zip(first).map(|(row, weight)| weight * dot(row)).sum()
    }

    /// The variance of a sum, over what it would be if the counts were independent and Poisson.
    fn dispersion(&self, sum: &[f64]) -> f64 {
        let by_chance: f64 =
            sum.iter().zip(&self.means).map(|(weight, mean)| weight * weight * mean).sum();
        self.covariance(sum, sum) / by_chance.max(f64::MIN_POSITIVE)
    }

    fn is_balanced(&self, sum: &[f64]) -> bool {
        self.dispersion(sum) < MAX_VARIANCE
    }

    /// A multiple of `sum` with whole weights of both signs that is balanced too, if there is one.
    fn rounded(&self, sum: &[f64]) -> Option<Vec<f64>> {
        let spread = |place: usize| sum[place].powi(2) * self.covariances[place][place];
        let main = (0..sum.len()).max_by(|&a, &b| spread(a).total_cmp(&spread(b)))?;
        let multiple =
            |weight| sum.iter().map(|own| (own / sum[main] * f64::from(weight)).round()).collect();
        let multiples = (1..=MAX_WEIGHT).map(multiple);
        let best: Vec<f64> = multiples
            .min_by(|a: &Vec<f64>, b| self.dispersion(a).total_cmp(&self.dispersion(b)))?;
        (self.is_balanced(&best) && best.iter().any(|&weight| weight < 0.0)).then_some(best)
    }
}
