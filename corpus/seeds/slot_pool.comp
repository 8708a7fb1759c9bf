// Claims the first free slot of a pool for each request, with atomics in nested structs and arrays.
// build: spirv1.3 ssa
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
struct Slot { uint owner; uint stamp; };
struct Pool { uint free_mask; int deepest; Slot slots[3]; };
layout(binding = 1) readonly buffer Input { uint stamps[4]; };
layout(binding = 2) buffer State { Pool pools[2]; uint oldest; };
layout(binding = 3) buffer Output { uint evicted[4]; };

uint claim(uint pool, uint request) {
    for (uint slot = 0u; slot < known.u.w; slot++) {
        if (atomicCompSwap(pools[pool].slots[slot].owner, 0u, request + 1u) == 0u) {
            atomicAnd(pools[pool].free_mask, ~(1u << slot));
            atomicMax(pools[pool].deepest, int(slot));
            return atomicExchange(pools[pool].slots[slot].stamp, stamps[request]);
        }
    }
    return 0u;
}

void main() {
    uint pool = gl_GlobalInvocationID.x;
    for (uint request = pool; request < 4u; request += gl_NumWorkGroups.x) {
        evicted[request] = claim(pool, request);
        memoryBarrierBuffer();
        atomicMin(oldest, stamps[request]);
    }
}
