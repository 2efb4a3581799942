#include "streams/runs/tag.h"

const char *const TAG_KIND_NAMES[TAG_KINDS] = {
    [TAG_SCALAR] = "scalar",
    [TAG_IMAGE] = "image",
    [TAG_HISTOGRAM] = "histogram",
    [TAG_TENSOR] = "tensor",
    [TAG_LANDSCAPE] = "loss_landscape",
    [TAG_TEXT] = "text",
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
 * file has taken that step over. */
static bool claim(struct tag *tag, const struct log_file *file, int64_t step, bool *dropped)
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
    *dropped = kept_from && series_erase(&tag->samples, step, last);
    if (*dropped)
        series_erase(&tag->nonfinite, step, last);

    size_t at = kept_from, later_count = tag->eras.count - later;
    while (at && tag->eras.items[at - 1].first_step >= step)
        at--;
    VECTOR_RESERVE(&tag->eras, tag->eras.count + 1);
    memmove(tag->eras.items + at + 1, tag->eras.items + later, later_count * sizeof(struct era));
    tag->eras.items[at] = (struct era){ file, step };
    tag->eras.count = at + 1 + later_count;
    return true;
}

bool tag_add(struct tag *tag, const struct log_file *file, struct sample sample)
{
    bool dropped = false;
    if (!claim(tag, file, sample.step, &dropped))
        return true;
    bool appended = series_put(&tag->samples, sample);
    if (tag->kind == TAG_SCALAR && !isfinite(sample.value))
        series_put(&tag->nonfinite, sample);
    else if (!appended)
        series_erase(&tag->nonfinite, sample.step, sample.step);
    return appended && !dropped;
}

void tag_pack(struct tag *tag)
{
    series_pack(&tag->samples);
    series_pack(&tag->nonfinite);
}

void tag_clear(struct tag *tag)
{
    series_free(&tag->samples);
    series_free(&tag->nonfinite);
    VECTOR_FREE(&tag->eras);
    VECTOR_FREE(&tag->places);
}
