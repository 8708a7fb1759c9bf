use super::*;

const GLOBALS: &str = "
    %uint_4 = OpConstant %uint 4
    %Four = OpTypeArray %ivec2 %uint_4
    %Nest = OpTypeStruct %float %Four
    %Bare = OpTypeArray %int %uint_8
    %Twin = OpTypeStruct %Bare
    %Half = OpTypeStruct %words
    %uint_5000 = OpConstant %uint 5000
    %uint_4096 = OpConstant %uint 4096
    %Vast = OpTypeArray %int %uint_5000
    %Full = OpTypeArray %int %uint_4096
    %nothing = OpConstantNull %Nest
    %ptr_Nest = OpTypePointer Function %Nest
    %ptr_Four = OpTypePointer Function %Four
    %ptr_ivec2 = OpTypePointer Function %ivec2
    %ptr_Vast = OpTypePointer Function %Vast
    %ptr_Full = OpTypePointer Function %Full
    %own_int = OpTypePointer Private %int
    %own_ivec2 = OpTypePointer Private %ivec2
    %own_Nest = OpTypePointer Private %Nest
    %own_Twin = OpTypePointer Private %Twin
    %own_Half = OpTypePointer Private %Half
    %shared_int = OpTypePointer Workgroup %int
    %shared_ivec2 = OpTypePointer Workgroup %ivec2
    %shared_Four = OpTypePointer Workgroup %Four
    %shared_Nest = OpTypePointer Workgroup %Nest
    %shared_Full = OpTypePointer Workgroup %Full
    %in_uint = OpTypePointer Input %uint";

const BODY: &str = "
    %out = OpAccessChain %ptr_word %data %int_0 %int_0
    %in = OpAccessChain %ptr_word %data %int_0 %int_1
    %x = OpLoad %int %in
    %y = OpCopyObject %int %x
    %z = OpIAdd %int %y %int_3
    OpStore %out %z
    OpReturn";

fn fixture(more: &str) -> Fixture {
    Fixture::new(&format!("{GLOBALS}\n{more}"), BODY)
}

fn route(t: &Fixture, pointer: &str, path: &str, chains: [&[u32]; 2]) -> MemoryRoute {
    MemoryRoute {
        operand: first_operand(t, "y"),
        variable_fresh_id: t.id("new"),
        pointer_type_id: t.id(pointer),
        path: path.split_whitespace().map(|text| subscript(t, text)).collect(),
        store_chains: chains[0].to_vec(),
        load_chains: chains[1].to_vec(),
        ..Default::default()
    }
}

fn aggregate(route: MemoryRoute) -> RouteThroughAggregate {
    RouteThroughAggregate { route: Some(route) }
}

#[test]
fn chains_may_follow_one_another_or_stop_short() {
    let mut t = fixture("");
    let route = route(&t, "ptr_Nest", "int_1 x&int_3 int_0", [&[2], &[1, 2]]);
    let initializer_id = t.id("nothing");
    apply_alike(&mut t, aggregate(MemoryRoute { initializer_id, ..route }));
    t.assert_has("%new = OpVariable %ptr_Nest Function %nothing");
    t.assert_has(
        "%1000 = OpBitwiseAnd %int %x %int_3
         %1001 = OpAccessChain %ptr_ivec2 %new %int_1 %1000
         %1002 = OpLoad %ivec2 %1001
         %1003 = OpCompositeInsert %ivec2 %x %1002 0
         OpStore %1001 %1003
         %1004 = OpAccessChain %ptr_Four %new %int_1
         %1005 = OpAccessChain %ptr_int %1004 %1000 %int_0
         %1006 = OpLoad %int %1005
         %y = OpCopyObject %int %1006",
    );
}

#[test]
fn a_route_refuses() {
    let t = fixture("");
    let refuses = |pointer, path, chains: &[u32], reason| {
        t.refuses(aggregate(route(&t, pointer, path, [chains; 2])), reason);
    };
    let path = "int_1 int_2 int_0";
    refuses("ptr_Nest", "int_1 uint_4 int_0", &[3], "select no part");
    refuses("ptr_Nest", "x&int_1 int_2 int_0", &[3], "must be a constant");
    refuses("ptr_Nest", "int_1 x&int_2 int_0", &[1], "needs a chain");
    refuses("ptr_Nest", "int_0", &[1], "another type");
    refuses("ptr_Nest", path, &[2, u32::MAX], "longer than the path");
    refuses("own_Nest", path, &[1], "pointer type is missing");
    refuses("shared_Nest", path, &[3], "storage class is wrong");
    refuses("ptr_Vast", "int_0", &[1], "too large");
    refuses("ptr_Full", "int_0", &[], "too much at once");
    t.refuses(RouteThroughAggregate::default(), "route is missing");

    let private = |t: &Fixture| aggregate(route(t, "own_Nest", path, [&[]; 2]));
    let t = fixture("").knowing("livesafe main");
    t.refuses(private(&t), "a later call");
    let text = crate::testing::shader(GLOBALS, BODY).replace("%void None", "%void Pure");
    let mut t = Fixture::from_text(&text);
    t.apply_leniently(private(&t), "Pure or Const");
}

