//! What involves other invocations: barriers, derivatives and subgroups.

use super::{
    Printed, Printer,
    expr::Expr,
    lacks, sure,
    types::Scalar::{self, I32, U32},
    unknown,
};
use crate::ir::{Inst, OpClass};
use spirv::{ExecutionModel, GroupOperation, MemorySemantics, Op, Scope};

const BARRIERS: [(MemorySemantics, &str); 3] = [
    (MemorySemantics::WORKGROUP_MEMORY, "workgroupBarrier()"),
    (MemorySemantics::UNIFORM_MEMORY, "storageBarrier()"),
    (MemorySemantics::IMAGE_MEMORY, "textureBarrier()"),
];

/// A private variable that the entry points set, if it is needed.
pub const SUBGROUP_SIZE: &str = "lanes";

const DERIVATIVES: [&str; 9] = [
    "dpdx",
    "dpdy",
    "fwidth",
    "dpdxFine",
    "dpdyFine",
    "fwidthFine",
    "dpdxCoarse",
    "dpdyCoarse",
    "fwidthCoarse",
];

fn number_at(inst: Inst<'_>, slot: usize) -> Printed<u32> {
    sure(inst.def_at(slot).and_then(Inst::constant_u32))
}

/// What a reduction is called, and the signedness that it needs if that matters.
fn reduction(op: Op) -> Option<(&'static str, Option<Scalar>)> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd | GroupNonUniformFAdd => ("Add", None),
        GroupNonUniformIMul | GroupNonUniformFMul => ("Mul", None),
        GroupNonUniformSMin => ("Min", Some(I32)),
        GroupNonUniformUMin => ("Min", Some(U32)),
        GroupNonUniformFMin => ("Min", None),
        GroupNonUniformSMax => ("Max", Some(I32)),
        GroupNonUniformUMax => ("Max", Some(U32)),
        GroupNonUniformFMax => ("Max", None),
        GroupNonUniformBitwiseAnd => ("And", None),
        GroupNonUniformBitwiseOr => ("Or", None),
        GroupNonUniformBitwiseXor => ("Xor", None),
        _ => return None,
    })
}

impl<'m> Printer<'m> {
    /// WGSL has no barrier for memory alone. Barriers in a row become one that is for control too,
    /// which is safe where control flow is uniform.
    pub(super) fn barrier(&mut self, inst: Inst<'m>) -> Printed<()> {
        let is_control = inst.op() == Op::ControlBarrier;
        if !is_control && inst.next().is_some_and(|it| it.op().is_barrier()) {
            return Ok(());
        } else if is_control && number_at(inst, 0)? != Scope::Workgroup as u32 {
            return lacks("barriers for a subgroup");
        } else if self.module.entry_points().any(|it| it.model() != Some(ExecutionModel::GLCompute))
        {
            return lacks("barriers outside a compute shader");
        }
        let mut memory = number_at(inst, if is_control { 2 } else { 1 })?;
        let earlier = std::iter::successors(inst.previous(), |it| it.previous());
        for barrier in earlier.take_while(|it| it.op() == Op::MemoryBarrier) {
            memory |= number_at(barrier, 1)?;
        }
        let mut calls: Vec<_> =
            BARRIERS.iter().filter(|(kind, _)| memory & kind.bits() != 0).collect();
        calls.extend(calls.is_empty().then_some(&BARRIERS[0]));
        calls.into_iter().try_for_each(|(_, call)| self.effect((*call).into()))
    }

    /// Vulkan asks only that control flow is uniform when it runs.
    pub(super) fn allow_derivatives(&mut self) {
        self.directives.insert("diagnostic(off, derivative_uniformity);");
    }

    pub(super) fn derivative(&mut self, inst: Inst<'m>) -> Printed<()> {
        self.allow_derivatives();
        let name = sure(DERIVATIVES.get((inst.op() as usize).wrapping_sub(Op::DPdx as usize)))?;
        let operand = self.value(inst.id_at(0))?;
        match self.simple(inst.ty())?.scalar {
            Scalar::F32 => self.define_now(inst, &Expr::call(name, [&operand])),
            _ => lacks("derivatives of halves"),
        }
    }

