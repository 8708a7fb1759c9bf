//! Branches and their hints, phis, and the order of blocks.

use super::{Rule, invalid::Verdict, operation::Operation, shape::Traits};
use crate::{
    analysis::Flow,
    ir::{Inst, Version},
};
use spirv::{Capability, LoopControl, Op, SelectionControl};

pub(super) fn check(o: &Operation<'_, '_>) -> Verdict {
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

fn check_loop_control(o: &Operation<'_, '_>) -> Verdict {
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

fn check_phi_types(o: &Operation<'_, '_>) -> Verdict {
    let check = o.check(Rule::Phi);
    let fits = o.types_from(0).step_by(2).all(|ty| ty == o.result || ty.foreign);
    check.require(fits, "an incoming value does not have the phi's type")?;
    let is_handle =
        o.result.holds(Traits::HANDLE) && !o.result.is_array() && o.result.op != Op::TypeStruct;
    let may_be =
        || o.cx.options.before_hlsl_legalization || o.cx.allows(Capability::BindlessTextureNV);
    check.forbid(is_handle && !may_be(), "a phi cannot carry an image or a sampler")
}

pub(super) fn check_flow(flow: &Flow<'_>) -> Verdict {
    let function = flow.function();
    let predecessors = flow.branches().reversed();
    // For each block, the last list of predecessors or phi in which it was found.
    let mut marks = vec![0; predecessors.len()];
    let mut mark = 0_usize;
    for block in function.blocks() {
        let enters = flow.branches().successors(block.position()).any(|to| to == 0);
        Rule::Branch.on(block.terminator()).forbid(enters, "the entry block cannot be a target")?;

        mark += 1;
        let first = mark;
        let is_new = |&from: &usize| std::mem::replace(&mut marks[from], mark) != mark;
        let count = predecessors.successors(block.position()).filter(is_new).count();
        for phi in block.insts().filter(|inst| inst.op() == Op::Phi) {
            mark += 1;
            let mut sources =
                phi.incoming().map(|(_, label)| function.module().def(label).and_then(Inst::block));
            let fits = sources.len() == count
                && sources.all(|from| {
                    from.is_some_and(|from| {
                        (first..mark)
                            .contains(&std::mem::replace(&mut marks[from.position()], mark))
                    })
                });
            Rule::Phi.on(phi).require(fits, "a phi needs one entry for each predecessor")?;
        }
    }
    match flow.misplaced_block() {
        Some(block) => {
            Rule::BlockOrder.on(block.label()).fail("a block is listed before its dominator")
        }
        None => Ok(()),
    }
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
