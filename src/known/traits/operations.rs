//! Traits of single instructions: `OpX`, `OpX on CLASS` for any operand, `OpX to CLASS` for the
//! result, `OpX of signed` or `unsigned` for the first operand, `OpX with mixed signs`,
//! `OpX to the other sign` than its first operand's, and `OpBitcast to another width`.
//! GLSL.std.450 instructions go by their own names.

use super::{Remedy, Site, Spot, Traits};
use crate::ir::{Id, Inst, Module, OpClass, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{GlslStd450Op, Op};
use std::sync::LazyLock;

/// What may follow `on` and `to`.
const CLASSES: &[&str] = &[
    "bool",
    "signed",
    "unsigned",
    "float",
    "matrix",
    "array",
    "struct",
    "pointer",
    "image",
    "sampler",
    "vector",
    "non-square matrix",
    "8-bit",
    "16-bit",
    "64-bit",
];

/// What else may follow an opcode.
const RELATIONS: &[&str] =
    &[" of signed", " of unsigned", " with mixed signs", " to the other sign", " to another width"];

/// Whether a name has one of the forms above.
pub fn exists(name: &str) -> bool {
    static OPCODES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
        let core = (0..=u16::MAX.into()).filter_map(Op::from_u32).map(|op| format!("Op{op:?}"));
        let extended = (0..=u8::MAX.into()).filter_map(GlslStd450Op::from_u32);
        core.chain(extended.map(|op| format!("{op:?}"))).collect()
    });
    let (opcode, rest) = name.split_at(Traits::subject(name).len());
    let class = rest.strip_prefix(" on ").or(rest.strip_prefix(" to "));
    OPCODES.contains(opcode)
        && (rest.is_empty()
            || RELATIONS.contains(&rest)
            || class.is_some_and(|class| CLASSES.contains(&class)))
}

/// The instructions that have a trait.
pub fn sites(module: &Module, name: &str) -> Vec<Site> {
    let candidates = computing(module, |opcode| opcode == Traits::subject(name));
    candidates
        .filter(|&inst| of_instruction(inst).iter().any(|own| own == name))
        .map(|inst| Site { spot: Spot::Inst(inst.handle()), remedy: Remedy::Replace })
        .collect()
}

/// The traits of the instructions whose opcode names are wanted.
pub fn of(module: &Module, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
    // Most instructions repeat the opcode and the types of an earlier one.
    let mut seen = FxHashSet::default();
    let is_new = move |inst: &Inst<'_>| {
        let types: SmallVec<[Id; 4]> = operand_types(*inst).map(Id::from).collect();
        seen.insert((inst.op(), inst.glsl_op(), inst.type_id(), types))
    };
    computing(module, is_wanted).filter(is_new).flat_map(of_instruction)
}

/// The instructions in blocks, constants, variables and parameters whose opcode names are wanted.
fn computing(module: &Module, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Inst<'_>> {
    let computes = |inst: &Inst<'_>| match inst.block() {
        Some(_) => !inst.is_non_semantic() && inst.op() != Op::Label,
        None => {
            inst.op().is_constant()
                || matches!(inst.op(), Op::Undef | Op::Variable | Op::FunctionParameter)
        }
    };
    let mut answers = FxHashMap::default();
    module.insts().filter(computes).filter(move |inst| {
        *answers.entry((inst.op(), inst.glsl_op())).or_insert_with(|| is_wanted(&inst.name()))
    })
}

fn operand_types(inst: Inst<'_>) -> impl Iterator<Item = Type<'_>> + Clone {
    let defs = inst.id_operands().filter_map(|operand| operand.def());
    defs.filter(|def| def.op() != Op::Function).filter_map(Inst::ty)
}

fn of_instruction(inst: Inst<'_>) -> Vec<String> {
    let (operands, result) = (operand_types(inst), inst.ty());
    let first = inst.type_at(if inst.glsl_op().is_some() { 2 } else { 0 });
    let sign = |ty: Type<'_>| ty.scalar().is_int().then(|| ty.scalar().is_signed());
    let has_sign = |signed| operands.clone().chain(result).any(|ty| sign(ty) == Some(signed));

    let mut found = vec![("", "")];
    found.extend(operands.clone().flat_map(classes).map(|class| (" on ", class)));
    found.extend(result.into_iter().flat_map(classes).map(|class| (" to ", class)));
    found.extend(
        first.and_then(sign).map(|signed| (" of ", if signed { "signed" } else { "unsigned" })),
    );
    if has_sign(true) && has_sign(false) && !inst.op().is_access_chain() {
        found.push((" with ", "mixed signs"));
    }
    if first
        .zip(result)
        .is_some_and(|(first, result)| first != result && first.equals_up_to_sign(result))
    {
        found.push((" to ", "the other sign"));
    }
    if inst.op() == Op::Bitcast && first.map(Type::lanes) != result.map(Type::lanes) {
        found.push((" to ", "another width"));
    }
    let name = inst.name();
    found.into_iter().map(|(relation, class)| [&name, relation, class].concat()).collect()
}

fn classes(ty: Type<'_>) -> impl Iterator<Item = &'static str> {
    let kind = match ty.scalar().kind() {
        TypeKind::Bool => Some("bool"),
        TypeKind::Int { signed: true, .. } => Some("signed"),
        TypeKind::Int { signed: false, .. } => Some("unsigned"),
        TypeKind::Float { .. } => Some("float"),
        TypeKind::Matrix { .. } => Some("matrix"),
        TypeKind::Array { .. } => Some("array"),
        TypeKind::Struct => Some("struct"),
        TypeKind::Pointer { .. } => Some("pointer"),
        TypeKind::Image | TypeKind::SampledImage => Some("image"),
        TypeKind::Sampler => Some("sampler"),
        _ => None,
    };
    let shape = match ty.kind() {
        TypeKind::Vector { .. } => Some("vector"),
        TypeKind::Matrix { column, count } if column.lanes() != count => Some("non-square matrix"),
        _ => None,
    };
    let width = match ty.width() {
        Some(8) => Some("8-bit"),
        Some(16) => Some("16-bit"),
        Some(64) => Some("64-bit"),
        _ => None,
    };
    [kind, shape, width].into_iter().flatten()
}
