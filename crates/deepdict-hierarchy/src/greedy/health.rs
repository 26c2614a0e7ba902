//! A greedy hierarchy's side of [`Model::health`](crate::Model::health).

use super::stage::Stage;
use super::{Greedy, summarise};
use crate::Result;
use crate::chunks::in_chunks;
use crate::health::{self, Signals, Tally};
use deepdict_core::{Progress, Source};

impl Greedy {
    pub(crate) fn tally(
        &self,
        source: &dyn Source,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Tally<'_>>> {
        let (mut stages, mut tallies, mut values) = (Vec::new(), Vec::new(), self.input.size());
        for (index, fitted) in self.layers.iter().enumerate() {
            stages.push(Stage::new(fitted, self.tolerance).map_err(|error| error.in_layer(index))?);
            let (input, layer) = (fitted.plan.input, fitted.plan.layer);
            let centred = layer.centre && layer.window.is_some();
            let signals = Signals { input, window: layer.window, centred, mean: &fitted.mean };
            tallies.push(Tally::new(fitted.dictionary.atoms(), Some((signals, layer.l2))));
            values += fitted.plan.codes.size();
        }
        in_chunks(source, health::chunk(values), "measuring", progress, &mut |samples| {
            let mut inputs = samples.cast();
            for (index, (stage, tally)) in stages.iter().zip(&mut tallies).enumerate() {
                let codes = stage.codes(inputs.view()).map_err(|error| error.in_layer(index))?;
                tally.add(inputs.view(), codes.view())?;
                inputs = summarise::summarise(&self.layers[index], codes);
            }
            Ok(())
        })?;
        Ok(tallies)
    }
}
