//! Takes branches, loops and blocks away.

use super::{Change, Draft, Scope};
use crate::{
    analysis::Analyses,
    ir::{Block, BlockRef, FuncRef, Function, Id, IdSet, Inst, Instruction},
};
use spirv::Op;

fn blocks<'m>(scope: Scope<'m>) -> impl Iterator<Item = Block<'m>> {
    scope.functions().flat_map(Function::blocks)
}

/// A change of edges at a block, after which the function is repaired.
fn rewiring(
    block: Block<'_>,
    rewire: impl Fn(&mut Draft<'_>, BlockRef) -> Option<()> + 'static,
) -> Change {
    let label = block.id();
    Box::new(move |draft| {
        let block = draft.find_block(label)?;
        let (function, flow) = (block.function(), Analyses::default().flow(block.function()));
        let unreachable = function.blocks().filter(|&block| !flow.is_reachable(block));
        let roots =
            function.blocks().filter(|block| block.predecessors().is_empty() && !block.has_role());
        let (unreachable, roots) =
            (unreachable.map(Id::from).collect(), roots.map(Id::from).collect());
        let (function, block) = (function.handle(), block.handle());
        rewire(draft, block)?;
        drop_stranded(draft, function, roots, &unreachable);
        repair_values(draft, function);
        Some(())
    })
}

/// Removes the blocks that an edit cut off, and empties those that a header must still name. What
/// was unreachable before stays, since it may be what the bug needs.
fn drop_stranded(
    draft: &mut Draft<'_>,
    function: FuncRef,
    mut pending: Vec<Id>,
    unreachable: &IdSet,
) {
    let mut live = IdSet::default();
    while let Some(label) = pending.pop() {
        if let Some(block) = draft.find_block(label).filter(|_| live.insert(label)) {
            let named = block.merge_inst().into_iter().flat_map(|merge| merge.get().operand_ids());
            pending.extend(
                block.terminator().targets().chain(named.filter(|id| unreachable.contains(id))),
            );
        }
    }
    let stranded = draft.function(function).blocks().filter(|block| !live.contains(&block.id()));
    let fates = stranded.map(|block| {
        let live = |header: Option<Block<'_>>| header.map(Id::from).filter(|id| live.contains(id));
        let stub = (live(block.continue_of()).map(Instruction::branch))
            .or(live(block.merge_of()).map(|_| Instruction::new(Op::Unreachable)));
        (block.handle(), block.insts().map(Inst::handle).collect::<Vec<_>>(), stub)
    });
    for (block, insts, stub) in fates.collect::<Vec<_>>() {
        for inst in insts.into_iter().rev() {
            draft.substitute_number(draft.inst(inst).id(), 1);
            draft.erase(inst);
        }
        match stub {
            Some(stub) => _ = draft.append(block, stub),
            None => remove_label(draft, block),
        }
    }
}

fn remove_label(draft: &mut Draft<'_>, block: BlockRef) {
    let label = draft.block(block).id();
    draft.remove_block(block);
    draft.erase_annotations(label);
}

/// Gives each phi the entries that its block's edges ask for, and each operand a value that is
/// still available.
fn repair_values(draft: &mut Draft<'_>, function: FuncRef) {
    let phis = draft.function(function).blocks().flat_map(Block::phis).map(Inst::handle);
    for handle in phis.collect::<Vec<_>>() {
        let phi = draft.inst(handle);
        let edges: Vec<_> =
            phi.block().into_iter().flat_map(Block::predecessors).map(Id::from).collect();
        let mut incoming: Vec<_> =
            phi.incoming().filter(|(_, from)| edges.contains(from)).collect();
        let (ty, id) = (phi.type_id(), phi.id());
        for from in edges {
            if incoming.iter().all(|&(_, known)| known != from) {
                incoming.extend(draft.constant(ty, 1).map(|value| (value, from)));
            }
        }
        draft.replace(handle, Instruction::phi(ty, id, incoming));
    }
    let flow = Analyses::default().flow(draft.function(function));
    let operands = draft.function(function).insts().flat_map(Inst::id_operands);
    let lost = operands.filter_map(|operand| {
        let def = operand.def().filter(|def| def.block().is_some() && def.op() != Op::Label)?;
        let is_live = flow.is_reachable(operand.point()?.block()?);
        (is_live && !flow.is_available_for(def, operand)).then(|| (operand.handle(), def.type_id()))
    });
    for (operand, ty) in lost.collect::<Vec<_>>() {
        if let Some(constant) = draft.constant(ty, 1) {
            draft.set_operand(operand, constant);
        }
    }
}

/// Ends a block in another way, and makes it no header.
fn end_with(draft: &mut Draft<'_>, block: BlockRef, terminator: Instruction) {
    if let Some(merge) = draft.block(block).merge_inst().map(Inst::handle) {
        draft.remove(merge);
    }
    draft.set_terminator(block, terminator);
}

/// Goes from a header straight to its merge block.
pub fn skip_constructs(scope: Scope<'_>) -> Vec<Change> {
    let skip = |draft: &mut Draft<'_>, header| {
        let merge = draft.block(header).merge_block()?.id();
        end_with(draft, header, Instruction::branch(merge));
        Some(())
    };
    blocks(scope)
        .filter(|block| block.merge_inst().is_some())
        .map(|header| rewiring(header, skip))
        .collect()
}

