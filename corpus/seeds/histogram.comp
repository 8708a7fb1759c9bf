// Bins words by their top bits and keeps statistics, with atomics whose order does not matter.
// build: spirv1.0 ssa
#version 450

layout(local_size_x = 4) in;
layout(binding = 0) uniform Known {
    ivec2 i; // 0, 1
    uvec4 u; // 0, 1, 3, 30
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { uint samples[12]; };
layout(binding = 2) buffer Output { uint bins[4]; uint largest; uint parity; uint seen; int smallest; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    for (uint i = 0u; i < 3u; i++) {
        uint value = samples[id * known.u.z + i];
        if (value == 0u) {
            continue;
        }
        atomicAdd(bins[value >> 30u], 1u);
        atomicMax(largest, value);
        atomicXor(parity, value);
        atomicOr(seen, known.u.y << (value & 31u));
        atomicMin(smallest, int(value));
    }
}
