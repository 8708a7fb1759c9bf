use super::*;
use crate::{
    ir::{Inst, Instruction},
    testing::{Names, files, read_module, shader},
};
use rand_pcg::{Pcg32, rand_core::Rng};

const LOOP: &str = "
    %x = OpIAdd %int %int_1 %int_1
    OpBranch %header
    %header = OpLabel
    OpLoopMerge %exit %continue None
    OpBranch %body
    %body = OpLabel
    %y = OpIAdd %int %x %x
    OpSelectionMerge %after None
    OpBranchConditional %true %leave %leave
    %leave = OpLabel
    OpBranch %exit
    %after = OpLabel
    OpBranch %continue
    %continue = OpLabel
    OpBranch %header
    %exit = OpLabel
    %z = OpIAdd %int %y %y
    OpReturn
    %orphan = OpLabel
    OpReturn";

#[test]
fn dominators_match_their_definition_on_random_graphs() {
    let mut rng = Pcg32::new(1, 1);
    for _ in 0..1000 {
        let len = 1 + rng.next_u32() as usize % 14;
        let mut graph = Graph::with_nodes(len);
        for _ in 0..2 * len {
            graph.add_edge(rng.next_u32() as usize % len, rng.next_u32() as usize % len);
        }
        let (tree, reachable) = (graph.dominators(0), graph.postorder([0]));
        for a in 0..len {
            let mut cut = graph.clone();
            cut.clear_edges(a);
            let without = cut.postorder([0]);
            for b in 0..len {
                let expected = reachable.contains(&b) && (a == b || !without.contains(&b));
                assert_eq!(tree.dominates(a, b), expected, "{a} over {b} in {graph:?}");
                let between =
                    (0..len).filter(|&node| tree.dominates(a, node) && !tree.dominates(b, node));
                assert_eq!(tree.between(a, Some(b)), between.collect::<Vec<_>>());
            }
        }
    }
}

#[test]
fn constructs_follow_the_structural_graph() {
    let names = Names::default();
    let module = names.assemble(&shader("", LOOP));
    let block = |name| module.find_block(names.id(name)).unwrap();
    let flow = Analyses::default().flow(block("entry").function());

    assert!(!flow.is_reachable(block("after")) && flow.is_structurally_reachable(block("after")));
    assert!(!flow.is_structurally_reachable(block("orphan")));
    assert_eq!(
        flow.enclosing_headers(block("leave")).collect::<Vec<_>>(),
        [block("body"), block("header")]
    );
    assert_eq!(flow.enclosing_header(block("after")), Some(block("header")));
    assert_eq!(flow.enclosing_loop(block("exit")), None);
    assert!(flow.is_continuing(block("continue")) && !flow.is_continuing(block("after")));
    assert_eq!(flow.back_edge_block(block("header")), Some(block("continue")));
    assert!(flow.post_dominates(block("leave"), block("entry")));
}

#[test]
fn a_new_edge_can_take_a_value_away_from_its_use() {
    let names = Names::default();
    let module = names.assemble(&shader("", LOOP));
    let block = |name| module.find_block(names.id(name)).unwrap();
    let def = |name| module.def(names.id(name)).unwrap();
    let flow = Analyses::default().flow(block("entry").function());

    assert_eq!(flow.local_values(def("z")).collect::<Vec<_>>(), [def("y"), def("x")]);
    assert!(!flow.is_available(def("y"), def("y")));
    assert!(!flow.is_available(def("x"), block("orphan").end()));
    let breaking = flow.if_branching(block("header"), &[block("body"), block("exit")]);
    assert_eq!(breaking.undominated_use(&flow).map(|operand| operand.user), Some(def("z")));
}

#[test]
fn a_use_that_new_edges_strand_is_found_as_by_looking_at_every_use() {
    let mut rng = Pcg32::new(2, 2);
    let mut verdicts = [0; 2];
    for module in files("tests/data/conformance/long", "spv").iter().map(|file| read_module(file)) {
        for function in module.functions() {
            let before = Analyses::default().flow(function);
            let mut any =
                || function.block_at(rng.next_u32() as usize % function.blocks().len()).unwrap();
            for targets in [0, 1, 2, 2] {
                let after = before.if_branching(any(), &[any(), any()][..targets]);
                let mut uses = function.insts().flat_map(Inst::id_operands);
                let expected = uses.any(|operand| after.is_undominated(operand));
                assert_eq!(after.undominated_use(&before).is_some(), expected);
                verdicts[usize::from(expected)] += 1;
            }
        }
    }
    assert!(verdicts.iter().all(|&count| count > 20), "{verdicts:?}");
}

#[test]
fn the_cache_follows_revisions_and_notices_when_it_is_stale() {
    let names = Names::default();
    let mut module = names.assemble(&shader("", LOOP));
    let analyses = Analyses::default();
    let reaches_after = |module: &Module| {
        let after = module.find_block(names.id("after")).unwrap();
        analyses.flow(after.function()).is_reachable(after)
    };
    assert!(!reaches_after(&module) && !reaches_after(&module));
    assert_eq!(analyses.builds(), 1);

    let mut twin = module.clone();
    let leave = module.find_block(names.id("leave")).unwrap().handle();
    module.edit().set_terminator(leave, Instruction::branch(names.id("after")));
    assert!(reaches_after(&module));
    assert_eq!(analyses.check_current(&module), Ok(()));

    // Another edit brings the twin to the same revision.
    twin.edit().set_terminator(leave, Instruction::branch(names.id("continue")));
    assert!(analyses.check_current(&twin).is_err());
}

#[test]
fn the_call_graph_orders_callees_first() {
    let names = Names::default();
    let body = "%1 = OpFunctionCall %void %f\nOpReturn\nOpFunctionEnd
        %f = OpFunction %void None %fn\n%2 = OpLabel\n%3 = OpFunctionCall %void %g\nOpReturn\nOpFunctionEnd
        %g = OpFunction %void None %fn\n%4 = OpLabel\nOpReturn";
    let module = names.assemble(&shader("", body));
    let function = |name| module.find_function(names.id(name)).unwrap();
    let calls = Analyses::default().calls(&module);
    assert_eq!(calls.reached_from(function("main")), ["g", "f", "main"].map(function));
    assert_eq!(calls.reaching(function("f")), ["main", "f"].map(function));
    assert_eq!(calls.stages(function("g")), [Some(spirv::ExecutionModel::GLCompute)]);
}

#[test]
fn a_function_is_convergent_while_one_that_it_calls_has_a_barrier() {
    let names = Names::default();
    let body = "%1 = OpFunctionCall %void %f\nOpReturn\nOpFunctionEnd
        %g = OpFunction %void None %fn\n%2 = OpLabel\nOpReturn\nOpFunctionEnd
        %f = OpFunction %void None %fn\n%3 = OpLabel\nOpControlBarrier %int_2 %int_2 %int_0\nOpReturn";
    let (mut module, analyses) = (names.assemble(&shader("", body)), Analyses::default());
    let convergent = |module: &Module| {
        let function = |name| module.find_function(names.id(name)).unwrap();
        ["main", "f", "g"].map(|name| analyses.calls(module).is_convergent(function(name)))
    };
    assert_eq!(convergent(&module), [true, true, false]);
    let barrier = module.insts_of(spirv::Op::ControlBarrier).next().unwrap().handle();
    module.edit().remove(barrier);
    assert_eq!(convergent(&module), [false; 3]);
}
