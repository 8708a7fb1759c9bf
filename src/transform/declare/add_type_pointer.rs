//! Declares a pointer type.

use crate::transform::prelude::*;

impl Transformation for AddTypePointer {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        use StorageClass::*;
        let pointee = cx.ty(self.base_type_id)?;
        require(pointee.kind() != TypeKind::Function, "a pointer cannot point to a function")?;
        let class = StorageClass::from_u32(self.storage_class);
        // Any other class needs a capability or an extension. An existing pointer into it proves that.
        let is_core = matches!(
            class,
            Some(
                UniformConstant
                    | Input
                    | Uniform
                    | Output
                    | Workgroup
                    | Private
                    | Function
                    | PushConstant
                    | Image
            )
        ) || (class == Some(StorageBuffer) && cx.version() >= Version::V1_3);
        let is_in_use = || {
            cx.globals().any(|ty| ty.op() == Op::TypePointer && ty.word(0) == self.storage_class)
        };
        require(is_core || is_in_use(), "the module cannot use that storage class")?;
        require(
            matches!(class, Some(Input | Output)) || !has_built_ins(cx, pointee),
            "built-ins are only inputs and outputs",
        )?;
        Ok(Instruction::untyped(Op::TypePointer, self.fresh_id)
            .literals([self.storage_class])
            .ids([pointee]))
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let pointee = p.any_data_type()?;
        p.pointer_type(p.one_of([StorageClass::Function, StorageClass::Private]), pointee).map(drop)
    }
}

/// Whether a type is a struct of built-ins, or an array of them.
fn has_built_ins(cx: Context<'_>, ty: Type<'_>) -> bool {
    let nested = std::iter::successors(Some(ty), |ty| ty.element());
    let mut decorations = nested.flat_map(|ty| cx.module.decorations(ty));
    decorations.any(|decorated| decorated.decoration() == Some(spirv::Decoration::BuiltIn))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn the_class_must_be_one_that_the_module_can_use() {
        let mut t = Fixture::new("", "OpReturn");
        let to = |class: StorageClass, base| AddTypePointer {
            fresh_id: t.id("new"),
            storage_class: class as u32,
            base_type_id: t.id(base),
        };
        t.refuses(to(StorageClass::CrossWorkgroup, "int"), "cannot use that storage class");
        t.refuses(to(StorageClass::Private, "fn"), "to a function");
        t.apply(to(StorageClass::Private, "vec2"));
        t.assert_has("%new = OpTypePointer Private %vec2");
    }

    #[test]
    fn built_ins_stay_in_the_interface() {
        let globals = "
            OpDecorate %Vertex Block
            OpMemberDecorate %Vertex 0 BuiltIn PointSize
            %Vertex = OpTypeStruct %float
            %vertices = OpTypeArray %Vertex %int_3";
        let mut t = Fixture::new(globals, "OpReturn");
        let to = |class: StorageClass, base| AddTypePointer {
            fresh_id: t.id("new"),
            storage_class: class as u32,
            base_type_id: t.id(base),
        };
        t.refuses(to(StorageClass::Private, "Vertex"), "only inputs and outputs");
        t.refuses(to(StorageClass::Function, "vertices"), "only inputs and outputs");
        t.apply(to(StorageClass::Output, "Vertex"));
    }
}
