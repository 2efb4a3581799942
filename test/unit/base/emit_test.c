#include "base/emit.h"

#include <jansson.h>
#include <math.h>

#include "test/unit/unit.h"

TEST(commas_place_themselves)
{
    struct buffer out = { 0 };
    emit_object(&out, NULL);
    emit_string(&out, "a", "[");
    emit_array(&out, "b");
    emit_int(&out, NULL, INT64_MIN);
    emit_uint(&out, NULL, UINT64_MAX);
    emit_double(&out, NULL, -INFINITY);
    emit_array_end(&out);
    emit_key(&out, SPAN("\"\n"));
    emit_null(&out, NULL);
    emit_object_end(&out);
    assert_span_is(
        buffer_span(&out),
        "{\"a\":\"[\",\"b\":[-9223372036854775808,18446744073709551615,\"-Infinity\"],\"\\\"\\n\":null}");
    buffer_free(&out);
}

TEST(any_bytes_become_a_sound_string_and_sound_text_stays)
{
    static const char *const pieces[] = {
        "plain text that is long", "\"",       "\\",   "\x01",        "\x7f", "训",
        "\xf0\x9f\x99\x82",        "\xe8\xae", "\xff", "\xed\xa0\x80"
    };
    enum { SOUND_PIECES = 7 };
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        struct buffer text = { 0 }, out = { 0 };
        for (uint64_t left = unit_random(&seed) % 12; left; left--)
            buffer_add(&text,
                       span_of(pieces[unit_random(&seed) % (round % 2 ? SOUND_PIECES : COUNT_OF(pieces))]));
        emit_span(&out, NULL, buffer_span(&text));
        json_t *read = json_loadb(out.data, out.len, JSON_DECODE_ANY, NULL);
        assert_non_null(read);
        if (round % 2)
            assert_span_is(buffer_span(&text), json_string_value(read));
        json_decref(read);
        buffer_free(&text);
        buffer_free(&out);
    }
}
