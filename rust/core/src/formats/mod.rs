//! File formats, read as streams and held to stated limits.
//!
//! A [`Source`] opens a file, unpacks and decodes it, and enforces the [`Limits`].
//!
//! - [`read_traces`] parses the formats that have a trace on each line, and [`write_traces`] writes
//!   them.
//! - [`read_csv`], [`read_xes`] and [`json`] pick a [`table`] out of an event log. What its text
//!   means (dates, numbers) is left to the caller, and [`table::group_cases`] puts the events in
//!   order.

mod blocks;
mod csv;
mod gzip;
pub mod json;
mod layout;
mod origin;
mod rows;
mod source;
mod stream;
pub mod table;
mod tokens;
mod traces;
mod write;
mod xes;

pub use csv::{CsvRows, CsvShape, OVERFLOW, read_csv};
pub use layout::{Abbadingo, Layout, MarkField};
pub use origin::Limits;
pub use source::Source;
pub use traces::{Labels, Traces, read_traces};
pub use write::{Written, write_traces};
pub use xes::{Scope, XesLog, read_xes};
