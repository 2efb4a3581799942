#include "streams/runs/writers.h"

enum { COMPARED_SAMPLES = 16 };

#define SAME_WITHIN 1e-5 /* a table may have as few as six digits */

static struct sample sample_at(const struct series *series, size_t index)
{
    struct sample sample;
    series_slice(series, index, index + 1, &sample);
    return sample;
}

static struct writer writer_of(const struct tag *tag, size_t track)
{
    struct writer writer = { track, tag->tracks[track].file, tag_track_samples(tag, track) };
    writer.first = sample_at(writer.samples, 0);
    writer.last = sample_at(writer.samples, writer.samples->count - 1);
    writer.start = fmax((double)writer.file->timestamp, writer.first.time);
    writer.end = fmax(writer.start, writer.last.time);
    return writer;
}

static int compare_starts(const void *a, const void *b)
{
    const struct writer *first = a, *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    if (first->first.step != second->first.step)
        return first->first.step < second->first.step ? -1 : 1;
    return strcmp(first->file->name, second->file->name);
}

/* Names follow the process ids, and so the ranks. One that logged a single step never leads. */
static int compare_in_shift(const void *a, const void *b)
{
    const struct writer *first = a, *second = b;
    int order = (first->first.step == first->last.step) - (second->first.step == second->last.step);
    return order ? order : strverscmp(first->file->name, second->file->name);
}

/* Such as NAME.bak or "Copy of NAME", but not the next process's NAME0. */
static bool is_named_after(const struct log_file *copy, const struct log_file *original)
{
    const char *found = strstr(copy->name, original->name);
    const char *after = found ? found + strlen(original->name) : NULL;
    return after && (*after < '0' || *after > '9');
}

static bool are_alike(double a, double b, double within)
{
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= within * MIN(fabs(a), fabs(b));
}

static bool have_same_range(const struct writer *part, const struct writer *whole, double within)
{
    struct value_range own = VALUE_RANGE_EMPTY, other = VALUE_RANGE_EMPTY;
    series_widen_range(part->samples, 0, part->samples->count, &own);
    series_widen_range(whole->samples, 0, part->samples->count, &other);
    return are_alike(own.least, other.least, within) && are_alike(own.greatest, other.greatest, within);
}

/* Ranks may well log the same numbers, so only a copied file, or a table beside events, can repeat a writer.
 */
static bool may_repeat(const struct log_file *a, const struct log_file *b)
{
    if (a->kind != b->kind)
        return a->kind == LOG_TABLE || b->kind == LOG_TABLE;
    return is_named_after(a, b) || is_named_after(b, a);
}

static bool repeats(const struct tag *tag, const struct writer *part, const struct writer *whole)
{
    bool is_same_format = part->file->kind == whole->file->kind;
    double within = is_same_format ? 0 : SAME_WITHIN;
    if (part->samples->count > whole->samples->count || !may_repeat(part->file, whole->file) ||
        tag->tracks[part->track].nonfinite > tag->tracks[whole->track].nonfinite)
        return false;
    for (size_t i = 0; i < COMPARED_SAMPLES; i++) {
        size_t index = i * (part->samples->count - 1) / (COMPARED_SAMPLES - 1);
        struct sample own = sample_at(part->samples, index), other = sample_at(whole->samples, index);
        if (own.step != other.step || (is_same_format && own.time != other.time) ||
            (tag->kind == TAG_SCALAR && !are_alike(own.value, other.value, within)))
            return false;
    }
    return tag->kind != TAG_SCALAR || have_same_range(part, whole, within);
}

/* Of two that are equal, the one that began first stays: a table's times are only those of its file. */
static size_t drop_copies(const struct tag *tag, struct writer *writers, size_t count)
{
    bool has_one_format = true;
    for (size_t i = 1; i < count; i++)
        has_one_format &= writers[i].file->kind == writers->file->kind;
    size_t kept = 0;
    for (struct writer *one = writers; one < writers + count; one++) {
        for (struct writer *later = one + 1; !one->is_copy && later < writers + count; later++) {
            if (later->start != one->start && has_one_format)
                break;
            if (later->start != one->start && later->file->kind == one->file->kind)
                continue;
            later->is_copy = later->is_copy || repeats(tag, later, one);
            one->is_copy = !later->is_copy && repeats(tag, one, later);
        }
        if (!one->is_copy)
            writers[kept++] = *one;
    }
    return kept;
}

/* How many of them make the first shift. One that goes on from the others' last step has taken over. */
static size_t measure_shift(const struct writer *writers, size_t count)
{
    double end = writers->end;
    int64_t last_step = writers->last.step;
    size_t size = 1;
    for (; size < count && writers[size].start <= end && writers[size].first.step <= last_step; size++) {
        end = MAX(end, writers[size].end);
        last_step = MAX(last_step, writers[size].last.step);
    }
    return size;
}

struct writer *writers_of(const struct tag *tag, size_t *count)
{
    struct writer *writers = xcalloc(tag->track_count, sizeof *writers);
    for (size_t i = 0; i < tag->track_count; i++)
        writers[i] = writer_of(tag, i);
    qsort(writers, tag->track_count, sizeof *writers, compare_starts);
    *count = drop_copies(tag, writers, tag->track_count);
    for (size_t at = 0, size; at < *count; at += size) {
        size = measure_shift(writers + at, *count - at);
        qsort(writers + at, size, sizeof *writers, compare_in_shift);
        writers[at].begins_shift = true;
    }
    return writers;
}
