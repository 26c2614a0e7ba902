//! Mixes signals from a hidden dictionary, and counts the atoms that each learner finds again.

use deepdict_coders::Omp;
use deepdict_core::{Dictionary, Matrix, Result, linalg, random};
use deepdict_learners::{Ksvd, Mod, Online};

const ATOMS: usize = 96;

fn main() -> Result<()> {
    let hidden = Dictionary::<f32>::random(ATOMS, 32, 1)?;
    let mut generator = random::stream(2, 0);
    let mut codes = Matrix::zeros(10_000, ATOMS);
    for row in 0..codes.rows() {
        for &atom in &random::permutation(ATOMS, &mut generator)[..4] {
            codes.row_mut(row)[atom] = random::normal(&mut generator) as f32;
        }
    }
    let signals = linalg::product(&codes, hidden.atoms());

    let coder = Omp::nonzeros(4);
    let results = [
        ("MOD", Mod::new(ATOMS, coder).iterations(50).fit(&signals)?),
        ("K-SVD", Ksvd::new(ATOMS, coder).iterations(50).fit(&signals)?),
        ("online", Online::new(ATOMS, coder).iterations(300).fit(&signals)?),
    ];
    for (name, learned) in results {
        let cosines = linalg::product(hidden.atoms(), learned.atoms().t());
        let found = cosines.view().iter().filter(|row| row.iter().any(|c| c.abs() > 0.99)).count();
        let (first, last) = (learned.history[0], learned.history[learned.history.len() - 1]);
        println!("{name}: {found} of {ATOMS} atoms, objective {first:.4} to {last:.4}");
    }
    Ok(())
}
