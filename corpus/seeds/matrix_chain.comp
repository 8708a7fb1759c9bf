// Multiplies two non-square matrices and a row-major one, and iterates the product.
// build: spirv1.3 ssa
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 3
    uvec2 u; // 0, 1
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
layout(binding = 1) readonly buffer Input {
    layout(column_major) mat3x4 tall;
    layout(column_major) mat4x3 wide;
    layout(row_major) mat3 shear;
    vec3 start;
};
layout(binding = 2) buffer Output {
    layout(column_major) mat3x4 flipped;
    vec4 lifted;
    vec3 state;
    float energy;
};

void main() {
    mat3 product = (wide * tall) * known.f.z * shear;
    vec3 v = start;
    float total = 0.0;
    for (int i = 0; i < known.i.z; i++) {
        if ((i & 1) == 0) {
            v = product * v;
        } else {
            v = (v * product) * 0.25;
        }
        total += dot(v, vec3(1.0, 2.0, 0.5));
    }
    flipped = transpose(wide);
    lifted = tall * v;
    state = v;
    energy = total;
}
