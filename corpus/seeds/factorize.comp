// Strips the small prime factors from each word, in nested loops with break and continue.
// build: spirv1.0 ssa
#version 450

layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uvec4 numbers[4]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint rest = numbers[id].x;
    if (rest == 0u) {
        numbers[id] = uvec4(0u);
        return;
    }
    uint factors = 0u;
    uint radical = 1u;
    for (uint divisor = 2u; divisor < 18u; divisor++) {
        if (rest % divisor != 0u) {
            continue;
        }
        radical *= divisor;
        do {
            rest /= divisor;
            factors++;
        } while (rest % divisor == 0u);
        if (rest == 1u) {
            break;
        }
    }
    numbers[id].yzw = uvec3(rest, factors, radical);
}
