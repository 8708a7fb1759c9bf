//! Writes the geometry shader that copies a vertex shader's outputs to a buffer.
//!
//! The vertex shader then runs as the user wrote it, and its position need not be on the screen.

use super::{VulkanError, partner::Partner, unsupported};
use crate::{
    interp::{Binding, Place, Port},
    ir::{Module, Type},
};
use rspirv::dr::{self, Operand::LiteralBit32 as Literal};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass, Word};

/// The capability that it takes to read a port, if any.
pub fn capability_for(port: &Port) -> Option<Capability> {
    match port.place {
        Place::BuiltIn(BuiltIn::PointSize) => Some(Capability::GeometryPointSize),
        Place::BuiltIn(BuiltIn::ClipDistance) => Some(Capability::ClipDistance),
        Place::BuiltIn(BuiltIn::CullDistance) => Some(Capability::CullDistance),
        _ => None,
    }
}

/// The scalars of a type in order, each with the indices that lead to it.
fn scalars<'m>(ty: Type<'m>, path: Vec<u32>, all: &mut Vec<(Type<'m>, Vec<u32>)>) {
    match ty.is_scalar() {
        true => all.push((ty, path)),
        false => ty
            .parts()
            .zip(0..)
            .for_each(|(part, index)| scalars(part, [&path[..], &[index]].concat(), all)),
    }
}

/// A shader that stores each of the `ports` that is wanted in the word of that index. They have 32 bits.
pub fn catcher(
    vertex: &Module,
    ports: &[Port],
    is_wanted: impl Fn(&Port) -> bool,
    binding: Binding,
) -> Result<Vec<u32>, VulkanError> {
    let mut partner = Partner::of(vertex);
    partner.builder.capability(Capability::Geometry);
    let uint = partner.builder.type_int(32, 0);
    let one = partner.builder.constant_bit32(uint, 1);
    let mut reads = Vec::new();
    for ports in ports.chunk_by(|a, b| a.variable == b.variable) {
        let refusal = || unsupported(format_args!("this output at {}", ports[0].place));
        let ty = partner.pointee(ports[0].variable).ok_or_else(refusal)?;
        let copy = partner.copy_type(ty).ok_or_else(refusal)?;
        let array = partner.builder.type_array(copy, one);
        let input = partner.variable(array, StorageClass::Input);
        partner.copy_decorations(ports[0].variable, input);
        let mut all = Vec::new();
        scalars(ty, vec![0], &mut all);
        for (port, (scalar, path)) in ports.iter().zip(all) {
            let scalar = partner.copy_type(scalar).ok_or_else(refusal)?;
            reads.push(is_wanted(port).then_some((input, scalar, path)));
            if let Some(capability) = capability_for(port).filter(|_| is_wanted(port)) {
                partner.builder.capability(capability);
            }
        }
    }
    copy_out(partner, reads, binding).map_err(unsupported)
}

/// An input, the type of a scalar in it, and the path to that.
type Read = (Word, Word, Vec<u32>);

fn copy_out(
    mut partner: Partner<'_>,
    reads: Vec<Option<Read>>,
    binding: Binding,
) -> Result<Vec<u32>, dr::Error> {
    let b = &mut partner.builder;
    let (uint, block) = (b.type_int(32, 0), b.id());
    let words = b.type_runtime_array(uint);
    b.type_struct_id(Some(block), [words]);
    b.decorate(words, Decoration::ArrayStride, [Literal(4)]);
    b.decorate(block, Decoration::Block, []);
    b.member_decorate(block, 0, Decoration::Offset, [Literal(0)]);
    let [to_block, to_word] =
        [block, uint].map(|ty| b.type_pointer(None, StorageClass::StorageBuffer, ty));
    let buffer = b.variable(to_block, None, StorageClass::StorageBuffer, None);
    b.decorate(buffer, Decoration::DescriptorSet, [Literal(binding.set)]);
    b.decorate(buffer, Decoration::Binding, [Literal(binding.binding)]);

    let main = partner.begin()?;
    let b = &mut partner.builder;
    for (read, index) in reads.into_iter().zip(0..) {
        let Some((input, scalar, path)) = read else { continue };
        let path: Vec<_> = path.into_iter().map(|index| b.constant_bit32(uint, index)).collect();
        let pointer = b.type_pointer(None, StorageClass::Input, scalar);
        let from = b.access_chain(pointer, None, input, path)?;
        let mut value = b.load(scalar, None, from, None, [])?;
        if scalar != uint {
            value = b.bitcast(uint, None, value)?;
        }
        let place = [0, index].map(|index| b.constant_bit32(uint, index));
        let to = b.access_chain(to_word, None, buffer, place)?;
        b.store(to, value, None, [])?;
    }
    b.execution_mode(main, ExecutionMode::InputPoints, []);
    b.execution_mode(main, ExecutionMode::Invocations, [1]);
    b.execution_mode(main, ExecutionMode::OutputLineStrip, []);
    b.execution_mode(main, ExecutionMode::OutputVertices, [2]);
    partner.finish(ExecutionModel::Geometry, main)
}
