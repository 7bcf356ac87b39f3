//! Round numbers, for values that people will read or that should not give a single trace away.

/// The number with the fewest digits that is at least `low` and less than `high`.
pub fn roundest(low: f64, high: f64) -> f64 {
    if low <= 0.0 && 0.0 < high {
        return 0.0;
    }
    let largest = low.abs().max(high.abs()).log10().floor() as i32;
    let rounded = |exponent: i32| {
        let power = 10f64.powi(exponent.abs());
        // A negative power of ten is not exact, so it is never a factor.
        if exponent < 0 { (low * power).ceil() / power } else { (low / power).ceil() * power }
    };
    let mut candidates = (0..15).map(|digits| rounded(largest.saturating_sub(digits).max(-300)));
    candidates.find(|candidate| (low..high).contains(candidate)).unwrap_or(low)
}

/// The roundest number from `low` to under `high`, in the first of the descending `units` that fits.
pub fn roundest_in(low: f64, high: f64, units: &[f64]) -> f64 {
    let unit = units.iter().copied().find(|&unit| unit < high).unwrap_or(1.0);
    roundest(low / unit, high / unit) * unit
}

/// A day, an hour and a minute, in seconds.
pub const TIME_UNITS: [f64; 3] = [86_400.0, 3600.0, 60.0];

/// Round numbers that cut sorted `(value, weight)` pairs into about so many equally heavy `parts`.
///
/// A part holds the values up to its cut. A value that outweighs a part gets one to itself.
pub fn round_cuts(sorted: &[(f64, f64)], parts: usize, units: &[f64]) -> Vec<f64> {
    let weight = |run: &[(f64, f64)]| run.iter().map(|entry| entry.1).sum::<f64>();
    let runs: Vec<_> =
        sorted.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, weight(run))).collect();
    let size = weight(&runs) / parts as f64;
    let (mut cuts, mut filled, mut first) = (vec![], 0.0, None);
    for (&(value, own), &(next, coming)) in runs.iter().zip(runs.iter().skip(1)) {
        filled += own;
        // A cut may lie anywhere from where its part is three quarters full to where it is overfull.
        let is_before_spike = coming >= size;
        if filled >= 0.75 * size || is_before_spike {
            let low = *first.get_or_insert(value);
            if filled + coming > 1.25 * size || is_before_spike {
                let cut = roundest_in(if is_before_spike { value } else { low }, next, units);
                cuts.push(if (low..next).contains(&cut) { cut } else { value });
                (filled, first) = (0.0, None);
            }
        }
    }
    cuts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_are_round_and_set_a_spike_apart() {
        let mut sorted: Vec<_> = (1..=100).map(|value| (f64::from(value) + 0.3, 1.0)).collect();
        assert_eq!(round_cuts(&sorted, 2, &[]), [40.0]);
        sorted[70].1 = 200.0;
        assert_eq!(round_cuts(&sorted, 2, &[]), [71.0, 72.0]);
    }
}
