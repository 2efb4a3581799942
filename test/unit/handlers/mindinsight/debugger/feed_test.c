#include "handlers/mindinsight/debugger/feed.h"

#include "test/unit/unit.h"

static void append(struct feed *feed, size_t number)
{
    feed_append(feed,
                (struct feed_event){ blob_copy((struct span){ (const char *)&number, sizeof number }) });
}

static size_t number_at(const struct feed *feed, const char *position)
{
    uint64_t place;
    assert_true(feed_parse_position(span_of(position), &place));
    const struct feed_event *event = feed_read(feed, place);
    return event ? *(const size_t *)(const void *)event->json->data : SIZE_MAX;
}

TEST(a_position_that_is_no_longer_held_means_the_oldest)
{
    struct feed feed;
    feed_init(&feed);
    struct feed_position first = feed_position_of(feed.next),
                         later = feed_position_of(feed.next + FEED_LENGTH + 1);
    for (size_t i = 0; i < FEED_LENGTH + 5; i++)
        append(&feed, i);
    assert_int_equal(number_at(&feed, first.text), 5);
    assert_int_equal(number_at(&feed, "0"), 5);
    assert_int_equal(number_at(&feed, later.text), FEED_LENGTH + 1);
    assert_int_equal(number_at(&feed, feed_position_of(feed.next).text), SIZE_MAX);

    feed_reset(&feed);
    assert_int_equal(number_at(&feed, later.text), SIZE_MAX);
    append(&feed, 7);
    assert_int_equal(number_at(&feed, later.text), 7);
    feed_free(&feed);
}
