//! The discrepancy between two samples: the event on which they differ most, and what that proves.
//!
//! [`discrepancy`] finds the exact maximum over a [`Family`] of events, and [`Growth`] turns it
//! into a certificate. That needs thousands of traces: for fewer, see
//! [`changes`](crate::stats::changes). The source is section 4.4 of Balle, *Learning Finite-State
//! Machines: Statistical and Algorithmic Aspects* (2013).

mod bounds;
mod event;
mod mark_sets;
mod maximum;
pub(crate) mod runs;
mod search;
mod sieve;
mod tight;

pub use bounds::{Growth, Method, Shape, Verdict};
pub(crate) use bounds::{check_delta, check_mu};
pub use event::{Event, MarkSet};
pub use mark_sets::{AnyCategories, Counts, HalfLines, MarkSets, OneCategory, Tally, Totals};
pub(crate) use maximum::comparable;
pub use maximum::{Discrepancy, Events, FACTOR_DEPTH, Family, discrepancy};
