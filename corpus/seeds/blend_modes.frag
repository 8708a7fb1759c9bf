// Composites a layer over a colour several times, with a blend mode per nibble.
// build: spirv1.5 memory
#version 450

layout(binding = 0) uniform Known {
    ivec2 i; // 0, 1
    uvec4 u; // 0, 1, 4, 15
    vec3 f;  // 0.0, 1.0, 0.5
} known;
layout(location = 0) in vec4 base;
layout(location = 1) in vec4 layer;
layout(location = 2) flat in uint modes;
layout(location = 0) out vec4 colour;

vec3 blend(uint mode, vec3 below, vec3 above) {
    vec3 result;
    switch (mode) {
    case 1u:
        result = below * above;
        break;
    case 2u:
        result = 1.0 - (1.0 - below) * (known.f.y - above);
        break;
    case 3u:
    case 4u:
        result = mode == 3u ? min(below, above) : max(below, above);
        break;
    default:
        result = abs(below - above);
        break;
    }
    return result;
}

void main() {
    vec3 rgb = base.rgb;
    for (uint rest = modes; rest != 0u; rest >>= known.u.z) {
        rgb = mix(rgb, blend(rest & 15u, rgb, layer.rgb), layer.a);
    }
    colour = vec4(rgb, base.a * 0.5);
}
