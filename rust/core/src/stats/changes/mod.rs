//! Whether two samples differ and how ([`compare`]), and where one changes ([`change_points`]).
//!
//! Both test the events of a catalogue that is drawn up without knowing which row is on which side.
//! Their guarantees hold at every sample size, and ask only that traces be exchangeable where
//! nothing changed; [`change_points`] also allows for neighbours that are alike. Both allow for the
//! rows that a sample says are open, and for rows that are pieces of one case.
//! For a bound on how much two sources differ, see [`discrepancy`](crate::stats::discrepancy).

mod alarms;
mod catalogue;
mod chain;
mod change_points;
mod compare;
mod dependence;
mod difference;
mod folding;
mod follow_up;
mod permutations;
mod placing;
mod series;
mod sessions;
mod sums;
pub use change_points::{Change, Search, change_points, search};
pub use compare::{Comparison, MAX_WORDS, compare};
pub use difference::Difference;
