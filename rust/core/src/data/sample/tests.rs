use super::*;
use crate::util::random;
use crate::{Job, Name};

/// Three rows whose events come at these seconds, observed until second 100.
fn timed() -> Sample {
    let instants = |seconds: &[i64]| seconds.iter().map(|s| Instant(s * 1_000_000)).collect();
    let times = Times {
        unit: TimeUnit::Microseconds,
        events: Some(instants(&[0, 5, 7, 10, 20, 50])),
        starts: instants(&[0, 10, 20]),
        cutoffs: instants(&[100; 3]),
    };
    let gaps = vec![f64::NAN, 5.0, 2.0, f64::NAN, f64::NAN, 30.0];
    let sample = Sample::from_words([&["a", "b", "c"][..], &["a"], &["b", "c"]]);
    let sample = sample.with_marks(Marks { seconds: true, ..Marks::new(gaps, None) }).unwrap();
    sample.with_times(times).unwrap()
}

#[test]
fn selected_rows_keep_their_times_endings_and_cases() {
    let endings = vec![Ending::Finished, Ending::Open, Ending::Unknown];
    let cases = vec![CaseKey::new(7), None, CaseKey::new(9)];
    let sample = timed().with_endings(endings).unwrap().with_cases(cases).unwrap();
    let part = sample.select(&[2, 1]).unwrap();
    assert_eq!(part.gaps(0).collect::<Vec<_>>(), [0.0, 30.0]);
    assert_eq!([part.silence(0), part.silence(1)], [50.0, 90.0]);
    assert_eq!([part.is_open(0), part.is_open(1)], [false, true]);
    assert_eq!([part.case(0), part.case(1)], [CaseKey::new(9), None]);
}

#[test]
fn joined_rows_keep_their_own_cutoffs_in_a_common_unit() {
    let times = Times {
        unit: TimeUnit::Nanoseconds,
        events: Some(vec![Instant(1_000_000_001)]),
        starts: vec![Instant(1_000_000_001)],
        cutoffs: vec![Instant(3_000_000_001)],
    };
    let later = Sample::from_words([["z"]]).with_times(times).unwrap();
    let joined = timed().without_marks().concat(&later).unwrap();
    let joined = joined.concat(&Sample::from_words([["a"]])).unwrap();
    let silences: Vec<f64> = (0..5).map(|row| joined.silence(row)).collect();
    assert_eq!(silences[..4], [93.0, 90.0, 50.0, 2.0]);
    assert!(silences[4].is_nan());
}

#[test]
fn equality_ignores_times_but_not_open_rows() {
    assert_eq!(timed(), timed().without_times());
    assert_eq!(timed(), timed().with_endings(vec![Ending::Finished; 3]).unwrap());
    assert_ne!(timed(), timed().with_endings(vec![Ending::Open; 3]).unwrap());
}

#[test]
fn collapsing_keeps_an_open_row_apart_from_its_finished_twin() {
    let endings = vec![Ending::Open, Ending::Finished, Ending::Open];
    let collapsed = Sample::from_words([["a"]; 3]).with_endings(endings).unwrap().collapse();
    assert_eq!(collapsed.counts(), Some(&[2, 1][..]));
    assert!(collapsed.is_open(0) && !collapsed.is_open(1));
}

#[test]
fn a_dropped_event_passes_its_time_on_to_the_next() {
    let renamed = timed().renamed(vec![Some(Name::from("x")), None, Some("c".into())]).unwrap();
    assert_eq!(renamed.without_marks(), Sample::from_words([&["x", "c"][..], &["x"], &["c"]]));
    assert_eq!(renamed.word_marks(0)[1], 7.0);
    assert!(renamed.word_marks(2)[0].is_nan());
    assert_eq!(renamed.times().unwrap().starts[2], Instant(50_000_000));
}

#[test]
fn a_trimmed_part_knows_only_its_own_symbols() {
    let part = timed().part(&[0, 0, 1]).unwrap();
    assert_eq!(part.alphabet().len(), 3);
    assert_eq!(part.clone().trimmed().alphabet().names(), ["b".into(), "c".into()]);
    assert_eq!(part.clone().trimmed(), part);
}

#[test]
fn traces_drawn_without_replacement_are_hypergeometric() {
    let (counts, size, runs) = ([1, 3, 200, 96], 100, 20_000);
    let sample = Sample::from_words([["a"]; 4]).with_counts(counts.to_vec()).unwrap();
    let (mut stream, job) = (random::stream(1, 0), Job::default());
    let draws: Vec<Vec<u64>> =
        (0..runs).map(|_| sample.deal_at_least(size, &mut stream, &job).unwrap()).collect();
    assert!(draws.iter().all(|draw| draw.iter().sum::<u64>() == size));
    assert_eq!(sample.rest(&draws[0]).unwrap().total(), 200);
    for (row, &count) in counts.iter().enumerate() {
        let share = count as f64 / 300.0;
        let (mean, variance) = (100.0 * share, 100.0 * share * (1.0 - share) * 200.0 / 299.0);
        let moment = |power| {
            let terms = draws.iter().map(|draw| (draw[row] as f64 - mean).powi(power));
            terms.sum::<f64>() / f64::from(runs)
        };
        assert!(moment(1).abs() < 4.0 * (variance / f64::from(runs)).sqrt());
        assert!((moment(2) / variance - 1.0).abs() < 0.05);
    }
}

#[test]
fn rows_are_cut_at_an_age() {
    let cut = timed().at_ages([(2, 29.0), (0, 5.0)].into_iter());
    assert_eq!((cut.sample.offsets(), &cut.rows[..]), (&[0, 1, 3][..], &[2, 0][..]));
    assert_eq!(cut.sample.word_marks(1)[1], 5.0);
}

#[test]
fn an_open_trace_passes_its_weight_to_the_longer_ones() {
    let sample = Sample::from_words([&["a"][..], &["a"], &["a", "b"], &["a", "c", "d"]]);
    let endings = vec![Ending::Finished, Ending::Open, Ending::Finished, Ending::Finished];
    let sample = sample.with_counts(vec![50, 40, 30, 10]).unwrap().with_endings(endings).unwrap();
    assert_eq!(sample.finished_with_weights().unwrap().counts(), Some(&[50, 60, 20][..]));

    let completed = sample.completed(&mut random::stream(0, 0)).sample.collapse();
    let counts = completed.counts().unwrap();
    assert_eq!((counts.len(), counts[0], completed.total()), (3, 50, 130));
    let short = (0..3).find(|&row| completed.word(row).len() == 2).unwrap();
    assert!((52..=68).contains(&counts[short]));
}

#[test]
fn a_split_keeps_cases_whole_or_cuts_few_into_blocks() {
    let pieces = |nb_cases: u64| {
        let cases = (0..400).map(|row| CaseKey::new(1 + row % nb_cases)).collect();
        Sample::from_words([["a"]; 400]).with_cases(cases).unwrap()
    };
    let mut stream = random::stream(0, 0);
    let at_least = pieces(20).deal_at_least(90, &mut stream, &Job::default()).unwrap();
    assert_eq!(at_least.iter().sum::<u64>(), 100);
    for dealt in [pieces(20).deal(0.5, &mut stream), at_least] {
        assert!(dealt.contains(&0) && dealt.contains(&1) && dealt[20..] == dealt[..380]);
    }
    let blocks = pieces(1).independent_groups().unwrap();
    assert!(blocks.of_row.is_sorted() && blocks.sums(|_| 1) == [20; 20]);
    assert!(pieces(400).independent_groups().is_none());
}
