//! Pursuit on large dictionaries, whose atoms are screened by products in bytes.
//!
//! [`Shortlist`] makes several picks among likely atoms for each product. [`Certain`] makes one, among
//! all the atoms that rounding leaves possible, and so is exact. Both fit their picks in full
//! precision, so bytes never decide a code.

mod certain;
mod contenders;
mod gathered;
mod likely;
mod picks;
mod refit;
mod shortlist;
mod signals;

pub(super) use certain::Certain;
pub(super) use shortlist::Shortlist;

use crate::atoms::Atoms;
use crate::bytes::MOST_FEATURES;
use crate::scan::WIDEST;
use deepdict_core::Real;

/// Whether the kernels take atoms of this length and size.
pub(super) fn suits<T: Real>(atoms: &Atoms<T>) -> bool {
    atoms.moderate && (WIDEST..=MOST_FEATURES).contains(&atoms.features())
}
