// Mixes audio samples with half-precision gains, and finds their least and their sum.
// build: spirv1.3 ssa
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 4
    uvec4 u; // 0, 1, 2, 4
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
layout(binding = 1) readonly buffer Input { int samples[4]; f16vec2 gains[2]; };
layout(binding = 2) buffer Output { f16vec2 mixed; int quietest; float level; int total; };

void main() {
    f16vec2 sum = f16vec2(0.0hf);
    int lowest = samples[0];
    int64_t wide = 0l;
    for (int i = 0; i < known.i.w; i++) {
        int value = samples[i];
        if (value < lowest) {
            lowest = value;
        }
        wide += int64_t(value);
        sum += gains[i & 1] * float16_t(value >> 12);
    }
    mixed = sum * float16_t(known.f.z);
    quietest = lowest;
    level = float(sum.x) + float(sum.y);
    total = int(wide);
}
