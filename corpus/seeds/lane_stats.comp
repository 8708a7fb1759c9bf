// Scales values, and on request records what their subgroup makes of them: votes, sums, extremes and neighbours.
// build: spirv1.3 ssa
#version 450
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require

layout(local_size_x = 2) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 3
    uvec4 u; // 0, 1, 2, 3
    vec4 f;  // 0.0, 1.0, 0.5, 2.0
} known;
struct Stats { uvec4 ballot; uvec4 lane; uvec4 bits; ivec4 near; vec4 sums; };
layout(binding = 1) buffer Values { int values[2]; uint recording; };
layout(binding = 2) buffer Output { Stats stats[2]; };

void main() {
    uint id = gl_LocalInvocationIndex;
    int value = values[id];
    bool negative = value < known.i.x;
    uint word = uint(value);
    float weight = float(value & 3);
    uvec4 ballot = subgroupBallot(negative) ^ subgroupBallot(true);
    uvec4 lane = uvec4(gl_SubgroupInvocationID + gl_SubgroupID * gl_SubgroupSize, gl_NumSubgroups,
        subgroupAll(negative), subgroupAny(negative));
    uvec4 bits = uvec4(subgroupAnd(word), subgroupOr(word) + subgroupXor(word), subgroupMax(word),
        subgroupBallotFindMSB(ballot) - subgroupBallotFindLSB(ballot));
    ivec4 near = ivec4(subgroupBroadcastFirst(value) - subgroupBroadcast(value, 1u), subgroupShuffle(value, id ^ 1u),
        subgroupShuffleXor(value, 1u) + subgroupMin(value), subgroupShuffleUp(value, 1u) + subgroupShuffleDown(value, 1u));
    vec4 sums = vec4(subgroupAdd(weight), subgroupExclusiveAdd(weight), subgroupInclusiveMul(weight), subgroupMax(weight));
    if (recording != 0u) {
        stats[id].ballot = ballot;
        stats[id].lane = lane;
        stats[id].bits = bits;
        stats[id].near = near;
        stats[id].sums = sums;
    }
    if (negative) {
        value = ~value;
    }
    values[id] = value * 2;
}
