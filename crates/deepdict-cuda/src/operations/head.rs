//! Pooling, the classifier and the loss.

use super::products::{Factor, Update, product};
use super::{Resident, pool};
use crate::kernels::{CLASSIFY, DIFFERENTIATE_LOSS, START_HEAD_GRADIENT, TOTAL_LOSS, UNPOOL};
use crate::launch::{Queue, launch, threads, warps};
use crate::memory::Buffer;
use deepdict_network::Pooling;

impl Resident {
    /// Sites in each of the classifier's means.
    fn pooled(&self) -> usize {
        match self.network.architecture().pooling {
            Pooling::Average => self.input_shape(self.depth()).positions(),
            Pooling::Flatten => 1,
        }
    }

    fn head_part(&self, all: Buffer) -> Buffer {
        all.part(self.network.plan().classifier.clone())
    }

    pub fn classify(&self, queue: &mut Queue) {
        let (head, batch) = (self.network.plan().head, &self.batch);
        pool(queue, batch.features, self.input(self.depth()), self.pooled());
        let size = self.samples * head.classes;
        launch!(queue, CLASSIFY, warps(size);
            batch.outputs, size, batch.features,
            self.head_part(self.buffers.values), head.classes, head.features);
    }

    pub fn classify_backward(&self, queue: &mut Queue) {
        let (head, buffers, batch) = (self.network.plan().head, &self.buffers, &self.batch);
        let parameters = self.head_part(buffers.values);
        let slopes = Factor::new(batch.output_slopes, self.samples, head.classes);
        if self.training() {
            launch!(queue, DIFFERENTIATE_LOSS, warps(self.samples);
                batch.output_slopes, batch.losses, batch.outputs,
                batch.labels, batch.loss_weights, self.samples, head.classes, head.loss as usize);
            launch!(queue, TOTAL_LOSS, 1;
                buffers.status, batch.losses, self.samples,
                parameters, head.weights(), buffers.step);
            let gradient = self.head_part(buffers.gradient);
            launch!(queue, START_HEAD_GRADIENT, threads(gradient.words);
                gradient, parameters, head.weights(), head.classes,
                batch.output_slopes, self.samples, buffers.step);
            let features = Factor::new(batch.features, self.samples, head.features);
            product(queue, gradient, Update::Add, slopes.t(), features);
        }
        let weights = Factor::new(parameters, head.classes, head.features);
        product(queue, batch.feature_slopes, Update::Replace, slopes, weights);
        let last = self.slopes(self.depth());
        launch!(queue, UNPOOL, threads(last.size());
            last.buffer, last.size(), last.stride,
            batch.feature_slopes, last.shape.channels, self.pooled());
    }
}
