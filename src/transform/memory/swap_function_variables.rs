//! Swaps the declarations of two variables of one function.

use crate::transform::prelude::*;

impl Transformation for SwapFunctionVariables {
    const ROLE: Role = Role::new(Family::Memory, 2);
    /// The earlier variable, the later one, and what follows that.
    type Site = [InstRef; 3];

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let ((a, home), (b, other_home)) = (cx.local(self.result_id1)?, cx.local(self.result_id2)?);
        require(a.op() == Op::Variable && b.op() == Op::Variable, "they are not both variables")?;
        require(home == other_home && a != b, "they are not two variables of one function")?;
        let (earlier, later) = if a.position() < b.position() { (a, b) } else { (b, a) };
        Ok([earlier, later, later.next().or_refuse("the block has no end")?].map(Inst::handle))
    }

    fn apply(&self, [earlier, later, next]: Self::Site, edit: &mut Edit<'_>) {
        edit.move_before(later, earlier);
        edit.move_before(earlier, next);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_function(|function| {
            let variables = function.insts().take_while(|inst| inst.op() == Op::Variable);
            let mut ids = words(variables);
            p.shuffle(&mut ids);
            let &[result_id1, result_id2] = ids.first_chunk().or_refuse("it has too few")?;
            Ok(SwapFunctionVariables { result_id1, result_id2 })
        });
        match existing {
            Ok(swap) => p.apply(swap),
            // The next attempt has one more to pick from.
            Err(refusal) => p.push_live_value().and(Err(refusal)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    #[test]
    fn neighbours_and_distant_variables_swap() {
        let mut t = memories();
        let swap =
            |t: &Fixture, a, b| SwapFunctionVariables { result_id1: t.id(a), result_id2: t.id(b) };
        t.apply(swap(&t, "array", "local"));
        t.apply(swap(&t, "array", "unset"));
        t.assert_has(
            "%unset = OpVariable %ptr_int Function
             %array = OpVariable %ptr_row Function %null_row
             %local = OpVariable %ptr_int Function %int_2",
        );
        t.refuses(swap(&t, "local", "local"), "not two variables");
        t.refuses(swap(&t, "local", "n"), "not both variables");
        t.refuses(swap(&t, "local", "private"), "not defined in a block");
    }
}
