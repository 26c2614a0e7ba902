//! What must hold for every method on any input.

use crate::planted::{problem, recovered};
use crate::{METHODS, on_threads};
use deepdict_coders::{AnyCoder, ElasticNet, LeastSquares, Omp};
use deepdict_core::{Dictionary, Error, Matrix, Update, linalg, random};
use deepdict_learners::{Ksvd, Learner, Start};
use std::ops::ControlFlow;

#[test]
fn the_thread_count_changes_no_byte() {
    let signals: Matrix = random::gaussian(5000, 70, &mut random::stream(0, 0));
    for (method, nonzeros) in METHODS.into_iter().zip([2, 6, 2, 6]) {
        let learner = Learner::with_method(method, 21, Omp::nonzeros(nonzeros)).iterations(2);
        let [one, three] =
            [1, 3].map(|threads| on_threads(threads, || learner.fit(&signals).unwrap()));
        assert_eq!(one, three, "{method:?}");
        assert_ne!(one, learner.seed(1).fit(&signals).unwrap());
    }
}

#[test]
fn the_scale_of_the_signals_does_not_matter() {
    let (truth, signals) = problem::<f32>(2);
    for scale in [1e-30, 1e30] {
        let scaled = Matrix::from_fn(1500, 20, |i, j| signals.row(i)[j] * scale);
        for method in METHODS {
            let learner = Learner::with_method(method, 50, Omp::nonzeros(3)).iterations(3);
            let learner = learner.start(&Dictionary::<f32>::random(50, 20, 77).unwrap());
            let (plain, learned) = (learner.fit(&signals).unwrap(), learner.fit(&scaled).unwrap());
            assert_eq!(recovered(&plain, &learned), truth.size(), "{method:?} at {scale}");
            let ratio = learned.history[2] / plain.history[2] / f64::from(scale).powi(2);
            assert!((ratio - 1.0).abs() < 1e-2);
        }
    }
}

#[test]
fn degenerate_signals_give_unit_atoms_that_fit_them() {
    let inputs = [
        Matrix::from_fn(1, 4, |_, j| j as f32),
        Matrix::from_fn(40, 6, |_, j| 1.0 + j as f32),
        Matrix::from_fn(40, 6, |i, j| ((i % 3) * (j % 2) + i % 2) as f32),
        Matrix::from_fn(9, 1, |i, _| i as f32 - 4.0),
    ];
    let coders: [AnyCoder; 2] = [Omp::nonzeros(3).into(), LeastSquares::new().into()];
    for (signals, method) in inputs.iter().flat_map(|input| METHODS.map(|method| (input, method))) {
        for (coder, start) in
            coders.iter().flat_map(|c| [Start::Samples, Start::SingularVectors].map(|s| (*c, s)))
        {
            let learner = Learner::with_method(method, 8, coder).start(start).iterations(4);
            let learned = learner.fit(signals).unwrap();
            assert!(learned.atoms().iter().all(|atom| (linalg::norm(atom) - 1.0).abs() < 1e-6));
            assert!(*learned.history.last().unwrap() < 1e-4, "{learner:?} {:?}", learned.history);
        }
    }
}

#[test]
fn bad_input_is_named() {
    let (truth, signals) = problem::<f64>(0);
    let learner = Ksvd::new(50, Omp::nonzeros(3));
    for bad in [f64::NAN, -f64::NAN, f64::NEG_INFINITY] {
        let mut spoiled = signals.clone();
        spoiled.row_mut(1234)[7] = bad;
        assert!(matches!(
            learner.fit(&spoiled),
            Err(Error::NotFinite { row: 1234, column: 7, .. })
        ));
    }
    assert!(matches!(learner.fit(&Matrix::<f32>::zeros(0, 3)), Err(Error::Empty { .. })));
    let narrow = learner.clone().start(&truth).fit(&Matrix::<f64>::zeros(4, 19));
    assert!(matches!(narrow, Err(Error::Mismatch { expected: 19, found: 20, .. })));
    let refused = [
        (Ksvd::new(0, Omp::nonzeros(3)), "atoms is 0"),
        (Ksvd::new(usize::MAX, Omp::nonzeros(3)), "atoms is"),
        (Ksvd::new(5, LeastSquares::new().l2(-2.0)), "l2 is -2"),
        (Ksvd::new(5, Omp::nonzeros(3)).start(&truth), "expected 5, found 50"),
        (learner.clone().tolerance(f64::NAN), "tolerance is NaN"),
        (learner.batch(0), "batch is 0"),
    ];
    for (learner, words) in refused {
        assert!(learner.fit(&signals).unwrap_err().to_string().contains(words), "{words}");
    }
}

#[test]
fn progress_can_cancel() {
    let (_, signals) = problem::<f32>(0);
    for method in METHODS {
        let mut seen = 0;
        let mut stop_at_three = |update: Update| {
            seen = update.done;
            if seen == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let learner = Learner::with_method(method, 50, Omp::nonzeros(3));
        assert!(matches!(learner.fit_with(&signals, &mut stop_at_three), Err(Error::Cancelled)));
        assert_eq!(seen, 3);
    }
}

#[test]
fn learning_from_codes_that_are_all_zero_is_refused() {
    let (signals, zeros) = (problem::<f32>(0).1, Matrix::zeros(5, 3));
    let cases: [(AnyCoder, &Matrix, &str); 3] = [
        (ElasticNet::new(1e3).into(), &signals, "small beside l1"),
        (Omp::max_residual(1e3).into(), &signals, "small beside max_residual"),
        (LeastSquares::new().into(), &zeros, "the signals are zero"),
    ];
    for ((coder, signals, cause), method) in cases.iter().flat_map(|c| METHODS.map(|m| (c, m))) {
        let error = Learner::with_method(method, 8, *coder).fit(*signals).unwrap_err().to_string();
        assert!(error.contains("every code is zero") && error.contains(cause), "{error}");
    }
}
