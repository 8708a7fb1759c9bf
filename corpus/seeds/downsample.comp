// Averages 2x2 texels of a storage image into a layer of another, and counts the bright ones in a volume.
// build: spirv1.3 ssa
#version 450

layout(local_size_x = 2) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 4
    uvec4 u; // 0, 1, 2, 4
    vec4 f;  // 0.0, 1.0, 0.5, 0.25
} known;
layout(binding = 1) buffer Output { uint bright_texels[2]; };
layout(set = 1, binding = 0, rgba32f) readonly uniform image2D source;
layout(set = 1, binding = 1, rgba32f) writeonly uniform image2DArray halves;
layout(set = 1, binding = 2, r32ui) uniform uimage3D counts;
layout(set = 1, binding = 3, r32i) writeonly uniform iimage1D balance;

void main() {
    int x = int(gl_GlobalInvocationID.x);
    ivec2 last = imageSize(source) - 1;
    vec4 sum = vec4(0.0);
    uint bright = 0u;
    for (int i = 0; i < known.i.w; i++) {
        vec4 texel = imageLoad(source, min(ivec2(2 * x + (i & 1), 14 + (i >> 1)), last));
        sum += texel;
        if (texel.g > 0.5) {
            bright++;
        }
    }
    imageStore(halves, ivec3(x, 7, 1), sum * 0.25);
    bright_texels[x] = bright;
    memoryBarrierImage();
    ivec3 cell = ivec3(x, 1, 2);
    imageStore(counts, cell, imageLoad(counts, cell) + bright);
    imageStore(balance, x, ivec4(int(bright) - 2));
}