    pub(super) fn subgroup(&mut self, inst: Inst<'m>) -> Printed<()> {
        use Op::*;
        if number_at(inst, 0)? != Scope::Subgroup as u32 || self.has_vertex_stage() {
            return lacks("subgroups in a vertex shader");
        }
        self.directives.extend(["enable subgroups;", "diagnostic(off, subgroup_uniformity);"]);
        let (name, takes_lane) = match inst.op() {
            GroupNonUniformElect => return self.define_now(inst, &Expr::call("subgroupElect", [])),
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                return self.find_lane(inst);
            }
            GroupNonUniformAll => ("subgroupAll", false),
            GroupNonUniformAny => ("subgroupAny", false),
            GroupNonUniformBallot => ("subgroupBallot", false),
            _ if sure(inst.ty())?.scalar().is_bool() => {
                return lacks("subgroup operations of this kind on booleans");
            }
            GroupNonUniformBroadcastFirst => ("subgroupBroadcastFirst", false),
            GroupNonUniformQuadSwap => (
                *sure(
                    ["quadSwapX", "quadSwapY", "quadSwapDiagonal"]
                        .get(number_at(inst, 2)? as usize),
                )?,
                false,
            ),
            GroupNonUniformQuadBroadcast if number_at(inst, 2)? < 4 => ("quadBroadcast", true),
            GroupNonUniformBroadcast if number_at(inst, 2).is_ok_and(|lane| lane < 128) => {
                ("subgroupBroadcast", true)
            }
            GroupNonUniformBroadcast | GroupNonUniformShuffle => ("subgroupShuffle", true),
            GroupNonUniformShuffleXor => ("subgroupShuffleXor", true),
            GroupNonUniformShuffleUp => ("subgroupShuffleUp", true),
            GroupNonUniformShuffleDown => ("subgroupShuffleDown", true),
            _ => return self.subgroup_reduction(inst),
        };
        let mut operands = vec![self.value(inst.id_at(1))?];
        if takes_lane {
            let (lane, ty) =
                (self.safe_index(inst.id_at(2), Some(128))?, self.simple(inst.type_at(2))?);
            operands.push(self.with_sign(lane, ty, U32, crate::ir::Id::NONE));
        }
        self.define_now(inst, &Expr::call(name, &operands))
    }

    /// The first or last lane of a ballot, whose bits beyond the subgroup do not count.
    fn find_lane(&mut self, inst: Inst<'m>) -> Printed<()> {
        if !std::mem::replace(&mut self.needs_subgroup_size, true) {
            self.declare(format!("var<private> {SUBGROUP_SIZE}: u32;"))?;
        }
        let ballot = self.value(inst.id_at(1))?;
        let words = [0, 1, 2, 3].map(|nth| {
            let count = format!("clamp({SUBGROUP_SIZE}, {0}u, {0}u + 32u) - {0}u", 32 * nth);
            Expr::call(
                "extractBits",
                &[ballot.then(format_args!("[{nth}]")), Expr::literal("0u"), Expr::name(count)],
            )
        });
        let [find, none, best] = match inst.op() {
            Op::GroupNonUniformBallotFindLSB => ["firstTrailingBit", "128u", "min"],
            _ => ["firstLeadingBit", "0u", "max"],
        };
        let words = self.hide(&U32.times(4).make(&words))?;
        let lanes =
            format!("select({find}($0) + vec4(0u, 32u, 64u, 96u), vec4({none}), $0 == vec4(0u))");
        let lanes = self.hide(&Expr::formula(&lanes, &[words]))?;
        let lane =
            Expr::formula(&format!("{best}({best}($0.x, $0.y), {best}($0.z, $0.w))"), &[lanes]);
        let lane = self.as_result(inst, lane, U32)?;
        self.define_now(inst, &lane)
    }

    fn subgroup_reduction(&mut self, inst: Inst<'m>) -> Printed<()> {
        let Some((name, sign)) = reduction(inst.op()) else { return unknown(inst) };
        let scan = match (GroupOperation::from_u32(inst.word(1)), name) {
            (Some(GroupOperation::Reduce), _) => "",
            (Some(GroupOperation::InclusiveScan), "Add" | "Mul") => "Inclusive",
            (Some(GroupOperation::ExclusiveScan), "Add" | "Mul") => "Exclusive",
            _ => return lacks("clusters, or scans other than sums and products"),
        };
        let (operand, ty) = (self.value(inst.id_at(2))?, self.simple(inst.ty())?);
        let sign = sign.unwrap_or(ty.scalar);
        let value = Expr::call(
            &format!("subgroup{scan}{name}"),
            [&self.with_sign(operand, ty, sign, inst.id())],
        );
        let value = self.as_result(inst, value, sign)?;
        self.define_now(inst, &value)
    }
}
