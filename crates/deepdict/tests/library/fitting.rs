use crate::{Folder, config, dataset, in_turn};
use deepdict::{Checkpoints, Config, Dataset, Error, Event, Fit, Labels, Shape, Silent, Update};
use std::ops::ControlFlow;

#[test]
fn a_run_cancelled_at_every_turn_ends_in_the_same_model_and_history() {
    let (folder, config, data) = (Folder::new(), config(""), dataset(&in_turn(120), 2.0, 0));
    let whole = Fit::new(&config).run(&data, &mut Silent).unwrap();
    let epochs: Vec<f64> = whole.history.measurements.iter().map(|it| it.epoch).collect();
    assert_eq!(epochs, Vec::from_iter((1..=10).map(f64::from)));
    assert_eq!(whole.history.measurements[9].accuracy, whole.held_out.map(|it| it.accuracy()));

    let (checkpoints, mut interruptions) = (Checkpoints::beside(folder.path("model")), 0);
    let fit = |checkpoints| Fit::new(&config).output(folder.path("model")).checkpoints(checkpoints);
    let resumed = loop {
        let mut calls = 0;
        let mut impatient = |_: Update| {
            calls += 1;
            if calls > 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        match fit(checkpoints.clone().resume()).run(&data, &mut impatient) {
            Err(Error::Interrupted { .. }) => interruptions += 1,
            outcome => break outcome.unwrap(),
        }
        let unasked = fit(checkpoints.clone()).run(&data, &mut Silent);
        assert!(matches!(unasked, Err(Error::Unfinished { .. })) && interruptions < 50);
    };
    assert!(interruptions >= 10 && !checkpoints.path().exists());
    assert_eq!(resumed.history.measurements, whole.history.measurements);
    assert!(std::fs::read(folder.path("model")).unwrap() == whole.model.to_bytes().unwrap());
}

#[test]
fn monitored_data_is_measured_and_leaves_the_model_alone() {
    let (config, data) = (config(""), dataset(&in_turn(120), 2.0, 0));
    let (other, mut seen) = (dataset(&[2, 1].repeat(50), 2.0, 1), Vec::new());
    let fit = Fit::new(&config).monitor(&other).measurements(4).on_event(|event| {
        if let Event::Measured(now) = event {
            seen.push(now);
        }
    });
    let model = fit.run(&data, &mut Silent).unwrap().model;
    assert_eq!(Vec::from_iter(seen.iter().map(|now| now.epoch)), [2.5, 5.0, 7.5, 10.0]);
    assert_eq!(seen[3].accuracy, Some(model.evaluate(&other, &mut Silent).unwrap().accuracy()));
    assert!(
        model.to_bytes().unwrap() == deepdict::fit(&config, &data).unwrap().to_bytes().unwrap()
    );
}

#[test]
fn weights_win_back_a_rare_class() {
    let classes: Vec<u32> = (0..1000).map(|sample| u32::from(sample % 20 == 0)).collect();
    let (train, test) = (dataset(&classes, 1.0, 0), dataset(&classes, 1.0, 1));
    let greedy = "method = 'greedy'\nlayers = [{ atoms = 3 }]\nclassifier = { kind = 'linear', loss = 'cross-entropy' }";
    for rest in [crate::LAYER, greedy] {
        let fit = |weights| deepdict::fit(&Config::parse(&format!("{weights}\n{rest}"))?, &train);
        let score = |weights| fit(weights).unwrap().evaluate(&test, &mut Silent).unwrap();
        let plain = score("");
        assert!(plain.is_uneven() && plain.accuracy() > 0.9 && plain.balanced_accuracy() < 0.6);
        // The best that any classifier can do is Φ(√2 / 2) = 76%.
        for weights in ["class_weights = 'balanced'", "class_weights = { bee = 19 }"] {
            assert!(score(weights).balanced_accuracy() > 0.68, "{weights}\n{rest}");
        }
        assert!(fit("class_weights = { wasp = 2 }").unwrap_err().to_string().contains("\"wasp\""));
    }
}

#[test]
fn a_model_replaces_only_a_model() {
    let (folder, config, data) = (Folder::new(), config(""), dataset(&in_turn(60), 9.0, 0));
    let (table, model) = (folder.put("test.csv", "a,b\n"), deepdict::fit(&config, &data).unwrap());
    let as_checkpoint = Fit::new(&config).checkpoints(Checkpoints::at(&table).restart());
    for error in [model.save(&table).err(), as_checkpoint.run(&data, &mut Silent).err()] {
        assert!(error.unwrap().to_string().contains("not a deepdict model"));
    }
    assert_eq!(std::fs::read(table).unwrap(), b"a,b\n");
    (0..2).for_each(|_| model.save(folder.path("model")).unwrap());
}

#[test]
fn a_model_whose_codes_are_all_zero_is_refused() {
    let greedy = "method = 'greedy'\nevery_layer.coder = 'elastic-net'";
    for rest in ["", greedy, &format!("{greedy}\nevery_layer.iterations = 0")] {
        let config =
            Config::parse(&format!("layers = [{{ atoms = 4, l1 = 1e3 }}]\n{rest}")).unwrap();
        let error = deepdict::fit(&config, &dataset(&in_turn(60), 9.0, 0)).unwrap_err();
        assert!(error.to_string().contains("every code is zero"), "{error}");
    }
}

#[test]
fn the_suggested_config_finds_a_threshold_on_one_or_two_features() {
    for features in [1, 2] {
        let data = |samples: u32| {
            let level = |at: u32| (at * 37 % samples) as f32 / samples as f32 - 0.499;
            let values =
                (0..samples).flat_map(|at| [level(at), 2.5 * level(at)].into_iter().take(features));
            let names: Vec<_> = (0..samples).map(|at| (level(at) > 0.0).to_string()).collect();
            Dataset::new(Shape::flat(features), values.collect(), Labels::from_names(&names).ok())
                .unwrap()
        };
        let (train, test) = (data(300), data(1000));
        let model = deepdict::fit(&deepdict::suggest(&train).unwrap(), &train).unwrap();
        assert!(model.evaluate(&test, &mut Silent).unwrap().accuracy() > 0.97);
    }
}

#[test]
fn a_greedy_layer_can_hold_its_atoms_at_zero_or_above() {
    for held in [false, true] {
        let layer = format!("atoms = 3, coder = 'elastic-net', nonnegative_atoms = {held}");
        let config =
            Config::parse(&format!("method = 'greedy'\nlayers = [{{ {layer} }}]")).unwrap();
        let model = deepdict::fit(&config, &dataset(&in_turn(60), 9.0, 0)).unwrap();
        let model = deepdict::Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(model.hierarchy().atoms(0).unwrap().values().iter().all(|&x| x >= 0.0), held);
    }
}
