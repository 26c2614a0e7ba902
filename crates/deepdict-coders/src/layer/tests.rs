use super::{LaneSolver, Stop, implicit_gradient};
use deepdict_core::simd::{Kernel, Lanes};
use deepdict_core::{Dictionary, Matrix, Real, SparseCodes, View, linalg, random};

const ATOMS: usize = 60;

/// Solves one tile forwards and backwards. Rows are signals.
struct Solve<'a>(&'a Dictionary<f64>, View<'a, f64>, View<'a, f64>);

impl Kernel<f64> for Solve<'_> {
    type Output = [Matrix<f64>; 2];

    fn run<L: Lanes<f64>>(self, lanes: L) -> Self::Output {
        let Self(dictionary, signals, upstream) = self;
        let (solver, stop) =
            (LaneSolver::for_layer(dictionary.atoms(), 0.05, 0.01), Stop::Together(0.01));
        let mut correlations = linalg::product(dictionary.atoms(), signals.t());
        let mut upstream = upstream.transposed();
        let [mut codes, mut beta] = [(); 2].map(|()| Matrix::zeros(ATOMS, L::WIDTH));
        let [drive, upstream, a, b] = [&mut correlations, &mut upstream, &mut codes, &mut beta]
            .map(|tile| L::vectors_mut(tile.values_mut()));
        solver.encode::<L, 1>(lanes, (0.1, None), stop, drive, a);
        solver.adjoint::<L, 1>(lanes, stop, a, upstream, b);
        [codes, beta].map(|tile| tile.view().transposed())
    }
}

#[test]
fn the_backward_solve_is_within_its_tolerance_of_the_exact_one() {
    for features in [30, 90, 270] {
        let (width, generator) = (deepdict_core::simd::width::<f64>(), &mut random::stream(1, 1));
        let dictionary = Dictionary::random(ATOMS, features, 0).unwrap();
        let [signals, upstream] =
            [features, ATOMS].map(|columns| random::gaussian(width, columns, generator));
        let [codes, beta] = f64::dispatch(Solve(&dictionary, signals.view(), upstream.view()));
        let codes = SparseCodes::from_dense(codes.view());
        let exact = implicit_gradient(signals.view(), &dictionary, &codes, upstream.view(), 0.05)
            .unwrap()
            .signals;
        let mut error = linalg::product(&beta, dictionary.atoms());
        linalg::add_scaled(error.values_mut(), -1.0, exact.values());
        assert!(linalg::norm(error.values()) < 0.01 * linalg::norm(exact.values()));
    }
}
