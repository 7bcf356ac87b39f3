//! The hypergeometric law: that of a table's cell when the sides are dealt at random.

use rand::RngExt;

use super::contingency::{TwoByTwo, log_factorial};
use crate::util::random::Stream;

/// How many of `side` traces, drawn without replacement from `total`, are among `event` given ones.
///
/// This is Stadlober's ratio-of-uniforms method, whose cost does not grow with the numbers; that
/// of `rand_distr` does when the mean is small. Up to 2^32 traces, rounding changes no probability
/// by more than a relative 10^-4.
pub fn draw(total: u32, event: u32, side: u32, stream: &mut Stream) -> u32 {
    if event > total - event {
        return side - draw(total, total - event, side, stream);
    }
    if side > total - side {
        return event - draw(total, event, total - side, stream);
    }
    if event == 0 || side == 0 {
        return 0;
    }
    let [total, event, side] = [total, event, side].map(f64::from);
    let mean = event * side / total;
    let variance = mean * (1.0 - event / total) * (total - side) / (total - 1.0);
    let ratio = 3.0 / std::f64::consts::E;
    let width = (ratio * 8.0 / 3.0 * (variance + 0.5)).sqrt() + 3.0 - 2.0 * ratio.sqrt();
    let log_weight = |cell: f64| {
        let cells = [cell, event - cell, side - cell, total - event - side + cell];
        -cells.into_iter().map(log_factorial).sum::<f64>()
    };
    let peak = log_weight(((event + 1.0) * (side + 1.0) / (total + 2.0)).floor());
    loop {
        let (u, v) = (1.0 - stream.random::<f64>(), stream.random::<f64>());
        let cell = (mean + 0.5 + width * (v - 0.5) / u).floor();
        if (0.0..=event.min(side)).contains(&cell) && 2.0 * libm::log(u) <= log_weight(cell) - peak
        {
            return cell as u32;
        }
    }
}

/// The logarithms of the factorials up to some number, for exact tests of tables.
pub struct Factorials(Vec<f64>);

impl Factorials {
    /// For tables of up to `total` traces.
    pub fn new(total: usize) -> Self {
        Self((0..=total).map(|n| log_factorial(n as f64)).collect())
    }

    /// The logarithm of the number of ways to choose `k` of `n`.
    pub fn log_choose(&self, n: usize, k: usize) -> f64 {
        self.0[n] - self.0[k] - self.0[n - k]
    }

    /// The logarithm of an upper bound on twice the smaller tail of Fisher's exact test.
    ///
    /// `hits` of `sizes` traces on each side are in the event.
    pub fn log_pvalue(&self, hits: [usize; 2], sizes: [usize; 2]) -> f64 {
        let table = TwoByTwo::new(hits.map(|n| n as f64), sizes.map(|n| n as f64));
        let table = if table.excess() < 0.0 { table.swapped() } else { table };
        (table.log_fisher_bound(|n| self.0[n as usize]) + std::f64::consts::LN_2).min(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::random::stream;

    fn probability(table: &Factorials, [total, event, side]: [usize; 3], cell: usize) -> f64 {
        if cell > side || event - cell > total - side {
            return 0.0;
        }
        let ways = table.log_choose(side, cell) + table.log_choose(total - side, event - cell);
        (ways - table.log_choose(total, event)).exp()
    }

    #[test]
    fn draws_follow_the_law() {
        const DRAWS: f64 = 100_000.0;
        let (table, mut stream) = (Factorials::new(100_000), stream(0, 0));
        for sizes in [[2, 1, 1], [9, 7, 6], [100_000, 3000, 4], [9000, 5000, 3000], [50, 50, 7]] {
            let [total, event, side] = sizes.map(|size| size as u32);
            let mut seen = vec![0.0; sizes[1] + 1];
            (0..DRAWS as u32)
                .for_each(|_| seen[draw(total, event, side, &mut stream) as usize] += 1.0);
            for (cell, seen) in seen.into_iter().enumerate() {
                let expected = DRAWS * probability(&table, sizes, cell);
                assert!(
                    (seen - expected).abs() <= 4.5 * expected.sqrt() + 2.0,
                    "{sizes:?}: {cell}"
                );
            }
        }
    }

    #[test]
    fn draws_at_the_limit_have_the_right_mean_and_variance() {
        let mut stream = stream(0, 0);
        let standard =
            |_| (f64::from(draw(u32::MAX, 1 << 31, 1 << 31, &mut stream)) / 16384.0) - 65536.0;
        let scores: Vec<f64> = (0..40_000).map(standard).collect();
        assert!((scores.iter().sum::<f64>() / 40_000.0).abs() < 0.02);
        assert!((scores.iter().map(|z| z * z).sum::<f64>() / 40_000.0 - 1.0).abs() < 0.03);
    }

    #[test]
    fn the_pvalue_bounds_twice_the_tail_and_is_tight_far_out() {
        let table = Factorials::new(70);
        for (a, b) in (0..=30).flat_map(|a| (0..=40).map(move |b| (a, b))) {
            let law = |cell| probability(&table, [70, a + b, 30], cell);
            let tail = (0..=a).map(law).sum::<f64>().min((a..=a + b).map(law).sum());
            let (exact, bound) = ((2.0 * tail).min(1.0), table.log_pvalue([a, b], [30, 40]).exp());
            assert!(bound >= exact * (1.0 - 1e-9) && (exact > 1e-3 || bound < 1.05 * exact));
        }
    }
}
