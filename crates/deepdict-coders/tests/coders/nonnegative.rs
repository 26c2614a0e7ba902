//! Non-negative pursuit, against the conditions of non-negative least squares.

use crate::support::{PATHS, distance, residual, rows, scaled};
use deepdict_coders::{ElasticNet, Matrix, Omp, Rule};
use deepdict_core::linalg::{dot, norm, product};

const RULES: [Rule; 2] = [Rule::Correlation, Rule::ErrorReduction];

#[test]
fn codes_are_the_positive_fit_of_their_atoms_and_stop_only_when_no_atom_helps() {
    let shapes = [(1, 3, 1, 0.0), (9, 30, 9, 3.0), (70, 25, 6, 1.0), (200, 20, 14, 0.3)];
    for (seed, (count, features, most, coherence)) in (0..).zip(shapes) {
        let atoms = rows(count, features, coherence, seed);
        let atoms = scaled(&atoms, |atom| 4f64.powi(atom as i32 % 5 - 2));
        let signals = rows(40, features, 0.5, seed + 100);
        for (rule, path) in RULES.into_iter().flat_map(|rule| PATHS.map(|path| (rule, path))) {
            let coder = Omp::nonzeros(most).rule(rule).nonnegative(true);
            let codes = path.encode(coder, &atoms, &signals);
            for (signal, codes) in signals.view().iter().zip(codes.view().iter()) {
                let residual = residual(&atoms, signal, codes);
                let used = codes.iter().filter(|&&code| code > 0.0).count();
                assert!(used <= most);
                for (atom, &code) in atoms.view().iter().zip(codes) {
                    let cosine = dot(atom, &residual) / norm(atom) / norm(signal);
                    assert!(code >= 0.0 && (code == 0.0 || cosine.abs() < 1e-5), "{path:?}");
                    assert!(used == most || cosine < 1e-5, "{rule:?} {path:?}: {cosine}");
                }
            }
        }
    }
}

#[test]
fn with_no_limit_it_is_nonnegative_least_squares() {
    for seed in 0..4 {
        let base = rows(15, 24, 1.0, seed);
        let atoms = Matrix::from_fn(60, 24, |i, j| {
            base.row(i % 15)[j] * [0.0, 1.0, 2.0, -f64::from(i % 2 == 0)][i / 15]
        });
        let signals = rows(30, 24, 0.5, seed + 100);
        let exact = PATHS[2].encode(ElasticNet::new(0.0).nonnegative(true), &atoms, &signals);
        for (rule, path) in RULES.into_iter().flat_map(|rule| PATHS.map(|path| (rule, path))) {
            let codes =
                path.encode(Omp::nonzeros(60).rule(rule).nonnegative(true), &atoms, &signals);
            let fits = [&codes, &exact].map(|codes| product(codes, &atoms));
            assert!(distance(fits[0].values(), fits[1].values()) < 1e-4, "{rule:?} {path:?}");
        }
    }
}

#[test]
fn an_atom_that_later_ones_make_negative_leaves() {
    // The third atom is closest to the signal, whose exact codes are 1.1, 1.1 and −0.1.
    let atoms = Matrix::from_rows(&[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.25]]).unwrap();
    let signal = Matrix::from_rows(&[[1.0, 1.0, -0.025]]).unwrap();
    for path in PATHS {
        let codes = path.encode(Omp::nonzeros(3).nonnegative(true), &atoms, &signal);
        assert!(distance(codes.row(0), &[1.0, 1.0, 0.0]) < 1e-5 && codes.row(0)[2] == 0.0);
        let bounded = Omp::max_residual(0.01).nonnegative(true);
        assert_eq!(path.try_encode(bounded, &atoms, &signal, None).unwrap().1, [0]);
    }
}
