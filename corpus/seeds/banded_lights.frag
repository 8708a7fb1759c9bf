// Sums the banded diffuse light of an array of structs.
// build: spirv1.4 memory
#version 450

layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 3
    uvec2 u; // 0, 1
    vec4 f;  // 0.0, 1.0, 4.0, 0.25
} known;

struct Light { vec3 direction; bool enabled; vec3 colour; float strength; };
struct Total { vec3 colour; int lit; };

layout(binding = 1) uniform Scene { Light lights[3]; vec3 ambient; };
layout(location = 0) in vec3 normal;
layout(location = 0) out vec4 colour;

void shine(inout Total total, int index) {
    float facing = dot(normal, lights[index].direction);
    if (facing <= 0.0) {
        return;
    }
    float band = floor(facing * 4.0) * known.f.w;
    total.colour += lights[index].colour * (band * lights[index].strength + step(1.0, facing));
    total.lit++;
}

void main() {
    Total total = Total(ambient, 0);
    for (int i = 0; i < known.i.z; i++) {
        if (lights[i].enabled) {
            shine(total, i);
        }
    }
    colour = vec4(total.colour, float(total.lit) * 0.25);
}
