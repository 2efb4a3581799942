#include "streams/profiler/events.h"

#include "test/unit/unit.h"

TEST(sorting_in_pieces_is_by_start_then_the_longer_then_stable)
{
    uint64_t seed = 5;
    for (uint32_t count = 0; count < 20000; count = 3 * count + 1) {
        struct events events = { 0 };
        for (uint32_t i = 0; i < count; i++)
            events_add(&events, (struct trace_event){ (int64_t)(unit_random(&seed) % 50),
                                                      (int64_t)(unit_random(&seed) % 3), .name = i });
        while (events_sort_step(&events) == AGAIN)
            ;
        assert_int_equal(events.list.count, count);
        for (size_t i = 1; i < count; i++) {
            const struct trace_event *a = &events.list.items[i - 1], *b = a + 1;
            assert_true(a->start != b->start     ? a->start < b->start
                        : a->length != b->length ? a->length > b->length
                                                 : a->name < b->name);
        }
        events_free(&events);
    }
}
