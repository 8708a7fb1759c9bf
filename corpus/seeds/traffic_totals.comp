// Totals the bytes and the cost of packets on each link, with 64-bit and float atomics.
// build: spirv1.4 ssa
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require

layout(local_size_x = 2) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 1500, 3
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
struct Link { uint64_t bytes; uint64_t largest; float cost; uint packets; };
layout(binding = 1) readonly buffer Input { uint sizes[6]; };
layout(binding = 2) buffer Output { Link links[2]; };

void main() {
    uint link = gl_GlobalInvocationID.x;
    for (uint i = 0u; i < known.u.w; i++) {
        uint size = sizes[link * 3u + i];
        if (size == 0u) {
            continue;
        }
        atomicAdd(links[link].bytes, uint64_t(size));
        atomicMax(links[link].largest, uint64_t(size) * 8ul);
        atomicAdd(links[link].cost, size > 1500u ? 2.0 : 0.5);
        links[link].packets++;
    }
}
