//! The interpreter against a real driver. `scripts/tools` selects lavapipe.

mod edge_shader;
mod edges;

use super::*;
use crate::{
    facts::Facts,
    interp::{self, Comparison, Leeway, Setting, tests::*},
    testing,
};

fn device() -> Device {
    Device::open(None).unwrap_or_else(|error| panic!("{error}; run the tests with scripts/test"))
}

fn on_any_device(module: &Module, inputs: &Inputs) -> Result<Outputs, NoVerdict> {
    Program::new(module, inputs)?.run(Setting { leeway: Leeway::Any, ..Setting::on(inputs) })
}

/// Runs a module on both, and gives the interpreter's outputs if the two agree on every word.
#[track_caller]
fn agree(device: &Device, name: &str, module: &Module, inputs: &Inputs) -> Outputs {
    let expected = interp::run(module, inputs).unwrap_or_else(|e| panic!("{name}: {e}"));
    assert_eq!(expected.undefined(), None, "{name}");
    let actual = device.run(module, inputs).unwrap_or_else(|e| panic!("{name}: {e}"));
    // The interpreter's own choices are those of lavapipe, wherever these tests depend on one.
    assert_eq!(compare(&expected, &actual), Comparison::Equal, "{name}");
    expected
}

#[track_caller]
fn agree_on_glsl(stage: &str, source: &str, inputs: &str) -> Outputs {
    let module = glsl(stage, source);
    let inputs = Inputs::from_json(inputs).unwrap().complete(&module, &Facts::default()).unwrap();
    agree(&device(), source, &module, &inputs)
}

#[test]
fn every_seed_agrees() {
    const REFUSED: [&str; 4] = ["orbits", "point_sprite", "resolve_depth", "traffic_totals"];
    let (device, mut count) = (device(), 0);
    assert!(!device.name().is_empty());
    for seed in seeds() {
        if REFUSED.contains(&seed.name.as_str()) {
            let refusal = device.run(&seed.module, &seed.inputs);
            assert!(matches!(refusal, Err(VulkanError::Unsupported(_))), "{}", seed.name);
            continue;
        }
        agree(&device, &seed.name, &seed.module, &seed.inputs);
        count += 1;
    }
    assert!(count >= 45, "only {count} were compared");
}

/// Compares every `step`th module of the conformance data.
fn compare_conformance(step: usize) -> usize {
    let device = device();
    let sample = conformance().step_by(step);
    let compared = sample.map(|(name, module)| {
        let inputs = conformance_inputs().complete(&module, &Facts::default()).unwrap();
        agree(&device, &name, &module, &inputs)
    });
    compared.count()
}

#[test]
fn a_sample_of_the_conformance_variants_agrees() {
    assert!(compare_conformance(11) >= 25);
}

#[test]
#[ignore = "compiles 300 shaders"]
fn all_conformance_variants_agree() {
    let count = compare_conformance(1);
    println!("{count} agree");
    assert!(count >= 300);
}

#[test]
fn layouts_constants_and_groups_agree() {
    let source = "layout(local_size_x_id = 0, local_size_y = 2) in;
        layout(constant_id = 1) const bool FLIP = false;
        layout(constant_id = 2) const int64_t WIDE = 1;
        struct Item { int8_t a; float16_t h; i16vec3 b; dvec2 d; };
        layout(push_constant) uniform P { layout(row_major) mat2x3 m; mat3x2 n; };
        layout(set = 2, binding = 5) uniform U { float padded[3]; layout(row_major) mat3 square; };
        layout(binding = 1) buffer B { vec3 sums[24]; int64_t wide; uint length; uint total; Item items[]; };
        void main() {
            uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
            uint i = id.x + size.x * (id.y + size.y * id.z);
            sums[i] = (m * n)[i % 3] * square + padded[gl_LocalInvocationIndex % 3] + m[i % 2];
            Item item = items[i + 24];
            items[i] = Item(int8_t(item.b.z), item.h, FLIP ? -item.b : item.b, item.d.yx);
            atomicAdd(total, gl_WorkGroupID.z + gl_LocalInvocationID.y);
            if (i == 0) { wide = WIDE; length = items.length(); }
        }";
    let inputs = r#"{"groups": [2, 1, 2], "spec_constants":
        [{"id": 0, "words": [3]}, {"id": 1, "words": [1]}, {"id": 2, "words": [5, 6]}]}"#;
    let outputs = agree_on_glsl("comp", source, inputs);
    assert_eq!(buffer(&outputs, 1)[96..99], [Some(5), Some(6), Some(256)]);
}

