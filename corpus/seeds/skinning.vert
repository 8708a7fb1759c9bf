// Blends a position through weighted bone matrices, then projects it with a row-major one.
// build: spirv1.0 memory
#version 450

layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 4
    uvec3 u; // 0, 1, 3
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) uniform Skeleton {
    layout(row_major) mat4 projection;
    layout(column_major) mat4x3 bones[3];
};
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in vec4 weights;
layout(location = 0) out vec3 world;

void main() {
    vec3 sum = vec3(0.0);
    for (int i = 0; i < known.i.z; i++) {
        if (weights[i] == known.f.x) {
            continue;
        }
        sum += (bones[joints[i] % 3u] * vec4(position, 1.0)) * weights[i];
    }
    world = sum;
    gl_Position = projection * vec4(sum, known.f.y);
}
