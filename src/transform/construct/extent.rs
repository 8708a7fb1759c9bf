//! The blocks of a construct, and the checks and edits that its rewrites share.

use crate::transform::{control::edges::reconverges_maximally, prelude::*};

/// A reachable block whose control flow may be reshaped.
pub fn reshapable(cx: Context<'_>, label: impl Into<Id>) -> Result<Block<'_>, Refusal> {
    require(!reconverges_maximally(cx), "the module may rely on where paths join")?;
    cx.reachable_block(label)
}

/// The blocks from a header up to its merge block, as listed, including those that return or break.
pub fn extent<'m>(cx: Context<'m>, header: Block<'m>, merge: Block<'m>) -> Vec<Block<'m>> {
    cx.flow(header.function()).extent(header, Some(merge))
}

/// The merge block and the continue target of the loop whose body holds a block.
pub fn loop_exits<'m>(cx: Context<'m>, block: Block<'m>) -> Vec<Block<'m>> {
    let flow = cx.flow(block.function());
    let header = flow.enclosing_loop(block).filter(|_| !flow.is_continuing(block));
    header
        .into_iter()
        .flat_map(|h| h.merge_block().into_iter().chain(h.continue_target()))
        .collect()
}

/// Puts a new block on an edge, and lists it after the edge's source.
pub fn split_edge(edit: &mut Edit<'_>, from: BlockRef, to: BlockRef, label: Id) -> BlockRef {
    let (source, target) = (edit.block(from).id(), edit.block(to).id());
    let block = edit.add_block_after(from, label);
    edit.append(block, Instruction::branch(target));
    edit.redirect_edge(from, target, label);
    edit.rename_predecessor(to, source, label);
    edit.inherit_dead(label, source);
    block
}

/// What a message's map gives for each key, in order.
pub fn mapped(
    pairs: &Vec<UInt32Pair>,
    keys: impl IntoIterator<Item = impl Into<Id>>,
) -> Result<Vec<(Id, Id)>, Refusal> {
    let map = pairs.to_map();
    let entry = |key: Id| Ok((key, *map.get(&key).ok_or(Refusal::of(key, "is unmapped"))?));
    keys.into_iter().map(Into::into).map(entry).collect()
}

/// A counting loop with an `if` that breaks, after which `%i` is used.
#[cfg(test)]
pub const LOOP: &str = "
    %out = OpAccessChain %ptr_word %data %int_0 %int_0
    OpBranch %loop
    %loop = OpLabel
    %i = OpPhi %int %int_0 %entry %next %latch
    OpLoopMerge %end %latch None
    OpBranch %test
    %test = OpLabel
    %more = OpSLessThan %bool %i %int_3
    OpBranchConditional %more %body %end
    %body = OpLabel
    %x = OpLoad %int %out
    %stop = OpIEqual %bool %x %i
    OpBranch %if
    %if = OpLabel
    OpSelectionMerge %join None
    OpBranchConditional %stop %leave %join
    %leave = OpLabel
    OpBranch %end
    %join = OpLabel
    OpBranch %last
    %last = OpLabel
    %sum = OpIAdd %int %x %i
    OpStore %out %sum
    OpBranch %latch
    %latch = OpLabel
    %next = OpIAdd %int %i %int_1
    OpBranch %loop
    %end = OpLabel
    OpStore %out %i
    OpReturn";

/// A body with a barrier at the start of one block.
#[cfg(test)]
pub fn with_barrier(body: &str, block: &str) -> String {
    let label = format!("%{block} = OpLabel");
    body.replace(&label, &format!("{label}\nOpControlBarrier %int_2 %int_2 %int_0"))
}
