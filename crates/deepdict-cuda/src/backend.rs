//! The GPU's side of [`Backend`].

use crate::buffers::{BatchBuffers, NetworkBuffers, STATUS_WORDS, WARP_WORDS};
use crate::gpu::{Doing, Gpu};
use crate::graph::Graph;
use crate::launch::Queue;
use crate::memory::Memory;
use crate::operations::{Resident, pool};
use crate::precision::needs_precise_products;
use crate::stream::Stream;
use deepdict_core::{Matrix, Result, View, check};
use deepdict_network::Network;
use deepdict_network::backend::{
    Backend, Batch, Outcome, Purpose, Reading, Routine, Taps, Warp, unconverged,
};
use std::collections::HashMap;
use std::sync::Arc;

/// An attack's batches shrink as it goes, and each size has its own graphs.
const MOST_GRAPHS: usize = 64;

#[derive(Debug)]
pub struct CudaBackend {
    /// By routine, samples and whether there is a reconstruction term. They go before the memory.
    graphs: HashMap<(&'static str, usize, bool), Graph>,
    resident: Resident,
    moments: Vec<f32>,
    gpu: Arc<Gpu>,
    stream: Stream,
    _network_memory: Memory,
    batch_memory: Option<Memory>,
}

/// The kernels' `ImageWarp`.
fn warp_words(Warp { shift, matrix, hole }: &Warp) -> [u32; WARP_WORDS] {
    let [[a, b], [c, d], [e, f]] =
        [shift, &matrix[0], &matrix[1]].map(|pair| pair.map(|x| (x as f32).to_bits()));
    let [top, left, bottom, right] =
        [hole[0].start, hole[1].start, hole[0].end, hole[1].end].map(|x| x as u32);
    [a, b, c, d, e, f, top, left, bottom, right]
}

impl CudaBackend {
    pub fn new(gpu: &Arc<Gpu>, network: Network, purpose: Purpose) -> Result<Self> {
        let mut stream = Stream::new(gpu, needs_precise_products(network.architecture()))?;
        let multiprocessors = gpu.multiprocessors;
        let (memory, buffers) =
            Memory::build(&stream.raw, ["the network", "use fewer atoms"], |memory| {
                NetworkBuffers::new(memory, &network, purpose, multiprocessors)
            })?;
        for (plan, layer) in network.plan().layers.iter().zip(&buffers.layers) {
            let taps = plan.taps();
            stream.upload(layer.forward.table.entries, taps.table())?;
            stream.upload(layer.backward.table.entries, taps.transposed().table())?;
        }
        let moments = vec![0.0; buffers.moments.words];
        stream.upload(buffers.identity.entries, Taps::identity().table())?;
        stream.upload(buffers.status, &[0u32; STATUS_WORDS])?;
        stream.upload(buffers.values, network.values())?;
        stream.upload(buffers.moments, &moments)?;
        let batch = BatchBuffers::default();
        Ok(Self {
            graphs: HashMap::new(),
            resident: Resident {
                network,
                purpose,
                multiprocessors,
                buffers,
                batch,
                samples: 0,
                reconstructing: false,
            },
            moments,
            gpu: gpu.clone(),
            stream,
            _network_memory: memory,
            batch_memory: None,
        })
    }

    fn make_room(&mut self, samples: usize) -> Result<()> {
        let resident = &mut self.resident;
        if samples <= resident.batch.capacity {
            return Ok(());
        }
        self.stream.flush()?;
        self.graphs.clear();
        (resident.batch, resident.samples, self.batch_memory) = (BatchBuffers::default(), 0, None);
        let purpose = format!("a batch of {samples}");
        let (memory, batch) =
            Memory::build(&self.stream.raw, [&purpose, "use a smaller batch"], |memory| {
                BatchBuffers::new(memory, &resident.network, &resident.buffers.layers, samples)
            })?;
        (resident.batch, self.batch_memory) = (batch, Some(memory));
        Ok(())
    }

    fn check_loaded(&self) -> Result<()> {
        check::that(self.resident.samples > 0, "the batch", "missing", "loaded first")
    }

    /// Queues an operation on the loaded batch.
    fn on_batch(&mut self, operation: impl FnOnce(&Resident, &mut Queue)) -> Result<()> {
        self.check_loaded()?;
        operation(&self.resident, &mut self.stream.queue);
        Ok(())
    }

    /// Queues an operation that needs the buffers of training.
    fn in_training(&mut self, operation: impl FnOnce(&Resident, &mut Queue)) -> Result<()> {
        check::that(self.resident.training(), "the backend's purpose", "evaluation", "training")?;
        self.on_batch(operation)
    }
}

impl Backend<f32> for CudaBackend {
    fn open(&self, network: Network) -> Result<Box<dyn Backend<f32>>> {
        Ok(Box::new(Self::new(&self.gpu, network, self.resident.purpose)?))
    }

    fn network(&self) -> &Network {
        &self.resident.network
    }

    fn moments(&self) -> &[f32] {
        &self.moments
    }

    fn fetch(&mut self) -> Result<()> {
        let Resident { network, buffers, .. } = &mut self.resident;
        self.stream.download(buffers.values, network.values_mut())?;
        self.stream.download(buffers.moments, &mut self.moments)
    }

