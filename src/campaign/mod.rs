//! Long runs that keep their state and their reports in a folder, and resume there.
//!
//! A [`Campaign`] makes variants by itself, for any compiler. A [`Night`] has libFuzzer make them.

mod crew;
mod fuzzer;
mod ledger;
mod night;
mod recipe;
mod schedule;
mod state;
mod summary;
mod variants;
mod worker;

pub use night::Night;
pub use recipe::Recipe;
pub use schedule::Shard;
pub use variants::Campaign;
