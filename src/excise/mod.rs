//! Takes the construct of a known entry out of a module, and disturbs the rest as little as it can.
//!
//! A second bug must survive this, or it would pass for the known one. So most remedies are
//! equivalent rewrites. Where there is none, an instruction's result is replaced by the value that
//! the interpreter first saw there, which is equivalent for code that runs once. A few remedies
//! change what the module means, such as taking out a variable with its stores, repacking a buffer,
//! dropping an initialiser, or changing the signedness of an atomic.

mod control;
mod declarations;
mod operations;
mod switches;
#[cfg(test)]
mod tests;
mod values;

use crate::{
    interp::{self, Inputs},
    ir::{IdMap, Module},
    known::{KnownEntry, Remedy, Site, Spot},
    reduce::Draft,
    transform::Shader,
};
use std::{
    cell::OnceCell,
    ops::{Deref, DerefMut},
};

/// A remedy may leave more to do, as for a loop exit inside several switches.
const MAX_ROUNDS: usize = 16;

/// The valid module without an entry's construct. None if no remedy gives one.
pub fn excise(shader: &Shader, inputs: &Inputs, entry: &KnownEntry) -> Option<Shader> {
    let mut current = shader.clone().with_facts(Default::default());
    let before = Before { module: shader.module(), inputs, values: OnceCell::new() };
    for _ in 0..MAX_ROUNDS {
        let candidates = entry.sites(current.module(), current.analyses());
        if candidates.is_empty() {
            return Some(current);
        }
        current = candidates.iter().find_map(|sites| {
            let mut changed = current.module().clone();
            let mut surgery = Surgery { draft: Draft::new(&mut changed, true), before: &before };
            let treated = sites.iter().filter_map(|&site| surgery.treat(site)).count();
            // The next round looks for sites, which takes a valid module.
            (treated > 0).then(|| Shader::new(changed, shader.options()).ok())?
        })?;
    }
    entry.sites(current.module(), current.analyses()).is_empty().then_some(current)
}

/// The module as it was. Its ids keep their meaning through every edit.
struct Before<'a> {
    module: &'a Module,
    inputs: &'a Inputs,
    values: OnceCell<IdMap<Vec<u64>>>,
}

impl Before<'_> {
    fn values(&self) -> &IdMap<Vec<u64>> {
        self.values.get_or_init(|| interp::first_values(self.module, self.inputs))
    }
}

/// A module that is being edited. An earlier edit may have dealt with a site, so each remedy looks
/// everything up again, and gives none if it is moot or impossible.
struct Surgery<'a> {
    draft: Draft<'a>,
    before: &'a Before<'a>,
}

impl<'a> Deref for Surgery<'a> {
    type Target = Draft<'a>;

    fn deref(&self) -> &Draft<'a> {
        &self.draft
    }
}

impl DerefMut for Surgery<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.draft
    }
}

impl Surgery<'_> {
    fn treat(&mut self, Site { spot, remedy }: Site) -> Option<()> {
        match spot {
            Spot::Inst(inst) => {
                self.present(inst)?;
                match remedy {
                    Remedy::Replace => self.rewrite(inst).or_else(|| self.take_out(inst)),
                    Remedy::Repack => self.repack(inst),
                    Remedy::Rename => self.rename(inst),
                    Remedy::Unname => self.unname_members(inst),
                    Remedy::GivePosition => self.give_position(inst),
                    Remedy::DropQualifiers => self.drop_qualifiers(inst),
                    Remedy::TestLate => self.test_late(inst),
                    Remedy::RoundLayer => self.round_layer(inst),
                    _ => None,
                }
            }
            Spot::Operand(operand) => {
                let user = self.operand(operand).user.handle();
                self.present(user)?;
                let treated = match remedy {
                    Remedy::Spill => self.spill(operand),
                    Remedy::Constant => self.make_constant(operand),
                    _ => self.rewrite(user),
                };
                treated.or_else(|| self.take_out(user))
            }
            Spot::Block(block) if self.block(block).is_removed() => None,
            Spot::Block(block) => {
                let function = self.block(block).function().handle();
                match remedy {
                    // What is out of order even so is outside every construct.
                    Remedy::Reorder => {
                        self.reorder(function).or_else(|| self.drop_unreachable(function))
                    }
                    Remedy::DropUnreachable => self.drop_unreachable(function),
                    Remedy::SplitHeader => self.split_header(block),
                    Remedy::Return => {
                        self.return_terminator(function).map(|end| self.set_terminator(block, end))
                    }
                    Remedy::NoFallThrough => self.end_fall_through(block),
                    Remedy::LeaveSwitchFirst => self.leave_switch_first(block),
                    Remedy::NumberCases => self.number_cases(block),
                    Remedy::OneLiteralEach => self.one_literal_each(block),
                    _ => None,
                }
            }
        }
    }
}
