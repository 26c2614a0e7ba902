//! How long learners go on when they are not told.

use crate::planted::{problem, recovered, sized_problem};
use deepdict_learners::{Ksvd, Learner, Matrix, Method, Omp, Online, Stop, random};

#[test]
fn by_default_nearly_all_of_many_planted_atoms_are_found() {
    let (truth, signals) = sized_problem::<f32>(0, (10_000, 32), 128, 6);
    for method in [Method::Mod, Method::Ksvd, Method::Online] {
        let learned = Learner::with_method(method, 128, Omp::nonzeros(6)).fit(&signals).unwrap();
        let (found, done) = (recovered(&truth, &learned), learned.history.len());
        assert!(found >= 120, "{method:?} found {found} in {done} iterations");
        assert!(learned.stop == Stop::Levelled || method == Method::Online, "{method:?}");
    }
}

#[test]
fn with_nothing_to_gain_it_takes_the_least_and_a_given_count_is_kept() {
    let noise: Matrix = random::gaussian(20_000, 30, &mut random::stream(0, 0));
    let (ksvd, online) = (Ksvd::new(4, Omp::nonzeros(1)), Online::new(4, Omp::nonzeros(1)));
    let runs = [
        (ksvd.fit(&noise), Stop::Levelled, 20),
        (online.fit(&noise), Stop::Levelled, 100),
        (ksvd.iterations(30).fit(&noise), Stop::Iterations, 30),
        (online.iterations(250).fit(&noise), Stop::Iterations, 250),
    ];
    for (learned, stop, count) in runs {
        let learned = learned.unwrap();
        assert_eq!((learned.stop, learned.history.len()), (stop, count));
    }
}

#[test]
fn pursuit_to_a_bound_goes_on_while_its_codes_get_sparser() {
    let (truth, signals) = problem::<f32>(1);
    let learner = Ksvd::new(50, Omp::max_residual(0.3));
    let (learned, brief) =
        (learner.fit(&signals).unwrap(), learner.iterations(20).fit(&signals).unwrap());
    assert!(learned.nonzeros < 0.95 * brief.nonzeros);
    assert!(recovered(&truth, &learned) > recovered(&truth, &brief));
}
