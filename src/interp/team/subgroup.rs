//! The subgroup operations.

use super::Party;
use crate::{
    interp::{
        Leeway,
        cell::{Cell, Class, Number, Taint},
        float::{Orders, Real},
        machine::{Invocation, Machine},
        ops::{Value, integer_binary},
        program::{Decoded, Program},
        shape::Slot,
        verdict::Fault,
    },
    ir::OpClass,
};
use spirv::{GroupOperation, Op, Op::*};

pub fn is_subgroup_op(op: Op) -> bool {
    op.between(GroupNonUniformElect, GroupNonUniformQuadSwap)
        || op == GroupNonUniformRotateKHR
        || core_form(op) != op
}

/// The core instruction for an older one, which has the same operands but for the scope.
fn core_form(op: Op) -> Op {
    match op {
        SubgroupBallotKHR => GroupNonUniformBallot,
        SubgroupFirstInvocationKHR => GroupNonUniformBroadcastFirst,
        SubgroupAllKHR => GroupNonUniformAll,
        SubgroupAnyKHR => GroupNonUniformAny,
        SubgroupAllEqualKHR => GroupNonUniformAllEqual,
        SubgroupReadInvocationKHR => GroupNonUniformBroadcast,
        _ => op,
    }
}

/// One invocation's part in a subgroup operation.
struct Exchange<'a> {
    op: Op,
    /// The operands after the scope.
    args: &'a [Slot],
    /// The literal after the scope, for the instructions that have one.
    kind: Option<GroupOperation>,
    party: Party<'a>,
    own: &'a Invocation,
    size: u32,
}

impl Machine<'_, '_, '_> {
    /// Leaves one member's result of a subgroup operation in `self.value`.
    pub(super) fn share(
        &mut self,
        step: &Decoded<'_>,
        party: Party<'_>,
        member: usize,
    ) -> Result<(), Fault> {
        let own = &party.members[member];
        let exchange = Exchange::new(self.program, step, party, own);
        let is_in_quad = matches!(step.op, GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap);
        let is_alone = step.op.between(GroupNonUniformInverseBallot, GroupNonUniformBallotFindMSB);
        // Only fragments are sure to make the same quads on every device.
        let is_portable =
            is_in_quad && (party.is_flat || party.members.iter().any(|it| it.seat.is_helper));
        let is_sure = (is_in_quad || is_alone || party.is_whole() && !own.seat.is_helper)
            && (self.leeway == Leeway::Shared || is_portable);

        let choice = exchange.operand(own, 1).lane(0);
        let source = match exchange.op {
            GroupNonUniformQuadBroadcast if choice.bits >= 4 => None,
            GroupNonUniformQuadBroadcast => party.in_quad(member, choice.bits as usize),
            GroupNonUniformQuadSwap => {
                party.in_quad(member, (own.seat.lane as usize ^ (choice.bits as usize + 1)) % 4)
            }
            GroupNonUniformBroadcastFirst => party.active().next(),
            _ => match exchange.source_lane(choice.bits) {
                Some(lane) => party.active().find(|it| u64::from(it.seat.lane) == lane),
                None => {
                    exchange.gather(&mut self.value)?;
                    self.doubt(Taint::INEXACT.when(!is_sure));
                    return Ok(());
                }
            },
        };
        match source {
            Some(source) => self.value.extend(exchange.operand(source, 0).cells),
            None => self.lacks_partner(step, is_sure && !is_in_quad),
        }
        self.doubt(Taint::INEXACT.when(!is_sure) | choice.taint.when(exchange.args.len() > 1));
        Ok(())
    }

    fn doubt(&mut self, taint: Taint) {
        self.value.iter_mut().for_each(|cell| *cell = cell.tainted(taint));
    }
}

impl<'a> Exchange<'a> {
    fn new(
        program: &'a Program<'_>,
        step: &Decoded<'_>,
        party: Party<'a>,
        own: &'a Invocation,
    ) -> Self {
        let op = core_form(step.op);
        let args = program.args(step).get(usize::from(op == step.op)..).unwrap_or_default();
        let kind = GroupOperation::from_u32(step.inst.word(1));
        Exchange { op, args, kind, party, own, size: own.seat.subgroup_size }
    }

