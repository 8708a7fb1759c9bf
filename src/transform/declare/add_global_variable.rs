//! Declares a Private or Workgroup variable, optionally with an irrelevant pointee.

use super::variable_of;
use crate::transform::prelude::*;

impl Transformation for AddGlobalVariable {
    const ROLE: Role = Role::new(Family::Declare, 2);
    type Site = StorageClass;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<StorageClass, Refusal> {
        let class = StorageClass::from_u32(self.storage_class)
            .filter(|class| matches!(class, StorageClass::Private | StorageClass::Workgroup));
        let class = class.or_refuse("the storage class is neither Private nor Workgroup")?;
        if class == StorageClass::Workgroup {
            require(self.initializer_id == 0, "a Workgroup variable takes no initialiser")?;
            // From SPIR-V 1.4 on, it would join the interface of every entry point.
            let is_compute = cx
                .entry_points()
                .all(|entry| entry.model() == Some(spirv::ExecutionModel::GLCompute));
            require(is_compute || cx.version() < Version::V1_4, "a stage has no Workgroup memory")?;
            require(
                !cx.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR),
                "Workgroup variables must be blocks here",
            )?;
        }
        let is_set = self.initializer_id != 0 || class == StorageClass::Workgroup;
        cx.strictly(
            || is_set || !self.value_is_irrelevant,
            "irrelevant data must start out defined",
        )?;
        variable_of(cx, self.type_id, class, self.initializer_id).map(|()| class)
    }

    fn apply(&self, class: StorageClass, edit: &mut Edit<'_>) {
        edit.add_variable((self.type_id, self.fresh_id), class, self.initializer_id, None);
        if self.value_is_irrelevant {
            edit.facts.add_irrelevant_pointee(self.fresh_id);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let ty = p.any_data_type()?;
        p.irrelevant_global(ty).map(drop)
    }
}

impl Proposer<'_> {
    /// A new Private variable with an irrelevant pointee of this type.
    pub(in crate::transform) fn irrelevant_global(&mut self, pointee: Id) -> Result<Id, Refusal> {
        let type_id = self.pointer_type(StorageClass::Private, pointee)?.get();
        let initializer_id = self.number(pointee, 0, Relevance::Relevant)?.get();
        let storage_class = StorageClass::Private as u32;
        self.define(|fresh_id| AddGlobalVariable {
            fresh_id,
            type_id,
            storage_class,
            initializer_id,
            value_is_irrelevant: true,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const GLOBALS: &str = "; spv1.5
        %private = OpTypePointer Private %int
        %shared = OpTypePointer Workgroup %int
        %laid_out = OpTypePointer Private %words";

    fn add(t: &Fixture, ty: &str, class: StorageClass, initializer: &str) -> AddGlobalVariable {
        let initializer_id = t.ids(initializer).pop().unwrap_or(0);
        AddGlobalVariable {
            fresh_id: t.id("new"),
            type_id: t.id(ty),
            storage_class: class as u32,
            initializer_id,
            value_is_irrelevant: true,
        }
    }

    #[test]
    fn it_joins_the_interface_from_1_4_on() {
        let mut t = Fixture::new(GLOBALS, "OpReturn");
        t.apply(add(&t, "private", StorageClass::Private, "int_1"));
        t.assert_has("OpEntryPoint GLCompute %main \"main\" %data %new");
        t.assert_has("%new = OpVariable %private Private %int_1");
        assert!(t.facts().has_irrelevant_pointee(t.id("new")));
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new(GLOBALS, "OpReturn");
        t.refuses(
            add(&t, "ptr_int", StorageClass::Function, "int_1"),
            "neither Private nor Workgroup",
        );
        t.refuses(add(&t, "shared", StorageClass::Workgroup, "int_1"), "takes no initialiser");
        t.refuses(
            add(&t, "shared", StorageClass::Private, "int_1"),
            "no pointer into that storage class",
        );
        t.refuses(add(&t, "private", StorageClass::Private, "uint_1"), "wrong type");
        t.refuses(
            add(&t, "laid_out", StorageClass::Private, "int_1"),
            "cannot be held by a new variable",
        );
        t.apply_leniently(add(&t, "private", StorageClass::Private, ""), "start out defined");
    }
}
