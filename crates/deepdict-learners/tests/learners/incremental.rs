//! Online learning from one batch at a time.

use crate::planted::{problem, recovered};
use deepdict_learners::{ElasticNet, Error, Matrix, Omp, Online};

#[test]
fn steps_keep_their_sums_as_one_call_does() {
    let (signals, start) = (problem::<f64>(0).1, problem::<f64>(1).0);
    let learner = Online::new(50, Omp::nonzeros(3)).start(&start).replace_atoms(false);
    let mut learning = learner.begin();
    for _ in 0..6 {
        learning.step(&signals).unwrap();
    }
    let whole = learner.batch(1500).iterations(6).fit(&signals).unwrap();
    let stepped = learning.finish().unwrap();
    let mut pairs = stepped.atoms().values().iter().zip(whole.atoms().values());
    assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-9));
}

#[test]
fn uneven_batches_recover_planted_atoms_and_bad_ones_change_nothing() {
    let (truth, signals) = problem::<f32>(2);
    let mut learning = Online::new(50, Omp::nonzeros(3)).begin();
    assert!(learning.step(&Matrix::zeros(0, 20)).is_err() && learning.learned().is_none());
    for step in 0..500 {
        learning.replace_atoms(step < 400);
        let first = step * 311 % 1400;
        learning.step(signals.view().slice(first..first + 300 - step % 200)).unwrap();
    }
    let before = learning.learned().unwrap().clone();
    assert!(matches!(learning.step(&Matrix::zeros(4, 19)), Err(Error::Mismatch { .. })));
    let spoiled = Matrix::from_fn(4, 20, |_, _| f32::NAN);
    assert!(matches!(learning.step(&spoiled), Err(Error::NotFinite { .. })));
    assert_eq!(learning.finish().unwrap(), before);
    assert!(recovered(&truth, &before) >= 45);

    let mut idle = Online::new(50, ElasticNet::new(1e3)).begin();
    idle.step(&signals).unwrap();
    assert!(idle.finish().unwrap_err().to_string().contains("every code is zero"));
}
