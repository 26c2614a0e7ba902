//! Task-driven dictionary learning, as a network of one coding layer.

use crate::Start;
use crate::constraint::Constraint;
use deepdict_classifiers::best_class;
use deepdict_coders::ElasticNet;
use deepdict_core::{
    Alone, Dictionary, Images, Progress, Real, Result, Shape, Silent, View, check,
};
use deepdict_network::{Architecture, Layer, Loss, Network, Recipe, Trainer};

/// Task-driven dictionary learning (Mairal, Bach and Ponce, 2012).
///
/// It learns unit atoms `D` together with a linear classifier, to minimise the classifier's loss
/// on the codes `argmin over a ≥ 0 of ½‖x − aD‖² + l1·Σa + l2‖a‖²`. The default penalties suit
/// signals of about unit length.
///
/// ```
/// use deepdict_learners::{ElasticNet, Matrix, Online, TaskDriven};
///
/// let signals = Matrix::<f32>::from_fn(200, 6, |i, j| if j == i % 6 { 1.0 } else { 0.0 });
/// let labels: Vec<u32> = (0..200).map(|i| i % 2).collect();
/// let unsupervised = Online::new(8, ElasticNet::new(0.1).nonnegative(true)).fit(&signals)?;
/// let model = TaskDriven::new(8, 0.1).start(&unsupervised.dictionary).fit(&signals, &labels)?;
/// assert_eq!(model.predict(&signals)?, labels);
/// # Ok::<(), deepdict_learners::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TaskDriven {
    layer: Layer,
    images: Option<Shape>,
    start: Start,
    recipe: Recipe,
    loss: Loss,
    seed: u64,
}

impl TaskDriven {
    /// Learns `atoms` atoms under this weight of `Σa`, with cross-entropy and the default recipe.
    pub fn new(atoms: usize, l1: f64) -> Self {
        let layer = Layer { l1, ..Layer::coding(atoms, 1) };
        let (start, recipe) = (Start::Samples, Recipe::default());
        Self { layer, images: None, start, recipe, loss: Loss::CrossEntropy, seed: 0 }
    }

    /// Sets the weight of `‖a‖²`, which must be above zero (default 0.05).
    pub fn l2(self, l2: f64) -> Self {
        Self { layer: Layer { l2, ..self.layer }, ..self }
    }

    /// Sets the first atoms: a [`Start`], or a `&Dictionary` from an unsupervised learner.
    pub fn start(self, start: impl Into<Start>) -> Self {
        Self { start: start.into(), ..self }
    }

    /// Sets the epochs, rate, batch and augmentation.
    pub fn recipe(self, recipe: Recipe) -> Self {
        Self { recipe, ..self }
    }

    /// Says that each signal is a square image, so that the recipe's augmentation can move it.
    pub fn images(self, side: usize, channels: usize) -> Self {
        let layer = Layer { window: side.into(), ..self.layer };
        Self { layer, images: Some(Shape::new(side, side, channels)), ..self }
    }

    /// Sets the classifier's loss.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// Seeds the starting atoms, the order of the signals and their augmentation.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Learns from signals × features, with one label from 0 for each row.
    pub fn fit<'a, T: Real>(
        &self,
        signals: impl Into<View<'a, T>>,
        labels: &[u32],
    ) -> Result<TaskDrivenModel<T>> {
        self.fit_with(signals, labels, &mut Silent)
    }

    /// Like [`Self::fit`], reporting each step and the running loss.
    pub fn fit_with<'a, T: Real>(
        &self,
        signals: impl Into<View<'a, T>>,
        labels: &[u32],
        progress: &mut dyn Progress,
    ) -> Result<TaskDrivenModel<T>> {
        let signals = signals.into();
        signals.validate("signals")?;
        let classes = check::labels(labels, signals.rows())?;
        let shape = self.images.unwrap_or(Shape::flat(signals.columns()));
        let source = Images::new(signals, shape)?;
        let architecture = Architecture::new(shape, vec![self.layer], classes);
        let mut network =
            Network::new(Architecture { loss: self.loss, ..architecture }, self.seed)?;
        let start = self.start.dictionary(
            &signals,
            self.layer.atoms,
            Constraint::UNIT,
            self.seed,
            &Alone,
        )?;
        network.set_atoms(0, &start)?;
        let mut trainer = Trainer::new(network, self.recipe, signals.rows(), self.seed)?;
        trainer.run(&source, labels, progress)?;
        let network = trainer.network().clone();
        let dictionary = Dictionary::new(network.atoms(0)?.cast())?;
        let coder = ElasticNet::new(self.layer.l1).l2(self.layer.l2).nonnegative(true);
        Ok(TaskDrivenModel { dictionary, coder, network })
    }
}

/// A fitted [`TaskDriven`].
#[derive(Clone, Debug)]
pub struct TaskDrivenModel<T = f32> {
    /// The learned atoms.
    pub dictionary: Dictionary<T>,
    /// The coder that they were learned for.
    pub coder: ElasticNet,
    /// The atoms, the batch norm of their codes, and the classifier.
    pub network: Network<T>,
}

impl<T: Real> TaskDrivenModel<T> {
    /// The class of each row of signals × features.
    pub fn predict<'a>(&self, signals: impl Into<View<'a, T>>) -> Result<Vec<u32>> {
        let outputs = self.network.predictor().outputs(signals)?;
        Ok(outputs.view().iter().map(|outputs| best_class(outputs) as u32).collect())
    }
}
