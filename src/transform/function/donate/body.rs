//! Rewrites a donor's function in the recipient's terms. Its blocks and edges stay as they are.

use super::{Donation, livesafe};
use crate::transform::control::edges::may_kill;
use crate::transform::{function::add_function::vet, prelude::*};

/// The bits of a function or loop control that only ask for or against inlining or unrolling.
const HINTS: u32 = 0b11;

struct Body<'d, 'p, 'a> {
    donation: &'d mut Donation<'p, 'a>,
    /// The new ids of the function's own results.
    ids: IdMap<Id>,
    /// The function's own pointers that have come along so far. A pointer has no stand-in.
    pointers: IdSet,
    insts: Vec<Instruction>,
}

/// The instructions from `OpFunction` to `OpFunctionEnd`. Types and constants are declared on the way.
pub(super) fn translate<'a>(
    donation: &mut Donation<'_, 'a>,
    function: Function<'a>,
) -> Result<Vec<Instruction>, Refusal> {
    let returns = donation.return_type(function)?;
    let mut body =
        Body { donation, ids: IdMap::default(), pointers: IdSet::default(), insts: Vec::new() };
    for parameter in function.parameters() {
        _ = body.emit(parameter, Body::copy);
    }
    let types: Vec<_> = body.insts.iter().map(Instruction::type_id).collect();
    let signature = body.donation.p.function_type(returns, &types)?;
    let header = Instruction::value(Op::Function, returns, body.own(function.id()));
    body.insts.insert(0, header.literals([function.def().word(0) & HINTS]).ids([signature]));

    for block in function.blocks() {
        let label = body.own(block.id());
        body.insts.push(Instruction::untyped(Op::Label, label));
        for inst in block.insts() {
            match inst.op() {
                op if op.is_merge() || op.is_terminator() => body.emit(inst, Body::control)?,
                _ => body.emit(inst, Body::operation).or_else(|_| body.stand_in(inst))?,
            }
        }
    }
    body.insts.push(Instruction::new(Op::FunctionEnd));
    Ok(body.insts)
}

type Made = Result<Instruction, Refusal>;

impl<'a> Body<'_, '_, 'a> {
    fn own(&mut self, id: Id) -> Id {
        *self.ids.entry(id).or_insert_with(|| self.donation.p.fresh().into())
    }

