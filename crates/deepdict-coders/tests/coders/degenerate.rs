//! Known answers on the inputs that trip coders: scale, repeated and zero atoms, ties.

use crate::support::{PATHS, Path, distance, objective, residual};
use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, Omp};
use deepdict_core::Matrix;
use deepdict_core::linalg::norm;
use serde_json::Value;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

fn matrix(value: &Value) -> Matrix<f64> {
    let row = |row: &Value| row.as_array().unwrap().iter().map(number).collect::<Vec<_>>();
    Matrix::from_rows(&value.as_array().unwrap().iter().map(row).collect::<Vec<_>>()).unwrap()
}

fn coders(case: &Value) -> Vec<AnyCoder> {
    if case["task"] == "omp" {
        return vec![Omp::nonzeros(number(&case["nonzeros"]) as usize).into()];
    }
    let (l1, l2, nonnegative) =
        (number(&case["l1"]), number(&case["l2"]), case["nonnegative"] == true);
    vec![
        ElasticNet::new(l1).l2(l2).nonnegative(nonnegative).into(),
        Fista::new(l1).l2(l2).nonnegative(nonnegative).into(),
    ]
}

fn check(case: &Value, coder: AnyCoder, path: Path) {
    let (atoms, signals, expect) =
        (matrix(&case["atoms"]), matrix(&case["signals"]), &case["expect"]);
    let name = format!("{} by {coder:?} on {path:?}", case["name"]);
    if let Some(word) = expect["error"].as_str() {
        let message = path.try_encode(coder, &atoms, &signals, None).unwrap_err().to_string();
        return assert!(message.contains(word), "{name}: {message}");
    }
    let codes = path.encode(coder, &atoms, &signals);
    for (row, (signal, codes)) in signals.view().iter().zip(codes.view().iter()).enumerate() {
        let (found, expected, slack) = if case["task"] == "omp" {
            let found = norm(&residual(&atoms, signal, codes));
            (found, number(&expect["residual_norm"][row]), 2e-6 * norm(signal))
        } else {
            let found = objective(coder.penalty(), &atoms, signal, codes);
            (found, number(&expect["objective"][row]), 1e-9 * norm(signal).powi(2))
        };
        assert!(
            (found - expected).abs() <= 1e-4 * expected + slack,
            "{name}: {found}, not {expected}"
        );
        if !expect["codes"].is_null() {
            let weigh = |codes: &[f64]| -> Vec<f64> {
                codes
                    .iter()
                    .zip(atoms.view().iter())
                    .map(|(code, atom)| code * norm(atom))
                    .collect()
            };
            let off = distance(&weigh(codes), &weigh(matrix(&expect["codes"]).row(row)));
            assert!(off <= 2e-3, "{name}: {codes:?}");
        }
    }
}

#[test]
fn every_case_passes_on_every_path() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("degenerate.json")).unwrap();
    assert_eq!(cases.len(), 20);
    for case in &cases {
        for coder in coders(case) {
            PATHS.into_iter().for_each(|path| check(case, coder, path));
        }
    }
}
