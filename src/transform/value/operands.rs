//! Conditions on operands, and ways to get operands, that several kinds here share.

use crate::{format::proto::transformation_add_synonym::SynonymType, transform::prelude::*};

impl<'m> Context<'m> {
    /// Under strict rules, refuses to relate an instruction's result to a second computation of it
    /// if a later step could change an operand of only one of the two.
    pub(super) fn may_recompute(self, inst: Inst<'m>) -> Result<(), Refusal> {
        let mut operands = inst.id_operands().filter_map(Use::def);
        self.strictly(
            || self.facts.is_irrelevant(inst) || !operands.any(|def| self.facts.is_irrelevant(def)),
            "an operand is irrelevant, so two computations could come to differ",
        )
    }

    /// Under strict rules, refuses a result whose decorations new code would lack.
    pub(in crate::transform) fn keeps_no_decoration(
        self,
        id: impl Into<Id>,
    ) -> Result<(), Refusal> {
        self.strictly(|| self.decorations(id).is_empty(), "a decoration would be lost")
    }

    /// Whether a result can depend on an instruction's result.
    pub(in crate::transform) fn has_live_use(self, inst: Inst<'m>) -> bool {
        inst.uses().any(|operand| operand.user.block().is_some() && self.is_live(operand))
    }

    /// [`Context::replaceable`], or the initialiser of a local variable.
    pub(super) fn replaceable_or_initializer(self, operand: Use<'m>) -> Result<Value<'m>, Refusal> {
        match operand.user.op() {
            Op::Variable => self.value(operand.id()),
            _ => self.replaceable(operand),
        }
    }

    /// The last place where code can compute a new value for an operand that names a constant.
    pub(super) fn place_for_constant(self, operand: Use<'m>) -> Result<Inst<'m>, Refusal> {
        // An equal value keeps even an irrelevant index in bounds.
        let is_index = operand.user.op().is_access_chain() && !operand.needs_constant();
        if self.is_strict() || !is_index {
            self.replaceable(operand)?;
        }
        let point = operand.point().or_refuse("the operand is outside any block")?;
        Ok(point.block().filter(|_| point.op().is_terminator()).map_or(point, Block::end))
    }
}

impl<'m> Value<'m> {
    /// It is available for an operand, and a constant if that is an initialiser.
    pub(super) fn usable_for(self, operand: Use<'m>) -> Result<Self, Refusal> {
        let value = self.available_for(operand)?.valid_in([operand])?;
        if operand.user.op() == Op::Variable { value.constant() } else { Ok(value) }
    }
}

/// Whether every device keeps a number's bits. Vulkan need not preserve a NaN, an infinity, a
/// denormal or the sign of a zero.
pub fn is_portable(value: Scalar<'_>) -> bool {
    let least_normal = match value.ty().width() {
        Some(16) => half::f16::MIN_POSITIVE.into(),
        Some(32) => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    value.bits() == 0 || value.float().is_none_or(|x| x.is_finite() && x.abs() >= least_normal)
}

/// Refuses a type whose values cannot be taken apart and put together.
pub fn holds_data(ty: Type<'_>) -> Result<(), Refusal> {
    let other = Holds::POINTER | Holds::OPAQUE | Holds::RUNTIME_ARRAY | Holds::STORAGE_ONLY;
    (!ty.holds(other)).then_some(()).ok_or(Refusal::of(ty, "holds more than data"))
}

impl Proposer<'_> {
    /// A value of a type for a part that nothing reads: an available one, or an irrelevant constant.
    pub(super) fn filler(&mut self, ty: Id, point: InstRef) -> Result<Id, Refusal> {
        let point = self.cx().module.inst(point);
        let available =
            self.find_value(point, |value| Ok(value.of_type(ty)?.defined_at(point)?.id()));
        match available {
            Ok(id) if self.chance(60) => Ok(id),
            _ => self.any_constant(ty, Relevance::Irrelevant),
        }
    }

    /// Builds a composite just before `point` that has `value` at `index`, and fillers elsewhere.
    pub(super) fn embed(
        &mut self,
        value: Id,
        (ty, index): (Id, u32),
        point: InstRef,
    ) -> Result<Id, Refusal> {
        let part_types: Vec<Id> = self.cx().ty(ty)?.parts().map(Type::id).collect();
        let parts = part_types.into_iter().zip(0..).map(|(part, n)| match n == index {
            true => Ok(value),
            false => self.filler(part, point),
        });
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        self.construct(ty, &parts, point)
    }

    /// The relevant scalar or vector constant whose lanes have these bits.
    pub(in crate::transform) fn constant_with_lanes(
        &mut self,
        ty: Id,
        lanes: impl IntoIterator<Item = u64>,
    ) -> Result<Id, Refusal> {
        let scalar = self.cx().ty(ty)?.scalar().id();
        let lanes =
            lanes.into_iter().map(|bits| self.scalar_constant(scalar, bits, Relevance::Relevant));
        match lanes.collect::<Result<Vec<_>, _>>()?[..] {
            [only] => Ok(only),
            ref lanes => self.composite_constant(ty, lanes, Relevance::Relevant),
        }
    }

    /// A vector type over a scalar type, and one of its lanes.
    pub(super) fn any_lane(&mut self, scalar: Id) -> Result<(Id, u32), Refusal> {
        let lanes = self.between(2, 4);
        Ok((self.vector_type(scalar, lanes)?, self.between(0, lanes - 1)))
    }

    /// A small composite type that has a part of type `part`, and the index of that part.
    pub(in crate::transform) fn any_container(&mut self, part: Id) -> Result<(Id, u32), Refusal> {
        let ty = self.cx().plain_type(part)?;
        require(ty.depth() < 4 && (1..=32).contains(&ty.leaves()), "the value is too large")?;
        let is_column = ty.is_vector() && ty.scalar().is_float();
        let count = self.between(1, 4);
        let index = self.between(0, count - 1);
        let container = match self.below(5) {
            0..=2 if ty.is_scalar() => return self.any_lane(part),
            0..=2 if is_column && count > 1 => self.matrix_type(part, count)?,
            0 | 3 => self.array_type(part, count)?,
            _ => {
                let members =
                    (0..count).map(|n| if n == index { Ok(part) } else { self.any_scalar_type() });
                let members = members.collect::<Result<Vec<_>, _>>()?;
                self.struct_type(&members)?
            }
        };
        Ok((container, index))
    }

    /// A value that live code uses and that `accept` takes: its id, its type, and the place for
    /// code that computes a synonym of it.
    pub(super) fn live_value(
        &self,
        accept: impl Fn(Type<'_>) -> bool,
    ) -> Result<(Id, Id, InstRef), Refusal> {
        self.find_live_operand(|value, point| {
            value.plain()?.such_that(accept(value.ty), "has another type")?;
            Ok((value.id(), value.ty.id(), point.handle()))
        })
    }

    /// Makes live code use a value times one, and returns that product.
    pub(super) fn live_product(
        &mut self,
        accept: impl Fn(Type<'_>) -> bool,
    ) -> Result<Id, Refusal> {
        let (value, _, point) = self.live_value(accept)?;
        let product = self.synonym_of(value, SynonymType::MulOne, point)?;
        self.put_to_use(product).map(|()| product)
    }
}
