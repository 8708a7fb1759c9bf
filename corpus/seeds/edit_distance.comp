// Computes the Levenshtein distance between two short sequences, one row at a time.
// build: spirv1.4 memory
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 4, 5
    uvec2 u; // 0, 1
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { uint from[4]; uint to[5]; };
layout(binding = 2) buffer Output { int last_row[6]; };

void main() {
    int row[6];
    for (int j = 0; j <= 5; j++) {
        row[j] = j;
    }
    for (int i = 0; i < known.i.z; i++) {
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 1; j <= known.i.w; j++) {
            int above = row[j];
            if (from[i] == to[j - 1]) {
                row[j] = diagonal;
            } else {
                row[j] = min(diagonal, min(above, row[j - 1])) + 1;
            }
            diagonal = above;
        }
    }
    for (int j = 0; j <= 5; j++) {
        last_row[j] = row[j];
    }
}
