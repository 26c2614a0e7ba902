//! Starting a supervised run from a stored model.

use crate::error::about;
use crate::labelled::little_endian;
use crate::{Config, Error, Greedy, Model, Result};
use deepdict_core::{Shape, check};
use deepdict_network::Network;
use sha2::{Digest, Sha256};
use std::path::Path;

impl Config {
    /// Refuses a `start_from` model that cannot start this config on samples of this shape.
    pub fn check_start(&self, input: Shape, classes: &[String]) -> Result<()> {
        let Some(path) = &self.start_from else { return Ok(()) };
        let mut network = Network::new(self.architecture(input, classes.len())?, 0)?;
        start_from(path, &mut network, classes).map(drop)
    }
}

/// Copies the first layers of the model at `path`, and gives a digest of the result.
pub(crate) fn start_from(path: &Path, network: &mut Network, classes: &[String]) -> Result<String> {
    let model = Model::load(path)?;
    about(path, || {
        match model.greedy() {
            Some(greedy) => copy_greedy(greedy, network)?,
            None => copy_supervised(model.network()?, network, model.classes() == classes)?,
        }
        Ok(hex::encode(Sha256::digest(little_endian(network.values()))))
    })
}

fn copy_greedy(greedy: &Greedy, network: &mut Network) -> Result<()> {
    let layers = Vec::from_iter(greedy.starting_atoms().take(network.architecture().layers.len()));
    if layers.is_empty() {
        return Err(Error::Missing(
            "start_from needs a supervised model, or a greedy one whose first layer codes \
             non-negatively",
        ));
    }
    for (index, (dictionary, atom)) in layers.into_iter().enumerate() {
        let (window, wanted) = (network.architecture().layers[index].window, atom.sides());
        let as_stored = format_args!("{wanted}, as in the layer that starts it");
        check::that(window == wanted, "window", window, as_stored)
            .and_then(|()| network.set_atoms(index, dictionary))
            .map_err(|error| error.in_layer(index))?;
    }
    Ok(())
}

/// The classifier comes along only where its inputs and its outputs mean what they did.
fn copy_supervised(old: &Network, new: &mut Network, same_classes: bool) -> Result<()> {
    let [old_depth, new_depth] = [old, &*new].map(|network| network.architecture().layers.len());
    for index in 0..old_depth.min(new_depth) {
        new.copy_layer(index, old).map_err(|error| error.in_layer(index))?;
    }
    let [from, to] = [old, &*new].map(|network| network.plan().clone());
    let same_pooling = old.architecture().pooling == new.architecture().pooling;
    if same_classes && same_pooling && old_depth == new_depth && from.head == to.head {
        new.values_mut()[to.classifier].copy_from_slice(&old.values()[from.classifier]);
    }
    Ok(())
}
