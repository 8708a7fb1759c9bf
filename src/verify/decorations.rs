//! Decorations: their targets, their parameters and their repeats.

use super::{Rule, ids, invalid::Validity};
use crate::ir::{Id, Inst, Module, Section, Use};
use rustc_hash::FxHashSet;
use spirv::{Decoration, Op, StorageClass};

/// The decorations met so far, each with its target and member.
type Seen = FxHashSet<(Id, Option<u32>, Decoration)>;

pub(super) fn check(module: &Module) -> Validity {
    let (mut annotations, mut seen) = (module.section(Section::Annotations), Seen::default());
    seen.reserve(annotations.len());
    annotations.try_for_each(|inst| check_annotation(inst, &mut seen))?;
    module.section(Section::Debug).try_for_each(check_member_name)
}

/// The annotations of one id.
pub(super) fn check_all_on(module: &Module, id: Id) -> Validity {
    let mut seen = Seen::default();
    module.annotations(id).try_for_each(|(inst, _)| check_annotation(inst, &mut seen))
}

/// An annotation, whatever others its target has.
pub(super) fn check_alone(inst: Inst<'_>) -> Validity {
    check_annotation(inst, &mut Seen::default())
}

fn check_annotation(inst: Inst<'_>, seen: &mut Seen) -> Validity {
    ids::check_defined(inst)?;
    let check = Rule::Decoration.on(inst);
    let Some(target) = inst.def_at(0).filter(|target| !target.is_unknown()) else { return Ok(()) };
    let (member, slot) = match inst.op() {
        Op::Decorate => (None, 1),
        Op::MemberDecorate => (Some(inst.word(1)), 2),
        Op::GroupDecorate | Op::GroupMemberDecorate => {
            check.require(target.op() == Op::DecorationGroup, "this is no decoration group")?;
            let fits = |operand: Use<'_>| {
                operand.def().is_some_and(|def| match inst.op() {
                    Op::GroupDecorate => def.op() != Op::DecorationGroup,
                    _ => has_member(def, inst.word(operand.slot + 1)),
                })
            };
            check.require(
                inst.id_operands().skip(1).all(fits),
                "a group cannot be on this target",
            )?;
            return Ok(());
        }
        _ => return Ok(()),
    };
    if let Some(index) = member {
        check.require(has_member(target, index), "the target has no such member")?;
    }
    let Some(decoration) = Decoration::from_u32(inst.word(slot)) else { return Ok(()) };
    let fits = match member {
        Some(_) => suits_member(decoration),
        None => target.op() == Op::DecorationGroup || suits(decoration, inst.word(2), target),
    };
    check.require(fits, format_args!("{decoration:?} cannot be on this target"))?;
    let has_parameters =
        parameter_count(decoration).is_none_or(|n| inst.operands.len() == slot + 1 + n);
    check.require(
        has_parameters,
        format_args!("{decoration:?} has the wrong number of parameters"),
    )?;

    let key = |decoration| (target.id(), member, decoration);
    let is_repeated = !seen.insert(key(decoration)) && decoration != Decoration::UserSemantic;
    check.forbid(is_repeated, format_args!("the target already has {decoration:?}"))?;
    let conflicts = rival(decoration).is_some_and(|rival| seen.contains(&key(rival)));
    check.forbid(conflicts, format_args!("{decoration:?} contradicts an earlier decoration"))
}

pub(super) fn check_member_name(inst: Inst<'_>) -> Validity {
    let fits = inst.op() != Op::MemberName
        || inst.def_at(0).is_none_or(|target| has_member(target, inst.word(1)));
    Rule::Decoration.on(inst).require(fits, "the target has no such member")
}

fn has_member(target: Inst<'_>, index: u32) -> bool {
    target.op() == Op::TypeStruct && (index as usize) < target.operands.len()
}

