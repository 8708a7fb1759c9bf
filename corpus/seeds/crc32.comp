// Computes the CRC-32 of a runtime array of words, a nibble at a time.
// build: spirv1.1 ssa
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec2 i;         // 0, 1
    uvec4 u;         // 0, 1, 4, 15
    uint polynomial; // 3988292384
    vec2 f;          // 0.0, 1.0
} known;
layout(binding = 1) buffer Data { uint checksum; uint message[]; };

uint divide(uint remainder) {
    for (uint bit = 0u; bit < 4u; bit++) {
        bool carry = (remainder & 1u) != 0u;
        remainder >>= 1u;
        if (carry) {
            remainder ^= known.polynomial;
        }
    }
    return remainder;
}

void main() {
    uint crc = ~known.u.x;
    for (int i = 0; i < message.length(); i++) {
        crc ^= message[i];
        for (int nibble = 0; nibble < 8; nibble++) {
            crc = (crc >> 4u) ^ divide(crc & 15u);
        }
    }
    checksum = ~crc;
}