    fn operand(&self, of: &'a Invocation, index: usize) -> Value<'a> {
        Value::new(self.args.get(index).copied().unwrap_or(Slot::NONE), &of.cells)
    }

    /// The lane that a shuffle reads, given its second operand. None if it is no shuffle.
    fn source_lane(&self, by: u64) -> Option<u64> {
        let lane = u64::from(self.own.seat.lane);
        Some(match self.op {
            GroupNonUniformBroadcast | GroupNonUniformShuffle => by,
            GroupNonUniformShuffleXor => lane ^ by,
            GroupNonUniformShuffleUp => lane.wrapping_sub(by),
            GroupNonUniformShuffleDown => lane.saturating_add(by),
            GroupNonUniformRotateKHR => {
                let within = self.cluster(2) - 1;
                lane & !within | lane.wrapping_add(by) & within
            }
            _ => return None,
        })
    }

    /// The size of a cluster, if an operand gives one, and else that of the subgroup.
    fn cluster(&self, index: usize) -> u64 {
        let given = self.operand(self.own, index).cells.first();
        given.map_or(self.size.into(), |cell| cell.bits.max(1))
    }

    /// Whether a lane counts towards this invocation's sum, scan or count.
    fn takes_in(&self, lane: u32) -> bool {
        let own = self.own.seat.lane;
        match self.kind {
            Some(GroupOperation::InclusiveScan) => lane <= own,
            Some(GroupOperation::ExclusiveScan) => lane < own,
            _ => u64::from(lane) / self.cluster(1) == u64::from(own) / self.cluster(1),
        }
    }

    /// The operations that do not copy one invocation's value.
    fn gather(&self, out: &mut Vec<Cell>) -> Result<(), Fault> {
        let (own, active) = (self.operand(self.own, 0), self.party.active());
        let values = active.clone().map(|it| self.operand(it, 0));
        let taint: Taint = values.clone().map(Value::taint).collect();
        let mask =
            own.cells.iter().rev().fold(0u128, |high, low| high << 32 | u128::from(low.bits));
        let lanes = (0..self.size).filter(|lane| mask >> lane & 1 == 1);
        let found = |lane: Option<u32>| lane.map_or(Cell::UNDEFINED, Cell::exact);
        let result = match self.op {
            GroupNonUniformElect => {
                Cell::exact(active.map(|it| it.seat.lane).next() == Some(self.own.seat.lane))
            }
            GroupNonUniformAll | GroupNonUniformAny => {
                let op = if self.op == GroupNonUniformAll { LogicalAnd } else { LogicalOr };
                let mut votes = values.map(|value| value.lane(0));
                let start = Cell::exact(op == LogicalAnd);
                votes.try_fold(start, |all, vote| integer_binary(op, Number::BOOL, all, vote))?
            }
            GroupNonUniformAllEqual => {
                let equal = |(value, lane): (Value<'_>, usize)| match own.number.class {
                    Class::Float => own.real(lane).compares(Orders::EQUAL, value.real(lane)),
                    _ => Cell::exact(own.lane(lane).bits == value.lane(lane).bits).tainted(taint),
                };
                let pairs =
                    values.flat_map(|value| (0..own.cells.len()).map(move |at| (value, at)));
                let and = |all, one| integer_binary(LogicalAnd, Number::BOOL, all, one);
                pairs.map(equal).try_fold(Cell::exact(true), and)?
            }
            GroupNonUniformBallot => {
                let votes =
                    active.map(|it| u128::from(self.operand(it, 0).lane(0).bits) << it.seat.lane);
                let ballot = votes.fold(0, |all, vote| all | vote);
                out.extend(
                    [0, 32, 64, 96].map(|at| Cell::exact((ballot >> at) as u32).tainted(taint)),
                );
                return Ok(());
            }
            GroupNonUniformInverseBallot => Cell::exact(mask >> self.own.seat.lane & 1 == 1),
            GroupNonUniformBallotBitExtract => match self.operand(self.own, 1).lane(0) {
                index if index.bits < self.size.into() => {
                    Cell::exact(mask >> index.bits & 1 == 1).tainted(index.taint)
                }
                index => Cell::UNDEFINED.tainted(index.taint),
            },
            GroupNonUniformBallotBitCount => {
                Cell::exact(lanes.filter(|&lane| self.takes_in(lane)).count() as u32)
            }
            GroupNonUniformBallotFindLSB => found(lanes.min()),
            GroupNonUniformBallotFindMSB => found(lanes.max()),
            _ => {
                return (0..own.cells.len())
                    .try_for_each(|at| self.reduce(at).map(|it| out.push(it)));
            }
        };
        let reads_own = self.op.between(GroupNonUniformInverseBallot, GroupNonUniformBallotFindMSB);
        out.push(result.tainted(own.taint().when(reads_own)));
        Ok(())
    }

    /// One component of a sum, a scan or the like.
    fn reduce(&self, component: usize) -> Result<Cell, Fault> {
        if self.kind.is_none_or(|kind| kind as u32 > GroupOperation::ClusteredReduce as u32) {
            return Err(Fault::UNKNOWN);
        } else if self.cluster(1) > self.size.into() {
            return Err(Fault::Unsure("a cluster that is larger than the subgroup"));
        }
        let number = self.operand(self.own, 0).number;
        let members = self.party.active().filter(|it| self.takes_in(it.seat.lane));
        let mut cells = members.map(|it| self.operand(it, 0).lane(component));
        let float = |identity: f64, combine: fn(Real, Real) -> Real| {
            let all = cells.clone().map(|cell| Real::of(cell, number)).reduce(combine);
            Ok(all.map_or(number.cell(number.encode(identity), Taint::FLOAT), Real::cell))
        };
        let (all, top) = (number.mask(), 1 << (number.width - 1));
        let (identity, op) = match self.op {
            GroupNonUniformFAdd => return float(0.0, |a, b| a + b),
            GroupNonUniformFMul => return float(1.0, |a, b| a * b),
            GroupNonUniformFMin => return float(f64::INFINITY, Real::min),
            GroupNonUniformFMax => return float(f64::NEG_INFINITY, Real::max),
            GroupNonUniformIAdd => (0, IAdd),
            GroupNonUniformIMul => (1, IMul),
            GroupNonUniformSMin => (all ^ top, AtomicSMin),
            GroupNonUniformUMin => (all, AtomicUMin),
            GroupNonUniformSMax => (top, AtomicSMax),
            GroupNonUniformUMax => (0, AtomicUMax),
            GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => (all, BitwiseAnd),
            GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => (0, BitwiseOr),
            GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => (0, BitwiseXor),
            _ => return Err(Fault::UNKNOWN),
        };
        cells.try_fold(Cell::exact(identity), |all, cell| integer_binary(op, number, all, cell))
    }
}
