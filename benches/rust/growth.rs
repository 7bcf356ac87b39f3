//! How the time and the memory of learning grow with the traces, the alphabet, the length and the states.
//!
//! `cargo bench --bench growth -- TEXT` runs the rows whose name has the text.

use pdfalearn::learn::{Options, learn};
use pdfalearn::{Job, Result, Sample};
use pdfalearn_benches::{best_times, random_pdfa};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

#[derive(Clone, Copy)]
struct Source {
    words: usize,
    states: u32,
    symbols: u32,
    degree: u32,
    length: f64,
}

const BASE: Source = Source { words: 100_000, states: 20, symbols: 16, degree: 4, length: 10.0 };

impl Source {
    fn sample(self) -> Result<Sample> {
        random_pdfa(1, self.states, self.symbols, self.degree, self.length).sample(
            self.words,
            2,
            &Job::default(),
        )
    }
}

/// The states learned, and the most bytes allocated at once, the sample's included.
fn learn_once(sample: &Sample) -> (usize, f64) {
    ALLOCATOR.reset_peak_usage();
    let before = ALLOCATOR.current_usage();
    let model = learn(sample, &Options::default(), &Job::default()).expect("a valid sample");
    let own = size_of_val(sample.symbols()) + size_of_val(sample.offsets());
    (model.pdfa().nb_states(), (ALLOCATOR.peak_usage() - before + own) as f64)
}

fn compare(name: &str, small: Source, large: Source) -> Result<()> {
    if std::env::args().skip(1).any(|filter| filter != "--bench" && !name.contains(&filter)) {
        return Ok(());
    }
    let (small, large) = (small.sample()?, large.sample()?);
    let (mut few, mut many) = Default::default();
    let rounds = if large.nb_events() > 15_000_000 { 2 } else { 3 };
    let [short, long] =
        best_times(rounds, [&mut || few = learn_once(&small), &mut || many = learn_once(&large)]);
    let (events, states) = (large.nb_events() as f64 / 1e6, format!("{} → {}", few.0, many.0));
    println!(
        "| {name} | {events:.1} M | {states} | {long:.2} s | {:.1} × | {:.0} MB | {:.1} × |",
        long / short,
        many.1 / 1e6,
        many.1 / few.1
    );
    Ok(())
}

fn main() -> Result<()> {
    println!(
        "| ten times the | events | states found | time | over the smaller | memory | over the smaller |"
    );
    println!("|---|---|---|---|---|---|---|");
    let words = |words| Source { words, ..BASE };
    compare("traces, to 10⁶", words(100_000), words(1_000_000))?;
    compare("traces, to 10⁷", words(1_000_000), words(10_000_000))?;
    let symbols =
        |symbols, words| Source { symbols, degree: symbols / 10, states: 5, words, ..BASE };
    compare("alphabet, to 10⁴", symbols(1_000, 1_000_000), symbols(10_000, 1_000_000))?;
    compare("alphabet, to 10⁵", symbols(10_000, 1_000_000), symbols(100_000, 1_000_000))?;
    compare("alphabet and traces, to 10⁵", symbols(10_000, 30_000), symbols(100_000, 300_000))?;
    let length = |length| Source { length, words: 20, ..BASE };
    compare("mean length, to 10⁶", length(1e5), length(1e6))?;
    let states = |states| Source { states, words: 400 * states as usize, ..BASE };
    compare("states and traces, to 5,000 states", states(500), states(5_000))
}
