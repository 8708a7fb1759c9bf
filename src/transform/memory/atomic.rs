//! The conditions on a new atomic load.
//!
//! The messages take Invocation scope only, with semantics that name the pointer's storage class.
//! Vulkan forbids naming one at that scope. That leaves the one class whose semantics are 0:
//! Uniform, where storage buffers were kept before SPIR-V 1.3. There are no new atomic stores,
//! because [`Place::writable`] treats a scalar in that class as read-only, as spirv-fuzz does.

use super::place::Place;
use crate::transform::prelude::*;
use spirv::Scope;

/// Refuses a pointer that no new atomic may go through.
fn atomic_place(cx: Context<'_>, place: Place<'_>) -> Result<(), Refusal> {
    let ty = place.pointee;
    require(place.class == StorageClass::Uniform, "Vulkan allows no such atomic in that class")?;
    require(ty.is_int() || ty.is_float(), "an atomic takes a scalar number")?;
    let is_wide = ty.is_int() && ty.width() == Some(64);
    let is_allowed =
        ty.width() == Some(32) || (is_wide && cx.has_capability(Capability::Int64Atomics));
    require(is_allowed, "the module has no atomics of that width")?;
    cx.strictly(|| ty.is_int() && place.is_in_buffer_block(), "not every device has that atomic")
}

/// Checks the operands that follow an atomic's pointer.
pub fn check(cx: Context<'_>, place: Place<'_>, scope: u32, semantics: u32) -> Result<(), Refusal> {
    let is_constant = |id, wanted| {
        let value = cx.value(id)?;
        let fits = value.def.op() == Op::Constant && value.ty.width() == Some(32);
        let value = value.such_that(
            fits && value.def.constant_u32() == Some(wanted),
            "is not the scope or semantics that a new atomic takes",
        )?;
        cx.strictly(|| value.relevant().is_ok(), "a scope or semantics is irrelevant")
    };
    atomic_place(cx, place)?;
    is_constant(scope, Scope::Invocation as u32)?;
    is_constant(semantics, 0)
}

impl Proposer<'_> {
    /// Whether an atomic through a pointer may be proposed.
    pub(super) fn may_be_atomic(&self, place: Place<'_>) -> bool {
        let is_atomic_already =
            || place.pointer.uses().any(|u| u.slot == 0 && u.user.op().is_atomic());
        atomic_place(self.cx(), place).is_ok()
            && (self.may_use(Features::MIXED_ATOMIC_ACCESS) || is_atomic_already())
    }

    /// The scope and semantics of a new atomic.
    pub(super) fn atomic_operands(&mut self) -> Result<(u32, u32), Refusal> {
        Ok((self.int32(Scope::Invocation as u32, false)?.get(), self.int32(0, false)?.get()))
    }
}
