//! Finding declared constants. Effects that use one take the oldest that fits, as spirv-fuzz does.

use super::Context;
use crate::{
    ir::{Id, Inst, Instruction, Scalar, Type},
    transform::refusal::{OrRefuse, Refusal},
};
use spirv::Op;
use std::cell::Cell;

/// Whether a constant's value matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relevance {
    /// Its value matters.
    Relevant,
    /// Its uses may be pointed at any other value.
    Irrelevant,
}

/// What a search does with a constant that a decoration, such as WorkgroupSize or RelaxedPrecision,
/// makes special. Only here can the rules change an effect, and not just refuse it.
#[derive(Clone, Copy)]
pub enum Decorated<'m> {
    /// The search takes it like any other, as spirv-fuzz does.
    Taken,
    Skipped,
    /// The search skips it and sets this flag, since a lenient replay would give other words.
    Noted(&'m Cell<bool>),
}

/// Refuses a type whose constants cannot be spelled out, or only at great length.
pub fn fits_constant(ty: Type<'_>) -> Result<(), Refusal> {
    // Composites of empty structs have parts but no scalars.
    let is_hollow = ty.leaves() == 0 && ty.depth() > 0;
    let fits = ty.is_plain() && ty.leaves() <= 4096 && !is_hollow;
    fits.then_some(()).ok_or(Refusal::of(ty, "is no type for a small constant"))
}

impl<'m> Context<'m> {
    /// Whether it is the constant WorkgroupSize, which vertex and fragment shaders may not use.
    pub fn is_workgroup_size(self, def: Inst<'_>) -> bool {
        def.op().is_constant() && self.has_decoration(def, spirv::Decoration::BuiltIn)
    }

    /// The oldest constant that equals `like` in all but its id.
    pub fn find_constant(
        self,
        like: Instruction,
        relevance: Relevance,
    ) -> Result<Inst<'m>, Refusal> {
        let fits = |constant: &Inst<'_>| {
            self.facts.is_irrelevant(*constant) == (relevance == Relevance::Irrelevant)
                && !self.skips(*constant)
        };
        self.module.find_globals(like).find(fits).or_refuse("a constant that it needs is missing")
    }

    fn skips(self, constant: Inst<'_>) -> bool {
        let is_skipped =
            !matches!(self.decorated, Decorated::Taken) && !self.decorations(constant).is_empty();
        if is_skipped && let Decorated::Noted(flag) = self.decorated {
            flag.set(true);
        }
        is_skipped
    }

    /// The `OpConstant`, `OpConstantTrue` or `OpConstantFalse` with this value.
    pub fn scalar_constant(
        self,
        value: Scalar<'_>,
        relevance: Relevance,
    ) -> Result<Inst<'m>, Refusal> {
        self.find_constant(value.declaration(Id::NONE), relevance)
    }

    /// `true` or `false`.
    pub fn boolean(self, value: bool, relevance: Relevance) -> Result<Inst<'m>, Refusal> {
        let ty = self.declared_bool()?;
        self.number(ty, value.into(), relevance)
    }

    /// The relevant 32-bit integer constant with these bits.
    pub fn int32(self, bits: u32, signed: bool) -> Result<Inst<'m>, Refusal> {
        let ty = self.int_type(32, signed).or_refuse("a 32-bit integer type is missing")?;
        self.scalar_constant(Scalar::from_bits(ty, bits.into()), Relevance::Relevant)
    }

    /// The `OpConstantComposite` of these parts.
    pub fn composite_constant(
        self,
        ty: impl Into<Id>,
        parts: &[Id],
        relevance: Relevance,
    ) -> Result<Inst<'m>, Refusal> {
        self.find_constant(
            Instruction::value(Op::ConstantComposite, ty, Id::NONE).ids(parts),
            relevance,
        )
    }

    /// The constant of a plain type whose every scalar is a small whole number; see
    /// [`Scalar::from_number`]. An irrelevant composite may have relevant parts.
    pub fn number(
        self,
        ty: Type<'_>,
        number: i32,
        relevance: Relevance,
    ) -> Result<Inst<'m>, Refusal> {
        fits_constant(ty)?;
        if ty.is_scalar() {
            return self.scalar_constant(Scalar::from_number(ty, number), relevance);
        }
        let mut parts: Vec<Id> = Vec::new();
        for part in ty.parts() {
            parts.push(match (parts.first(), relevance) {
                (Some(&first), _) if !ty.is_struct() => first,
                (_, Relevance::Relevant) => self.number(part, number, relevance)?.id(),
                _ => self
                    .number(part, number, relevance)
                    .or_else(|_| self.number(part, number, Relevance::Relevant))?
                    .id(),
            });
        }
        self.composite_constant(ty, &parts, relevance)
    }
}
