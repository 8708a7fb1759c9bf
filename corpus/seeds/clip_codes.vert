// Computes the frustum outcodes of the corners of a box around the vertex.
// build: spirv1.2 ssa
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 4, 8
    uvec4 u; // 0, 1, 8, 63
    vec3 f;  // 0.0, 1.0, 0.5
} known;
layout(location = 0) in vec4 centre;
layout(location = 1) in vec3 extent;
layout(location = 0) flat out uvec3 codes;
out gl_PerVertex { vec4 gl_Position; };

uint outcode(vec3 point, float w) {
    uvec3 below = uvec3(lessThan(point, vec3(-w, -w, 0.0)));
    uvec3 above = uvec3(greaterThan(point, vec3(w)));
    uvec3 bits = (below | (above << 1u)) << uvec3(0u, 2u, 4u);
    return bits.x | bits.y | bits.z;
}

void main() {
    uint in_all = known.u.w;
    uint in_any = 0u;
    uint visible = 0u;
    for (uint corner = 0u; corner < known.u.z; corner++) {
        bvec3 far = notEqual(uvec3(corner) & uvec3(1u, 2u, 4u), uvec3(0u));
        uint code = outcode(centre.xyz + mix(-extent, extent, far) * 0.5, centre.w);
        if (code == 0u) {
            visible += 1u;
        }
        in_all &= code;
        in_any |= code;
    }
    codes = uvec3(in_all, in_any, visible);
    gl_Position = centre * known.f.y;
}
