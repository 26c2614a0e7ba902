//! Signals that are not in memory, and ranks that share them.

use deepdict_coders::{ElasticNet, Omp};
use deepdict_core::{
    Dictionary, Error, Matrix, Result, Signals, Silent, Summands, Team, Update, linalg, random,
};
use deepdict_learners::{Ksvd, Learner, Method, Online, Start};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

const CLASSES: usize = 32;

/// Signals sorted by class, each along its class's own axis.
pub struct Sorted {
    rows: usize,
    columns: usize,
    /// From this row on, values are NaN.
    spoiled: usize,
    reads: AtomicUsize,
}

impl Sorted {
    pub fn new(rows: usize, columns: usize) -> Self {
        Self { rows, columns, spoiled: usize::MAX, reads: 0.into() }
    }
}

impl Signals<f32> for Sorted {
    fn rows(&self) -> usize {
        self.rows
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn read(&self, first: usize, out: &mut [f32]) -> Result<()> {
        self.reads.fetch_add(1, Relaxed);
        for (row, signal) in (first..).zip(out.chunks_exact_mut(self.columns)) {
            assert!(row < self.rows);
            signal.fill(if row < self.spoiled { 0.0 } else { f32::NAN });
            signal[row * 7 % self.columns] = 0.1;
            signal[row * CLASSES / self.rows] = 1.0;
        }
        Ok(())
    }
}

#[test]
fn large_signals_give_the_same_atoms_from_memory_and_from_a_stream() {
    let stream = Sorted::new(66_001, 1024);
    let matrix = <dyn Signals<f32>>::load(&stream).unwrap();
    for (method, iterations) in [(Method::Online, 300), (Method::Mod, 2)] {
        let learner = Learner::with_method(method, 40, Omp::nonzeros(1)).iterations(iterations);
        let streamed = learner.fit_from(&stream, &mut Silent).unwrap();
        assert!(streamed == learner.fit(&matrix).unwrap() && streamed.replaced > 0, "{method:?}");
    }
}

#[test]
fn a_terabyte_sorted_by_class_is_mixed_in_few_reads() {
    let stream = Sorted::new(1 << 32, 64);
    let learned =
        Online::new(48, Omp::nonzeros(1)).iterations(100).fit_from(&stream, &mut Silent).unwrap();
    for class in 0..CLASSES {
        assert!(learned.atoms().iter().any(|atom| atom[class].abs() > 0.99), "class {class}");
    }
    assert!(stream.reads.into_inner() < 1100);
}

#[test]
fn a_streamed_value_that_is_not_finite_is_placed() {
    let stream = Sorted { spoiled: 1 << 31, ..Sorted::new(1 << 32, 64) };
    let outcome = Online::new(8, Omp::nonzeros(1)).fit_from(&stream, &mut Silent);
    assert!(matches!(outcome, Err(Error::NotFinite { row, .. }) if row >= 1 << 31));
}

/// A thread that plays a process.
#[derive(Debug)]
struct Rank(usize, Arc<(Barrier, Mutex<Vec<Vec<f64>>>)>);

impl Team for Rank {
    fn rank(&self) -> usize {
        self.0
    }

    fn size(&self) -> usize {
        self.1.1.lock().unwrap().len()
    }