#[test]
fn stage_inputs_of_every_shape_agree() {
    let source = "struct S { vec2 a; float b[2]; };
        layout(location = 0) in mat2x3 m;
        layout(location = 2, component = 1) flat in ivec2 late;
        layout(location = 3) flat in dvec3 wide;
        layout(location = 5) in S s;
        layout(location = 8) in Block { float x; layout(location = 11) vec2 y; } block;
        layout(location = 0) out vec4 colour;
        layout(location = 2) out ivec2 pair[2];
        void main() {
            colour = vec4(m[1] + vec3(wide), s.b[1] + block.y.y) + gl_FragCoord;
            pair = ivec2[](late, ivec2(gl_FrontFacing, s.a.y * 4 + block.x * 4));
        }";
    assert_eq!(agree_on_glsl("frag", source, "").stages[0].regions.len(), 3);
}

#[test]
fn the_built_ins_that_are_fed_agree() {
    let source = "layout(location = 0) out vec4 colour;
        layout(location = 1) out ivec4 numbers;
        void main() {
            colour = gl_FragCoord + gl_SamplePosition.xyxy;
            numbers = ivec4(gl_FrontFacing, gl_HelperInvocation, gl_SampleID, gl_SampleMaskIn[0]);
        }";
    assert_eq!(agree_on_glsl("frag", source, "").stages[0].regions.len(), 2);
}

/// Runs GLSL on both, as `check --vulkan` does, and gives how much of it was compared.
#[track_caller]
fn within_leeway(stage: &str, source: &str, inputs: &str) -> interp::Tally {
    let module = glsl(stage, source);
    let inputs = Inputs::from_json(inputs).unwrap().complete(&module, &Facts::default()).unwrap();
    let (expected, actual) = (on_any_device(&module, &inputs), device().run(&module, &inputs));
    let (comparison, tally) = interp::compare(&expected.unwrap(), &actual.unwrap());
    assert!(!matches!(comparison, Comparison::Different(_)), "{comparison:?}");
    tally
}

#[test]
fn a_frame_with_slopes_agrees() {
    let source = "layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 slopes;
        layout(location = 1) out vec4 texel;
        void main() {
            float bent = uv.x * uv.y * gl_FragCoord.y;
            slopes = vec4(dFdxFine(bent), dFdyCoarse(bent), fwidth(bent), gl_FrontFacing);
            texel = texture(picture, uv);
            if (gl_FragCoord.x + gl_FragCoord.y == 10) discard;
        }";
    let bits = |floats: &[f32]| Vec::from_iter(floats.iter().map(|float| float.to_bits()));
    let inputs = serde_json::json!({
        "frame": [3, 2],
        "locations": [{"location": 0, "words": bits(&[0.31, 0.43])}],
        "slopes": [{"location": 0, "x": bits(&[0.1, 0.0]), "y": bits(&[0.0, 0.11])}],
        "builtins": [
            {"name": "FragCoord", "words": bits(&[5.5, 2.5, 0.25, 1.0])},
            {"name": "FrontFacing", "words": [0]},
        ],
    });
    // Two of the six fragments are discarded.
    assert_eq!(within_leeway("frag", source, &inputs.to_string()).compared, 2 + 4 * 8);
}

