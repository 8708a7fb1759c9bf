// Runs a compiled MSL shader: `runner SHADER.so`. It reads a job of 32-bit words and writes the results, in the order
// that src/execute/metal/job.rs gives. Each invocation of a group is a coroutine.

#define _GNU_SOURCE
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#include "runner.h"

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { DONE, UNDEFINED, OUT_OF_BOUNDS, ENDLESS, UNABLE };
enum role { COUNTS, HELPS, ABSENT };
enum state { READY, AT_MEETING, AT_BARRIER, ENDED };
enum { STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16, ALIGNMENT = 32, FILL = 0xcd, MAX_SHARED = 256, SECONDS = 3 };

struct buffer {
    unsigned slot, count, *words;
    unsigned char *end;
};

struct invocation {
    ucontext_t context;
    enum state state;
    enum role role;
    unsigned long laps;
    void *first_frame;
    // The calls that lead to the meeting at which it waits, and whether its iteration matters there.
    uintptr_t site;
    int counts_laps;
    // What it brings, and a copy that stays while the others go on.
    _Alignas(ALIGNMENT) unsigned char brought[MORPH_VALUE_BYTES], shown[MORPH_VALUE_BYTES];
    int has_met;
    // The first word says whether it was discarded. Each output has a count and its words.
    unsigned *inputs, *results;
};

static unsigned max_laps, has_coarse_derivatives, can_demote, buffer_count, texture_count, input_count, output_count;
static unsigned group_size, subgroup_size, first_lane;
static struct buffer *buffers;
static struct morph_texture *textures;
static struct invocation *group, *current;
static struct { void *memory; unsigned long bytes; } shared[MAX_SHARED];
static unsigned char *stacks;
static ucontext_t scheduler;
static void (*invoke)(void);

static void put(const unsigned *words, size_t count) { fwrite(words, 4, count, stdout); }

static _Noreturn void stop(unsigned status, const char *cause) {
    put(&status, 1);
    for (unsigned letter; (letter = (unsigned char)*cause++);) put(&letter, 1);
    fflush(stdout);
    _exit(0);
}

static unsigned *take_into(unsigned *words, size_t count) {
    if (!words || fread(words, 4, count, stdin) != count) stop(UNABLE, "the job is cut short");
    return words;
}

static unsigned take(void) { return *take_into(&(unsigned){0}, 1); }
static unsigned *take_many(size_t count) { return take_into(calloc(count + 1, 4), count); }

static void wait_as(enum state state) {
    current->state = state;
    swapcontext(&current->context, &scheduler);
}

// A helper that goes wrong only leaves its quad without a partner.
static _Noreturn void fault(unsigned status, const char *cause) {
    if (current && current->role == HELPS) wait_as(ENDED);
    stop(status, cause);
}

void morph_undefined(const char *cause) { fault(UNDEFINED, cause); }
void morph_unable(const char *cause) { stop(UNABLE, cause); }

#define SANITIZER(check, status, cause) \
    void __ubsan_handle_##check(void) { fault(status, cause); }
SANITIZER(add_overflow_minimal_abort, UNDEFINED, "a signed sum overflows")
SANITIZER(sub_overflow_minimal_abort, UNDEFINED, "a signed difference overflows")
SANITIZER(mul_overflow_minimal_abort, UNDEFINED, "a signed product overflows")
SANITIZER(negate_overflow_minimal_abort, UNDEFINED, "a signed negation overflows")
SANITIZER(divrem_overflow_minimal_abort, UNDEFINED, "a division by zero, or one that overflows")
SANITIZER(float_cast_overflow_minimal_abort, UNDEFINED, "a float does not fit the integer that it is converted to")
SANITIZER(missing_return_minimal, UNDEFINED, "a function ends without a value")
SANITIZER(out_of_bounds_minimal_abort, OUT_OF_BOUNDS, "an index is out of bounds")

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    unsigned char *address = info->si_addr;
    if (number == SIGALRM) stop(UNABLE, "the run is too long");
    if (stacks <= address && address < stacks + (size_t)group_size * STACK_BYTES) stop(UNABLE, "the stack is full");
    if (current && current->role == HELPS) stop(UNABLE, "a helper invocation leaves its buffer");
    stop(OUT_OF_BOUNDS, "an access outside every buffer");
}

void morph_lap(void) {
    if (++current->laps > max_laps) fault(ENDLESS, "a loop goes on for far longer than the whole source");
}

void *morph_buffer(unsigned slot) {
    for (unsigned n = 0; n < buffer_count; n++)
        if (buffers[n].slot == slot) return buffers[n].words;
    stop(UNABLE, "a buffer that the job lacks");
}

