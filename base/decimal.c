/* Doubles are shortened by Raffaello Giulietti's Schubfach method: scale the interval of numbers that
 * round to the double by a power of ten, and pick the shortest integer inside it. */
#include "base/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { LEAST_POWER = -292, GREATEST_POWER = 324, BIG_WORDS = 22 };

static int floor_log2_of_power_of_ten(int exponent)
{
    return (exponent * 1741647) >> 19;
}

/* The leading 128 bits of 10^exponent, rounded up. */
static __uint128_t compute_power_of_ten(int exponent)
{
    /* Work on 10^exponent * 2^scale, with the scale chosen to put the answer on a word boundary. */
    int scale = 127 - floor_log2_of_power_of_ten(exponent), skipped_words = 0;
    for (; scale < 0; scale += 64)
        skipped_words++;
    uint64_t big[BIG_WORDS] = { 0 };
    big[scale / 64] = (uint64_t)1 << (scale % 64);

    bool inexact = exponent < 0;
    for (int i = 0; i < exponent; i++) {
        __uint128_t carry = 0;
        for (int word = 0; word < BIG_WORDS; word++, carry >>= 64) {
            carry += (__uint128_t)big[word] * 10;
            big[word] = (uint64_t)carry;
        }
    }
    for (int i = 0; i > exponent; i--) {
        __uint128_t remainder = 0;
        for (int word = BIG_WORDS - 1; word >= 0; word--, remainder %= 10) {
            remainder = remainder << 64 | big[word];
            big[word] = (uint64_t)(remainder / 10);
        }
    }
    for (int word = 0; word < skipped_words; word++)
        inexact |= big[word] != 0;
    return ((__uint128_t)big[skipped_words + 1] << 64 | big[skipped_words]) + inexact;
}

static __uint128_t power_of_ten(int exponent)
{
    static __uint128_t known[GREATEST_POWER - LEAST_POWER + 1];
    __uint128_t *power = &known[exponent - LEAST_POWER];
    if (!*power)
        *power = compute_power_of_ten(exponent);
    return *power;
}

/* The top word of the product, made odd if anything was cut off. */
static uint64_t scale_to_odd(__uint128_t power, uint64_t factor)
{
    __uint128_t low = (__uint128_t)(uint64_t)power * factor;
    __uint128_t high = (power >> 64) * factor + (low >> 64);
    return (uint64_t)(high >> 64) | ((uint64_t)high > 1);
}

/* For a finite value above zero: value = result * 10^exponent. */
static uint64_t shortest_digits(double value, int *exponent)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits & (((uint64_t)1 << 52) - 1);
    int biased = (int)(bits >> 52);
    uint64_t significand = biased ? fraction | (uint64_t)1 << 52 : fraction;
    int binary_exponent = (biased ? biased : 1) - 1075;
    bool lopsided = !fraction && biased > 1; /* the double below a power of two is twice as near */
    bool ends_excluded = significand & 1;

    *exponent = (binary_exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = binary_exponent + floor_log2_of_power_of_ten(-*exponent) + 1;
    __uint128_t power = power_of_ten(-*exponent);

    /* These three count quarters. */
    uint64_t low = scale_to_odd(power, (4 * significand - 2 + lopsided) << shift) + ends_excluded;
    uint64_t middle = scale_to_odd(power, (4 * significand) << shift);
    uint64_t high = scale_to_odd(power, (4 * significand + 2) << shift) - ends_excluded;

    uint64_t below = middle / 4;
    for (uint64_t unit = below >= 10 ? 10 : 1; unit; unit /= 10) {
        uint64_t down = below / unit * unit;
        bool down_fits = low <= 4 * down, up_fits = 4 * (down + unit) <= high;
        if (down_fits != up_fits)
            return up_fits ? down + unit : down;
    }
    uint64_t halfway = 4 * below + 2;
    return below + (middle > halfway || (middle == halfway && (below & 1)));
}

size_t decimal_from_uint(char *out, uint64_t value)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    memcpy(out, first, (size_t)(end - first));
    return (size_t)(end - first);
}

size_t decimal_from_int(char *out, int64_t value)
{
    if (value >= 0)
        return decimal_from_uint(out, (uint64_t)value);
    *out = '-';
    return 1 + decimal_from_uint(out + 1, -(uint64_t)value);
}

static char *put_zeros(char *out, int count)
{
    return (char *)memset(out, '0', (size_t)count) + count;
}

static char *put_scientific(char *out, const char *digits, int count, int exponent)
{
    *out++ = digits[0];
    if (count > 1) {
        *out++ = '.';
        out = mempcpy(out, digits + 1, (size_t)count - 1);
    }
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    unsigned magnitude = (unsigned)(exponent < 0 ? -exponent : exponent);
    out = put_zeros(out, magnitude < 10);
    return out + decimal_from_uint(out, magnitude);
}

/* `point` is how many digits stand before the decimal point. */
static char *put_plain(char *out, const char *digits, int count, int point)
{
    if (point <= 0)
        return mempcpy(put_zeros(mempcpy(out, "0.", 2), -point), digits, (size_t)count);
    if (point >= count)
        return mempcpy(put_zeros(mempcpy(out, digits, (size_t)count), point - count), ".0", 2);
    out = mempcpy(out, digits, (size_t)point);
    *out++ = '.';
    return mempcpy(out, digits + point, (size_t)(count - point));
}

size_t decimal_from_double(char *out, double value)
{
    char *end = out;
    if (signbit(value) && !isnan(value))
        *end++ = '-';
    if (!isfinite(value) || value == 0) {
        end = mempcpy(end, isnan(value) ? "nan" : isinf(value) ? "inf" : "0.0", 3);
        return (size_t)(end - out);
    }

    int exponent;
    char digits[DECIMAL_MAX_LENGTH];
    int count = (int)decimal_from_uint(digits, shortest_digits(fabs(value), &exponent));
    int point = count + exponent;
    while (count > 1 && digits[count - 1] == '0')
        count--;
    end = point > -4 && point <= 16 ? put_plain(end, digits, count, point)
                                    : put_scientific(end, digits, count, point - 1);
    return (size_t)(end - out);
}
