//! What it takes to put a new phi between a value and its uses.

use crate::transform::prelude::*;

/// Whether a phi may have this type.
pub fn fits_phi(ty: Type<'_>) -> bool {
    use StorageClass::*;
    match ty.kind() {
        // Variable pointers to anything larger come with rules of their own.
        TypeKind::Pointer { class: StorageBuffer | Workgroup, pointee } => {
            pointee.scalar().is_scalar()
                && ty.def().module().has_capability(Capability::VariablePointers)
        }
        _ => !ty.holds(Holds::OPAQUE | Holds::POINTER | Holds::RUNTIME_ARRAY | Holds::STORAGE_ONLY),
    }
}

/// Refuses if the decorations of a result would be invalid on a phi.
pub fn decorations_fit_phi(cx: Context<'_>, def: Inst<'_>) -> Result<(), Refusal> {
    use Decoration::*;
    let fit = (cx.decorations(def).iter())
        .all(|d| matches!(d.decoration(), Some(RelaxedPrecision | NoContraction | NonUniform)));
    fit.then_some(()).ok_or(Refusal::of(def, "has a decoration that no phi may have"))
}

/// Whether an instruction means the same without the decorations of its result. spirv-fuzz moves
/// them to the phi, and gives none to a copy.
pub fn needs_no_decoration(cx: Context<'_>, inst: Inst<'_>) -> bool {
    cx.facts.is_in_dead_block(inst) || cx.decorations(inst).is_empty()
}
