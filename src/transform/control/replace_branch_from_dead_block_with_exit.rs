//! Ends a dead block with a return, `OpKill` or `OpUnreachable` instead of its branch.

use super::edges::{exit_from, may_kill, plain_successor, rewired, unused_value};
use crate::transform::prelude::*;

pub struct Site {
    block: BlockRef,
    successor: BlockRef,
    exit: Instruction,
}

impl Transformation for ReplaceBranchFromDeadBlockWithExit {
    const ROLE: Role = Role::new(Family::Control, 6);
    type Site = Site;

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let block = cx.dead_block(self.block_id)?;
        let successor = dispensable_successor(cx, block)?;
        let exit = exit_from(cx, block.function(), self.opcode, |ty| {
            cx.value(self.return_value_id)?
                .of_type(ty)?
                .copyable()?
                .available_at(block.terminator())
        })?;
        Ok(Site { block: block.handle(), successor: successor.handle(), exit })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        edit.remove_incoming(site.successor, self.block_id.into());
        edit.set_terminator(site.block, site.exit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        let found = p.find_dead_block(|b| dispensable_successor(cx, b).map(|_| b.id()));
        let block = found.or_else(|_| p.new_dead_block())?;
        let cx = p.cx();
        let returns = cx.ty(cx.block(block)?.function().def().type_id())?;
        let (op, value) = match p.below(5) {
            0 => (Op::Unreachable, 0),
            1 | 2 if may_kill(cx) => (Op::Kill, 0),
            _ if returns.is_void() => (Op::Return, 0),
            _ => (Op::ReturnValue, unused_value(p, returns.id(), block)?),
        };
        p.apply(Self { block_id: block.get(), opcode: op as u32, return_value_id: value })
    }
}

/// The successor of a block, if the edge to it may go.
fn dispensable_successor<'m>(cx: Context<'m>, block: Block<'m>) -> Result<Block<'m>, Refusal> {
    let successor = plain_successor(cx, block)?;
    require(block.merge_inst().is_none(), "a loop header must branch")?;
    let before = cx.flow(block.function());
    require(!before.is_in_any_continue_construct(block), "a continue construct may not exit")?;
    require(successor.predecessors().len() > 1, "the successor has no other predecessor")?;
    let after = rewired(cx, block, &[])?;

    // Validators find the back edges of code that nothing leads to by a search from wherever they
    // first meet it. In a loop, that must be the header.
    let is_stranded = |b: &Block<'_>| {
        before.is_structurally_reachable(*b) && !after.is_structurally_reachable(*b)
    };
    let mut stranded = block.function().blocks().filter(is_stranded);
    let is_met_first = |b: Block<'_>| {
        b != successor
            && (b.position() < successor.position() || !b.predecessors().iter().all(is_stranded))
    };
    let is_unclear = stranded.clone().any(Block::is_loop_header) && stranded.any(is_met_first);
    require(!is_unclear, "a loop would be left with a way in past its header")?;
    Ok(successor)
}

#[cfg(test)]
mod tests {
    use super::{super::dead_edge::LOOP, *};
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpReturn
        OpFunctionEnd
        %f = OpFunction %int None %gives_int
        %top = OpLabel
        OpSelectionMerge %join None
        OpBranchConditional %false %dead %live
        %dead = OpLabel
        OpBranch %join
        %live = OpLabel
        OpBranch %join
        %join = OpLabel
        %phi = OpPhi %int %int_0 %dead %int_1 %live
        OpReturnValue %phi";
    const TYPE: &str = "%gives_int = OpTypeFunction %int";

    fn exit(t: &Fixture, block: &str, op: Op, value: &str) -> ReplaceBranchFromDeadBlockWithExit {
        let (block_id, return_value_id) = (t.id(block), t.id(value));
        ReplaceBranchFromDeadBlockWithExit { block_id, opcode: op as u32, return_value_id }
    }

    #[test]
    fn the_phis_forget_the_edge() {
        let mut t = Fixture::new(TYPE, BODY).knowing("dead dead");
        t.apply(exit(&t, "dead", Op::ReturnValue, "int_2"));
        t.assert_has("%dead = OpLabel\nOpReturnValue %int_2");
        t.assert_has("%phi = OpPhi %int %int_1 %live");
    }

    #[test]
    fn only_a_module_of_fragment_shaders_kills() {
        let fragment = format!(
            "OpEntryPoint Fragment %main \"main\"\nOpExecutionMode %main OriginUpperLeft\n{TYPE}"
        );
        let mut t = Fixture::new(&fragment, BODY).knowing("dead dead");
        t.apply(exit(&t, "dead", Op::Kill, "none"));
        t.assert_has("%dead = OpLabel\nOpKill");
        let mixed = format!("OpEntryPoint Vertex %main \"other\"\n{fragment}");
        let t = Fixture::new(&mixed, BODY).knowing("dead dead");
        t.refuses(exit(&t, "dead", Op::Kill, "none"), "only fragment shaders");
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new(TYPE, BODY).knowing("dead dead");
        t.refuses(exit(&t, "live", Op::Unreachable, "none"), "not known to be dead");
        t.refuses(exit(&t, "dead", Op::Return, "none"), "returns a value");
        t.refuses(exit(&t, "dead", Op::ReturnValue, "phi"), "not available");
        t.refuses(exit(&t, "dead", Op::IAdd, "none"), "no exit");
        t.apply(MoveBlockDown { block_id: t.id("live") });
        t.refuses(exit(&t, "dead", Op::Unreachable, "none"), "%join would be listed before");

        let t = Fixture::new("", LOOP).knowing("dead entry loop then back");
        t.refuses(exit(&t, "loop", Op::Return, "none"), "loop header");
        t.refuses(exit(&t, "then", Op::Return, "none"), "no other predecessor");
        t.refuses(exit(&t, "back", Op::Return, "none"), "continue construct");
    }

    #[test]
    fn a_loop_that_loses_its_entry_must_not_have_another() {
        let mut t = Fixture::new("", LOOP).knowing("dead entry");
        t.apply(exit(&t, "entry", Op::Return, "none"));
        t.assert_has("%entry = OpLabel\nOpReturn\n%loop = OpLabel");
        let entered = format!("{LOOP}\n%orphan = OpLabel\nOpBranch %more");
        let t = Fixture::new("", &entered).knowing("dead entry");
        t.refuses(exit(&t, "entry", Op::Return, "none"), "past its header");
    }
}
