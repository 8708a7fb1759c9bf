//! Transformations that declare types, constants and variables. Mostly other proposers ask for them.

mod add_constant_boolean;
mod add_constant_composite;
mod add_constant_null;
mod add_constant_scalar;
mod add_global_undef;
mod add_global_variable;
mod add_local_variable;
mod add_spec_constant_op;
mod add_type_array;
mod add_type_boolean;
mod add_type_float;
mod add_type_function;
mod add_type_int;
mod add_type_matrix;
mod add_type_pointer;
mod add_type_struct;
mod add_type_vector;

use super::prelude::*;

/// Composites nest no deeper than this, which is well inside what `verify` accepts.
const MAX_DEPTH: u32 = 32;

/// Refuses to declare a type again. SPIR-V allows that only for aggregates and pointers.
fn unique(cx: Context<'_>, declaration: Instruction) -> Result<Instruction, Refusal> {
    match cx.type_like(declaration.clone()) {
        Some(existing) => Err(Refusal::of(existing, "declares that type already")),
        None => Ok(declaration),
    }
}

/// A type that a new struct or array may hold.
fn member_type(cx: Context<'_>, id: u32) -> Result<Type<'_>, Refusal> {
    let ty = cx.ty(id)?;
    let fits = ty.depth() < MAX_DEPTH
        && !ty.holds(Holds::POINTER | Holds::OPAQUE | Holds::RUNTIME_ARRAY | Holds::BLOCK);
    fits.then_some(ty).ok_or(Refusal::of(ty, "cannot be a member or an element"))
}

fn declare_constant(edit: &mut Edit<'_>, constant: Instruction, is_irrelevant: bool) {
    if is_irrelevant {
        edit.facts.add_irrelevant(constant.id());
    }
    edit.declare(constant);
}

/// Checks the type of a new variable, and its initialiser unless that is 0.
pub(super) fn variable_of(
    cx: Context<'_>,
    pointer: u32,
    class: StorageClass,
    initializer: u32,
) -> Result<(), Refusal> {
    let pointer = cx.ty(pointer)?;
    let pointee = pointer.pointee().filter(|_| pointer.storage_class() == Some(class));
    let pointee = pointee.ok_or(Refusal::of(pointer, "is no pointer into that storage class"))?;
    if !pointee.fits_variable(class) {
        return Err(Refusal::of(pointee, "cannot be held by a new variable"));
    } else if initializer != 0 {
        let initializer = cx.value(initializer)?.constant()?.of_type(pointee)?;
        cx.strictly(|| cx.is_defined(initializer.def), "the initialiser may be undefined")?;
    }
    Ok(())
}