/// Takes one way out of a block that has several.
pub fn fold_branches(scope: Scope<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for block in blocks(scope).filter(|block| block.terminator().op() != Op::Branch) {
        for target in block.successors().into_iter().map(Id::from) {
            changes.push(rewiring(block, move |draft, block| {
                let now = draft.block(block);
                if now.terminator().op() == Op::Branch
                    || !now.terminator().targets().any(|t| t == target)
                {
                    return None;
                }
                match now.is_loop_header() {
                    true => draft.set_terminator(block, Instruction::branch(target)),
                    false => end_with(draft, block, Instruction::branch(target)),
                }
                Some(())
            }));
        }
    }
    changes
}

/// Turns a loop into straight code: its tests never leave it, and its back edge does.
pub fn run_loops_once(scope: Scope<'_>) -> Vec<Change> {
    let unroll = |draft: &mut Draft<'_>, handle| {
        let header = Some(draft.block(handle)).filter(|block| block.is_loop_header())?;
        let (merge, marker) = (header.merge_block()?, header.merge_inst()?.handle());
        let last = Analyses::default().flow(header.function()).back_edge_block(header)?;
        let stays =
            merge.predecessors().into_iter().filter(|&exit| exit != last).filter_map(|exit| {
                Some((exit.handle(), exit.terminator().targets().find(|&to| to != merge.id())?))
            });
        let branches: Vec<_> = stays.chain([(last.handle(), merge.id())]).collect();
        // What follows the loop saw the phis after a trip, and that keeps the body's work in use.
        let results = header
            .phis()
            .filter_map(|phi| Some((phi.id(), phi.id_at(phi.incoming_slot(last.id())?))));
        let (results, merge): (Vec<_>, _) = (results.collect(), merge.handle());
        let flow = Analyses::default().flow(header.function());
        let after =
            flow.reachable_blocks().filter(|&block| flow.dominates(draft.block(merge), block));
        let after: IdSet = after.map(Id::from).collect();
        for (phi, next) in results {
            draft.replace_uses(phi, next, |u| {
                u.user.block().is_some_and(|block| after.contains(&block.id()))
            });
        }
        draft.remove(marker);
        branches
            .into_iter()
            .for_each(|(block, to)| end_with(draft, block, Instruction::branch(to)));
        Some(())
    };
    blocks(scope)
        .filter(|block| block.is_loop_header())
        .map(|header| rewiring(header, unroll))
        .collect()
}

/// Returns at the end of a block.
pub fn return_early(scope: Scope<'_>) -> Vec<Change> {
    let leave = |draft: &mut Draft<'_>, block| {
        let function = draft.block(block).function().handle();
        let terminator = draft.return_terminator(function)?;
        end_with(draft, block, terminator);
        Some(())
    };
    let goes_on = |block: &Block<'_>| !block.successors().is_empty();
    blocks(scope).filter(goes_on).map(|block| rewiring(block, leave)).collect()
}

