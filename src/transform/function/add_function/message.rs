//! Instructions as messages hold them.

use crate::{format::proto, ir::Module, transform::prelude::*};

/// The values of `operand_type` that every release of SPIRV-Tools agrees on. We never read them.
const ID: u32 = 1;
const LITERAL: u32 = 6;

/// The most words that an instruction can have.
const MAX_WORDS: usize = u16::MAX as usize;

/// The operands of an instruction, for a message.
pub fn encode_operands(inst: &Instruction) -> Vec<InstructionOperand> {
    let logical = inst.operands.chunk_by(|_, next| matches!(next, Operand::Continued(_)));
    let encode = |operand: &[Operand]| InstructionOperand {
        operand_type: if operand[0].id().is_some() { ID } else { LITERAL },
        operand_data: operand.iter().map(|word| word.word()).collect(),
    };
    logical.map(encode).collect()
}

/// An instruction, for a message.
pub fn encode(inst: &Instruction) -> proto::Instruction {
    proto::Instruction {
        opcode: inst.op() as u32,
        result_type_id: inst.type_id().get(),
        result_id: inst.id().get(),
        input_operand: encode_operands(inst),
    }
}

/// The words of a message's operands.
pub fn operand_words(operands: &[InstructionOperand]) -> impl Iterator<Item = u32> {
    operands.iter().flat_map(|operand| operand.operand_data.iter().copied())
}

/// An `OpFunction`, its parameters and one or more labelled blocks, from a message that has these
/// and then an `OpFunctionEnd`.
pub fn decode_function(
    module: &Module,
    messages: &[proto::Instruction],
) -> Result<Vec<Instruction>, Refusal> {
    let types: IdMap<u32> =
        messages.iter().map(|inst| (inst.result_id.into(), inst.result_type_id)).collect();
    let decode = |inst: &proto::Instruction| {
        let words: Vec<_> = operand_words(&inst.input_operand).collect();
        let selector = words.first().and_then(|first| module.find_type(types.get(&first.into())?));
        let case_words = selector.map(|ty| if ty.width() == Some(64) { 2 } else { 1 });
        let results = (inst.result_type_id.into(), inst.result_id.into());
        let decoded = module.decode(inst.opcode, results, &words, case_words).ok();
        decoded
            .filter(|inst| !inst.is_opaque() && inst.word_count() <= MAX_WORDS)
            .or_refuse("an instruction is malformed")
    };
    let mut insts = messages.iter().map(decode).collect::<Result<Vec<_>, _>>()?;

    let is_closed = insts.pop().is_some_and(|last| last.op() == Op::FunctionEnd);
    let mut ops = insts.iter().map(Instruction::op);
    let is_opened = ops.next() == Some(Op::Function)
        && ops.find(|&op| op != Op::FunctionParameter) == Some(Op::Label);
    let is_stray = |op| {
        matches!(op, Op::Function | Op::FunctionParameter | Op::FunctionEnd | Op::Line | Op::NoLine)
    };
    require(is_opened && is_closed && !ops.any(is_stray), "the instructions are not one function")?;
    Ok(insts)
}