    fn store(&mut self, values: &[f32], moments: &[f32]) -> Result<()> {
        let Resident { network, buffers, .. } = &mut self.resident;
        network.values_mut().copy_from_slice(values);
        self.moments.copy_from_slice(moments);
        self.stream.upload(buffers.values, values)?;
        self.stream.upload(buffers.moments, moments)
    }

    fn load(&mut self, batch: Batch<f32>) -> Result<()> {
        let Batch { samples, warps, offsets, labels, class_weights, step } = batch;
        self.make_room(samples.rows())?;
        (self.resident.samples, self.resident.reconstructing) =
            (samples.rows(), step.reconstruction != 0.0);
        let (resident, stream) = (&self.resident, &mut self.stream);
        let offsets = offsets.map_or(&[][..], View::values);
        let offsets = &offsets[..offsets.len().min(samples.values().len())];
        stream.upload(resident.batch.rows, samples.values())?;
        stream.upload(resident.batch.warps, &Vec::from_iter(warps.iter().map(warp_words)))?;
        stream.upload(resident.batch.offsets, offsets)?;
        stream.upload(resident.batch.labels, labels)?;
        let weight = |&label: &u32| class_weights.get(label as usize).map_or(1.0, |&it| it as f32);
        stream.upload(resident.batch.loss_weights, &Vec::from_iter(labels.iter().map(weight)))?;
        stream.upload(resident.buffers.step, resident.step_words(step).as_slice())?;
        resident.load_samples(&mut stream.queue, warps.len(), offsets.len() / samples.columns());
        Ok(())
    }

    fn load_slopes(&mut self, slopes: View<f32>) -> Result<()> {
        self.stream.upload(self.resident.batch.output_slopes, slopes.values())
    }

    fn replay(&mut self, name: &'static str, routine: Routine<f32>) -> Result<()> {
        self.stream.flush()?;
        let key = (name, self.resident.samples, self.resident.reconstructing);
        let mut graph = match self.graphs.remove(&key) {
            Some(graph) => graph,
            None => {
                routine(self).inspect_err(|_| _ = self.stream.queue.take())?;
                self.stream.record()?
            }
        };
        graph.launch().doing("launching a graph")?;
        if self.graphs.len() == MOST_GRAPHS {
            self.graphs.clear();
        }
        self.graphs.insert(key, graph);
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        self.resident.prepare(&mut self.stream.queue);
        Ok(())
    }

    fn encode(&mut self, layer: usize) -> Result<()> {
        self.on_batch(|resident, queue| resident.encode(queue, layer))
    }

    fn normalise(&mut self, layer: usize) -> Result<()> {
        self.on_batch(|resident, queue| resident.normalise(queue, layer))
    }

    fn classify(&mut self) -> Result<()> {
        self.on_batch(Resident::classify)
    }

    fn classify_backward(&mut self) -> Result<()> {
        self.on_batch(Resident::classify_backward)
    }

    fn adjoint(&mut self, layer: usize) -> Result<()> {
        self.on_batch(|resident, queue| resident.adjoint(queue, layer))
    }

    fn propagate(&mut self, layer: usize) -> Result<()> {
        self.on_batch(|resident, queue| resident.propagate(queue, layer))
    }

    fn sum_products(&mut self, layer: usize, propagating: bool) -> Result<()> {
        if propagating {
            self.propagate(layer)?;
        }
        self.in_training(|resident, queue| resident.sum_products(queue, layer))
    }

    fn finish_gradient(&mut self) -> Result<()> {
        self.in_training(Resident::finish_gradient)
    }

    fn descend(&mut self) -> Result<()> {
        self.in_training(Resident::descend)
    }

    fn edit_gradient(&mut self, edit: &mut dyn FnMut(&mut [f32]) -> Result<()>) -> Result<()> {
        let buffer = self.resident.buffers.gradient;
        let mut gradient = vec![0.0; buffer.words];
        self.stream.download(buffer, &mut gradient)?;
        edit(&mut gradient)?;
        self.stream.upload(buffer, &gradient)
    }

    fn finish(&mut self) -> Result<Outcome> {
        let mut status = [0u32; STATUS_WORDS];
        self.stream.download(self.resident.buffers.status, &mut status)?;
        self.stream.upload(self.resident.buffers.status, &[0u32; STATUS_WORDS])?;
        let [loss, overflowed, failed_layer] = status;
        match failed_layer.checked_sub(1) {
            Some(layer) => Err(unconverged().in_layer(layer as usize)),
            None => Ok(Outcome { loss: f32::from_bits(loss).into(), overflowed: overflowed != 0 }),
        }
    }

    fn read(&mut self, what: Reading) -> Result<Matrix> {
        self.check_loaded()?;
        let (resident, head) = (&self.resident, self.resident.network.plan().head);
        let mut unpadded = |tensor| {
            pool(&mut self.stream.queue, resident.batch.rows, tensor, 1);
            (resident.batch.rows, tensor.shape.size())
        };
        let (buffer, columns) = match what {
            Reading::Input(layer) => unpadded(resident.input(layer)),
            Reading::Codes(layer) => unpadded(resident.codes(layer)),
            Reading::InputGradient => unpadded(resident.slopes(0)),
            Reading::Features => (resident.batch.features, head.features),
            Reading::Outputs => (resident.batch.outputs, head.classes),
        };
        let mut rows = Matrix::zeros(resident.samples, columns);
        self.stream.download(buffer, rows.values_mut())?;
        Ok(rows)
    }
}
