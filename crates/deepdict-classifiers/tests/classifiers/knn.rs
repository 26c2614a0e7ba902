//! Nearest neighbours against a sort of every distance.

use deepdict_classifiers::{Knn, Metric, NeighbourSearch};
use deepdict_core::{Error, Matrix, Real, Update, linalg, random};
use serde_json::{Value, from_value};
use std::ops::ControlFlow;

/// Gaussian rows in a random basis, whose spread along axis `j` is `(1 + j)^-decay`.
fn cloud(rows: usize, features: usize, decay: f64, seed: u64) -> Matrix<f64> {
    let mut generator = random::stream(seed, 0);
    let spread = |_, j| random::normal(&mut generator) * (1.0 + j as f64).powf(-decay);
    let mut basis = random::gaussian(features, features, &mut random::stream(7, 1));
    linalg::orthonormalise(&mut basis);
    linalg::product(&Matrix::from_fn(rows, features, spread), &basis)
}

fn mapped(rows: &Matrix<f64>, change: impl Fn(usize, f64) -> f64) -> Matrix<f64> {
    Matrix::from_fn(rows.rows(), rows.columns(), |i, j| change(i, rows.row(i)[j]))
}

fn reference(a: &[f64], b: &[f64], metric: Metric) -> f64 {
    let gaps: Vec<f64> = a.iter().zip(b).map(|(a, b)| a - b).collect();
    match (metric, linalg::norm(a), linalg::norm(b)) {
        (Metric::Euclidean, ..) => linalg::norm(&gaps),
        (Metric::Cosine, 0.0, _) | (Metric::Cosine, _, 0.0) => 1.0,
        (Metric::Cosine, p, q) => 1.0 - a.iter().zip(b).map(|(a, b)| a / p * (b / q)).sum::<f64>(),
    }
}

/// Checks a spread of the queries in the precision `T`.
fn assert_exact<T: Real>(train: &Matrix<f64>, queries: &Matrix<f64>, k: usize, metric: Metric) {
    let (train, queries) = (train.view().cast::<T>(), queries.view().cast::<T>());
    let found = NeighbourSearch::new(&train, metric).unwrap().search(&queries, k).unwrap();
    let (train, queries) = (train.view().cast::<f64>(), queries.view().cast::<f64>());
    for query in (0..queries.rows()).step_by(queries.rows() / 50 + 1) {
        let distances = train.view().iter().map(|row| reference(row, queries.row(query), metric));
        let mut all: Vec<(f64, usize)> = distances.zip(0..).collect();
        all.sort_by(|a, b| a.partial_cmp(b).unwrap());
        let rows: Vec<usize> = all[..k].iter().map(|pair| pair.1).collect();
        assert_eq!(found.rows(query), rows, "query {query} of {:?}", (train.rows(), metric));
        for (ours, (theirs, _)) in found.distances(query).iter().zip(&all) {
            assert!((ours - theirs).abs() <= 1e-5 * theirs, "{ours} against {theirs}");
        }
    }
}

fn assert_exact_in_both(train: &Matrix<f64>, queries: &Matrix<f64>, k: usize, metric: Metric) {
    assert_exact::<f32>(train, queries, k, metric);
    assert_exact::<f64>(train, queries, k, metric);
}

#[test]
fn every_route_is_exact() {
    let shapes = [
        (1, 3, 4, 1, 0.0),
        (3001, 5, 33, 4, 0.0),
        (97, 70, 17, 97, 0.0),
        (97, 400, 17, 3, 0.0),
        (17000, 20, 9, 3, 0.0),
        // The rest are large enough to seek axes.
        (2000, 1600, 3, 5, 0.0),
        (3100, 2577, 50, 1, 1.0),
        (4301, 4130, 200, 3, 1.0),
        (4200, 4200, 260, 2, 0.0),
        (4200, 4200, 420, 1, 0.0),
    ];
    for (seed, (rows, queries, features, k, decay)) in (0..).zip(shapes) {
        let train = cloud(rows, features, decay, seed);
        let queries = cloud(queries, features, decay, seed + 100);
        assert_exact_in_both(&train, &queries, k, Metric::Euclidean);
        assert_exact_in_both(&train, &queries, k, Metric::Cosine);
    }
}

#[test]
fn offsets_scales_and_outliers_change_nothing() {
    let changes: [fn(usize, f64) -> f64; 6] = [
        |_, x| x + 1e4,
        |row, x| x + if row % 2 == 0 { 16384.0 } else { -16384.0 },
        |_, x| x * 1e30,
        |_, x| x * 1e-30,
        |row, x| if row == 5 { x * 1e30 } else { x },
        |row, x| x * 10f64.powi(row as i32 % 7 - 3),
    ];
    for (seed, change) in (0..).zip(changes) {
        let train = mapped(&cloud(2000, 20, 0.5, seed), change);
        for count in [5, 100, 2000] {
            let queries = mapped(&cloud(count, 20, 0.5, seed + 50), |row, x| change(row + 6, x));
            assert_exact_in_both(&train, &queries, 3, Metric::Euclidean);
        }
    }
    let (train, queries) = (cloud(1800, 12, 0.5, 1), cloud(1800, 12, 0.5, 2));
    for scale in [1e-250, 1e250] {
        let [train, queries] = [&train, &queries].map(|rows| mapped(rows, |_, x| x * scale));
        assert_exact::<f64>(&train, &queries, 2, Metric::Euclidean);
        assert_exact::<f64>(&train, &queries, 2, Metric::Cosine);
    }
    let far = mapped(&queries, |row, x| if row % 3 == 0 { x * 1e11 } else { x });
    assert_exact::<f32>(&train, &far, 1, Metric::Euclidean);
}

