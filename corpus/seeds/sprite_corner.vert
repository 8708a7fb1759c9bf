// Places a corner of an instanced sprite from the vertex index, turning it by quarters.
// build: spirv1.3 ssa
#version 450

layout(push_constant) uniform Push { vec2 scale; vec2 offset; uint columns; };
layout(location = 0) in uint sprite;
layout(location = 0) out vec2 uv;
layout(location = 1) flat out uint flags;
out gl_PerVertex { vec4 gl_Position; };

vec2 mirror(vec2 point, bool flip) {
    if (flip) {
        return vec2(1.0 - point.x, point.y);
    }
    return point;
}

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, (gl_VertexIndex >> 1) & 1);
    uint tile = sprite & 255u;
    uv = (mirror(corner, (sprite & 256u) != 0u) + vec2(tile % columns, tile / columns)) * 0.125;

    vec2 point = mirror(corner, (sprite & 512u) != 0u) - vec2(0.25, 0.5);
    const mat2 quarter_turn = mat2(0.0, 1.0, -1.0, 0.0);
    for (uint turns = sprite >> 30u; turns > 0u; turns--) {
        point = quarter_turn * point;
    }
    flags = (sprite >> 8u) ^ uint(gl_InstanceIndex);
    gl_Position = vec4(point * scale + offset * float(gl_InstanceIndex), 0.0, 1.0);
}
