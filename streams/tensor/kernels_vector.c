/* The vector kernels, written once over lanes.h.
 *
 * A function that takes the element type is inlined once for each type, so its switch costs nothing. What a
 * double cannot do, such as a sum that overflows or an integer past 2^52, is left to the scalar kernels. */
#include <math.h>

#include "streams/tensor/kernels.h"
#include "streams/tensor/lanes.h"

#ifdef LANES_NAME

#define EXACT_IN_DOUBLE 0x1p52 /* integers below this are, and so are their differences */

/* FLOAT_LANES elements as doubles. */
struct wide {
    doubles half[2];
};

LANES_INLINE floats floats_select(ints mask, floats chosen, float otherwise)
{
    return (floats)((mask & (ints)chosen) | (~mask & (ints)(otherwise + (floats){ 0 })));
}

LANES_INLINE doubles doubles_select(longs mask, doubles chosen, double otherwise)
{
    return (doubles)((mask & (longs)chosen) | (~mask & (longs)(otherwise + (doubles){ 0 })));
}

LANES_INLINE doubles doubles_abs(doubles x)
{
    return (doubles)((longs)x & INT64_MAX);
}

#define FOLD(name, vector, result, lanes, combine) \
    LANES_INLINE result name(vector x)             \
    {                                              \
        result all = x[0];                         \
        for (int lane = 1; lane < (lanes); lane++) \
            all = combine(all, x[lane]);           \
        return all;                                \
    }
#define ADD(a, b) ((a) + (b))

FOLD(ints_total, ints, int32_t, FLOAT_LANES, ADD)
FOLD(longs_total, longs, int64_t, DOUBLE_LANES, ADD)
FOLD(doubles_total, doubles, double, DOUBLE_LANES, ADD)
FOLD(floats_least, floats, float, FLOAT_LANES, MIN)
FOLD(floats_most, floats, float, FLOAT_LANES, MAX)
FOLD(doubles_least, doubles, double, DOUBLE_LANES, MIN)
FOLD(doubles_most, doubles, double, DOUBLE_LANES, MAX)

/* The types that a float holds exactly. */
#define FOR_NARROW_TYPES(each) \
    each(DT_BOOL) each(DT_INT8) each(DT_UINT8) each(DT_INT16) each(DT_UINT16) FOR_NARROW_FLOATS(each)
#define FOR_NARROW_FLOATS(each) each(DT_FLOAT16) each(DT_BFLOAT16) each(DT_FLOAT32)

LANES_INLINE floats load_floats(enum datatype type, const char *elements, size_t at)
{
    switch (type) {
    case DT_BOOL:
        return __builtin_convertvector(-(ints_load_uint8(elements + at) != 0), floats);
    case DT_INT8:
        return __builtin_convertvector(ints_load_int8(elements + at), floats);
    case DT_UINT8:
        return __builtin_convertvector(ints_load_uint8(elements + at), floats);
    case DT_INT16:
        return __builtin_convertvector(ints_load_int16(elements + 2 * at), floats);
    case DT_UINT16:
        return __builtin_convertvector(ints_load_uint16(elements + 2 * at), floats);
    case DT_FLOAT16:
        return floats_load_float16(elements + 2 * at);
    case DT_BFLOAT16:
        return (floats)((uints)ints_load_uint16(elements + 2 * at) << 16);
    default:
        return LOAD(floats, elements + 4 * at);
    }
}

LANES_INLINE struct wide load_wide(enum datatype type, const char *elements, size_t at)
{
    if (type == DT_FLOAT64)
        return (struct wide){ { LOAD(doubles, elements + 8 * at),
                                LOAD(doubles, elements + 8 * (at + DOUBLE_LANES)) } };
    floats x = load_floats(type, elements, at);
    return (struct wide){ { doubles_of_low_half(x), doubles_of_high_half(x) } };
}

LANES_INLINE void widen_narrow(enum datatype type, const char *elements, size_t count, double *into)
{
    for (size_t at = 0; at < count; at += FLOAT_LANES) {
        struct wide x = load_wide(type, elements, at);
        memcpy(into + at, &x.half[0], sizeof x.half[0]);
        memcpy(into + at + DOUBLE_LANES, &x.half[1], sizeof x.half[1]);
    }
}

