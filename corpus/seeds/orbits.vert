// Places a body on its orbit for each draw and view, with trigonometric and exponential functions.
// build: spirv1.3 ssa
#version 450
#extension GL_EXT_multiview : require

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 8.0
} known;
layout(location = 0) in vec4 orbit; // Radius, phase in degrees, eccentricity and mass.
out Varyings {
    layout(location = 0) vec4 angles;
    layout(location = 1) vec4 spiral;
    layout(location = 2) noperspective vec4 glow;
    layout(location = 3) flat int body;
};

void main() {
    float e = orbit.z;
    float anomaly = radians(orbit.y);
    for (int i = 0; i < known.i.z; i++) {
        anomaly = radians(orbit.y) + e * sin(anomaly);
    }
    vec2 at = orbit.x * vec2(cos(anomaly) - e, sqrt(1.0 - e * e) * sin(anomaly));
    angles = vec4(degrees(atan(at.y, at.x)), asin(e) + acos(e * 0.5), atan(orbit.w), tan(e));
    spiral = vec4(sinh(e) + cosh(e), tanh(orbit.w), asinh(orbit.x) + acosh(orbit.w), atanh(e));
    glow = vec4(pow(orbit.w, 3.5), exp(-e) + exp2(e), log(orbit.w) + log2(orbit.x), inversesqrt(orbit.x));
    body = gl_VertexIndex * 2 + gl_ViewIndex;
    gl_Position = vec4(at.x + (gl_ViewIndex == 0 ? -0.5 : 0.5), at.y, mod(orbit.y, 8.0) * 0.125, 1.0);
}
