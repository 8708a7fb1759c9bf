// What involves other invocations: atomics, barriers, derivatives, and the functions of SIMD groups and quads.
#pragma once

namespace metal {

enum memory_order { memory_order_relaxed };

// Invocations take turns, so a plain access is atomic.
template <class T> struct atomic { T value; };
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<ulong> atomic_ulong;
typedef atomic<float> atomic_float;

template <class T> T _wrapping_sum(T a, T b) { return __is_integral(T) ? T(ulong(a) + ulong(b)) : T(double(a) + double(b)); }
template <class T> T _wrapping_difference(T a, T b) { return __is_integral(T) ? T(ulong(a) - ulong(b)) : T(double(a) - double(b)); }

template <class T> T atomic_load_explicit(const volatile atomic<T> *object, memory_order) { return object->value; }
#define MORPH_ATOMIC(name, ...) \
    template <class T> T atomic_##name##_explicit(volatile atomic<T> *object, _as<T> b, memory_order) { \
        T a = object->value; \
        object->value = __VA_ARGS__; \
        return a; \
    }
MORPH_ATOMIC(store, b) MORPH_ATOMIC(exchange, b) MORPH_ATOMIC(min, min(a, b)) MORPH_ATOMIC(max, max(a, b))
MORPH_ATOMIC(fetch_add, _wrapping_sum(a, b)) MORPH_ATOMIC(fetch_sub, _wrapping_difference(a, b))
MORPH_ATOMIC(fetch_min, min(a, b)) MORPH_ATOMIC(fetch_max, max(a, b))
MORPH_ATOMIC(fetch_and, a & b) MORPH_ATOMIC(fetch_or, a | b) MORPH_ATOMIC(fetch_xor, a ^ b)

template <class T>
bool atomic_compare_exchange_weak_explicit(volatile atomic<T> *object, _as<T> *expected, _as<T> desired, memory_order, memory_order) {
    T found = object->value;
    if (found == *expected) return object->value = desired, true;
    return *expected = found, false;
}

enum class mem_flags { mem_none, mem_device, mem_threadgroup, mem_texture = 4, mem_object_data = 8 };
inline mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void threadgroup_barrier(mem_flags) { morph_barrier(); }
inline void discard_fragment() { morph_discard(); }

MORPH_1(dfdx, morph_derivative(a, 0, false))
MORPH_1(dfdy, morph_derivative(a, 1, false))
MORPH_1(fwidth, abs(dfdx(a)) + abs(dfdy(a)))

// The values that the lanes of a SIMD group have at one call.
template <class T> struct _meeting {
    const void *values[MORPH_LANES];
    uint own;

    explicit _meeting(const T &value) : own(morph_meet(&value, sizeof value, values)) {}
    T operator[](ulong lane) const { return lane < MORPH_LANES && values[lane] ? *(const T *)values[lane] : _unlikely<T>(); }

    // Combines the values of the lanes before `end`.
    template <class Combine> T fold(uint end, T empty, Combine combine) const {
        bool is_first = true;
        MORPH_EACH(end) if (values[i]) empty = is_first ? (*this)[i] : T(combine(empty, (*this)[i])), is_first = false;
        return empty;
    }
};

inline void simdgroup_barrier(mem_flags) { _meeting<bool>{true}; }

MORPH_2(_sum, _wrapping_sum(a, b))
MORPH_2(_product, __is_integral(T) ? T(ulong(a) * ulong(b)) : T(double(a) * double(b)))

#define MORPH_FOLD(name, end, empty, ...) \
    template <class T> T simd_##name(T value) { \
        _meeting<T> all(value); \
        return all.fold(end, T(empty), [](T a, T b) { return __VA_ARGS__; }); \
    }
#define MORPH_SCANS(name, empty) \
    MORPH_FOLD(name, MORPH_LANES, empty, _##name(a, b)) \
    MORPH_FOLD(prefix_inclusive_##name, all.own + 1, empty, _##name(a, b)) \
    MORPH_FOLD(prefix_exclusive_##name, all.own, empty, _##name(a, b))
MORPH_SCANS(sum, 0) MORPH_SCANS(product, 1)
MORPH_FOLD(min, MORPH_LANES, 0, min(a, b)) MORPH_FOLD(max, MORPH_LANES, 0, max(a, b))
MORPH_FOLD(and, MORPH_LANES, 0, a & b) MORPH_FOLD(or, MORPH_LANES, 0, a | b) MORPH_FOLD(xor, MORPH_LANES, 0, a ^ b)
MORPH_FOLD(all, MORPH_LANES, 0, a && b) MORPH_FOLD(any, MORPH_LANES, 0, a || b)
MORPH_FOLD(broadcast_first, MORPH_LANES, 0, a)

#define MORPH_SHUFFLE(name, ...) \
    template <class T> T name(T value, ushort given) { \
        _meeting<T> all(value); \
        return all[__VA_ARGS__]; \
    }
MORPH_SHUFFLE(simd_broadcast, given) MORPH_SHUFFLE(simd_shuffle, given) MORPH_SHUFFLE(simd_shuffle_xor, all.own ^ given)
MORPH_SHUFFLE(simd_shuffle_up, all.own - given) MORPH_SHUFFLE(simd_shuffle_down, all.own + given)
MORPH_SHUFFLE(quad_broadcast, (all.own & ~3u) + given) MORPH_SHUFFLE(quad_shuffle_xor, all.own ^ given)

struct simd_vote {
    typedef ulong vote_t;
    vote_t bits;
    explicit operator vote_t() const { return bits; }
};

template <class = void> simd_vote simd_ballot(bool value) {
    _meeting<bool> all(value);
    ulong bits = 0;
    MORPH_EACH(MORPH_LANES) bits |= ulong(all.values[i] && all[i]) << i;
    return {bits};
}

template <class = void> bool simd_is_first() {
    _meeting<bool> all(true);
    return !all.fold(all.own, false, [](bool, bool) { return true; });
}

}  // namespace metal
