//! Packs several parameters into one struct, which comes last.

use super::signature;
use crate::transform::prelude::*;

pub struct Site {
    function: FuncRef,
    packed: Id,
    /// For each member, the slot of its argument in a call.
    slots: Vec<usize>,
    types: Vec<Id>,
    /// Each call with the id of its struct.
    calls: Vec<(InstRef, Id)>,
}

impl Transformation for ReplaceParamsWithStruct {
    const ROLE: Role = Role::new(Family::Function, 5);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let own = [self.fresh_function_type_id, self.fresh_parameter_id];
        own.into_iter().chain(self.caller_id_to_fresh_composite_id.values()).collect()
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let first = self.parameter_id.first().or_refuse("it names no parameter")?;
        let (_, function) = signature::replaceable_parameter(cx, first)?;
        let (mut slots, mut types) = (Vec::new(), Vec::new());
        for id in &self.parameter_id {
            let (parameter, owner) = signature::replaceable_parameter(cx, id)?;
            parameter.such_that(owner == function, "belongs to another function")?;
            parameter.such_that(!slots.contains(&parameter.def.position()), "is named twice")?;
            slots.push(parameter.def.position());
            types.push(parameter.ty.id());
        }
        let packed = cx.module.struct_type(&types).or_refuse("the struct type is missing")?;
        let packed = cx.plain_type(packed)?.id();

        let given = self.caller_id_to_fresh_composite_id.to_map();
        let calls = function.callers().into_iter().map(|call| {
            let id =
                given.get(&call.id()).ok_or(Refusal::of(call, "is a call with no fresh id"))?;
            Ok((call.handle(), *id))
        });
        let calls = calls.collect::<Result<_, _>>()?;
        Ok(Site { function: function.handle(), packed, slots, types, calls })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        edit.add_parameter(site.function, site.packed, self.fresh_parameter_id);
        for (call, id) in site.calls {
            let old = edit.inst(call);
            let members = site.slots.iter().map(|&slot| old.id_at(slot));
            let pack = Instruction::value(Op::CompositeConstruct, site.packed, id).ids(members);
            let kept = old.id_operands().filter(|operand| !site.slots.contains(&operand.slot));
            let new = Instruction::value(Op::FunctionCall, old.type_id(), old);
            let new = new.ids(kept.map(Use::id)).ids([id]);
            edit.insert_before(call, pack);
            edit.replace(call, new);
        }
        for (member, (&id, ty)) in (0..).zip(self.parameter_id.iter().zip(site.types)) {
            let unpack = Instruction::value(Op::CompositeExtract, ty, id);
            let unpack = unpack.ids([self.fresh_parameter_id]).literals([member]);
            signature::replace_parameter(edit, site.function, unpack);
        }
        signature::retype(edit, site.function, self.fresh_function_type_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (members, calls) = p.find_signature(|p, function| {
            // A limit on depth keeps the pass from wrapping its own structs for ever.
            let fits = |def: &Inst<'_>| {
                signature::replaceable_parameter(p.cx(), *def).is_ok_and(|(v, _)| v.ty.depth() < 4)
            };
            let mut members: Vec<_> =
                function.parameters().filter(fits).map(|def| (def.id(), def.type_id())).collect();
            require(!members.is_empty(), "no parameter can be a member")?;
            p.shuffle(&mut members);
            members.truncate(p.between(1, 5) as usize);
            Ok((members, words(function.callers())))
        })?;
        let (parameters, types): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        p.struct_type(&types)?;
        p.apply(ReplaceParamsWithStruct {
            parameter_id: words(parameters),
            fresh_function_type_id: p.fresh(),
            fresh_parameter_id: p.fresh(),
            caller_id_to_fresh_composite_id: (calls.into_iter())
                .map(|call| UInt32Pair::of(call, p.fresh()))
                .collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn pack(t: &Fixture, parameters: &str, calls: &str) -> ReplaceParamsWithStruct {
        ReplaceParamsWithStruct {
            parameter_id: t.ids(parameters),
            fresh_function_type_id: t.id("new_type"),
            fresh_parameter_id: t.id("new"),
            caller_id_to_fresh_composite_id: t.pairs(calls),
        }
    }

    #[test]
    fn callers_pack_and_the_callee_unpacks() {
        let mut t = signature::fixture("%Pair = OpTypeStruct %float %int");
        t.apply(pack(&t, "b a", "call:packed"));
        t.assert_has(
            "%packed = OpCompositeConstruct %Pair %float_1 %int_1
             %call = OpFunctionCall %int %f %v %packed",
        );
        t.assert_has("%a = OpCompositeExtract %int %new 1\n%b = OpCompositeExtract %float %new 0");
    }

    #[test]
    fn refusals() {
        let t = signature::fixture(
            "%One = OpTypeStruct %int\n%Block = OpTypeStruct %float
             OpDecorate %Block Block\nOpMemberDecorate %Block 0 Offset 0",
        );
        t.refuses(pack(&t, "", "call:packed"), "names no parameter");
        t.refuses(pack(&t, "a a", "call:packed"), "named twice");
        t.refuses(pack(&t, "a p", "call:packed"), "%p is no plain data");
        t.refuses(pack(&t, "a b", "call:packed"), "struct type is missing");
        t.refuses(pack(&t, "b", "call:packed"), "%Block is no plain data");
        t.refuses(pack(&t, "a", ""), "%call is a call with no fresh id");
    }
}
