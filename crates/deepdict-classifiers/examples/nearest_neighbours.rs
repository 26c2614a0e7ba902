//! Classifies noisy copies of ten prototypes by their nearest neighbours.

use deepdict_classifiers::{Knn, Metric};
use deepdict_core::{Matrix, Result, linalg, random};

const CLASSES: usize = 10;

fn main() -> Result<()> {
    let mut generator = random::stream(0, 0);
    let prototypes: Matrix = random::gaussian(CLASSES, 50, &mut generator);
    let mut draw = |count| {
        let labels: Vec<usize> = (0..count).map(|row| row % CLASSES).collect();
        let mut rows = prototypes.view().select(&labels);
        let noise = random::gaussian(count, rows.columns(), &mut generator);
        linalg::add_scaled(rows.values_mut(), 2.0, noise.values());
        (rows, labels)
    };
    let ((train, labels), (queries, truth)) = (draw(20_000), draw(2_000));

    for (k, metric) in [(1, Metric::Euclidean), (15, Metric::Euclidean), (15, Metric::Cosine)] {
        let predicted = Knn::new(k).metric(metric).fit(&train, &labels)?.predict(&queries)?;
        let right = predicted.iter().zip(&truth).filter(|(a, b)| a == b).count();
        println!("k = {k}, {metric:?}: {right} of {} right", truth.len());
    }
    Ok(())
}
