//! Declares an initialised variable first in a function, optionally with an irrelevant pointee.

use super::variable_of;
use crate::transform::prelude::*;

impl Transformation for AddLocalVariable {
    const ROLE: Role = Role::new(Family::Declare, 2);
    type Site = FuncRef;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<FuncRef, Refusal> {
        require(self.initializer_id != 0, "the initialiser is missing")?;
        variable_of(cx, self.type_id, StorageClass::Function, self.initializer_id)?;
        Ok(cx.function(self.function_id)?.handle())
    }

    fn apply(&self, function: FuncRef, edit: &mut Edit<'_>) {
        edit.add_variable(
            (self.type_id, self.fresh_id),
            StorageClass::Function,
            self.initializer_id,
            Some(function),
        );
        if self.value_is_irrelevant {
            edit.facts.add_irrelevant_pointee(self.fresh_id);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (function, ty) = (p.find_function(|function| Ok(function.id()))?, p.any_data_type()?);
        p.irrelevant_local(function, ty).map(drop)
    }
}

impl Proposer<'_> {
    /// A new variable in a function, with an irrelevant pointee of this type.
    pub(in crate::transform) fn irrelevant_local(
        &mut self,
        function: Id,
        pointee: Id,
    ) -> Result<Id, Refusal> {
        let type_id = self.pointer_type(StorageClass::Function, pointee)?.get();
        let initializer_id = self.number(pointee, 0, Relevance::Relevant)?.get();
        self.define(|fresh_id| AddLocalVariable {
            fresh_id,
            type_id,
            function_id: function.get(),
            initializer_id,
            value_is_irrelevant: true,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_comes_first_and_needs_a_constant() {
        let mut t = Fixture::new(
            "",
            "%old = OpVariable %ptr_int Function\n%x = OpCopyObject %int %int_1\nOpReturn",
        );
        let add = |function, initializer| AddLocalVariable {
            fresh_id: t.id("new"),
            type_id: t.id("ptr_int"),
            function_id: t.id(function),
            initializer_id: t.id(initializer),
            value_is_irrelevant: false,
        };
        t.refuses(add("main", "x"), "%x is no constant");
        t.refuses(add("entry", "int_1"), "%entry is no function");
        t.refuses(
            AddLocalVariable { initializer_id: 0, ..add("main", "x") },
            "initialiser is missing",
        );
        t.apply(add("main", "int_2"));
        t.assert_has("%entry = OpLabel\n%new = OpVariable %ptr_int Function %int_2");
        assert!(!t.facts().has_irrelevant_pointee(t.id("new")));
    }
}