struct morph_texture *morph_texture(unsigned slot) {
    for (unsigned n = 0; n < texture_count; n++)
        if (textures[n].slot == slot) return &textures[n];
    stop(UNABLE, "a texture that the job lacks");
}

void *morph_shared(unsigned number, unsigned long bytes) {
    if (number >= MAX_SHARED) stop(UNABLE, "too many parameters");
    if (!shared[number].memory) {
        if (posix_memalign(&shared[number].memory, ALIGNMENT, bytes)) stop(UNABLE, "too much workgroup memory");
        memset(shared[number].memory, FILL, shared[number].bytes = bytes);
    }
    return shared[number].memory;
}

const unsigned *morph_input(unsigned number) { return current->inputs + MORPH_INPUT_WORDS * number; }

void morph_output(unsigned number, unsigned word) {
    unsigned *count = current->results + 1 + (1 + MORPH_OUTPUT_WORDS) * number;
    if (*count == MORPH_OUTPUT_WORDS) stop(UNABLE, "an output is too long");
    count[++*count] = word;
}

void morph_barrier(void) { wait_as(AT_BARRIER); }

void morph_discard(void) {
    if (can_demote && group_size > 1) stop(UNABLE, "a demoted fragment goes on in its quad");
    current->results[0] = 1;
    for (;;) wait_as(ENDED);
}

static unsigned meet(const void *value, unsigned long bytes, const void **values, int counts_laps) {
    // Unoptimised code has frame pointers: each frame starts with the one before it and its return address.
    current->site = 0;
    for (void **frame = __builtin_frame_address(0); (void *)frame < current->first_frame; frame = frame[0])
        current->site = 31 * current->site + (uintptr_t)frame[1];
    current->counts_laps = counts_laps;
    memcpy(current->brought, value, bytes);
    wait_as(AT_MEETING);

    unsigned index = current - group, start = index - index % subgroup_size;
    memset(values, 0, MORPH_LANES * sizeof *values);
    for (unsigned n = start; n < start + subgroup_size && n < group_size; n++)
        if (group[n].has_met) values[first_lane + n - start] = group[n].shown;
    return first_lane + index - start;
}

unsigned morph_meet(const void *value, unsigned long bytes, const void **values) {
    return meet(value, bytes, values, 1);
}

double morph_derivative(double value, unsigned axis, int is_coarse) {
    // One fragment stands for a quad whose pixels are all alike.
    if (group_size == 1) return value - value;
    const void *values[MORPH_LANES];
    unsigned lane = meet(&value, sizeof value, values, 0), along = 1 << axis, across = 2 >> axis;
    const double **quad = (const double **)values + (lane & ~3u);
    if (!quad[0] || !quad[1] || !quad[2] || !quad[3]) return 0;
    double first = *quad[along] - *quad[0], second = *quad[across + along] - *quad[across];
    if (is_coarse) return first;
    if (has_coarse_derivatives && first != second) stop(UNABLE, "a coarse derivative differs from the fine one");
    return lane & across ? second : first;
}

double morph_math(enum morph_function function, double x) {
    static double (*const functions[])(double) = {
        sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
        exp, exp2, log, log2, log10, sqrt, floor, ceil, trunc, rint, round,
    };
    return functions[function](x);
}

double morph_pow(double x, double y) { return pow(x, y); }
double morph_atan2(double y, double x) { return atan2(y, x); }
double morph_fmod(double x, double y) { return fmod(x, y); }
double morph_ldexp(double x, int exponent) { return ldexp(x, exponent); }
double morph_frexp(double x, int *exponent) { return frexp(x, exponent); }

static void begin(void) {
    current->first_frame = __builtin_frame_address(0);
    invoke();
    current->state = ENDED;
}

// Lets the lanes that wait in one subgroup go on, and says whether there were any.
static int hold_meeting(struct invocation *lanes, unsigned count) {
    struct invocation *first = 0;
    for (struct invocation *it = lanes; it < lanes + count; it++) {
        if (!(it->has_met = it->state == AT_MEETING)) continue;
        if (!first) first = it;
        // Which of two meetings comes first depends on the shape of the code, which is not known here.
        if (it->site != first->site || (it->counts_laps && it->laps != first->laps))
            stop(UNABLE, "the lanes of a subgroup have parted ways");
        memcpy(it->shown, it->brought, sizeof it->shown);
        it->state = READY;
    }
    return first != 0;
}

