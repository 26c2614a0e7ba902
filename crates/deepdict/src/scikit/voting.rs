//! scikit-learn's `KNeighborsClassifier.predict_proba`.

use crate::classifiers::Neighbours;
use crate::{Matrix, Result};
use deepdict_core::check;

deepdict_core::choice! {
    /// What a neighbour's vote counts.
    pub enum Weights("weights") {
        /// All count alike.
        Uniform = "uniform",
        /// The inverse of its distance. Neighbours at no distance outvote all others.
        Distance = "distance",
    }
}

/// Queries × classes shares of the neighbours' votes, given each training row's class.
///
/// Each row has one largest share. As in [`Knn`](crate::Knn), a tie goes to the class with the
/// nearest member, which gets one rounding more.
pub fn shares(found: &Neighbours, labels: &[u32], weights: Weights) -> Result<Matrix<f64>> {
    let classes = labels.iter().max().map_or(0, |&last| last as usize + 1);
    let mut all = Matrix::<f64>::try_zeros("the probabilities", found.queries(), classes)?;
    for query in 0..found.queries() {
        let (rows, distances, shares) =
            (found.rows(query), found.distances(query), all.row_mut(query));
        let last = rows.iter().copied().max().unwrap_or(0);
        check::that(last < labels.len(), "a neighbour", last, "a row with a label")?;
        let mut total = 0.0;
        for (&row, &distance) in rows.iter().zip(distances) {
            let is_whole = weights == Weights::Uniform || distance == distances[0];
            let vote = if is_whole { 1.0 } else { distances[0] / distance };
            shares[labels[row] as usize] += vote;
            total += vote;
        }
        shares.iter_mut().for_each(|share| *share /= total);
        let most = shares.iter().copied().fold(0.0, f64::max);
        let voted = rows.iter().map(|&row| labels[row] as usize);
        let leaders: Vec<usize> = voted.filter(|&class| shares[class] == most).collect();
        if leaders.iter().any(|&class| class != leaders[0]) {
            shares[leaders[0]] = most.next_up();
        }
    }
    Ok(all)
}
