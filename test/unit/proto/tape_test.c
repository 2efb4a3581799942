#include "proto/tape.h"

#include "test/unit/unit.h"

static void assert_rewritten(const char *text, const char *expected)
{
    struct tape tape = { 0 };
    struct buffer out = { 0 };
    const struct tape_node *root = tape_parse_all(&tape, span_of(text));
    assert_non_null(root);
    tape_emit(&out, NULL, root);
    assert_span_is(buffer_span(&out), expected);
    buffer_free(&out);
    tape_free(&tape);
}

TEST(what_json_forbids_is_written_as_proper_json)
{
    assert_rewritten(" {\"a\": [1, {}]} ", "{\"a\": [1, {}]}");
    assert_rewritten("{\"a\": [NaN, -Infinity], \"b\": [ 2 ]}", "{\"a\":[null,null],\"b\":[ 2 ]}");
    assert_rewritten("[\"C:\\dir\t\xff\"]", "[\"C:\\\\dir\\t\\ufffd\"]");
}

TEST(malformed_text_has_no_root)
{
    static const char *const texts[] = { "",   "[1,]", "{\"a\"}", "{1:2}", "[1}",  "01",
                                         "1.", "-",    "tru",     "\"a",   "[] []" };
    struct tape tape = { 0 };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_null(tape_parse_all(&tape, span_of(texts[i])));
    char deep[2 * TAPE_MAX_DEPTH + 2];
    memset(deep, '[', sizeof deep / 2);
    memset(deep + sizeof deep / 2, ']', sizeof deep / 2);
    assert_null(tape_parse_all(&tape, (struct span){ deep, sizeof deep }));
    assert_non_null(tape_parse_all(&tape, (struct span){ deep + 1, sizeof deep - 2 }));
    tape_free(&tape);
}

TEST(a_value_at_a_time_gives_the_same_tape)
{
    struct span rest = SPAN("{\"a\": [1, [2, 3], {\"b\": \"\\u00e9\\ud83d\\ude00\\ud800\"}],\n\"c\": 4e1}");
    struct tape tape = { 0 };
    struct arena arena = { 0 };
    size_t steps = 1;
    while (tape_parse(&tape, &rest, 1) == TAPE_UNFINISHED)
        steps++;
    const struct tape_node *root = tape.nodes.items, *list = tape_get(root, "a");
    assert_int_equal(steps, 9);
    assert_int_equal(tape.lines, 1);
    assert_int_equal(tape_count(list), 3);
    assert_true(tape_number(tape_get(root, "c")) == 40);
    assert_span_is(tape_text(tape_get(tape_at(list, 2), "b"), &arena), "é😀\xef\xbf\xbd");
    arena_release(&arena);
    tape_free(&tape);
}
