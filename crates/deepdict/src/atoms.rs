//! Pictures of atoms.

use crate::error::require;
use crate::{Curves, Dataset, Error, Model, Name, Picture, Result, Shape, View, output};
use deepdict_core::check;
use deepdict_data::{write_image, write_matrix};
use deepdict_network::Kind;
use std::path::{Path, PathBuf};

const MOST_ATOMS: usize = 1024;
const MOST_DEEP_ATOMS: usize = 64;
/// A small sheet is enlarged to about this many pixels along its longer side.
const FILE_SIDE: usize = 640;

/// Atoms as tiles: mid-grey is zero, and each atom's largest value is black or white. Atoms of
/// series are drawn as [`Curves`].
#[derive(Clone, Copy, Debug)]
pub struct AtomTiles<'a> {
    atoms: View<'a>,
    tile: Shape,
    curves: Option<Curves<'a>>,
}

impl<'a> AtomTiles<'a> {
    /// Takes one image of the shape `atom` in each row.
    pub fn new(atoms: impl Into<View<'a>>, atom: Shape) -> Result<Self> {
        let (atoms, channels) = (atoms.into(), atom.channels);
        atoms.validate("atoms")?;
        check::size("values in an atom", atom.size(), atoms.columns())?;
        let tile = match (atom.height, channels) {
            (2.., 1 | 3) => atom,
            _ => Shape::new(atom.height, atom.width * channels, 1),
        };
        Ok(Self { atoms, tile, curves: atom.is_series().then(|| Curves::new(atoms, channels)) })
    }

    /// The atoms as curves, if they are series.
    pub fn curves(&self) -> Option<Curves<'a>> {
        self.curves
    }

    /// The shape of a tile. Channels that are not colours stand side by side.
    pub fn tile(&self) -> Shape {
        self.tile
    }

    /// The first `count` tiles, `across` in a row, with a pixel of NaN between them.
    pub fn sheet(&self, count: usize, across: usize) -> Picture {
        let (count, across) = (count.clamp(1, self.atoms.rows()), across.clamp(1, MOST_ATOMS));
        let Shape { height, width, channels } = self.tile;
        let rows = count.div_ceil(across);
        let shape = Shape::new(rows * (height + 1) - 1, across * (width + 1) - 1, channels);
        let mut values = vec![f32::NAN; shape.size()];
        for (index, atom) in self.atoms.iter().take(count).enumerate() {
            let largest = atom.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs()));
            let (top, left) = (index / across * (height + 1), index % across * (width + 1));
            for (y, row) in atom.chunks(width * channels).enumerate() {
                let out = &mut values[((top + y) * shape.width + left) * channels..];
                out.iter_mut().zip(row).for_each(|(to, x)| *to = 0.5 + 0.5 * x / largest);
            }
        }
        Picture::new(shape, values)
    }

    /// Writes all tiles, or the curves, as one image, in the format that the name says.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        if let Some(curves) = self.curves {
            return Ok(write_image(path, &curves.picture())?);
        }
        let count = self.atoms.rows();
        let across = (count * (self.tile.height + 1) / (self.tile.width + 1)).isqrt() + 1;
        let Picture { shape: small, values, .. } = self.sheet(count, across.min(count));
        let zoom = (FILE_SIDE / small.height.max(small.width)).max(1);
        let shape = Shape::new(small.height * zoom, small.width * zoom, small.channels);
        let pixel = |at: usize| {
            let from = at / shape.width / zoom * small.width + at % shape.width / zoom;
            &values[from * small.channels..][..small.channels]
        };
        let zoomed =
            (0..shape.positions()).flat_map(pixel).map(|&x| if x.is_nan() { 1.0 } else { x });
        Ok(write_image(path, &Picture::new(shape, zoomed.collect()))?)
    }
}

impl Model {
    /// The first layer's atoms, or the first 1,024 of them. In a model without layers they are
    /// [its classifier's](deepdict_hierarchy::Model::classifier_atoms).
    pub fn atom_tiles(&self) -> Result<AtomTiles<'_>> {
        let (atoms, shape) = match self.hierarchy.depth() {
            0 => (self.hierarchy.classifier_atoms()?, self.input()),
            _ => (self.hierarchy.atoms(0)?, self.hierarchy.atom_shape(0)?),
        };
        AtomTiles::new(atoms.slice(0..MOST_ATOMS), shape)
    }

    /// The name for the picture that goes beside a model. Readers of image folders pass it over.
    pub fn picture_path(model: impl AsRef<Path>) -> PathBuf {
        model.as_ref().with_extension("atoms.png")
    }

    /// Writes to a folder each layer's atoms as `layer-N.npy`, `atoms.png` for the first layer, and
    /// `layer-N.png` for each deeper coding layer of a supervised model. A model without layers
    /// gives its classifier's atoms, as `classifier.npy`.
    ///
    /// Nothing may replace one of the `inputs`, nor join the images of `data`.
    pub fn export_atoms(
        &self,
        folder: &Path,
        inputs: &[&Path],
        data: Option<&Dataset>,
    ) -> Result<()> {
        if let Some(images) = data.filter(|data| matches!(data.name(0), Name::File(_))) {
            let (path, name) = (images.account().path, folder.display());
            require!(
                !output::lies_within(folder, path.as_ref()),
                "pictures in {name} would be read as samples of {path}; choose another folder"
            );
        }
        std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
        let checked = |name: String| {
            let path = folder.join(name);
            output::check(&path, inputs).map(|()| path)
        };
        self.atom_tiles()?.save(checked("atoms.png".into())?)?;
        for layer in 0..self.hierarchy.depth() {
            write_matrix(
                checked(format!("layer-{}.npy", layer + 1))?,
                self.hierarchy.atoms(layer)?,
            )?;
        }
        if self.hierarchy.depth() == 0 {
            write_matrix(checked("classifier.npy".into())?, self.hierarchy.classifier_atoms()?)?;
        }
        let Ok(network) = self.hierarchy.network() else { return Ok(()) };
        let coding = network.architecture().layers.iter().take_while(|it| it.kind == Kind::Coding);
        for layer in 1..coding.count() {
            let (images, shape) = network.atom_images(layer, MOST_DEEP_ATOMS)?;
            AtomTiles::new(&images, shape)?.save(checked(format!("layer-{}.png", layer + 1))?)?;
        }
        Ok(())
    }
}
