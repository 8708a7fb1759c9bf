// Finds texels. As in the reference interpreter, a sampler takes the nearest texel of the nearest level and clamps to
// the edge, and the level of detail follows the steepest slope.

#include "runner.h"

#include <math.h>

static unsigned side(unsigned full, unsigned level) { return full >> level ? full >> level : 1; }

static void extent(const struct morph_texture *it, unsigned axes, unsigned level, unsigned size[3]) {
    size[0] = side(it->width, level);
    size[1] = side(it->height, level);
    size[2] = axes == 3 ? side(it->depth, level) : it->depth;
}

unsigned *morph_texel(struct morph_texture *it, unsigned axes, const unsigned at[3], unsigned level_or_sample) {
    if (level_or_sample >= it->levels * it->samples) return 0;
    unsigned size[3], *words = it->words;
    for (unsigned n = 0;; n++, words += 4 * size[0] * size[1] * size[2]) {
        extent(it, axes, it->samples > 1 ? 0 : n, size);
        if (n == level_or_sample) break;
    }
    if (at[0] >= size[0] || at[1] >= size[1] || at[2] >= size[2]) return 0;
    return words + 4 * (at[0] + size[0] * (at[1] + size[1] * at[2]));
}

static unsigned clamped(double x, unsigned count) { return x >= count ? count - 1 : x > 0 ? (unsigned)x : 0; }

// Turns a direction into a position on a face of a cube, and gives the face.
static unsigned cube_face(double along[3]) {
    double x = along[0], y = along[1], z = along[2], major, across, down;
    unsigned axis = fabs(z) >= fmax(fabs(x), fabs(y)) ? 2 : fabs(y) >= fabs(x);
    if (axis == 2) major = z, across = z < 0 ? -x : x, down = -y;
    else if (axis == 1) major = y, across = x, down = y < 0 ? -z : z;
    else major = x, across = x < 0 ? z : -z, down = -y;
    along[0] = 0.5 * across / fabs(major) + 0.5;
    along[1] = 0.5 * down / fabs(major) + 0.5;
    return 2 * axis + (major < 0);
}

static const unsigned *nearest(struct morph_texture *it, const struct morph_lookup *way, unsigned level, const double shift[3]) {
    double along[3] = {way->at[0], way->at[1], way->at[2]};
    unsigned size[3], at[3] = {0, 0, clamped(way->layer, it->layers)};
    if (way->is_cube) at[2] = 6 * at[2] + cube_face(along);
    extent(it, way->axes, level, size);
    for (unsigned axis = 0; axis < way->axes; axis++)
        at[axis] = clamped(floor(along[axis] * size[axis] + shift[axis]) + way->offset[axis], size[axis]);
    const unsigned *texel = morph_texel(it, way->axes, at, level);
    if (!texel) morph_unable("a texture of another kind is bound");
    return texel;
}

const unsigned *morph_sample(struct morph_texture *it, const struct morph_lookup *way) {
    double level = way->level, steepest = 0;
    if (!way->has_level) {
        for (unsigned along = 0; along < 2; along++)
            for (unsigned axis = 0; axis < way->axes + way->is_cube; axis++) {
                double slope = way->has_gradient ? way->gradient[along][axis] : morph_derivative(way->at[axis], along, 1);
                steepest = fmax(steepest, fabs(slope));
            }
        level = log2(steepest * it->width);
    }
    level = fmax(level + way->bias, way->least_level);
    return nearest(it, way, clamped(ceil(level - 0.5), it->levels), (double[3]){0});
}

const unsigned *morph_corner(struct morph_texture *it, const struct morph_lookup *way, unsigned corner) {
    static const double shifts[4][3] = {{-0.5, 0.5}, {0.5, 0.5}, {0.5, -0.5}, {-0.5, -0.5}};
    return nearest(it, way, 0, shifts[corner]);
}
