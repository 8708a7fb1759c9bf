// Numbers the day within the year for dates up to May, through a switch that falls through.
// build: spirv1.2 ssa
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 28, 31
    uvec4 u; // 0, 1, 4, 100
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Input { uvec4 dates[6]; };
layout(binding = 2) buffer Output { int days[6]; };

bool is_leap(uint year) {
    if (year % known.u.w == 0u) {
        return year % 400u == 0u;
    }
    return year % 4u == 0u;
}

void main() {
    for (int i = 0; i < 6; i++) {
        uvec4 date = dates[i];
        int day = int(date.z);
        switch (date.y) {
        case 5u:
            day += 30;
        case 4u:
            day += 31;
        case 3u:
            day += is_leap(date.x) ? 29 : 28;
        case 2u:
            day += known.i.w;
        case 1u:
            break;
        default:
            day = -1;
            break;
        }
        days[i] = day;
    }
}
