//! Whether two samples differ and how ([`compare`]), and where one changes ([`change_points`]).
//!
//! Both test the events of a catalogue that is drawn up without knowing which row is on which side.
//! Their guarantees hold at every sample size, and ask only that traces be exchangeable where
//! nothing changed; [`change_points`] also allows for neighbours that are alike.
//! For a bound on how much two sources differ, see [`discrepancy`](crate::stats::discrepancy).

mod alarms;
mod catalogue;
mod chain;
mod change_points;
mod compare;
mod dependence;
mod folding;
mod permutations;
mod placing;
mod series;
mod sums;
pub use change_points::{Change, Search, change_points, search};
pub use compare::{Comparison, Difference, MAX_WORDS, compare};