#[test]
fn rounding_long_rows_to_bytes_hides_no_neighbour() {
    let changes: [fn(usize, f64) -> f64; 5] = [
        |_, x| x + 2.0,
        |_, x| x + 1e4,
        |_, x| x.powi(7),
        |_, x| (x / 3.0).round(),
        |row, x| x * 10f64.powi(row as i32 % 7 - 3),
    ];
    for (seed, change) in (0..).zip(changes) {
        let [train, queries] = [(1003, seed), (131, seed + 50)]
            .map(|(n, seed)| mapped(&cloud(n, 101, 0.0, seed), change));
        for k in [1, 9] {
            assert_exact_in_both(&train, &queries, k, Metric::Euclidean);
        }
    }
}

#[test]
fn ties_and_zero_rows_come_in_training_order() {
    for count in [6, 64, 1600] {
        let [train, queries] = [(1500, 1), (count, 2)]
            .map(|(n, seed)| mapped(&cloud(n, 3, 0.0, seed), |_, x| x.round()));
        assert_exact_in_both(&train, &queries, 7, Metric::Euclidean);
        assert_exact_in_both(&Matrix::zeros(1500, 3), &queries, 2, Metric::Euclidean);
        let blank = |row, x| if row % 4 == 0 { 0.0 } else { x };
        let [train, queries] = [1500, count].map(|n| mapped(&cloud(n, 5, 0.0, n as u64), blank));
        assert_exact_in_both(&train, &queries, 800, Metric::Cosine);
    }
}

#[test]
fn the_majority_outvotes_the_nearest() {
    let train = Matrix::from_rows(&[[0.0f32], [2.0], [3.0], [9.0]]).unwrap();
    let queries = Matrix::from_rows(&[[0.1]]).unwrap();
    let predict = |k| Knn::new(k).fit(&train, &['z', 'a', 'a', 'z']).unwrap().predict(&queries);
    assert_eq!([1, 2, 3, 4].map(|k| predict(k).unwrap()[0]), ['z', 'z', 'a', 'z']);
}

fn run_case<T: Real>(case: &Value) {
    let matrix = |key: &str| {
        let rows: Vec<Vec<f64>> = from_value(case[key].clone()).unwrap();
        Matrix::from_rows(&rows).unwrap().view().cast::<T>()
    };
    let (train, labels) =
        (matrix("train"), from_value::<Vec<i64>>(case["labels"].clone()).unwrap());
    let model = Knn::new(from_value(case["k"].clone()).unwrap()).fit(&train, &labels);
    match model.and_then(|model| model.predict(&matrix("queries"))) {
        Ok(found) => assert_eq!(Value::from(found), case["expect"]["predictions"]),
        Err(error) => {
            assert!(error.to_string().contains(case["expect"]["error"].as_str().unwrap()))
        }
    }
}

#[test]
fn degenerate_cases_pass_in_both_precisions() {
    for case in serde_json::from_str::<Vec<Value>>(include_str!("degenerate.json")).unwrap() {
        run_case::<f32>(&case);
        run_case::<f64>(&case);
    }
}

#[test]
fn bad_input_is_named() {
    let train = cloud(4, 2, 0.0, 0);
    let model = Knn::new(1).fit(&train, &[0; 4]).unwrap();
    for bad in [f64::NAN, f64::INFINITY] {
        let queries = Matrix::from_rows(&[[0.0, 0.0], [1.0, bad]]).unwrap();
        assert!(matches!(model.predict(&queries), Err(Error::NotFinite { row: 1, column: 1, .. })));
    }
    assert!(matches!(model.predict(&Matrix::zeros(0, 2)), Err(Error::Empty { .. })));
    assert!(matches!(model.predict(&Matrix::zeros(1, 3)), Err(Error::Mismatch { found: 3, .. })));
    assert!(matches!(Knn::new(1).fit(&train, &[0; 3]), Err(Error::Mismatch { found: 3, .. })));
    assert!(matches!(Knn::new(0).fit(&train, &[0; 4]), Err(Error::Parameter { name: "k", .. })));
    let mut cancel = |_: Update| ControlFlow::Break(());
    assert!(matches!(model.predict_with(&train, &mut cancel), Err(Error::Cancelled)));
}

#[test]
fn a_model_that_owns_its_rows_outlives_them_and_ranks_every_vote() {
    let model = {
        let train = Matrix::from_fn(6, 1, |row, _| row as f32);
        Knn::new(5).fit_owned(train, vec!["c", "b", "a", "a", "b", "c"]).unwrap()
    };
    let query = Matrix::from_rows(&[[0.0]]).unwrap();
    let votes = std::thread::spawn(move || model.votes(&query, &mut deepdict_core::Silent));
    assert_eq!(votes.join().unwrap().unwrap(), [[("b", 2), ("a", 2), ("c", 1)]]);
}
