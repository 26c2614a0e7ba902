//! One layer on its own.

use crate::Layer;
use crate::backend::unconverged;
use crate::cpu::{Convolution, Scratch, Solver, Tensor};
use deepdict_coders::layer::Stop;
use deepdict_core::{Matrix, Real, Result, Shape, View, check};

/// Codes every window of images with fixed atoms, without building the matrix of windows.
///
/// A coding layer gives its non-negative codes, and a convolution layer its plain correlations.
/// Neither batch norm nor a ReLU follows, and the atoms may have any length.
#[derive(Debug)]
pub struct WindowCoder<T = f32> {
    convolution: Convolution<T>,
    solver: Solver<T>,
    input: Shape,
    scratch: Scratch<T>,
}

impl<T: Real> WindowCoder<T> {
    /// Binds a layer to its atoms × features dictionary and to the shape of its input.
    /// `tolerance` is the error allowed in a window's codes, relative to their norm.
    pub fn new(layer: &Layer, atoms: View<T>, input: Shape, tolerance: f64) -> Result<Self> {
        layer.validate_settings()?;
        check::positive("tolerance", tolerance)?;
        let (output, window) = (layer.output(input)?, layer.sliding_window());
        atoms.validate("atoms")?;
        check::size("atoms", layer.atoms, atoms.rows())?;
        check::size("features of an atom", window.taps() * input.channels, atoms.columns())?;
        let mut convolution = Convolution::new(window, input, output);
        convolution.set_atoms(atoms);
        // A stored greedy model holds features from plain sweeps, and new ones must match them.
        let solver = Solver::plain(layer, atoms, Stop::Each(tolerance));
        Ok(Self { convolution, solver, input, scratch: Scratch::default() })
    }

    /// Takes one image in each row, and gives one image of codes in each row.
    pub fn encode(&self, images: View<T>) -> Result<Matrix<T>> {
        images.validate("images")?;
        check::size("values in an image", self.input.size(), images.columns())?;
        let (mut input, mut codes) = (Tensor::default(), Tensor::default());
        input.upload(images, self.input);
        self.convolution.apply((&input).into(), &mut codes, &self.scratch);
        if self.solver.encode(&mut codes).unconverged > 0 {
            return Err(unconverged());
        }
        Ok(codes.download())
    }
}
