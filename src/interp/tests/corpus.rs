//! Whole shaders whose results are known.

use super::*;
use std::collections::BTreeMap;

#[test]
fn conformance_variants_give_the_recorded_results() {
    let results = fs::read_to_string(testing::path("tests/data/conformance/results.json")).unwrap();
    let results: BTreeMap<String, Vec<Option<u32>>> = serde_json::from_str(&results).unwrap();
    let (inputs, mut count, mut wrong) = (conformance_inputs(), 0, Vec::new());
    for (name, module) in conformance_compute() {
        let shader = name.rsplit('.').next().unwrap().trim_end_matches("_ssa");
        match run(&module, &inputs) {
            Ok(outputs) if buffer(&outputs, 1) == results[shader] => count += 1,
            Ok(outputs) => wrong.push(format!("{name}: {}", outputs.to_json())),
            Err(reason) => wrong.push(format!("{name}: {reason}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(count > 200, "only {count} ran");
}

#[test]
fn naga_bugs_give_the_values_in_their_headers() {
    for file in testing::files("tests/data/naga-bugs", "spv") {
        let text = fs::read_to_string(file.with_extension("spvasm")).unwrap();
        let claim = text.split_once("v[32] ").unwrap().1.split_once(" be ").unwrap().1;
        let expected: i32 = claim.split(['.', ',']).next().unwrap().parse().unwrap();
        let outputs = run(&testing::read_module(&file), &conformance_inputs()).unwrap();
        assert_eq!(buffer(&outputs, 1)[32], Some(expected as u32), "{file:?}");
    }
}

/// naga's SPIR-V for a module, directly or by way of WGSL, if it can make it.
pub fn through_naga(module: &Module, by_wgsl: bool) -> Option<Module> {
    use naga::{back, front, valid};
    let validate = |module: &naga::Module| {
        valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all())
            .validate(module)
            .ok()
    };
    let options = front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
    let mut parsed = front::spv::parse_u8_slice(&module.to_bytes(), &options).ok()?;
    if by_wgsl {
        let flags = back::wgsl::WriterFlags::empty();
        let text = back::wgsl::write_string(&parsed, &validate(&parsed)?, flags).ok()?;
        parsed = front::wgsl::parse_str(&text).ok()?;
    }
    let info = validate(&parsed)?;
    let (parsed, info) =
        back::pipeline_constants::process_overrides(&parsed, &info, None, &Default::default())
            .ok()?;
    let mut options = back::spv::Options::default();
    options.flags.remove(back::spv::WriterFlags::ADJUST_COORDINATE_SPACE);
    options.lang_version = module.version().numbers();
    let words = back::spv::write_vec(&parsed, &info, &options, None).ok()?;
    Some(Module::from_bytes(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes))).unwrap())
}

#[test]
fn seeds_are_defined_and_naga_keeps_their_results() {
    let mut by_wgsl = 0;
    for Seed { name, module, facts, inputs } in seeds() {
        let expected = run_with_facts(&module, &Analyses::default(), &inputs, &facts);
        let expected = expected.unwrap_or_else(|stop| panic!("{name}: {stop}"));
        assert_eq!(expected.undefined(), None, "{name}");
        assert!(!expected.stages[0].is_unsure, "{name} branches on an inexact value");
        assert!(!expected.stages[0].regions.is_empty(), "{name} has no output");
        let compiled = [through_naga(&module, false), through_naga(&module, true)];
        assert!(compiled[0].is_some(), "{name}");
        by_wgsl += usize::from(compiled[1].is_some());
        for compiled in compiled.iter().flatten() {
            let actual = run(compiled, &inputs).unwrap_or_else(|stop| panic!("{name}: {stop}"));
            assert_eq!(compare(&expected, &actual), Comparison::Equal, "{name}");
        }
    }
    assert!(by_wgsl >= 30, "only {by_wgsl} went through WGSL");
}
