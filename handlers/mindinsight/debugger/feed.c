#include "handlers/mindinsight/debugger/feed.h"

#include "base/clock.h"
#include "base/decimal.h"

static void free_event(struct feed_event *event)
{
    blob_release(event->json);
    graph_set_clear(&event->graphs);
}

void feed_init(struct feed *feed)
{
    /* Numbers start at the time, so that a position from before a restart is not held either. */
    uint64_t first = (uint64_t)(clock_wall() * 1e6) * FEED_LENGTH;
    *feed = (struct feed){ .first = first, .next = first };
}

void feed_reset(struct feed *feed)
{
    VECTOR_FOREACH (event, &feed->ring)
        free_event(event);
    feed->ring.count = 0;
    feed->first = feed->next = (feed->next / FEED_LENGTH + 1) * FEED_LENGTH;
    task_wake_all(&feed->readers);
}

void feed_free(struct feed *feed)
{
    feed_reset(feed);
    VECTOR_FREE(&feed->ring);
}

void feed_append(struct feed *feed, struct feed_event event)
{
    if (feed->ring.count < FEED_LENGTH) {
        VECTOR_PUSH(&feed->ring, event);
    } else {
        free_event(&feed->ring.items[feed->next % FEED_LENGTH]);
        feed->ring.items[feed->next % FEED_LENGTH] = event;
    }
    feed->next++;
    task_wake_all(&feed->readers);
}

const struct feed_event *feed_read(const struct feed *feed, uint64_t number)
{
    uint64_t oldest = feed->next - feed->ring.count;
    if (number < oldest || number > feed->next)
        number = oldest;
    return number < feed->next ? &feed->ring.items[number % FEED_LENGTH] : NULL;
}

struct feed_position feed_position_of(uint64_t number)
{
    struct feed_position position = { "0" };
    if (number) {
        size_t length = decimal_from_uint(position.text, number / FEED_LENGTH);
        position.text[length++] = ':';
        decimal_from_uint(position.text + length, number % FEED_LENGTH);
    }
    return position;
}

bool feed_parse_position(struct span text, uint64_t *number)
{
    struct span token_text, index_text;
    int64_t token, index;
    *number = 0;
    if (!span_split_last(text, ':', &token_text, &index_text))
        return span_is(text, "0");
    if (!span_to_int(index_text, &index) || index < 0 || index >= FEED_LENGTH)
        return false;
    if (span_to_int(token_text, &token) && token > 0 && token < INT64_MAX / FEED_LENGTH)
        *number = (uint64_t)(token * FEED_LENGTH + index);
    return true;
}
