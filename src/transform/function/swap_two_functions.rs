//! Swaps two functions in the listing.

use crate::transform::prelude::*;

impl Transformation for SwapTwoFunctions {
    const ROLE: Role = Role::new(Family::Function, 2);
    type Site = [FuncRef; 2];

    fn check(&self, cx: Context<'_>) -> Result<[FuncRef; 2], Refusal> {
        let (a, b) = (cx.function(self.function_id1)?, cx.function(self.function_id2)?);
        require(a != b, "the two functions are one")?;
        // A non-semantic instruction may name a function, or an instruction between two of them,
        // only after its definition.
        for function in cx.module.functions() {
            let is_misplaced = |inst: Inst<'_>| {
                let is_foreign = |def: Inst<'_>| def.op() == Op::Function && def != function.def();
                inst.is_non_semantic()
                    && (inst.block().is_none()
                        || inst.id_operands().filter_map(Use::def).any(is_foreign))
            };
            let is_tied = function.all_insts().any(is_misplaced);
            require(!is_tied, "non-semantic instructions depend on the order")?;
        }
        Ok([a.handle(), b.handle()])
    }

    fn apply(&self, [a, b]: [FuncRef; 2], edit: &mut Edit<'_>) {
        edit.swap_functions(a, b);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            let first = p.find_function(Ok)?;
            let second = p.find_function(|other| {
                (other != first).then_some(other).or_refuse("it is taken")
            })?;
            Ok(SwapTwoFunctions { function_id1: first.id().get(), function_id2: second.id().get() })
        };
        let swap = p.find_or_make(find, OutlineFunction::propose)?;
        p.apply(swap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "OpReturn\nOpFunctionEnd\n%f = OpFunction %void None %fn\n%top = OpLabel";

    fn swap(t: &Fixture, a: &str, b: &str) -> SwapTwoFunctions {
        SwapTwoFunctions { function_id1: t.id(a), function_id2: t.id(b) }
    }

    #[test]
    fn two_different_functions_change_places() {
        let mut t = Fixture::new("", &format!("{BODY}\nOpReturn"));
        t.refuses(swap(&t, "f", "f"), "are one");
        t.refuses(swap(&t, "f", "top"), "%top is no function");
        t.apply(swap(&t, "f", "main"));
        t.assert_has("OpFunctionEnd\n%main = OpFunction %void None %fn");
    }

    #[test]
    fn a_function_stays_before_a_note_that_names_it() {
        let t = Fixture::new(
            "OpExtension \"SPV_KHR_non_semantic_info\"\n%notes = OpExtInstImport \"NonSemantic.Notes\"",
            &format!("{BODY}\n%note = OpExtInst %void %notes 1 %main\nOpReturn"),
        );
        t.refuses(swap(&t, "f", "main"), "depend on the order");
    }
}
