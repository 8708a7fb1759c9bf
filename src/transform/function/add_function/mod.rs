//! Adds a whole function, as dead code or made livesafe. Its variables and pointer parameters have
//! irrelevant pointees.
//!
//! The message can hold any instructions, so this precondition alone works by building: it adds
//! the function to a scratch copy of the module and asks `verify`.

mod harden;
pub(super) mod message;
pub(super) mod ranges;
#[cfg(test)]
mod tests;
pub(super) mod vet;

use crate::{
    ir::{Editor, Module},
    transform::prelude::*,
    verify::verify_new_function,
};

impl Transformation for AddFunction {
    /// The function as it is added, without its `OpFunctionEnd`.
    type Site = Vec<Instruction>;

    fn fresh_ids(&self) -> Vec<u32> {
        let results = self.instruction.iter().map(|inst| inst.result_id);
        let mut ids: Vec<_> = results.filter(|&id| id != 0).collect();
        if self.is_livesafe {
            ids.push(self.loop_limiter_variable_id);
            for info in &self.loop_limiter_info {
                ids.extend([info.load_id, info.increment_id, info.compare_id, info.logical_op_id]);
            }
            let clamps = self.access_chain_clamping_info.iter();
            let pairs = clamps.flat_map(|info| &info.compare_and_select_ids);
            ids.extend(pairs.flat_map(|pair| [pair.first, pair.second]));
        }
        ids
    }

    fn check(&self, cx: Context<'_>) -> Result<Vec<Instruction>, Refusal> {
        let insts = message::decode_function(cx.module, &self.instruction)?;
        let (mut module, analyses) = (cx.module.clone(), cx.analyses.clone());
        let function = build(&mut module.edit(), insts).or_refuse("there are no instructions")?;
        let is_valid = |module: &Module| {
            verify_new_function(module.function(function), &analyses, cx.options).is_ok()
        };
        require(is_valid(&module), "the function is invalid")?;

        if self.is_livesafe {
            let scratch = Context { module: &module, analyses: &analyses, ..cx };
            let changes = harden::plan(self, scratch, module.function(function))?;
            changes.into_iter().for_each(|change| change.make(&mut module.edit()));
            require(is_valid(&module), "made livesafe, the function is invalid")?;
            if cx.is_strict() {
                let scratch = Context { module: &module, analyses: &analyses, ..cx };
                vet::livesafe(scratch, module.function(function))?;
            }
        }
        let added = module.function(function).all_insts();
        Ok(added.filter(|inst| inst.op() != Op::FunctionEnd).map(|i| i.get().clone()).collect())
    }

    fn apply(&self, insts: Vec<Instruction>, edit: &mut Edit<'_>) {
        build(edit, insts);
        // The loop limiter is not in the message, so its value stays relevant.
        for inst in &self.instruction {
            let is_pointer = edit.find_type(inst.result_type_id).is_some_and(Type::is_pointer);
            match Op::from_u32(inst.opcode) {
                Some(Op::Function) if self.is_livesafe => edit.facts.add_livesafe(inst.result_id),
                Some(Op::Label) if !self.is_livesafe => edit.facts.add_dead(inst.result_id),
                Some(Op::Variable | Op::FunctionParameter) if is_pointer => {
                    edit.facts.add_irrelevant_pointee(inst.result_id);
                }
                _ => {}
            }
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let function = super::donate::donate(p)?;
        if p.chance(90) {
            // The function is there even if nothing can call it.
            _ = p.call_somewhere(function);
        }
        Ok(())
    }
}

/// Adds a function, given its `OpFunction`, its parameters and its blocks.
fn build(edit: &mut Editor<'_>, insts: Vec<Instruction>) -> Option<FuncRef> {
    let mut insts = insts.into_iter();
    let function = edit.add_function(insts.next()?);
    let mut block = None;
    for inst in insts {
        match (inst.op(), block) {
            (Op::Label, _) => block = Some(edit.append_block(function, inst.id())),
            (_, Some(block)) => _ = edit.append(block, inst),
            (_, None) => _ = edit.add_parameter(function, inst.type_id(), inst.id()),
        }
    }
    Some(function)
}
