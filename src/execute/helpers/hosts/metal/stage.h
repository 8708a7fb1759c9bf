// What the code that calls an entry point uses to make its arguments, and to hand on its results.
#pragma once

namespace morph_stage {

struct Buffer {
    unsigned slot;
    template <class T> operator T &() const { return *(T *)morph_buffer(slot); }
};

struct Shared {
    unsigned number;
    template <class T> operator T &() const { return *(T *)morph_shared(number, sizeof(T)); }
};

// Stands for a struct's explicit padding, which no copy may change in a buffer.
template <int N> struct Padding {
    char bytes[N];
    Padding &operator=(const Padding &) { return *this; }
};

template <class T, metal::_if_scalar<T> = 0> void read(T &to, const unsigned *words) {
    static_assert(sizeof to <= 4);
    __builtin_memcpy(&to, words, sizeof to);
}
inline void read(bool &to, const unsigned *words) { to = *words; }
template <class T, int N> void read(metal::_lanes<T, N> &to, const unsigned *words) { MORPH_EACH(N) read(to[i], words + i); }

template <class T, typename metal::_when<__is_arithmetic(T)>::type = 0> void write(const T &from, unsigned output) {
    static_assert(sizeof from <= 4);
    unsigned word = 0;
    __builtin_memcpy(&word, &from, sizeof from);
    morph_output(output, word);
}
template <class T, int N> void write(const metal::_lanes<T, N> &from, unsigned output) { MORPH_EACH(N) write(from[i], output); }
template <class T, int N> void write(const T (&from)[N], unsigned output) { MORPH_EACH(N) write(from[i], output); }

}  // namespace morph_stage
