// Counts Mandelbrot iterations for three points, in fixed point.
// build: spirv1.6 ssa
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 8, 1024
    uvec2 u; // 0, 1
    vec2 f;  // 0.0, 1.0
} known;
layout(location = 0) flat in ivec2 origin;
layout(location = 1) flat in ivec2 stride;
layout(location = 0) out ivec4 counts;

int escape(ivec2 c) {
    ivec2 z = ivec2(0);
    int n = 0;
    for (; n < known.i.z; n++) {
        ivec2 square = (z * z) >> 8;
        if (square.x + square.y > 1024) {
            break;
        }
        z = ivec2(square.x - square.y, (z.x * z.y) >> 7) + c;
    }
    return n;
}

void main() {
    ivec2 c = origin + ivec2(gl_FragCoord.xy + 1.0);
    counts = ivec4(escape(c), escape(c + stride), escape(c - stride * 2), c.x ^ c.y);
}