LANES_TARGET static void widen(enum datatype type, const void *elements, size_t count, double *into)
{
#define NARROW(type)                               \
    case type:                                     \
        widen_narrow(type, elements, count, into); \
        break;
#define WIDE(type, in_c)                                                               \
    case type:                                                                         \
        for (size_t at = 0; at < count; at++)                                          \
            into[at] = (double)LOAD(in_c, (const char *)elements + at * sizeof(in_c)); \
        break;
    switch (type) {
        FOR_NARROW_TYPES(NARROW)
        WIDE(DT_INT32, int32_t)
        WIDE(DT_UINT32, uint32_t)
        WIDE(DT_INT64, int64_t)
        WIDE(DT_UINT64, uint64_t)
    default:
        memcpy(into, elements, count * sizeof *into);
    }
#undef NARROW
#undef WIDE
}

/* A block is first tallied as if all were finite, which is twice as fast, and again with care if its sum says
 * otherwise. Where such blocks have been common, the first try is skipped. */
static bool expects_nonfinite(const struct stats *stats)
{
    return stats_nonfinite(stats) > stats->count / KERNEL_BLOCK;
}

/* Fills in what the lanes did not count, and adds the block. False if its sum is not finite. */
static bool finish_block(struct stats *stats, struct stats *block, double sum)
{
    if (!isfinite(sum))
        return false;
    block->sum = sum;
    block->zero = block->count - block->negative - block->positive - stats_nonfinite(block);
    stats_merge(stats, block);
    return true;
}

LANES_INLINE bool count_floats(enum datatype type, const char *elements, size_t count, bool careful,
                               struct stats *stats)
{
    floats min = INFINITY + (floats){ 0 }, max = -min;
    doubles low_sum = { 0 }, high_sum = { 0 };
    ints negative = { 0 }, positive = { 0 }, finite = { 0 }, neg_inf = { 0 }, pos_inf = { 0 };
    for (size_t at = 0; at < count; at += FLOAT_LANES) {
        floats x = load_floats(type, elements, at);
        ints keep = careful ? (floats)((ints)x & INT32_MAX) < INFINITY : ~(ints){ 0 };
        if (careful) {
            finite -= keep;
            neg_inf -= x == -INFINITY;
            pos_inf -= x == INFINITY;
        }
        min = floats_min(min, floats_select(keep, x, INFINITY));
        max = floats_max(max, floats_select(keep, x, -INFINITY));
        x = floats_select(keep, x, 0);
        negative -= x < 0;
        positive -= x > 0;
        low_sum += doubles_of_low_half(x);
        high_sum += doubles_of_high_half(x);
    }
    struct stats block = { .count = count, .min = floats_least(min), .max = floats_most(max) };
    block.negative = ints_total(negative);
    block.positive = ints_total(positive);
    block.neg_inf = ints_total(neg_inf);
    block.pos_inf = ints_total(pos_inf);
    block.nan = careful ? count - ints_total(finite + neg_inf + pos_inf) : 0;
    return finish_block(stats, &block, doubles_total(low_sum + high_sum));
}

struct double_counts {
    doubles min, max;
    longs negative, positive, finite, neg_inf, pos_inf;
};

/* Returns what is to be added to the sum. */
LANES_INLINE doubles count_lanes(struct double_counts *counts, doubles x, bool careful, double threshold)
{
    longs keep = careful ? doubles_abs(x) < INFINITY : ~(longs){ 0 };
    if (careful) {
        counts->finite -= keep;
        counts->neg_inf -= x == -INFINITY;
        counts->pos_inf -= x == INFINITY;
        x = doubles_select(keep & (doubles_abs(x) > threshold), x, 0);
    }
    counts->min = doubles_min(counts->min, doubles_select(keep, x, INFINITY));
    counts->max = doubles_max(counts->max, doubles_select(keep, x, -INFINITY));
    counts->negative -= x < 0;
    counts->positive -= x > 0;
    return x;
}

