// Marches through a volume of fog, colours it from a ramp and adds the sky, with queries of sizes and levels.
// build: spirv1.4 ssa
#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.25, 0.03125
} known;
layout(set = 1, binding = 0) uniform texture3D density;
layout(set = 1, binding = 1) uniform texture1D ramp;
layout(set = 1, binding = 2) uniform textureCube sky;
layout(set = 1, binding = 3) uniform textureCubeArray probes;
layout(set = 1, binding = 4) uniform utexture2DArray materials;
layout(set = 1, binding = 5) uniform sampler filtering;
layout(location = 0) in vec3 origin;
layout(location = 1) in vec3 direction;
layout(location = 0) out vec4 colour;
layout(location = 1) out ivec4 extent;
layout(location = 2) out uvec4 material;

void main() {
    int levels = textureQueryLevels(density);
    vec4 fog = vec4(0.0);
    vec3 at = origin;
    for (int level = 0; level < min(levels, known.i.w); level++) {
        float thickness = textureLod(sampler3D(density, filtering), at, float(level)).r;
        fog += texture(sampler1D(ramp, filtering), thickness + 0.03125) * 0.25;
        at += direction * 0.25;
    }
    colour = fog + texture(samplerCube(sky, filtering), direction)
        + textureLod(samplerCubeArray(probes, filtering), vec4(direction.zxy, 1.0), known.f.y);
    extent = ivec4(textureSize(density, 1).xz, textureSize(ramp, 0), textureSize(sky, 2).y + levels);
    material = texelFetch(materials, ivec3(extent.xy, 2), 0);
}
