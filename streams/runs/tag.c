#include "streams/runs/tag.h"

const char *const TAG_KIND_NAMES[TAG_KINDS] = {
    [TAG_SCALAR] = "scalar",
    [TAG_IMAGE] = "image",
    [TAG_HISTOGRAM] = "histogram",
    [TAG_TENSOR] = "tensor",
    [TAG_LANDSCAPE] = "loss_landscape",
    [TAG_TEXT] = "text",
    [TAG_AUDIO] = "audio",
    [TAG_PR_CURVE] = "pr_curve",
};

enum tag_kind tag_kind_named(struct span name)
{
    enum tag_kind kind = 0;
    while (kind < TAG_KINDS && !span_is(name, TAG_KIND_NAMES[kind]))
        kind++;
    return kind;
}

static int compare_era(const struct era *era, const struct log_file *file)
{
    return era->file == file ? 0 : log_file_compare_starts(era->file, file);
}

/* Makes the step part of the file's era, dropping what earlier files had from there on. False if a later
 * file has taken that step over. The result is the same in whatever order the files are read or grow. */
static bool claim(struct tag *tag, const struct log_file *file, int64_t step)
{
    size_t later = tag->eras.count;
    while (later && compare_era(&tag->eras.items[later - 1], file) > 0)
        later--;
    if (later < tag->eras.count && step >= tag->eras.items[later].first_step)
        return false;
    bool has_era = later && compare_era(&tag->eras.items[later - 1], file) == 0;
    if (has_era && step >= tag->eras.items[later - 1].first_step)
        return true;

    size_t kept_from = later - has_era;
    int64_t last = kept_from < tag->eras.count ? tag->eras.items[kept_from].first_step - 1 : INT64_MAX;
    if (kept_from)
        series_erase(&tag->samples, step, last);

    size_t at = kept_from, later_count = tag->eras.count - later;
    while (at && tag->eras.items[at - 1].first_step >= step)
        at--;
    VECTOR_RESERVE(&tag->eras, tag->eras.count + 1);
    memmove(tag->eras.items + at + 1, tag->eras.items + later, later_count * sizeof(struct era));
    tag->eras.items[at] = (struct era){ file, step };
    tag->eras.count = at + 1 + later_count;
    return true;
}

static struct track *track_of(struct tag *tag, const struct log_file *file)
{
    for (size_t i = tag->track_count; i--;)
        if (tag->tracks[i].file == file)
            return &tag->tracks[i];
    tag->tracks = xrealloc(tag->tracks, tag->track_count + 1, sizeof *tag->tracks);
    tag->tracks[tag->track_count] = (struct track){ file };
    return &tag->tracks[tag->track_count++];
}

/* From now on the first track and `samples` differ. */
static void part_ways(struct tag *tag)
{
    tag->tracks->samples = series_copy(&tag->samples);
    VECTOR_PUSH(&tag->eras, (struct era){ tag->sole_file, series_at(&tag->samples, 0).step });
    tag->sole_file = NULL;
}

bool tag_add(struct tag *tag, const struct log_file *file, struct sample sample)
{
    if (!tag->track_count)
        tag->sole_file = file;
    else if (tag->sole_file && (tag->sole_file != file || sample.step <= tag_last(tag).step))
        part_ways(tag);
    struct track *track = track_of(tag, file);
    if (tag->kind == TAG_SCALAR && !isfinite(sample.value)) {
        track->first_nonfinite = track->nonfinite ? MIN(track->first_nonfinite, sample.step) : sample.step;
        track->nonfinite++;
    }
    if (tag->sole_file) {
        series_append(&tag->samples, sample);
        return false;
    }
    if (claim(tag, file, sample.step))
        series_put(&tag->samples, sample);
    size_t before = track->samples.count;
    if (series_try_append(&track->samples, sample))
        return false;
    int64_t previous = before ? series_at(&track->samples, before - 1).step : 0;
    if (before && sample.step < previous)
        VECTOR_PUSH(&track->turns, before);
    series_append(&track->samples, sample);
    return before && sample.step == previous;
}

void tag_pack(struct tag *tag)
{
    series_pack(&tag->samples);
    for (size_t i = 0; i < tag->track_count; i++)
        series_pack(&tag->tracks[i].samples);
}

void tag_clear(struct tag *tag)
{
    series_free(&tag->samples);
    for (size_t i = 0; i < tag->track_count; i++) {
        series_free(&tag->tracks[i].samples);
        VECTOR_FREE(&tag->tracks[i].turns);
    }
    free(tag->tracks);
    VECTOR_FREE(&tag->eras);
    VECTOR_FREE(&tag->places);
}
