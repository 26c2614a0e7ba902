//! Runs that are cancelled, and go on from a checkpoint.

use crate::METHODS;
use crate::planted::problem;
use crate::scale::{Sorted, on_three_ranks};
use deepdict_learners::{
    Checkpointer, Error, Learned, Learner, Matrix, Method, Omp, Online, Result, Signals, Silent,
    Update,
};
use std::ops::ControlFlow;
use std::sync::Mutex;

/// Saves only a cancelled run.
struct Kept<'a>(&'a Mutex<Option<Vec<u8>>>);

impl Checkpointer for Kept<'_> {
    fn resumed(&mut self) -> Option<Vec<u8>> {
        self.0.lock().unwrap().clone()
    }

    fn is_due(&self) -> bool {
        false
    }

    fn save(&mut self, checkpoint: &[u8]) {
        *self.0.lock().unwrap() = Some(checkpoint.into());
    }
}

/// Takes at most so many more `iterations`.
fn go_on(
    learner: &Learner,
    signals: &dyn Signals<f32>,
    kept: &Mutex<Option<Vec<u8>>>,
    mut iterations: usize,
) -> Result<Learned> {
    learner.fit_resumably(signals, &mut Kept(kept), &mut |_: Update| {
        iterations -= 1;
        if iterations == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

fn assert_resumes(
    learner: &Learner,
    signals: &dyn Signals<f32>,
    kept: &Mutex<Option<Vec<u8>>>,
    every: usize,
) {
    let unbroken = learner.fit_from(signals, &mut Silent).unwrap();
    for _ in 0..unbroken.history.len() / every {
        assert!(matches!(go_on(learner, signals, kept, every), Err(Error::Cancelled)));
    }
    assert!(go_on(learner, signals, kept, every).unwrap() == unbroken, "{learner:?}");
}

#[test]
fn every_method_ends_in_the_bytes_of_an_unbroken_run() {
    let signals = problem::<f32>(0).1;
    let holed = crate::missing::holed(&signals, 5);
    for method in METHODS {
        let learner = Learner::with_method(method, 20, Omp::nonzeros(2));
        assert_resumes(
            &learner,
            &signals,
            &Mutex::default(),
            1 + 4 * usize::from(method == Method::Online),
        );
        assert_resumes(&learner.missing(true).iterations(10), &holed, &Mutex::default(), 3);
    }
    let large =
        Learner::with_method(Method::Online, 1100, Omp::nonzeros(8)).batch(300).iterations(20);
    assert_resumes(&large, &signals, &Mutex::default(), 3);
}

#[test]
fn a_stream_goes_on_within_a_pool() {
    let learner =
        Learner::with_method(Method::Online, 8, Omp::nonzeros(1)).batch(4000).iterations(9);
    assert_resumes(&learner, &Sorted::new(1 << 20, 1024), &Mutex::default(), 5);
}

#[test]
fn ranks_go_on_from_one_checkpoint() {
    let signals = problem::<f32>(1).1;
    for (method, atoms) in [(Method::Mod, 20), (Method::Online, 20), (Method::Online, 512)] {
        let (learner, kept) =
            (Learner::with_method(method, atoms, Omp::nonzeros(2)), Mutex::default());
        let learner = learner.iterations(10);
        on_three_ranks(|team| assert_resumes(&learner.clone().in_team(team), &signals, &kept, 3));
    }
}

#[test]
fn a_checkpoint_of_another_run_or_a_damaged_one_is_refused() {
    let (signals, kept) = (problem::<f32>(0).1, Mutex::default());
    let learner = Learner::with_method(Method::Online, 20, Omp::nonzeros(2));
    go_on(&learner, &signals, &kept, 2).unwrap_err();
    let refusal = |learner: &Learner, signals: &Matrix| {
        go_on(learner, signals, &kept, 9).unwrap_err().to_string()
    };
    assert!(refusal(&learner.clone().seed(4), &signals).contains("the seed was 0, and is now 4"));
    assert!(refusal(&learner, &problem(1).1).contains("the data was"));
    kept.lock().unwrap().as_mut().unwrap()[900] ^= 1;
    assert!(refusal(&learner, &signals).contains("damaged"));
}

#[test]
fn incremental_learning_goes_on_from_its_bytes() {
    let signals = problem::<f32>(0).1;
    for atoms in [20, 1100] {
        let learner = Online::new(atoms, Omp::nonzeros(8));
        let mut learning = learner.begin();
        learning.step(signals.view().slice(0..30)).unwrap();
        let bytes = learning.to_bytes().unwrap();
        let mut resumed = learner.resume::<f32>(&bytes).unwrap();
        assert_eq!(resumed.step(&signals).unwrap(), learning.step(&signals).unwrap());
        assert!(Online::new(atoms + 1, Omp::nonzeros(2)).resume::<f32>(&bytes).is_err());
    }
}
