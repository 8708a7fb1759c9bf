//! Adds a loop that subtracts a step from a start until it arrives at a constant, and records the
//! synonym.

use crate::transform::prelude::*;

const MAX_TRIPS: u32 = 32;

pub struct Site {
    before: BlockRef,
    after: BlockRef,
    ty: Id,
    bool: Id,
    int: Id,
    zero: Id,
    one: Id,
}

impl Transformation for AddLoopToCreateIntConstantSynonym {
    const ROLE: Role = Role::new(Family::Value, 5);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let mut ids = vec![self.syn_id, self.loop_id, self.ctr_id, self.temp_id];
        ids.extend([self.eventual_syn_id, self.incremented_ctr_id, self.cond_id]);
        ids.extend(Some(self.additional_block_id).filter(|&id| id != 0));
        ids
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (goal, goals) = integers(cx, self.constant_id)?;
        let (start, starts) = integers(cx, self.initial_val_id)?;
        let (step, steps) = integers(cx, self.step_val_id)?;
        require(goal.equals_up_to_sign(start) && goal.equals_up_to_sign(step), "the types differ")?;
        let (counter, trips) = integers(cx, self.num_iterations_id)?;
        let trips = trips.first().map_or(0, |trips| trips.bits());
        require(
            counter.is_int32() && (1..=MAX_TRIPS.into()).contains(&trips),
            "the number of trips is no 32-bit integer from 1 to 32",
        )?;
        let mut lanes = goals.iter().zip(starts).zip(steps);
        require(
            lanes.all(|((&goal, start), step)| start_for(goal, step, trips) == start.bits()),
            "the loop does not arrive at the constant",
        )?;

