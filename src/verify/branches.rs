//! Branches and their hints, phis, and the order of blocks.

use super::{Rule, invalid::Validity, operation::Operation, shape::Contents};
use crate::{
    analysis::Flow,
    ir::{Block, Id, Version},
};
use smallvec::SmallVec;
use spirv::{Capability, LoopControl, Op, SelectionControl};

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    let (branch, hint) = (o.check(Rule::Branch), o.check(Rule::Hint));
    match o.op {
        Op::BranchConditional => {
            branch.require(
                o.ty(0).op == Op::TypeBool || o.ty(0).foreign,
                "the condition is no boolean",
            )?;
            let is_idle = o.word(1) == o.word(2) && o.cx.is_at_least(Version::V1_6);
            branch.forbid(is_idle, "from SPIR-V 1.6 on, the two targets must differ")?;
            hint.require(matches!(o.len(), 3 | 5), "a branch has two weights or none")
        }
        Op::Switch => branch
            .require(o.ty(0).op == Op::TypeInt || o.ty(0).foreign, "the selector is no integer"),
        Op::SelectionMerge => {
            hint.some(SelectionControl::from_bits(o.word(1)), "no such hint").map(drop)
        }
        Op::LoopMerge => check_loop_control(o),
        Op::Phi => check_phi_types(o),
        _ => Ok(()),
    }
}

fn check_loop_control(o: &Operation<'_, '_>) -> Validity {
    use LoopControl as L;
    let (check, control) = (o.check(Rule::Hint), L::from_bits_retain(o.word(2)));
    let counts = L::PEEL_COUNT | L::PARTIAL_COUNT;
    let since_1_4 = L::MIN_ITERATIONS | L::MAX_ITERATIONS | L::ITERATION_MULTIPLE | counts;
    let since_1_1 = L::DEPENDENCY_INFINITE | L::DEPENDENCY_LENGTH;
    for (hints, version) in [(since_1_1, Version::V1_1), (since_1_4, Version::V1_4)] {
        let is_early = control.intersects(hints) && !o.cx.is_at_least(version);
        check.forbid(is_early, format_args!("a loop hint needs SPIR-V {version}"))?;
    }
    let contradicts = control.contains(L::DONT_UNROLL) && control.intersects(L::UNROLL | counts);
    check.forbid(contradicts, "a hint contradicts DontUnroll")?;
    let is_core = (L::UNROLL | L::DONT_UNROLL | since_1_1 | since_1_4).contains(control);
    let parameters = (control & (since_1_4 | L::DEPENDENCY_LENGTH)).bits().count_ones() as usize;
    check.forbid(is_core && o.len() != 3 + parameters, "the hints do not match their parameters")
}

fn check_phi_types(o: &Operation<'_, '_>) -> Validity {
    let check = o.check(Rule::Phi);
    let fits = o.types_from(0).step_by(2).all(|ty| ty == o.result || ty.foreign);
    check.require(fits, "an incoming value does not have the phi's type")?;
    let is_handle =
        o.result.holds(Contents::HANDLE) && !o.result.is_array() && o.result.op != Op::TypeStruct;
    let may_be =
        || o.cx.options.before_hlsl_legalization || o.cx.allows(Capability::BindlessTextureNV);
    check.forbid(is_handle && !may_be(), "a phi cannot carry an image or a sampler")
}

pub(super) fn check_flow(flow: &Flow<'_>) -> Validity {
    for block in flow.function().blocks() {
        let enters = flow.branches().successors(block.position()).any(|to| to == 0);
        Rule::Branch.on(block.terminator()).forbid(enters, "the entry block cannot be a target")?;
        check_phis(block)?;
    }
    match flow.misplaced_block() {
        Some(block) => {
            Rule::BlockOrder.on(block.label()).fail("a block is listed before its dominator")
        }
        None => Ok(()),
    }
}

/// The phis of a block that is laid out as it should be.
pub(super) fn check_phis(block: Block<'_>) -> Validity {
    let leading = block.insts().take_while(|inst| matches!(inst.op(), Op::Phi | Op::ExtInst));
    let mut phis = leading.filter(|inst| inst.op() == Op::Phi).peekable();
    if phis.peek().is_none() {
        return Ok(());
    }
    let own = block.predecessors().into_iter().filter(|from| from.function() == block.function());
    let predecessors = sorted(own.map(Block::id));
    phis.try_for_each(|phi| {
        let fits = sorted(phi.incoming().map(|(_, label)| label)) == predecessors;
        Rule::Phi.on(phi).require(fits, "a phi needs one entry for each predecessor")
    })
}

fn sorted(labels: impl Iterator<Item = Id>) -> SmallVec<[Id; 8]> {
    let mut labels: SmallVec<_> = labels.collect();
    labels.sort_unstable();
    labels
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(Branch), "", "OpSelectionMerge %m None | OpBranchConditional %int_1 %m %m | %m = OpLabel"),
    (Some(Branch), "; spv1.6", "OpSelectionMerge %m None | OpBranchConditional %true %m %m | %m = OpLabel"),
    (Some(Branch), "", "OpSelectionMerge %m None | !0x000300fb %true %m | %m = OpLabel"),
    (Some(Branch), "", "OpReturn | %a = OpLabel | OpBranch %entry | %b = OpLabel"),
    (Some(Hint), "", "OpSelectionMerge %m None | OpBranchConditional %true %m %m 1 | %m = OpLabel"),
    (Some(Hint), "", "OpBranch %h | %h = OpLabel | OpLoopMerge %m %h PeelCount 2 | OpBranchConditional %true %h %m | %m = OpLabel"),
    (None, "; spv1.4", "OpBranch %h | %h = OpLabel | OpLoopMerge %m %h PeelCount 2 | OpBranchConditional %true %h %m | %m = OpLabel"),
    (Some(Hint), "", "OpBranch %h | %h = OpLabel | OpLoopMerge %m %h Unroll|DontUnroll | OpBranchConditional %true %h %m | %m = OpLabel"),
    (Some(Phi), "", "OpBranch %a | %a = OpLabel | %x = OpPhi %int %uint_1 %entry"),
    (Some(Phi), "", "OpBranch %a | %a = OpLabel | %x = OpPhi %int %int_1 %a"),
    (Some(Phi), "", "OpBranch %a | %b = OpLabel | OpBranch %a | %a = OpLabel | %x = OpPhi %int %int_1 %entry"),
    (Some(Phi), "", "OpBranch %a | %b = OpLabel | OpBranch %a | %a = OpLabel | %x = OpPhi %int %int_1 %b %int_1 %b"),
    (None, "", "OpSelectionMerge %m None | OpBranchConditional %true %m %m | %m = OpLabel | %x = OpPhi %int %int_1 %entry"),
    (Some(Phi), "%S = OpTypeSampler | %s = OpUndef %S", "OpBranch %a | %a = OpLabel | %x = OpPhi %S %s %entry"),
    (Some(BlockOrder), "", "OpBranch %a | %b = OpLabel | OpReturn | %a = OpLabel | OpBranch %b | %c = OpLabel"),
]};
