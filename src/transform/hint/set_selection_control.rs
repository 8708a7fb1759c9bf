//! Sets or clears the hint on whether to flatten a selection.

use super::{merge_inst, part_of_selection, set_literals_from};
use crate::transform::prelude::*;
use spirv::SelectionControl as Control;

const HINTS: [u32; 3] = [0, Control::FLATTEN.bits(), Control::DONT_FLATTEN.bits()];

impl Transformation for SetSelectionControl {
    const ROLE: Role = Role::new(Family::Hint, 2);
    type Site = InstRef;

    fn check(&self, cx: Context<'_>) -> Result<InstRef, Refusal> {
        require(HINTS.contains(&self.selection_control), "the mask is no single hint")?;
        Ok(merge_inst(cx, self.block_id, Op::SelectionMerge)?.handle())
    }

    fn apply(&self, merge: InstRef, edit: &mut Edit<'_>) {
        set_literals_from(edit, merge, 1, [self.selection_control]);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let merge = part_of_selection(p, Op::SelectionMerge)?;
        let header = p.cx().module.inst(merge).block().or_refuse("it is in no block")?;
        let selection_control = p.pick(HINTS.into_iter().filter(|&h| h != header.end().word(1)))?;
        p.apply(SetSelectionControl { block_id: header.id().get(), selection_control })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn a_header_takes_one_hint() {
        let body = "
            OpSelectionMerge %merge Flatten
            OpSwitch %int_0 %merge
            %merge = OpLabel
            OpReturn";
        let mut t = Fixture::new("", body);
        let set = |t: &Fixture, block, selection_control| SetSelectionControl {
            block_id: t.id(block),
            selection_control,
        };
        t.apply(set(&t, "entry", 2));
        t.assert_has("OpSelectionMerge %merge DontFlatten");
        t.refuses(set(&t, "entry", 3), "no single hint");
        t.refuses(set(&t, "merge", 1), "heads no such construct");
    }
}
