#include "base/nearest.h"

#include <ctype.h>

#include "base/buffer.h"

enum { LONGEST = 255, MOST_EDITS = 4, SHARED_START = 4, QUOTED_BYTES = 160 };

static bool is_same(char a, char b)
{
    return a == b || ((a ^ b) == 'a' - 'A' && isalpha((unsigned char)a));
}

/* Insertions, deletions, changes and swaps of neighbours. Past `most` it gives up, with any larger number. */
static size_t count_edits(struct span a, struct span b, size_t most)
{
    if (MAX(a.len, b.len) > MIN(MIN(a.len, b.len) + most, LONGEST))
        return most + 1;
    uint16_t rows[3][LONGEST + 1];
    for (size_t j = 0; j <= b.len; j++)
        rows[0][j] = (uint16_t)j;
    for (size_t i = 1; i <= a.len; i++) {
        uint16_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        size_t least = row[0] = (uint16_t)i;
        for (size_t j = 1; j <= b.len; j++) {
            int edits =
                MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !is_same(a.ptr[i - 1], b.ptr[j - 1]));
            if (i > 1 && j > 1 && is_same(a.ptr[i - 1], b.ptr[j - 2]) && is_same(a.ptr[i - 2], b.ptr[j - 1]))
                edits = MIN(edits, two_above[j - 2] + 1);
            row[j] = (uint16_t)edits;
            least = MIN(least, row[j]);
        }
        if (least > most)
            return least;
    }
    return rows[a.len % 3][b.len];
}

/* A name that only starts alike is kept while there is no better. */
static bool is_last_resort(size_t distance)
{
    return distance > LONGEST;
}

void nearest_offer_as(struct nearest *nearest, struct span key, struct span name)
{
    size_t most = MIN(MAX(nearest->wanted.len / 3, 1), MOST_EDITS);
    size_t distance = count_edits(nearest->wanted, key, most);
    size_t shared = span_common_start(nearest->wanted, key).len;
    if (distance > most && nearest->wanted.len > 1 && span_find_nocase(key, nearest->wanted))
        distance = most + key.len;
    else if (distance > most && shared >= SHARED_START)
        distance = most + LONGEST + nearest->wanted.len - shared;
    else if (distance > most || !key.len)
        return;
    for (size_t i = 0; i < nearest->count; i++)
        if (span_equal(nearest->names[i], name))
            return;
    if (nearest->count && is_last_resort(nearest->distances[0]) != is_last_resort(distance)) {
        if (is_last_resort(distance))
            return;
        nearest->count = 0;
    }
    size_t at = nearest->count;
    nearest->count = MIN(at + 1, NEAREST_KEPT);
    for (; at && nearest->distances[at - 1] > distance; at--)
        if (at < NEAREST_KEPT) {
            nearest->names[at] = nearest->names[at - 1];
            nearest->distances[at] = nearest->distances[at - 1];
        }
    if (at < NEAREST_KEPT) {
        nearest->names[at] = name;
        nearest->distances[at] = distance;
    }
}

void nearest_offer(struct nearest *nearest, struct span name)
{
    nearest_offer_as(nearest, name, name);
}

bool nearest_error(const struct nearest *nearest, const char *noun, const struct error_kind *kind,
                   struct error *err)
{
    struct buffer text = { 0 };
    struct span wanted = nearest->wanted, quoted = span_take(&wanted, QUOTED_BYTES);
    buffer_format(&text, "there is no %s '%.*s%s'", noun, SPAN_ARGS(quoted), wanted.len ? "..." : "");
    for (size_t i = 0; i < nearest->count && text.len + nearest->names[i].len + 12 < sizeof err->message; i++)
        buffer_format(&text, "%s%.*s", i ? ", " : "; nearest: ", SPAN_ARGS(nearest->names[i]));
    error_describe(err, kind, "%s", buffer_string(&text));
    buffer_free(&text);
    return false;
}
