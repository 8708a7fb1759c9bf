// Scans four values in a workgroup array, with barriers between the rounds.
// build: spirv1.3 memory
#version 450

layout(local_size_x = 4) in;
layout(binding = 0) uniform Known {
    ivec2 i; // 0, 1
    uvec4 u; // 0, 1, 2, 4
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) buffer Data { uint values[4]; };

shared uint partial[4];

void main() {
    uint id = gl_LocalInvocationID.x;
    partial[id] = values[id];
    barrier();
    for (uint stride = 1u; stride < known.u.w; stride *= 2u) {
        uint before = 0u;
        if (id >= stride) {
            before = partial[id - stride];
        }
        barrier();
        partial[id] += before;
        barrier();
    }
    values[id] = partial[id];
}