    fn emit(
        &mut self,
        inst: Inst<'a>,
        make: fn(&mut Self, Inst<'a>) -> Made,
    ) -> Result<(), Refusal> {
        let made = make(self, inst)?;
        self.insts.push(made);
        if is_pointer(inst) {
            self.pointers.insert(inst.id());
        }
        Ok(())
    }

    /// The new id for an operand, if what it names comes along.
    fn operand(&mut self, id: Id) -> Result<Id, Refusal> {
        let def = self.donation.donor.def(id).or_refuse("an operand is not defined")?;
        match def.op() {
            Op::Label => return Ok(self.own(id)),
            Op::ExtInstImport => {
                let import = self.donation.p.cx().module.import(&def.string_at(0));
                return import.map(Id::from).or_refuse("the instruction set is not imported");
            }
            _ if def.function().is_none() => return self.donation.global(def),
            _ => self.donation.type_of(def)?,
        };
        require(!is_pointer(def) || self.pointers.contains(&id), "the pointer stays behind")?;
        Ok(self.own(id))
    }

    /// The instruction with new ids, and its first `count` operands only.
    fn copy_up_to(&mut self, inst: Inst<'a>, count: usize) -> Made {
        let mut copy = Instruction::new(inst.op());
        if inst.id() != Id::NONE {
            copy.set_type(self.donation.type_of(inst)?);
            copy.set_id(self.own(inst.id()));
        }
        for &operand in inst.operands.iter().take(count) {
            let id = operand.id().map(|id| self.operand(id)).transpose()?;
            copy.operands.push(id.map_or(operand, Operand::Id));
        }
        Ok(copy)
    }

    fn copy(&mut self, inst: Inst<'a>) -> Made {
        self.copy_up_to(inst, usize::MAX)
    }

    fn control(&mut self, inst: Inst<'a>) -> Made {
        let may_kill = may_kill(self.donation.p.cx());
        match inst.op() {
            Op::LoopMerge => Ok(self.copy_up_to(inst, 2)?.literals([inst.word(2) & HINTS])),
            Op::Kill | Op::TerminateInvocation if may_kill => Ok(Instruction::new(Op::Kill)),
            op if op.is_abort() => Ok(Instruction::new(Op::Unreachable)),
            _ => self.copy(inst),
        }
    }

    /// An ordinary instruction, if the recipient can have it.
    fn operation(&mut self, inst: Inst<'a>) -> Made {
        match inst.op() {
            Op::Variable => {
                let pointee = inst.ty().and_then(Type::pointee).or_refuse("it is untyped")?;
                let pointee = self.donation.data_type(pointee)?;
                Ok(self.copy_up_to(inst, 1)?.ids([self.donation.initializer(inst, pointee)?]))
            }
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(inst),
            Op::CopyObject => self.copy(inst),
            _ if is_pointer(inst) => Err(Refusal::new("only variables lead to pointers here")),
            Op::Phi => self.copy(inst),
            Op::Store | Op::CopyMemory => self.copy_up_to(inst, 2),
            op if op == Op::Load || (op.is_atomic() && inst.id() != Id::NONE) => {
                let mut load = self.copy_up_to(inst, 1)?;
                load.set_op(Op::Load);
                Ok(load)
            }
            Op::FunctionCall => self.call(inst),
            _ => self.computation(inst),
        }
    }

    fn access_chain(&mut self, inst: Inst<'a>) -> Made {
        let mut chain = self.copy(inst)?;
        let base = inst.type_at(0).and_then(Type::pointee).or_refuse("the base is untyped")?;
        let mut indexed = self.donation.data_type(base)?;
        for slot in 1..chain.operands.len() {
            let index = inst.def_at(slot).or_refuse("an index is not defined")?;
            let index_type = self.donation.type_of(index)?;
            let p = &mut *self.donation.p;
            require(p.cx().ty(index_type)?.width() == Some(32), "the index cannot be clamped")?;
            let known = p.cx().module.def(chain.id_at(slot)).and_then(Inst::constant_u32);
            let (fitted, last, part) = step(p.cx().ty(indexed)?, known.unwrap_or(0))?;
            indexed = part;
            if known.is_some() {
                chain.operands[slot] = Operand::Id(p.scalar_constant(
                    index_type,
                    fitted.into(),
                    Relevance::Relevant,
                )?);
            } else if self.donation.is_livesafe {
                p.scalar_constant(index_type, last.into(), Relevance::Relevant)?;
            }
        }
        Ok(chain)
    }

    fn call(&mut self, inst: Inst<'a>) -> Made {
        let callee = inst.callee().or_refuse("it calls nothing")?;
        let new =
            *self.donation.functions.get(&callee.id()).or_refuse("the callee stays behind")?;
        let mut ids = vec![new];
        for parameter in callee.parameters() {
            if self.donation.type_of(parameter).is_ok() {
                let argument = inst.def_at(parameter.position()).or_refuse("one is missing")?;
                let is_declared = matches!(argument.op(), Op::Variable | Op::FunctionParameter);
                require(is_declared || !is_pointer(argument), "the pointer cannot be passed")?;
                ids.push(self.operand(argument.id())?);
            }
        }
        let returns = self.donation.return_type(callee)?;
        Ok(Instruction::value(Op::FunctionCall, returns, self.own(inst.id())).ids(ids))
    }

    /// An instruction that touches no memory.
    fn computation(&mut self, inst: Inst<'a>) -> Made {
        require(is_portable(self.donation.p, inst), "the recipient cannot have it")?;
        let mut copy = self.copy(inst)?;
        match inst.op() {
            Op::CompositeConstruct => {
                let ty = self.donation.p.cx().ty(copy.type_id())?;
                if !ty.is_vector() {
                    require(copy.operands.len() >= ty.parts().count(), "the array has grown")?;
                    copy.operands.truncate(ty.parts().count());
                }
            }
            Op::CompositeExtract | Op::CompositeInsert => {
                let first = inst.operand_ids().count();
                let whole = inst.def_at(first - 1).or_refuse("the composite is not defined")?;
                let mut indexed = self.donation.type_of(whole)?;
                for index in &mut copy.operands[first..] {
                    let (fitted, _, part) = step(self.donation.p.cx().ty(indexed)?, index.word())?;
                    (*index, indexed) = (Operand::Literal(fitted), part);
                }
            }
            _ => {}
        }
        if self.donation.is_livesafe
            && !livesafe::guard(self.donation, inst, &mut copy, &mut self.insts)?
        {
            require(vet::is_always_defined(inst), "it may be undefined")?;
        }
        Ok(copy)
    }

    /// Defines the result of an instruction that stays behind, if its type comes along: as an
    /// operand of that type, so that data still flows, or else as a load.
    fn stand_in(&mut self, inst: Inst<'a>) -> Result<(), Refusal> {
        let ty = inst.ty().and_then(|ty| self.donation.data_type(ty).ok());
        let Some(ty) = ty else { return Ok(()) };
        require(inst.op() != Op::Phi, "a phi has no stand-in")?;
        let id = self.own(inst.id());
        let mut computed =
            inst.id_operands().filter_map(Use::def).filter(|def| def.block().is_some());
        let stand_in = match computed.find(|&def| self.donation.type_of(def) == Ok(ty)) {
            Some(like) => Instruction::value(Op::CopyObject, ty, id).ids([self.own(like.id())]),
            None => Instruction::load(ty, id, self.donation.source(ty)?),
        };
        self.insts.push(stand_in);
        Ok(())
    }
}

fn is_pointer(def: Inst<'_>) -> bool {
    def.ty().is_some_and(Type::is_pointer)
}

/// An index brought within a composite that may have shrunk, the last index, and the part's type.
fn step(composite: Type<'_>, index: u32) -> Result<(u32, u32, Id), Refusal> {
    let last = composite.part_count().unwrap_or(0).saturating_sub(1);
    let part = composite.part(index.min(last)).or_refuse("there is no such part")?;
    Ok((index.min(last), last, part.id()))
}

/// Whether an instruction is a pure operation on data that the recipient's version, capabilities
/// and compiler all allow.
fn is_portable(p: &Proposer<'_>, inst: Inst<'_>) -> bool {
    let (cx, needs) = (p.cx(), inst.enabling_capabilities());
    let is_allowed = match inst.op() {
        Op::Undef | Op::CopyLogical => false,
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
            p.may_use(Features::EXTENDED_ARITHMETIC)
        }
        Op::Select => {
            let shapes = inst.ty().zip(inst.type_at(0));
            let is_by_lane = shapes.is_some_and(|(result, condition)| {
                result.scalar().is_scalar() && result.lanes() == condition.lanes()
            });
            is_by_lane || (cx.version() >= Version::V1_4 && p.may_use(Features::WHOLE_SELECT))
        }
        _ => inst.is_pure(),
    };
    is_allowed
        && (needs.is_empty() || needs.iter().any(|&capability| cx.has_capability(capability)))
        && !inst.id_operands().filter_map(Use::def).any(is_pointer)
}
