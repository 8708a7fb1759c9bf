// Packs vertex attributes in each format and unpacks others, as specialisation constants choose.
// build: spirv1.3 ssa
#version 450

layout(local_size_x = 2) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 64, 128
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
layout(constant_id = 0) const bool FLIP = false;
layout(constant_id = 1) const bool PREMULTIPLY = true;
layout(constant_id = 2) const float SCALE = 2.0;
layout(binding = 1) readonly buffer Input { vec4 colours[2]; uint words[2]; };
struct Vertex { uvec4 packed; vec4 bytes; vec4 shorts; vec2 halves; uint uv; uint bits; };
layout(binding = 2) buffer Output { Vertex vertices[2]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec4 colour = colours[id];
    uint word = words[id];
    if (PREMULTIPLY) {
        colour.rgb *= colour.a;
    }
    vec2 uv = FLIP ? colour.yx : colour.xy;
    vertices[id].packed = uvec4(packUnorm4x8(colour), packSnorm4x8(colour), packUnorm2x16(uv), packSnorm2x16(uv));
    vertices[id].bytes = unpackUnorm4x8(word) - unpackSnorm4x8(word);
    vertices[id].shorts = vec4(unpackUnorm2x16(word), unpackSnorm2x16(word));
    vertices[id].halves = unpackHalf2x16(word);
    vertices[id].uv = packHalf2x16(uv * SCALE);
    vertices[id].bits = clamp(word >> 24u, known.u.z, 128u);
}
