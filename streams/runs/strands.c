#include "streams/runs/strands.h"

#include "proto/crc32c.h"
#include "streams/runs/writers.h"

/* The stretches of one rank, say, through all its restarts. Their steps never fall. */
typedef VECTOR(struct stretch) lane;

struct arranging {
    struct strands *strands;
    VECTOR(lane) lanes;
    lane strays;
    bool went_back; /* in this shift, and as far as `back_to` */
    int64_t back_to;
};

static int64_t step_at(const struct tag *tag, size_t track, size_t index)
{
    struct sample sample;
    series_slice(tag_track_samples(tag, track), index, index + 1, &sample);
    return sample.step;
}

static int64_t last_step(const struct tag *tag, const struct stretch *stretch)
{
    return step_at(tag, stretch->track, stretch->end - 1);
}

/* The index of its first sample whose step is above this one or, with `or_at`, not below it. */
static size_t index_above(const struct tag *tag, const struct stretch *stretch, int64_t step, bool or_at)
{
    return BISECT(i, stretch->first, stretch->end,
                  or_at ? step_at(tag, stretch->track, i) < step : step_at(tag, stretch->track, i) <= step);
}

static void add_strand(struct strands *strands, const struct stretch *stretches, size_t count,
                       struct strand strand)
{
    strand.first = strands->count;
    for (size_t i = 0; i < count; i++) {
        VECTOR_PUSH(&strands->stretches, stretches[i]);
        VECTOR_LAST(&strands->stretches)->number = strands->count;
        strands->count += stretches[i].end - stretches[i].first;
    }
    strand.end = strands->count;
    if (count)
        VECTOR_PUSH(&strands->list, strand);
}

/* Makes a strand of what the lane has from the step on. */
static void supersede(struct strands *strands, lane *from, int64_t step)
{
    size_t at = from->count;
    while (at && last_step(strands->tag, &from->items[at - 1]) >= step)
        at--;
    if (at == from->count)
        return;
    struct stretch kept = from->items[at];
    kept.end = from->items[at].first = index_above(strands->tag, &kept, step, true);
    add_strand(strands, from->items + at, from->count - at,
               (struct strand){ .is_superseded = true, .is_ordered = true });
    from->count = at;
    if (kept.first < kept.end)
        VECTOR_PUSH(from, kept);
}

/* Going back for a single step is no restart: it is what a validation after training does. */
static void extend(struct arranging *work, lane *onto, struct stretch next)
{
    const struct tag *tag = work->strands->tag;
    int64_t first = step_at(tag, next.track, next.first);
    int64_t last = onto->count ? last_step(tag, VECTOR_LAST(onto)) : 0;
    if (onto->count && first <= last) {
        size_t second = index_above(tag, &next, first, false);
        if (second < next.end && (first == last || step_at(tag, next.track, second) <= last)) {
            supersede(work->strands, onto, first);
            work->back_to = work->went_back ? MIN(work->back_to, first) : first;
            work->went_back = true;
        } else if (first < last) {
            VECTOR_PUSH(&work->strays, (struct stretch){ next.track, next.first, second });
            next.first = second;
        }
    }
    if (next.first < next.end)
        VECTOR_PUSH(onto, next);
}

static void take_writer(struct arranging *work, lane *onto, const struct writer *writer)
{
    struct strands *strands = work->strands;
    const struct track *track = &strands->tag->tracks[writer->track];
    size_t first = 0;
    VECTOR_FOREACH (turn, &track->turns) {
        extend(work, onto, (struct stretch){ writer->track, first, *turn });
        first = *turn;
    }
    extend(work, onto, (struct stretch){ writer->track, first, writer->samples->count });
    if (track->nonfinite && (!strands->nonfinite || track->first_nonfinite < strands->first_nonfinite))
        strands->first_nonfinite = track->first_nonfinite;
    strands->nonfinite += track->nonfinite;
}

/* Takes the first shift, and returns its size. A restart with fewer ranks supersedes the others too. */
static size_t take_shift(struct arranging *work, const struct writer *writers, size_t count)
{
    size_t size = 0;
    work->went_back = false;
    for (; size < count && (!size || !writers[size].begins_shift); size++) {
        if (size == work->lanes.count)
            VECTOR_ADD(&work->lanes);
        take_writer(work, &work->lanes.items[size], &writers[size]);
    }
    for (size_t idle = size; work->went_back && idle < work->lanes.count; idle++)
        supersede(work->strands, &work->lanes.items[idle], work->back_to);
    return size;
}

