//! Reading, writing and making up inputs.

use super::*;

#[test]
fn inputs_are_written_as_they_are_read() {
    let text = r#"{
  "groups": [2, 1, 1],
  "frame": [3, 2],
  "buffers": [
    {"set": 0, "binding": 1, "words": [7, 0]},
    {"set": 1, "binding": 0, "element": 2, "words": [4294967295]}
  ],
  "push_constants": [8, 1],
  "locations": [
    {"location": 0, "words": [1, 2]}
  ],
  "builtins": [
    {"name": "VertexIndex", "words": [3]}
  ],
  "slopes": [
    {"location": 0, "x": [1, 0], "y": [0, 2]}
  ],
  "spec_constants": [
    {"id": 0, "words": [5]}
  ]
}
"#;
    let inputs = Inputs::from_json(text).unwrap();
    assert_eq!(inputs.to_json(), text);
    assert_eq!(Inputs::from_json(&text.replace("_c", "C")), Ok(inputs));
    assert_eq!(Inputs::from_json(" \n"), Ok(Inputs::default()));
    assert_eq!(Inputs::default().to_json(), "{}\n");
}

#[test]
fn bad_inputs_get_an_error_that_names_the_cause() {
    let twice = r#"{"locations": [{"location": 2, "words": []}, {"location": 2, "words": []}]}"#;
    for (text, cause) in [
        (r#"{"bufers": []}"#, "unknown field `bufers`"),
        (r#"{"buffers": [{"set": 0, "words": []}]}"#, "missing field `binding`"),
        (r#"{"push_constants": [-1]}"#, "integer `-1`, expected u32"),
        (r#"{"groups": [1, 0, 1]}"#, "`groups` holds a 0"),
        (r#"{"builtins": [{"name": "gl_VertexID", "words": []}]}"#, "`gl_VertexID`"),
        (r#"{"frame": [9, 1]}"#, "from 1 to 8"),
        (twice, "location 2 twice"),
        ("[]", "not a list"),
        ("{", "line 1"),
    ] {
        let error = Inputs::from_json(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn given_inputs_must_fill_their_block() {
    let source =
        "layout(binding = 0) buffer B { int x[9]; int rest[]; }; void main() { x[0] = 1; }";
    let error = counting().complete(&glsl("comp", source), &Facts::default()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the inputs give 8 word(s) for the buffer at set 0, binding 0, but the module needs 9"
    );
    let unused = counting().complete(&glsl("comp", "void main() {}"), &Facts::default());
    assert_eq!(unused, Ok(counting()));
}

#[test]
fn made_up_inputs_respect_the_facts_and_suit_most_seeds() {
    let (mut total, mut defined) = (0, 0);
    for Seed { name, module, facts, .. } in seeds() {
        let inputs = Inputs::default().complete(&module, &facts).unwrap();
        assert_eq!(inputs.clone().complete(&module, &facts).as_ref(), Ok(&inputs), "{name}");
        total += 1;
        match run_with_facts(&module, &Analyses::default(), &inputs, &facts) {
            Ok(outputs) => defined += usize::from(outputs.undefined().is_none()),
            Err(Stop::NoVerdict(NoVerdict::Undefined(_))) => {}
            Err(other) => panic!("{name}: {other}"),
        }
    }
    assert!(10 * defined >= 9 * total, "only {defined} of {total} are defined");
}

#[test]
fn made_up_inputs_keep_a_shader_in_bounds_and_within_its_fuel() {
    for body in [
        "v[n * 1000] = 1;",
        "int a[1] = int[](5); v[0] = a[n];",
        "for (int i = 0; i <= n * n * (n - 1) << 24; i++) v[0] += 1;",
    ] {
        let source =
            format!("layout(binding = 0) buffer B {{ int n; int v[]; }}; void main() {{ {body} }}");
        let module = glsl("comp", &source);
        let inputs = Inputs::default().complete(&module, &Facts::default()).unwrap();
        let outputs = run(&module, &inputs).unwrap_or_else(|stop| panic!("{body}: {stop}"));
        assert!(outputs.tally().compared > 0, "{body}");
    }
}

#[test]
fn other_inputs_reach_new_blocks_and_are_the_same_each_time() {
    let source = "layout(binding = 0) buffer B { int a, b, r, rest[5]; };
        void main() { if (a == -7351) r = 100; else if (b > 90000) r = 200; else r = 300; }";
    let (module, draw) = (glsl("comp", source), Draw { sets: 5, runs: 32, seed: 0 });
    let sets = counting().others(&module, draw);
    assert_eq!(sets, counting().others(&module, draw));
    let results = Vec::from_iter(sets.iter().map(|set| buffer(&run(&module, set).unwrap(), 0)[2]));
    assert!(results.contains(&Some(100)) && results.contains(&Some(200)), "{results:?}");
}

#[test]
fn a_huge_buffer_is_not_made_up() {
    let source = "layout(binding = 0) buffer B { int x[1 << 28]; }; void main() { x[0] = 1; }";
    let inputs = Inputs::default().complete(&glsl("comp", source), &Facts::default());
    assert_eq!(inputs, Ok(Inputs::default()));
}
