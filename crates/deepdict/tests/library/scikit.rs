//! scikit-learn's ways, against their definitions. The Python tests compare them with scikit-learn.

use deepdict::base::{linalg, random};
use deepdict::classifiers::NeighbourSearch;
use deepdict::scikit::{Algorithm, Coding, Weights, shares};
use deepdict::{Dictionary, Knn, Matrix, Metric, Silent};

fn gaussian(rows: usize, columns: usize, seed: u64) -> Matrix<f64> {
    random::gaussian(rows, columns, &mut random::stream(seed, 0))
}

#[test]
fn least_angle_ends_where_one_more_atom_is_as_correlated_as_the_chosen() {
    // Atoms of any length, each repeated and negated, and one of zeros.
    let distinct = gaussian(30, 12, 0);
    let signs = [1.0, 1.0, -1.0, 0.0];
    let atoms = Matrix::from_fn(91, 12, |atom, at| signs[atom / 30] * distinct.row(atom % 30)[at]);
    let dictionary = Dictionary::new(atoms.clone()).unwrap();
    // One signal is coded without the Gram matrix. Twelve atoms leave no residual.
    for (rows, steps) in [(1, 5), (200, 1), (200, 9), (200, 12), (200, 50)] {
        let signals = gaussian(rows, 12, 1);
        let coding = Coding { nonzeros: Some(steps), ..Coding::new(Algorithm::Lars) };
        let codes = coding.sparse(signals.view(), atoms.view(), &mut Silent).unwrap();
        let fits = dictionary.decode(&codes).unwrap();
        for row in 0..rows {
            let mut residual = signals.row(row).to_vec();
            linalg::add_scaled(&mut residual, -1.0, fits.row(row));
            let size = |atom: usize| linalg::dot(atoms.row(atom), &residual).abs();
            let level = (0..30).map(size).fold(0.0, f64::max);
            let is_level = |atom: usize| size(atom) > level - 1e-8;
            let chosen = codes.row(row).0;
            assert_eq!(chosen.len(), steps.min(12));
            assert!(chosen.iter().all(|&atom| is_level(atom as usize)));
            let tied = (0..30).filter(|&atom| is_level(atom)).count();
            assert_eq!(tied, if steps < 12 { steps + 1 } else { 30 });
        }
    }
}

#[test]
fn the_largest_share_is_the_class_that_knn_predicts() {
    let (train, queries) = (gaussian(60, 3, 0), gaussian(300, 3, 1));
    let labels: Vec<u32> = (0..60).map(|row| row % 4).collect();
    let found = NeighbourSearch::new(&train, Metric::Euclidean).unwrap().search(&queries, 4);
    let shares = shares(&found.unwrap(), &labels, Weights::Uniform).unwrap();
    let winners = Knn::new(4).fit(&train, &labels).unwrap().predict(&queries).unwrap();
    for (shares, winner) in shares.view().iter().zip(winners) {
        assert_eq!(shares.iter().filter(|&&share| share >= shares[winner as usize]).count(), 1);
        assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    }
}
