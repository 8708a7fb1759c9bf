// Lays a decal over a projected image, with offsets, gradients and gathers.
// build: spirv1.0 memory
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
layout(set = 1, binding = 0) uniform texture2D slide;
layout(set = 1, binding = 1) uniform texture2D decal;
layout(set = 1, binding = 2) uniform sampler filtering;
layout(location = 0) in vec3 projected;
layout(location = 0) out vec4 colour;
layout(location = 1) out vec4 alphas;

vec4 sharpened(texture2D image, sampler how, vec2 at) {
    vec4 centre = textureGrad(sampler2D(image, how), at, vec2(0.0625, 0.0), vec2(0.0, 0.0625));
    return centre * 2.0 - textureOffset(sampler2D(image, how), at, ivec2(1, 0), 0.25);
}

void main() {
    vec2 at = projected.xy * known.f.z;
    vec4 sum = sharpened(slide, filtering, at);
    sum += textureLodOffset(sampler2D(decal, filtering), at, 1.0, ivec2(-1, 2));
    sum += textureLod(sampler2D(decal, filtering), at.yx, 0.0);
    alphas = textureGather(sampler2D(slide, filtering), at, 3) - textureGatherOffset(sampler2D(slide, filtering), at, ivec2(2, 1)) + sum;
    colour = textureProj(sampler2D(slide, filtering), projected);
    if (at.x < 0.5) {
        colour += textureProjLod(sampler2D(slide, filtering), projected.yxz, 2.0);
    }
}
