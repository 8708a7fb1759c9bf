// Takes words apart into bit fields, counts and reverses their bits, and packs them again.
// build: spirv1.4 ssa
#version 450

layout(local_size_x = 4) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 8, 23
    uvec3 u; // 0, 1, 255
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { uint words[4]; };
layout(binding = 2) buffer Output { ivec4 counts[4]; uint packed_words[4]; };

void split(uint word, out uint exponent, out int fraction) {
    exponent = bitfieldExtract(word, known.i.w, 8);
    fraction = bitfieldExtract(int(word), 0, 23);
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint word = words[id];
    uint exponent;
    int fraction;
    split(word, exponent, fraction);
    counts[id] = ivec4(bitCount(fraction), findLSB(fraction), findMSB(fraction), fraction >> 1);
    uint result = bitfieldReverse(word);
    if (exponent == 255u) {
        result = ~result | 1u;
    } else if (exponent != 0u) {
        result = bitfieldInsert(result, exponent, 1, known.i.z);
    }
    packed_words[id] = result;
}
