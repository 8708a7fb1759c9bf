//! Sets or clears a function's inlining hints. Promises about it may go, but none is added.

use crate::transform::prelude::*;
use spirv::FunctionControl as Control;

const HINTS: Control = Control::INLINE.union(Control::DONT_INLINE);
const PROMISES: Control = Control::PURE.union(Control::CONST);

impl Transformation for SetFunctionControl {
    const ROLE: Role = Role::new(Family::Hint, 1);
    type Site = InstRef;

    fn check(&self, cx: Context<'_>) -> Result<InstRef, Refusal> {
        let def = cx.function(self.function_id)?.def();
        let control = Control::from_bits_retain(self.function_control);
        require((HINTS | PROMISES).contains(control), "the mask has an unknown bit")?;
        require(!control.contains(HINTS), "the hints contradict each other")?;
        require(promises(def).contains(control & PROMISES), "it would add a promise")?;
        Ok(def.handle())
    }

    fn apply(&self, def: InstRef, edit: &mut Edit<'_>) {
        edit.update(def, |def| def.operands[0] = Operand::Literal(self.function_control));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let def = p.find_function(|function| Ok(function.def()))?;
        let kept = promises(def).bits() & p.bits() as u32;
        let masks = [Control::NONE, Control::INLINE, Control::DONT_INLINE].map(|h| h.bits() | kept);
        let function_control = p.pick(masks.into_iter().filter(|&mask| mask != def.word(0)))?;
        p.apply(SetFunctionControl { function_id: def.id().get(), function_control })
    }
}

fn promises(def: Inst<'_>) -> Control {
    Control::from_bits_retain(def.word(0)) & PROMISES
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn hints_change_and_promises_only_go() {
        let body =
            "OpReturn\nOpFunctionEnd\n%f = OpFunction %void Pure %fn\n%b = OpLabel\nOpReturn";
        let mut t = Fixture::new("", body);
        let set = |t: &Fixture, name, control: Control| SetFunctionControl {
            function_id: t.id(name),
            function_control: control.bits(),
        };
        t.apply(set(&t, "f", Control::INLINE | Control::PURE));
        t.assert_has("%f = OpFunction %void Inline|Pure %fn");
        t.apply(set(&t, "f", Control::DONT_INLINE));
        t.assert_has("%f = OpFunction %void DontInline %fn");
        t.refuses(set(&t, "f", Control::PURE), "add a promise");
        t.refuses(set(&t, "main", Control::CONST), "add a promise");
        t.refuses(set(&t, "main", HINTS), "contradict");
        t.refuses(set(&t, "main", Control::from_bits_retain(1 << 16)), "unknown bit");
        t.refuses(set(&t, "b", Control::NONE), "is no function");
    }
}
