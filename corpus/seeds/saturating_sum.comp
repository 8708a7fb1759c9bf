// Adds up integers without overflow, dividing each running total by a push constant.
// build: spirv1.6 ssa
#version 450

layout(local_size_x = 1) in;
layout(push_constant) uniform Push { int initial; int divisor; uint count; };
layout(binding = 0) buffer Data { int values[8]; };

const int LARGEST = 0x7fffffff;
const int SMALLEST = -LARGEST - 1;

int add(int a, int b) {
    if (b > 0) {
        if (a > LARGEST - b) {
            return LARGEST;
        }
    } else if (a < SMALLEST - b) {
        return SMALLEST;
    }
    return a + b;
}

void main() {
    int total = initial;
    for (uint i = 0u; i < count; i++) {
        total = add(total, values[i]);
        values[i] = total / divisor + sign(total);
    }
}
