use crate::CONFIG;
use deepdict_core::Shape;
use deepdict_hierarchy::Config;

#[test]
fn an_unknown_key_or_a_bad_value_is_named() {
    let layer = "layers = [{ atoms = 4 }]\n";
    for (text, words) in [
        (format!("{layer}epoch = 3"), "unknown field `epoch`"),
        (format!("{layer}training.augment.shfit = 3"), "unknown field `shfit`"),
        (format!("{layer}training.optimiser = 'adagrad'"), "unknown variant `adagrad`"),
        (format!("{layer}training.rate = '0.1'"), "training.rate = '0.1'"),
        (format!("{layer}training.rate = 0,1"), "line 2"),
        (format!("{layer}training.rate = nan"), "rate is NaN"),
        (format!("{layer}training.batch = 0"), "batch is 0"),
        (format!("{layer}validation = 10"), "validation is 10"),
        ("layers = [{ atoms = 4 }, { atoms = 4, l1 = -1 }]".into(), "layer 2: l1 is -1"),
        ("layers = [{ atoms = 4, stride = 0 }]".into(), "layer 1: stride is 0"),
        ("layers = [{ atoms = 9999999999 }]".into(), "atoms is 9999999999"),
        ("layers = [{ l1 = 1 }]".into(), "atoms is missing"),
        (String::new(), "the number of layers is 0"),
    ] {
        let message = Config::parse(&text).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_config_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}# Größe\n{CONFIG}").replace('\n', "  \r\n\r\n");
    assert_eq!(Config::parse(&saved).unwrap(), Config::parse(CONFIG).unwrap());
}

#[test]
fn a_window_larger_than_the_image_names_its_layer() {
    let config = Config::parse("layers = [{ atoms = 4, window = 9, padding = 0 }]").unwrap();
    let message =
        config.architecture(Shape::new(8, 8, 1), 2).unwrap().parts().unwrap_err().to_string();
    assert!(message.starts_with("layer 1: window is 9"), "{message}");
}

#[test]
fn a_key_without_effect_is_named_with_the_setting_that_rules_it_out() {
    let greedy = |rest| format!("method = 'greedy'\nlayers = [{{ atoms = 4 }}]\n{rest}");
    let supervised = |rest| format!("layers = [{{ atoms = 4 }}]\n{rest}");
    let layer = |keys| format!("method = 'greedy'\nlayers = [{{ atoms = 4, {keys} }}]");
    for (text, words) in [
        (greedy("training.epochs = 10"), "`training` does not apply with method = \"greedy\""),
        (greedy("start_from = 'x'"), "`start_from`"),
        (greedy("classifier.pooling = 'average'"), "`classifier.pooling`"),
        (greedy("classifier.penalty = 1"), "`classifier.penalty` does not apply with kind"),
        (greedy("every_layer.l1 = 1"), "`every_layer.l1` does not apply with coder"),
        (supervised("classifier.neighbours = 1"), "`classifier.neighbours`"),
        (supervised("every_layer.coder = 'omp'"), "`every_layer.coder` does not apply with method"),
        (greedy("harden = 0.1"), "`harden`"),
        (supervised("harden = 0.1\npreprocess.unit_patches = 2"), "left out with"),
        (
            supervised("every_layer.kind = 'convolution'\ntraining.reconstruction = 1"),
            "no coding layer",
        ),
        (layer("batch_norm = true"), "layer 1: `batch_norm`"),
        (layer("nonzeros = 2"), "`nonzeros` does not apply with coder = \"least-squares\""),
        (layer("pool = 2"), "`pool` does not apply with no `window`"),
        (layer("coder = 'omp'"), "nonzeros is missing"),
        (layer("coder = 'omp', nonzeros = 5"), "nonzeros is 5"),
    ] {
        let message = Config::parse(&text).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
