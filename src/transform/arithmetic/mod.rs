//! Rewrites of integer and boolean arithmetic: signedness and exact identities.

mod code;
mod formula;
mod opcodes;
mod rules;
mod sites;
#[cfg(test)]
mod tests;

mod add_capability;
mod change_signedness;
mod rewrite;
mod route;
