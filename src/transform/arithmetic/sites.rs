//! Finding an operation to rewrite, among those that the shader has or could be given.

use crate::transform::prelude::*;

/// How often in a hundred a search brings in an opcode that the shader may lack.
const NEW_OPCODE: usize = 25;

impl Proposer<'_> {
    /// Searches the instructions that have a wanted opcode and that a result can depend on. Now and
    /// then, and when none will do, it first passes an operand through an identity that has one.
    pub(super) fn find_operation<T>(
        &mut self,
        wanted: impl Fn(Opcode) -> bool,
        accept: impl for<'s> Fn(&'s Proposer<'_>, Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let wanted = |opcode: Opcode| opcode.form().is_some() && wanted(opcode);
        let search = |p: &Self, only: Option<Opcode>| {
            let is_sought = |opcode| only.map_or_else(|| wanted(opcode), |only| only == opcode);
            p.find_by_opcode(is_sought, |inst| {
                require(p.cx().is_live(inst.operand(0)), "nothing depends on it")?;
                accept(p, inst)
            })
        };
        if !self.chance(NEW_OPCODE)
            && let Ok(found) = search(self, None)
        {
            return Ok(found);
        }
        let new = self.find(Opcode::all().iter(), |&new| {
            require(wanted(new), "it is not wanted").map(|()| new)
        })?;
        let is_added = self.route_through(new).is_ok();
        search(self, is_added.then_some(new))
    }
}