#[test]
fn a_device_is_not_held_to_coordinates_beyond_its_reach() {
    let source = "layout(binding = 0) uniform sampler2DArray picture;
        layout(push_constant) uniform P { float far; };
        layout(location = 0) out vec4 texels;
        void main() {
            texels.x = textureLod(picture, vec3(far, 0.3, 1), 0).x;
            texels.y = textureLod(picture, vec3(0.3, 0.3, far), 0).x;
            texels.z = textureLod(picture, vec3(0.3, 0.3, 1), far).x;
        }";
    for far in [20f32, 3e9, -1e30] {
        within_leeway("frag", source, &format!(r#"{{"push_constants": [{}]}}"#, far.to_bits()));
    }
}

#[test]
fn a_vertex_agrees() {
    let source = "layout(location = 0) in vec3 at;
        layout(location = 1) in mat2 turn;
        layout(location = 3) in uvec2 bones;
        layout(location = 0) out Block { vec2 a; flat ivec3 b; } block;
        layout(location = 4, component = 2) out float late;
        void main() {
            gl_Position = vec4(at * 1000, -1);
            gl_PointSize = 3;
            block.a = turn * at.xy;
            block.b = ivec3(gl_VertexIndex, gl_InstanceIndex, bones.y);
            late = sqrt(at.z);
        }";
    let inputs = r#"{"builtins": [{"name": "VertexIndex", "words": [7]}, {"name": "InstanceIndex", "words": [2]}]}"#;
    assert_eq!(within_leeway("vert", source, inputs).compared, 11);
}

#[test]
fn arrays_of_buffers_and_texel_buffers_agree() {
    let source = "layout(binding = 0) buffer B { uint x, y; } all[3];
        layout(binding = 1) uniform usamplerBuffer table;
        layout(binding = 2, r32ui) uniform uimageBuffer counts;
        void main() {
            all[2].y = all[all[0].x % 3].y + texelFetch(table, 5).z;
            imageStore(counts, 3, imageLoad(counts, 4) + 20);
        }";
    assert_eq!(agree_on_glsl("comp", source, "").tally().compared, 2);
}

#[test]
fn an_image_and_a_sampler_may_share_a_binding() {
    let source = "layout(binding = 0) buffer B { vec4 v; };
        layout(binding = 1) uniform texture2D picture;
        layout(binding = 1) uniform sampler nearest;
        void main() { v = textureLod(sampler2D(picture, nearest), vec2(0.3), 0); }";
    assert_eq!(agree_on_glsl("comp", source, "").tally().compared, 4);
}

#[test]
fn subgroups_of_the_devices_size_agree() {
    let source = "#extension GL_KHR_shader_subgroup_arithmetic : enable
        #extension GL_KHR_shader_subgroup_ballot : enable
        #extension GL_KHR_shader_subgroup_quad : enable
        #extension GL_KHR_shader_subgroup_shuffle : enable
        #extension GL_KHR_shader_subgroup_vote : enable
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer B { int v[16]; ivec4 r[16][4]; };
        void main() {
            uint t = gl_LocalInvocationIndex;
            int x = v[t] - 3;
            uvec4 odd = subgroupBallot((x & 1) == 1);
            r[t][0] = ivec4(subgroupAdd(x), subgroupExclusiveMin(x), subgroupInclusiveXor(x), subgroupMul(x * 0.5));
            r[t][1] = ivec4(subgroupShuffleXor(x, 1), subgroupBroadcastFirst(x), subgroupQuadSwapVertical(x), subgroupQuadBroadcast(x, 2));
            r[t][2] = ivec4(odd.x, subgroupBallotExclusiveBitCount(odd), gl_SubgroupGtMask.x, gl_SubgroupID);
            r[t][3] = ivec4(subgroupElect(), subgroupAny(x > 3), subgroupAllEqual(x), gl_NumSubgroups);
        }";
    let size = device().support.subgroups.subgroup_size;
    let inputs = format!(r#"{{"builtins": [{{"name": "SubgroupSize", "words": [{size}]}}]}}"#);
    assert_eq!(agree_on_glsl("comp", source, &inputs).tally().compared, 256);
    // No device is held to the interpreter's subgroups.
    assert_eq!(within_leeway("comp", source, "").compared, 0);
}

#[test]
fn a_discarded_fragment_agrees() {
    for exit in ["discard", "demote"] {
        let source = format!(
            "layout(binding = 0) buffer B {{ int before, after; }};
             layout(location = 0) out vec4 colour;
             void main() {{ before = 40; colour = vec4(1); if (after > 0) {exit}; after = 41; }}"
        );
        let inputs = r#"{"buffers": [{"set": 0, "binding": 0, "words": [1, 2]}]}"#;
        let outputs = agree_on_glsl("frag", &source, inputs);
        assert_eq!(outputs.stages[0].discarded, Some(true));
        assert_eq!(buffer(&outputs, 0), [Some(40), Some(2)]);
    }
}

#[test]
fn images_agree() {
    let sampled = "layout(binding = 1) uniform sampler2D flat_[2];
        layout(binding = 2) uniform isampler1DArray rows;
        layout(binding = 3) uniform sampler3D volume;
        layout(binding = 4) uniform samplerCubeArray cubes;
        layout(binding = 5, rg32ui) uniform uimage2DArray pairs;
        layout(binding = 6, r32i) uniform iimage2D counts;
        layout(binding = 0) buffer B { vec4 v[18]; };
        void main() {
            vec3 at = vec3(0.32, 0.56, 0.83);
            v[0] = textureLod(flat_[0], at.xy, 1.25);
            v[1] = textureLodOffset(flat_[1], at.zx, 0, ivec2(-2, 1));
            v[2] = textureGather(flat_[0], at.xy, 2);
            v[3] = textureGatherOffset(flat_[1], vec2(0.01, 1.2), ivec2(1, 0));
            v[4] = texelFetchOffset(flat_[0], ivec2(1, 2), 2, ivec2(1, -1));
            v[5] = textureProjLod(flat_[0], at, 0);
            v[6] = textureGrad(flat_[0], at.xy, vec2(0.25, 0), vec2(0, 0.125));
            v[7] = textureLod(rows, vec2(0.8, 2.2), 1) + texelFetch(rows, ivec2(5, 3), 0);
            v[8] = textureLod(volume, at, 1) + texelFetch(volume, ivec3(1, 2, 3), 2);
            v[9] = vec4(textureSize(cubes, 1), textureQueryLevels(volume));
            v[10] = vec4(textureSize(rows, 2), imageSize(counts));
            for (int i = 0; i < 6; i++) {
                v[11 + i] = textureLod(cubes, vec4(i % 2 == 0 ? at : at * vec3(-1, 1, -1), i / 2), 0);
                at = i % 2 == 0 ? at : at.zxy * vec3(1, -1, 1);
            }
            v[17] = imageLoad(pairs, ivec3(3, 4, 1));
            imageStore(pairs, ivec3(5, 6, 2), uvec4(70, 71, 72, 73));
            imageAtomicAdd(counts, ivec2(2, 9), 100);
        }";
    assert_eq!(agree_on_glsl("comp", sampled, "").stages[0].regions.len(), 3);
    let depths = "layout(binding = 1) uniform sampler2DShadow depth;
        layout(binding = 0) buffer B { vec4 v[9]; };
        void main() {
            for (int i = 0; i < 8; i++) v[i] = textureGather(depth, vec2(i * 0.125, 0.3), i * 0.125);
            for (int i = 0; i < 4; i++) v[8][i] = textureLod(depth, vec3(0.3, 0.55, 0.5), i);
        }";
    let results = buffer(&agree_on_glsl("comp", depths, ""), 0);
    assert!(results.contains(&Some(0)) && results.contains(&Some(1f32.to_bits())));
}

#[test]
fn what_cannot_run_is_refused_before_it_reaches_the_driver() {
    let device = device();
    let refusal = |module: &Module, inputs: &str| match device
        .run(module, &Inputs::from_json(inputs).unwrap())
    {
        Err(VulkanError::Unsupported(reason)) => reason,
        other => panic!("{other:?}"),
    };
    let cases = [
        (
            "geom",
            "layout(points) in; layout(points, max_vertices = 1) out; void main() {}",
            "",
            "not compute",
        ),
        (
            "comp",
            "layout(binding = 3) buffer B { int x; }; void main() { x = 1; }",
            "",
            "binding 3",
        ),
        ("comp", "void main() {}", r#"{"groups": [4000000000, 1, 1]}"#, "workgroups"),
        ("comp", "layout(local_size_x = 1024, local_size_y = 1024) in; void main() {}", "", "size"),
        ("frag", "void main() { vec2 at = gl_PointCoord; }", "", "PointCoord"),
        ("frag", "void main() { gl_SampleMask[0] = 1; }", "", "SampleMask"),
        (
            "frag",
            "layout(location = 0) out vec4 c; void main() { c = gl_FragCoord; }",
            r#"{"builtins": [{"name": "FragCoord", "words": [1, 2, 3, 4]}]}"#,
            "FragCoord",
        ),
    ];
    for (stage, source, inputs, expected) in cases {
        let reason = refusal(&glsl(stage, source), inputs);
        assert!(reason.contains(expected), "{reason}");
    }
    let float8 = testing::read_module(&testing::path("tests/data/ordinary/float8.spv"));
    assert!(refusal(&float8, "").contains("capability"));
}

#[test]
fn what_naga_writes_for_wgsl_agrees() {
    use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy::*};
    let source = "struct Pair { m: mat2x2f, a: array<vec4i, 2> }
        struct Data { f: array<vec4f, 4>, i: array<vec4i, 4>, pair: Pair, count: atomic<u32>, rest: array<u32> }
        @group(0) @binding(0) var<storage, read_write> d: Data;
        @group(0) @binding(1) var<uniform> u: Pair;
        @group(0) @binding(2) var picture: texture_2d_array<f32>;
        @group(0) @binding(3) var nearest: sampler;
        var<workgroup> shared_words: array<atomic<i32>, 3>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {
            atomicAdd(&shared_words[1], 5);
            workgroupBarrier();
            if t == 1 { return; }
            let n = u.a[1];
            var copy = u;
            for (var k = 0; k < n.x; k++) { copy.a[k % 2] += n / (n - 1) + n % 2; }
            d.pair = copy;
            let parts = modf(u.m[0] * 2.5);
            let scaled = frexp(u.m[1]);
            d.f[0] = vec4(parts.fract + parts.whole * 4, scaled.fract);
            d.f[1] = textureGather(1, picture, nearest, u.m[0] * 0.3, n.y);
            d.f[2] = textureLoad(picture, n.xy * 9, n.z, n.w);
            d.i[0] = vec4(scaled.exp, dot(n, n), dot4I8Packed(0xff807f01, u32(n.x) * 0x1020304));
            d.i[1] = unpack4xI8(pack4xI8Clamp(n * 60)) + vec4i(u.m[0].xyxy * 1e10);
            d.i[2] = vec4(atomicLoad(&shared_words[1]) + atomicLoad(&shared_words[2]), n[n.y + 2], extractBits(n.zw, 1, 40 + t));
            d.rest[n.x + 300] = arrayLength(&d.rest) + textureNumLayers(picture);
            d.rest[1] = atomicCompareExchangeWeak(&d.count, atomicLoad(&d.count), 9).old_value;
        }";
    let parsed = naga::front::wgsl::parse_str(source).unwrap();
    let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
    let (info, device) = (validator.validate(&parsed).unwrap(), device());
    for (policy, lang_version) in [(Restrict, (1, 1)), (ReadZeroSkipWrite, (1, 6))] {
        let bounds_check_policies = BoundsCheckPolicies {
            index: policy,
            buffer: policy,
            image_load: policy,
            binding_array: policy,
        };
        let options =
            naga::back::spv::Options { lang_version, bounds_check_policies, ..Default::default() };
        let module = Module::from_words(
            &naga::back::spv::write_vec(&parsed, &info, &options, None).unwrap(),
        )
        .unwrap();
        let inputs = Inputs::default().complete(&module, &Facts::default()).unwrap();
        agree(&device, &format!("{policy:?}"), &module, &inputs);
    }
}
