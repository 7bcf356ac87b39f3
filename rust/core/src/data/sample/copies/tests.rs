use rand::RngExt;

use crate::util::random;
use crate::{Job, Sample};

/// Independent traces of four symbols, of which the short ones come often.
fn traces(size: usize) -> Vec<Vec<&'static str>> {
    let mut stream = random::stream(0, 0);
    let mut step = move || ["a", "b", "c", "d", "a", "b"].get(stream.random_range(0..7)).copied();
    (0..size).map(|_| std::iter::from_fn(&mut step).collect()).collect()
}

#[test]
fn independent_traces_have_no_copies() {
    for size in [0, 1, 30, 1000, 30_000] {
        assert_eq!(Sample::from_words(traces(size)).originals(&Job::default()).unwrap(), None);
    }
}

#[test]
fn adjacent_copies_leave_the_original_rows_in_their_order() {
    let plain = traces(500);
    let tripled = Sample::from_words(plain.iter().flat_map(|trace| [trace; 3]));
    assert_eq!(tripled.without_copies(&Job::default()).unwrap(), Sample::from_words(plain));
}

#[test]
fn the_originals_of_a_sample_joined_to_itself_lie_in_both_halves() {
    let plain = Sample::from_words(traces(1000));
    let originals = plain.concat(&plain).unwrap().originals(&Job::default()).unwrap().unwrap();
    assert_eq!(originals.iter().sum::<u64>(), 1000);
    assert!(originals[..1000].iter().sum::<u64>().abs_diff(500) < 50);
}
