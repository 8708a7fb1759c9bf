//! Adds a whole function, as dead code or made livesafe. Its variables and pointer parameters have
//! irrelevant pointees.
//!
//! The message can hold any instructions, so this precondition alone works by building: it adds
//! the function to an excerpt of the module and asks `verify`.

mod harden;
pub(super) mod message;
pub(super) mod ranges;
#[cfg(test)]
mod tests;
pub(super) mod vet;

use crate::{analysis::Analyses, ir::Module, transform::prelude::*, verify::verify_new_function};

impl Transformation for AddFunction {
    const ROLE: Role = Role::new(Family::Function, 5);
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
        let mut trial = Trial::of(cx, &insts).or_refuse("the function is invalid")?;
        if !self.is_livesafe {
            return Ok(insts);
        }
        let changes = harden::plan(self, (cx, trial.context(cx)), trial.function())?;
        changes.into_iter().for_each(|change| change.make(&mut trial.module.edit()));
        let code = trial.function().all_insts().filter(|inst| inst.op() != Op::FunctionEnd);
        let insts: Vec<_> = code.map(|inst| inst.get().clone()).collect();

        let trial = Trial::of(cx, &insts).or_refuse("made livesafe, the function is invalid")?;
        if cx.is_strict() {
            vet::livesafe(trial.context(cx), trial.function())?;
        }
        Ok(insts)
    }

    fn apply(&self, insts: Vec<Instruction>, edit: &mut Edit<'_>) {
        edit.add_whole_function(insts);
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

/// A valid new function, with as much of the module as it refers to.
struct Trial {
    module: Module,
    analyses: Analyses,
    function: FuncRef,
}

impl Trial {
    fn of(cx: Context<'_>, insts: &[Instruction]) -> Option<Trial> {
        let calls = insts.iter().filter(|inst| inst.op() == Op::FunctionCall);
        if calls
            .filter_map(|call| cx.module.find_function(call.id_at(0)))
            .any(Function::is_entry_point)
        {
            return None;
        }
        let (mut module, analyses) = (cx.excerpt_for(insts), Analyses::default());
        let function = module.edit().add_whole_function(insts.iter().cloned())?;
        verify_new_function(module.function(function), &analyses, cx.options).ok()?;
        Some(Trial { module, analyses, function })
    }

    fn function(&self) -> Function<'_> {
        self.module.function(self.function)
    }

    fn context<'m>(&'m self, outer: Context<'m>) -> Context<'m> {
        Context { module: &self.module, analyses: &self.analyses, ..outer }
    }
}
