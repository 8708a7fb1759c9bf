//! Floats, each with a range that holds every value which Vulkan permits in its place.
//!
//! The rules are those of "Precision and Operation of SPIR-V Instructions" in the Vulkan
//! specification. A range always holds the infinitely precise result too, so two ways to write one
//! expression never have disjoint ranges.

mod functions;
mod range;
mod real;
mod terms;

pub use range::{Precision, Range};
pub use real::{Orders, Real};
pub use terms::Terms;