    fn add_up(&self, values: Summands) -> Result<()> {
        let (barrier, posted) = &*self.1;
        posted.lock().unwrap()[self.0] = match &values {
            Summands::F32(values) => values.iter().map(|&x| x.into()).collect(),
            Summands::F64(values) => values.to_vec(),
        };
        barrier.wait();
        let all = posted.lock().unwrap().clone();
        barrier.wait();
        let sums = (0..).map(|at| all.iter().map(|own| own[at]).sum::<f64>());
        match values {
            Summands::F32(values) => values.iter_mut().zip(sums).for_each(|(x, s)| *x = s as f32),
            Summands::F64(values) => values.iter_mut().zip(sums).for_each(|(x, s)| *x = s),
        }
        Ok(())
    }
}

pub fn on_three_ranks<R: Send>(work: impl Fn(Arc<dyn Team>) -> R + Sync) -> Vec<R> {
    let shared = Arc::new((Barrier::new(3), Mutex::new(vec![Vec::new(); 3])));
    let run = |rank| crate::on_threads(1, || work(Arc::new(Rank(rank, shared.clone()))));
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..3).map(|rank| scope.spawn(move || run(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn ranks_learn_one_process_s_atoms() {
    let mut signals: Matrix<f64> = random::gaussian(1001, 10, &mut random::stream(3, 0));
    (0..1001).for_each(|row| signals.row_mut(row)[9] = 0.0);
    // No signal uses the last five of these atoms, which must be replaced.
    let atom = |atom, at| if atom < 15 { signals.row(atom)[at] } else { f64::from(at == 9) };
    let given = Dictionary::new(Matrix::from_fn(20, 10, atom)).unwrap();
    let starts = [Start::Samples, Start::SingularVectors, Start::Given(given)];
    let mut replaced = [0; 2];
    for (start, method) in starts.iter().flat_map(|s| [(s, Method::Mod), (s, Method::Online)]) {
        let learners = [
            Learner::with_method(method, 20, Omp::nonzeros(2)),
            Learner::with_method(method, 20, ElasticNet::new(0.5).l2(0.01).tolerance(1e-12)),
        ];
        for learner in learners.map(|learner| learner.start(start.clone()).iterations(12)) {
            let alone = learner.fit(&signals).unwrap();
            let shared =
                on_three_ranks(|team| learner.clone().in_team(team).fit(&signals).unwrap());
            assert!(shared[0] == shared[1] && shared[0] == shared[2]);
            let mut gaps = shared[0].atoms().values().to_vec();
            linalg::add_scaled(&mut gaps, -1.0, alone.atoms().values());
            assert!(linalg::norm(&gaps) < 1e-7, "{learner:?}: {}", linalg::norm(&gaps));
            assert!((shared[0].history[11] / alone.history[11] - 1.0).abs() < 1e-9);
            assert_eq!((shared[0].replaced, shared[0].nonzeros), (alone.replaced, alone.nonzeros));
            replaced[usize::from(method == Method::Online)] += alone.replaced;
        }
    }
    assert!(replaced[0] > 0 && replaced[1] > 0, "{replaced:?}");
}

#[test]
fn ranks_stop_together_and_refuse_ksvd() {
    let signals: Matrix = random::gaussian(300, 10, &mut random::stream(3, 0));
    on_three_ranks(|team| {
        let stops = team.rank() == 1;
        let mut progress =
            |_: Update| if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let online = Online::new(20, Omp::nonzeros(2)).in_team(team.clone());
        assert!(matches!(online.fit_with(&signals, &mut progress), Err(Error::Cancelled)));
        let refusal = Ksvd::new(20, Omp::nonzeros(2)).in_team(team).fit(&signals).unwrap_err();
        assert!(refusal.to_string().contains("K-SVD"));
    });
}

#[test]
fn ranks_share_online_learning_with_missing_values_and_stop_alike_by_default() {
    let signals = crate::missing::holed(&crate::planted::problem::<f64>(0).1, 5);
    let learner = Online::new(12, Omp::nonzeros(1)).batch(1500).missing(true);
    let alone = learner.fit(&signals).unwrap();
    for shared in on_three_ranks(|team| learner.clone().in_team(team).fit(&signals).unwrap()) {
        assert_eq!((shared.stop, shared.history.len()), (alone.stop, alone.history.len()));
        let pairs = shared.atoms().values().iter().zip(alone.atoms().values());
        assert!(pairs.into_iter().all(|(a, b)| (a - b).abs() < 1e-7));
    }
}
