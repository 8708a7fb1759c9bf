// Draws the lines of a grid, or on request their width on the screen by every kind of derivative.
// build: spirv1.3 memory debug
#version 450

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 0.25
} known;
layout(binding = 1) uniform Settings { int show_widths; };
layout(location = 0) centroid in vec2 uv;
layout(location = 1) noperspective in float fade;
layout(location = 2) flat in int cells;
layout(location = 0) out vec4 colour;

void main() {
    vec2 at = uv * float(cells);
    vec2 slopes = dFdx(at) + dFdyFine(at) + dFdxCoarse(at);
    vec4 widths;
    widths.xy = slopes + fwidth(at);
    widths.z = dFdy(fade) + dFdxFine(fade) + dFdyCoarse(fade);
    widths.w = fwidthFine(fade) - fwidthCoarse(fade);
    vec2 inside = fract(at);
    colour = vec4(inside, 0.0, 1.0);
    if (min(inside.x, inside.y) < known.f.w) {
        colour *= fade;
    }
    colour = mix(colour, widths, bvec4(show_widths != 0));
}
