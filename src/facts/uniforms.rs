//! Elements of uniform buffers whose values at run time are known.

use super::Facts;
use crate::{
    format::proto::{FactConstantUniform, UniformBufferElementDescriptor},
    ir::{Id, Inst, Module, Scalar},
};
use spirv::{Decoration, Op, StorageClass};

/// A number in a uniform buffer, and its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownUniform {
    /// The set, the binding and the path of indices.
    pub element: UniformBufferElementDescriptor,
    /// The buffer's variable.
    pub variable: Id,
    /// The number's type.
    pub ty: Id,
    /// The number's bits, zero above its width.
    pub bits: u64,
}

impl Facts {
    /// The known uniforms, in the order they were given.
    pub fn uniforms(&self) -> &[KnownUniform] {
        &self.uniforms
    }

    /// Records a known uniform, or says why it does not fit the module.
    pub fn add_uniform(
        &mut self,
        module: &Module,
        fact: &FactConstantUniform,
    ) -> Result<(), String> {
        let element =
            fact.uniform_buffer_element_descriptor.clone().ok_or("it names no uniform")?;
        let place = format!("set {}, binding {}", element.descriptor_set, element.binding);
        let is_bound = |global: &Inst<'_>| {
            global.op() == Op::Variable
                && module.decoration(*global, Decoration::DescriptorSet)
                    == Some(element.descriptor_set)
                && module.decoration(*global, Decoration::Binding) == Some(element.binding)
        };
        let variable = match module.globals().filter(is_bound).collect::<Vec<_>>()[..] {
            [variable] => variable,
            [] => return Err(format!("the module has nothing at {place}")),
            _ => return Err(format!("several variables share {place}")),
        };
        let pointer = variable.ty().filter(|ty| ty.storage_class() == Some(StorageClass::Uniform));
        let buffer = pointer
            .and_then(|pointer| pointer.pointee())
            .filter(|&buffer| !buffer.is_buffer_block());
        let buffer = buffer.ok_or_else(|| format!("what is at {place} is no uniform buffer"))?;
        let ty = buffer.walk(&element.index).filter(|ty| ty.is_int() || ty.is_float());
        let ty = ty.ok_or_else(|| {
            format!("index {:?} is no integer or float in the buffer at {place}", element.index)
        })?;

        let value = Scalar::from_words(ty, fact.constant_word.iter().copied());
        let (needed, given) = (value.words().len(), fact.constant_word.len());
        if needed != given {
            return Err(format!("the element takes {needed} word(s), but the fact gives {given}"));
        }
        match self.uniforms.iter().find(|known| known.element == element) {
            Some(known) if known.bits != value.bits() => {
                return Err("an earlier fact gives it another value".into());
            }
            Some(_) => {}
            None => self.uniforms.push(KnownUniform {
                element,
                variable: variable.id(),
                ty: ty.id(),
                bits: value.bits(),
            }),
        }
        Ok(())
    }
}
