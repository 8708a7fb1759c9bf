//! Changing the parameters of a function, and with them its type.

use super::declares_parameter;
use crate::transform::prelude::*;

/// The most parameters that SPIR-V allows.
pub const MAX_PARAMETERS: usize = 255;

/// Proposers give no parameter to a function that has this many.
pub const PLENTY: usize = 12;

/// A function whose every caller we can see and change.
pub fn changeable<'m>(cx: Context<'m>, id: impl Into<Id>) -> Result<Function<'m>, Refusal> {
    let function = cx.function(id)?;
    require(!function.is_entry_point(), "an entry point takes no parameters")?;
    function.callers().into_iter().try_for_each(|call| cx.def(call).map(drop))?;
    Ok(function)
}

/// A parameter that can become an ordinary value, and its function.
pub fn replaceable_parameter<'m>(
    cx: Context<'m>,
    id: impl Into<Id>,
) -> Result<(Value<'m>, Function<'m>), Refusal> {
    let parameter = cx.value(id)?;
    let function = parameter.def.function().filter(|_| parameter.def.op() == Op::FunctionParameter);
    let function = changeable(cx, function.ok_or(Refusal::of(parameter, "is no parameter"))?)?;
    let is_declared = parameter.def.uses().any(|u| declares_parameter(u.user));
    parameter.plain()?.such_that(!is_declared, "is a variable to the debug information")?;
    Ok((parameter, function))
}

/// The handles of the calls of a function.
pub fn calls_of(function: Function<'_>) -> Vec<InstRef> {
    function.callers().into_iter().map(Inst::handle).collect()
}

/// Defines a parameter's id by `replacement` instead, right after the function's variables.
pub fn replace_parameter(edit: &mut Edit<'_>, function: FuncRef, replacement: Instruction) {
    let entry = edit.function(function).entry();
    // Debug information may come between the variables.
    let last_variable = entry.and_then(|e| e.insts().rfind(|inst| inst.op().leads_block()));
    let anchor = last_variable.or(entry.map(Block::label)).map(Inst::handle);
    if let Some((anchor, parameter)) = anchor.zip(edit.def(replacement.id()).map(Inst::handle)) {
        edit.remove(parameter);
        edit.insert_after(anchor, replacement);
    }
}

/// Gives a function the type of the parameters that it now has. A type that only it used is
/// rewritten and moved last, or dropped if the new one exists; otherwise `fresh` may be declared.
pub fn retype(edit: &mut Edit<'_>, function: FuncRef, fresh: u32) {
    let function = edit.function(function);
    let Some(old) = function.signature() else { return };
    let parameters = function.parameters().map(|parameter| parameter.type_id());
    let mut new = Instruction::untyped(Op::TypeFunction, fresh).ids([old.id_at(0)]).ids(parameters);
    let existing = edit.type_like(new.clone()).map(Type::id);
    let (operand, is_own) = (function.def().operand(1).handle(), old.uses().len() == 1);
    let (old_id, old) = (old.id(), old.handle());
    match existing {
        Some(same) if same == old_id => {}
        Some(other) => {
            edit.set_operand(operand, other);
            if is_own {
                edit.erase(old);
            }
        }
        None if is_own => {
            new.set_id(old_id);
            edit.replace(old, new);
            edit.move_to_end_of_globals(old);
        }
        None => {
            edit.declare(new);
            edit.set_operand(operand, fresh);
        }
    }
}

impl Proposer<'_> {
    /// Searches the functions whose parameters may change, mostly starting with those that live
    /// code calls. If there is none that `accept` takes, it outlines one or gives one a parameter.
    pub(super) fn find_signature<T>(
        &mut self,
        accept: impl Fn(&Proposer<'_>, Function<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let find = |p: &Self| {
            let cx = p.cx();
            let any = |function| accept(p, changeable(cx, function)?);
            let called = p.find_function(|function| {
                let matters = !cx.facts.is_livesafe(function)
                    && function.callers().iter().any(|&call| !cx.facts.is_in_dead_block(call));
                require(matters && p.chance(90), "it is for another round")?;
                any(function)
            });
            called.or_else(|_| p.find_function(any))
        };
        self.find_or_make(find, OutlineFunction::propose).or_else(|_| {
            let function = self.find_function(|function| {
                require(function.parameters().len() < PLENTY, "it has parameters enough")?;
                Ok(changeable(self.cx(), function)?.id())
            })?;
            self.add_any_parameter(function)?;
            find(self)
        })
    }
}

/// A shader in which `%main` calls `int f(int a, float b, int* p)` as `%call`.
#[cfg(test)]
pub fn fixture(globals: &str) -> crate::transform::fixture::Fixture {
    crate::transform::fixture::Fixture::new(
        &format!("%f_type = OpTypeFunction %int %int %float %ptr_int\n{globals}"),
        "%v = OpVariable %ptr_int Function %int_0
         %unset = OpVariable %ptr_int Function
         %junk = OpLoad %int %unset
         %call = OpFunctionCall %int %f %int_1 %float_1 %v
         OpReturn
         OpFunctionEnd
         %f = OpFunction %int None %f_type
         %a = OpFunctionParameter %int
         %b = OpFunctionParameter %float
         %p = OpFunctionParameter %ptr_int
         %top = OpLabel
         %local = OpVariable %ptr_int Function
         OpReturnValue %a",
    )
}
