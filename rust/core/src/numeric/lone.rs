//! Rounds the values that stand alone at an end of a sample.
//!
//! A fit describes such a value by itself, so a saved model would give one person's salary or one
//! order's amount to the last digit. Two significant digits describe it as well.

/// At most this many values at one end are lone.
const MAX_LONE: f64 = 2.0;
/// They lie at least this share of their size beyond the others. Rounding moves a value by at most
/// a twentieth, so it changes no order between them and the others.
const GAP: f64 = 0.2;
/// With fewer other values than this, no value is extreme.
const MIN_OTHERS: f64 = 8.0;

/// `value` to two significant digits.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().ok().filter(|near: &f64| near.is_finite()).unwrap_or(value)
}

/// How many of the first `values` are lone. They have weights, and start from the most extreme.
pub(crate) fn count_lone(values: impl Iterator<Item = (f64, f64)>, total: f64) -> usize {
    let (mut lone, mut beyond, mut previous) = (0, 0.0, f64::NAN);
    for (index, (value, weight)) in values.enumerate() {
        if beyond > MAX_LONE || total - beyond < MIN_OTHERS {
            break;
        }
        if (value - previous).abs() >= GAP * previous.abs() {
            lone = index;
        }
        (beyond, previous) = (beyond + weight, value);
    }
    lone
}

/// Rounds the lone ones among the largest `values`, which may be in any order.
pub(crate) fn round_largest<'a>(values: impl Iterator<Item = &'a mut f64>) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(|a, b| b.total_cmp(a));
    let lone = count_lone(values.iter().map(|value| (**value, 1.0)), values.len() as f64);
    values[..lone].iter_mut().for_each(|value| **value = rounded(**value));
}
