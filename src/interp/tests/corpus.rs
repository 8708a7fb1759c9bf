//! Whole shaders whose results are known.

use super::*;
use std::{collections::BTreeMap, error::Error};

#[test]
fn conformance_variants_give_the_recorded_results() {
    let results = fs::read_to_string(testing::path("tests/data/conformance/results.json")).unwrap();
    let results: BTreeMap<String, Vec<Option<u32>>> = serde_json::from_str(&results).unwrap();
    let (inputs, mut count, mut wrong) = (conformance_inputs(), 0, Vec::new());
    for (name, module) in conformance() {
        let shader = name.rsplit('.').next().unwrap().trim_end_matches("_ssa");
        if !results.contains_key(shader) {
            continue;
        }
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

/// naga's SPIR-V for a module, directly or by way of WGSL.
fn through_naga(module: &Module, by_wgsl: bool) -> Result<Module, Box<dyn Error>> {
    use naga::{back, front, valid};
    let validate = |module: &naga::Module| {
        valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all())
            .validate(module)
            .map_err(Box::new)
    };
    let options = front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
    let mut parsed = front::spv::parse_u8_slice(&module.to_bytes(), &options)?;
    if by_wgsl {
        let flags = back::wgsl::WriterFlags::empty();
        let text = back::wgsl::write_string(&parsed, &validate(&parsed)?, flags)?;
        parsed = front::wgsl::parse_str(&text)?;
    }
    let info = validate(&parsed)?;
    let (parsed, info) =
        back::pipeline_constants::process_overrides(&parsed, &info, None, &Default::default())?;
    let mut options = back::spv::Options::default();
    options.flags.remove(back::spv::WriterFlags::ADJUST_COORDINATE_SPACE);
    options.lang_version = module.version().numbers();
    let words = back::spv::write_vec(&parsed, &info, &options, None)?;
    Ok(Module::from_words(&words).unwrap())
}

#[test]
fn seeds_are_defined_and_naga_keeps_their_results() {
    let mut by_wgsl = 0;
    for Seed { name, module, facts, inputs } in seeds() {
        let expected = run_with_facts(&module, &Analyses::default(), &inputs, &facts);
        let expected = expected.unwrap_or_else(|stop| panic!("{name}: {stop}"));
        assert_eq!(expected.undefined(), None, "{name}");
        assert!(!expected.is_unsure(), "{name} branches on an inexact value");
        let has_output = !expected.stages[0].regions.is_empty();
        if name.starts_with("empty") && !has_output {
            continue;
        }
        assert!(has_output, "{name} has no output");
        let compiled = [through_naga(&module, false), through_naga(&module, true)];
        assert!(compiled[0].is_ok(), "{name}");
        by_wgsl += usize::from(compiled[1].is_ok());
        for compiled in compiled.iter().flatten() {
            let actual = run(compiled, &inputs).unwrap_or_else(|stop| panic!("{name}: {stop}"));
            assert_eq!(compare(&expected, &actual), Comparison::Equal, "{name}");
        }
    }
    assert!(by_wgsl >= 30, "only {by_wgsl} went through WGSL");
}

#[test]
fn vertex_and_fragment_variants_keep_their_shaders_results() {
    let mut originals = BTreeMap::new();
    let staged =
        conformance().filter(|(name, _)| name.contains("stencil") || name.contains("bare"));
    let compared = staged.map(|(name, module)| {
        let shader = name.rsplit('.').next().unwrap().to_owned();
        // The shaders come before their variants.
        let (inputs, expected) = originals.entry(shader).or_insert_with(|| {
            let inputs = conformance_inputs().complete(&module, &Facts::default()).unwrap();
            let outputs = run(&module, &inputs).unwrap();
            (inputs, outputs)
        });
        let actual = run(&module, inputs).unwrap_or_else(|reason| panic!("{name}: {reason}"));
        assert_eq!(compare(expected, &actual), Comparison::Equal, "{name}");
    });
    assert!(compared.count() > 50);
}

#[test]
fn naga_keeps_the_results_of_what_the_seeds_lack() {
    let compute = "layout(local_size_x = 2) in;
        layout(binding = 0) buffer B { vec4 f[8]; ivec4 i[4]; uint count; uint rest[]; };
        layout(binding = 1) uniform U { mat3 m; uvec4 u; };
        layout(binding = 2) uniform texture2DArray layers;
        layout(binding = 3) uniform texture2D depths;
        layout(binding = 4) uniform sampler plain;
        layout(binding = 5) uniform samplerShadow comparing;
        layout(binding = 6, rgba32f) uniform image2D canvas;
        shared uint seen[2];
        void main() {
            uint t = gl_LocalInvocationID.x;
            seen[t] = u[t] / u.z + u.w % (t + 2);
            barrier();
            rest[t] = seen[1 - t] + rest.length() + packHalf2x16(m[t].xy) + packUnorm4x8(f[7]);
            if (t == 1) return;
            f[0] = vec4(unpackHalf2x16(0x3c004400 + u.x), unpackSnorm2x16(u.y));
            f[1] = vec4(m * m[1], dot(m[0], m[2]));
            f[2] = textureLod(sampler2DArray(layers, plain), vec3(m[0].xy, 2), 1);
            f[3] = texelFetch(sampler2DArray(layers, plain), ivec3(u.xyz), 1);
            f[4] = vec4(textureLod(sampler2DShadow(depths, comparing), m[1], 0));
            f[5] = imageLoad(canvas, ivec2(u.xy));
            imageStore(canvas, ivec2(9, 8), f[6]);
            i[0] = ivec4(textureSize(sampler2DShadow(depths, comparing), 1), findMSB(i[3].xy));
            i[1] = ivec4(bitfieldExtract(i[2].x, 1, 2), bitCount(i[3].z), i[2].z / i[2].w, f[6].x * 4);
        }";
    let module = glsl("comp", compute);
    let inputs = Inputs::default().complete(&module, &Facts::default()).unwrap();
    let expected = run(&module, &inputs).unwrap();
    assert_eq!(expected.undefined(), None);
    for by_wgsl in [false, true] {
        let actual = run(&through_naga(&module, by_wgsl).unwrap(), &inputs).unwrap();
        assert_eq!(compare(&expected, &actual), Comparison::Equal);
    }
}

#[test]
fn ordinary_modules_run_on_made_up_inputs_or_say_what_they_lack() {
    let mut lacking = Vec::new();
    for file in testing::files("tests/data/ordinary", "spv") {
        let module = testing::read_module(&file);
        let inputs = Inputs::default().complete(&module, &Facts::default()).unwrap();
        match run(&module, &inputs) {
            Ok(outputs) => assert_eq!(outputs.undefined(), None, "{file:?}"),
            Err(NoVerdict::Unsupported(_)) => lacking.push(name(&file)),
            Err(other) => panic!("{file:?}: {other}"),
        }
    }
    assert_eq!(lacking, ["float8"]);
}

#[test]
fn damaged_modules_never_panic() {
    use rand_pcg::rand_core::{Rng, SeedableRng};
    let (mut rng, mut ran) = (rand_pcg::Pcg32::seed_from_u64(1), 0);
    for seed in seeds() {
        for _ in 0..10 {
            let mut words = seed.module.to_words();
            let (bound, len) = (words[3], words.len() as u32);
            let at = (5 + rng.next_u32() % (len - 5)) as usize;
            words[at] = match words[at] >> 16 {
                0 => rng.next_u32() % bound,
                count => count << 16 | (rng.next_u32() % 256),
            };
            let Ok(module) = Module::from_words(&words) else { continue };
            let made_up = Inputs::default().complete(&module, &Facts::default());
            ran += usize::from(made_up.is_ok() && run(&module, &seed.inputs).is_ok());
        }
    }
    assert!(ran > 30, "only {ran} ran");
}
