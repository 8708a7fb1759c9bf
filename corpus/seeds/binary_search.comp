// Looks up one key per invocation in a sorted table; a miss gives the complement of its place.
// build: spirv1.5 ssa
#version 450

layout(local_size_x = 2) in;
layout(binding = 0) uniform Known {
    int zero; // 0
    int one;  // 1
    int two;  // 2
    int size; // 8
    uvec2 u;  // 0, 1
    vec2 f;   // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { int table[8]; int keys[4]; };
layout(binding = 2) buffer Output { int places[4]; };

int find(int key) {
    int low = 0;
    int high = known.size - 1;
    while (low <= high) {
        int middle = low + (high - low) / 2;
        int entry = table[middle];
        if (entry == key) {
            return middle;
        }
        if (entry < key) {
            low = middle + 1;
        } else {
            high = middle - known.one;
        }
    }
    return ~low;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    places[id] = find(keys[id]);
}
