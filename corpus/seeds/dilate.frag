// Takes the largest and smallest texel under a masked 3 by 3 window, by fetching.
// build: spirv1.3 ssa
#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, -1, 2
    uvec2 u; // 0, 1
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) uniform texture2D image;
layout(location = 0) flat in uint window;
layout(location = 0) out vec4 largest;
layout(location = 1) out vec4 smallest;

void main() {
    ivec2 centre = ivec2(gl_FragCoord.xy) + known.i.y;
    vec4 high = texelFetch(image, centre, 0);
    vec4 low = high;
    uint bit = 1u;
    for (int y = -1; y <= 1; y++) {
        for (int x = known.i.z; x <= 1; x++, bit <<= 1u) {
            if ((window & bit) == 0u) {
                continue;
            }
            vec4 texel = texelFetch(image, clamp(centre + ivec2(x, y), 0, 2), 0);
            high = max(high, texel);
            low = min(low, texel);
        }
    }
    largest = high;
    smallest = low;
}
