//! Takes a function and its callees from another module, which may be any valid shader.
//!
//! What a donated function computes does not matter, only its shape. So its memory becomes small
//! Private variables with irrelevant pointees, and whatever the recipient cannot have gives way to
//! a stand-in. A value whose type cannot come along is left out, and so its users get stand-ins too.

mod body;
mod globals;
mod livesafe;
#[cfg(test)]
mod tests;

use super::size;
use crate::{analysis::Analyses, ir::Module, transform::prelude::*};

/// The most words of the donor's functions that one donation takes.
const MAX_WORDS: usize = 500;

/// One donation in progress. Its maps lead from the donor's ids to the recipient's.
struct Donation<'p, 'a> {
    p: &'p mut Proposer<'a>,
    donor: &'a Module,
    /// Whether the functions are to be livesafe, as far as they can be.
    is_livesafe: bool,
    /// Types, constants and variables, or why they cannot come.
    globals: IdMap<Result<Id, Refusal>>,
    functions: IdMap<Id>,
    /// For a type of the recipient, the variable that stand-ins of that type are loaded from.
    sources: IdMap<Id>,
}

/// Donates a function of one of the donors, and gives its new id.
pub fn donate(p: &mut Proposer<'_>) -> Result<Id, Refusal> {
    let root = p.find(p.donors().iter(), |donor| {
        p.find(donor.module().or_refuse("it is no module")?.functions(), |function| {
            fits(function, MAX_WORDS).then_some(function).or_refuse("it is too large")
        })
    })?;
    let is_livesafe = p.chance(55);
    donate_function(p, root, is_livesafe)
}

fn fits(function: Function<'_>, words: usize) -> bool {
    function.entry().is_some() && !function.is_opaque() && size(function) <= words
}

fn donate_function<'a>(
    p: &mut Proposer<'a>,
    root: Function<'a>,
    is_livesafe: bool,
) -> Result<Id, Refusal> {
    let donor = root.module();
    let (globals, functions, sources) = Default::default();
    let mut donation = Donation { p, donor, is_livesafe, globals, functions, sources };
    let mut room = MAX_WORDS.saturating_sub(size(root));
    // The calls of a callee that does not come along get stand-ins.
    for callee in Analyses::default().calls(donor).reached_from(root) {
        if callee != root && fits(callee, room) && donation.function(callee).is_ok() {
            room -= size(callee);
        }
    }
    donation.function(root)
}

impl<'a> Donation<'_, 'a> {
    /// Adds one function: livesafe if that is wanted and strict rules agree, and else as dead code.
    fn function(&mut self, function: Function<'a>) -> Result<Id, Refusal> {
        let insts = body::translate(self, function)?;
        let id = insts.first().or_refuse("the function is empty")?.id();
        let instruction = insts.iter().map(super::add_function::message::encode).collect();
        let dead = AddFunction { instruction, ..Default::default() };
        let is_added = self.is_livesafe
            && livesafe::with_limits(self.p, dead.clone(), &insts)
                .and_then(|m| self.p.apply(m))
                .is_ok();
        if !is_added {
            self.p.apply(dead)?;
        }
        self.functions.insert(function.id(), id);
        Ok(id)
    }
}
