// Tints a texture sample, unless a clip plane or the alpha cut-off discards it.
// build: spirv1.0 memory
#version 450

layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 2
    uvec2 u; // 0, 1
    vec4 f;  // 0.0, 1.0, 0.5, 0.25
} known;
layout(binding = 1) uniform texture2D albedo;
layout(binding = 2) uniform sampler filtering;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 2) in vec2 plane_distances;
layout(location = 0) out vec4 colour;

void main() {
    vec4 texel = texture(sampler2D(albedo, filtering), uv * 0.5);
    for (int i = 0; i < known.i.z; i++) {
        if (plane_distances[i] < 0.0) {
            discard;
        }
    }
    if (tint.a < known.f.w) {
        discard;
    }
    vec3 side = gl_FrontFacing ? tint.rgb : tint.bgr;
    colour = texel * vec4(side, 1.0);
}
