//! Converts samples that were read in one way to another.

use crate::dataset::Dataset;
use crate::error::{Result, invalid, require, sample_of};
use crate::images::{Form, OnDemand};
use crate::recipe::{Recipe, Scale};
use crate::stored::Stored;
use crate::text::Places;
use crate::values::Values;
use crate::{limits, offsets, units};
use deepdict_core::{Shape, Silent, Source};
use std::borrow::Cow;
use std::sync::Arc;

impl Dataset {
    /// These samples as `recipe` would have read them: with its columns in its order, its shape,
    /// its unit and its offsets. Nothing is copied if they have all that. Samples from
    /// [`Self::new`] have no unit yet, and take the one that a file of them would.
    pub fn conformed(&self, recipe: &Recipe) -> Result<Cow<'_, Self>> {
        let own = self.recipe();
        let names = recipe.columns.as_ref().zip(own.columns.as_ref());
        let same_columns = names.is_none_or(|(wanted, own)| wanted == own)
            && (!recipe.is_settled() || recipe.offsets == own.offsets);
        let same_form = recipe.shape.is_none_or(|shape| shape == self.shape)
            && own.is_settled()
            && (!recipe.is_settled() || recipe.scale == own.scale);
        let data = match (same_columns, same_form) {
            (true, true) => return Ok(Cow::Borrowed(self)),
            _ if !self.pages.is_empty() && !self.is_altered => self.decoded_again(recipe)?,
            (true, false) => units::settle(self.clone(), recipe, &mut Silent)?,
            (false, _) => units::settle(self.with_columns_of(recipe)?, recipe, &mut Silent)?,
        };
        Ok(Cow::Owned(data))
    }

    fn decoded_again(&self, recipe: &Recipe) -> Result<Self> {
        let scale = recipe.scale.or(self.recipe().scale);
        let (shape, resize) = (recipe.shape.unwrap_or(self.shape), recipe.resize);
        let form = Form { shape, resize, are_pixels: scale == Some(Scale::Pixels) };
        form.check(&self.about.path)?;
        let mut data = self.with(Stored::Images(Arc::new(OnDemand::new(form, 0, 0))));
        data.shape = shape;
        data.about.recipe = Recipe { shape: Some(shape), resize, scale, ..Recipe::default() };
        if self.is_in_memory() { data.load() } else { Ok(data) }
    }

    fn with_columns_of(&self, recipe: &Recipe) -> Result<Self> {
        let (own, path) = (self.recipe(), &self.about.path);
        let columns: Vec<usize> = match recipe.columns.as_ref().zip(own.columns.as_ref()) {
            None => (0..self.shape.size()).collect(),
            Some((wanted, names)) => {
                let places = Places::of(names);
                let absent = |name| {
                    let (names, advice) =
                        (sample_of(names), "read the table by the model's recipe");
                    invalid(
                        path,
                        format!("no column {name:?} is among the features {names}; {advice}"),
                    )
                };
                let place = |name: &String| places.find(name).ok_or_else(|| absent(name.clone()));
                wanted.iter().map(place).collect::<Result<_>>()?
            }
        };
        require!(!columns.is_empty(), path, "the recipe names no columns");
        offsets::check(&recipe.offsets, columns.len(), path)?;
        let offset = |recipe: &Recipe, at: usize| recipe.offsets.get(at).copied().unwrap_or(0.0);
        let mut values = limits::zeros(self.count.saturating_mul(columns.len()), path)?;
        let mut sample = vec![0.0; self.shape.size()];
        for (index, row) in values.chunks_mut(columns.len()).enumerate() {
            self.read(index, &mut sample)?;
            for (to, &from) in columns.iter().enumerate() {
                row[to] =
                    (f64::from(sample[from]) + (offset(own, from) - offset(recipe, to))) as f32;
            }
        }
        let mut data = self.with(Stored::Memory(Values::Floats(values)));
        data.shape = Shape::flat(columns.len());
        data.about.recipe.offsets.clone_from(&recipe.offsets);
        data.about.recipe.columns = recipe.columns.clone().or_else(|| own.columns.clone());
        Ok(data)
    }
}
