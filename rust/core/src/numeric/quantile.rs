//! Quantiles of weighted values, by selection, which is quicker than sorting.

/// Which value is the quantile where a level falls exactly between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// The lower: the least value that has at least that share of the weight at or below it.
    Lower,
    /// The upper: the least value that has more than that share at or below it.
    Upper,
    /// The mean of the two, as the median of an even number of values is usually taken.
    Mean,
}

/// The quantile at `level` of `(value, weight)` pairs, which it reorders. `None` if there are none.
///
/// ```
/// use pdfalearn::numeric::quantile::{Tie, quantile};
///
/// let mut weighted = [(7.0, 2.0), (1.0, 1.0), (3.0, 1.0)];
/// assert_eq!(quantile(&mut weighted, 0.5, Tie::Lower), Some(3.0));
/// assert_eq!(quantile(&mut weighted, 0.5, Tie::Mean), Some(5.0));
/// ```
pub fn quantile(weighted: &mut [(f64, f64)], level: f64, tie: Tie) -> Option<f64> {
    if tie == Tie::Mean {
        let lower = quantile(weighted, level, Tie::Lower)?;
        return Some(lower.midpoint(quantile(weighted, level, Tie::Upper)?));
    }
    let weight_of = |some: &[(f64, f64)]| some.iter().map(|(_, weight)| weight).sum::<f64>();
    let mut wanted = level * weight_of(weighted);
    let (mut rest, mut found, mut largest_passed) = (weighted, None, None);
    while !rest.is_empty() {
        let (below, &mut (value, weight), above) =
            rest.select_nth_unstable_by(rest.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let through = weight_of(below) + weight;
        if through < wanted || (through == wanted && tie == Tie::Upper) {
            (wanted, rest, largest_passed) = (wanted - through, above, Some(value));
        } else {
            (found, rest) = (Some(value), below);
        }
    }
    found.or(largest_passed)
}

/// The quantile at `level` of values that all weigh the same. `None` if there are none.
pub fn unweighted(values: impl IntoIterator<Item = f64>, level: f64, tie: Tie) -> Option<f64> {
    quantile(&mut values.into_iter().map(|value| (value, 1.0)).collect::<Vec<_>>(), level, tie)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::util::random::stream;

    #[test]
    fn quantiles_are_those_of_the_sorted_copies() {
        let mut random = stream(0, 0);
        for size in 1..100 {
            let mut draw = |end: u32| f64::from(random.random_range(1..end));
            let mut weighted: Vec<(f64, f64)> = (0..size).map(|_| (draw(20), draw(4))).collect();
            let mut copies: Vec<f64> =
                weighted.iter().flat_map(|&(value, weight)| vec![value; weight as usize]).collect();
            copies.sort_by(f64::total_cmp);
            for level in [0.125, 0.5, 0.75, 1.0] {
                let rank = level * copies.len() as f64;
                let lower = copies[rank.ceil() as usize - 1];
                let upper = copies[(rank as usize).min(copies.len() - 1)];
                let found =
                    [Tie::Lower, Tie::Upper, Tie::Mean].map(|t| quantile(&mut weighted, level, t));
                assert_eq!(found, [lower, upper, (lower + upper) / 2.0].map(Some));
            }
        }
        assert_eq!(quantile(&mut [], 0.5, Tie::Mean), None);
    }
}
