//! What every change of an edge has to ask.

use crate::{analysis::Flow, transform::prelude::*, verify::NESTING_DEPTH};
use spirv::ExecutionModel;

/// Whether the module may promise maximal reconvergence, which restricts where paths join.
pub fn reconverges_maximally(cx: Context<'_>) -> bool {
    cx.has_extension("SPV_KHR_maximal_reconvergence")
}

/// Refuses a conditional branch that names one block twice, where that is invalid.
pub fn may_name_one_block_twice(cx: Context<'_>) -> Result<(), Refusal> {
    let allowed = cx.version() < Version::V1_6 && !reconverges_maximally(cx);
    require(allowed, "the two targets of a conditional branch must differ")
}

/// Refuses a new selection in a function whose constructs nest as deep as they may.
pub fn may_add_selection<'m>(cx: Context<'m>, function: Function<'m>) -> Result<(), Refusal> {
    let flow = cx.flow(function);
    let has_room = function.blocks().len() < NESTING_DEPTH as usize
        || function.blocks().all(|block| flow.depth(block) < NESTING_DEPTH);
    require(has_room, "control flow would nest too deep")
}

/// Whether new code may kill. Every entry point counts, since a later step may let any of them call
/// the function.
pub fn may_kill(cx: Context<'_>) -> bool {
    cx.entry_points().all(|entry_point| entry_point.model() == Some(ExecutionModel::Fragment))
}

/// Where a block goes, if it ends in an `OpBranch`.
pub fn plain_successor<'m>(cx: Context<'m>, block: Block<'m>) -> Result<Block<'m>, Refusal> {
    require(block.terminator().op() == Op::Branch, "the block does not end in a plain branch")?;
    cx.block(block.terminator().id_at(0))
}

/// The one block that branches to a block.
pub fn only_predecessor(block: Block<'_>) -> Result<Block<'_>, Refusal> {
    match block.predecessors()[..] {
        [only] if only != block => Ok(only),
        _ => Err(Refusal::of(block, "does not have exactly one predecessor")),
    }
}

/// The flow if `block` branched to `successors`, unless that breaks a rule of dominance.
pub fn rewired<'m>(
    cx: Context<'m>,
    block: Block<'m>,
    successors: &[Block<'m>],
) -> Result<Flow<'m>, Refusal> {
    let before = cx.flow(block.function());
    let flow = before.if_branching(block, successors);
    if let Some(misplaced) = flow.misplaced_block() {
        return Err(Refusal::of(misplaced, "would be listed before its dominator"));
    }
    keeps_uses(&before, &flow).map(|()| flow)
}

/// Refuses a change of edges after which a value would no longer dominate a use.
pub fn keeps_uses<'m>(before: &Flow<'m>, after: &Flow<'m>) -> Result<(), Refusal> {
    let lost = after.undominated_use(before);
    lost.map_or(Ok(()), |operand| Err(Refusal::of(operand.id(), "would no longer dominate a use")))
}

/// Any value of a type for the end of a block, for an edge or an exit that is never taken.
pub fn unused_value(p: &mut Proposer<'_>, ty: Id, block: Id) -> Result<u32, Refusal> {
    let point = p.cx().block(block)?.terminator();
    let found = p.find_value(point, |value| Ok(value.of_type(ty)?.available_at(point)?.id()));
    match found {
        Ok(value) if p.chance(85) => Ok(value),
        _ => p.any_constant(ty, Relevance::Irrelevant).or(found),
    }
    .map(Id::get)
}

/// The terminator that leaves a function with an opcode. `value` gives what it returns, of a type.
pub fn exit_from<'m>(
    cx: Context<'m>,
    function: Function<'m>,
    opcode: u32,
    value: impl FnOnce(Type<'m>) -> Result<Value<'m>, Refusal>,
) -> Result<Instruction, Refusal> {
    let returns = cx.ty(function.def().type_id())?;
    let op = Op::from_u32(opcode).or_refuse("the opcode is no exit")?;
    match op {
        Op::Unreachable => {}
        Op::Kill => require(may_kill(cx), "only fragment shaders may kill")?,
        Op::Return => require(returns.is_void(), "the function returns a value")?,
        Op::ReturnValue => return Ok(Instruction::new(op).ids([value(returns)?])),
        _ => return Err(Refusal::new("the opcode is no exit")),
    }
    Ok(Instruction::new(op))
}
