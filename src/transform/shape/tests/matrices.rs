use super::*;
use crate::transform::{Choices, Entry, FreshIds, Policy};

#[test]
fn extreme_values_keep_their_bits_on_every_route() {
    let floats = ["-0.0", "0.0", "0x1p+128", "-0x1p+128", "0x1p-149", "0x1.fffffep+127", "-0.1"];
    let mut globals =
        "%vec3 = OpTypeVector %float 3\n%least = OpConstant %int -2147483648\n".to_owned();
    let mut body = String::new();
    for (n, float) in floats.iter().enumerate() {
        globals += &format!("%f{n} = OpConstant %float {float}\n%i{n} = OpConstant %int {n}\n");
        body += &format!(
            "%v{n} = OpCompositeConstruct %vec3 %f2 %f{n} %f0
             %e{n} = OpCompositeExtract %float %v{n} 1
             %b{n} = OpBitcast %int %e{n}
             %c{n} = OpBitwiseXor %int %b{n} %least
             %p{n} = OpAccessChain %ptr_word %data %int_0 %i{n}
             OpStore %p{n} %c{n}\n"
        );
    }
    let t = Fixture::new(&globals, &format!("{body}OpReturn"));
    let expected = results(t.shader.module());
    let policy = Policy {
        features: Features::all(),
        donors: &[],
        excluded: &[],
        for_spirv_fuzz: false,
        max_words: usize::MAX,
        max_transformations: usize::MAX,
    };
    let mut kinds = std::collections::BTreeSet::new();
    // Routes add floats, so in one long run the integers would be drowned.
    for seed in 0..12 {
        let (mut shader, choices) = (t.shader.clone(), Choices::new(seed));
        let mut ids = FreshIds::above(shader.module(), []);
        let mut p = Proposer::new(&mut shader, &mut ids, &choices, policy);
        assert!((0..25).all(|_| p.run(Entry::named("route_through_matrix").unwrap())));
        let applied = p.finish();
        let routes = applied.iter().filter_map(RouteThroughMatrix::of);
        kinds.extend(routes.map(|route| (route.opcode, route.mask_id != 0)));
        assert_eq!(crate::testing::spirv_val(shader.module()), Ok(()));
        assert_eq!(results(shader.module()), expected);
    }
    assert_eq!(kinds.len(), 16);
}

fn fixture() -> Fixture {
    let globals = "
        OpCapability Float64
        %double = OpTypeFloat 64
        %vec3 = OpTypeVector %float 3
        %mat2 = OpTypeMatrix %vec2 2
        %mat2x3 = OpTypeMatrix %vec3 2
        %mat3x2 = OpTypeMatrix %vec2 3
        %minus = OpConstant %float -2
        %inf = OpConstant %float -0x1p+128
        %wide = OpConstant %double 1
        %huge = OpConstant %int 0x1000000
        %first = OpConstantComposite %vec2 %float_1 %float_0
        %second = OpConstantComposite %vec2 %float_0 %float_1
        %ones = OpConstantComposite %vec2 %float_1 %float_1
        %negative = OpConstantComposite %vec2 %minus %minus
        %infinite = OpConstantComposite %vec2 %inf %inf
        %column = OpConstantComposite %vec3 %minus %minus %float_1
        %identity = OpConstantComposite %mat2 %first %second";
    let body = "
        %out = OpAccessChain %ptr_word %data %int_0 %int_0
        %x = OpLoad %int %out
        %y = OpCopyObject %int %x
        %f = OpCopyObject %float %minus
        %v = OpCopyObject %vec2 %negative
        %d = OpCopyObject %double %wide
        OpStore %out %y
        OpReturn";
    Fixture::new(globals, body)
}

fn route(t: &Fixture, user: &str, op: Op, factor: &str) -> RouteThroughMatrix {
    let (operand, factor_id, mask_id) = (first_operand(t, user), t.id(factor), t.id("int_3"));
    RouteThroughMatrix { operand, opcode: op as u32, factor_id, mask_id, ..Default::default() }
}

fn dot(t: &Fixture, user: &str, background: &str, factor: &str) -> RouteThroughMatrix {
    let background_id = t.id(background);
    RouteThroughMatrix { background_id, path: vec![0], ..route(t, user, Op::Dot, factor) }
}

#[test]
fn an_integer_sends_its_low_bits() {
    let mut t = fixture();
    let message = dot(&t, "y", "ones", "first");
    apply_alike(&mut t, message);
    t.assert_has(
        "%1000 = OpBitwiseAnd %int %x %int_3
         %1001 = OpBitwiseXor %int %x %1000
         %1002 = OpConvertSToF %float %1000
         %1003 = OpCompositeInsert %vec2 %1002 %ones 0
         %1004 = OpDot %float %1003 %first
         %1005 = OpConvertFToS %int %1004
         %1006 = OpBitwiseOr %int %1001 %1005
         %y = OpCopyObject %int %1006",
    );
}

#[test]
fn a_vector_comes_back_as_a_column_or_a_row() {
    let mut t = fixture();
    t.apply(route(&t, "v", Op::OuterProduct, "column"));
    t.assert_has(
        "%1000 = OpOuterProduct %mat3x2 %negative %column
         %1001 = OpCompositeExtract %vec2 %1000 2",
    );
    t.apply(RouteThroughMatrix {
        factor_is_first: true,
        ..route(&t, "v", Op::OuterProduct, "column")
    });
    t.assert_has(
        "%1002 = OpOuterProduct %mat2x3 %column %1001
         %1003 = OpCompositeExtract %float %1002 0 2
         %1004 = OpCompositeExtract %float %1002 1 2
         %1005 = OpCompositeConstruct %vec2 %1003 %1004",
    );
}

#[test]
fn a_product_that_could_change_the_value_is_refused() {
    let mut t = fixture();
    let inexact = "no entry of the result";
    // Adding +0.0 would change -0.0, and an infinite lane times zero would spoil the other.
    t.refuses(dot(&t, "f", "ones", "first"), inexact);
    t.refuses(route(&t, "v", Op::VectorTimesMatrix, "identity"), inexact);
    t.refuses(dot(&t, "f", "negative", "ones"), inexact);
    t.refuses(dot(&t, "f", "negative", "second"), inexact);
    t.refuses(route(&t, "v", Op::VectorTimesScalar, "minus"), inexact);
    t.refuses(dot(&t, "f", "infinite", "first"), "of finite floats");
    t.refuses(dot(&t, "f", "negative", "v"), "no constant");
    t.refuses(dot(&t, "f", "identity", "first"), "another type");
    t.refuses(dot(&t, "f", "negative", "column"), "do not fit");
    t.refuses(route(&t, "v", Op::Transpose, "first"), "do not fit");
    t.refuses(route(&t, "v", Op::FMul, "ones"), "no linear algebra");
    t.refuses(route(&t, "d", Op::Dot, "ones"), "up to 32 bits");
    t.refuses(
        RouteThroughMatrix { mask_id: t.id("huge"), ..dot(&t, "y", "ones", "first") },
        "more bits",
    );
    t.apply(dot(&t, "f", "negative", "first"));
}
