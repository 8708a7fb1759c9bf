// Walks two Bresenham lines from the pixel, and hashes the cells on them.
// build: spirv1.2 ssa
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, -1, 2
    uvec3 u; // 0, 1, 31
    vec2 f;  // 0.0, 1.0
} known;
layout(location = 0) flat in ivec4 targets;
layout(location = 1) flat in uint salt;
layout(location = 0) out uvec4 result;

uint walk(ivec2 start, ivec2 target, inout uint hash) {
    ivec2 at = start;
    ivec2 span = abs(target - at);
    ivec2 direction = ivec2(at.x < target.x ? 1 : -1, at.y < target.y ? 1 : -1);
    int error = span.x - span.y;
    uint cells = 0u;
    while (true) {
        hash = hash * known.u.z + uint(at.x ^ (at.y << 8));
        cells++;
        if (at == target) {
            break;
        }
        int doubled = error * known.i.w;
        if (doubled > -span.y) {
            error -= span.y;
            at.x += direction.x;
        }
        if (doubled < span.x) {
            error += span.x;
            at.y += direction.y;
        }
    }
    return cells;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    uint hash = salt;
    uint first = walk(pixel, targets.xy, hash);
    uint halfway = hash;
    uint second = walk(pixel, targets.zw, hash);
    result = uvec4(first, second, halfway, hash);
}