static void run_group(void) {
    for (int goes_on = 1; goes_on;) {
        for (current = group; current < group + group_size; current++)
            if (current->state == READY) swapcontext(&scheduler, &current->context);
        current = 0;
        goes_on = 0;
        for (unsigned n = 0; n < group_size; n += subgroup_size)
            goes_on |= hold_meeting(group + n, group_size - n < subgroup_size ? group_size - n : subgroup_size);
        if (goes_on) continue;
        for (unsigned n = 0; n < group_size; n++)
            if (group[n].state == AT_BARRIER) group[n].state = READY, goes_on = 1;
    }
}

static unsigned char *reserve(size_t bytes) {
    void *memory = mmap(0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) stop(UNABLE, "there is no memory");
    return memory;
}

// A buffer ends as near to a page that cannot be touched as its alignment allows.
static struct buffer take_buffer(void) {
    struct buffer buffer = {.slot = take()};
    buffer.count = take();
    size_t bytes = (4 * (size_t)buffer.count + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    size_t room = (bytes + GUARD_BYTES - 1) & -(size_t)GUARD_BYTES;
    buffer.end = reserve(room + 256 * GUARD_BYTES) + room;
    mprotect(buffer.end - room, room, PROT_READ | PROT_WRITE);
    buffer.words = take_into(memset(buffer.end - bytes, FILL, bytes), buffer.count);
    return buffer;
}

static size_t level_words(const struct morph_texture *it) { return 4 * it->width * it->height * it->depth * it->samples; }

static struct morph_texture take_texture(void) {
    unsigned *it = take_many(11);
    return (struct morph_texture){it[0], it[1], it[2], it[3], it[4], it[5], it[6], it[7], it[8], it[9], take_many(it[10])};
}

static void catch_signals(void) {
    static char stack[GUARD_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, 0), sigaction(SIGBUS, &action, 0), sigaction(SIGALRM, &action, 0);
    alarm(SECONDS);
}

int main(int count, char **arguments) {
    max_laps = take(), has_coarse_derivatives = take(), can_demote = take();
    buffers = calloc((buffer_count = take()) + 1, sizeof *buffers);
    for (unsigned n = 0; n < buffer_count; n++) buffers[n] = take_buffer();
    textures = calloc((texture_count = take()) + 1, sizeof *textures);
    for (unsigned n = 0; n < texture_count; n++) textures[n] = take_texture();
    input_count = take(), output_count = take();
    unsigned groups = take();
    group_size = take(), subgroup_size = take(), first_lane = take();
    if (subgroup_size > MORPH_LANES) stop(UNABLE, "a subgroup is too large");

    stacks = reserve((size_t)group_size * STACK_BYTES);
    catch_signals();
    void *shader = count == 2 ? dlopen(arguments[1], RTLD_NOW) : 0;
    if (!shader || !(*(void **)&invoke = dlsym(shader, "morph_invoke"))) stop(UNABLE, "the shader does not load");

    size_t result_words = 1 + (1 + MORPH_OUTPUT_WORDS) * output_count;
    unsigned *results = calloc((size_t)groups * group_size * result_words, 4), *next = results;
    if (posix_memalign((void **)&group, ALIGNMENT, group_size * sizeof *group)) stop(UNABLE, "there is no memory");
    for (unsigned number = 0; number < groups; number++) {
        for (unsigned n = 0; n < MAX_SHARED && number; n++)
            if (shared[n].memory) memset(shared[n].memory, FILL, shared[n].bytes);
        for (unsigned n = 0; n < group_size; n++, next += result_words) {
            struct invocation *it = &group[n];
            *it = (struct invocation){.role = take(), .results = next};
            it->state = it->role == ABSENT ? ENDED : READY;
            it->inputs = take_many(MORPH_INPUT_WORDS * input_count);
            getcontext(&it->context);
            it->context.uc_stack.ss_sp = stacks + (size_t)n * STACK_BYTES + GUARD_BYTES;
            it->context.uc_stack.ss_size = STACK_BYTES - GUARD_BYTES;
            if (!number && mprotect(it->context.uc_stack.ss_sp, STACK_BYTES - GUARD_BYTES, PROT_READ | PROT_WRITE))
                stop(UNABLE, "there is no memory");
            it->context.uc_link = &scheduler;
            makecontext(&it->context, begin, 0);
        }
        run_group();
    }

    for (struct buffer *it = buffers; it < buffers + buffer_count; it++)
        for (unsigned char *spare = (unsigned char *)(it->words + it->count); spare < it->end; spare++)
            if (*spare != FILL) stop(OUT_OF_BOUNDS, "a store after the end of a buffer");
    put(&(unsigned){DONE}, 1);
    for (unsigned n = 0; n < buffer_count; n++) put(buffers[n].words, buffers[n].count);
    for (unsigned n = 0; n < texture_count; n++)
        if (textures[n].is_storage) put(textures[n].words, level_words(&textures[n]));
    put(results, next - results);
    return 0;
}
