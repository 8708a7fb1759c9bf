//! What makes a function livesafe: a limit on the trips of its loops, clamped indices, and returns
//! in the place of kills.

use crate::{
    ir::Editor,
    transform::{
        function::{cost::MAX_TRIPS, result_type, return_of},
        prelude::*,
    },
};

/// One edit of the function. All are planned before any is made.
pub enum Change {
    Prepend(BlockRef, Instruction),
    InsertBefore(InstRef, Vec<Instruction>),
    Replace(InstRef, Instruction),
    SetOperand(OperandRef, Id),
    /// The values that the phis of a block take from a new predecessor.
    AddIncoming(BlockRef, Id, Vec<Id>),
}

impl Change {
    pub fn make(self, edit: &mut Editor<'_>) {
        match self {
            Change::Prepend(block, inst) => _ = edit.prepend(block, inst),
            Change::InsertBefore(anchor, insts) => {
                insts.into_iter().for_each(|inst| _ = edit.insert_before(anchor, inst));
            }
            Change::Replace(old, new) => edit.replace(old, new),
            Change::SetOperand(operand, id) => edit.set_operand(operand, id),
            Change::AddIncoming(block, from, values) => edit.add_incoming(block, from, values),
        }
    }
}

/// The changes that a message asks for in its function, which is in the module and valid.
pub fn plan<'m>(
    message: &AddFunction,
    (cx, trial): (Context<'m>, Context<'m>),
    function: Function<'m>,
) -> Result<Vec<Change>, Refusal> {
    let mut plan = Hardening { message, cx, trial, changes: Vec::new() };
    plan.limit_loops(function)?;
    for inst in function.insts() {
        match inst.op() {
            Op::Kill | Op::Unreachable => plan.return_instead(function, inst),
            Op::AccessChain | Op::InBoundsAccessChain => plan.clamp(inst)?,
            Op::FunctionCall if !cx.facts.is_livesafe(inst.id_at(0)) => {
                return Err(Refusal::of(inst.id_at(0), "is called but not livesafe"));
            }
            _ => {}
        }
    }
    Ok(plan.changes)
}

struct Hardening<'a, 'm> {
    message: &'a AddFunction,
    /// The module, with all the declarations that there are to use.
    cx: Context<'m>,
    /// The excerpt that holds the function.
    trial: Context<'m>,
    changes: Vec<Change>,
}

