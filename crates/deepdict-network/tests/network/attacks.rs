use crate::training::{SHAPE, finish, recipe, stripes, trainer};
use deepdict_classifiers::best_class;
use deepdict_core::{Images, Matrix, Result, Shape, Silent, View, linalg, random};
use deepdict_network::attack::{DeepFool, Search, Universal, mean_norm, random_vector};
use deepdict_network::{Cpu, Differentiable, Kind, Network, Probe, Recipe, Threat};

struct Linear(Matrix<f64>);

impl Differentiable<f64> for Linear {
    fn outputs(&mut self, samples: View<f64>) -> Result<Matrix<f64>> {
        Ok(linalg::product(samples, self.0.view().t()))
    }

    fn gradient(&mut self, weights: View<f64>) -> Result<Matrix<f64>> {
        Ok(linalg::product(weights, &self.0))
    }
}

#[test]
fn deepfool_finds_the_distance_to_a_linear_classifiers_nearest_boundary() {
    let mut generator = random::stream(0, 0);
    let [weights, samples] = [5, 70].map(|rows| random::gaussian(rows, 8, &mut generator));
    let fooled = DeepFool::default().attack(&mut Linear(weights.clone()), samples.view()).unwrap();
    assert_eq!(fooled.changed, [true; 70]);
    for (sample, found) in samples.view().iter().zip(fooled.perturbations.view().iter()) {
        let outputs = Vec::from_iter(weights.view().iter().map(|row| linalg::dot(row, sample)));
        let own = best_class(&outputs);
        let distances = (0..5).filter(|&rival| rival != own).map(|rival| {
            let mut normal = weights.row(own).to_vec();
            linalg::add_scaled(&mut normal, -1.0, weights.row(rival));
            (outputs[own] - outputs[rival]) / linalg::norm(&normal)
        });
        assert!((linalg::norm(found) - 1.02 * distances.fold(f64::MAX, f64::min)).abs() < 1e-9);
    }
}

#[test]
fn deepfool_admits_that_a_constant_classifier_cannot_be_fooled() {
    let samples = random::gaussian(3, 8, &mut random::stream(0, 0));
    let fooled =
        DeepFool::default().attack(&mut Linear(Matrix::zeros(4, 8)), samples.view()).unwrap();
    assert_eq!((fooled.changed, fooled.perturbations), (vec![false; 3], Matrix::zeros(3, 8)));
}

/// The share of unseen stripes whose class a perturbation changes.
fn fooling_rate(network: &Network, perturbation: &[f32]) -> f64 {
    let (clean, mut predictor) = (stripes(2).0, network.predictor());
    let moved =
        Matrix::from_fn(clean.rows(), clean.columns(), |i, j| clean.row(i)[j] + perturbation[j]);
    let [before, after] = [clean, moved].map(|images| predictor.outputs(&images).unwrap());
    let pairs = before.view().iter().zip(after.view().iter());
    pairs.filter(|(a, b)| best_class(a) != best_class(b)).count() as f64 / before.rows() as f64
}

#[test]
fn a_universal_perturbation_beats_a_random_one_and_hardening_blunts_it() {
    let pixels = stripes(1).0;
    let images = Images::new(&pixels, SHAPE).unwrap();
    let radius = 0.6 * mean_norm(&images).unwrap();
    let attack = |network: &Network| {
        let universal = Universal { steps: 60, batch: 32, ..Universal::new(radius) };
        let found =
            universal.fit(&mut Probe::new(&Cpu, network).unwrap(), &images, &mut Silent).unwrap();
        assert!(linalg::norm(&found) <= radius * (1.0 + 1e-6));
        fooling_rate(network, &found)
    };
    let start = || trainer(Kind::Coding, Recipe { epochs: 30, ..recipe() });
    let plain = finish(start()).unwrap();
    let random = fooling_rate(&plain, &random_vector(SHAPE.size(), radius, 0));
    let before = attack(&plain);
    let hardened = finish(start().against(Threat { radius, gains: vec![1.0] }).unwrap()).unwrap();
    let after = attack(&hardened);
    assert!(before > random + 0.3 && after < before / 2.0, "{random}, {before}, {after}");
}

#[test]
fn both_searches_push_along_the_normal_of_a_linear_boundary() {
    // Every sample lies from 1 to 2 above the boundary, whose unit normal is (0.6, 0, 0.8).
    let mut model = Linear(Matrix::from_rows(&[[3.0, 0.0, 4.0], [0.0; 3]]).unwrap());
    let along = |sample: usize| 1.0 + sample as f32 / 20.0;
    let samples = Matrix::from_fn(21, 3, |sample, at| {
        [0.6 * along(sample), sample as f32, 0.8 * along(sample)][at]
    });
    let source = Images::new(&samples, Shape::flat(3)).unwrap();
    for search in [Search::Ascent, Search::DeepFool(DeepFool::default())] {
        let universal = Universal { search, steps: 20, batch: 4, ..Universal::new(1.5) };
        let mut found = universal.fit(&mut model, &source, &mut Silent).unwrap();
        linalg::add_scaled(&mut found, 1.5, &[0.6, 0.0, 0.8]);
        assert!(linalg::norm(&found) < 1e-9, "{search:?}");
    }
}
