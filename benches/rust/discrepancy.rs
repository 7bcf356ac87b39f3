//! The discrepancy between two large samples of one source, which is the hard case for pruning.

use std::hint::black_box;

use pdfalearn::stats::discrepancy::{Events, Family, discrepancy};
use pdfalearn::util::random;
use pdfalearn::{Job, Marks, Pdfa, Result, Sample};
use pdfalearn_benches::{best_times, random_pdfa, reber};
use rand::RngExt;

const WORDS: usize = 1_000_000;
const MARKED: Family = Family { events: Events::Prefixes, marks: None, depth: Some(10) };

/// Traces with exponential marks, whose mean depends on the symbol.
fn marked_sample(model: &Pdfa, words: usize, seed: u64) -> Result<Sample> {
    let sample = model.sample(words, seed, &Job::default())?;
    let mut stream = random::stream(seed, u64::MAX);
    let means = sample.symbols().iter().map(|symbol| f64::from(symbol.0 + 1));
    let values = means.map(|mean| -mean * (1.0 - stream.random::<f64>()).ln()).collect();
    sample.with_marks(Marks::new(values, None))
}

fn report(name: &str, family: Family, small: &[Sample; 2], large: &[Sample; 2]) {
    let run = |[a, b]: &[Sample; 2], threads| {
        black_box(discrepancy(a, b, family, &Job::new(Some(threads))).expect("valid samples"));
    };
    let [tenth, one, two] =
        best_times(5, [&mut || run(small, 1), &mut || run(large, 1), &mut || run(large, 2)]);
    let (speedup, growth) = (one / two, one / tenth);
    println!("| {name} | {:.0} | {:.0} | {speedup:.2} | {growth:.1} |", one * 1e3, two * 1e3);
}

fn main() -> Result<()> {
    println!(
        "| {WORDS} traces a side | ms, one thread | ms, two | speed-up | time over a tenth's |"
    );
    println!("|---|---|---|---|---|");
    for (source, model) in [("Reber", reber()), ("random", random_pdfa(1, 20, 8, 4, 7.0))] {
        let pair = |words| -> Result<_> {
            Ok([marked_sample(&model, words, 1)?, marked_sample(&model, words, 2)?])
        };
        let (small, large) = (pair(WORDS / 10)?, pair(WORDS)?);
        report(&format!("{source}, ks at depth 10"), MARKED, &small, &large);
        let [small, large] = [small, large].map(|pair| pair.each_ref().map(Sample::without_marks));
        for (name, events) in [("prefixes", Events::Prefixes), ("factors", Events::Factors)] {
            let family = Family { events, marks: None, depth: None };
            report(&format!("{source}, {name} without marks"), family, &small, &large);
        }
    }
    Ok(())
}
