#include "base/nearest.h"

#include "test/unit/unit.h"

static const char *complaint(const char *wanted)
{
    static const char *const names[] = { "print_tensor", "print_feed", "watch", "unwatch",     "hits",
                                         "match",        "watch",      "run",   "print_source" };
    static struct error err;
    struct nearest nearest = { span_of(wanted) };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        nearest_offer(&nearest, span_of(names[i]));
    assert_false(nearest_error(&nearest, "word", &BAD_VALUE, &err));
    return err.message;
}

TEST(nearest_knows_swaps_case_and_parts)
{
    assert_string_equal(complaint("rnu"), "there is no word 'rnu'; nearest: run");
    assert_string_equal(complaint("WATCH"), "there is no word 'WATCH'; nearest: watch, match, unwatch");
    assert_string_equal(complaint("print"),
                        "there is no word 'print'; nearest: print_feed, print_tensor, print_source");
    assert_string_equal(complaint("zebra"), "there is no word 'zebra'");
    assert_string_equal(complaint(""), "there is no word ''");
}
