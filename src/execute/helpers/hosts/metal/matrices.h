// Matrices of C columns and R rows.
#pragma once

namespace metal {

template <class T, int C, int R> struct matrix {
    vec<T, R> columns[C];

    matrix() = default;
    template <class S, _if_scalar<S> = 0> explicit matrix(S diagonal) : columns() {
        MORPH_EACH(C < R ? C : R) columns[i][i] = diagonal;
    }
    template <class S> explicit matrix(const matrix<S, C, R> &other) { MORPH_EACH(C) columns[i] = vec<T, R>(other[i]); }
    template <class A, class B, class... Rest> matrix(const A &a, const B &b, const Rest &...rest) {
        if constexpr (sizeof...(Rest) + 2 == C) {
            const vec<T, R> given[] = {a, b, rest...};
            MORPH_EACH(C) columns[i] = given[i];
        } else {
            static_assert(sizeof...(Rest) + 2 == C * R, "a matrix is made from the wrong number of components");
            const T given[] = {T(a), T(b), T(rest)...};
            MORPH_EACH(C * R) columns[i / R][i % R] = given[i];
        }
    }

    vec<T, R> &operator[](long index) { return (*(vec<T, R>(*)[C])this)[index]; }
    const vec<T, R> &operator[](long index) const { return (*(const vec<T, R>(*)[C])this)[index]; }
    template <class B> void operator+=(const B &b) { *this = *this + b; }
    template <class B> void operator-=(const B &b) { *this = *this - b; }
    template <class B> void operator*=(const B &b) { *this = *this * b; }
};

#define MORPH_MATRIX const matrix<T, C, R> &
#define MORPH_COLUMNWISE(head, ...) \
    template <class T, int C, int R> matrix<T, C, R> head { \
        matrix<T, C, R> result; \
        MORPH_EACH(C) result[i] = __VA_ARGS__; \
        return result; \
    }
MORPH_COLUMNWISE(operator+(MORPH_MATRIX a, MORPH_MATRIX b), a[i] + b[i])
MORPH_COLUMNWISE(operator-(MORPH_MATRIX a, MORPH_MATRIX b), a[i] - b[i])
MORPH_COLUMNWISE(operator-(MORPH_MATRIX a), -a[i])
MORPH_COLUMNWISE(operator*(MORPH_MATRIX a, _as<T> b), a[i] * b)
MORPH_COLUMNWISE(operator*(_as<T> a, MORPH_MATRIX b), a * b[i])
MORPH_COLUMNWISE(operator/(MORPH_MATRIX a, _as<T> b), a[i] / b)

template <class T, int C, int R> vec<T, R> operator*(MORPH_MATRIX m, const _lanes<T, C> &v) {
    vec<T, R> sum = m[0] * v[0];
    MORPH_EACH(C - 1) sum = sum + m[i + 1] * v[i + 1];
    return sum;
}

template <class T, int C, int R> matrix<T, R, C> transpose(MORPH_MATRIX m) {
    matrix<T, R, C> result;
    MORPH_EACH(C * R) result[i % R][i / R] = m[i / R][i % R];
    return result;
}

template <class T, int C, int R> vec<T, C> operator*(const _lanes<T, R> &v, MORPH_MATRIX m) { return transpose(m) * v; }

template <class T, int C, int R, int K> matrix<T, K, R> operator*(MORPH_MATRIX a, const matrix<T, K, C> &b) {
    matrix<T, K, R> result;
    MORPH_EACH(K) result[i] = a * b[i];
    return result;
}

// The determinant of the columns from `column` on, and of the rows that are not in the mask.
template <class T, int N> double _minor(const matrix<T, N, N> &m, int column, int used_rows) {
    double sum = column == N, sign = 1;
    MORPH_EACH(N) {
        if (used_rows >> i & 1) continue;
        sum += sign * double(m[column][i]) * _minor(m, column + 1, used_rows | 1 << i);
        sign = -sign;
    }
    return sum;
}

template <class T, int N> T determinant(const matrix<T, N, N> &m) { return T(_minor(m, 0, 0)); }

#define MORPH_MATRICES(T, C) \
    typedef matrix<T, C, 2> T##C##x2; \
    typedef matrix<T, C, 3> T##C##x3; \
    typedef matrix<T, C, 4> T##C##x4;
MORPH_MATRICES(float, 2) MORPH_MATRICES(float, 3) MORPH_MATRICES(float, 4)
MORPH_MATRICES(half, 2) MORPH_MATRICES(half, 3) MORPH_MATRICES(half, 4)

}  // namespace metal
