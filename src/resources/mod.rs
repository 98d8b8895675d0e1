//! Quantities, ranges, sets, reservations and volumes, and their text.
//!
//! Every value stands alone, with no table of names, and a clone never allocates.

mod cache;
mod collection;
mod conversion;
mod entry;
mod find;
mod items;
pub(crate) mod json;
mod mesos_text;
mod quantities;
mod reservation;
mod scalar;
mod select;
mod settings;
mod share_divisor;
mod text;
mod use_meter;
mod value;

pub use collection::Resources;
pub use conversion::Conversion;
pub use entry::{Entry, Tenure};
pub use find::Revocable;
pub use quantities::{Limits, Quantities};
pub use reservation::{Reservation, is_within, validate_role};
pub use scalar::Scalar;
pub use value::Value;

pub(crate) use entry::Traits;
pub(crate) use share_divisor::ShareDivisor;
pub(crate) use use_meter::UseMeter;

/// The scalars that are held inline, in the order of their names.
const STANDARD: [&str; 4] = ["cpus", "disk", "gpus", "mem"];

/// Thousandths of each of [`STANDARD`].
type Standard = [i64; 4];

#[inline(always)]
fn standard_slot(name: &str) -> Option<usize> {
    match name {
        "cpus" => Some(0),
        "disk" => Some(1),
        "gpus" => Some(2),
        "mem" => Some(3),
        _ => None,
    }
}

#[inline]
fn combine(left: Standard, right: Standard, each: impl Fn(i64, i64) -> i64) -> Standard {
    std::array::from_fn(|slot| each(left[slot], right[slot]))
}

/// Whether every amount of `outer` reaches that of `inner`, without a branch.
#[inline]
fn reaches(outer: Standard, inner: Standard) -> bool {
    (outer[0] >= inner[0])
        & (outer[1] >= inner[1])
        & (outer[2] >= inner[2])
        & (outer[3] >= inner[3])
}

#[inline]
fn all_zero(amounts: Standard) -> bool {
    amounts[0] | amounts[1] | amounts[2] | amounts[3] == 0
}

#[cfg(test)]
mod tests;
