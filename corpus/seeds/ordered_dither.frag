// Dithers each channel to four levels with a constant Bayer table.
// build: spirv1.1 memory
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 3, 4
    uvec4 u; // 0, 1, 3, 85
    vec3 f;  // 0.0, 1.0, 255.0
} known;
layout(location = 0) in vec4 shade;
layout(location = 0) out uvec4 levels;

const uint BAYER[4] = uint[](10u, 53u, 74u, 31u);

uint dither(uint value, ivec2 pixel) {
    uint level = value / 85u;
    if (value % known.u.w > BAYER[(pixel.y & 1) * 2 + (pixel.x & 1)]) {
        level++;
    }
    return min(level, 3u);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    uvec4 bytes = uvec4(clamp(shade, 0.0, 1.0) * 255.0);
    uvec4 result = uvec4(0u);
    for (int channel = 0; channel < known.i.w; channel++) {
        result[channel] = dither(bytes[channel], pixel + ivec2(channel, channel >> 1));
    }
    levels = result;
}
