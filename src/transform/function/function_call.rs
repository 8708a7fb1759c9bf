//! Adds a call: to anything from a dead block, and otherwise to a livesafe function, which is
//! given irrelevant pointees only.

use super::{calling, cost};
use crate::transform::prelude::*;

impl Transformation for FunctionCall {
    const ROLE: Role = Role::new(Family::Function, 4);
    type Site = (InstRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (callee, point) =
            (cx.function(self.callee_id)?, cx.point(self.instruction_to_insert_before)?);
        callable(cx, callee, point)?;
        let has_all = self.argument_id.len() == callee.parameters().len();
        require(has_all, "the callee takes another number of arguments")?;
        for (n, (id, parameter)) in self.argument_id.iter().zip(callee.parameters()).enumerate() {
            let argument = calling::argument(cx, id, parameter.type_id(), point)?;
            if argument.ty.is_pointer() && !cx.facts.is_in_dead_block(point) {
                let is_irrelevant = cx.facts.has_irrelevant_pointee(argument);
                argument.such_that(is_irrelevant, "points to memory that may matter")?;
                cx.strictly(|| !self.argument_id[..n].contains(id), "two arguments would alias")?;
            }
        }
        let call = Instruction::value(Op::FunctionCall, callee.def().type_id(), self.fresh_id);
        Ok((point.handle(), call.ids([callee]).ids(&self.argument_id)))
    }

    fn apply(&self, (point, call): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(point, call);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let among = |p: &Proposer<'_>, only_livesafe: bool| {
            p.find_function(|function| {
                let fits = !only_livesafe || p.cx().facts.is_livesafe(function);
                require(fits && !function.is_entry_point(), "it is no callee")?;
                Ok(function.id())
            })
        };
        let find = |p: &Proposer<'_>| among(p, p.chance(60)).or_else(|_| among(p, false));
        let make =
            |p: &mut Proposer<'_>| AddFunction::propose(p).or_else(|_| OutlineFunction::propose(p));
        let callee = p.find_or_make(find, make)?;
        p.call_somewhere(callee)
    }
}

fn callable<'m>(cx: Context<'m>, callee: Function<'m>, point: Inst<'m>) -> Result<(), Refusal> {
    let block = point.block().or_refuse("the place is outside any block")?;
    if !cx.facts.is_dead(block) {
        require(cx.facts.is_livesafe(callee), "live code may call livesafe functions only")?;
    }
    calling::may_call(cx, block.function(), callee)?;
    let stays_cheap =
        |caller| !cx.facts.is_livesafe(caller) || cost::is_cheap(cx, caller, Some((block, callee)));
    cx.strictly(
        || {
            cx.facts.is_dead(block)
                || cx.calls().reaching(block.function()).into_iter().all(stays_cheap)
        },
        "a livesafe function would run too many instructions",
    )
}

/// Compilers drop a function that nothing calls, with all the calls in it.
fn is_kept(function: Function<'_>) -> Result<(), Refusal> {
    require(
        function.is_entry_point() || !function.callers().is_empty(),
        "nothing calls its function",
    )
}

impl Proposer<'_> {
    /// Adds a call of a function, from a new dead block if it needs one.
    pub(super) fn call_somewhere(&mut self, callee: Id) -> Result<(), Refusal> {
        let find = |p: &Self| {
            let (cx, function) = (p.cx(), p.cx().function(callee)?);
            p.find_point(|point| {
                point.function().map_or(Ok(()), is_kept)?;
                callable(cx, function, point).map(|()| point.handle())
            })
        };
        let make = |p: &mut Self| {
            p.new_dead_block_in(|cx, caller| {
                is_kept(caller).and_then(|()| calling::may_call(cx, caller, cx.function(callee)?))
            })
        };
        let point = self.find_or_make(find, |p| make(p).map(drop))?;
        let types: Vec<_> = self.cx().function(callee)?.parameters().map(|p| p.type_id()).collect();
        let mut arguments = Vec::new();
        for ty in types {
            arguments.push(self.any_argument(ty, point, &arguments)?);
        }
        self.apply(FunctionCall {
            fresh_id: self.fresh(),
            callee_id: callee.get(),
            argument_id: words(arguments),
            instruction_to_insert_before: self.describe(point),
        })
    }

    /// Something to pass from `point`, where any value will do. Parameters may not alias, so a
    /// pointer is a local that is not `taken` or passed there already, or else a new variable.
    pub(super) fn any_argument(
        &mut self,
        ty: Id,
        point: InstRef,
        taken: &[Id],
    ) -> Result<Id, Refusal> {
        let (cx, point) = (self.cx(), self.cx().module.inst(point));
        let existing = self.find_value(point, |value| {
            let is_free = value.def.op() == Op::Variable
                && value.def.block().is_some()
                && taken.iter().copied().chain(point.operand_ids()).all(|id| id != value.id());
            value.of_type(ty)?.such_that(is_free || !value.ty.is_pointer(), "may alias")?;
            calling::argument(cx, value, ty, point).map(Value::id)
        });
        let caller = point.function().or_refuse("the place is outside any function")?.id();
        let shape = cx.ty(ty)?;
        match (existing, shape.storage_class().zip(shape.pointee().map(Type::id))) {
            (Ok(existing), _) if self.chance(75) || existing_only(shape) => Ok(existing),
            (_, Some((StorageClass::Function, pointee))) => self.irrelevant_local(caller, pointee),
            (_, Some((StorageClass::Private, pointee))) => self.irrelevant_global(pointee),
            _ if shape.leaves() > 16 => self.number(ty, 0, Relevance::Relevant),
            _ => self.any_constant(ty, self.one_of([Relevance::Relevant, Relevance::Irrelevant])),
        }
    }
}

