use crate::{LAYER, dataset, in_turn};
use deepdict::{Config, Silent, Source};

const KNN: &str = "method = 'greedy'\nlayers = [{ atoms = 3 }]\n";

#[test]
fn calibrated_scores_are_as_often_right_as_they_say() {
    let (train, test) = (dataset(&in_turn(3000), 2.0, 0), dataset(&in_turn(6000), 2.0, 1));
    let linear = format!("{KNN}classifier.kind = 'linear'");
    for rest in [LAYER, &LAYER.replace("cross-entropy", "relu"), KNN, &linear] {
        let config = Config::parse(&format!("validation = 0.5\n{rest}")).unwrap();
        let model = deepdict::fit(&config, &train).unwrap();
        let found = model.predict(&test, &mut Silent).unwrap();
        let confidence = found.iter().map(|it| f64::from(it.score)).sum::<f64>() / 6000.0;
        let accuracy = model.evaluate(&test, &mut Silent).unwrap().accuracy();
        assert!(model.is_calibrated() && (0.7..0.9).contains(&accuracy), "{accuracy}\n{rest}");
        assert!((confidence - accuracy).abs() < 0.025, "{confidence} for {accuracy}\n{rest}");
    }
}

#[test]
fn ranks_and_probabilities_agree_with_the_prediction() {
    let (train, test) = (dataset(&in_turn(150), 1.0, 0), dataset(&in_turn(60), 1.0, 1));
    // Four voters often tie.
    let tying = format!("{KNN}classifier.neighbours = 4");
    for rest in [LAYER, &LAYER.replace("cross-entropy", "relu"), &tying] {
        for share in [0.0, 0.2] {
            let config = Config::parse(&format!("validation = {share:?}\n{rest}")).unwrap();
            let model = deepdict::fit(&config, &train).unwrap();
            let best = model.predict(&test, &mut Silent).unwrap();
            let ranks = model.rank(&test, 9, &mut Silent).unwrap();
            let all = model.probabilities(&test, &mut Silent).unwrap();
            assert_eq!((ranks.len(), model.is_calibrated()), (60, share > 0.0));
            for ((best, ranked), row) in best.iter().zip(ranks).zip(all.view().iter()) {
                assert!(ranked.len() == 3 && ranked[0].class == best.class);
                assert!(share == 0.0 || ranked[0].score == best.score);
                assert!(ranked.is_sorted_by(|a, b| a.score >= b.score));
                assert!(ranked.iter().all(|it| row[it.index as usize] == it.score));
                assert!((row.iter().sum::<f32>() - 1.0).abs() < 1e-5);
            }
            assert!(model.rank(&test, 0, &mut Silent).is_err());
        }
    }
}

#[test]
fn an_evaluation_says_when_it_is_of_the_training_data() {
    let (train, other) = (dataset(&in_turn(90), 1.0, 0), dataset(&in_turn(90), 1.0, 1));
    for text in [LAYER, KNN] {
        let model = deepdict::fit(&Config::parse(text).unwrap(), &train).unwrap();
        let model = deepdict::Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let [own, new] = [&train, &other].map(|data| model.evaluate(data, &mut Silent).unwrap());
        assert!(own.on_training_data && !new.on_training_data && own.samples() == train.count());
    }
}
