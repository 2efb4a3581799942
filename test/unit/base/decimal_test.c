#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "test/unit/unit.h"

static const char *text_of(double value)
{
    static char text[DECIMAL_MAX_LENGTH + 1];
    text[decimal_from_double(text, value)] = '\0';
    return text;
}

TEST(doubles_are_spelled_as_python_spells_them)
{
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        { 0, "0.0" },
        { -0.0, "-0.0" },
        { 1, "1.0" },
        { -1.5, "-1.5" },
        { 1200, "1200.0" },
        { 0.1f, "0.10000000149011612" },
        { 1e-5f, "9.999999747378752e-06" },
        { 1e-4, "0.0001" },
        { 1e15, "1000000000000000.0" },
        { 1e16, "1e+16" },
        { 1e23, "1e+23" },
        { 5e-324, "5e-324" },
        { DBL_MAX, "1.7976931348623157e+308" },
        { INFINITY, "inf" },
        { -INFINITY, "-inf" },
        { -NAN, "nan" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(text_of(cases[i].value), cases[i].text);
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        if (*text == '.')
            continue;
        zeros = *text == '0' ? zeros + 1 : 0;
        count++;
    }
    return count - zeros;
}

static void check_shortest(double value)
{
    const char *text = text_of(value);
    assert_true(strtod(text, NULL) == value);
    char shorter[64];
    int digits = significant_digits(text);
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    assert_true(digits < 2 || strtod(shorter, NULL) != value);
}

TEST(any_double_reads_back_and_has_no_digit_to_spare)
{
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        uint64_t bits = unit_random(&seed);
        double value;
        memcpy(&value, &bits, sizeof value);
        if (isfinite(value))
            check_shortest(value);
    }
    for (int exponent = -1074; exponent < 1024; exponent++)
        check_shortest(ldexp(1, exponent));
}

TEST(integers_reach_both_ends)
{
    char text[DECIMAL_MAX_LENGTH];
    assert_span_is(((struct span){ text, decimal_from_int(text, INT64_MIN) }), "-9223372036854775808");
    assert_span_is(((struct span){ text, decimal_from_uint(text, UINT64_MAX) }), "18446744073709551615");
    assert_span_is(((struct span){ text, decimal_from_int(text, 0) }), "0");
}