/// Whether we cannot make a value of this type.
fn existing_only(ty: Type<'_>) -> bool {
    !ty.pointee().unwrap_or(ty).is_plain()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    /// `%main` has a live block `%entry` and a dead one `%dead`; `%f` takes two pointers.
    fn fixture(globals: &str, code: &str) -> Fixture {
        let body = format!(
            "%v = OpVariable %ptr_int Function %int_0
             %w = OpVariable %ptr_int Function %int_0
             %state = OpVariable %ptr_int Function %int_0
             %copy = OpCopyObject %ptr_int %v
             %live = OpCopyObject %int %int_0
             OpSelectionMerge %end None
             OpBranchConditional %true %end %dead
             %dead = OpLabel
             %never = OpCopyObject %int %int_0
             OpBranch %end
             %end = OpLabel
             OpReturn
             OpFunctionEnd
             %f = OpFunction %void None %f_type
             %p = OpFunctionParameter %ptr_int
             %q = OpFunctionParameter %ptr_int
             %top = OpLabel
             %inner = OpCopyObject %int %int_0
             {code}"
        );
        let globals = format!("%f_type = OpTypeFunction %void %ptr_int %ptr_int\n{globals}");
        Fixture::new(&globals, &body).knowing("dead dead; pointee v w p q")
    }

    fn call(t: &Fixture, callee: &str, arguments: &str, before: &str) -> FunctionCall {
        FunctionCall {
            fresh_id: t.id("call"),
            callee_id: t.id(callee),
            argument_id: t.ids(arguments),
            instruction_to_insert_before: t.at(before),
        }
    }

    #[test]
    fn dead_code_calls_anything() {
        let mut t = fixture("", "OpControlBarrier %int_2 %int_2 %int_0\nOpReturn");
        t.refuses(call(&t, "f", "v w", "live"), "livesafe functions only");
        t.refuses(call(&t, "main", "", "never"), "entry point");
        t.refuses(call(&t, "f", "v", "never"), "another number");
        t.refuses(call(&t, "f", "v copy", "never"), "no variable or parameter");
        t.refuses(call(&t, "f", "v p", "never"), "not available");
        t.apply(call(&t, "f", "state state", "never"));
        t.assert_has("%dead = OpLabel\n%call = OpFunctionCall %void %f %state %state");
    }

    #[test]
    fn live_code_passes_distinct_irrelevant_pointees() {
        let fixture = || fixture("", "OpReturn").knowing("livesafe f");
        let mut t = fixture();
        t.refuses(call(&t, "f", "v state", "live"), "%state points to memory that may matter");
        t.refuses(call(&t, "f", "p q", "inner"), "recursive");
        t.apply_leniently(call(&t, "f", "v v", "live"), "alias");
        fixture().apply(call(&t, "f", "v w", "live"));
    }

    #[test]
    fn the_entry_point_must_be_able_to_have_the_callee() {
        const VERTEX: &str = "OpEntryPoint Vertex %main \"main\"";
        let global =
            |class| format!("%ptr = OpTypePointer {class} %int\n%g = OpVariable %ptr {class}");
        for (globals, code, reason) in [
            (String::new(), "OpKill", "stage"),
            (
                format!(
                    "{VERTEX}\nOpDecorate %size BuiltIn WorkgroupSize
                     %uvec3 = OpTypeVector %uint 3
                     %one = OpConstant %uint 1
                     %size = OpConstantComposite %uvec3 %one %one %one"
                ),
                "%s = OpCopyObject %uvec3 %size\nOpReturn",
                "no workgroups",
            ),
            (VERTEX.into(), "%d = OpDPdx %float %float_1\nOpReturn", "stage"),
            (VERTEX.into(), "OpControlBarrier %int_2 %int_2 %int_0\nOpReturn", "stage"),
            (
                format!("{VERTEX}\n{}", global("Workgroup")),
                "OpStore %g %int_1\nOpReturn",
                "%g is new",
            ),
            (
                format!("; spv1.4\n{}", global("Private")),
                "OpStore %g %int_1\nOpReturn",
                "interface",
            ),
        ] {
            let t = fixture(&globals, code);
            t.refuses(call(&t, "f", "v w", "never"), reason);
        }
        let mut t = fixture("", "%word = OpAccessChain %ptr_word %data %int_0 %int_0\nOpReturn");
        t.apply_leniently(call(&t, "f", "v w", "never"), "%data is new");
    }
}
