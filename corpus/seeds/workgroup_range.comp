// Finds the range of a workgroup's values by taking turns, then gives each its distance from both ends.
// build: spirv1.5 ssa
#version 450

layout(local_size_x = 3) in;
layout(binding = 0) uniform Known {
    ivec2 i; // 0, 1
    uvec3 u; // 0, 1, 3
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { int values[3]; };
layout(binding = 2) buffer Output { uvec2 distances[3]; uint records; };

shared ivec2 range;
shared uint widened;

void main() {
    uint id = gl_LocalInvocationIndex;
    int value = values[id];
    if (id == 0u) {
        range = ivec2(value);
        widened = known.u.x;
    }
    barrier();
    for (uint turn = 1u; turn < known.u.z; turn++) {
        if (turn == id) {
            ivec2 wider = ivec2(min(range.x, value), max(range.y, value));
            if (wider != range) {
                range = wider;
                widened += 1u;
            }
        }
        barrier();
    }
    distances[id] = uvec2(uint(value) - uint(range.x), uint(range.y) - uint(value));
    if (id == 1u) {
        records = widened;
    }
}
