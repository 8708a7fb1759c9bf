//! The small selection that keeps one side effect under its condition.

use super::diamond::{Diamond, placeholder_type};
use crate::transform::prelude::*;

impl SideEffectWrapperInfo {
    /// A guard whose placeholder is zero, or undefined if the module declares no zero.
    pub(super) fn drawn(cx: Context<'_>, inst: Inst<'_>, fresh: &mut dyn FnMut() -> u32) -> Self {
        let mut guard = SideEffectWrapperInfo {
            instruction: inst.describe(),
            merge_block_id: fresh(),
            execute_block_id: fresh(),
            ..Default::default()
        };
        if let Some(ty) = placeholder_type(inst) {
            guard.actual_result_id = fresh();
            guard.alternative_block_id = fresh();
            guard.placeholder_result_id = fresh();
            let zero = cx.number(ty, 0, Relevance::Irrelevant);
            let zero = zero.or_else(|_| cx.number(ty, 0, Relevance::Relevant));
            guard.value_to_copy_id = zero.map_or(0, |zero| zero.id().get());
        }
        guard
    }

    /// The ids that it may define. The last three are only for an instruction with a value.
    pub(super) fn ids(&self) -> [u32; 5] {
        [
            self.merge_block_id,
            self.execute_block_id,
            self.actual_result_id,
            self.alternative_block_id,
            self.placeholder_result_id,
        ]
    }

    /// Refuses unless it has all that a guard of `inst` needs.
    pub(super) fn check<'m>(
        &self,
        cx: Context<'m>,
        diamond: &Diamond<'m>,
        inst: Inst<'m>,
    ) -> Result<(), Refusal> {
        let ty = placeholder_type(inst);
        let needed = if ty.is_some() { 5 } else { 2 };
        require(!self.ids()[..needed].contains(&0), "a fresh id is missing")?;
        let Some(ty) = ty else { return Ok(()) };
        if self.value_to_copy_id == 0 {
            let never_runs = || cx.facts.is_dead(diamond.header);
            return cx.strictly(never_runs, "a placeholder would be undefined");
        }
        let point = diamond.header.end();
        let value = cx.value(self.value_to_copy_id)?.of_type(ty)?.available_at(inst)?;
        // The copy runs only when the arm is not taken, and then the arm's values mean nothing.
        cx.strictly(|| cx.is_available(value.def, point), "a placeholder comes from its own arm")?;
        value.defined_at(point).map(drop)
    }

    /// Makes `inst` of `block` run only if `condition` equals `when`. Returns the block that holds
    /// the code after it, and the labels of all new blocks.
    pub(super) fn enclose(
        &self,
        edit: &mut Edit<'_>,
        (block, inst): (BlockRef, InstRef),
        (condition, when): (Id, bool),
    ) -> (BlockRef, Vec<u32>) {
        let view = edit.inst(inst);
        let (id, ty) = (view.id(), placeholder_type(view).map(Type::id));
        let next = view.next().map_or(inst, Inst::handle);
        let execute = edit.split_block(block, inst, self.execute_block_id);
        let merge = edit.split_block(execute, next, self.merge_block_id);
        let mut labels = vec![self.execute_block_id, self.merge_block_id];

        let mut skip = self.merge_block_id;
        if let Some(ty) = ty {
            skip = self.alternative_block_id;
            labels.push(skip);
            let source = Id::from(self.value_to_copy_id).some();
            let op = if source.is_some() { Op::CopyObject } else { Op::Undef };
            let placeholder = self.placeholder_result_id;
            let alternative = edit.add_block_before(merge, skip);
            edit.append(alternative, Instruction::value(op, ty, placeholder).ids(source));
            edit.append(alternative, Instruction::branch(self.merge_block_id));
            edit.facts.add_irrelevant(placeholder);

            edit.update(inst, |inst| inst.set_id(self.actual_result_id));
            let incoming = [(self.actual_result_id, self.execute_block_id), (placeholder, skip)];
            let incoming = incoming.map(|(value, from)| (value.into(), from.into()));
            edit.prepend(merge, Instruction::phi(ty, id, incoming));
        }

        let run = self.execute_block_id;
        let (yes, no) = if when { (run, skip) } else { (skip, run) };
        let branch = edit.block(block).terminator().handle();
        edit.insert_before(branch, Instruction::selection_merge(self.merge_block_id));
        edit.replace(branch, Instruction::branch_if(condition, yes, no));
        (merge, labels)
    }
}