        let after = cx.block(self.block_after_loop_id)?;
        let (zero, one) = (cx.int32(0, true)?, cx.int32(1, true)?);
        Ok(Site {
            before: only_way_into(cx, after)?.handle(),
            after: after.handle(),
            ty: start.id(),
            bool: cx.declared_bool()?.id(),
            int: zero.type_id(),
            zero: zero.id(),
            one: one.id(),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let [header, after] = [self.loop_id, self.block_after_loop_id].map(Id::from);
        let latch = Id::from(self.additional_block_id).some().unwrap_or(header);
        let [count, rest] = [self.incremented_ctr_id, self.eventual_syn_id].map(Id::from);
        let before = edit.block(site.before).id();
        edit.redirect_edge(site.before, after, header);

        let mut block = edit.add_block_before(site.after, header);
        let phi = |ty, id, first, next| Instruction::phi(ty, id, [(first, before), (next, latch)]);
        edit.append(block, phi(site.int, self.ctr_id, site.zero, count));
        edit.append(block, phi(site.ty, self.temp_id, self.initial_val_id.into(), rest));
        let merge = edit.append(block, Instruction::loop_merge(after, latch));
        if latch != header {
            edit.append(block, Instruction::branch(latch));
            block = edit.add_block_before(site.after, latch);
        }
        let branch = edit.append(block, Instruction::branch_if(self.cond_id, header, after));
        for inst in [
            Instruction::value(Op::ISub, site.ty, rest).ids([self.temp_id, self.step_val_id]),
            Instruction::value(Op::IAdd, site.int, count).ids([self.ctr_id.into(), site.one]),
            Instruction::value(Op::SLessThan, site.bool, self.cond_id)
                .ids([count, self.num_iterations_id.into()]),
        ] {
            edit.insert_before(if latch == header { merge } else { branch }, inst);
        }

        edit.rename_predecessor(site.after, before, latch);
        edit.prepend(site.after, Instruction::phi(site.ty, self.syn_id, [(rest, latch)]));
        edit.record_synonym(Datum::whole(self.syn_id), Datum::whole(self.constant_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (cx, trips) = (p.cx(), p.between(1, MAX_TRIPS));
        let (constant, ty, lanes, point) = p.find_live_operand(|value, point| {
            let (ty, goals) = integers(cx, value)?;
            let block = point.block().or_refuse("it is in no block")?;
            // Trip counts multiply, and repeated steps would nest these loops ever deeper.
            let loops = cx.flow(block.function()).loop_depth(block);
            require(!block.is_loop_header() && loops < 2, "it runs too often")?;
            let lane = |goal: Scalar<'_>| {
                let step = p.any_scalar(goal.ty());
                [start_for(goal, step, trips.into()), step.bits()]
            };
            let lanes: Vec<_> = goals.into_iter().map(lane).collect();
            Ok((value.id(), ty.id(), lanes, point.handle()))
        })?;
        let block = cx.module.inst(point).block().filter(|&block| only_way_into(cx, block).is_ok());
        let after = match block.map(Block::id) {
            Some(block) if p.chance(50) => block,
            _ => p.split_before(point)?,
        };
        let start = p.constant_with_lanes(ty, lanes.iter().map(|[start, _]| *start))?;
        let step = p.constant_with_lanes(ty, lanes.iter().map(|[_, step]| *step))?;
        let trips = p.int32(trips, true)?;
        p.int32(0, true)?;
        p.int32(1, true)?;
        p.bool_type()?;
        let syn_id = p.fresh();
        p.apply(AddLoopToCreateIntConstantSynonym {
            constant_id: constant.get(),
            initial_val_id: start.get(),
            step_val_id: step.get(),
            num_iterations_id: trips.get(),
            block_after_loop_id: after.get(),
            syn_id,
            loop_id: p.fresh(),
            ctr_id: p.fresh(),
            temp_id: p.fresh(),
            eventual_syn_id: p.fresh(),
            incremented_ctr_id: p.fresh(),
            cond_id: p.fresh(),
            additional_block_id: if p.chance(50) { p.fresh() } else { 0 },
        })?;
        p.put_to_use(syn_id)
    }
}

/// The type and the lanes of a relevant integer constant, scalar or vector.
fn integers(cx: Context<'_>, id: impl Into<Id>) -> Result<(Type<'_>, Vec<Scalar<'_>>), Refusal> {
    let value = cx.value(id)?.relevant()?;
    let lanes = match value.def.op() {
        _ if !value.ty.scalar().is_int() => None,
        Op::Constant => value.def.constant().map(|scalar| vec![scalar]),
        Op::ConstantComposite => value.def.id_operands().map(|u| u.def()?.constant()).collect(),
        _ => None,
    };
    let lanes = lanes.ok_or(Refusal::of(value, "is no integer constant"))?;
    cx.keeps_no_decoration(value)?;
    Ok((value.ty, lanes))
}

fn start_for(goal: Scalar<'_>, step: Scalar<'_>, trips: u64) -> u64 {
    Scalar::from_bits(goal.ty(), goal.bits().wrapping_add(step.bits().wrapping_mul(trips))).bits()
}

/// The predecessor of a block that can become the merge block of a loop on that edge.
fn only_way_into<'m>(cx: Context<'m>, block: Block<'m>) -> Result<Block<'m>, Refusal> {
    require(!cx.facts.is_dead(block), "a value in a dead block has no synonyms")?;
    let has_role = block.has_role() || block.is_loop_header();
    require(!has_role, "the block is a merge block, a continue target or a loop header")?;
    cx.reachable_block(block)?;
    let mut edges = block.label().uses().filter(|u| u.user.op().is_terminator());
    let edge = edges.next().filter(|_| edges.next().is_none());
    edge.and_then(|edge| edge.user.block()).or_refuse("not exactly one edge leads into the block")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    type Loop = AddLoopToCreateIntConstantSynonym;

    fn fixture() -> Fixture {
        let globals = "
            %least = OpConstant %int -2147483648
            %int_33 = OpConstant %int 33
            %spec = OpSpecConstant %int 1";
        let body = "
            OpSelectionMerge %join None
            OpSwitch %int_0 %join 1 %once 2 %twice 3 %twice
            %once = OpLabel
            %phi = OpPhi %int %int_2 %entry
            OpBranch %join
            %twice = OpLabel
            OpBranch %join
            %join = OpLabel
            OpReturn";
        Fixture::new(globals, body)
    }

    /// The constants are the goal, the start, the step and the trips.
    fn add(t: &Fixture, block: &str, constants: &str) -> Loop {
        let constants = t.ids(constants);
        Loop {
            constant_id: constants[0],
            initial_val_id: constants[1],
            step_val_id: constants[2],
            num_iterations_id: constants[3],
            block_after_loop_id: t.id(block),
            syn_id: t.id("same"),
            loop_id: t.id("loop"),
            ctr_id: t.id("i"),
            temp_id: t.id("x"),
            eventual_syn_id: t.id("next_x"),
            incremented_ctr_id: t.id("next_i"),
            cond_id: t.id("again"),
            additional_block_id: 0,
        }
    }

    #[test]
    fn one_block_counts_down() {
        let mut t = fixture();
        t.apply(add(&t, "once", "uint_1 int_3 int_1 int_2"));
        t.assert_has(
            "%loop = OpLabel
             %i = OpPhi %int %int_0 %entry %next_i %loop
             %x = OpPhi %int %int_3 %entry %next_x %loop
             %next_x = OpISub %int %x %int_1
             %next_i = OpIAdd %int %i %int_1
             %again = OpSLessThan %bool %next_i %int_2
             OpLoopMerge %once %loop None
             OpBranchConditional %again %loop %once
             %once = OpLabel
             %same = OpPhi %int %next_x %loop
             %phi = OpPhi %int %int_2 %loop",
        );
        assert!(t.are_synonyms("same", "uint_1"));
    }

    #[test]
    fn two_blocks_may_wrap_around() {
        let mut t = fixture();
        t.apply(Loop {
            additional_block_id: t.id("body"),
            ..add(&t, "once", "int_1 int_1 least int_2")
        });
        t.assert_has("OpLoopMerge %once %body None\nOpBranch %body\n%body = OpLabel\n%next_x = OpISub %int %x %least");
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(add(&t, "once", "int_1 int_3 int_1 int_1"), "does not arrive");
        t.refuses(add(&t, "once", "int_1 int_1 int_0 int_0"), "from 1 to 32");
        t.refuses(add(&t, "once", "int_1 int_1 int_0 int_33"), "from 1 to 32");
        t.refuses(add(&t, "once", "int_1 int_2 spec int_1"), "no integer constant");
        t.refuses(add(&t, "join", "int_1 int_2 int_1 int_1"), "is a merge block");
        t.refuses(add(&t, "twice", "int_1 int_2 int_1 int_1"), "exactly one edge");
        let t = t.knowing("dead once; irrelevant int_3");
        t.refuses(add(&t, "once", "int_1 int_3 int_1 int_2"), "is irrelevant");
        t.refuses(add(&t, "once", "int_1 int_2 int_1 int_1"), "dead block");
    }
}
