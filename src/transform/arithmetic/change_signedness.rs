//! Runs an instruction on operands, or to a result, of the other signedness.
//!
//! In SPIR-V the opcode says whether an operation is signed, and the types say nothing. Compilers
//! whose own operations go by type must make up for that.

use super::{
    code::{Class, Code, Lines, Shape, Typed},
    opcodes::{Form, Sign},
};
use crate::transform::{prelude::*, propose::insertion_point};

pub struct Site {
    inst: InstRef,
    point: InstRef,
    /// Each operand that changes, and its cast.
    casts: Vec<(OperandRef, Id)>,
}

impl Transformation for ChangeSignedness {
    const ROLE: Role = Role::new(Family::Arithmetic, 10);
    type Site = (Site, Lines);

    fn fresh_ids(&self) -> Vec<u32> {
        self.fresh_ids.iter().flat_map(NewIds::all).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let Ok((_, code)) = self.plan(cx) {
            self.fresh_ids = code.enough_ids(fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (site, code) = self.plan(cx)?;
        Ok((site, code.finish()?))
    }

    fn apply(&self, (site, mut lines): Self::Site, edit: &mut Edit<'_>) {
        let result = lines.code.pop_if(|_| self.changes_result);
        lines.insert(edit, site.point);
        site.casts.into_iter().for_each(|(operand, cast)| edit.set_operand(operand, cast));
        if let Some(result) = result {
            let old = edit.inst(site.inst);
            let back = Instruction::value(Op::Bitcast, old.type_id(), old.id()).ids([result.id()]);
            edit.update(site.inst, |inst| {
                inst.set_id(result.id());
                inst.set_type(result.type_id());
            });
            edit.insert_after(site.inst, back);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let message = p.find_operation(takes_either_sign, |p, inst| {
            let cx = p.cx();
            // The chances for each operand and for the result: all, operands, result, or any.
            let modes = [(100, 100), (100, 0), (0, 100), (50, 50)];
            p.find(modes.into_iter(), |(operand_chance, result_chance)| {
                let changes_result = result_of(inst).is_ok() && p.chance(result_chance);
                let changes = |&operand: &Use<'_>| match sign_of(operand) {
                    Sign::Free => input(cx, operand).is_ok() && p.chance(operand_chance),
                    Sign::Tied => changes_result,
                    Sign::Fixed => false,
                };
                let message = ChangeSignedness {
                    instruction: inst.describe(),
                    in_operand_index: inst.id_operands().filter(changes).map(index_of).collect(),
                    changes_result,
                    fresh_ids: None,
                };
                message.plan(cx).map(|_| message)
            })
        })?;
        p.apply(message)
    }
}

impl ChangeSignedness {
    fn plan<'m>(&self, cx: Context<'m>) -> Result<(Site, Code<'m>), Refusal> {
        let (inst, listed) = (cx.inst(self.instruction)?, &self.in_operand_index);
        require(Opcode::of(inst).form().is_some(), "the instruction is no integer operation")?;
        let only_casts = inst.op() == Op::Bitcast
            && inst.ty().zip(inst.type_at(0)).is_some_and(|(to, from)| to.equals_up_to_sign(from));
        require(!only_casts, "the instruction only changes signedness itself")?;
        // RelaxedPrecision extends a result according to its type.
        require(cx.decorations(inst).is_empty(), "the result has a decoration")?;
        require(self.changes_result || !listed.is_empty(), "nothing would change")?;
        let point = insertion_point(cx, inst.operand(0))?;

        let (mut code, mut casts) = (Code::new(cx, &self.fresh_ids), Vec::new());
        let mut listed = listed.iter().peekable();
        for operand in inst.id_operands() {
            let changes = listed.next_if_eq(&&index_of(operand)).is_some();
            match sign_of(operand) {
                Sign::Free => {}
                Sign::Tied => {
                    require(changes == self.changes_result, "an operand is tied to the result")?
                }
                Sign::Fixed => require(!changes, "an operand must keep its type")?,
            }
            if changes {
                let value = input(cx, operand)?;
                casts.push((operand.handle(), code.cast(value, !value.shape.signed)?.id));
            }
        }
        require(listed.next().is_none(), "the list of operands is wrong")?;
        if self.changes_result {
            // This only reserves the type and the id.
            let shape = result_of(inst)?;
            code.push(shape.with_sign(!shape.signed), Instruction::new(Op::Undef))?;
        }
        Ok((Site { inst: inst.handle(), point: point.handle(), casts }, code))
    }
}

/// Its index in the message. That equals its slot, since no multi-word literal comes before it.
fn index_of(operand: Use<'_>) -> u32 {
    operand.slot as u32
}

fn sign_of(operand: Use<'_>) -> Sign {
    let opcode = Opcode::of(operand.user);
    let is_int = operand.def().and_then(Inst::ty).is_some_and(|ty| ty.scalar().is_int());
    let argument = operand.slot.checked_sub(opcode.first_slot()).filter(|_| is_int);
    argument.map_or(Sign::Fixed, |argument| opcode.sign_of(argument))
}

fn input<'m>(cx: Context<'m>, operand: Use<'m>) -> Result<Typed, Refusal> {
    let value = Typed::of(cx.replaceable(operand)?)?;
    let is_narrow_selector = operand.user.op() == Op::Switch && value.shape.width < 32;
    require(!is_narrow_selector, "narrow case literals are extended according to the type")?;
    Ok(value)
}

