use crate::{Folder, in_turn};
use deepdict::data::{read_matrix, write_matrix};
use deepdict::signals::{Encode, classify, decode};
use deepdict::{Files, Knn, Matrix, Omp, Silent};

#[test]
fn queries_are_read_by_the_names_of_the_training_columns() {
    let folder = Folder::new();
    let train = Files::new(folder.table("a.csv", &in_turn(60), [0, 1, 2], 0.0));
    let queries = Files::new(folder.table("b.csv", &in_turn(30), [2, 0, 1], 0.0));
    let found = classify(Knn::new(1), &queries, &train, &mut Silent).unwrap();
    assert_eq!(found.labels.indices(), in_turn(30));
}

#[test]
fn codes_decode_to_their_signals_but_for_the_residuals() {
    let folder = Folder::new();
    let atoms = folder.put("atoms.csv", "x,y,z\n2,0,0\n0,1,0\n0,0,-1\n");
    let signals = Files::new(folder.put("signals.csv", "z,label,y,x\n0,a,3,4\n,b,-5,1\n"));
    let encode = Encode::new(&atoms, Omp::nonzeros(1)).residuals(Some(folder.path("r.npy")));
    assert!(encode.run(&signals, &folder.path("a.npz"), &mut Silent).is_err());
    for codes in ["a.npy", "a.npz"].map(|name| folder.path(name)) {
        let done = encode.clone().missing(true).run(&signals, &codes, &mut Silent).unwrap();
        assert_eq!(done.quality.unused_atoms, [2]);
        assert_eq!(done.quality.variance_explained, Some(1.0 - 10.0 / 36.5));
        decode(&codes.into(), &atoms, &folder.path("x.npy"), &mut Silent).unwrap();
        let values = |name| read_matrix::<f64>(folder.path(name)).unwrap().into_values();
        assert_eq!(
            (values("x.npy"), values("r.npy")),
            (vec![4., 0., 0., 0., -5., 0.], vec![3., 1.])
        );
    }
    write_matrix(folder.path("a.npy"), &Matrix::<f32>::zeros(2, 4)).unwrap();
    let error = decode(&folder.path("a.npy").into(), &atoms, &folder.path("x.npy"), &mut Silent);
    assert!(error.unwrap_err().to_string().contains("4 codes in a row"));
}
