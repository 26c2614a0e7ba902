//! Labels for a file of queries, from their nearest rows in another.

use crate::support::timed;
use crate::{Account, Error, Files, Knn, Labels, Part, Progress, Real, Result};
use deepdict_data::{LabelUse, Recipe, Rows};

/// What [`classify`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Classified {
    /// The class of each query.
    pub labels: Labels,
    /// What was read as training data.
    pub train: Account,
    /// What was read as queries.
    pub queries: Account,
    /// Spent searching.
    pub seconds: f64,
}

/// Classifies `queries` by their exact nearest neighbours in `train`, which has the labels.
///
/// The queries' columns are found by the names of the training columns.
pub fn classify(
    knn: Knn,
    queries: &Files,
    train: &Files,
    progress: &mut dyn Progress,
) -> Result<Classified> {
    let train = train.rows(Part::Train, LabelUse::Required, Recipe::default(), false, progress)?;
    let recipe = train.recipe().clone();
    let queries = queries.rows(Part::Test, LabelUse::Ignored, recipe, false, progress)?;
    queries.check_width(&train)?;
    let known = train.labels().cloned().ok_or(Error::Refused("the data has no labels".into()))?;
    let accounts = (train.account(), queries.account());
    let run = if queries.is_double() || train.is_double() { vote::<f64> } else { vote::<f32> };
    let (classes, seconds) = run(knn, [queries, train], known.indices(), progress)?;
    let (labels, (train, queries)) = (Labels::new(classes, known.classes().to_vec())?, accounts);
    Ok(Classified { labels, train, queries, seconds })
}

fn vote<T: Real>(
    knn: Knn,
    [queries, train]: [Rows; 2],
    labels: &[u32],
    progress: &mut dyn Progress,
) -> Result<(Vec<u32>, f64)> {
    let (queries, train) = (queries.load::<T>()?, train.load()?);
    let (classes, seconds) = timed(|| knn.fit(&train, labels)?.predict_with(&queries, progress));
    Ok((classes?, seconds))
}
