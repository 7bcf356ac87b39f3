//! Learn, sample, score and compare probabilistic deterministic automata (PDFA).
//!
//! This is the core of the Python package `pdfalearn`, and needs no Python. **The Rust API is
//! unstable**: any release may change it. The files that [`util::store`] writes will always load.
//!
//! ```
//! use pdfalearn::learn::{Options, learn};
//! use pdfalearn::{Job, Model, Sample};
//!
//! let (read, write) = (["open", "read", "close"], ["open", "write", "close"]);
//! let sample = Sample::from_words([read, read, read, write].repeat(250));
//!
//! let job = Job::new(None); // On every core.
//! let model = learn(&sample, &Options::default(), &job)?;
//!
//! let new = Sample::from_words([read, ["close", "read", "open"]]);
//! let scores = model.log_probabilities(&new, true, &job)?;
//! assert!((scores[0].exp() - 0.75).abs() < 0.01);
//! assert!(scores[1].exp() < 1e-4);
//!
//! let loaded = Model::from_json(&model.to_json(None)?)?;
//! assert_eq!(loaded, model);
//! # Ok::<(), pdfalearn::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | hold traces, or read them from files | [`Sample`], [`formats`] |
//! | learn a model | [`learn`], or with a guarantee [`pac`] |
//! | learn a live system by choosing its inputs | [`probe`] |
//! | prove how near a model is to its source | [`certify`] |
//! | score and sample | [`Model`], which is a [`Pdfa`] with optional marks |
//! | compare models | [`model::distance`] |
//! | compare samples, and find changes | [`stats`] |
//! | flag odd traces | [`detect`] |
//! | predict running cases | [`predict`] |
//! | tell classes of traces apart | [`classify`] |
//! | set the threads, cancel, or follow progress | [`Job`] |

pub mod certify;
pub mod classify;
pub mod data;
pub mod detect;
pub mod formats;
pub mod learn;
pub mod model;
pub mod numeric;
pub mod pac;
pub mod predict;
pub mod probe;
pub mod stats;
pub mod util;

pub use data::alphabet::{Alphabet, Name, Symbol};
pub use data::sample::{Ending, Marks, Sample};
pub use data::trie::Trie;
pub use model::{Backoff, Edge, Model, Pdfa, Row, StateId};
pub use util::error::{Error, Result};
pub use util::job::Job;