/* Of a, or with `subtract` of a - b. Only a careful pass applies the threshold. */
LANES_INLINE bool count_doubles(enum datatype type, const char *a, bool subtract, const char *b, size_t count,
                                bool careful, double threshold, struct stats *stats)
{
    struct double_counts counts = { .min = INFINITY + (doubles){ 0 }, .max = -INFINITY + (doubles){ 0 } };
    doubles low_sum = { 0 }, high_sum = { 0 };
    for (size_t at = 0; at < count; at += FLOAT_LANES) {
        struct wide x = load_wide(type, a, at), y = subtract ? load_wide(type, b, at) : (struct wide){ 0 };
        low_sum += count_lanes(&counts, x.half[0] - y.half[0], careful, threshold);
        high_sum += count_lanes(&counts, x.half[1] - y.half[1], careful, threshold);
    }
    struct stats block = { .count = count,
                           .min = doubles_least(counts.min),
                           .max = doubles_most(counts.max) };
    block.negative = longs_total(counts.negative);
    block.positive = longs_total(counts.positive);
    block.neg_inf = longs_total(counts.neg_inf);
    block.pos_inf = longs_total(counts.pos_inf);
    block.nan = careful ? count - longs_total(counts.finite + counts.neg_inf + counts.pos_inf) : 0;
    return finish_block(stats, &block, doubles_total(low_sum + high_sum));
}

/* False if the doubles are not exact. */
LANES_TARGET static bool widen_integers(enum datatype type, const void *elements, size_t count, double *into)
{
    widen(type, elements, count, into);
    doubles largest = { 0 };
    for (size_t at = 0; at < count && datatype_size(type) == 8; at += DOUBLE_LANES)
        largest = doubles_max(largest, doubles_abs(LOAD(doubles, into + at)));
    return doubles_most(largest) < EXACT_IN_DOUBLE;
}

LANES_TARGET static bool try_count(enum datatype type, const void *elements, size_t count,
                                   struct stats *stats)
{
    bool hopeful = !expects_nonfinite(stats);
    double wide[KERNEL_BLOCK];
#define NARROW(type)                                                             \
    case type:                                                                   \
        return (hopeful && count_floats(type, elements, count, false, stats)) || \
               count_floats(type, elements, count, true, stats);
    switch (type) {
        FOR_NARROW_TYPES(NARROW)
    case DT_FLOAT64:
        return (hopeful && count_doubles(DT_FLOAT64, elements, false, NULL, count, false, 0, stats)) ||
               count_doubles(DT_FLOAT64, elements, false, NULL, count, true, 0, stats);
    default:
        return widen_integers(type, elements, count, wide) && try_count(DT_FLOAT64, wide, count, stats);
    }
#undef NARROW
}

static void counts(enum datatype type, const void *elements, size_t count, struct stats *stats)
{
    if (!try_count(type, elements, count, stats))
        KERNELS_SCALAR.counts(type, elements, count, stats);
}

LANES_TARGET static bool try_difference(enum datatype type, const void *a, const void *b, size_t count,
                                        double threshold, struct stats *stats)
{
    bool hopeful = threshold == 0 && !expects_nonfinite(stats);
    double wide_a[KERNEL_BLOCK], wide_b[KERNEL_BLOCK];
#define FLOAT(type)                                                                    \
    case type:                                                                         \
        return (hopeful && count_doubles(type, a, true, b, count, false, 0, stats)) || \
               count_doubles(type, a, true, b, count, true, threshold, stats);
    switch (type) {
        FOR_NARROW_FLOATS(FLOAT)
        FLOAT(DT_FLOAT64)
    default:
        return widen_integers(type, a, count, wide_a) && widen_integers(type, b, count, wide_b) &&
               try_difference(DT_FLOAT64, wide_a, wide_b, count, threshold, stats);
    }
#undef FLOAT
}

static void stats_of_difference(enum datatype type, const void *a, const void *b, size_t count,
                                long double threshold, struct stats *stats)
{
    double rounded_down = (double)threshold > threshold ? nextafter((double)threshold, 0) : (double)threshold;
    if (!try_difference(type, a, b, count, rounded_down, stats))
        KERNELS_SCALAR.stats_of_difference(type, a, b, count, threshold, stats);
}

