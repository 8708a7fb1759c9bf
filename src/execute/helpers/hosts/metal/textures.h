// Textures and samplers.
#pragma once

namespace metal {

enum class access { sample, read, write, read_write };
enum class component { x, y, z, w };
struct sampler {};

struct bias { float value; explicit bias(float value) : value(value) {} };
struct level { float value; explicit level(float value) : value(value) {} };
struct min_lod_clamp { float value; explicit min_lod_clamp(float value) : value(value) {} };
template <int N> struct _gradient {
    vec<float, N> along[2];
    _gradient(vec<float, N> x, vec<float, N> y) : along{x, y} {}
};
typedef _gradient<2> gradient2d;
typedef _gradient<3> gradient3d, gradientcube;

template <class T, int N> struct _point { typedef vec<T, N> type; };
template <class T> struct _point<T, 1> { typedef T type; };
template <class T, _if_scalar<T> = 0> void _spread(T *to, T from) { *to = from; }
template <class T, int N> void _spread(T *to, const _lanes<T, N> &from) { MORPH_EACH(N) to[i] = from[i]; }

// A lookup that takes the arguments after its coordinate in their order.
struct _lookup : morph_lookup {
    bool needs_layer, needs_reference;
    float reference;
    component channel;

    template <class S, _if_scalar<S> = 0> void add(S scalar) {
        if (needs_layer) layer = scalar, needs_layer = false;
        else if (needs_reference) reference = scalar, needs_reference = false;
        else offset[0] = scalar;
    }
    template <int N> void add(const _lanes<int, N> &given) { _spread(offset, given); }
    template <int N> void add(const _gradient<N> &given) {
        has_gradient = true;
        MORPH_EACH(2) _spread(gradient[i], given.along[i]);
    }
    void add(metal::bias given) { bias = given.value; }
    void add(metal::level given) { has_level = true, level = given.value; }
    void add(min_lod_clamp given) { least_level = given.value; }
    void add(component given) { channel = given; }
};

template <class T, int Axes, bool IsCube, bool IsArray, bool IsDepth> struct _texture {
    typedef typename _point<T, IsDepth ? 1 : 4>::type Texel;
    typedef typename _point<float, Axes + IsCube>::type Position;
    typedef typename _point<uint, Axes>::type Index;

    struct morph_texture *it;

    uint _side(uint full, uint level) const { return level < it->levels ? max(full >> level, 1u) : _unlikely<uint>(); }
    uint get_width(uint level = 0) const { return _side(it->width, level); }
    uint get_height(uint level = 0) const { return _side(it->height, level); }
    uint get_depth(uint level = 0) const { return _side(it->depth, level); }
    uint get_array_size() const { return it->layers; }
    uint get_num_mip_levels() const { return it->levels; }
    uint get_num_samples() const { return it->samples; }

    static T _channel(const uint *words, int channel) {
        if constexpr (sizeof(T) == 4) return as_type<T>(words[channel]);
        else return __is_integral(T) ? T(words[channel]) : T(as_type<float>(words[channel]));
    }

    static Texel _texel(const uint *words) {
        if (!words) return _unlikely<Texel>();
        if constexpr (IsDepth) return _channel(words, 0);
        else return {_channel(words, 0), _channel(words, 1), _channel(words, 2), _channel(words, 3)};
    }

    // The numbers after an index are a face, a layer, and a level or a sample, as far as the texture has them.
    template <class... Rest> uint *_find(Index index, Rest... rest) const {
        uint at[3] = {}, numbers[4] = {uint(rest)...};
        _spread(at, index);
        if (IsCube || IsArray) at[2] = IsCube && IsArray ? numbers[0] + 6 * numbers[1] : numbers[0];
        return morph_texel(it, Axes, at, numbers[IsCube + IsArray]);
    }

    template <class... Rest> static _lookup _way(bool compares, Position position, const Rest &...rest) {
        _lookup way = {};
        way.axes = Axes, way.is_cube = IsCube, way.needs_layer = IsArray, way.needs_reference = compares;
        way.least_level = -INFINITY;
        _spread(way.at, position);
        (way.add(rest), ...);
        return way;
    }

    template <class... Rest> Texel read(Index index, Rest... rest) const { return _texel(_find(index, rest...)); }

    template <class... Rest> void write(vec<T, 4> texel, Index index, Rest... rest) const {
        uint *words = _find(index, rest...);
        MORPH_EACH(words ? it->channels : 0) {
            if constexpr (__is_integral(T)) words[i] = texel[i];
            else words[i] = as_type<uint>(it->least <= 0 ? clamp(float(texel[i]), it->least, 1) : float(texel[i]));
        }
    }

    template <class... Rest> Texel sample(sampler, Position position, const Rest &...rest) const {
        _lookup way = _way(false, position, rest...);
        return _texel(morph_sample(it, &way));
    }

    template <class... Rest> T sample_compare(sampler, Position position, const Rest &...rest) const {
        _lookup way = _way(true, position, rest...);
        return way.reference < _channel(morph_sample(it, &way), 0);
    }

    template <class... Rest> vec<T, 4> gather(sampler, Position position, const Rest &...rest) const {
        _lookup way = _way(false, position, rest...);
        vec<T, 4> result;
        MORPH_EACH(4) result[i] = _channel(morph_corner(it, &way, i), int(way.channel));
        return result;
    }

    template <class... Rest> vec<T, 4> gather_compare(sampler, Position position, const Rest &...rest) const {
        _lookup way = _way(true, position, rest...);
        vec<T, 4> result;
        MORPH_EACH(4) result[i] = way.reference < _channel(morph_corner(it, &way, i), 0);
        return result;
    }

    void fence() const {}

#define MORPH_TEXEL_ATOMIC(name) \
    vec<T, 4> atomic_##name(Index index, uint layer, vec<T, 4> operand) const { \
        atomic<T> *texel = (atomic<T> *)(IsArray ? _find(index, layer) : _find(index)); \
        return texel ? atomic_##name##_explicit(texel, operand.x, memory_order_relaxed) : _unlikely<T>(); \
    } \
    vec<T, 4> atomic_##name(Index index, vec<T, 4> operand) const { return atomic_##name(index, 0, operand); }
    MORPH_TEXEL_ATOMIC(fetch_add) MORPH_TEXEL_ATOMIC(fetch_sub) MORPH_TEXEL_ATOMIC(fetch_min) MORPH_TEXEL_ATOMIC(fetch_max)
    MORPH_TEXEL_ATOMIC(fetch_and) MORPH_TEXEL_ATOMIC(fetch_or) MORPH_TEXEL_ATOMIC(fetch_xor) MORPH_TEXEL_ATOMIC(exchange)
};

#define MORPH_TEXTURE(name, ...) \
    template <class T, access = access::sample> struct name : _texture<T, __VA_ARGS__> {};
#define MORPH_TEXTURES(name, axes, is_cube, is_depth) \
    MORPH_TEXTURE(name, axes, is_cube, false, is_depth) MORPH_TEXTURE(name##_array, axes, is_cube, true, is_depth)
MORPH_TEXTURES(texture1d, 1, false, false) MORPH_TEXTURES(texture2d, 2, false, false)
MORPH_TEXTURES(texture2d_ms, 2, false, false) MORPH_TEXTURES(texturecube, 2, true, false)
MORPH_TEXTURES(depth2d, 2, false, true) MORPH_TEXTURES(depth2d_ms, 2, false, true)
MORPH_TEXTURES(depthcube, 2, true, true) MORPH_TEXTURE(texture3d, 3, false, false, false)

}  // namespace metal
