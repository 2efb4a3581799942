#include "proto/event.h"

#include "test/unit/unit.h"

/* "loss" is 0.5 at step 300, as PyTorch writes it. */
#define LONE_SCALAR "\x09\0\0\0\0\0\0\xf0\x3f\x10\xac\x02\x2a\x0d\x0a\x0b\x0a\x04loss\x15\0\0\0\x3f"

TEST(the_short_way_reads_a_lone_scalar)
{
    struct lone_scalar scalar = { 0 };
    assert_true(event_decode_lone_scalar(&scalar, SPAN(LONE_SCALAR)));
    assert_span_is(scalar.tag, "loss");
    assert_true(scalar.wall_time == 1 && scalar.step == 300 && scalar.value == 0.5f);
}

TEST(whatever_the_short_way_takes_the_long_way_reads_alike)
{
    struct event event = { 0 };
    for (size_t at = 0; at < SPAN(LONE_SCALAR).len; at++) {
        for (int byte = 0; byte < 256; byte++) {
            char changed[] = LONE_SCALAR;
            changed[at] = (char)byte;
            struct span bytes = { changed, sizeof changed - 1 };
            struct lone_scalar scalar;
            assert_false(event_decode_lone_scalar(&scalar, (struct span){ changed, at }));
            if (!event_decode_lone_scalar(&scalar, bytes))
                continue;
            assert_true(event_decode(&event, EVENT_TENSORBOARD, bytes));
            assert_int_equal(event.values.count, 1);
            assert_int_equal(event.values.items->form, FORM_SCALAR);
            assert_true(event.step == scalar.step && span_equal(event.values.items->tag, scalar.tag));
            assert_memory_equal(&event.wall_time, &scalar.wall_time, sizeof scalar.wall_time);
            assert_memory_equal(&event.values.items->scalar, &scalar.value, sizeof scalar.value);
        }
    }
    VECTOR_FREE(&event.values);
}