LANES_TARGET static void sum_abs(const double *x, size_t count, long double *sum)
{
    doubles low = { 0 }, high = { 0 };
    for (size_t at = 0; at < count; at += FLOAT_LANES) {
        low += doubles_abs(LOAD(doubles, x + at));
        high += doubles_abs(LOAD(doubles, x + at + DOUBLE_LANES));
    }
    double total = doubles_total(low + high);
    if (isinf(total))
        KERNELS_SCALAR.sum_abs(x, count, sum);
    else
        *sum += total;
}

LANES_TARGET static void sum_change(const double *x, const double *previous, size_t count,
                                    struct change_sums *sums)
{
    doubles differences = { 0 }, magnitudes = { 0 };
    for (size_t at = 0; at < count; at += DOUBLE_LANES) {
        doubles before = LOAD(doubles, previous + at);
        differences += doubles_abs(LOAD(doubles, x + at) - before);
        magnitudes += doubles_abs(before);
    }
    double difference = doubles_total(differences), magnitude = doubles_total(magnitudes);
    if (isinf(difference) || isinf(magnitude)) {
        KERNELS_SCALAR.sum_change(x, previous, count, sums);
    } else {
        sums->abs_difference += difference;
        sums->abs_previous += magnitude;
    }
}

/* Whether a sum of squares lost nothing to overflow or underflow. `bits` is all that was squared, ORed. */
LANES_INLINE bool squares_are_sound(double sum, longs bits)
{
    return sum < 0x1p1000 && (sum > 0x1p-900 || !longs_total((bits & INT64_MAX) != 0));
}

LANES_TARGET static void sum_products(const double *a, const double *b, size_t count,
                                      struct product_sums *sums)
{
    doubles ab = { 0 }, aa = { 0 }, bb = { 0 };
    longs a_bits = { 0 }, b_bits = { 0 };
    for (size_t at = 0; at < count; at += DOUBLE_LANES) {
        doubles x = LOAD(doubles, a + at), y = LOAD(doubles, b + at);
        longs finite = (doubles_abs(x) < INFINITY) & (doubles_abs(y) < INFINITY);
        x = doubles_select(finite, x, 0);
        y = doubles_select(finite, y, 0);
        ab += x * y;
        aa += x * x;
        bb += y * y;
        a_bits |= (longs)x;
        b_bits |= (longs)y;
    }
    if (squares_are_sound(doubles_total(aa), a_bits) && squares_are_sound(doubles_total(bb), b_bits)) {
        sums->ab += doubles_total(ab);
        sums->aa += doubles_total(aa);
        sums->bb += doubles_total(bb);
    } else {
        KERNELS_SCALAR.sum_products(a, b, count, sums);
    }
}

LANES_TARGET static size_t count_within(const double *x, size_t count, double low, double high)
{
    longs within = { 0 };
    for (size_t at = 0; at < count; at += DOUBLE_LANES) {
        doubles value = LOAD(doubles, x + at);
        within -= (value >= low) & (value <= high);
    }
    return longs_total(within);
}

LANES_TARGET static size_t count_close(const double *a, const double *b, size_t count,
                                       struct tolerance tolerance, double *largest)
{
    longs close = { 0 };
    doubles most = { 0 };
    for (size_t at = 0; at < count; at += DOUBLE_LANES) {
        doubles y = LOAD(doubles, b + at), error = doubles_abs(LOAD(doubles, a + at) - y);
        close -= error <= tolerance.atol + tolerance.rtol * doubles_abs(y);
        most = doubles_max(most, doubles_select(error < INFINITY, error, INFINITY));
    }
    *largest = doubles_most(most);
    return longs_total(close);
}

const struct kernels *kernels_vector(void)
{
    static const struct kernels kernels = {
        LANES_NAME, widen,        counts,       stats_of_difference, sum_abs,
        sum_change, sum_products, count_within, count_close,
    };
    static enum { UNKNOWN, ABSENT, PRESENT } support; /* asking the processor is slow in a virtual machine */
    if (support == UNKNOWN)
        support = lanes_supported() ? PRESENT : ABSENT;
    return support == PRESENT ? &kernels : NULL;
}

#else

const struct kernels *kernels_vector(void)
{
    return NULL;
}

#endif
