use super::*;
use crate::format::proto::wrapping::{Construct, Insert, InsertDynamic, Method, Select, Shuffle};

fn fixture(version: &str) -> Fixture {
    let globals = format!(
        "; spv{version}
        OpMemberDecorate %Rough 0 RelaxedPrecision
        %ivec3 = OpTypeVector %int 3
        %Pair = OpTypeStruct %float %ivec3
        %Rough = OpTypeStruct %int
        %twos = OpConstantComposite %ivec2 %int_2 %int_2
        %nothing = OpConstantNull %Pair
        %maybe = OpSpecConstantTrue %bool
        %any = OpConstant %int 7"
    );
    let body = "
        %out = OpAccessChain %ptr_word %data %int_0 %int_0
        %x = OpLoad %int %out
        %loose = OpCopyObject %int %any
        OpSelectionMerge %next None
        OpBranchConditional %true %next %next
        %next = OpLabel
        %phi = OpPhi %int %x %entry
        %y = OpCopyObject %int %phi
        OpStore %out %y
        OpReturn";
    Fixture::new(&globals, body).knowing("irrelevant any")
}

fn route(t: &Fixture, user: &str, methods: &[Method]) -> RouteThroughComposite {
    let wrappings =
        methods.iter().map(|method| Wrapping { method: Some(method.clone()) }).collect();
    let operand = first_operand(t, user);
    RouteThroughComposite { operand, wrappings, joins_extractions: true, fresh_ids: Vec::new() }
}

fn construct(t: &Fixture, ty: &str, others: &str, position: u32) -> Method {
    Method::Construct(Construct { type_id: t.id(ty), other_ids: t.ids(others), position })
}

fn insert(t: &Fixture, background: &str, path: &[u32]) -> Method {
    Method::Insert(Insert { background_id: t.id(background), path: path.to_vec() })
}

fn shuffle(t: &Fixture, other: &str, lanes: &[u32]) -> Method {
    Method::Shuffle(Shuffle { other_id: t.id(other), other_is_first: true, lanes: lanes.to_vec() })
}

fn select(t: &Fixture, condition: &str, other: &str) -> Method {
    Method::Select(Select { condition_id: t.id(condition), other_id: t.id(other) })
}

#[test]
fn a_phi_gets_its_value_from_nested_composites_before_the_merge() {
    let mut t = fixture("1.4");
    let methods = [
        construct(&t, "ivec3", "twos", 1),
        insert(&t, "nothing", &[1]),
        select(&t, "false", "nothing"),
    ];
    let message = route(&t, "phi", &methods);
    apply_alike(&mut t, message);
    t.assert_has(
        "%1000 = OpCompositeConstruct %ivec3 %twos %x
         %1001 = OpCompositeInsert %Pair %1000 %nothing 1
         %1002 = OpSelect %Pair %false %nothing %1001
         %1003 = OpCompositeExtract %int %1002 1 2
         OpSelectionMerge %next None",
    );
    t.assert_has("%phi = OpPhi %int %1003 %entry");
}

#[test]
fn a_vector_comes_back_by_a_shuffle() {
    let lane = |t: &Fixture| {
        let lane = Some(subscript(t, "x&int_1"));
        Method::InsertDynamic(InsertDynamic { background_id: t.id("twos"), lane })
    };
    let mut t = fixture("1.3");
    let message = route(&t, "y", &[lane(&t), shuffle(&t, "twos", &[3, 0, 2])]);
    apply_alike(&mut t, message);
    t.assert_has(
        "%1003 = OpVectorShuffle %ivec2 %1002 %1002 2 0
         %1004 = OpVectorExtractDynamic %int %1003 %1000",
    );
    let message = route(&t, "y", &[lane(&t), construct(&t, "ivec3", "any", 1)]);
    apply_alike(&mut t, message);
    t.assert_has("%1008 = OpVectorShuffle %ivec2 %1007 %1007 1 2");
}

#[test]
fn wrapping_refuses() {
    let t = fixture("1.3");
    let refuses = |methods: &[Method], reason| t.refuses(route(&t, "y", methods), reason);
    let pair = || insert(&t, "twos", &[0]);
    refuses(&[], "no wrappings");
    refuses(&[construct(&t, "ivec3", "x", 0)], "do not make up");
    refuses(&[construct(&t, "ivec2", "float_0", 0)], "do not make up");
    refuses(&[construct(&t, "Pair", "float_0", 1)], "do not make up");
    refuses(&[pair(), construct(&t, "ivec2", "", 0)], "do not make up");
    refuses(&[construct(&t, "ivec2", "x", 2)], "out of bounds");
    refuses(&[construct(&t, "ivec2", "y", 0)], "not available");
    refuses(&[construct(&t, "Rough", "", 0)], "relaxed precision");
    refuses(&[insert(&t, "nothing", &[0])], "another type");
    refuses(&[insert(&t, "nothing", &[1, 3])], "select no part");
    refuses(&[shuffle(&t, "twos", &[0, 2])], "no like vectors");
    refuses(&[pair(), shuffle(&t, "twos", &[0, 2])], "would be lost");
    refuses(&[pair(), shuffle(&t, "twos", &[2, 3, u32::MAX])], "out of bounds");
    refuses(&[pair(), select(&t, "true", "twos")], "only SPIR-V 1.4");
    refuses(&[select(&t, "maybe", "x")], "no constant with a fixed value");
    refuses(&[select(&t, "x", "x")], "is no boolean");
    t.refuses(route(&t, "loose", &[pair()]), "is irrelevant");
    t.refuses(route(&t, "x", &[pair()]), "no plain data");
    let member =
        RouteThroughComposite { operand: t.operand(t.at("out"), 1), ..route(&t, "y", &[pair()]) };
    t.refuses(member, "must stay as it is");
}
