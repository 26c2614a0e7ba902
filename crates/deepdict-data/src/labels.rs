//! Class labels, and their names.

use crate::error::{invalid, require};
use crate::{Result, limits, text};
use deepdict_core::check;
use std::collections::HashMap;
use std::path::Path;

/// The class of each sample, as an index into a list of class names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    indices: Vec<u32>,
    classes: Vec<String>,
}

impl Labels {
    /// Takes an index into `classes` for each sample.
    pub fn new(indices: Vec<u32>, classes: Vec<String>) -> Result<Self> {
        if let Some(&last) = indices.iter().max() {
            let count = classes.len();
            check::that((last as usize) < count, "a label", last, format_args!("below {count}"))?;
        }
        Ok(Self { indices, classes })
    }

    /// Each sample's class.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The names of the classes: by value if all are whole numbers, else sorted as text, or in
    /// the order that the data set gives.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The number of samples in each class.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.classes.len()];
        self.indices.iter().for_each(|&class| counts[class as usize] += 1);
        counts
    }

    /// The same labels as indices into `known`, matched by name. Classes that `known` lacks are
    /// added after it.
    pub fn matched_to(&self, known: &[String]) -> Self {
        let (places, own) = (text::Places::of(known), text::Places::of(&self.classes));
        let mut classes = known.to_vec();
        let mut place = |name: &String| {
            // "a" is not "A" in data that holds both.
            let is_free = |&at: &usize| known[at] == *name || own.exactly(&known[at]).is_none();
            let found = places.find(name).filter(is_free);
            found.unwrap_or_else(|| {
                classes.push(name.clone());
                classes.len() - 1
            }) as u32
        };
        let places: Vec<u32> = self.classes.iter().map(&mut place).collect();
        Self { indices: self.indices.iter().map(|&at| places[at as usize]).collect(), classes }
    }

    pub(crate) fn from_names<S: AsRef<str>>(names: &[S], path: &Path) -> Result<Self> {
        let mut tidied: HashMap<&str, String> = HashMap::new();
        for name in names {
            tidied.entry(name.as_ref()).or_insert_with_key(|name| text::tidy(name));
            let most = limits::CLASSES;
            require!(tidied.len() <= most, path, "the labels name over {most} classes");
        }
        let mut classes: Vec<String> = tidied.values().cloned().collect();
        classes.sort();
        classes.dedup();
        if classes.iter().all(|name| name.parse::<i64>().is_ok()) {
            classes.sort_by_key(|name| name.parse::<i64>().ok());
        }
        let places: HashMap<&String, u32> = classes.iter().zip(0..).collect();
        let indices = names.iter().map(|name| places[&tidied[name.as_ref()]]).collect();
        Ok(Self { indices, classes })
    }

    pub(crate) fn from_numbers(numbers: &[f64], path: &Path) -> Result<Self> {
        let name = |(row, &number): (usize, &f64)| {
            whole(number).ok_or_else(|| {
                invalid(path, format!("the label of row {row} is {number}, not a whole number"))
            })
        };
        Self::from_names(&numbers.iter().enumerate().map(name).collect::<Result<Vec<_>>>()?, path)
    }

    pub(crate) fn select(&self, samples: &[usize]) -> Self {
        let indices = samples.iter().map(|&sample| self.indices[sample]).collect();
        Self { indices, classes: self.classes.clone() }
    }
}

/// The name of a class that is given as a whole number.
pub(crate) fn whole(number: f64) -> Option<String> {
    (number.fract() == 0.0 && number.abs() < 9e15).then(|| (number as i64).to_string())
}

/// The first `limit` of `count` samples; or, if those would miss a class, the classes in turn.
pub(crate) fn first_samples(count: usize, labels: Option<&Labels>, limit: usize) -> Vec<usize> {
    let first: Vec<usize> = (0..limit.min(count)).collect();
    let present = |labels: &Labels| labels.counts().iter().filter(|&&count| count > 0).count();
    let Some(labels) = labels.filter(|all| present(&all.select(&first)) < present(all)) else {
        return first;
    };
    let mut seen = vec![0usize; labels.classes.len()];
    let mut turn = |(sample, &class): (usize, &u32)| {
        seen[class as usize] += 1;
        (seen[class as usize], sample)
    };
    let mut turns: Vec<_> = labels.indices.iter().enumerate().map(&mut turn).collect();
    turns.sort_unstable();
    let mut chosen: Vec<usize> = turns.iter().take(limit).map(|&(_, sample)| sample).collect();
    chosen.sort_unstable();
    chosen
}
