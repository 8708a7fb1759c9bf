//! Reorders a function's parameters, and the arguments of its calls.

use super::signature;
use crate::transform::prelude::*;

impl Transformation for PermuteFunctionParameters {
    const ROLE: Role = Role::new(Family::Function, 3);
    type Site = FuncRef;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.function_type_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<FuncRef, Refusal> {
        let function = signature::changeable(cx, self.function_id)?;
        let count = function.parameters().len();
        require(
            is_permutation(&self.permutation, count),
            "it is no permutation of the parameters",
        )?;
        Ok(function.handle())
    }

    fn apply(&self, function: FuncRef, edit: &mut Edit<'_>) {
        let order = || self.permutation.iter().map(|&old| old as usize);
        let head = edit.function(function).def().handle();
        let parameters: Vec<_> = edit.function(function).parameters().map(Inst::handle).collect();
        order().rev().for_each(|old| edit.move_after(parameters[old], head));
        for call in signature::calls_of(edit.function(function)) {
            edit.update(call, |call| {
                let arguments: Vec<_> = call.operands.drain(1..).collect();
                call.operands.extend(order().map(|old| arguments[old]));
            });
        }
        signature::retype(edit, function, self.function_type_fresh_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (function, count) = p.find_signature(|_, function| {
            require(function.parameters().len() > 1, "it has one order only")?;
            Ok((function.id(), function.parameters().len() as u32))
        })?;

        p.apply(PermuteFunctionParameters {
            function_id: function.get(),
            function_type_fresh_id: p.fresh(),
            permutation: p.permutation(count),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn permute(t: &Fixture, permutation: &[u32]) -> PermuteFunctionParameters {
        PermuteFunctionParameters {
            function_id: t.id("f"),
            function_type_fresh_id: t.id("new_type"),
            permutation: permutation.to_vec(),
        }
    }

    #[test]
    fn parameters_and_arguments_move_together() {
        let mut t = signature::fixture("OpName %f_type \"shared\"");
        for wrong in [&[0, 1][..], &[0, 1, 1], &[1, 2, 3]] {
            t.refuses(permute(&t, wrong), "no permutation");
        }
        t.apply(permute(&t, &[2, 0, 1]));
        t.assert_has("%call = OpFunctionCall %int %f %v %int_1 %float_1");
        t.assert_has("%f = OpFunction %int None %new_type\n%p = OpFunctionParameter %ptr_int");
    }

    #[test]
    fn a_type_that_exists_takes_the_place_of_the_old_one() {
        let mut t = signature::fixture("%other = OpTypeFunction %int %float %int %ptr_int");
        t.apply(permute(&t, &[1, 0, 2]));
        t.assert_has("%f = OpFunction %int None %other");
        assert!(t.shader.module().def(t.id("f_type")).is_none());
    }
}
