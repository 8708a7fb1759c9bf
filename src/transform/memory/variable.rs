//! The new Function or Private variable that a value or a copy goes into.

use super::{interface, place::MAX_LEAVES};
use crate::transform::{declare::variable_of, prelude::*};

/// A variable that may be declared, for code just before some instruction.
pub struct NewVariable {
    ty: Id,
    class: StorageClass,
    initializer: Id,
    function: FuncRef,
}

impl NewVariable {
    pub fn check<'m>(
        cx: Context<'m>,
        pointee: Type<'m>,
        (class, initializer): (u32, u32),
        point: Inst<'m>,
    ) -> Result<Self, Refusal> {
        let class = StorageClass::from_u32(class)
            .filter(|class| matches!(class, StorageClass::Function | StorageClass::Private))
            .or_refuse("the storage class is neither Function nor Private")?;
        let ty = cx.pointer_type(class, pointee).or_refuse("the pointer type is missing")?.id();
        require(initializer != 0, "the initialiser is missing")?;
        variable_of(cx, ty.get(), class, initializer)?;
        let function = point.function().or_refuse("the place is outside any function")?;
        if class == StorageClass::Private {
            interface::may_have_effects(cx, function)?;
        }
        Ok(NewVariable { ty, class, initializer: initializer.into(), function: function.handle() })
    }

    /// [`NewVariable::check`], for one that must hand `value` from a store to a load.
    pub fn carrying<'m>(
        cx: Context<'m>,
        value: Value<'m>,
        (class, initializer): (u32, u32),
        point: Inst<'m>,
    ) -> Result<Self, Refusal> {
        let variable = Self::check(cx, storable(value)?.ty, (class, initializer), point)?;
        cx.strictly(
            || variable.class == StorageClass::Function || !is_in_livesafe_function(cx, point),
            "a later call could overwrite the variable",
        )?;
        Ok(variable)
    }

    pub fn declare(self, id: u32, edit: &mut Edit<'_>) {
        edit.add_variable((self.ty, id), self.class, self.initializer, Some(self.function));
    }
}

/// A Private variable cannot carry a value in such a function. Once it is inlined, a new call to it
/// could land between the inlined store and load, and overwrite the variable.
fn is_in_livesafe_function(cx: Context<'_>, point: Inst<'_>) -> bool {
    point.function().is_some_and(|function| cx.facts.is_livesafe(function))
}

/// Refuses a conversion with a rounding mode, which only certain stores may take.
pub fn storable(value: Value<'_>) -> Result<Value<'_>, Refusal> {
    let is_rounded = value.def.module().has_decoration(value, Decoration::FPRoundingMode);
    value.such_that(!is_rounded, "has a rounding mode")
}

/// Refuses a type that a proposer should make no variable of.
pub fn suits_variable(ty: Type<'_>) -> Result<Id, Refusal> {
    let suits = ty.fits_variable(StorageClass::Function) && (1..=MAX_LEAVES).contains(&ty.leaves());
    suits.then_some(ty.id()).ok_or(Refusal::of(ty, "does not suit a new variable"))
}

impl Proposer<'_> {
    /// Picks the storage class and initialiser of a new variable for code just before `point`, and
    /// declares what they need.
    pub(super) fn prepare_variable(
        &mut self,
        ty: Id,
        point: InstRef,
    ) -> Result<(u32, u32), Refusal> {
        let cx = self.cx();
        let is_local = self.chance(60) || is_in_livesafe_function(cx, cx.module.inst(point));
        let class = if is_local { StorageClass::Function } else { StorageClass::Private };
        let initializer = match cx.ty(ty)?.leaves() <= 4 && self.chance(40) {
            true => self.any_constant(ty, Relevance::Relevant)?,
            false => self.number(ty, 0, Relevance::Relevant)?,
        };
        self.pointer_type(class, ty)?;
        Ok((class as u32, initializer.get()))
    }

    /// A new variable with an irrelevant pointee, for code just before `point`.
    pub(super) fn scratch_variable(&mut self, ty: Id, point: InstRef) -> Result<Id, Refusal> {
        match self.cx().module.inst(point).function().filter(|_| self.chance(60)) {
            Some(function) => self.irrelevant_local(function.id(), ty),
            None => self.irrelevant_global(ty),
        }
    }
}
