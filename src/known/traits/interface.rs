//! Traits of what a shader exchanges with its pipeline: inputs, outputs and bindings.

use super::{
    Remedy::{self, Replace},
    declarations::held_in,
    pattern::{
        Pattern,
        Test::{Global, Operand},
        pattern,
    },
};
use crate::ir::{Holds, Inst, OpClass, Type, TypeKind};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

pub const BROAD: &[Pattern] = &[
    pattern(
        "input block",
        Replace,
        Global(|def| held_in(def, StorageClass::Input).is_some_and(|ty| ty.holds(Holds::BLOCK))),
    ),
    pattern(
        "matrix input",
        Replace,
        Global(|def| {
            held_in(def, StorageClass::Input)
                .is_some_and(|ty| matches!(ty.kind(), TypeKind::Matrix { .. }))
        }),
    ),
    pattern(
        "output block with a location",
        Replace,
        Global(|def| {
            held_in(def, StorageClass::Output).is_some_and(Type::is_struct)
                && def.module().decoration(def, Decoration::Location).is_some()
        }),
    ),
    pattern(
        "variable with a component",
        Replace,
        Global(|def| {
            def.op() == Op::Variable
                && def.module().decoration(def, Decoration::Component).is_some()
        }),
    ),
    pattern("sample mask", Replace, Global(|def| is_builtin(def, BuiltIn::SampleMask))),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "use of the workgroup size",
        Remedy::Replace,
        Operand(|_, _, def| {
            def.module().decoration(def, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32)
        }),
    ),
    pattern("sample index", Replace, Global(|def| is_builtin(def, BuiltIn::SampleId))),
    pattern(
        "built-in index",
        Replace,
        Global(|def| {
            use BuiltIn::*;
            [VertexIndex, InstanceIndex, PrimitiveId, SampleId]
                .into_iter()
                .any(|it| is_builtin(def, it))
        }),
    ),
    pattern(
        "built-in vector of signed integers",
        Replace,
        Global(|def| {
            held_in(def, StorageClass::Input)
                .is_some_and(|ty| ty.is_vector() && ty.scalar().is_signed())
                && def.module().has_decoration(def, Decoration::BuiltIn)
        }),
    ),
    pattern("workgroup size that overrides LocalSize", Remedy::None, Global(overrides_local_size)),
    pattern(
        "subgroup input",
        Replace,
        Global(|def| {
            use BuiltIn::*;
            let all = [SubgroupSize, SubgroupLocalInvocationId, SubgroupId, NumSubgroups];
            all.into_iter().any(|builtin| is_builtin(def, builtin))
        }),
    ),
    pattern(
        "centroid or sample input",
        Remedy::DropQualifiers,
        Global(|def| {
            let has = |decoration| def.module().has_decoration(def, decoration);
            held_in(def, StorageClass::Input).is_some()
                && (has(Decoration::Centroid) || has(Decoration::Sample))
                && !has(Decoration::NoPerspective)
        }),
    ),
    pattern(
        "invariant output with a location",
        Remedy::DropQualifiers,
        Global(|def| {
            held_in(def, StorageClass::Output).is_some()
                && has_location(def)
                && def.module().has_decoration(def, Decoration::Invariant)
        }),
    ),
    pattern(
        "early fragment tests",
        Remedy::TestLate,
        Global(|def| {
            let entry = def.module().entry_points().find(|entry| entry.inst() == def);
            entry.is_some_and(|entry| entry.mode(ExecutionMode::EarlyFragmentTests).is_some())
        }),
    ),
    pattern(
        "constant with the SpecId of an earlier one",
        Replace,
        Global(|def| {
            let id = |def: Inst<'_>| def.module().decoration(def, Decoration::SpecId);
            let mut earlier = def.module().globals().take_while(|&other| other != def);
            id(def).is_some_and(|own| earlier.any(|other| id(other) == Some(own)))
        }),
    ),
    pattern(
        "subgroup input of a vertex shader",
        Replace,
        Global(|def| {
            (is_builtin(def, BuiltIn::SubgroupSize)
                || is_builtin(def, BuiltIn::SubgroupLocalInvocationId))
                && def.uses().any(|operand| is_vertex_entry(operand.user))
        }),
    ),
    pattern(
        "struct or array input",
        Replace,
        Global(|def| {
            held_in(def, StorageClass::Input)
                .is_some_and(|ty| matches!(ty.kind(), TypeKind::Struct | TypeKind::Array { .. }))
                && has_location(def)
        }),
    ),
    pattern(
        "matrix or array output",
        Replace,
        Global(|def| {
            let held = held_in(def, StorageClass::Output);
            held.is_some_and(|ty| !ty.scalar().is_scalar() && !ty.is_struct()) && has_location(def)
        }),
    ),
    pattern(
        "output with an initialiser",
        Replace,
        Global(|def| held_in(def, StorageClass::Output).is_some() && def.operands.len() > 1),
    ),
    pattern(
        "clip or cull distance input",
        Replace,
        Global(|def| {
            held_in(def, StorageClass::Input).is_some()
                && (is_builtin(def, BuiltIn::ClipDistance)
                    || is_builtin(def, BuiltIn::CullDistance))
        }),
    ),
    pattern(
        "barycentric input without perspective",
        Replace,
        Global(|def| is_builtin(def, BuiltIn::BaryCoordNoPerspKHR)),
    ),
    pattern(
        "integer vertex output that is not flat",
        Replace,
        Global(|def| {
            held_in(def, StorageClass::Output).is_some_and(|ty| ty.scalar().is_int())
                && has_location(def)
                && !def.module().has_decoration(def, Decoration::Flat)
                && def.uses().any(|operand| is_vertex_entry(operand.user))
        }),
    ),
    pattern(
        "vertex shader without a position",
        Remedy::GivePosition,
        Global(|entry| {
            is_vertex_entry(entry)
                && !entry.id_operands().filter_map(|it| it.def()).any(gives_position)
        }),
    ),
    pattern(
        "binding of an earlier variable",
        Replace,
        Global(|def| {
            let mut earlier = def.module().globals().take_while(|&other| other != def);
            let own = binding(def);
            own.is_some() && earlier.any(|other| binding(other) == own)
        }),
    ),
];

