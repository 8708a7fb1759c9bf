// What a shader calls in the program that runs it. This file is both C and C++.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// Ends the run. The first is for what Metal leaves undefined, and the second for what is not modelled.
__attribute__((noreturn)) void morph_undefined(const char *cause);
__attribute__((noreturn)) void morph_unable(const char *cause);

// Counts one iteration of a loop.
void morph_lap(void);

void *morph_buffer(unsigned slot);
// The workgroup's memory for the parameter of a number.
void *morph_shared(unsigned number, unsigned long bytes);

// The invocation's words for the stage input or output of a number.
enum { MORPH_INPUT_WORDS = 4, MORPH_OUTPUT_WORDS = 8 };
const unsigned *morph_input(unsigned number);
void morph_output(unsigned number, unsigned word);

void morph_barrier(void);
__attribute__((noreturn)) void morph_discard(void);

// Waits for the others of the subgroup. `values` gets a pointer to the value of each lane that came, or else null.
// They hold until this lane waits again. It gives the lane's own number.
enum { MORPH_LANES = 64, MORPH_VALUE_BYTES = 32 };
unsigned morph_meet(const void *value, unsigned long bytes, const void **values);

// The change of a number across the quad, along x (0) or y (1). A coarse one is that of the first row or column.
double morph_derivative(double value, unsigned axis, int is_coarse);

enum morph_function {
    MORPH_sin, MORPH_cos, MORPH_tan, MORPH_asin, MORPH_acos, MORPH_atan, MORPH_sinh, MORPH_cosh, MORPH_tanh,
    MORPH_asinh, MORPH_acosh, MORPH_atanh, MORPH_exp, MORPH_exp2, MORPH_log, MORPH_log2, MORPH_log10, MORPH_sqrt,
    MORPH_floor, MORPH_ceil, MORPH_trunc, MORPH_rint, MORPH_round,
};
double morph_math(enum morph_function function, double x);
double morph_pow(double x, double y);
double morph_atan2(double y, double x);
double morph_fmod(double x, double y);
double morph_ldexp(double x, int exponent);
double morph_frexp(double x, int *exponent);

struct morph_texture {
    unsigned slot, is_storage, channels, width, height, depth, levels, layers, samples;
    // The least value of a normalised format, as -1 or 0, or else 1.
    int least;
    // Four for each texel, level after level.
    unsigned *words;
};

// A way into a texture through a sampler.
struct morph_lookup {
    unsigned axes, is_cube, layer, has_level, has_gradient;
    float at[3], level, bias, least_level, gradient[2][3];
    int offset[3];
};

struct morph_texture *morph_texture(unsigned slot);
// The four words of a texel, or null if there is none. An image has either levels or samples.
unsigned *morph_texel(struct morph_texture *texture, unsigned axes, const unsigned at[3], unsigned level_or_sample);
const unsigned *morph_sample(struct morph_texture *texture, const struct morph_lookup *lookup);
// One of the four texels that a gather reads.
const unsigned *morph_corner(struct morph_texture *texture, const struct morph_lookup *lookup, unsigned corner);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
