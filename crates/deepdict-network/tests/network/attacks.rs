use crate::training::{SHAPE, finish, recipe, stripes, trainer};
use deepdict_classifiers::best_class;
use deepdict_core::{Images, Matrix, Result, Silent, View, linalg, random};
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
fn universal_perturbations_beat_a_random_one_and_hardening_blunts_them() {
    let pixels = stripes(1).0;
    let images = Images::new(&pixels, SHAPE).unwrap();
    let radius = 0.6 * mean_norm(&images).unwrap();
    let attack = |network: &Network, search, steps| {
        let universal = Universal { search, steps, batch: 32, ..Universal::new(radius) };
        let found =
            universal.fit(&mut Probe::new(&Cpu, network).unwrap(), &images, &mut Silent).unwrap();
        assert!(linalg::norm(&found) <= radius * (1.0 + 1e-6));
        fooling_rate(network, &found)
    };
    let start = || trainer(Kind::Coding, Recipe { epochs: 30, ..recipe() });
    let plain = finish(start()).unwrap();
    let random = fooling_rate(&plain, &random_vector(SHAPE.size(), radius, 0));
    let ascent = attack(&plain, Search::Ascent, 60);
    let deepfool = attack(&plain, Search::DeepFool(DeepFool::default()), 10);
    let hardened = finish(start().against(Threat { radius, gains: vec![1.0] }).unwrap()).unwrap();
    let after = attack(&hardened, Search::Ascent, 60);
    let rates = format!("random {random}, ascent {ascent}, DeepFool {deepfool}, hardened {after}");
    assert!(ascent > random + 0.3 && deepfool > random + 0.05 && after < ascent / 2.0, "{rates}");
}
