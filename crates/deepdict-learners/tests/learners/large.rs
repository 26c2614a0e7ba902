//! Online learning of so many atoms that it keeps no sums over pairs of them.

use crate::on_threads;
use crate::planted::{recovered, sized_problem};
use crate::scale::on_three_ranks;
use crate::steps::{assert_stationary, objective};
use deepdict_core::linalg;
use deepdict_learners::{
    AnyCoder, Coder, Dictionary, ElasticNet, Matrix, Mod, Omp, Online, random,
};

const ATOMS: usize = 512;

#[test]
fn planted_atoms_are_found_by_one_call_and_batch_by_batch() {
    let (truth, signals) = sized_problem::<f32>(0, (20_000, 70), ATOMS, 3);
    let learner = Online::new(ATOMS, Omp::nonzeros(3));
    let found = recovered(&truth, &learner.clone().iterations(200).fit(&signals).unwrap());
    assert!(found >= 480, "{found}");
    let mut learning = learner.begin();
    for first in (0..20_000).step_by(500).cycle().take(400) {
        learning.step(signals.view().slice(first..first + 500)).unwrap();
    }
    let found = recovered(&truth, &learning.finish().unwrap());
    assert!(found >= 480, "{found}");
}

#[test]
fn the_atoms_meet_the_optimality_conditions_of_a_penalised_coder() {
    // With only a few of the atoms in use, the run can converge in little time.
    let mut signals = sized_problem::<f64>(1, (150, 13), 6, 2).1;
    signals.values_mut().iter_mut().for_each(|x| *x = x.abs() - 0.1);
    (0..150).for_each(|row| signals.row_mut(row)[12] = 0.0);
    let atom = |atom, at| if atom < 6 { signals.row(atom)[at] } else { f64::from(at == 12) };
    let start = Dictionary::new(Matrix::from_fn(ATOMS, 13, atom)).unwrap();
    for nonnegative in [false, true] {
        let coder = ElasticNet::new(0.2).l2(0.02).nonnegative(nonnegative);
        let learner = Online::new(ATOMS, coder).start(&start).nonnegative_atoms(nonnegative);
        let learned = learner.replace_atoms(false).iterations(1000).fit(&signals).unwrap();
        assert_eq!(learned.atoms().row(6), start.atoms().row(6));
        let used = Dictionary::new(learned.atoms().slice(0..6).cast()).unwrap();
        assert_stationary(coder.into(), &used, &signals, nonnegative);
    }
}

#[test]
fn the_history_is_the_objective_and_falls_even_if_all_codes_are_alike() {
    // A large common part makes each atom's step undo the others', unless it has seen them.
    let generator = &mut random::stream(2, 0);
    let signals = Matrix::from_fn(600, 20, |_, _| 3.0 + random::normal(generator));
    let start = Dictionary::new(Matrix::from_fn(ATOMS, 20, |_, _| 3.0 + random::normal(generator)));
    let (start, coder) = (start.unwrap().normalised(), ElasticNet::new(0.5).l2(0.05));
    let learned = Online::new(ATOMS, coder).start(&start).iterations(5).fit(&signals).unwrap();
    assert!((learned.history[0] / objective(coder, &start, &signals) - 1.0).abs() < 1e-6);
    assert!(learned.history.windows(2).all(|pair| pair[1] < pair[0]), "{:?}", learned.history);
}

#[test]
fn neither_threads_nor_ranks_nor_the_scale_change_the_atoms() {
    let signals = sized_problem::<f64>(3, (3000, 150), 100, 4).1;
    let coders: [AnyCoder; 2] = [Omp::nonzeros(12).into(), ElasticNet::new(0.3).into()];
    let distance = |a: &Dictionary<f64>, b: &Dictionary<f64>| {
        let mut gaps = a.atoms().values().to_vec();
        linalg::add_scaled(&mut gaps, -1.0, b.atoms().values());
        linalg::norm(&gaps)
    };
    let start = Dictionary::<f64>::random(ATOMS, 150, 9).unwrap();
    for coder in coders {
        let learner = Online::new(ATOMS, coder).start(&start).iterations(3);
        let [one, three] = [1, 3].map(|count| on_threads(count, || learner.fit(&signals).unwrap()));
        assert!(one == three && distance(&one, &start) > 1.0);
        let shared = on_three_ranks(|team| learner.clone().in_team(team).fit(&signals).unwrap());
        assert!(shared[0] == shared[1] && shared[0] == shared[2]);
        assert!(distance(&shared[0], &one) < 1e-6);
        assert!((shared[0].history[2] / one.history[2] - 1.0).abs() < 1e-9);
        for scale in [1e-30, 1e30].into_iter().filter(|_| coder.penalty().l1 == 0.0) {
            let scaled = Matrix::from_fn(3000, 150, |i, j| (signals.row(i)[j] * scale) as f32);
            assert!(recovered(&one, &learner.fit(&scaled).unwrap().widened()) > 400, "{scale}");
        }
    }
}

#[test]
fn sums_over_pairs_would_not_fit_but_online_learning_goes_ahead() {
    let (atoms, coder) = (1 << 17, Omp::nonzeros(2));
    let signals: Matrix = random::gaussian(300, 8, &mut random::stream(4, 0));
    let start = Dictionary::<f32>::random(atoms, 8, 5).unwrap();
    for missing in [false, true] {
        let learner = Online::new(atoms, coder).start(&start).missing(missing);
        let learned = learner.iterations(2).fit(&signals).unwrap();
        assert!(learned.history[1] < learned.history[0], "{:?}", learned.history);
    }
    let refusal = Mod::new(atoms, coder).fit(&signals).unwrap_err().to_string();
    assert!(refusal.contains("online learning takes more"), "{refusal}");
}

#[test]
fn pursuit_on_thousands_of_atoms_works_up_to_its_nonzeros_unless_the_start_is_given() {
    let signals: Matrix = random::gaussian(3000, 40, &mut random::stream(6, 0));
    let learner = Online::new(1100, Omp::nonzeros(16)).batch(100).iterations(10);
    let fresh = learner.fit(&signals).unwrap();
    let given = learner.start(&fresh.dictionary).fit(&signals).unwrap();
    assert!(fresh.history[0] > 5.0 * fresh.history[9], "{:?}", fresh.history);
    assert!(given.history[0] < 1.5 * given.history[9], "{:?}", given.history);
    assert_eq!((fresh.nonzeros, given.nonzeros), (16.0, 16.0));
}
