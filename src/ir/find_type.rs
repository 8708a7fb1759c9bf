//! Finding a declared type. Where a kind may be declared twice, the oldest is found.

use super::{Id, Instruction, Module, Type};
use spirv::{Op, StorageClass};

impl Module {
    /// The type that equals `like` in all but its id.
    pub fn type_like(&self, like: Instruction) -> Option<Type<'_>> {
        self.find_globals(like).next()?.as_type()
    }

    /// `void`.
    pub fn void_type(&self) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypeVoid))
    }

    /// The boolean type.
    pub fn bool_type(&self) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypeBool))
    }

    /// An integer type.
    pub fn int_type(&self, width: u32, signed: bool) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypeInt).literals([width, signed.into()]))
    }

    /// A float type.
    pub fn float_type(&self, width: u32) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypeFloat).literals([width]))
    }

    /// A vector type, or the component itself for one lane.
    pub fn vector_type(&self, component: impl Into<Id>, lanes: u32) -> Option<Type<'_>> {
        if lanes == 1 {
            return self.find_type(component);
        }
        self.type_like(Instruction::new(Op::TypeVector).ids([component]).literals([lanes]))
    }

    /// A matrix type.
    pub fn matrix_type(&self, column: impl Into<Id>, columns: u32) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypeMatrix).ids([column]).literals([columns]))
    }

    /// A struct type, whatever its decorations.
    pub fn struct_type(
        &self,
        members: impl IntoIterator<Item = impl Into<Id>>,
    ) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypeStruct).ids(members))
    }

    /// A pointer type.
    pub fn pointer_type(&self, class: StorageClass, pointee: impl Into<Id>) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypePointer).literals([class as u32]).ids([pointee]))
    }

    /// A function type.
    pub fn function_type(
        &self,
        returns: impl Into<Id>,
        parameters: impl IntoIterator<Item = impl Into<Id>>,
    ) -> Option<Type<'_>> {
        self.type_like(Instruction::new(Op::TypeFunction).ids([returns]).ids(parameters))
    }
}
