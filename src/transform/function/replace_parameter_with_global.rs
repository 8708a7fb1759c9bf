//! Passes one parameter through a new Private variable, which each call stores to first.

use super::signature;
use crate::transform::{memory::interface::may_have_effects, prelude::*};

pub struct Site {
    function: FuncRef,
    /// The slot of the argument in a call.
    slot: usize,
    ty: Id,
    pointer: Id,
    zero: Id,
    is_irrelevant: bool,
}

impl Transformation for ReplaceParameterWithGlobal {
    const ROLE: Role = Role::new(Family::Function, 5);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.function_type_fresh_id, self.global_variable_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (parameter, function) = storable(cx, self.parameter_id.into())?;
        let pointer = cx.module.pointer_type(StorageClass::Private, parameter.ty);
        Ok(Site {
            function: function.handle(),
            slot: parameter.def.position(),
            ty: parameter.ty.id(),
            zero: cx.number(parameter.ty, 0, Relevance::Relevant)?.id(),
            pointer: pointer.or_refuse("the Private pointer type is missing")?.id(),
            is_irrelevant: cx.facts.is_irrelevant(parameter.def),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let global = self.global_variable_fresh_id;
        edit.add_variable((site.pointer, global), StorageClass::Private, site.zero, None);
        let load = Instruction::load(site.ty, self.parameter_id, global);
        signature::replace_parameter(edit, site.function, load);
        for call in signature::calls_of(edit.function(site.function)) {
            let argument = edit.inst(call).id_at(site.slot);
            edit.insert_before(call, Instruction::store(global, argument));
            edit.update(call, |call| _ = call.operands.remove(site.slot));
        }
        signature::retype(edit, site.function, self.function_type_fresh_id);
        if site.is_irrelevant {
            edit.facts.add_irrelevant_pointee(global);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (parameter, ty) = p.find_signature(|p, function| {
            p.find(function.parameters(), |def| {
                storable(p.cx(), def.id()).map(|_| (def.id(), def.type_id()))
            })
        })?;
        p.number(ty, 0, Relevance::Relevant)?;
        p.pointer_type(StorageClass::Private, ty)?;
        p.apply(ReplaceParameterWithGlobal {
            function_type_fresh_id: p.fresh(),
            parameter_id: parameter.get(),
            global_variable_fresh_id: p.fresh(),
        })
    }
}

fn storable(cx: Context<'_>, id: Id) -> Result<(Value<'_>, Function<'_>), Refusal> {
    let (parameter, function) = signature::replaceable_parameter(cx, id)?;
    let fits = parameter.ty.fits_variable(StorageClass::Private);
    parameter.such_that(fits, "cannot be held by a new variable")?;
    may_have_effects(cx, function)?;
    Ok((parameter, function))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const POINTER: &str = "%ptr_private = OpTypePointer Private %int";

    fn replace(t: &Fixture, parameter: &str) -> ReplaceParameterWithGlobal {
        ReplaceParameterWithGlobal {
            function_type_fresh_id: t.id("new_type"),
            parameter_id: t.id(parameter),
            global_variable_fresh_id: t.id("global"),
        }
    }

    #[test]
    fn callers_store_and_the_callee_loads() {
        let mut t = signature::fixture(&format!("; spv1.4\n{POINTER}")).knowing("irrelevant a");
        t.refuses(replace(&t, "b"), "pointer type is missing");
        t.refuses(replace(&t, "p"), "no plain data");
        t.refuses(replace(&t, "junk"), "no parameter");
        t.apply(replace(&t, "a"));
        t.assert_has("OpStore %global %int_1\n%call = OpFunctionCall %int %f %float_1 %v");
        t.assert_has("%local = OpVariable %ptr_int Function\n%a = OpLoad %int %global");
        assert!(t.facts().has_irrelevant_pointee(t.id("global")));
    }

    #[test]
    fn a_const_function_may_not_come_to_read_memory() {
        let mut t = Fixture::new(
            &format!("{POINTER}\n%f_type = OpTypeFunction %int %int"),
            "OpReturn\nOpFunctionEnd\n%f = OpFunction %int Const %f_type
             %a = OpFunctionParameter %int\n%top = OpLabel\nOpReturnValue %a",
        );
        t.apply_leniently(replace(&t, "a"), "Pure or Const");
    }
}
