// Evaluates a cubic Bezier curve and its tangent by repeated interpolation.
// build: spirv1.1 memory
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 3, 4
    uvec2 u; // 0, 1
    vec4 f;  // 0.0, 1.0, 0.125, 3.0
} known;
layout(binding = 1) uniform Curve { vec4 controls[4]; };
layout(location = 0) out vec3 tangent;
layout(location = 1) out vec3 side;

void shorten(inout vec3 points[4], int count, float t) {
    for (int i = 0; i < count; i++) {
        points[i] = points[i] * (1.0 - t) + points[i + 1] * t;
    }
}

void main() {
    float t = fract(float(gl_VertexIndex) * known.f.z);
    vec3 points[4];
    for (int i = 0; i < known.i.w; i++) {
        points[i] = controls[i].xyz;
    }
    for (int count = 3; count > 0; count--) {
        if (count == 1) {
            tangent = (points[1] - points[0]) * 3.0;
        }
        shorten(points, count, t);
    }
    side = cross(tangent, vec3(0.5, 1.0, 2.0));
    gl_Position = vec4(points[0], known.f.y);
}
