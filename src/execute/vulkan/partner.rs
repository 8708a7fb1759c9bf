//! What the shaders that we write beside a user's have in common: variables that match its own.

use crate::ir::{Id, IdMap, Module, Type, TypeKind};
use rspirv::{
    binary::Assemble,
    dr::{self, Builder, Operand},
};
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionModel, FunctionControl, MemoryModel,
    StorageClass, Word,
};
use std::ffi::CStr;

/// The name of the entry point.
pub const NAME: &CStr = c"main";

/// Writes the shader of a neighbouring stage.
pub struct Partner<'m> {
    pub module: &'m Module,
    pub builder: Builder,
    /// The copy of each of the user's types.
    types: IdMap<Word>,
    /// Its inputs and outputs.
    interface: Vec<Word>,
}

impl<'m> Partner<'m> {
    pub fn of(module: &'m Module) -> Partner<'m> {
        let mut builder = Builder::new();
        builder.set_version(1, 3);
        builder.capability(Capability::Shader);
        Partner { module, builder, types: IdMap::default(), interface: Vec::new() }
    }

    /// A stage variable. Declarations must come before [`Partner::begin`].
    pub fn variable(&mut self, ty: Word, class: StorageClass) -> Word {
        let pointer = self.builder.type_pointer(None, class, ty);
        let variable = self.builder.variable(pointer, None, class, None);
        self.interface.push(variable);
        variable
    }

    pub fn builtin(&mut self, ty: Word, class: StorageClass, builtin: BuiltIn) -> Word {
        let variable = self.variable(ty, class);
        self.builder.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        variable
    }

    /// The type that a variable of the user's points to.
    pub fn pointee(&self, variable: Id) -> Option<Type<'m>> {
        self.module.def(variable)?.ty()?.pointee()
    }

    /// It recurses no deeper than a type that has ports.
    pub fn copy_type(&mut self, ty: Type<'_>) -> Option<Word> {
        if let Some(&copy) = self.types.get(&ty.id()) {
            return Some(copy);
        }
        let parts = ty.parts().take(if ty.is_struct() { usize::MAX } else { 1 });
        let parts: Vec<_> = parts.map(|part| self.copy_type(part)).collect::<Option<_>>()?;
        let b = &mut self.builder;
        if ty.is_scalar() && ty.width() == Some(64) {
            b.capability(if ty.is_float() { Capability::Float64 } else { Capability::Int64 });
        }
        let copy = match ty.kind() {
            TypeKind::Int { width: width @ 32.., signed } => b.type_int(width, signed.into()),
            TypeKind::Float { width: width @ 32.. } => b.type_float(width, None),
            TypeKind::Vector { count, .. } => b.type_vector(*parts.first()?, count),
            TypeKind::Matrix { count, .. } => b.type_matrix(*parts.first()?, count),
            TypeKind::Array { length, .. } => {
                let uint = b.type_int(32, 0);
                let length = b.constant_bit32(uint, length?);
                b.type_array(*parts.first()?, length)
            }
            TypeKind::Struct if !parts.is_empty() => {
                let id = b.id();
                b.type_struct_id(Some(id), parts)
            }
            _ => return None,
        };
        self.copy_decorations(ty.id(), copy);
        self.types.insert(ty.id(), copy);
        Some(copy)
    }

    /// Copies the decorations that stages must agree on.
    pub fn copy_decorations(&mut self, from: Id, to: Word) {
        for found in self.module.decorations(from) {
            let (decoration, value) = match found.decoration() {
                Some(block @ Decoration::Block) => (block, None),
                Some(
                    place @ (Decoration::Location | Decoration::Component | Decoration::BuiltIn),
                ) => (place, Some(Operand::LiteralBit32(found.value()))),
                _ => continue,
            };
            match found.member {
                Some(member) => self.builder.member_decorate(to, member, decoration, value),
                None => self.builder.decorate(to, decoration, value),
            }
        }
    }

    /// Starts the entry point's first block, and gives its function.
    pub fn begin(&mut self) -> Result<Word, dr::Error> {
        let void = self.builder.type_void();
        let signature = self.builder.type_function(void, []);
        let main = self.builder.begin_function(void, None, FunctionControl::NONE, signature)?;
        self.builder.begin_block(None)?;
        Ok(main)
    }

    pub fn finish(self, model: ExecutionModel, main: Word) -> Result<Vec<u32>, dr::Error> {
        let mut b = self.builder;
        b.ret()?;
        b.end_function()?;
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        b.entry_point(model, main, NAME.to_string_lossy(), self.interface);
        Ok(b.module().assemble())
    }
}
