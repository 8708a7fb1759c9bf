//! Writes the vertex shader that covers the pixel and feeds a fragment shader its inputs.

use super::{VulkanError, require, unsupported};
use crate::{
    interp::{Inputs, Place, Port},
    ir::{Id, IdMap, Module, Type, TypeKind},
};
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

/// A shader whose three vertices all give the fragment's `ports` their words in `inputs`.
pub fn feeder(
    fragment: &Module,
    ports: &[Port],
    inputs: &Inputs,
    locations: u32,
) -> Result<Vec<u32>, VulkanError> {
    let mut writer = Writer { builder: Builder::new(), types: IdMap::default(), inputs };
    writer.builder.set_version(1, 0);
    writer.builder.capability(Capability::Shader);
    let mut stores = Vec::new();
    for ports in ports.chunk_by(|a, b| a.variable == b.variable) {
        for &Port { place, number, .. } in ports {
            if let Place::Location(location) = place {
                let can_feed = location < locations && number.width >= 32;
                require(can_feed, format_args!("this input at {place}"))?;
            }
        }
        if matches!(ports[0].place, Place::Location(_)) {
            stores.push(writer.output(fragment, ports)?);
        }
    }
    writer.finish(stores).map_err(unsupported)
}

struct Writer<'a> {
    builder: Builder,
    /// The copy of each of the fragment shader's types.
    types: IdMap<Word>,
    inputs: &'a Inputs,
}

impl Writer<'_> {
    fn variable(&mut self, ty: Word, class: StorageClass) -> Word {
        let pointer = self.builder.type_pointer(None, class, ty);
        self.builder.variable(pointer, None, class, None)
    }

    /// An output that matches the variable of some ports, and the constant to store in it.
    fn output(&mut self, fragment: &Module, ports: &[Port]) -> Result<(Word, Word), VulkanError> {
        let input = fragment.def(ports[0].variable);
        let ty = input.and_then(|input| input.ty()?.pointee());
        let copied = ty.and_then(|ty| self.constant(ty, &mut ports.iter()));
        let (ty, value) =
            copied.ok_or_else(|| unsupported(format_args!("this input at {}", ports[0].place)))?;
        let output = self.variable(ty, StorageClass::Output);
        self.copy_decorations(fragment, ports[0].variable, output);
        Ok((output, value))
    }

    /// The copy of a type, and a constant of it from the next ports. It recurses no deeper than a
    /// type that has ports.
    fn constant(
        &mut self,
        ty: Type<'_>,
        ports: &mut std::slice::Iter<'_, Port>,
    ) -> Option<(Word, Word)> {
        if ty.is_scalar() {
            let (port, copy) = (ports.next()?, self.copy_type(ty, &[])?);
            let words = self.inputs.words(port.place)?.get(port.word as usize..)?;
            return match *words.get(..port.number.words())? {
                [low, high] => Some((
                    copy,
                    self.builder.constant_bit64(copy, u64::from(high) << 32 | u64::from(low)),
                )),
                [word] => Some((copy, self.builder.constant_bit32(copy, word))),
                _ => None,
            };
        }
        ty.part_count().filter(|_| ty.leaves() > 0)?;
        let parts = ty.parts().map(|part| self.constant(part, ports));
        let (types, values): (Vec<_>, Vec<_>) = parts.collect::<Option<_>>()?;
        let copy = self.copy_type(ty, &types)?;
        Some((copy, self.builder.constant_composite(copy, values)))
    }

    fn copy_type(&mut self, ty: Type<'_>, parts: &[Word]) -> Option<Word> {
        if let Some(&copy) = self.types.get(&ty.id()) {
            return Some(copy);
        }
        let b = &mut self.builder;
        if ty.is_scalar() && ty.width() == Some(64) {
            b.capability(if ty.is_float() { Capability::Float64 } else { Capability::Int64 });
        }
        let copy = match ty.kind() {
            TypeKind::Int { width, signed } => b.type_int(width, signed.into()),
            TypeKind::Float { width } => b.type_float(width, None),
            TypeKind::Vector { count, .. } => b.type_vector(*parts.first()?, count),
            TypeKind::Matrix { count, .. } => b.type_matrix(*parts.first()?, count),
            TypeKind::Array { length, .. } => {
                let uint = b.type_int(32, 0);
                let length = b.constant_bit32(uint, length?);
                b.type_array(*parts.first()?, length)
            }
            TypeKind::Struct => {
                let id = b.id();
                b.type_struct_id(Some(id), parts.iter().copied())
            }
            _ => return None,
        };
        self.copy_decorations(ty.def().module(), ty.id(), copy);
        self.types.insert(ty.id(), copy);
        Some(copy)
    }

    /// Copies the decorations that stages must agree on.
    fn copy_decorations(&mut self, fragment: &Module, from: Id, to: Word) {
        for found in fragment.decorations(from) {
            let (decoration, value) = match found.decoration() {
                Some(block @ Decoration::Block) => (block, None),
                Some(place @ (Decoration::Location | Decoration::Component)) => {
                    (place, Some(Operand::LiteralBit32(found.value())))
                }
                _ => continue,
            };
            match found.member {
                Some(member) => self.builder.member_decorate(to, member, decoration, value),
                None => self.builder.decorate(to, decoration, value),
            }
        }
    }

    fn builtin(&mut self, ty: Word, class: StorageClass, builtin: BuiltIn) -> Word {
        let variable = self.variable(ty, class);
        self.builder.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        variable
    }

    /// Writes the entry point, which makes `stores` and places a clockwise triangle.
    fn finish(mut self, mut stores: Vec<(Word, Word)>) -> Result<Vec<u32>, dr::Error> {
        let b = &mut self.builder;
        let (void, uint, float) = (b.type_void(), b.type_int(32, 0), b.type_float(32, None));
        let (vec4, signature) = (b.type_vector(float, 4), b.type_function(void, []));
        let [xs, ys, origin] =
            [[-1f32, 3., -1., 0.], [-1., -1., 3., 0.], [0., 0., 0., 1.]].map(|lanes| {
                let lanes = lanes.map(|lane| b.constant_bit32(float, lane.to_bits()));
                b.constant_composite(vec4, lanes)
            });
        let index = self.builtin(uint, StorageClass::Input, BuiltIn::VertexIndex);
        let position = self.builtin(vec4, StorageClass::Output, BuiltIn::Position);

        let mut b = self.builder;
        let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
        b.begin_block(None)?;
        let (vertex, mut corner) = (b.load(uint, None, index, None, [])?, origin);
        for (axis, values) in [(0, xs), (1, ys)] {
            let value = b.vector_extract_dynamic(float, None, values, vertex)?;
            corner = b.composite_insert(vec4, None, value, corner, [axis])?;
        }
        stores.push((position, corner));
        stores.iter().try_for_each(|&(output, value)| b.store(output, value, None, []))?;
        b.ret()?;
        b.end_function()?;
        let interface = Vec::from_iter(stores.iter().map(|&(output, _)| output).chain([index]));
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        b.entry_point(ExecutionModel::Vertex, main, NAME.to_string_lossy(), interface);
        Ok(b.module().assemble())
    }
}
