// Filters the shadows of a spot light, a cascade and a lamp, with depth comparisons.
// build: spirv1.3 ssa
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 0.25
} known;
layout(set = 1, binding = 0) uniform texture2D spot;
layout(set = 1, binding = 1) uniform texture2DArray cascades;
layout(set = 1, binding = 2) uniform textureCube lamp;
layout(set = 1, binding = 3) uniform samplerShadow nearer;
layout(location = 0) in vec4 in_light;
layout(location = 1) in vec3 to_lamp;
layout(location = 0) out vec4 lit;
layout(location = 1) out vec4 corners;

void main() {
    vec3 at = in_light.xyz * 0.5;
    lit.x = textureProj(sampler2DShadow(spot, nearer), in_light) + textureProjLod(sampler2DShadow(spot, nearer), in_light.yxzw, 0.0);
    lit.y = texture(samplerCubeShadow(lamp, nearer), vec4(to_lamp, at.z));
    float sum = textureLodOffset(sampler2DShadow(spot, nearer), at, 0.0, ivec2(1, -1));
    for (int layer = 0; layer < known.i.w; layer++) {
        sum += texture(sampler2DArrayShadow(cascades, nearer), vec4(at.xy, float(layer), at.z));
    }
    lit.z = sum * 0.25;
    lit.w = textureOffset(sampler2DShadow(spot, nearer), at, ivec2(-2, 0));
    if (sum > known.f.x) {
        corners = textureGather(sampler2DShadow(spot, nearer), at.xy, at.z);
    } else {
        corners = vec4(0.0);
    }
}
