// Lifts a grid vertex by three octaves of integer hash noise, and gives it a material.
// build: spirv1.4 memory
#version 450

layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 3
    uvec4 u; // 0, 1, 15, 2654435761
    vec4 f;  // 0.0, 1.0, 0.5, 0.0625
} known;
layout(location = 0) in ivec2 cell;
layout(location = 1) in uint world_seed;
layout(location = 0) flat out int material;
layout(location = 1) flat out uint last_state;
out gl_PerVertex { vec4 gl_Position; };

uint state;

float next_height(uvec2 at) {
    state = (state ^ at.x) * known.u.w + at.y;
    state ^= state >> 15u;
    return float(state & 15u) * 0.0625;
}

void main() {
    state = world_seed;
    float height = 0.0;
    float amplitude = 1.0;
    int peaks = 0;
    for (int octave = 0; octave < known.i.z; octave++) {
        float noise = next_height(uvec2(cell >> octave));
        if (noise >= known.f.z) {
            peaks |= 1 << octave;
        } else {
            noise = -noise;
        }
        height += noise * amplitude;
        amplitude *= 0.5;
    }
    material = peaks;
    last_state = state ^ floatBitsToUint(amplitude);
    gl_Position = vec4(vec2(cell & 15) * known.f.w, height, 1.0);
}