static struct sample written_last(const struct writer *writers, size_t count)
{
    const struct writer *latest = writers;
    for (const struct writer *writer = writers; writer < writers + count; writer++)
        if (writer->end > latest->end || (writer->end == latest->end && writer->begins_shift))
            latest = writer;
    return latest->last;
}

/* It covers everything but where the last stretch ends. */
static uint64_t edition_of(const struct strands *strands)
{
    size_t size = (strands->stretches.count - 1) * sizeof(struct stretch) + offsetof(struct stretch, end);
    return strands->tag->edition + crc32c_extend(0, (struct span){ (char *)strands->stretches.items, size });
}

void strands_arrange(struct strands *strands, const struct tag *tag)
{
    strands_free(strands);
    *strands = (struct strands){ tag, tag->serial };
    struct arranging work = { strands };
    size_t count;
    struct writer *writers = writers_of(tag, &count);
    for (size_t at = 0; at < count;)
        at += take_shift(&work, writers + at, count - at);
    strands->superseded = strands->count;
    add_strand(strands, work.strays.items, work.strays.count, (struct strand){ .is_ordered = false });
    for (size_t i = work.lanes.count; i--;) {
        lane *each = &work.lanes.items[i];
        add_strand(strands, each->items, each->count, (struct strand){ .is_ordered = true });
        VECTOR_FREE(each);
    }
    strands->latest = written_last(writers, count);
    strands->edition = edition_of(strands);
    VECTOR_FREE(&work.lanes);
    VECTOR_FREE(&work.strays);
    free(writers);
}

void strands_free(void *subject)
{
    struct strands *strands = subject;
    VECTOR_FREE(&strands->stretches);
    VECTOR_FREE(&strands->list);
}

bool strands_follow(struct strands *strands, const struct tag *tag)
{
    strands->tag = tag && tag->serial == strands->serial ? tag : NULL;
    return strands->tag;
}

size_t strands_which(const struct strands *strands, size_t number)
{
    return strands->list.count - BISECT(i, 1, strands->list.count, strands->list.items[i].first <= number);
}

static const struct stretch *stretch_of(const struct strands *strands, size_t number)
{
    const struct stretch *all = strands->stretches.items;
    return &all[BISECT(i, 1, strands->stretches.count, all[i].number <= number) - 1];
}

size_t strands_read(const struct strands *strands, size_t first, size_t end, struct sample *samples)
{
    if (first >= end)
        return 0;
    const struct stretch *stretch = stretch_of(strands, first);
    size_t index = stretch->first + (first - stretch->number);
    return series_slice(tag_track_samples(strands->tag, stretch->track), index,
                        MIN(stretch->end, index + (end - first)), samples);
}

struct sample strands_at(const struct strands *strands, size_t number)
{
    struct sample sample;
    strands_read(strands, number, number + 1, &sample);
    return sample;
}

size_t strands_first_above(const struct strands *strands, struct strand strand, int64_t step)
{
    return BISECT(i, strand.first, strand.end, strands_at(strands, i).step <= step);
}

bool strands_find(const struct strands *strands, int64_t step, struct sample *sample)
{
    bool has_found = false;
    VECTOR_FOREACH (stretch, &strands->stretches) {
        size_t above = index_above(strands->tag, stretch, step, false);
        if (above == stretch->first)
            continue;
        struct sample last = strands_at(strands, stretch->number + (above - 1 - stretch->first));
        if (last.step == step && (!has_found || last.time > sample->time ||
                                  (last.time == sample->time && last.place > sample->place))) {
            *sample = last;
            has_found = true;
        }
    }
    return has_found;
}

bool strands_extremes(const struct strands *strands, struct sample *least, struct sample *greatest)
{
    const struct stretch *first = stretch_of(strands, strands->superseded),
                         *last = VECTOR_LAST(&strands->stretches);
    struct value_range range = VALUE_RANGE_EMPTY;
    for (const struct stretch *each = first; each <= last; each++)
        series_widen_range(tag_track_samples(strands->tag, each->track), each->first, each->end, &range);
    bool has_least = false, has_greatest = false;
    for (const struct stretch *each = first; each <= last && range.least <= range.greatest; each++) {
        const struct series *series = tag_track_samples(strands->tag, each->track);
        has_least = has_least || series_find_value(series, each->first, each->end, range.least, least);
        has_greatest =
            has_greatest || series_find_value(series, each->first, each->end, range.greatest, greatest);
    }
    return has_least;
}
