use crate::training::{SAMPLES, SHAPE, growing, stripes};
use deepdict_core::{Error, Images, Result, Silent, Summands, Team, Update, linalg};
use deepdict_network::{Architecture, Layer, Network, Recipe, Threat, Trainer};
use std::ops::ControlFlow;
use std::sync::{Arc, Barrier, Mutex};

/// One of some threads that sum through shared memory.
#[derive(Debug)]
struct Thread {
    rank: usize,
    parts: Arc<(Vec<Mutex<Vec<f64>>>, Barrier)>,
}

impl Team for Thread {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.parts.0.len()
    }

    fn add_up(&self, values: Summands) -> Result<()> {
        let ((parts, barrier), mut wide) = (&*self.parts, Vec::new());
        let (values, narrow) = match values {
            Summands::F64(values) => (values, &mut [][..]),
            Summands::F32(values) => {
                wide.extend(values.iter().map(|&value| f64::from(value)));
                (&mut wide[..], values)
            }
        };
        *parts[self.rank].lock().unwrap() = values.to_vec();
        barrier.wait();
        values.fill(0.0);
        parts.iter().for_each(|part| linalg::add_scaled(values, 1.0, &part.lock().unwrap()));
        barrier.wait();
        narrow.iter_mut().zip(values).for_each(|(to, from)| *to = *from as f32);
        Ok(())
    }
}

/// What `work` gives on each of `size` ranks, which start from the same hardened trainer.
fn on_ranks<R: Send>(
    size: usize,
    batch_norm: bool,
    work: impl Fn(usize, Trainer<f64>, &Images, &[u32]) -> R + Sync,
) -> Vec<R> {
    let (pixels, labels) = stripes(1);
    let images = Images::new(&pixels, SHAPE).unwrap();
    let layers = vec![Layer { batch_norm, stride: 2.into(), ..Layer::coding(6, 3) }; 2];
    let architecture = Architecture { tolerance: 1e-10, ..Architecture::new(SHAPE, layers, 3) };
    let parts = Arc::new(((0..size).map(|_| Mutex::default()).collect(), Barrier::new(size)));
    let run = |rank| {
        let (network, recipe) =
            (Network::new(architecture.clone(), 0).unwrap(), Recipe { epochs: 2, ..growing() });
        let trainer = Trainer::new(network, recipe, SAMPLES, 0).unwrap();
        let trainer = trainer.against(Threat { radius: 1.0, gains: vec![1.0] }).unwrap();
        let team = Arc::new(Thread { rank, parts: Arc::clone(&parts) });
        work(rank, trainer.in_team(team).unwrap(), &images, &labels)
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..size).map(|rank| scope.spawn(move || run(rank))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn without_batch_norm_any_team_trains_what_one_process_does() {
    let trained = |size| {
        on_ranks(size, false, |_, mut trainer, images, labels| {
            trainer.run(images, labels, &mut Silent).unwrap();
            [trainer.network().values(), &trainer.state().moments, &[trainer.loss()]].concat()
        })
    };
    let alone = trained(1).remove(0);
    for mut values in trained(3) {
        linalg::add_scaled(&mut values, -1.0, &alone);
        assert!(linalg::norm(&values) < 1e-6);
    }
}

#[test]
fn a_cancellation_on_one_rank_stops_all_with_the_same_network() {
    let stopped = on_ranks(2, true, |rank, mut trainer, images, labels| {
        let mut stop = |update: Update| match (rank, update.done) {
            (1, 3) => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        assert!(matches!(trainer.run(images, labels, &mut stop), Err(Error::Cancelled)));
        (trainer.steps_done(), trainer.network().values().to_vec())
    });
    assert!(stopped[0] == stopped[1] && stopped[0].0 == 3);
}
