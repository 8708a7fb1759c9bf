use super::*;
use crate::{
    format::proto::*,
    ir::{Function, Module},
    testing::{Names, path, read_shader, shader},
    transform::encode_instruction,
};
use spirv::Op;

const BODY: &str = "
    %in = OpAccessChain %ptr_word %data %int_0 %int_0
    %x = OpLoad %int %in
    OpStore %in %x
    OpReturn";

fn count(module: &Module, op: Op) -> usize {
    module.insts().filter(|inst| inst.op() == op).count()
}

/// The shrunk sequence, and how many tests it took. No module may be tested twice.
fn shrink(
    original: &Shader,
    sequence: &[Message],
    test: impl Fn(&Module) -> bool,
) -> (Vec<Message>, usize) {
    let (budget, mut tested) = (Budget::default(), Vec::new());
    let mut test = |variant: &Variant| {
        let module = variant.as_ref().unwrap().module();
        assert!(!tested.contains(&module.to_words()));
        tested.push(module.to_words());
        test(module)
    };
    (Shrinker::new(original, Rules::Lenient, &budget, &mut test).shrink(sequence), budget.spent())
}

fn before_store(base: u32) -> Option<InstructionDescriptor> {
    Some(InstructionDescriptor {
        base_instruction_result_id: base,
        target_instruction_opcode: Op::Store as u32,
        num_opcodes_to_ignore: 0,
    })
}

fn equation(fresh_id: u32, op: Op, operands: &[u32], base: u32) -> Message {
    let (opcode, in_operand_id) = (op as u32, operands.to_vec());
    EquationInstruction {
        fresh_id,
        opcode,
        in_operand_id,
        instruction_to_insert_before: before_store(base),
    }
    .into()
}

#[test]
fn a_long_sequence_becomes_one_minimal_in_few_tests() {
    let original = read_shader(&path("tests/data/conformance/shaders/gcd.spv"));
    let bytes = std::fs::read(path("tests/data/conformance/long/01.gcd.transformations")).unwrap();
    let mut sequence = format::read_sequence(&bytes).unwrap();
    sequence.truncate(120);
    // It takes two unrelated transformations, so the last one's needs are not enough.
    let variant = replay(&original, &sequence, Rules::Lenient).1.unwrap();
    let mut added = variant
        .module()
        .insts()
        .map(|inst| inst.id())
        .filter(|&id| original.module().def(id).is_none());
    let wanted = [added.find(|id| id.get() != 0).unwrap(), added.max().unwrap()];
    let test = |module: &Module| wanted.iter().all(|&id| module.def(id).is_some());

    let (shrunk, tests) = shrink(&original, &sequence, test);
    let accepts = |sequence: &[Message]| {
        test(replay(&original, sequence, Rules::Lenient).1.unwrap().module())
    };
    assert!(accepts(&shrunk) && shrunk.len() >= 2);
    assert!((0..shrunk.len()).all(|n| !accepts(&without(&shrunk, n, n + 1))));
    assert!(tests < 60, "{tests} tests for {} transformations", shrunk.len());
}

#[test]
fn what_is_only_a_place_or_an_operand_goes() {
    let names = Names::default();
    let original = Shader::new(names.assemble(&shader("", BODY)), Default::default()).unwrap();
    let x = names.id("x").get();
    let sequence = [
        SplitBlock { instruction_to_split_before: before_store(x), fresh_id: 500 }.into(),
        equation(501, Op::IAdd, &[x, x], 500),
        equation(502, Op::ISub, &[x, x], 501),
        equation(503, Op::SNegate, &[501], 502),
    ];
    assert_eq!(replay(&original, &sequence, Rules::Lenient).0.len(), 4);
    let (shrunk, _) = shrink(&original, &sequence, |module| count(module, Op::SNegate) == 1);
    assert_eq!(shrunk, [equation(503, Op::SNegate, &[x], x)]);
}

#[test]
fn a_donated_function_loses_what_the_test_does_not_need() {
    const DONATED: &str = "
        OpFunctionEnd
        %f = OpFunction %void None %fn
        %top = OpLabel
        %a = OpIAdd %int %int_1 %int_2
        OpSelectionMerge %end None
        OpBranchConditional %true %then %end
        %then = OpLabel
        %b = OpIMul %int %a %a
        %c = OpBitReverse %int %b
        OpBranch %end
        %end = OpLabel
        OpReturn";
    let names = Names::default();
    let original = Shader::new(names.assemble(&shader("", BODY)), Default::default()).unwrap();
    let donor = names.assemble(&shader("", &format!("{BODY}{DONATED}")));
    let insts = donor.functions().skip(1).flat_map(Function::all_insts);
    let add = AddFunction {
        instruction: insts.map(|inst| encode_instruction(&inst)).collect(),
        ..Default::default()
    };

    let (shrunk, _) = shrink(&original, &[add.into()], |module| count(module, Op::BitReverse) == 1);
    let left = AddFunction::of(&shrunk[0]).unwrap().instruction.iter().map(|inst| inst.opcode);
    let expected = [Op::Function, Op::Label, Op::BitReverse, Op::Return, Op::FunctionEnd];
    assert_eq!(Vec::from_iter(left), expected.map(|op| op as u32));
}
