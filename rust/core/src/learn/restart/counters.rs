//! Finds a count, of all steps or of one symbol, whose remainder predicts the next symbol.
//!
//! No context fixes the state of such a counter: only counting from the start of the trace does.

use crate::Result;
use crate::learn::Learner;
use crate::learn::bayes::log_rising;
use crate::learn::counts::Automaton;

const MAX_PERIOD: usize = 40;
/// The commonest symbols are counted, and predicted. The others are predicted as one.
const SYMBOLS: usize = 8;
/// The tokens that are read, and the count at which a trace is left.
const TOKENS: usize = 1 << 16;
const MAX_COUNT: usize = 1024;

/// How often each of the commonest symbols, and any other, came next.
type Histogram = [u64; SYMBOLS + 1];

/// The counter that predicts best, if any predicts better than none.
pub fn best(
    learner: Learner<'_>,
    memoryless: &Automaton,
    max_states: usize,
) -> Result<Option<Automaton>> {
    let (corpus, mut commonest) = (learner.corpus.excerpt(TOKENS), learner.prior.commonest_first());
    commonest.truncate(SYMBOLS);
    let mut best = (learner.prior.steps.ln(), None);
    for counted in commonest.iter().copied().map(Some).chain([None]) {
        let mut by_count = vec![Histogram::default(); MAX_COUNT];
        corpus.walk(corpus.all(), 0, learner.job, |count: usize, step| {
            let symbol = step.token.symbol();
            if let Some(histogram) = by_count.get_mut(count) {
                let cell = commonest.iter().position(|&common| common == symbol);
                histogram[cell.unwrap_or(SYMBOLS)] += step.weight;
            }
            count + usize::from(counted.is_none_or(|counted| counted == symbol))
        })?;
        let without = log_marginal(&by_count, 1);
        for period in 2..=MAX_PERIOD {
            let gain = log_marginal(&by_count, period) - without;
            if gain > best.0 {
                best = (gain, Some((counted, period)));
            }
        }
    }
    let Some((counted, period)) = best.1 else { return Ok(None) };
    let next = |count: usize, symbol| {
        (count + usize::from(counted.is_none_or(|counted| counted == symbol))) % period
    };
    Ok(memoryless.product(learner, 0, next, max_states)?.map(|(states, _)| states))
}

/// The log probability of the next symbols, if they depend on the count modulo `period`.
fn log_marginal(by_count: &[Histogram], period: usize) -> f64 {
    let of_remainder = |remainder: usize| {
        let histograms = by_count[remainder..].iter().step_by(period);
        let sums: Histogram =
            std::array::from_fn(|cell| histograms.clone().map(|own| own[cell]).sum());
        let cells: f64 = sums.iter().map(|&sum| log_rising(0.5, sum)).sum();
        cells - log_rising(0.5 * sums.len() as f64, sums.iter().sum())
    };
    (0..period).map(of_remainder).sum()
}