impl<'m> Hardening<'_, 'm> {
    /// The oldest such constant, relevant or not. Strict rules refuse an irrelevant one later.
    fn constant(&self, ty: Type<'_>, value: u32) -> Result<Id, Refusal> {
        let like = Scalar::from_bits(ty, value.into()).declaration(Id::NONE);
        let found = self.cx.find_globals(like).next();
        found.map(Id::from).or_refuse("a constant that it needs is missing")
    }

    fn limit_loops(&mut self, function: Function<'m>) -> Result<(), Refusal> {
        let (cx, message) = (self.cx, self.message);
        let mut headers = function.blocks().filter(|block| block.is_loop_header()).peekable();
        let (Some(entry), Some(_)) = (function.entry(), headers.peek()) else { return Ok(()) };

        let limit = cx.value(message.loop_limit_constant_id)?;
        let is_int32 = limit.def.op() == Op::Constant && limit.ty.is_int32();
        limit.such_that(is_int32, "is no 32-bit integer constant")?;
        cx.strictly(|| limit.def.word(0) <= MAX_TRIPS, "the loop limit is too high")?;
        let uint = cx.module.int_type(32, false).or_refuse("a 32-bit integer type is missing")?;
        let class = [StorageClass::Function as u32];
        // Of several equal pointer types, spirv-fuzz takes the newest here.
        let pointer =
            cx.module.find_globals(Instruction::new(Op::TypePointer).literals(class).ids([uint]));
        let pointer = pointer.last().or_refuse("the loop limiter's pointer type is missing")?;
        let limiter = Instruction::value(Op::Variable, pointer, message.loop_limiter_variable_id);
        let limiter = limiter.literals(class).ids([self.constant(uint, 0)?]);
        self.changes.push(Change::Prepend(entry.handle(), limiter));
        headers.try_for_each(|header| self.limit_loop(header, uint))
    }

    /// Counts a trip at the back edge, and leaves the loop there once the limit is reached.
    fn limit_loop(&mut self, header: Block<'m>, uint: Type<'m>) -> Result<(), Refusal> {
        let (message, flow) = (self.message, self.trial.flow(header.function()));
        let mut sources = header.predecessors().into_iter();
        let Some(latch) = sources.find(|&from| flow.dominates(header, from)) else { return Ok(()) };
        let merge = header.merge_block().filter(|&merge| flow.dominates(header, merge));
        let merge = merge.ok_or(Refusal::of(header, "heads a loop whose merge is unreachable"))?;
        let info = message.loop_limiter_info.iter().find(|i| i.loop_header_id == header.id().get());
        let info = info.ok_or(Refusal::of(header, "heads a loop that has no limiter"))?;

        let (branch, bool_type) = (latch.terminator(), self.cx.declared_bool()?);
        let (compare, combine) = match branch.op() == Op::Branch || branch.id_at(1) == merge.id() {
            true => (Op::UGreaterThanEqual, Op::LogicalOr),
            false => (Op::ULessThan, Op::LogicalAnd),
        };
        let (limiter, one) = (message.loop_limiter_variable_id, self.constant(uint, 1)?);
        let mut count = vec![
            Instruction::load(uint, info.load_id, limiter),
            Instruction::value(Op::IAdd, uint, info.increment_id).ids([info.load_id, one.get()]),
            Instruction::store(limiter, info.increment_id),
            Instruction::value(compare, bool_type, info.compare_id)
                .ids([info.load_id, message.loop_limit_constant_id]),
        ];
        if branch.op() == Op::Branch {
            let values = info.phi_id.get(..merge.phis().count());
            let values = values.ok_or(Refusal::of(merge, "has a phi that gets no value"))?;
            let values = values.iter().map(Id::from).collect();
            self.changes.push(Change::AddIncoming(merge.handle(), latch.id(), values));
            let leave = Instruction::branch_if(info.compare_id, merge, header);
            self.changes.push(Change::Replace(branch.handle(), leave));
        } else {
            require(branch.op() == Op::BranchConditional, "a switch is a back edge")?;
            self.cx.strictly(|| latch.branches_to(merge), "the limit would not end the loop")?;
            let either = Instruction::value(combine, bool_type, info.logical_op_id);
            count.push(either.ids([branch.word(0), info.compare_id]));
            let condition = branch.operand(0).handle();
            self.changes.push(Change::SetOperand(condition, info.logical_op_id.into()));
        }
        self.changes.push(Change::InsertBefore(latch.end().handle(), count));
        Ok(())
    }

    fn return_instead(&mut self, function: Function<'m>, exit: Inst<'m>) {
        let value = self.message.kill_unreachable_return_value_id.into();
        let returns = return_of(result_type(function).map(|_| value));
        self.changes.push(Change::Replace(exit.handle(), returns));
    }

    /// Replaces each index that may be out of bounds with the smaller of it and the last one.
    fn clamp(&mut self, chain: Inst<'m>) -> Result<(), Refusal> {
        let mut infos = self.message.access_chain_clamping_info.iter();
        let ids = infos.find(|info| info.access_chain_id == chain.id().get());
        let ids = ids.map(|info| &info.compare_and_select_ids);
        let ids = ids.filter(|ids| ids.len() + 1 == chain.operands.len());
        let ids = ids.ok_or(Refusal::of(chain, "lacks a pair of ids for each index"))?;

        let mut indexed = chain.type_at(0).and_then(Type::pointee);
        for (slot, &UInt32Pair { first: compare, second: select }) in (1..).zip(ids) {
            let index = self.trial.value(chain.id_at(slot))?;
            let last = indexed.and_then(Type::part_count).and_then(|count| count.checked_sub(1));
            let last = last.ok_or(Refusal::of(chain, "indexes something of unknown size"))?;
            indexed = indexed.and_then(|ty| ty.index_by(index.def));
            self.cx.strictly(|| index.ty.width() == Some(32), "an index is not 32 bits wide")?;
            if index.def.op() == Op::Constant && index.def.word(0) <= last {
                continue;
            }
            let operands = [index.id(), self.constant(index.ty, last)?];
            let clamp = vec![
                Instruction::value(Op::ULessThanEqual, self.cx.declared_bool()?, compare)
                    .ids(operands),
                Instruction::value(Op::Select, index.ty, select).ids([compare]).ids(operands),
            ];
            self.changes.push(Change::InsertBefore(chain.handle(), clamp));
            self.changes.push(Change::SetOperand(chain.operand(slot).handle(), select.into()));
        }
        Ok(())
    }
}
