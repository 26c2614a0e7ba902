use deepdict_coders::{AnyCoder, Choice, CoderKind, CoderSettings, ElasticNet, Fista, Omp, Rule};

#[test]
fn every_kind_is_parsed_from_its_name_in_any_case() {
    for &kind in CoderKind::ALL {
        assert_eq!(kind.to_string().to_uppercase().parse::<CoderKind>().unwrap(), kind);
        #[cfg(feature = "serde")]
        assert_eq!(serde_json::from_value::<CoderKind>(kind.name().into()).unwrap(), kind);
    }
    let error = "lars".parse::<CoderKind>().unwrap_err().to_string();
    assert!(error.contains("\"lars\"") && error.contains("omp, ormp, elastic-net"), "{error}");
    assert_eq!(CoderKind::LeastSquares.summary(), "Dense least squares");
}

#[test]
fn settings_reach_the_coder_or_are_refused() {
    let none = CoderSettings::default();
    let pursuit =
        CoderSettings { nonzeros: Some(3), max_residual: Some(0.5), nonnegative: true, ..none };
    let net = CoderSettings { l1: Some(0.1), l2: Some(0.2), tolerance: Some(1e-3), ..none };
    let shares = CoderSettings { sum_to_one: true, ..none };
    let ormp = Omp::max_residual(0.5).at_most(3).rule(Rule::ErrorReduction).nonnegative(true);
    let built: [(CoderKind, CoderSettings, AnyCoder); 3] = [
        (CoderKind::Ormp, pursuit, ormp.into()),
        (CoderKind::Fista, net, Fista::new(0.1).l2(0.2).tolerance(1e-3).into()),
        (CoderKind::ElasticNet, shares, ElasticNet::new(0.0).sum_to_one(true).into()),
    ];
    for (kind, settings, expected) in built {
        assert_eq!(kind.coder(&settings).unwrap(), expected);
    }
    let refused = [
        (CoderKind::Omp, net, "l1 is given"),
        (CoderKind::Omp, none, "nonzeros or max_residual is missing"),
        (CoderKind::Fista, none, "l1 is missing"),
        (CoderKind::Fista, shares, "sum_to_one is given"),
        (CoderKind::LeastSquares, CoderSettings { l2: Some(-1.0), ..none }, "l2 is -1"),
    ];
    for (kind, settings, words) in refused {
        assert!(kind.coder(&settings).unwrap_err().to_string().contains(words), "{words}");
    }
}
