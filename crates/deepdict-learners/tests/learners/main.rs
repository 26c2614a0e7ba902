//! Tests of the learners, in one binary.

mod constrained;
mod denoise;
mod incremental;
mod inpaint;
mod large;
mod missing;
mod planted;
mod properties;
mod resuming;
mod scale;
mod steps;
mod stopping;
mod supervised;

use deepdict_learners::Method;

const METHODS: [Method; 4] = [Method::Mod, Method::Ksvd, Method::ExactKsvd, Method::Online];

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
