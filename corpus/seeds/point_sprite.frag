// Tints a point sprite in half precision, from the frames of an array of textures.
// build: spirv1.3 ssa
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
layout(binding = 1) uniform Material { f16vec4 tint; };
layout(set = 1, binding = 0) uniform texture2D frames[3];
layout(set = 1, binding = 1) uniform sampler filtering;
layout(location = 0) out vec4 colour;

void main() {
    vec2 at = gl_PointCoord;
    f16vec4 sum = f16vec4(textureLod(sampler2D(frames[0], filtering), at, 0.0));
    if (at.x < known.f.z) {
        sum += f16vec4(textureLod(sampler2D(frames[2], filtering), at.yx, 1.0)) * 0.5hf;
    }
    colour = vec4(sum * tint);
}
