// Projects a position and packs a colour index, with no branch and so no boolean type.
// build: spirv1.0 memory
#version 450

layout(push_constant) uniform Push { mat4 view; };
layout(location = 0) in vec4 position;
layout(location = 1) in uvec2 palette;
layout(location = 0) flat out uint color;
out gl_PerVertex { vec4 gl_Position; };

void main() {
    vec4 projected = view * position;
    color = (palette.x << 16u) | (palette.y & 0xffffu);
    gl_Position = vec4(projected.xy * 0.5, projected.zw);
}
