// Computes nothing, so that a variant holds only what its probes add.
// build: spirv1.4 memory
#version 450

void main() {}
