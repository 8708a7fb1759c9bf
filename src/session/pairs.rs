//! What a module has shown of a compiler that its edges cannot: one table-driven routine in a
//! compiler serves many opcodes and types, and may be wrong for one of them.

use crate::{
    check::Verdict,
    ir::{Inst, Module, OpClass},
};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// A hash for each opcode with its type, and with each opcode that feeds it, at each stage whose
/// output was run and found right.
pub fn compared_pairs(module: &Module, verdict: &Verdict) -> Vec<u64> {
    let computes = |inst: &Inst<'_>| inst.block().is_some() && inst.op().is_pure();
    let name = |inst: Inst<'_>| (inst.op(), inst.glsl_op());
    let mut pairs = FxHashSet::default();
    for inst in module.insts().filter(computes) {
        let ty = inst.ty().map(|ty| (ty.def().op(), ty.scalar()));
        let ty = ty.map(|(op, scalar)| (op, scalar.def().op(), scalar.width(), scalar.is_signed()));
        pairs.insert(FxBuildHasher.hash_one((name(inst), ty)));
        let feeders = inst.id_operands().filter_map(|operand| operand.def()).filter(computes);
        pairs.extend(feeders.map(|feeder| FxBuildHasher.hash_one((name(inst), name(feeder)))));
    }
    let at = |stage| pairs.iter().map(move |pair| FxBuildHasher.hash_one((stage, pair)));
    verdict.equal_results().map(|check| &check.stage).flat_map(at).collect()
}