fn suits(decoration: Decoration, parameter: u32, target: Inst<'_>) -> bool {
    use Decoration::*;
    use StorageClass as Class;
    let op = target.op();
    let is_variable = matches!(op, Op::Variable | Op::UntypedVariableKHR);
    let class = || Class::from_u32(target.word(0)).filter(|_| is_variable);
    let is_memory = is_variable
        || matches!(op, Op::RawAccessChainNV | Op::BufferPointerEXT)
        || (op == Op::FunctionParameter && target.ty().is_some_and(|ty| ty.is_pointer()));
    match decoration {
        RelaxedPrecision => !op.is_type(),
        SpecId => matches!(op, Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant),
        Block | BufferBlock => op == Op::TypeStruct,
        ArrayStride => {
            matches!(
                op,
                Op::TypeArray | Op::TypeRuntimeArray | Op::TypePointer | Op::TypeUntypedPointerKHR
            )
        }
        RowMajor | ColMajor | MatrixStride | GLSLShared | GLSLPacked => false,
        BuiltIn if parameter == spirv::BuiltIn::WorkgroupSize as u32 => op.is_constant(),
        BuiltIn | Invariant | Index | InputAttachmentIndex => is_variable,
        Binding | DescriptorSet => matches!(
            class(),
            Some(
                Class::StorageBuffer
                    | Class::Uniform
                    | Class::UniformConstant
                    | Class::TileAttachmentQCOM
            )
        ),
        // The classes of extensions, ray tracing's among them, have locations too.
        Location => {
            is_variable
                && (matches!(class(), Some(Class::Input | Class::Output))
                    || target.word(0) > Class::StorageBuffer as u32)
        }
        Flat | NoPerspective | Centroid | Sample | Patch | Component | Restrict | Aliased
        | Volatile | Coherent | NonWritable | NonReadable | RestrictPointer | AliasedPointer => {
            is_memory
        }
        NoSignedWrap | NoUnsignedWrap => {
            matches!(
                op,
                Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical | Op::SNegate | Op::ExtInst
            )
        }
        _ => true,
    }
}

fn suits_member(decoration: Decoration) -> bool {
    use Decoration::*;
    !matches!(
        decoration,
        SpecId
            | Block
            | BufferBlock
            | ArrayStride
            | Aliased
            | Index
            | Binding
            | DescriptorSet
            | NoContraction
            | NonUniform
    )
}

/// For the decorations that the rest of the crate reads or writes.
fn parameter_count(decoration: Decoration) -> Option<usize> {
    use Decoration::*;
    match decoration {
        SpecId | ArrayStride | MatrixStride | BuiltIn | Location | Component | Index | Binding
        | DescriptorSet | Offset => Some(1),
        RelaxedPrecision | Block | BufferBlock | RowMajor | ColMajor | NoContraction => Some(0),
        _ => None,
    }
}

fn rival(decoration: Decoration) -> Option<Decoration> {
    use Decoration::*;
    let pairs = [
        (Block, BufferBlock),
        (RowMajor, ColMajor),
        (Restrict, Aliased),
        (NoContraction, FPFastMathMode),
    ];
    pairs
        .into_iter()
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .find(|&(a, _)| a == decoration)
        .map(|(_, b)| b)
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(UndefinedId), "OpDecorate %nothing RelaxedPrecision", ""),
    (Some(Decoration), "OpDecorate %x NoContraction | OpDecorate %x NoContraction", "%x = OpFAdd %float %float_1 %float_1"),
    (Some(Decoration), "OpDecorate %int RelaxedPrecision", ""),
    (Some(Decoration), "OpDecorate %Data BufferBlock", ""),
    (Some(Decoration), "OpDecorate %int Block", ""),
    (Some(Decoration), "OpDecorate %data Location 0", ""),
    (Some(Decoration), "OpDecorate %x Restrict", "%x = OpCopyObject %ptr_Data %data"),
    (Some(Decoration), "OpMemberDecorate %Data 1 Offset 32", ""),
    (Some(Decoration), "OpDecorate %data BuiltIn WorkgroupSize", ""),
    (Some(Decoration), "%g = OpDecorationGroup | OpGroupDecorate %g %g", ""),
    (Some(Decoration), "OpMemberName %int 0 \"n\"", ""),
    (None, "OpDecorate %x NoContraction | OpDecorate %x RelaxedPrecision", "%x = OpFAdd %float %float_1 %float_1"),
]};
