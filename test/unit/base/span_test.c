#include <inttypes.h>
#include <stdio.h>

#include "test/unit/unit.h"

TEST(short_decimals_read_exactly_as_strtod_reads_them)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        char text[48];
        uint64_t whole = unit_random(&seed) >> (20 + i % 44), fraction = unit_random(&seed) >> (20 + i % 43);
        snprintf(text, sizeof text, "%s%" PRIu64 ".%" PRIu64, i % 3 ? "" : "-", whole, fraction);
        double ours, theirs = strtod(text, NULL);
        assert_true(span_to_double(span_of(text), &ours));
        assert_memory_equal(&ours, &theirs, sizeof ours);
    }
}

TEST(a_number_needs_a_digit_and_at_most_one_point)
{
    static const char *const words[] = { ".", "-.", "..", "1.2.3", "--1", "1-", "" };
    double value;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_false(span_to_double(span_of(words[i]), &value));
}
