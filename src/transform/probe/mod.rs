//! Probes, which make the fuzzer a generator of modules whose right answer is known.
//!
//! A probe is a small whole shader that computes something new and stores it where nothing else does.
//! `link` joins it to the module. The other files write it, in parts that are drawn from tables. A part
//! needs no proof that it is defined: it is run alone in the interpreter first, and dropped if it is not.

mod assembler;
mod builder;
mod control;
mod images;
mod link;
mod memory;
mod names;
mod operations;
mod propose;
mod recent;
mod stage;
mod table;
#[cfg(test)]
mod tests;
mod types;
mod values;
