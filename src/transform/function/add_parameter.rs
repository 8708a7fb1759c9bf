//! Adds an unused parameter, and an argument at each call. It is irrelevant, or its pointee is.

use super::{calling, signature};
use crate::transform::prelude::*;

impl Transformation for AddParameter {
    const ROLE: Role = Role::new(Family::Function, 3);
    type Site = (FuncRef, Vec<(InstRef, Id)>);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.parameter_fresh_id, self.function_type_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        use StorageClass::*;
        let function = signature::changeable(cx, self.function_id)?;
        let has_room = function.parameters().len() < signature::MAX_PARAMETERS;
        require(has_room, "it would have more parameters than SPIR-V allows")?;
        let ty = cx.ty(self.parameter_type_id)?;
        match ty.kind() {
            TypeKind::Pointer { class: Function | Private, pointee } => cx.plain_type(pointee)?,
            TypeKind::Pointer { class: Workgroup, pointee } => {
                cx.strictly(|| false, "other invocations see Workgroup memory")?;
                cx.plain_type(pointee)?
            }
            _ => cx.plain_type(ty)?,
        };

        let given = self.call_parameter_ids.to_map();
        let arguments = function.callers().into_iter().map(|call| {
            let id =
                given.get(&call.id()).ok_or(Refusal::of(call, "is a call with no argument"))?;
            Ok((call.handle(), calling::argument(cx, id, ty.id(), call)?.id()))
        });
        Ok((function.handle(), arguments.collect::<Result<_, _>>()?))
    }

    fn apply(&self, (function, arguments): Self::Site, edit: &mut Edit<'_>) {
        edit.add_parameter(function, self.parameter_type_id, self.parameter_fresh_id);
        for (call, argument) in arguments {
            edit.push_operand(call, Operand::Id(argument));
        }
        signature::retype(edit, function, self.function_type_fresh_id);
        match edit.find_type(self.parameter_type_id).is_some_and(Type::is_pointer) {
            true => edit.facts.add_irrelevant_pointee(self.parameter_fresh_id),
            false => edit.facts.add_irrelevant(self.parameter_fresh_id),
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let function = p.find_signature(|_, function| {
            require(function.parameters().len() < signature::PLENTY, "it has parameters enough")?;
            Ok(function.id())
        })?;
        p.add_any_parameter(function)
    }
}

impl Proposer<'_> {
    /// Gives a function one more parameter, mostly no pointer.
    pub(super) fn add_any_parameter(&mut self, function: Id) -> Result<(), Refusal> {
        let mut ty = self.any_data_type()?;
        if self.chance(25) {
            ty = self
                .pointer_type(self.one_of([StorageClass::Function, StorageClass::Private]), ty)?;
        }
        let mut call_parameter_ids = Vec::new();
        for call in signature::calls_of(self.cx().function(function)?) {
            let argument = self.any_argument(ty, call, &[])?;
            call_parameter_ids.push(UInt32Pair::of(self.cx().module.inst(call), argument));
        }
        self.apply(AddParameter {
            function_id: function.get(),
            parameter_fresh_id: self.fresh(),
            parameter_type_id: ty.get(),
            call_parameter_ids,
            function_type_fresh_id: self.fresh(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn add(t: &Fixture, ty: &str, arguments: &str) -> AddParameter {
        AddParameter {
            function_id: t.id("f"),
            parameter_fresh_id: t.id("new"),
            parameter_type_id: t.id(ty),
            call_parameter_ids: t.pairs(arguments),
            function_type_fresh_id: t.id("new_type"),
        }
    }

    #[test]
    fn it_comes_last_and_is_irrelevant() {
        let mut t = signature::fixture("");
        t.apply(add(&t, "bool", "call:true surplus:false"));
        t.assert_has("%f_type = OpTypeFunction %int %int %float %ptr_int %bool");
        t.assert_has("%call = OpFunctionCall %int %f %int_1 %float_1 %v %true");
        assert!(t.is_irrelevant("new"));
    }

    #[test]
    fn refusals() {
        let t = signature::fixture("");
        t.refuses(AddParameter { function_id: t.id("main"), ..add(&t, "int", "") }, "entry point");
        t.refuses(add(&t, "int", ""), "%call is a call with no argument");
        t.refuses(add(&t, "int", "call:true"), "wrong type");
        t.refuses(add(&t, "int", "call:a"), "not available");
        t.refuses(add(&t, "ptr_Data", "call:data"), "no plain data");
    }

    #[test]
    fn strict_rules_keep_irrelevant_data_irrelevant_and_defined() {
        for (ty, argument, reason) in [
            ("int", "call:junk", "may be undefined"),
            ("ptr_int", "call:v", "may matter"),
            ("ptr_int", "call:unset", "may matter"),
        ] {
            let mut t = signature::fixture("").knowing("pointee unset");
            t.apply_leniently(add(&t, ty, argument), reason);
        }
        let mut t = signature::fixture("").knowing("pointee v");
        t.apply(add(&t, "ptr_int", "call:v"));
        assert!(t.facts().has_irrelevant_pointee(t.id("new")));
    }
}
