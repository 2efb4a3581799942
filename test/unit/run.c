/* Runs every unit test, or those whose file or name holds the argument. */
#include "base/vector.h"
#include "test/unit/unit.h"

struct enrolled {
    const char *file;
    struct CMUnitTest test;
};

static VECTOR(struct enrolled) enrolled;

void unit_enrol(const char *file, const char *name, CMUnitTestFunction test)
{
    VECTOR_PUSH(&enrolled, (struct enrolled){ file, { .name = name, .test_func = test } });
}

void unit_check_span(struct span actual, const char *expected, const char *file, int line)
{
    if (span_is(actual, expected))
        return;
    print_error("got:  %.*s\nwant: %s\n", SPAN_ARGS(actual), expected);
    _fail(file, line);
}

uint64_t unit_random(uint64_t *seed)
{
    uint64_t value = *seed += 0x9e3779b97f4a7c15u; /* SplitMix64 */
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 27) * 0x94d049bb133111ebu;
    return value ^ value >> 31;
}

int main(int argc, char **argv)
{
    static VECTOR(struct CMUnitTest) chosen;
    VECTOR_FOREACH (each, &enrolled)
        if (argc < 2 || strstr(each->file, argv[1]) || strstr(each->test.name, argv[1]))
            VECTOR_PUSH(&chosen, each->test);
    return !chosen.count || _cmocka_run_group_tests("unit", chosen.items, chosen.count, NULL, NULL) != 0;
}
