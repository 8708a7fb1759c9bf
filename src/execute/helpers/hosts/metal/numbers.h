// The functions on numbers: common, mathematical, geometric, integer, and those that pack.
#pragma once

namespace metal {

// What a function gives where Metal leaves its result undefined.
template <class T> T _unlikely() { return T(93); }

// Each lifts a function of scalars to vectors.
#define MORPH_LIFT_1(name) MORPH_LANEWISE(T, name(MORPH_LANES_OF a), name(a[i]))
#define MORPH_LIFT_2(name) \
    MORPH_LANEWISE(T, name(MORPH_LANES_OF a, _as<vec<T, N>> b), name(a[i], b[i])) \
    MORPH_LANEWISE(T, name(_as<T> a, MORPH_LANES_OF b), name(a, b[i]))
#define MORPH_LIFT_3(name) \
    MORPH_LANEWISE(T, name(MORPH_LANES_OF a, _as<vec<T, N>> b, _as<vec<T, N>> c), name(a[i], b[i], c[i])) \
    MORPH_LANEWISE(T, name(_as<T> a, _as<T> b, MORPH_LANES_OF c), name(a, b, c[i]))

// Each defines a function of scalars `a`, `b` and `c`, and lifts it.
#define MORPH_SCALAR template <class T, _if_scalar<T> = 0>
#define MORPH_1(name, ...) MORPH_SCALAR T name(T a) { return T(__VA_ARGS__); } MORPH_LIFT_1(name)
#define MORPH_2(name, ...) MORPH_SCALAR T name(T a, _as<T> b) { return T(__VA_ARGS__); } MORPH_LIFT_2(name)
#define MORPH_3(name, ...) MORPH_SCALAR T name(T a, _as<T> b, _as<T> c) { return T(__VA_ARGS__); } MORPH_LIFT_3(name)

#define MORPH_MATH(name) MORPH_1(name, morph_math(MORPH_##name, a))
MORPH_MATH(sin) MORPH_MATH(cos) MORPH_MATH(tan) MORPH_MATH(asin) MORPH_MATH(acos) MORPH_MATH(atan)
MORPH_MATH(sinh) MORPH_MATH(cosh) MORPH_MATH(tanh) MORPH_MATH(asinh) MORPH_MATH(acosh) MORPH_MATH(atanh)
MORPH_MATH(exp) MORPH_MATH(exp2) MORPH_MATH(log) MORPH_MATH(log2) MORPH_MATH(log10) MORPH_MATH(sqrt)
MORPH_MATH(floor) MORPH_MATH(ceil) MORPH_MATH(trunc) MORPH_MATH(rint) MORPH_MATH(round)

MORPH_2(min, b < a || a != a ? b : a)
MORPH_2(max, b > a || a != a ? b : a)
MORPH_2(fmin, min(a, b))
MORPH_2(fmax, max(a, b))
MORPH_3(clamp, b > c ? _unlikely<T>() : min(max(a, b), c))
// The least integer is its own absolute value.
MORPH_1(abs, a >= T(0) ? a + T(0) : __is_integral(T) ? T(0ul - ulong(long(a))) : -a)
MORPH_1(fabs, abs(a))
MORPH_1(sign, (a > T(0)) - (a < T(0)))
MORPH_1(saturate, clamp(a, 0, 1))
MORPH_1(fract, double(a) - floor(double(a)))
MORPH_1(rsqrt, 1 / sqrt(double(a)))
MORPH_2(pow, morph_pow(a, b))
MORPH_2(powr, morph_pow(a, b))
MORPH_2(atan2, morph_atan2(a, b))
MORPH_2(fmod, morph_fmod(a, b))
MORPH_2(copysign, __builtin_copysignf(a, b))
MORPH_2(step, !(b < a))
MORPH_3(fma, double(a) * double(b) + double(c))
MORPH_3(mix, double(a) * (1 - double(c)) + double(b) * double(c))

MORPH_SCALAR T smoothstep(T low, _as<T> high, _as<T> x) {
    double t = saturate((double(x) - double(low)) / (double(high) - double(low)));
    return low >= high ? _unlikely<T>() : T(t * t * (3 - 2 * t));
}
MORPH_LIFT_3(smoothstep)

MORPH_SCALAR T ldexp(T a, int exponent) { return T(morph_ldexp(a, exponent)); }
MORPH_SCALAR T frexp(T a, int &exponent) { return T(morph_frexp(a, &exponent)); }
MORPH_SCALAR T modf(T a, T &whole) { return whole = trunc(a), a - whole; }
MORPH_LANEWISE(T, ldexp(MORPH_LANES_OF a, _as<vec<int, N>> b), ldexp(a[i], b[i]))
MORPH_LANEWISE(T, frexp(MORPH_LANES_OF a, _lanes<int, N> &b), frexp(a[i], b[i]))
MORPH_LANEWISE(T, modf(MORPH_LANES_OF a, _lanes<T, N> &b), modf(a[i], b[i]))

MORPH_SCALAR bool isnan(T a) { return a != a; }
MORPH_SCALAR bool isinf(T a) { return abs(a) == T(INFINITY); }
MORPH_LANEWISE(bool, isnan(MORPH_LANES_OF a), isnan(a[i]))
MORPH_LANEWISE(bool, isinf(MORPH_LANES_OF a), isinf(a[i]))

MORPH_SCALAR T select(T no, _as<T> yes, bool condition) { return condition ? yes : no; }
MORPH_LANEWISE(T, select(MORPH_LANES_OF a, _as<vec<T, N>> b, _as<vec<bool, N>> c), c[i] ? b[i] : a[i])
MORPH_LANEWISE(T, select(_as<T> a, MORPH_LANES_OF b, _as<vec<bool, N>> c), c[i] ? b[i] : a)

inline bool all(bool a) { return a; }
inline bool any(bool a) { return a; }
template <int N> bool any(const _lanes<bool, N> &a) {
    MORPH_EACH(N) if (a[i]) return true;
    return false;
}
template <int N> bool all(const _lanes<bool, N> &a) { return !any(!a); }

#define MORPH_GEOMETRY(Result, name, ...) \
    template <class T, int N> Result name(MORPH_LANES_OF a, ##__VA_ARGS__)
#define MORPH_VECTOR_OF _as<vec<T, N>>
MORPH_GEOMETRY(T, dot, MORPH_VECTOR_OF b) {
    double sum = 0;
    MORPH_EACH(N) sum += double(a[i]) * double(b[i]);
    return T(sum);
}
MORPH_GEOMETRY(T, length) { return T(sqrt(dot(vec<double, N>(a), vec<double, N>(a)))); }
MORPH_GEOMETRY(T, distance, MORPH_VECTOR_OF b) { return length(a - b); }
MORPH_GEOMETRY(auto, normalize) { return a / length(a); }
MORPH_GEOMETRY(auto, faceforward, MORPH_VECTOR_OF b, MORPH_VECTOR_OF c) { return dot(c, b) < T(0) ? +a : -a; }
MORPH_GEOMETRY(auto, reflect, MORPH_VECTOR_OF normal) { return a - 2 * dot(normal, a) * normal; }
MORPH_GEOMETRY(auto, refract, MORPH_VECTOR_OF normal, _as<T> ratio) {
    T cosine = dot(normal, a), k = 1 - ratio * ratio * (1 - cosine * cosine);
    return k < T(0) ? vec<T, N>(0) : ratio * a - (ratio * cosine + sqrt(k)) * normal;
}
template <class T> vec<T, 3> cross(const _lanes<T, 3> &a, _as<vec<T, 3>> b) {
    return {a.y * b.z - b.y * a.z, a.z * b.x - b.z * a.x, a.x * b.y - b.x * a.y};
}

template <class T> constexpr uint _width = 8 * sizeof(T);
inline ulong _low_bits(uint count) { return count < 64 ? (1ul << count) - 1 : ~0ul; }
template <class T> ulong _bits(T a) { return ulong(a) & _low_bits(_width<T>); }
inline ulong _reversed(ulong bits, uint width) { return __builtin_bitreverse64(bits) >> (64 - width); }

MORPH_1(popcount, __builtin_popcountl(_bits(a)))
MORPH_1(clz, a ? __builtin_clzl(_bits(a)) - (64 - _width<T>) : _width<T>)
MORPH_1(ctz, a ? __builtin_ctzl(_bits(a)) : _width<T>)
MORPH_1(reverse_bits, _reversed(_bits(a), _width<T>))
MORPH_2(mulhi, (unsigned __int128)(__int128)a * (unsigned __int128)(__int128)b >> _width<T>)

MORPH_SCALAR T extract_bits(T a, uint offset, uint count) {
    if (ulong(offset) + count > _width<T>) return _unlikely<T>();
    ulong top = count ? _bits(a) << (64 - offset - count) : 0;
    return !count ? T(0) : T(-1) < T(0) ? T(long(top) >> (64 - count)) : T(top >> (64 - count));
}
MORPH_SCALAR T insert_bits(T a, _as<T> field, uint offset, uint count) {
    if (ulong(offset) + count > _width<T>) return _unlikely<T>();
    ulong mask = count ? _low_bits(count) << offset : 0;
    return T((_bits(a) & ~mask) | (count ? _bits(field) << offset & mask : 0));
}
MORPH_LANEWISE(T, extract_bits(MORPH_LANES_OF a, uint offset, uint count), extract_bits(a[i], offset, count))
MORPH_LANEWISE(T, insert_bits(MORPH_LANES_OF a, MORPH_VECTOR_OF b, uint offset, uint count), insert_bits(a[i], b[i], offset, count))

#define MORPH_PACKING(format, Part, N, least, most) \
    template <class = void> uint pack_float_to_##format(vec<float, N> a) { \
        return as_type<uint>(vec<Part, N>(rint(clamp(a, least, 1) * most))); \
    } \
    template <class = void> vec<float, N> unpack_##format##_to_float(uint a) { \
        return max(vec<float, N>(as_type<vec<Part, N>>(a)) / most, least); \
    }
MORPH_PACKING(unorm4x8, uchar, 4, 0, 255) MORPH_PACKING(snorm4x8, char, 4, -1, 127)
MORPH_PACKING(unorm2x16, ushort, 2, 0, 65535) MORPH_PACKING(snorm2x16, short, 2, -1, 32767)

namespace fast { using namespace metal; }
namespace precise { using namespace metal; }

}  // namespace metal
