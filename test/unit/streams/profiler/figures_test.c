#include "streams/profiler/figures.h"

#include <stdio.h>

#include "test/unit/unit.h"

TEST(rounding_is_what_printf_prints_even_beside_a_tie)
{
    uint64_t seed = 9;
    for (int i = 0; i < 20000; i++) {
        char text[64];
        int places = i % 7;
        double value = (double)(unit_random(&seed) % 2000000 * 5) / pow(10, places + 1);
        snprintf(text, sizeof text, "%.*f", places, value);
        assert_true(figure_round(value, places) == strtod(text, NULL));
    }
}
