// Evaluates a polynomial and its derivative; a specialisation constant gives the number of terms.
// build: spirv1.2 memory
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec2 i; // 0, 1
    uvec2 u; // 0, 1
    vec4 f;  // 0.0, 1.0, 0.5, 8.0
} known;
layout(constant_id = 0) const int TERMS = 5;
layout(binding = 1) readonly buffer Input { float coefficients[5]; float points[3]; };
layout(binding = 2) buffer Output { vec2 results[3]; };

void evaluate(float x, out float value, out float slope) {
    value = 0.0;
    slope = known.f.x;
    for (int i = 0; i < TERMS; i++) {
        slope = slope * x + value;
        value = fma(value, x, coefficients[i]);
    }
}

void main() {
    uint id = gl_WorkGroupID.x;
    float value;
    float slope;
    evaluate(points[id], value, slope);
    if (abs(slope) > 8.0) {
        slope = sign(slope) * known.f.w;
    }
    results[id] = vec2(value / 2.0, slope + 1.0);
}
