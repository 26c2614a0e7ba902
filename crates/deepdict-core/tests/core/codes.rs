use deepdict_core::{Coverage, Dictionary, Error, Matrix, SparseCodes, linalg, random};

#[test]
fn a_row_with_an_atom_out_of_range_or_order_is_refused_and_changes_nothing() {
    let mut codes = SparseCodes::<f32>::new(2);
    codes.push_row([(1, 3.0)]).unwrap();
    for row in [vec![(5, 1.0)], vec![(1, 1.0), (0, 1.0)], vec![(9, 1.0), (1, 1.0)]] {
        assert!(codes.push_row(row).unwrap_err().to_string().contains("an atom is"));
    }
    assert_eq!(codes.to_dense().values(), [0.0, 3.0]);
    codes.append(&SparseCodes::from_dense(Matrix::from_rows(&[[0.0, 0.0, 7.0]]).unwrap().view()));
    assert_eq!(codes.to_dense().values(), [0.0, 3.0, 0.0, 0.0, 0.0, 7.0]);
}

#[test]
fn decoding_and_coverage_agree_with_dense_arithmetic() {
    let generator = &mut random::stream(0, 0);
    let dictionary = Dictionary::<f64>::random(9, 300, 1).unwrap();
    let dense = Matrix::from_fn(700, 9, |row, atom| {
        if atom != 4 && (row + atom) % 3 == 0 { 9.0 * random::normal(generator) } else { 0.0 }
    });
    let (codes, clean) =
        (SparseCodes::from_dense(dense.view()), linalg::product(&dense, dictionary.atoms()));
    let decoded = dictionary.decode(&codes).unwrap();
    assert!(decoded.values().iter().zip(clean.values()).all(|(a, b)| (a - b).abs() < 1e-12));

    // Every signal is off by 0.1 in each feature, and lacks one of them.
    let noisy = |row, at| if at == row % 300 { f64::NAN } else { clean.row(row)[at] + 0.1 };
    let signals = Matrix::from_fn(700, 300, noisy);
    let mut coverage = Coverage::new(&dictionary);
    for rows in [0..100, 100..700] {
        let codes = SparseCodes::from_dense(dense.view().slice(rows.clone()));
        let norms = coverage.add(signals.view().slice(rows), &codes).unwrap();
        assert!(norms.iter().all(|norm| (norm - 0.1 * 299f64.sqrt()).abs() < 1e-9));
    }
    let scatter = |column: &[f64]| {
        let present = Vec::from_iter(column.iter().filter(|value| !value.is_nan()));
        let mean = present.iter().copied().sum::<f64>() / present.len() as f64;
        present.iter().map(|&value| (value - mean).powi(2)).sum::<f64>()
    };
    let scatter: f64 = signals.view().transposed().view().iter().map(scatter).sum();
    let expected = 1.0 - 700.0 * 2.99 / scatter;
    assert!((coverage.variance_explained().unwrap() - expected).abs() < 1e-9);
    assert_eq!(coverage.unused_atoms(), [4]);
    assert_eq!(coverage.mean_nonzeros(), codes.values().len() as f64 / 700.0);
    assert!(dictionary.decode(&SparseCodes::new(8)).is_err());
}

#[test]
fn a_dictionary_passes_through_bytes_and_damaged_ones_are_refused() {
    let single = Dictionary::<f32>::random(3, 5, 0).unwrap();
    let (bytes, double) = (single.to_bytes(), Dictionary::<f64>::random(3, 5, 0).unwrap());
    assert_eq!(Dictionary::from_bytes(&bytes).unwrap(), single);
    assert_eq!(Dictionary::from_bytes(&bytes).unwrap(), single.widened());
    assert_eq!(Dictionary::from_bytes(&double.to_bytes()).unwrap(), double);
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 0x80;
        assert!(Dictionary::<f32>::from_bytes(&bytes[..at]).is_err());
        assert_eq!(Dictionary::<f32>::from_bytes(&changed).is_err(), at < 40, "{at}");
    }
}

#[test]
fn a_matrix_beyond_any_memory_is_an_error() {
    let error = Matrix::<f32>::try_zeros("the test", 1 << 30, 1 << 30).unwrap_err();
    assert!(matches!(error, Error::Memory { .. }), "{error}");
}