/// Drops the cases of a switch, blocks that nothing names, and blocks on the way to another.
pub fn drop_blocks(scope: Scope<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for block in blocks(scope) {
        let cases =
            block.terminator().get().cases().filter(|_| block.terminator().op() == Op::Switch);
        for (value, _) in cases {
            changes.push(rewiring(block, move |draft, block| {
                let switch = draft.block(block).terminator();
                let case = switch.cases().position(|(other, _)| other == value)?;
                let words = (switch.operands.len() - 2) / switch.cases().count();
                let (switch, first) = (switch.handle(), 2 + case * words);
                draft.update(switch, |switch| _ = switch.operands.drain(first..first + words));
                Some(())
            }));
        }
        if block.position() > 0 && !block.has_role() {
            changes.push(rewiring(block, drop_block));
        }
    }
    changes
}

fn drop_block(draft: &mut Draft<'_>, handle: BlockRef) -> Option<()> {
    let block = draft.block(handle);
    let sources: Vec<_> = block.predecessors().into_iter().map(Block::handle).collect();
    let (label, branch) = (block.id(), block.terminator());
    if sources.is_empty() {
        let insts: Vec<_> = block.insts().map(Inst::handle).collect();
        insts.into_iter().for_each(|inst| draft.erase(inst));
        remove_label(draft, handle);
        return Some(());
    }
    let next = Some(branch.id_at(0)).filter(|_| branch.op() == Op::Branch)?;
    let (target, first) = (draft.find_block(next)?.handle(), draft.block(sources[0]).id());
    if !draft.block(sources[0]).branches_to(draft.block(target)) {
        draft.rename_predecessor(target, label, first);
    }
    sources.into_iter().for_each(|source| draft.redirect_edge(source, label, next));
    Some(())
}

/// Lists a loop's continue target before its merge block, where readers expect it.
pub fn order_blocks(scope: Scope<'_>) -> Vec<Change> {
    let order = |draft: &mut Draft<'_>, header: Id| {
        let header = draft.find_block(header)?;
        let (target, merge) = (header.continue_target()?, header.merge_block()?);
        let before = header.function().block_at(merge.position().checked_sub(1)?)?.handle();
        let target = (target.position() > merge.position()).then(|| target.handle())?;
        draft.move_block_after(target, before);
        Some(())
    };
    let headers = blocks(scope).filter(|block| block.is_loop_header()).map(Id::from);
    headers.map(|id| Box::new(move |draft: &mut Draft<'_>| order(draft, id)) as Change).collect()
}

/// Joins a block to its only predecessor.
pub fn merge_blocks(scope: Scope<'_>) -> Vec<Change> {
    fn pair(second: Block<'_>) -> Option<Block<'_>> {
        let &[first] = &second.predecessors()[..] else { return None };
        (first != second && first.terminator().op() == Op::Branch).then_some(first)
    }
    let join = |draft: &mut Draft<'_>, label: Id| {
        let second = draft.find_block(label)?;
        let first =
            pair(second).filter(|first| first.merge_inst().and(second.merge_inst()).is_none())?;
        let phis: Vec<_> = second.phis().map(Inst::handle).collect();
        let (start, last) = (second.start().handle(), second.terminator().handle());
        let (merge, branch) = (first.merge_inst().map(Inst::handle), first.terminator().handle());
        let (kept, first, second) = (first.id(), first.handle(), second.handle());
        for phi in phis {
            let (id, value) = (draft.inst(phi).id(), draft.inst(phi).id_at(0));
            draft.substitute(id, value);
            draft.erase(phi);
        }
        draft.remove(branch);
        draft.move_rest(start, first);
        merge.into_iter().for_each(|merge| draft.move_before(merge, last));
        draft.substitute(label, kept);
        remove_label(draft, second);
        Some(())
    };
    let labels = blocks(scope).filter(|&block| pair(block).is_some()).map(Id::from);
    labels
        .map(|label| Box::new(move |draft: &mut Draft<'_>| join(draft, label)) as Change)
        .collect()
}
