//! Class labels, and their names.

use crate::array::{Array, Elements};
use crate::error::{Result, invalid, require};
use crate::{limits, text};
use deepdict_core::check;
use std::collections::HashMap;
use std::path::Path;

/// Up to this many different numbers are plausible classes, as on a scale of grades.
const FEW_CLASSES: usize = 20;
/// Standard deviations by which a class's share of shuffled samples strays once in 16,000 times.
const CHANCE: f64 = 4.0;

pub(crate) const NO_CLASS: &str = "could be a class, or mark a missing label; \
     delete the rows that have no label, or rename the class";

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

    /// Takes the name of each sample's class.
    pub fn from_names(names: &[impl AsRef<str>]) -> Result<Self> {
        Self::named(names, Path::new(""))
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

    pub(crate) fn named<S: AsRef<str>>(names: &[S], path: &Path) -> Result<Self> {
        let mut collector = Collector::new(path);
        names.iter().try_for_each(|name| collector.push(name.as_ref()))?;
        Ok(collector.finish())
    }

    pub(crate) fn from_numbers(numbers: &[f64], path: &Path) -> Result<Self> {
        let mut collector = Collector::new(path);
        for (row, &number) in numbers.iter().enumerate() {
            let not_whole = || format!("the label of row {row} is {number}, not a whole number");
            collector.push(&whole(number).ok_or_else(|| invalid(path, not_whole()))?)?;
        }
        Ok(collector.finish())
    }

    /// Takes a list of whole numbers or of names, or one-hot rows.
    pub(crate) fn of_array(array: Array) -> Result<Self> {
        let (shape, path) = (array.shape.clone(), &array.path.clone());
        let is_list = shape.iter().filter(|&&side| side > 1).count() <= 1;
        if let (Elements::Text(names), true) = (&array.elements, is_list) {
            let labels = Self::named(names, path)?;
            return match labels.first_missing() {
                Some((row, name)) => Err(invalid(path, format!("row {row}: {name:?} {NO_CLASS}"))),
                None => Ok(labels),
            };
        }
        let numbers = array.into_matrix::<f64>()?;
        if is_list {
            return Self::from_numbers(numbers.values(), path);
        }
        let class = |row: &[f64]| {
            let one_hot = row.iter().filter(|&&value| value != 0.0).count() == 1;
            row.iter().position(|&value| one_hot && value == 1.0).map(|class| class as f64)
        };
        let classes: Vec<f64> = numbers.view().iter().map_while(class).collect();
        let all = classes.len() == numbers.rows();
        require!(all, path, "labels of shape {shape:?} are neither a list nor one-hot rows");
        Self::from_numbers(&classes, path)
    }

    pub(crate) fn select(&self, samples: &[usize]) -> Self {
        let indices = samples.iter().map(|&sample| self.indices[sample]).collect();
        Self { indices, classes: self.classes.clone() }
    }

    /// The first sample whose label is a mark for a missing one, and that mark.
    pub(crate) fn first_missing(&self) -> Option<(usize, &str)> {
        // Beside words, "None" and "-" may be classes.
        let is_weak_mark =
            |name: &str| ["none", "missing", "-", "."].contains(&&*name.to_lowercase());
        let is_no_word = |name: &String| name.parse::<f64>().is_ok() || is_weak_mark(name);
        let among_numbers = self.classes.iter().all(is_no_word);
        let is_mark =
            |name: &String| text::marks_missing(name) || among_numbers && is_weak_mark(name);
        let marks: Vec<bool> = self.classes.iter().map(is_mark).collect();
        let row = self.indices.iter().position(|&class| marks[class as usize])?;
        Some((row, &self.classes[self.indices[row] as usize]))
    }

    /// Fails on many different numbers, unless they are whole and either recur or have no gaps.
    pub(crate) fn refuse_measurements(&self, column: Option<&str>, path: &Path) -> Result<()> {
        let numbers = self.classes.iter().map(|name| name.parse::<f64>().ok());
        let Some(numbers) = numbers.collect::<Option<Vec<f64>>>() else { return Ok(()) };
        let (classes, lone) = (numbers.len(), self.counts().iter().filter(|&&n| n == 1).count());
        let widen = |(least, most): (f64, f64), &x: &f64| (least.min(x), most.max(x));
        let (least, most) = numbers.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
        let (are_many, are_rare) = (classes > FEW_CLASSES, 4 * lone > classes);
        let are_measured = match numbers.iter().all(|number| number.fract() == 0.0) {
            true => are_many && are_rare && most - least >= classes as f64,
            false => are_many || 2 * lone > self.indices.len(),
        };
        if !are_measured {
            return Ok(());
        }
        let subject = column.map_or("the labels".into(), |name| format!("column {name:?}"));
        let other = if column.is_some() { "name another as `label_column`, " } else { "" };
        let problem = format!(
            "{subject} could be classes, or measurements, which no model here predicts: there are \
             {classes} different numbers from {least} to {most}, and {lone} occur only once; \
             {other}\
             group them into ranges, or put a letter before each if they are classes"
        );
        Err(invalid(path, problem))
    }
}

