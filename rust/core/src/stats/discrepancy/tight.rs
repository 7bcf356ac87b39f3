//! Narrow margins for the discrepancy of two independent samples.
//!
//! The proof is that of theorem 6 in the manual's `docs/methods/certificates.md`.

use std::f64::consts::LN_2;

use super::{Counts, Events, Growth, Shape};

/// How far below and above the samples' discrepancy the sources' may be, each at a risk of δ.
pub(super) fn margins(growth: &Growth, sizes: Counts, log_delta: f64) -> [f64; 2] {
    let Growth { family, shape } = *growth;
    let [m, n] = sizes.map(|size| size as f64);
    let hoeffding = |nats: f64| (nats * (1.0 / m + 1.0 / n) / 2.0).sqrt();

    // Above, only the one event that attains the sources' discrepancy matters. With single
    // categories the traces decide whether "any mark or none" is a set, so there are two such events.
    let two_families = family.marks.is_some_and(|sets| sets.name() == "sup");
    let above = hoeffding(if two_families { LN_2 } else { 0.0 } - log_delta);

    // Below, every event does. A depth that the traces chose is one of all depths d, each of which
    // takes 1 / (d (d + 1)) of the risk. Unseen traces may lack marks where those seen do not.
    let prefixes = matches!(family.events, Events::Prefixes | Events::EndedPrefixes);
    let chosen = prefixes && family.marks.is_some() && family.depth.is_none();
    let depth = shape.longest.max(1) as f64;
    let nats = LN_2 - log_delta + if chosen { (depth * (depth + 1.0)).ln() } else { 0.0 };
    let growth = Growth { family, shape: Shape { missing_marks: true, ..shape } };
    // Each sample is taken for a part of one that is `scale` times as large. Any scale will do.
    let below = |scale: f64| scale / (scale - 1.0) * hoeffding(nats + growth.log(scale * (m + n)));
    [(1..=20).map(|power| below(2f64.powi(power))).fold(f64::INFINITY, f64::min), above]
}
