// Reflects and refracts the view at a vertex of a glass body, with the geometric functions.
// build: spirv1.0 ssa
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 8.0
} known;
layout(binding = 1) uniform Scene { mat3 model; vec4 eye; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 reflected;
layout(location = 1) out vec3 refracted;
layout(location = 2) centroid out vec4 shading;
layout(location = 3) flat out ivec2 steps;

void main() {
    vec3 world = model * position;
    vec3 view = normalize(world - eye.xyz);
    vec3 n = normalize(transpose(inverse(model)) * normal);
    n = faceforward(n, view, n);
    reflected = reflect(view, n);
    refracted = refract(view, n, known.f.z);
    // Far from the origin, the height above the eye needs doubles.
    double height = (double(world.y) + 4096.0lf) - double(eye.y) * 0.5lf;
    float fade = smoothstep(1.0, 8.0, distance(world, eye.xyz)) * float(height);
    shading = vec4(fade, length(world), determinant(model), ldexp(eye.w, known.i.z));
    steps = ivec2(round(position.x), roundEven(position.y));
    if (steps.x > 0) {
        world.z += 0.5;
    }
    gl_Position = vec4(world, 1.0);
}
