//! Facts that a run teaches.

use super::*;
use crate::verify::verify;

const INPUTS: &str = r#"{"buffers": [
    {"set": 0, "binding": 0, "words": [0, 1, 2, 3, 4, 5, 6, 7]},
    {"set": 0, "binding": 1, "words": [5, 1065353216, 7, 8]}]}"#;

const GLOBALS: &str = "layout(binding = 0) buffer Data { int v[8]; };
    layout(binding = 1) uniform Known { int n; float one; uvec2 pair; };";

fn learned(module: &Module, known: &Facts) -> Facts {
    let (analyses, inputs) = (Analyses::default(), Inputs::from_json(INPUTS).unwrap());
    verify(module, &analyses, Default::default()).unwrap();
    let inputs = inputs.complete(module, known).unwrap();
    let facts = Facts::from_messages(module, &learn(module, &analyses, &inputs, known)).unwrap();
    assert!(run_with_facts(module, &analyses, &inputs, &facts).is_ok());
    facts
}

fn dead_blocks(module: &Module, known: &Facts) -> usize {
    let facts = learned(module, known);
    module.functions().flat_map(|f| f.blocks()).filter(|&block| facts.is_dead(block)).count()
}

fn compute(body: &str) -> Module {
    let main = format!("void main() {{ int t = int(gl_LocalInvocationIndex); {body} }}");
    glsl("comp", &format!("layout(local_size_x = 4) in; {GLOBALS} {main}"))
}

#[test]
fn every_number_of_a_uniform_buffer_is_known_once() {
    let module = compute("v[t] = n;");
    let facts = learned(&module, &Facts::default());
    let values: Vec<_> =
        facts.uniforms().iter().map(|known| (&known.element.index[..], known.bits)).collect();
    assert_eq!(values, [(&[0][..], 5), (&[1], 0x3f80_0000), (&[2, 0], 7), (&[2, 1], 8)]);
    assert_eq!(learned(&module, &facts).uniforms(), []);
}

#[test]
fn a_block_is_dead_if_no_invocation_enters_it_for_certain() {
    for (body, dead) in [
        ("if (n == 5) v[t] = 1;", 0),
        ("if (n == 4) v[t] = 1;", 1),
        ("if (t == 3) v[t] = 1;", 0),
        ("if (t == 4) v[t] = 1;", 1),
        // Another implementation may round otherwise, or order the atomics otherwise.
        ("if (one / 3.0 * 3.0 < 1.0) v[t] = 1;", 0),
        ("if (atomicAdd(v[0], 1) != t) v[t + 1] = 1;", 0),
    ] {
        assert_eq!(dead_blocks(&compute(body), &Facts::default()), dead, "{body}");
    }
}

#[test]
fn no_block_is_dead_where_helpers_or_variants_may_enter_it() {
    let fragment = |test: &str| {
        let main = format!("void main() {{ o = 0; if ({test}) o = 1; }}");
        glsl("frag", &format!("layout(location = 0) out int o; {GLOBALS} {main}"))
    };
    assert_eq!(dead_blocks(&fragment("n == 4"), &Facts::default()), 1);
    assert_eq!(dead_blocks(&fragment("gl_FragCoord.x > 1.0"), &Facts::default()), 0);

    let (module, mut livesafe) = (compute("if (n == 4) v[t] = 1;"), Facts::default());
    let mut irrelevant = livesafe.clone();
    livesafe.add_livesafe(module.functions().next().unwrap());
    irrelevant.add_irrelevant(module.insts().find(|inst| inst.op() == spirv::Op::Load).unwrap());
    assert_eq!([livesafe, irrelevant].map(|known| dead_blocks(&module, &known)), [0, 0]);
}
