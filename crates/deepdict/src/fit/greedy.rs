//! A greedy run, which has no steps to watch or to save.

use super::{Fit, Fitted, HeldOut, Unconcluded, check_learned, labelled, reading_of};
use crate::support::timed;
use crate::{Dataset, History, Progress, Result, Source};
use deepdict_hierarchy::{Fingerprint, stratified_split, train, train_unlabelled};

impl Fit<'_> {
    pub(super) fn greedy(&self, data: &Dataset, progress: &mut dyn Progress) -> Result<Fitted> {
        let labelled = data.labels().map(|_| labelled(data)).transpose()?;
        let (model, seconds) = timed(|| match labelled {
            Some(labelled) => train(self.config, labelled, self.seed, progress),
            None => train_unlabelled(self.config, data, self.seed, progress),
        });
        let mut model = model?;
        check_learned(&model, data)?;
        model.reading = reading_of(data);
        model.trained_on = labelled.map(Fingerprint::of).transpose()?;
        let mut held = None;
        if let Some(labels) = data.labels() {
            let [_, samples] =
                stratified_split(labels.indices(), self.config.validation, self.seed);
            held = HeldOut::of(data, labels, samples)?;
        }
        let (model, held_out) = self
            .conclude(model, held.as_ref(), None, progress)
            .map_err(|(Unconcluded::NotSaved(error) | Unconcluded::NotScored(error))| error)?;
        Ok(Fitted {
            model,
            held_out,
            history: History { measurements: Vec::new(), seconds },
            seconds,
            samples_seen: data.count() - held.map_or(0, |held| held.samples.count()),
            steps: None,
        })
    }
}
