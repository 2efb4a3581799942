#include "base/pattern.h"

#include "test/unit/unit.h"

TEST(pattern_finds_each_match)
{
    struct error err;
    struct span match;
    struct pattern *pattern = pattern_compile(SPAN("op(\\d+)"), &err);
    assert_int_equal(pattern_find(pattern, SPAN("a-op12/b-op3"), 0, &match), PATTERN_FOUND);
    assert_span_is(match, "op12");
    assert_int_equal(pattern_find(pattern, SPAN("a-op12/b-op3"), 6, &match), PATTERN_FOUND);
    assert_span_is(match, "op3");
    assert_int_equal(pattern_find(pattern, (struct span){ 0 }, 0, NULL), PATTERN_ABSENT);
    pattern_free(pattern);
}

TEST(pattern_refuses_bad_syntax_and_endless_backtracking)
{
    struct error err;
    assert_null(pattern_compile(SPAN("a("), &err));
    assert_non_null(strstr(err.message, "missing closing parenthesis"));
    struct pattern *pattern = pattern_compile(SPAN("^(a+)+$"), &err);
    assert_int_equal(pattern_find(pattern, SPAN("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"), 0, NULL),
                     PATTERN_TOO_COSTLY);
    pattern_free(pattern);
}
