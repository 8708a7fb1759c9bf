// Scalars and vectors, and their operators.
#pragma once

typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef _Float16 half;

constexpr half operator""h(long double value) { return half(float(value)); }

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI_F 3.14159265358979323846f
#define MORPH_EACH(count) for (int i = 0; i < (count); i++)

namespace metal {

using ::half, ::uchar, ::uint, ::ulong, ::ushort;

// A parameter of this type takes no part in deduction, so its argument may be converted.
template <class T> struct _same { typedef T type; };
template <class T> using _as = typename _same<T>::type;

template <bool holds> struct _when {};
template <> struct _when<true> { typedef int type; };
template <class T> using _if_scalar = typename _when<!__is_class(T)>::type;

template <class T, int N> struct vec;

template <class T, int N> struct _named;
template <class T> struct _named<T, 2> { T x, y; };
template <class T> struct _named<T, 3> { T x, y, z; };
template <class T> struct _named<T, 4> { T x, y, z, w; };

// What a vector and a packed vector share.
template <class T, int N> struct _lanes : _named<T, N> {
    T &operator[](long index) { return (*(T(*)[N])this)[index]; }
    const T &operator[](long index) const { return (*(const T(*)[N])this)[index]; }

    template <int... lane> const vec<T, sizeof...(lane)> _swizzle() const {
        static_assert(((lane < N) && ...), "a swizzle names a component that the vector lacks");
        return {(*this)[lane]...};
    }

    template <class S, _if_scalar<S> = 0> void _put(int &at, S scalar) { (*this)[at++] = T(scalar); }
    template <class S, int M> void _put(int &at, const _lanes<S, M> &part) { MORPH_EACH(M) (*this)[at++] = T(part[i]); }
};

template <class S, _if_scalar<S> = 0> char (&_count(S))[1];
template <class S, int N> char (&_count(const _lanes<S, N> &))[N];

// An assignment leaves the padding of three lanes alone.
#define MORPH_CONSTRUCTORS(name) \
    name() = default; \
    name(const name &) = default; \
    template <class S, _if_scalar<S> = 0> name(S scalar) { MORPH_EACH(N) (*this)[i] = T(scalar); } \
    name(const _lanes<T, N> &other) { MORPH_EACH(N) (*this)[i] = other[i]; } \
    template <class S> explicit name(const _lanes<S, N> &other) { MORPH_EACH(N) (*this)[i] = T(other[i]); } \
    template <class A, class B, class... C> name(const A &a, const B &b, const C &...c) { \
        static_assert(sizeof _count(a) + sizeof _count(b) + (sizeof _count(c) + ... + 0) == N, \
                      "a vector is made from the wrong number of components"); \
        int at = 0; \
        this->_put(at, a), this->_put(at, b), (this->_put(at, c), ...); \
    } \
    name &operator=(const name &other) { \
        MORPH_EACH(N) (*this)[i] = other[i]; \
        return *this; \
    }

template <class T, int N> struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vec : _lanes<T, N> { MORPH_CONSTRUCTORS(vec) };
template <class T, int N> struct packed_vec : _lanes<T, N> { MORPH_CONSTRUCTORS(packed_vec) };

#define MORPH_LANES_OF const _lanes<T, N> &
// Defines a function whose result has an expression of the lane `i` in each lane.
#define MORPH_LANEWISE(Result, head, ...) \
    template <class T, int N> vec<Result, N> head { \
        vec<Result, N> result; \
        MORPH_EACH(N) result[i] = __VA_ARGS__; \
        return result; \
    }

#define MORPH_OPERATOR(Result, op) \
    MORPH_LANEWISE(Result, operator op(MORPH_LANES_OF a, MORPH_LANES_OF b), a[i] op b[i]) \
    MORPH_LANEWISE(Result, operator op(MORPH_LANES_OF a, _as<T> b), a[i] op b) \
    MORPH_LANEWISE(Result, operator op(_as<T> a, MORPH_LANES_OF b), a op b[i])
#define MORPH_ASSIGNMENT(op) \
    template <class T, int N, class B> void operator op##=(_lanes<T, N> &a, const B &b) { \
        vec<T, N> result = a op b; \
        MORPH_EACH(N) a[i] = result[i]; \
    }
#define MORPH_ARITHMETIC(op) MORPH_OPERATOR(T, op) MORPH_ASSIGNMENT(op)
// A shift takes the low bits of its count, which may be of any integer type.
#define MORPH_SHIFT(op) \
    template <class T, int N, class S> vec<T, N> operator op(MORPH_LANES_OF a, const _lanes<S, N> &b) { \
        vec<T, N> result; \
        MORPH_EACH(N) result[i] = a[i] op (b[i] & (8 * sizeof(T) - 1)); \
        return result; \
    } \
    MORPH_LANEWISE(T, operator op(MORPH_LANES_OF a, ulong b), a[i] op (b & (8 * sizeof(T) - 1))) \
    MORPH_ASSIGNMENT(op)

MORPH_ARITHMETIC(+) MORPH_ARITHMETIC(-) MORPH_ARITHMETIC(*) MORPH_ARITHMETIC(/) MORPH_ARITHMETIC(%)
MORPH_ARITHMETIC(&) MORPH_ARITHMETIC(|) MORPH_ARITHMETIC(^) MORPH_SHIFT(<<) MORPH_SHIFT(>>)
MORPH_OPERATOR(bool, ==) MORPH_OPERATOR(bool, !=) MORPH_OPERATOR(bool, <) MORPH_OPERATOR(bool, <=)
MORPH_OPERATOR(bool, >) MORPH_OPERATOR(bool, >=) MORPH_OPERATOR(bool, &&) MORPH_OPERATOR(bool, ||)
MORPH_LANEWISE(T, operator-(MORPH_LANES_OF a), -a[i])
MORPH_LANEWISE(T, operator+(MORPH_LANES_OF a), a[i])
MORPH_LANEWISE(T, operator~(MORPH_LANES_OF a), ~a[i])
MORPH_LANEWISE(bool, operator!(MORPH_LANES_OF a), !a[i])

template <class T, size_t N> struct array {
    T elements[N ? N : 1];
    T &operator[](size_t index) { return elements[index]; }
    const T &operator[](size_t index) const { return elements[index]; }
};

template <class To, class From> To as_type(From from) {
    static_assert(sizeof(To) == sizeof(From), "as_type is between types of different sizes");
    To to;
    __builtin_memcpy((void *)&to, &from, sizeof to);
    return to;
}

}  // namespace metal

using metal::as_type;

// The assertion also instantiates the class, so that the precompiled header has it.
#define MORPH_VECTOR(T, N) \
    typedef metal::vec<T, N> T##N; \
    typedef metal::packed_vec<T, N> packed_##T##N; \
    static_assert(sizeof(T##N) == alignof(T##N) && sizeof(packed_##T##N) == N * sizeof(T)); \
    namespace metal { using ::T##N, ::packed_##T##N; }
#define MORPH_VECTORS(T) MORPH_VECTOR(T, 2) MORPH_VECTOR(T, 3) MORPH_VECTOR(T, 4)
MORPH_VECTORS(bool) MORPH_VECTORS(char) MORPH_VECTORS(uchar) MORPH_VECTORS(short) MORPH_VECTORS(ushort)
MORPH_VECTORS(int) MORPH_VECTORS(uint) MORPH_VECTORS(long) MORPH_VECTORS(ulong) MORPH_VECTORS(half) MORPH_VECTORS(float)
