// Sorts six integers by insertion, and counts the moves.
// build: spirv1.0 memory
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 6
    uvec2 u; // 0, 1
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) buffer Data { int values[6]; uint moves; };

void main() {
    int sorted[6];
    uint moved = known.u.x;
    for (int i = 0; i < 6; i++) {
        int value = values[i];
        int slot = i;
        while (slot > 0 && sorted[slot - 1] > value) {
            sorted[slot] = sorted[slot - 1];
            slot--;
            moved++;
        }
        sorted[slot] = value;
    }
    for (int i = 0; i < known.i.z; i++) {
        values[i] = sorted[i];
    }
    moves = moved;
}
