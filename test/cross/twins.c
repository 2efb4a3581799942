/* Compares this processor's vector kernels with their scalar twins on seeded random blocks, and prints the
 * name of what it tested. It needs only the C library, so that it is easy to cross-compile. */
#include <math.h>
#include <stdio.h>

#include "streams/tensor/kernels.h"

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition))

static uint64_t round_number;

static void fail(const char *what)
{
    fprintf(stderr, "round %llu: %s is false\n", (unsigned long long)round_number, what);
    exit(1);
}

static uint64_t random_bits(void)
{
    return (uint64_t)mrand48() << 32 ^ (uint64_t)lrand48() << 1 ^ (uint64_t)lrand48();
}

enum flavour { ANY_BITS, MODERATE, MOSTLY_ZERO, MODERATE_WITH_SPECIALS, ONLY_SPECIALS, FLAVOURS };

static uint64_t random_element(enum datatype type, enum flavour flavour)
{
    unsigned width = 8 * (unsigned)datatype_size(type);
    uint64_t bits = random_bits() >> (64 - width), sign = (uint64_t)1 << (width - 1);
    unsigned fraction = type == DT_FLOAT16 ? 10 : type == DT_BFLOAT16 ? 7 : type == DT_FLOAT32 ? 23 : 52;
    uint64_t infinity = (sign - 1) >> fraction << fraction;
    if (flavour == ANY_BITS)
        return bits;
    if (flavour == ONLY_SPECIALS || (flavour == MODERATE_WITH_SPECIALS && lrand48() % 200 == 0)) {
        uint64_t specials[] = { infinity, infinity | sign, sign - 1, sign, UINT64_MAX, infinity - 1, 1 };
        return specials[lrand48() % (round_number % 2 ? 3 : (long)COUNT_OF(specials))];
    }
    if (flavour == MOSTLY_ZERO && lrand48() % 8)
        return 0;
    if (!datatype_is_float(type))
        return bits % 1000 - (DATATYPES[type].class == ELEMENT_SIGNED ? 500 : 0);
    return (bits & (sign | (((uint64_t)4 << fraction) - 1))) | sign >> 1;
}

static void fill(enum datatype type, char *elements, size_t count, enum flavour flavour)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_element(type, flavour);
        memcpy(elements + i * datatype_size(type), &bits, datatype_size(type));
    }
}

static bool is_near(long double got, long double want, long double scale)
{
    return got == want || (isnan(got) && isnan(want)) || fabsl(got - want) <= 1e-12 * scale;
}

static void expect_same_stats(const struct stats *got, const struct stats *want)
{
    EXPECT(got->count == want->count && got->negative == want->negative && got->zero == want->zero);
    EXPECT(got->positive == want->positive && got->nan == want->nan);
    EXPECT(got->neg_inf == want->neg_inf && got->pos_inf == want->pos_inf);
    EXPECT(got->min == want->min && got->max == want->max);
    EXPECT(is_near(got->sum, want->sum, MAX(want->max, -want->min) * want->count));
}

/* Index 0 is the vector kernels' result, and 1 the scalar twin's. */
static void compare_tallies(const struct kernels *twins[2], enum datatype type, const char *a, const char *b,
                            size_t count)
{
    struct stats plain[2] = { 0 }, difference[2] = { 0 }, tolerant[2] = { 0 };
    long double threshold = fabsl(kernel_difference(type, a, b, 0, 0));
    for (int i = 0; i < 2; i++) {
        twins[i]->counts(type, a, count, &plain[i]);
        twins[i]->counts(type, b, count, &plain[i]);
        twins[i]->stats_of_difference(type, a, b, count, 0, &difference[i]);
        twins[i]->stats_of_difference(type, a, b, count, isfinite(threshold) ? threshold : 1, &tolerant[i]);
    }
    expect_same_stats(&plain[0], &plain[1]);
    expect_same_stats(&difference[0], &difference[1]);
    expect_same_stats(&tolerant[0], &tolerant[1]);
}

static void compare_sums(const struct kernels *twins[2], const double *x, const double *y, size_t count)
{
    long double sum[2] = { 0 };
    struct change_sums change[2] = { 0 };
    struct product_sums products[2] = { 0 };
    size_t within[2], close[2];
    double largest[2];
    for (int i = 0; i < 2; i++) {
        twins[i]->sum_abs(x, count, &sum[i]);
        twins[i]->sum_change(x, y, count, &change[i]);
        twins[i]->sum_products(x, y, count, &products[i]);
        within[i] = twins[i]->count_within(x, count, fmin(x[0], x[1]), fmax(x[0], x[1]));
        close[i] = twins[i]->count_close(x, y, count, (struct tolerance){ 0.5, 1 }, &largest[i]);
    }
    EXPECT(is_near(sum[0], sum[1], sum[1]));
    EXPECT(is_near(change[0].abs_difference, change[1].abs_difference, change[1].abs_difference));
    EXPECT(is_near(change[0].abs_previous, change[1].abs_previous, change[1].abs_previous));
    EXPECT(is_near(products[0].aa, products[1].aa, products[1].aa));
    EXPECT(is_near(products[0].bb, products[1].bb, products[1].bb));
    EXPECT(is_near(products[0].ab, products[1].ab, sqrtl(products[1].aa * products[1].bb)));
    EXPECT(within[0] == within[1] && close[0] == close[1] && largest[0] == largest[1]);
}

static void compare_kernels(const struct kernels *twins[2], enum datatype type)
{
    static char storage[2][KERNEL_BLOCK * 8 + 8];
    static double x[KERNEL_BLOCK], y[KERNEL_BLOCK];
    char *a = storage[0] + lrand48() % 8, *b = storage[1] + lrand48() % 8;
    size_t count = lrand48() % 10 ? KERNEL_STRIDE * (1 + lrand48() % 12) : KERNEL_BLOCK;
    fill(type, a, count, lrand48() % FLAVOURS);
    fill(type, b, count, lrand48() % FLAVOURS);
    compare_tallies(twins, type, a, b, count);
    twins[0]->widen(type, a, count, x);
    twins[1]->widen(type, a, count, y);
    for (size_t i = 0; i < count; i++)
        EXPECT(is_near(x[i], y[i], 0));
    twins[0]->widen(type, b, count, y);
    compare_sums(twins, x, y, count);
}

int main(void)
{
    const struct kernels *twins[2] = { kernels_vector(), &KERNELS_SCALAR };
    srand48(1);
    for (round_number = 0; twins[0] && round_number < 150; round_number++)
        for (enum datatype type = 0; type < DATATYPE_LIMIT; type++)
            if (datatype_size(type))
                compare_kernels(twins, type);
    puts(twins[0] ? twins[0]->name : "none");
}
