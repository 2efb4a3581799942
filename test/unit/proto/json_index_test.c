#include "proto/json_index.h"

#include "test/unit/unit.h"

static void assert_rewritten(const char *text, const char *expected)
{
    struct json_index json = { 0 };
    struct buffer out = { 0 };
    const struct json_node *root = json_index_parse_all(&json, span_of(text));
    assert_non_null(root);
    json_index_emit(&out, NULL, root);
    assert_span_is(buffer_span(&out), expected);
    buffer_free(&out);
    json_index_free(&json);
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
    struct json_index json = { 0 };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_null(json_index_parse_all(&json, span_of(texts[i])));
    char deep[2 * JSON_INDEX_MAX_DEPTH + 2];
    memset(deep, '[', sizeof deep / 2);
    memset(deep + sizeof deep / 2, ']', sizeof deep / 2);
    assert_null(json_index_parse_all(&json, (struct span){ deep, sizeof deep }));
    assert_non_null(json_index_parse_all(&json, (struct span){ deep + 1, sizeof deep - 2 }));
    json_index_free(&json);
}

TEST(a_value_at_a_time_gives_the_same_index)
{
    struct span rest = SPAN("{\"a\": [1, [2, 3], {\"b\": \"\\u00e9\\ud83d\\ude00\\ud800\"}],\n\"c\": 4e1}");
    struct json_index json = { 0 };
    struct arena arena = { 0 };
    size_t steps = 1;
    while (json_index_parse(&json, &rest, 1) == AGAIN)
        steps++;
    const struct json_node *root = json.nodes.items, *list = json_index_get(root, "a");
    assert_int_equal(steps, 9);
    assert_int_equal(json.lines, 1);
    assert_int_equal(json_index_count(list), 3);
    assert_true(json_index_number(json_index_get(root, "c")) == 40);
    assert_span_is(json_index_text(json_index_get(json_index_at(list, 2), "b"), &arena), "é😀\xef\xbf\xbd");
    arena_release(&arena);
    json_index_free(&json);
}
