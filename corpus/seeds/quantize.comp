// Rounds floats to sixteenths in four ways, and keeps the errors.
// build: spirv1.6 memory
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec3 i; // 0, 1, 127
    uvec3 u; // 0, 1, 4
    vec4 f;  // 0.0, 1.0, 16.0, 0.0625
} known;
layout(binding = 1) readonly buffer Input { vec4 values[4]; };
layout(binding = 2) buffer Output { ivec4 codes[4]; vec4 errors[4]; uvec4 magnitudes; };

vec4 to_whole(vec4 x, uint mode) {
    switch (mode) {
    case 0u:
        return floor(x);
    case 1u:
        return ceil(x);
    case 2u:
        return roundEven(x);
    default:
        break;
    }
    return trunc(x);
}

void main() {
    uvec4 total = uvec4(known.u.x);
    for (uint i = 0u; i < known.u.z; i++) {
        vec4 scaled = clamp(values[i] * 16.0, -1024.0, 1024.0);
        ivec4 code = clamp(ivec4(to_whole(scaled, i)), -127, known.i.z);
        codes[i] = code;
        errors[i] = values[i] - vec4(code) * 0.0625;
        total += uvec4(abs(scaled) + 1.0);
    }
    magnitudes = total;
}
