// Joins the ends of each edge in a Private forest, and labels the components.
// build: spirv1.4 memory
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec2 i; // 0, 1
    uvec4 u; // 0, 1, 5, 6
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { uvec2 edges[5]; };
layout(binding = 2) buffer Output { uint labels[6]; uint components; };

uint parent[6];

uint find(uint node) {
    while (parent[node] != node) {
        parent[node] = parent[parent[node]];
        node = parent[node];
    }
    return node;
}

void main() {
    uint count = known.u.w;
    for (uint i = 0u; i < 6u; i++) {
        parent[i] = i;
    }
    for (uint i = 0u; i < known.u.z; i++) {
        uint a = find(edges[i].x % 6u);
        uint b = find(edges[i].y % 6u);
        if (a == b) {
            continue;
        }
        parent[max(a, b)] = min(a, b);
        count -= 1u;
    }
    for (uint i = 0u; i < 6u; i++) {
        labels[i] = find(i);
    }
    components = count;
}
