//! A value, and the conditions that preconditions put on one.

use super::Context;
use crate::{
    ir::{Holds, Id, Inst, OpClass, Type, TypeKind, Use},
    transform::Refusal,
};
use spirv::Op;

/// An id with a type other than void. Conditions chain:
/// `cx.value(id)?.of_type(ty)?.available_at(point)?`.
#[derive(Clone, Copy)]
pub struct Value<'m> {
    cx: Context<'m>,
    /// The definition.
    pub def: Inst<'m>,
    /// The type.
    pub ty: Type<'m>,
}

impl<'m> Context<'m> {
    /// The value with this id.
    pub fn value(self, id: impl Into<Id>) -> Result<Value<'m>, Refusal> {
        let def = self.def(id)?;
        let ty = def
            .ty()
            .filter(|ty| !ty.is_void() && def.op() != Op::Function && !def.is_non_semantic());
        Ok(Value { cx: self, def, ty: ty.ok_or(Refusal::of(def, "is no value"))? })
    }

    /// Whether a new value may be recorded as a synonym of this result or of a part of it. A
    /// decoration would make the two differ.
    pub fn may_have_synonym(self, id: impl Into<Id>) -> bool {
        self.value(id).and_then(Value::fit_for_synonym).is_ok()
    }
}

impl<'m> Value<'m> {
    /// The id.
    pub fn id(self) -> Id {
        self.def.id()
    }

    /// Any condition; the refusal reads as the id and then `otherwise`.
    pub fn such_that(self, holds: bool, otherwise: &'static str) -> Result<Self, Refusal> {
        holds.then_some(self).ok_or(Refusal::of(self.def, otherwise))
    }

    /// It has exactly this type.
    pub fn of_type(self, ty: impl Into<Id>) -> Result<Self, Refusal> {
        self.such_that(self.ty.id() == ty.into(), "has the wrong type")
    }

    /// An operand that names it could name the same bits under `ty` instead.
    pub fn accepts_type(self, operand: Use<'_>, ty: Type<'_>) -> Result<Self, Refusal> {
        let either_sign = operand.user.op().ignores_signedness(operand.slot);
        let fits = self.ty.id() == ty.id() || (either_sign && self.ty.equals_up_to_sign(ty));
        self.such_that(fits, "has another type than its replacement")
    }

    /// Its type is [`Type::is_plain`].
    pub fn plain(self) -> Result<Self, Refusal> {
        self.such_that(self.ty.is_plain(), "is no plain data")
    }

    /// An instruction just before `point` may use it.
    pub fn available_at(self, point: Inst<'m>) -> Result<Self, Refusal> {
        self.such_that(self.cx.is_available(self.def, point), "is not available there")
    }

    /// An operand may name it. A phi's operand is needed at the end of its predecessor.
    pub fn available_for(self, operand: Use<'m>) -> Result<Self, Refusal> {
        let available = operand.point().is_some_and(|point| self.cx.is_available(self.def, point));
        self.such_that(available, "is not available there")
    }

    /// It may be put into these operands, even if they never run: no index is a negative constant.
    pub fn valid_in(self, operands: impl IntoIterator<Item = Use<'m>>) -> Result<Self, Refusal> {
        let is_negative =
            self.ty.is_signed() && self.def.constant().is_some_and(|value| value.signed() < 0);
        let is_index = |operand: Use<'_>| operand.slot > 0 && operand.user.op().is_access_chain();
        self.such_that(
            !(is_negative && operands.into_iter().any(is_index)),
            "would be a negative index",
        )
    }

    /// It is not irrelevant, so no later step changes it at will.
    pub fn relevant(self) -> Result<Self, Refusal> {
        self.such_that(!self.cx.facts.is_irrelevant(self.def), "is irrelevant")
    }

    /// It is irrelevant.
    pub fn irrelevant(self) -> Result<Self, Refusal> {
        self.such_that(self.cx.facts.is_irrelevant(self.def), "is not irrelevant")
    }

    /// It is a constant instruction, perhaps a specialisation constant.
    pub fn constant(self) -> Result<Self, Refusal> {
        self.such_that(self.def.op().is_constant(), "is no constant")
    }

    /// It is a constant whose value the module fixes.
    pub fn fixed_constant(self) -> Result<Self, Refusal> {
        self.such_that(self.def.op().is_fixed_constant(), "is no constant with a fixed value")
    }

    /// Under strict rules, it is never an undefined value when `point` runs. A branch, an index, a
    /// divisor, an operand that is to cancel, and whatever becomes irrelevant data all need this.
    pub fn defined_at(self, point: Inst<'m>) -> Result<Self, Refusal> {
        let cx = self.cx;
        self.such_that(
            !cx.is_strict() || cx.facts.is_in_dead_block(point) || cx.is_defined(self.def),
            "may be undefined",
        )
    }

    /// It is a pointer that points somewhere. Also gives the pointee's type.
    pub fn pointer(self) -> Result<(Self, Type<'m>), Refusal> {
        let TypeKind::Pointer { pointee, .. } = self.ty.kind() else {
            return Err(Refusal::of(self.def, "is no pointer"));
        };
        let is_void = matches!(self.def.root_pointer().op(), Op::ConstantNull | Op::Undef);
        Ok((self.such_that(!is_void, "is a null or undefined pointer")?, pointee))
    }

    /// `OpCopyObject` may take it.
    pub fn copyable(self) -> Result<Self, Refusal> {
        let copyable = match self.ty.kind() {
            TypeKind::Pointer { .. } => self.pointer().is_ok(),
            TypeKind::Image | TypeKind::Sampler | TypeKind::SampledImage => {
                self.def.op() != Op::SampledImage
            }
            _ => {
                !self.ty.is_pointer()
                    && !self.ty.holds(Holds::OPAQUE | Holds::RUNTIME_ARRAY | Holds::STORAGE_ONLY)
            }
        };
        self.such_that(copyable, "cannot be copied")
    }

    /// A new value may be recorded as its synonym: it is copyable, relevant and undecorated.
    pub fn fit_for_synonym(self) -> Result<Self, Refusal> {
        self.relevant()?
            .copyable()?
            .such_that(self.cx.decorations(self).is_empty(), "has a decoration")
    }
}

impl From<Value<'_>> for Id {
    fn from(value: Value<'_>) -> Id {
        value.id()
    }
}
