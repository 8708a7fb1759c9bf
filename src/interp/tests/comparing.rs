//! Which differences count.

use super::*;

fn difference(comparison: Comparison) -> String {
    match comparison {
        Comparison::Different(difference) => difference.to_string(),
        other => panic!("{other:?}"),
    }
}

fn stage(stage: &str, source: &str) -> Outputs {
    run(&glsl(stage, source), &counting()).unwrap()
}

#[test]
fn an_integer_is_sure_if_the_whole_range_agrees() {
    let other = compute(1, "", "v[0] = int(float(v[1]) + 12345.0);").unwrap();
    for (body, is_exact) in [
        ("v[0] = int(f * 0.25 + f * f);", true),
        ("v[0] = int(dot(vec2(f), vec2(floor(f * 0.5), 2)));", true),
        ("v[0] = int(f * 0.0 + 1.0);", true),
        ("v[0] = int(f / 2.0);", true),
        ("v[0] = int(f / 3.0);", false),
        ("v[0] = int(f * 0.1);", true),
        ("v[0] = int(f + 1e9);", false),
        ("v[0] = int(round(f * 0.5));", false),
        ("v[0] = int(float(v[1] + (1 << 25)));", false),
        ("v[0] = int(double(v[1] + (1 << 25)) + 2.0);", false),
        ("v[0] = int(intBitsToFloat(v[1]) > 0);", false),
        ("v[0] = int(isnan(intBitsToFloat(-v[1])));", false),
        ("mediump int low = v[1]; v[0] = low;", true),
        ("mediump int low = v[1] << 20; v[0] = low;", false),
        ("float a[2]; a[1] = sqrt(f); v[0] = int(a[1]);", true),
        ("float a[2]; a[1] = sqrt(f + 1); v[0] = int(a[1]);", false),
        ("v[0] = v[int(sqrt(f + 1))];", false),
        ("int a[2] = int[](1, 2); a[int(sqrt(f - 2))] = 3; v[0] = a[0];", false),
        ("if (sqrt(f) > 1) v[0] = 5;", true),
        ("if (sqrt(f + 1) >= 2) v[0] = 5;", false),
    ] {
        let outputs = compute(1, "", &format!("float f = v[3]; {body}")).unwrap();
        assert_eq!(compare(&outputs, &outputs), Comparison::Equal);
        let comparison = compare(&outputs, &other);
        assert_eq!(matches!(comparison, Comparison::Different(_)), is_exact, "{body}");
    }
}

#[test]
fn the_order_of_atomics_is_no_difference() {
    let other = compute(1, "", "v[0] = 100;").unwrap();
    for (body, is_exact) in [
        ("atomicAdd(v[0], 5);", true),
        ("v[0] = 100; barrier(); int old = atomicAdd(v[t + 1], 0); if (t == 0) v[0] = old;", true),
        ("int old = atomicOr(v[1], 1); if (t == 0) v[0] = old;", false),
        ("atomicExchange(v[0], t + 5);", false),
        ("if (t == 0) atomicAdd(v[0], 5); else atomicXor(v[0], 3);", false),
    ] {
        let comparison = compare(&compute(2, "", body).unwrap(), &other);
        assert_eq!(matches!(comparison, Comparison::Unsure(_)), !is_exact, "{body}");
    }
}

#[test]
fn only_the_sign_of_a_zero_is_forgiven() {
    let [plus, minus, one] = ["0.0", "v[0] * -1.0", "1.0"].map(|value| {
        let data = "layout(binding = 0) buffer Data { int v[7]; float f; };";
        stage("comp", &format!("{data} void main() {{ f = {value}; }}"))
    });
    assert_eq!([compare(&plus, &minus), compare(&minus, &plus)], [const { Comparison::Equal }; 2]);
    assert!(difference(compare(&minus, &one)).ends_with("actual 1065353216 (float 1.0)"));
}

#[test]
fn an_undefined_word_counts_only_on_the_actual_side() {
    let [defined, undefined] =
        ["v[1] = -2;", "int x; v[1] = x;"].map(|b| compute(1, "", b).unwrap());
    assert_eq!(compare(&undefined, &defined), Comparison::Equal);
    assert_eq!(
        difference(compare(&defined, &undefined)),
        "word 1 of the buffer at set 0, binding 0: expected 4294967294 (signed -2), actual an undefined value"
    );
}

#[test]
fn a_buffer_that_one_side_lacks_is_unchanged_there() {
    let [without, same, changed] = [
        stage("comp", "void main() {}"),
        compute(1, "", "v[2] = 2;").unwrap(),
        compute(1, "", "v[2] = 3;").unwrap(),
    ];
    assert_eq!(compare(&same, &without), Comparison::Equal);
    assert!(difference(compare(&changed, &without)).ends_with("expected 3, actual 2"));
    assert!(difference(compare(&without, &changed)).ends_with("expected 2, actual 3"));
}

#[test]
fn outputs_may_be_added_but_not_lost() {
    let [few, many] = ["", "o.x = 2; gl_PointSize = 1;"].map(|more| {
        stage(
            "vert",
            &format!("layout(location = 1) out ivec2 o; void main() {{ o.y = 7; {more} }}"),
        )
    });
    assert_eq!(few.undefined(), None);
    assert_eq!(compare(&few, &many), Comparison::Equal);
    let lost = difference(compare(&many, &few));
    assert_eq!(lost, "word 0 of location 1: expected 2, actual nothing written");
    assert_eq!(
        few.to_json(),
        "{\n  \"locations\": [\n    {\"location\": 1, \"words\": [null, 7]}\n  ]\n}\n"
    );
}

#[test]
fn a_discard_is_a_result() {
    let [kept, discarded] = ["", "discard;"].map(|end| {
        stage("frag", &format!("layout(location = 0) out int o; void main() {{ o = 7; {end} }}"))
    });
    assert_eq!(discarded.to_json(), "{\n  \"discarded\": true\n}\n");
    assert!(difference(compare(&discarded, &kept)).contains("expected a discarded fragment"));
}

#[test]
fn each_entry_point_starts_from_fresh_memory() {
    let globals = "OpEntryPoint GLCompute %main \"a\"
        OpEntryPoint GLCompute %main \"b\"
        OpExecutionMode %main LocalSize 1 1 1";
    let body = "%p = OpAccessChain %ptr_word %data %int_0 %int_1
        %old = OpLoad %int %p
        %new = OpIAdd %int %old %int_3
        OpStore %p %new
        OpReturn";
    let module = testing::Names::default().assemble(&testing::shader(globals, body));
    let json = run(&module, &counting()).unwrap().to_json();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let results = json["entry_points"].as_array().unwrap().iter();
    assert_eq!(results.map(|stage| &stage["buffers"][0]["words"][1]).collect::<Vec<_>>(), [4, 4]);
}

#[test]
fn rounding_is_no_excuse_where_the_source_has_only_integers() {
    let source = compute(1, "", "v[0] = v[1] + (1 << 25);").unwrap();
    let in_floats = compute(1, "", "v[0] = int(float(v[1] + (1 << 25)));").unwrap();
    assert!(matches!(compare(&source, &in_floats), Comparison::Different(_)));
    assert!(matches!(compare(&in_floats, &source), Comparison::Unsure(_)));
}