fn has_location(variable: Inst<'_>) -> bool {
    variable.module().has_decoration(variable, Decoration::Location)
}

fn is_builtin(def: Inst<'_>, builtin: BuiltIn) -> bool {
    def.op() == Op::Variable
        && def.module().decoration(def, Decoration::BuiltIn) == Some(builtin as u32)
}

fn is_vertex_entry(inst: Inst<'_>) -> bool {
    inst.op() == Op::EntryPoint && inst.word(0) == ExecutionModel::Vertex as u32
}

/// Whether a variable is the position, or is a block whose position some code reaches.
fn gives_position(variable: Inst<'_>) -> bool {
    let reaches_it = |chain: Inst<'_>| {
        let (block, member) = (held_in(variable, StorageClass::Output)?, chain.def_at(1)?);
        variable.module().member_decoration(block, member.constant_u32()?, Decoration::BuiltIn)
    };
    let chains = variable.uses().map(|it| it.user).filter(|user| user.op().is_access_chain());
    is_builtin(variable, BuiltIn::Position)
        || chains.filter_map(reaches_it).any(|builtin| builtin == BuiltIn::Position as u32)
}

fn binding(def: Inst<'_>) -> Option<(u32, u32)> {
    let module = def.module();
    if def.op() != Op::Variable {
        return None;
    }
    module
        .decoration(def, Decoration::DescriptorSet)
        .zip(module.decoration(def, Decoration::Binding))
}

fn overrides_local_size(def: Inst<'_>) -> bool {
    let module = def.module();
    let size = || def.operand_ids().map(|part| module.def(part).and_then(Inst::constant_u32));
    let mut modes = module.entry_points().filter_map(|entry| entry.mode(ExecutionMode::LocalSize));
    def.op() == Op::ConstantComposite
        && module.decoration(def, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32)
        && modes.any(|mode| !mode.words_from(2).map(Some).eq(size()))
}
