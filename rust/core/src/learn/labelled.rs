//! One graph for all classes, whose states tell the label of the traces that end in them.

use super::bayes::Prior;
use super::corpus::Corpus;
use super::merge::{LabelTest, Labels, red_blue};
use super::{Learner, Parameters, estimate};
use crate::util::error::ensure;
use crate::{Alphabet, Job, Pdfa, Result, Sample, Symbol};

/// The most states that the graph has.
const MAX_STATES: usize = 128;

/// The graph of the distinct finished traces of each class, each with its class as a last symbol.
///
/// The `parts` have one alphabet. The graph numbers its symbols as they do, and the classes after them.
pub fn learn_labelled(parts: &[Sample], test: LabelTest, job: &Job) -> Result<Pdfa> {
    let first = parts.first().map_or(0, |part| part.alphabet().len());
    let (mut symbols, mut offsets, mut traces) = (vec![], vec![0], vec![]);
    for (label, part) in (first as u32..).zip(parts) {
        let (part, before) = (part.without_marks().collapse(), offsets.len());
        for row in (0..part.len()).filter(|&row| !part.is_open(row)) {
            symbols.extend(part.word(row).iter().copied().chain([Symbol(label)]));
            offsets.push(symbols.len());
        }
        traces.push((offsets.len() - before) as f64);
    }
    ensure!(offsets.len() > 1, "there is no finished trace to learn the labels from");
    let sample = Sample::new(Alphabet::numbered(first + parts.len()).into(), symbols, offsets)?;
    let shares = traces.iter().map(|count| count / sample.len() as f64).collect();
    // What follows a state, and where other edges lead, says little of its label.
    let parameters = &Parameters {
        shortlist_size: MAX_STATES,
        shortlist_margin: f32::INFINITY,
        unentered_weight: 1.0,
        sibling_weight: 0.0,
        ..Parameters::default()
    };
    let corpus = &Corpus::new(&sample, job)?;
    let prior = &Prior::new(corpus, parameters);
    let learner = Learner { corpus, prior, parameters, job, log: None };
    let test = &mut Labels::new(prior, first as u32, shares, test);
    estimate::frequencies(sample.alphabet(), red_blue(learner, test, MAX_STATES)?, false)
}
