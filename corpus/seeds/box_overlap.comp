// Intersects boxes with a query box, and classes each as apart, inside or crossing.
// build: spirv1.1 memory
#version 450

layout(local_size_x = 3) in;
layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 2
    uvec4 u; // 0, 1, 2, 3
    vec2 f;  // 0.0, 1.0
} known;

struct Box { ivec3 low; ivec3 high; };

layout(binding = 1) readonly buffer Input { Box query; Box boxes[3]; };
layout(binding = 2) buffer Output { ivec4 results[3]; };

bool is_empty(Box box) {
    return any(greaterThan(box.low, box.high));
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    Box box = boxes[id];
    bvec3 cut_low = lessThan(box.low, query.low);
    bvec3 cut_high = greaterThan(box.high, query.high);
    Box common_part = Box(mix(box.low, query.low, cut_low), mix(box.high, query.high, cut_high));
    if (is_empty(common_part)) {
        results[id] = ivec4(ivec3(cut_low), known.i.x);
        return;
    }
    bool inside = all(not(cut_low)) && !any(cut_high);
    results[id] = ivec4(common_part.high - common_part.low, inside ? 1 : 2);
}
