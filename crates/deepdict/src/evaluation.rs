//! Measuring a model on labelled data, whose classes are matched to its own by name.

use crate::error::require;
use crate::support::labels_of;
use crate::{Dataset, Labels, Model, Progress, Result, Source};
use deepdict_hierarchy::{self as hierarchy, Labelled};
use std::collections::BTreeMap;

/// With two classes in this ratio, always naming the larger is already 60% right.
const UNEVEN_RATIO: f64 = 1.5;

/// Whether classes of these sizes differ enough that accuracy alone can mislead.
pub fn is_uneven(sizes: impl IntoIterator<Item = usize>) -> bool {
    let present = sizes.into_iter().filter(|&size| size > 0);
    let (least, most) =
        present.fold((usize::MAX, 0), |(least, most), size| (least.min(size), most.max(size)));
    most as f64 >= UNEVEN_RATIO * least as f64
}

/// How a model did on labelled samples.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The model's classes, then those of the data that it lacks.
    pub classes: Vec<ClassScore>,
    /// How many of `classes` are the model's. Samples of the others count as wrong.
    pub known_classes: usize,
    /// The samples of each true and predicted class, as places in `classes`, if there are any.
    pub confusions: BTreeMap<[usize; 2], usize>,
    /// Whether the samples are the very data that the model was trained on, so that the figures
    /// overstate how it will do on new data.
    pub on_training_data: bool,
}

/// How a model did on one class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassScore {
    /// The class's name.
    pub name: String,
    /// Samples that have it.
    pub samples: usize,
    /// Samples that were given it.
    pub predicted: usize,
    /// Samples that have it and were given it.
    pub correct: usize,
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl ClassScore {
    /// The share of its predictions that were right, if there were any.
    pub fn precision(&self) -> Option<f64> {
        share(self.correct, self.predicted)
    }

    /// The share of its samples that were found, if there were any.
    pub fn recall(&self) -> Option<f64> {
        share(self.correct, self.samples)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> Option<f64> {
        share(2 * self.correct, self.samples + self.predicted)
    }
}

impl Evaluation {
    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.classes.iter().map(|class| class.samples).sum()
    }

    /// The samples that were classified rightly.
    pub fn correct(&self) -> usize {
        self.classes.iter().map(|class| class.correct).sum()
    }

    /// The share of samples that were classified rightly.
    pub fn accuracy(&self) -> f64 {
        self.correct() as f64 / self.samples() as f64
    }

    /// The mean recall of the classes that have samples.
    pub fn balanced_accuracy(&self) -> f64 {
        let recalls = || self.classes.iter().filter_map(ClassScore::recall);
        recalls().sum::<f64>() / recalls().count() as f64
    }

    /// Whether the classes that have samples [differ much](is_uneven) in size.
    pub fn is_uneven(&self) -> bool {
        is_uneven(self.classes.iter().map(|class| class.samples))
    }

    /// The samples of class `truth` that were given class `found`.
    pub fn confusion(&self, truth: usize, found: usize) -> usize {
        self.confusions.get(&[truth, found]).copied().unwrap_or(0)
    }

    /// `labels` must start with the model's classes.
    pub(crate) fn of(
        model: &hierarchy::Model,
        source: &dyn Source,
        labels: &Labels,
        progress: &mut dyn Progress,
    ) -> Result<Self> {
        let (mut confusions, mut truths) = (BTreeMap::new(), labels.indices().iter());
        model.predict_into(source, progress, &mut |found| {
            let pair = truths.next().map(|&truth| [truth as usize, found.class as usize]);
            pair.into_iter().for_each(|pair| *confusions.entry(pair).or_default() += 1);
            Ok(())
        })?;
        let unscored =
            |name: &String| ClassScore { name: name.clone(), samples: 0, predicted: 0, correct: 0 };
        let mut classes: Vec<_> = labels.classes().iter().map(unscored).collect();
        for (&[truth, found], &count) in &confusions {
            classes[truth].samples += count;
            classes[found].predicted += count;
            classes[truth].correct += if truth == found { count } else { 0 };
        }
        let known_classes = model.classes().len();
        Ok(Self { classes, known_classes, confusions, on_training_data: false })
    }
}

impl Model {
    /// Classifies labelled data, and compares the classes' names.
    pub fn evaluate(&self, data: &Dataset, progress: &mut dyn Progress) -> Result<Evaluation> {
        let data = self.conform(data)?;
        let labels = self.labels_in(&data)?;
        let evaluation = Evaluation::of(&self.hierarchy, &*data, &labels, progress)?;
        let data = Labelled { source: &*data, labels: labels.indices(), classes: labels.classes() };
        let known = self.hierarchy.trained_on.as_ref().map(|known| known.is_of(data));
        Ok(Evaluation { on_training_data: known.transpose()?.unwrap_or(false), ..evaluation })
    }

    /// The data's labels, numbered as this model's classes are.
    pub(crate) fn labels_in(&self, data: &Dataset) -> Result<Labels> {
        self.hierarchy.check_classifier()?;
        matched(labels_of(data)?, self.classes())
    }
}

/// Labels as places in `known`. Having no class in common is a mistake, and not a score of 0.
pub(crate) fn matched(labels: &Labels, known: &[String]) -> Result<Labels> {
    let labels = labels.matched_to(known);
    let is_known = |&label: &u32| (label as usize) < known.len();
    if let Some((&first, example)) = labels.indices().first().zip(known.first()) {
        require!(
            labels.indices().iter().any(is_known),
            "the data has classes such as {:?}, but the model's are such as {example:?}",
            labels.classes()[first as usize]
        );
    }
    Ok(labels)
}
