//! Two-by-two tables: the traces on each side that are in an event, and those that are not.

/// A table, by one cell and its margins. The numbers are whole.
#[derive(Clone, Copy, Debug)]
pub struct TwoByTwo {
    /// The traces of the first side that are in the event.
    pub cell: f64,
    /// The traces in the event.
    pub event: f64,
    /// The traces of the first side.
    pub side: f64,
    /// All the traces.
    pub total: f64,
}

impl TwoByTwo {
    /// The table in which `hits` of the `sizes` traces on each side are in the event.
    #[inline]
    pub fn new(hits: [f64; 2], sizes: [f64; 2]) -> Self {
        Self { cell: hits[0], event: hits[0] + hits[1], side: sizes[0], total: sizes[0] + sizes[1] }
    }

    /// The same table with the sides changed round.
    pub fn swapped(self) -> Self {
        Self { cell: self.event - self.cell, side: self.total - self.side, ..self }
    }

    /// The first side's traces in the event and outside it, and then the second side's.
    #[inline]
    fn cells(self) -> [f64; 4] {
        let Self { cell, event, side, total } = self;
        [cell, side - cell, event - cell, total - side - event + cell]
    }

    /// The log probability of the table when the sides are dealt at random.
    #[inline]
    fn log_probability(self, log_factorial: impl Fn(f64) -> f64) -> f64 {
        let choose = |n, k| log_factorial(n) - log_factorial(k) - log_factorial(n - k);
        let Self { cell, event, side, total } = self;
        choose(side, cell) + choose(total - side, event - cell) - choose(total, event)
    }

    /// The p-value of Fisher's exact test that the event is commoner on the first side; 1 if it is not.
    pub fn fisher_pvalue(self) -> f64 {
        if self.excess() <= 0.0 {
            return 1.0;
        }
        let [mut a, mut b, mut c, mut d] = self.cells();
        let (mut sum, mut term) = (0.0, 1.0);
        while term > 1e-17 * sum {
            sum += term;
            term *= b * c / ((a + 1.0) * (d + 1.0));
            [a, b, c, d] = [a + 1.0, b - 1.0, c - 1.0, d + 1.0];
        }
        (self.log_probability(log_factorial).exp() * sum).clamp(f64::MIN_POSITIVE, 1.0)
    }

    /// The log of an upper bound on that p-value, in constant time. It is tight far out in the tail.
    ///
    /// The hypergeometric distribution is log-concave, so its tail falls at least as fast as a
    /// geometric series with the ratio of its first two terms. A caller may tabulate [`log_factorial`].
    #[inline]
    pub fn log_fisher_bound(self, log_factorial: impl Fn(f64) -> f64) -> f64 {
        let [a, b, c, d] = self.cells();
        let ratio = b * c / ((a + 1.0) * (d + 1.0));
        if ratio >= 1.0 {
            return 0.0;
        }
        (self.log_probability(log_factorial) - libm::log1p(-ratio)).min(0.0)
    }

    /// How far the cell is above its mean, when the sides are dealt at random.
    pub fn excess(self) -> f64 {
        (self.cell * self.total - self.event * self.side) / self.total.max(1.0)
    }

    /// The cell's variance, when the sides are dealt at random.
    pub fn variance(self) -> f64 {
        self.margins() / (self.total * self.total * (self.total - 1.0)).max(1.0)
    }

    /// The event's share of the first side, less its share of the second.
    pub fn gap(self) -> f64 {
        self.cell / self.side - (self.event - self.cell) / (self.total - self.side)
    }

    /// The correlation of being in the event with being on the first side.
    pub fn correlation(self) -> f64 {
        self.excess() * self.total / self.margins().sqrt().max(1.0)
    }

    #[inline]
    fn margins(self) -> f64 {
        (self.event * (self.total - self.event)) * (self.side * (self.total - self.side))
    }

    /// Whether the squared gap over its variance exceeds `bar`. It has no division and no branch.
    #[inline]
    pub fn may_exceed(self, bar: f64) -> bool {
        let gap = self.cell * self.total - self.event * self.side;
        gap * gap * (self.total - 1.0) > bar * self.margins()
    }

    /// The squared standardised gap, capped by the likelihood-ratio statistic.
    ///
    /// The cap acts only between unequal sides. There a rare event that happens to fall on the small
    /// side has a huge standardised gap, and such flukes would drown every real difference.
    pub fn score(self) -> f64 {
        let Self { cell, event, side, total } = self;
        if self.margins() == 0.0 {
            return 0.0;
        }
        let excess = self.excess();
        let term = |seen: f64, excess: f64| {
            if seen == 0.0 { 0.0 } else { -seen * libm::log1p(-excess / seen) }
        };
        let diagonal = term(cell, excess) + term(total - event - side + cell, excess);
        let others = term(event - cell, -excess) + term(side - cell, -excess);
        (excess * excess / self.variance()).min(2.0 * (diagonal + others)).max(0.0)
    }
}

/// The logarithm of `n!`.
#[inline]
pub fn log_factorial(n: f64) -> f64 {
    libm::lgamma(n + 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fishers_test_by_hand() {
        let pvalue = |hits, sizes| TwoByTwo::new(hits, sizes).fisher_pvalue();
        assert!((pvalue([4.0, 0.0], [4.0; 2]) - 1.0 / 70.0).abs() < 1e-12);
        assert!((pvalue([3.0, 1.0], [4.0; 2]) - 17.0 / 70.0).abs() < 1e-12);
        assert_eq!([pvalue([1.0, 3.0], [4.0; 2]), pvalue([0.0; 2], [0.0, 4.0])], [1.0; 2]);
    }
}
