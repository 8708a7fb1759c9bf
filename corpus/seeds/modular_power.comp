// Raises words to a power modulo another, with 64-bit products.
// build: spirv1.3 ssa
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(local_size_x = 3) in;
layout(binding = 0) uniform Known {
    ivec2 i; // 0, 1
    uvec3 u; // 0, 1, 32
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { uvec4 problems[3]; };
layout(binding = 2) buffer Output { uvec2 answers[3]; };

uint multiply(uint a, uint b, uint modulus) {
    return uint(uint64_t(a) * uint64_t(b) % uint64_t(modulus));
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint base = problems[id].x;
    uint modulus = problems[id].z;
    uint power = known.u.y;
    for (uint exponent = problems[id].y; exponent != 0u; exponent >>= 1u) {
        if ((exponent & 1u) == 1u) {
            power = multiply(power, base, modulus);
        }
        base = multiply(base, base, modulus);
    }
    uint64_t square = uint64_t(power) * uint64_t(power);
    answers[id] = uvec2(power, uint(square >> 32ul));
}
