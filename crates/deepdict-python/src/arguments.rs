//! An estimator's parameters, read by name so that an error can give the name.

use deepdict::Choice;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Parameters by name. One that is absent or `None` is left out.
#[derive(FromPyObject)]
pub struct Arguments<'py>(Bound<'py, PyDict>);

impl<'py> Arguments<'py> {
    /// The value as `read` gives it, or an error that says what it must be.
    fn read<T>(
        &self,
        name: &str,
        requirement: impl Fn() -> String,
        read: impl FnOnce(&Bound<'py, PyAny>) -> Option<T>,
    ) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        let refuse =
            || PyValueError::new_err(format!("{name} is {value:?}, but must be {}", requirement()));
        read(&value).ok_or_else(refuse).map(Some)
    }

    pub fn count(&self, name: &str, least: usize) -> PyResult<Option<usize>> {
        let requirement = || format!("an integer of at least {least}");
        self.read(name, requirement, |value| value.extract().ok().filter(|&count| count >= least))
    }

    pub fn number(&self, name: &str) -> PyResult<Option<f64>> {
        let is_fit = |number: &f64| number.is_finite() && *number >= 0.0;
        let requirement = || "a finite number of at least 0".into();
        self.read(name, requirement, |value| value.extract().ok().filter(is_fit))
    }

    pub fn flag(&self, name: &str) -> PyResult<Option<bool>> {
        self.read(name, || "True or False".into(), |value| value.extract().ok())
    }

    /// What stands beside the value in a table of words.
    pub fn word<T: Copy>(&self, name: &str, table: &[(&str, T)]) -> PyResult<Option<T>> {
        let words = || Vec::from_iter(table.iter().map(|(word, _)| format!("'{word}'"))).join(", ");
        self.read(
            name,
            || format!("one of {}", words()),
            |value| {
                let given: String = value.extract().ok()?;
                table.iter().find(|(word, _)| *word == given).map(|&(_, meaning)| meaning)
            },
        )
    }

    pub fn choice<C: Choice>(&self, name: &str) -> PyResult<C> {
        let table = Vec::from_iter(C::ALL.iter().map(|&choice| (choice.name(), choice)));
        needed(name, self.word(name, &table))
    }
}

/// Refuses `None` for a parameter that has no meaning for it.
pub fn needed<T>(name: &str, value: PyResult<Option<T>>) -> PyResult<T> {
    value?.ok_or_else(|| PyValueError::new_err(format!("{name} is None, but must have a value")))
}
