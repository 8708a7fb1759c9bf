// Resolves the covered samples of a multisampled image, and writes the nearest depth and a new mask.
// build: spirv1.3 ssa
#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 4
    uvec4 u; // 0, 1, 2, 4
    vec4 f;  // 0.0, 1.0, 0.5, 0.25
} known;
layout(set = 1, binding = 0) uniform texture2DMS scene;
layout(location = 0) out vec4 colour;
layout(location = 1) out int picked;

void main() {
    ivec2 pixel = min(ivec2(gl_FragCoord.xy), textureSize(scene) - 1);
    vec4 sum = vec4(0.0);
    float nearest = 1.0;
    for (int i = 0; i < textureSamples(scene); i++) {
        if (i != gl_SampleID) {
            vec4 texel = texelFetch(scene, pixel, i);
            sum += texel;
            nearest = min(nearest, texel.a);
        }
    }
    colour = sum * known.f.w;
    picked = gl_PrimitiveID * 4 + gl_SampleID;
    gl_FragDepth = nearest;
}
