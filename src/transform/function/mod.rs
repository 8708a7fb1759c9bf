//! Transformations of functions, their parameters and their calls.

mod add_early_terminator_wrapper;
mod add_function;
mod add_parameter;
mod calling;
mod cost;
mod donate;
mod function_call;
mod inline_function;
mod merge_function_returns;
mod outline_function;
mod permute_function_parameters;
mod replace_parameter_with_global;
mod replace_params_with_struct;
mod signature;
mod swap_two_functions;
mod wrap_early_terminator_in_function;

pub use add_function::message::encode as encode_instruction;
pub(super) use add_function::message::{encode_operands, operand_words};

use super::prelude::*;

/// Whether a result has a decoration that a value in its place would need too. RelaxedPrecision is not
/// one, since computing at full precision is always allowed.
fn has_binding_decoration(cx: Context<'_>, def: Inst<'_>) -> bool {
    let binds = |decoration| decoration != Some(Decoration::RelaxedPrecision);
    !cx.facts.is_in_dead_block(def) && cx.decorations(def).iter().any(|d| binds(d.decoration()))
}

/// Whether debug information declares a parameter as a source variable, which no ordinary value
/// can be.
fn declares_parameter(inst: Inst<'_>) -> bool {
    inst.is_non_semantic()
        && inst.word(1) == spirv::NonsemanticShaderDebuginfo100Op::DebugDeclare as u32
        && inst.def_at(3).is_some_and(|variable| variable.op() == Op::FunctionParameter)
}

/// Whether code may do as it likes with the memory behind a pointer: it is irrelevant, defined, and
/// the invocation's own.
fn is_scratch(cx: Context<'_>, pointer: Inst<'_>) -> bool {
    let class = pointer.ty().and_then(Type::storage_class);
    cx.facts.has_irrelevant_pointee(pointer)
        && matches!(class, Some(StorageClass::Function | StorageClass::Private))
        && (pointer.op() == Op::FunctionParameter || pointer.def_at(1).is_some())
}

/// Whether a block can run more than once in one call of its function.
fn is_in_loop<'m>(cx: Context<'m>, block: Block<'m>) -> bool {
    block.is_loop_header() || cx.flow(block.function()).enclosing_loop(block).is_some()
}

/// The number of words in a function.
fn size(function: Function<'_>) -> usize {
    function.all_insts().map(|inst| inst.word_count()).sum()
}

/// An `OpFunction` with no hints.
fn function_header(returns: impl Into<Id>, id: impl Into<Id>, signature: Id) -> Instruction {
    Instruction::value(Op::Function, returns, id).literals([0]).ids([signature])
}

/// The return of a value, or of nothing.
fn return_of(value: Option<Id>) -> Instruction {
    Instruction::new(if value.is_some() { Op::ReturnValue } else { Op::Return }).ids(value)
}

/// What a function returns, unless that is void.
fn result_type(function: Function<'_>) -> Option<Type<'_>> {
    function.return_type().filter(|ty| !ty.is_void())
}

impl Proposer<'_> {
    /// A constant for a function to return, unless it returns nothing.
    fn returnable(&mut self, function: Id) -> Result<Option<Id>, Refusal> {
        let ty = result_type(self.cx().function(function)?).map(Type::id);
        ty.map(|ty| self.number(ty, self.between(0, 2) as i32, Relevance::Relevant)).transpose()
    }

    /// Adds a dead block that ends in a return or another exit, and gives its label.
    fn new_dead_exit(&mut self, exit: Op) -> Result<Id, Refusal> {
        let block = self.new_dead_block()?;
        let function = self.cx().block(block)?.function().id();
        let value = if exit.is_return() { self.returnable(function)? } else { None };
        self.apply(ReplaceBranchFromDeadBlockWithExit {
            block_id: block.get(),
            opcode: if exit.is_return() { return_of(value).op() } else { exit } as u32,
            return_value_id: value.unwrap_or_default().get(),
        })?;
        Ok(block)
    }
}
