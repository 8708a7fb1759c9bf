//! Gives a module that a compiler or a helper has made the bindings of its source again.

use super::Resource;
use crate::{
    interp::{Binding, NoVerdict, Outputs, Place, Program, Setting},
    ir::{EntryPoint, Module, Operand},
};
use spirv::{Decoration, ImageFormat, Op};

/// Where the buffers go that the source has no binding for.
const SPARE_SET: u32 = u32::MAX;

/// HLSL and GLSL round a uniform buffer up to whole rows, and a helper may load all of them.
const UNIFORM_PADDING: usize = 16;

/// A module with its source's bindings.
pub struct Rebound {
    pub module: Module,
    /// Its other buffers, by their bindings in the spare set.
    extra: Vec<Resource>,
}

impl Rebound {
    /// `meant` says which resource the module means by a binding.
    pub fn new<E>(
        mut module: Module,
        meant: impl Fn(Binding) -> Result<Resource, E>,
    ) -> Result<Rebound, E> {
        let (mut changes, mut extra) = (Vec::new(), Vec::new());
        for variable in module.globals().filter(|it| it.op() == Op::Variable) {
            let Ok(binding) = Binding::of(variable) else { continue };
            let Binding { set, binding } = match meant(binding)? {
                Resource::Bound(binding) => binding,
                other => {
                    extra.push(other);
                    Binding { set: SPARE_SET, binding: extra.len() as u32 - 1 }
                }
            };
            for (inst, _) in
                module.annotations(variable.id()).filter(|it| it.0.op() == Op::Decorate)
            {
                match Decoration::from_u32(inst.word(1)) {
                    Some(Decoration::DescriptorSet) => changes.push((inst.handle(), set)),
                    Some(Decoration::Binding) => changes.push((inst.handle(), binding)),
                    _ => {}
                }
            }
        }
        for (inst, number) in changes {
            module.edit().update(inst, |inst| inst.operands[2] = Operand::Literal(number));
        }
        Ok(Rebound { module, extra })
    }

    /// Runs its program on the inputs of its source's entry point.
    pub fn run(
        &self,
        program: &Program<'_>,
        entry: EntryPoint<'_>,
        setting: Setting<'_>,
    ) -> Result<Outputs, NoVerdict> {
        let mut inputs = setting.inputs.clone();
        for (resource, binding) in self.extra.iter().zip(0..) {
            let words = resource.words(setting.inputs, entry).unwrap_or_default();
            inputs.set_words(Place::Buffer(Binding { set: SPARE_SET, binding }, 0), words);
        }
        let buffers = &program.interface()?.buffers;
        let is_storage = |place| buffers.iter().any(|it| it.place == place && it.is_storage);
        for place in buffers.iter().map(|it| it.place).filter(|&place| !is_storage(place)) {
            let words = inputs.words(place).unwrap_or_default();
            inputs.set_words(place, [words, &[0; UNIFORM_PADDING]].concat());
        }
        let mut outputs = program.run(Setting { inputs: &inputs, ..setting })?;
        // A helper guesses an image's format from its accesses. With none, its texels would differ from
        // the source's from the start.
        let images = program.interface()?.images.iter();
        for image in images.filter(|image| image.format == ImageFormat::Unknown) {
            for stage in &mut outputs.stages {
                stage.regions.retain(|place, region| *place != image.place() || region.is_stored());
            }
        }
        Ok(outputs)
    }
}
