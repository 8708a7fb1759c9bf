// Tests four sample points against the edges of a triangle, giving a mask and summed weights.
// build: spirv1.6 ssa
#version 450

layout(push_constant) uniform Triangle { ivec2 a; ivec2 b; ivec2 c; };
layout(location = 0) flat in ivec4 offsets;
layout(location = 0) out ivec4 coverage;

int edge(ivec2 from, ivec2 to, ivec2 point) {
    ivec2 along = to - from;
    ivec2 across = point - from;
    return along.x * across.y - along.y * across.x;
}

void main() {
    ivec2 centre = ivec2(gl_FragCoord.xy * 16.0);
    ivec3 weights = ivec3(0);
    int mask = 0;
    for (int i = 0; i < 4; i++) {
        ivec2 point = centre + ivec2(offsets[i], -offsets[3 - i]);
        ivec3 sides = ivec3(edge(b, c, point), edge(c, a, point), edge(a, b, point));
        bool front = all(greaterThanEqual(sides, ivec3(0)));
        bool back = all(lessThanEqual(sides, ivec3(0)));
        if (front || back) {
            mask |= 1 << i;
            weights += abs(sides);
        }
    }
    coverage = ivec4(weights, mask);
}
