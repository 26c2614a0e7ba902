//! SRC and LLC, on classes for which the nearest row is a poor guide.

use deepdict_classifiers::{Knn, Llc, Metric, Src};
use deepdict_coders::{ElasticNet, Omp};
use deepdict_core::{Error, Matrix, linalg, random};

/// Rows of very different lengths from five 10-dimensional subspaces of 40 features.
fn subspaces(count: usize, seed: u64) -> (Matrix, Vec<u32>) {
    let bases: Matrix = random::gaussian(50, 40, &mut random::stream(0, 0));
    let mut generator = random::stream(seed, 1);
    let codes = Matrix::from_fn(count, 50, |row, axis| {
        let length = if axis / 10 == row % 5 { 10f32.powi(row as i32 % 7 - 3) } else { 0.0 };
        length * random::normal(&mut generator) as f32
    });
    (linalg::product(&codes, &bases), (0..count as u32).map(|row| row % 5).collect())
}

#[test]
fn src_beats_the_nearest_row() {
    let ((train, labels), (queries, truth)) = (subspaces(70, 1), subspaces(2100, 2));
    let right = |found: Vec<u32>| found.iter().zip(&truth).filter(|(a, b)| a == b).count();
    let knn = Knn::new(1).metric(Metric::Cosine).fit(&train, &labels).unwrap();
    let nearest = knn.predict(&queries).unwrap();
    let lasso = Src::new(ElasticNet::new(0.01)).fit(&train, &labels).unwrap();
    assert!(right(lasso.predict(&queries).unwrap()) >= 2090 && right(nearest.clone()) < 2000);
    assert_eq!(Llc::new(1).fit(&train, &labels).unwrap().predict(&queries).unwrap(), nearest);
}

#[test]
fn llc_prefers_the_rows_that_a_query_lies_between() {
    let train = Matrix::from_rows(&[[1.0, 0.2, 0.0], [1.0, -0.2, 0.0], [1.0, 0.0, 0.1]]).unwrap();
    let query = Matrix::from_rows(&[[1.0f64, 0.0, 0.0]]).unwrap();
    let class = |llc: Llc| llc.fit(&train, &[0, 0, 1]).unwrap().predict(&query).unwrap()[0];
    assert_eq!([Llc::new(1), Llc::new(3)].map(class), [1, 0]);
}

#[test]
fn training_rows_and_zero_queries_are_classified() {
    let (train, labels) = subspaces(30, 3);
    let models =
        [Src::new(ElasticNet::new(0.01)).fit(&train, &labels), Llc::new(4).fit(&train, &labels)];
    for model in models.map(Result::unwrap) {
        assert_eq!(model.predict(&train).unwrap(), labels);
        assert!(model.predict(&Matrix::zeros(1, 40)).unwrap()[0] < 5);
        assert!(matches!(model.predict(&Matrix::zeros(1, 3)), Err(Error::Mismatch { .. })));
    }
}

#[test]
fn bad_settings_are_named() {
    let (train, labels) = subspaces(30, 3);
    let refused = [
        (Src::new(ElasticNet::new(-1.0)).fit(&train, &labels), "l1 is -1"),
        (Src::new(Omp::nonzeros(2)).fit(&train, &labels[1..]), "found 29"),
        (Llc::new(31).fit(&train, &labels), "k is 31"),
        (Llc::new(3).ridge(0.0).fit(&train, &labels), "ridge is 0"),
    ];
    for (result, words) in refused {
        assert!(result.unwrap_err().to_string().contains(words), "{words}");
    }
}