/// Takes each sample's label in turn, and keeps each name once.
pub(crate) struct Collector<'a> {
    places: HashMap<String, u32>,
    indices: Vec<u32>,
    path: &'a Path,
}

impl<'a> Collector<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { places: HashMap::new(), indices: Vec::new(), path }
    }

    pub fn push(&mut self, name: &str) -> Result<()> {
        let (next, most) = (self.places.len(), limits::CLASSES);
        let place = match self.places.get(name) {
            Some(&place) => place,
            None => {
                require!(next < most, self.path, "the labels name over {most} classes");
                *self.places.entry(name.into()).or_insert(next as u32)
            }
        };
        limits::reserve(&mut self.indices, 1, self.path)?;
        self.indices.push(place);
        Ok(())
    }

    pub fn finish(self) -> Labels {
        let Self { places, mut indices, .. } = self;
        let mut tidied = vec![String::new(); places.len()];
        places.iter().for_each(|(name, &place)| tidied[place as usize] = text::tidy(name));
        let mut classes = tidied.clone();
        classes.sort();
        classes.dedup();
        if classes.iter().all(|name| name.parse::<i64>().is_ok()) {
            classes.sort_by_key(|name| name.parse::<i64>().ok());
        }
        let sorted: HashMap<&String, u32> = classes.iter().zip(0..).collect();
        let sorted: Vec<u32> = tidied.iter().map(|name| sorted[name]).collect();
        indices.iter_mut().for_each(|place| *place = sorted[*place as usize]);
        Labels { indices, classes }
    }
}

/// The name of a class that is given as a whole number.
pub(crate) fn whole(number: f64) -> Option<String> {
    (number.fract() == 0.0 && number.abs() < 9e15).then(|| (number as i64).to_string())
}

/// The first `limit` of `count` samples. If those would miss a class or skew the classes, then the
/// first of each class, in proportion to its size.
pub(crate) fn first_samples(count: usize, labels: Option<&Labels>, limit: usize) -> Vec<usize> {
    let first: Vec<usize> = (0..limit.min(count)).collect();
    let Some(labels) = labels else { return first };
    let (sizes, share) = (labels.counts(), first.len() as f64 / count as f64);
    let is_fair = |(&size, taken): (&usize, usize)| {
        let expected = share * size as f64;
        let deviation = (expected * (1.0 - share) * (1.0 - size as f64 / count as f64)).sqrt();
        (taken > 0 || size == 0) && (taken as f64 - expected).abs() <= CHANCE * deviation
    };
    if sizes.iter().zip(labels.select(&first).counts()).all(is_fair) {
        return first;
    }
    let mut seen = vec![0usize; sizes.len()];
    let mut turn = |&class: &u32| {
        seen[class as usize] += 1;
        (seen[class as usize] - 1) as f64 / sizes[class as usize] as f64
    };
    let turns: Vec<f64> = labels.indices.iter().map(&mut turn).collect();
    let mut chosen: Vec<usize> = (0..count).collect();
    chosen.sort_by(|&a, &b| turns[a].total_cmp(&turns[b]));
    chosen.truncate(limit);
    chosen.sort_unstable();
    chosen
}