fn result_of(inst: Inst<'_>) -> Result<Shape, Refusal> {
    let shape = Shape::of(inst.ty().or_refuse("there is no result")?)?;
    let is_free = shape.class == Class::Int && Opcode::of(inst).result_ignores_sign();
    is_free.then_some(shape).or_refuse("the result must keep its type")
}

/// Leaves out most opcodes that never have an integer of free signedness.
fn takes_either_sign(opcode: Opcode) -> bool {
    let is_other = |op: Op| {
        op.between(Op::LogicalEqual, Op::LogicalNot)
            || op.between(Op::FOrdEqual, Op::FUnordGreaterThanEqual)
            || matches!(op, Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv)
    };
    !matches!(opcode.form(), Some(Form::Unsigned | Form::Reduce | Form::Gather))
        && !matches!(opcode, Opcode::Core(op) if is_other(op))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals =
            "OpCapability Int16\n%short = OpTypeInt 16 1\nOpDecorate %rough RelaxedPrecision";
        let body = "
            %word = OpAccessChain %ptr_word %data %int_0 %int_1
            %shift = OpShiftRightArithmetic %int %int_3 %uint_1
            %field = OpBitFieldSExtract %int %shift %int_0 %int_2
            %rest = OpUMod %uint %uint_8 %uint_1
            %real = OpConvertSToF %float %int_3
            %whole = OpConvertFToU %uint %real
            %cast = OpBitcast %int %whole
            %rough = OpSNegate %int %cast
            %narrow = OpSConvert %short %rough
            OpSelectionMerge %next None
            OpSwitch %narrow %next
            %next = OpLabel
            OpSelectionMerge %end None
            OpSwitch %field %end -1 %end
            %end = OpLabel
            OpReturn";
        Fixture::new(globals, body)
    }

    fn change(
        instruction: Option<InstructionDescriptor>,
        operands: &[u32],
        changes_result: bool,
    ) -> ChangeSignedness {
        ChangeSignedness {
            instruction,
            in_operand_index: operands.into(),
            changes_result,
            fresh_ids: None,
        }
    }

    #[test]
    fn operands_and_result_change_apart_or_together() {
        let mut t = fixture();
        let ids = |t: &Fixture, code| Some(NewIds { code: t.ids(code), declarations: vec![] });
        t.apply(ChangeSignedness { fresh_ids: ids(&t, "a"), ..change(t.at("shift"), &[], true) });
        t.apply(ChangeSignedness {
            fresh_ids: ids(&t, "b c d"),
            ..change(t.at("field"), &[0, 2], true)
        });
        t.assert_has(
            "%a = OpShiftRightArithmetic %uint %int_3 %uint_1
             %shift = OpBitcast %int %a
             %b = OpBitcast %uint %shift
             %c = OpBitcast %uint %int_2
             %d = OpBitFieldSExtract %uint %b %int_0 %c
             %field = OpBitcast %int %d",
        );
        t.apply(ChangeSignedness {
            fresh_ids: ids(&t, "e"),
            ..change(t.after("next", Op::Switch), &[0], false)
        });
        t.assert_has("%e = OpBitcast %uint %field\nOpSelectionMerge %end None\nOpSwitch %e %end 4294967295 %end");
        t.apply(change(t.at("word"), &[2], false));
        t.apply(change(t.at("real"), &[0], false));
    }

    #[test]
    fn some_types_must_stay() {
        let t = fixture().knowing("irrelevant int_3");
        t.refuses(change(t.at("field"), &[0], false), "tied to the result");
        t.refuses(change(t.at("field"), &[], true), "tied to the result");
        t.refuses(change(t.at("field"), &[2, 1], false), "list of operands is wrong");
        t.refuses(change(t.at("field"), &[], false), "nothing would change");
        t.refuses(change(t.at("rest"), &[1], false), "operand must keep its type");
        t.refuses(change(t.at("whole"), &[], true), "result must keep its type");
        t.refuses(change(t.at("word"), &[1], false), "must stay as it is");
        t.refuses(change(t.at("cast"), &[0], false), "only changes signedness");
        t.refuses(change(t.at("rough"), &[0], false), "result has a decoration");
        t.refuses(change(t.at("narrow"), &[0], false), "%rough has a decoration");
        t.refuses(change(t.at("shift"), &[0], false), "is irrelevant");
        t.refuses(change(t.after("narrow", Op::Switch), &[0], false), "narrow case literals");
        t.refuses(change(t.after("end", Op::Return), &[], true), "no integer operation");
    }
}
