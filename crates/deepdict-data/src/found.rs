//! Data as a format's reader hands it over, before it has a unit or a use.

use crate::account::{Account, ClassCount, Omissions};
use crate::array::Array;
use crate::error::{Result, require};
use crate::labels::Labels;
use crate::lazy::Lazy;
use crate::part::Part;
use crate::recipe::Recipe;
use deepdict_core::Shape;
use std::path::{Path, PathBuf};

pub struct Found {
    pub content: Content,
    pub about: About,
}

pub enum Content {
    Array(Array),
    Lazy(Lazy),
    Images(Vec<PathBuf>),
}

/// All that is known of samples but their values.
#[derive(Clone, Debug, Default)]
pub struct About {
    pub path: PathBuf,
    pub labels: Option<Labels>,
    /// The file that the labels came from, if they lie apart.
    pub label_path: Option<PathBuf>,
    pub part: Option<Part>,
    pub recipe: Recipe,
    pub omissions: Omissions,
    pub stacks: usize,
}

impl Found {
    pub fn new(content: Content, labels: Option<Labels>) -> Self {
        Self { content, about: About { labels, ..About::default() } }
    }
}

impl About {
    pub fn take_labels(&mut self, labels: Labels, from: &Path) {
        (self.labels, self.label_path) = (Some(labels), Some(from.to_owned()));
    }

    pub fn check_labels(&self, samples: usize) -> Result<()> {
        let found = self.labels.as_ref().map_or(samples, |labels| labels.indices().len());
        let path = self.label_path.as_ref().unwrap_or(&self.path);
        require!(found == samples, path, "there are {found} labels for {samples} samples");
        Ok(())
    }

    pub fn keep(&mut self, samples: &[usize]) {
        self.labels = self.labels.as_ref().map(|labels| labels.select(samples));
    }

    pub fn account(&self, samples: usize, shape: Shape) -> Account {
        let counted = self.labels.iter().flat_map(|all| all.classes().iter().zip(all.counts()));
        let class = |(name, samples): (&String, _)| ClassCount { name: name.clone(), samples };
        Account {
            path: self.path.display().to_string(),
            part: self.part,
            samples,
            shape,
            stacks: self.stacks,
            classes: counted.map(class).collect(),
            label_column: self.recipe.label_column.clone(),
            features: self.recipe.columns.clone(),
            passed_over: self.omissions.0.clone(),
        }
    }
}
