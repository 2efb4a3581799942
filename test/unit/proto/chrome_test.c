#include "proto/chrome.h"

#include "test/unit/unit.h"

TEST(times_are_exact_nanoseconds)
{
    static const struct {
        const char *text;
        int64_t nanoseconds; /* 0 if it is no time */
    } cases[] = {
        { "12", 12000 },     { "1714989600857847.501", 1714989600857847501 },
        { "\"1.5\"", 1500 }, { "-2.5", -2500 },
        { "1e3", 1000000 },  { "4236.099998474121", 4236100 },
        { "1e300" },         { "NaN" },
        { "\"soon\"" },      { "null" },
    };
    struct json_index json = { 0 };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t time = 0;
        assert_int_equal(chrome_time(json_index_parse_all(&json, span_of(cases[i].text)), &time),
                         cases[i].nanoseconds != 0);
        assert_int_equal(time, cases[i].nanoseconds);
    }
    json_index_free(&json);
}

TEST(a_trace_is_known_by_its_start)
{
    static const struct {
        const char *start;
        bool is_trace;
    } cases[] = {
        { "{\"schemaVersion\": 1, \"traceEvents\": [{\"p", true },
        { " [{\"name\": \"a\", \"ph\": \"X\"}, {", true },
        { "{\"distributedInfo\": {\"ranks\": [0, 1,", true },
        { "{\"schemaVersion\": 1, \"inner\": {\"traceEvents\": []}}" },
        { "[{\"ph\": 7}]" },
        { "[]" },
        { "traceEvents" },
        { "" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(chrome_begins(&(struct input){ "t.json", span_of(cases[i].start), .ended = true }),
                         cases[i].is_trace);
}

static void assert_items(const char *text, const char *expected)
{
    struct input input = { "t.json", span_of(text), .ended = true };
    struct chrome_reader reader = { &input };
    struct chrome_item item;
    struct error err = { 0 };
    struct buffer seen = { 0 };
    while (chrome_next(&reader, &item, &err) && item.value)
        buffer_format(&seen, "%.*s=%.*s ", SPAN_ARGS(item.key), SPAN_ARGS(json_index_word(item.value)));
    buffer_format(&seen, "%s", err.kind ? err.message : "end");
    assert_span_is(buffer_span(&seen), expected);
    buffer_free(&seen);
    chrome_reader_free(&reader);
}

TEST(events_come_bare_or_among_other_members)
{
    assert_items("[1, {}]", "=1 ={} end");
    assert_items("{\"a\": 1, \"traceEvents\": [2], \"b\": 3}\n", "a=1 =2 b=3 end");
    assert_items("{\"a\": 1}", "a=1 t.json has no traceEvents");
    assert_items("[1,\n2", "=1 =2 t.json, line 2: the file ends too soon");
    assert_items("[]\n\nx", "t.json, line 3: something follows the trace");
}
