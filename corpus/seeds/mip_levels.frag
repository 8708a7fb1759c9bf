// Picks the brightest of a biased sample and three explicit levels, and reads a layer of an array texture.
// build: spirv1.5 ssa
#version 450

layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 3
    uvec2 u; // 0, 1
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
layout(set = 1, binding = 0) uniform texture2D scene;
layout(set = 1, binding = 1) uniform texture2DArray palettes;
layout(set = 1, binding = 2) uniform sampler filtering;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 brightest;
layout(location = 1) out vec4 graded;

void main() {
    vec4 best = texture(sampler2D(scene, filtering), uv, known.f.y);
    vec2 at = uv;
    for (int level = 0; level < known.i.z; level++) {
        best = max(best, textureLod(sampler2D(scene, filtering), at, float(level)));
        if ((level & 1) == 0) {
            at = at.yx * 0.5;
        } else {
            at = 1.0 - at;
        }
    }
    brightest = best;
    graded = textureLod(sampler2DArray(palettes, filtering), vec3(at, 1.0), 0.0) * 2.0;
}
