//! Finding instructions by opcode first, so that the common opcodes do not drown the rare ones.

use super::opcodes::Opcode;
use crate::transform::prelude::*;

/// How often in a hundred a search brings in an opcode that the shader may lack.
const NEW_OPCODE: usize = 25;

impl Proposer<'_> {
    /// The wanted opcodes of the shader's own live code, each once. Now and then, and when there is
    /// none, it passes an operand through an identity with any wanted opcode, and lists that alone.
    pub(super) fn live_opcodes(&mut self, wanted: impl Fn(Opcode) -> bool) -> Vec<Opcode> {
        let cx = self.cx();
        let functions = cx.module.functions().filter(|&function| !cx.facts.is_livesafe(function));
        let blocks = functions.flat_map(|f| f.blocks()).filter(|&block| !cx.facts.is_dead(block));
        let mut opcodes = Vec::new();
        for opcode in blocks.flat_map(|block| block.insts()).map(Opcode::of) {
            if opcode.form().is_some() && !opcodes.contains(&opcode) {
                opcodes.push(opcode);
            }
        }
        opcodes.retain(|&opcode| wanted(opcode));
        if (opcodes.is_empty() || self.chance(NEW_OPCODE))
            && let Ok(opcode) = self.pick(Opcode::all().filter(|&opcode| wanted(opcode)))
            && self.route_through(opcode).is_ok()
        {
            return vec![opcode];
        }
        opcodes
    }

    /// Searches the instructions that have one of these opcodes and that a result can depend on.
    pub(super) fn find_by_opcode<'s, T>(
        &'s self,
        opcodes: &[Opcode],
        mut accept: impl FnMut(Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.find(opcodes.iter(), |&opcode| {
            self.find_inst(|inst| {
                require(Opcode::of(inst) == opcode, "it has another opcode")?;
                require(self.cx().is_live(inst.operand(0)), "nothing depends on it")?;
                accept(inst)
            })
        })
    }
}
