use super::*;
use crate::{
    case::Seed,
    ir::OpClass,
    testing::{Names, files, read_module, shader, spirv_val},
};
use spirv::Op;

fn has(module: &Module, op: Op) -> bool {
    module.insts().any(|inst| inst.op() == op)
}

fn reduce(shader: Shader, test: impl Fn(&Module) -> bool) -> Module {
    let mut test = |shader: &Shader| test(shader.module());
    let reduced = Reducer::new(shader, &Budget::default(), &mut test).module().into_module();
    assert_eq!(spirv_val(&reduced), Ok(()), "{reduced:?}");
    reduced
}

#[test]
fn every_seed_comes_down_to_one_valid_store() {
    let stores_outside = |module: &Module| {
        let mut writes =
            module.insts().filter(|inst| inst.op() == Op::Store || inst.op().is_atomic());
        writes.any(|write| write.def_at(0).unwrap().root_pointer().section().is_some())
    };
    for seed in Seed::embedded() {
        let (shader, _) = seed.load().unwrap();
        let reduced = reduce(shader.with_facts(Default::default()), stores_outside);
        let code: Vec<_> = reduced.functions().flat_map(Function::insts).collect();
        assert!(code.len() <= 4 && reduced.insts().count() <= 36, "{}:\n{reduced:?}", seed.name);
        assert_eq!(
            reduced.bound() as usize,
            reduced.insts().filter(|inst| inst.id() != Id::NONE).count() + 1
        );
    }
}

#[test]
fn code_is_lifted_out_of_calls_loops_and_switches() {
    let text = shader(
        "%fn_int = OpTypeFunction %int %int %int",
        "%result = OpFunctionCall %int %f %int_2 %int_3
         OpReturn
         OpFunctionEnd
         %f = OpFunction %int None %fn_int
         %p = OpFunctionParameter %int
         %q = OpFunctionParameter %int
         %top = OpLabel
         OpBranch %loop
         %loop = OpLabel
         %i = OpPhi %int %p %top %next %latch
         %more = OpSLessThan %bool %i %q
         OpLoopMerge %end %latch None
         OpBranchConditional %more %body %end
         %body = OpLabel
         OpSelectionMerge %joined None
         OpSwitch %i %joined 1 %one 2 %two
         %one = OpLabel
         OpBranch %end
         %two = OpLabel
         %kept = OpBitReverse %int %i
         OpBranch %joined
         %joined = OpLabel
         OpBranch %latch
         %latch = OpLabel
         %next = OpIAdd %int %i %int_1
         OpBranch %loop
         %end = OpLabel
         OpReturnValue %i",
    );
    let start = Shader::new(Names::default().assemble(&text), Default::default()).unwrap();
    let is_called =
        |module: &Module| module.functions().all(|f| f.is_entry_point() || !f.callers().is_empty());
    let reduced = reduce(start.clone(), |module| {
        has(module, Op::BitReverse) && !has(module, Op::Unreachable) && is_called(module)
    });
    let code: Vec<_> =
        reduced.functions().flat_map(Function::insts).map(|inst| inst.op()).collect();
    assert_eq!(code, [Op::BitReverse, Op::Return]);

    // A call that must stay loses its arguments and its result.
    let reduced = reduce(start, |module| has(module, Op::FunctionCall));
    assert!(
        !has(&reduced, Op::TypeInt) && !reduced.insts().any(|inst| inst.op().is_merge()),
        "{reduced:?}"
    );
}

#[test]
fn an_unreachable_block_that_matters_survives_the_edits_around_it() {
    let text = shader(
        "",
        "OpSelectionMerge %end None
         OpBranchConditional %true %then %end
         %then = OpLabel
         OpBranch %end
         %end = OpLabel
         OpReturn
         %orphan = OpLabel
         %kept = OpBitReverse %int %int_1
         OpUnreachable
         %other = OpLabel
         OpUnreachable",
    );
    let start = Shader::new(Names::default().assemble(&text), Default::default()).unwrap();
    let reduced = reduce(start, |module| has(module, Op::BitReverse));
    assert_eq!(reduced.functions().flat_map(Function::blocks).count(), 2, "{reduced:?}");
}

#[test]
fn ordinary_modules_reduce_to_valid_ones() {
    for file in files("tests/data/ordinary", "spv") {
        let module = read_module(&file);
        let effects = module.functions().flat_map(Function::insts).filter(|inst| inst.may_write());
        let (size, last) = (module.size(), effects.last().map(|inst| inst.op()));
        if let Some(op) = last.filter(|_| spirv_val(&module).is_ok()) {
            let shader = Shader::new(module, Default::default()).unwrap();
            assert!(reduce(shader, |module| has(module, op)).size() < size, "{}", file.display());
        }
    }
}