#[test]
fn a_twin_has_the_shape_of_a_block_and_no_layout() {
    let twin = |t: &Fixture, pointer, original| RouteThroughTwin {
        route: Some(route(t, pointer, "int_0 int_2", [&[2], &[]])),
        original_type_id: t.id(original),
    };
    let mut t = fixture("; spv1.4");
    t.refuses(twin(&t, "own_Half", "Data"), "no undecorated twin");
    t.refuses(twin(&t, "own_Twin", "Twin"), "no undecorated twin");
    t.refuses(twin(&t, "own_Twin", "Nest"), "no undecorated twin");
    t.refuses(twin(&t, "own_Twin", "ivec2"), "can have no twin");
    let message = twin(&t, "own_Twin", "Data");
    apply_alike(&mut t, message);
    t.assert_has("%1001 = OpLoad %Twin %new\n%1002 = OpCompositeExtract %int %1001 0 2");

    let t = fixture("; spv1.5\n%Endless = OpTypeRuntimeArray %int");
    t.refuses(twin(&t, "own_Half", "Data"), "cannot be held");
    t.refuses(twin(&t, "own_Twin", "Endless"), "can have no twin");
}

fn shared(t: &Fixture, own_depth: u32, path: &str, chains: &[u32]) -> RouteThroughWorkgroup {
    let route = Some(route(t, "shared_Nest", path, [chains; 2]));
    RouteThroughWorkgroup { route, own_depth, index_variable_fresh_id: t.id("index") }
}

#[test]
fn each_invocation_keeps_to_its_own_element() {
    for (version, interface) in [("1.3", "%index"), ("1.4", "%data %index %new")] {
        let mut t = fixture(&format!("; spv{version}\nOpExecutionMode %main LocalSize 2 2 1"));
        let mut message = shared(&t, 1, "int_1 int_0", &[2]);
        apply_alike(&mut t, message.clone());
        t.assert_has(&format!("OpEntryPoint GLCompute %main \"main\" {interface}"));
        t.assert_has(
            "%1000 = OpLoad %uint %index\n%1001 = OpAccessChain %shared_ivec2 %new %int_1 %1000",
        );

        // The built-in is declared once.
        let route = message.route.as_mut().unwrap();
        (route.operand, route.variable_fresh_id) = (first_operand(&t, "z"), t.id("second"));
        message.index_variable_fresh_id = t.id("unused");
        apply_alike(&mut t, message);
        t.assert_has("%1007 = OpLoad %uint %index");
    }
}

#[test]
fn workgroup_memory_refuses() {
    let refuses = |more, reason| {
        let t = fixture(more);
        t.refuses(shared(&t, 1, "int_1 int_0", &[3]), reason);
    };
    refuses("OpExecutionMode %main LocalSize 5 1 1", "an element for each invocation");
    let size = "OpDecorate %size BuiltIn WorkgroupSize\n%uvec3 = OpTypeVector %uint 3\n%size =";
    let fixed = format!("{size} OpConstantComposite %uvec3 %uint_8 %uint_1 %uint_1");
    refuses(&fixed, "an element for each invocation");
    let open =
        format!("%n = OpSpecConstant %uint 1\n{size} OpSpecConstantComposite %uvec3 %n %n %n");
    refuses(&open, "size is unknown");
    refuses("%all = OpVariable %shared_Full Workgroup", "could run out");
    refuses("OpEntryPoint Vertex %main \"main\"", "no Workgroup memory");

    let t = fixture("");
    t.refuses(shared(&t, 1, "int_1 int_0", &[1]), "other invocations");
    t.refuses(shared(&t, u32::MAX, "int_1 int_0 int_0", &[3]), "other invocations");
    t.refuses(shared(&t, 2, "int_1 int_0", &[3]), "no array");
    let mut initialised = shared(&t, 1, "int_1 int_0", &[3]);
    initialised.route.as_mut().unwrap().initializer_id = t.id("nothing");
    t.refuses(initialised, "no initialiser");
}

#[test]
fn a_nested_variable_keeps_its_id_and_its_initial_value() {
    let globals = "
        OpDecorate %rough RelaxedPrecision
        %start = OpConstantComposite %ivec2 %int_2 %int_3
        %takes = OpTypeFunction %void %ptr_ivec2";
    let body = "
        %v = OpVariable %ptr_ivec2 Function %start
        %passed = OpVariable %ptr_ivec2 Function
        %rough = OpVariable %ptr_ivec2 Function
        %stranded = OpVariable %ptr_ivec2 Function
        %scratch = OpVariable %ptr_ivec2 Function %start
        %lane = OpAccessChain %ptr_int %v %int_1
        %x = OpLoad %int %lane
        %out = OpAccessChain %ptr_word %data %int_0 %int_0
        OpStore %out %x
        %call = OpFunctionCall %void %f %passed
        OpReturn
        %never = OpLabel
        OpStore %stranded %start
        OpReturn
        OpFunctionEnd
        %f = OpFunction %void None %takes
        %pointer = OpFunctionParameter %ptr_ivec2
        %f_entry = OpLabel
        OpReturn";
    let mut t = Fixture::new(&format!("{GLOBALS}{globals}"), body).knowing("pointee scratch");
    let nest = |t: &Fixture, name, indices| NestVariable {
        variable_id: t.id(name),
        host_fresh_id: t.id("host"),
        pointer_type_id: t.id("own_Nest"),
        index_ids: t.ids(indices),
    };
    for (name, reason) in [
        ("passed", "more than loads and stores"),
        ("rough", "has a decoration"),
        ("stranded", "outside reachable code"),
        ("scratch", "is irrelevant"),
        ("lane", "no variable"),
        ("data", "not defined in a block"),
    ] {
        t.refuses(nest(&t, name, "int_1 int_2"), reason);
    }
    t.refuses(nest(&t, "v", "int_1"), "another type");
    t.refuses(nest(&t, "v", ""), "path is empty");
    let message = nest(&t, "v", "int_1 int_2");
    apply_alike(&mut t, message);
    t.assert_has(
        "%scratch = OpVariable %ptr_ivec2 Function %start
         %v = OpAccessChain %own_ivec2 %host %int_1 %int_2
         OpStore %v %start
         %lane = OpAccessChain %own_int %v %int_1",
    );
}
