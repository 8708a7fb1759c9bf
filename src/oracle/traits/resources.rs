//! Traits of images and of a stage's inputs and outputs.

use super::{Table, declarations::held_in};
use crate::ir::{Holds, Inst, Module, OpClass, Type, TypeKind};
use spirv::{BuiltIn, Decoration, ImageOperands, Op, StorageClass};

const OF_INSTRUCTIONS: Table<fn(Inst<'_>) -> bool> = &[
    ("array of images", |inst| {
        let held = held_in(inst, StorageClass::UniformConstant).and_then(Type::element);
        held.is_some_and(|element| matches!(element.kind(), TypeKind::Image))
    }),
    ("arrayed image", |inst| inst.op() == Op::TypeImage && inst.word(3) == 1),
    ("fetch with an offset", |inst| {
        inst.op() == Op::ImageFetch
            && operands(inst, 2).intersects(ImageOperands::OFFSET | ImageOperands::CONST_OFFSET)
    }),
    ("constant layer that is not whole", |inst| {
        let image = inst.type_at(0).filter(|ty| matches!(ty.kind(), TypeKind::SampledImage));
        let is_arrayed = image.and_then(|ty| ty.def().def_at(0)).is_some_and(|ty| ty.word(3) == 1);
        let coordinate =
            inst.def_at(1).filter(|def| is_arrayed && def.op() == Op::ConstantComposite);
        let layer = coordinate.and_then(|def| def.id_operands().last()?.def()?.constant()?.float());
        layer.is_some_and(|layer| layer.fract() != 0.0)
    }),
    ("depth comparison at another level than 0", |inst| {
        let is_zero = || inst.def_at(4).and_then(Inst::constant).is_some_and(|lod| lod.bits() == 0);
        matches!(inst.op(), Op::ImageSampleDrefExplicitLod | Op::ImageSampleProjDrefExplicitLod)
            && !(operands(inst, 3).contains(ImageOperands::LOD) && is_zero())
    }),
    ("input block", |inst| {
        held_in(inst, StorageClass::Input).is_some_and(|ty| ty.holds(Holds::BLOCK))
    }),
    ("matrix input", |inst| {
        held_in(inst, StorageClass::Input)
            .is_some_and(|ty| matches!(ty.kind(), TypeKind::Matrix { .. }))
    }),
    ("output block with a location", |inst| {
        held_in(inst, StorageClass::Output).is_some_and(Type::is_struct)
            && inst.module().decoration(inst, Decoration::Location).is_some()
    }),
    ("variable with a component", |inst| {
        inst.op() == Op::Variable && inst.module().decoration(inst, Decoration::Component).is_some()
    }),
    ("sample mask", |inst| {
        inst.op() == Op::Variable
            && inst.module().decoration(inst, Decoration::BuiltIn)
                == Some(BuiltIn::SampleMask as u32)
    }),
];

pub fn of(module: &Module, is_wanted: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let is_relevant = |inst: &Inst<'_>| {
        matches!(inst.op(), Op::Variable | Op::TypeImage)
            || inst.op().between(Op::ImageSampleImplicitLod, Op::ImageDrefGather)
    };
    let insts: Vec<_> = module.insts().filter(is_relevant).collect();
    let found = OF_INSTRUCTIONS
        .iter()
        .filter(|(name, test)| is_wanted(name) && insts.iter().copied().any(test));
    found.map(|(name, _)| *name).collect()
}

/// The image operands whose mask is in a slot, if there is one.
fn operands(inst: Inst<'_>, slot: usize) -> ImageOperands {
    ImageOperands::from_bits_retain(inst.word(slot))
}
