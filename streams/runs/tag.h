/* All that a run has logged under one name and kind.
 *
 * The tracks hold every sample, and strands.h arranges them. `samples` has one for each step, by
 * MindInsight's rule for restarts. Most tags have one writer whose steps only rise, and then that series is
 * the only track's too. */
#pragma once

#include <math.h>

#include "proto/event.h"
#include "proto/shape.h"
#include "streams/runs/log_file.h"
#include "streams/runs/series.h"

/* MindInsight knows those before TAG_TEXT. */
enum tag_kind {
    TAG_SCALAR,
    TAG_IMAGE,
    TAG_HISTOGRAM,
    TAG_TENSOR,
    TAG_LANDSCAPE,
    TAG_TEXT,
    TAG_AUDIO,
    TAG_PR_CURVE,
    TAG_KINDS
};

extern const char *const TAG_KIND_NAMES[TAG_KINDS];

enum tag_kind tag_kind_named(struct span name); /* TAG_KINDS if there is none */

/* Where a sample that is no scalar lies, and what a list of samples shows of it. */
struct place {
    const struct log_file *file;
    struct extent extent; /* of the value's message, or of the encoded bytes of an image or a sound */
    enum value_form form;
    int64_t step;
    double time;
    union {
        struct {
            int32_t width, height;
        } image;
        const struct tensor_outline *tensor;
    };
};

struct tensor_outline {
    enum datatype type;
    size_t rank;
    int64_t dims[];
};

/* The steps from `first_step` up to the next era's belong to one start of the training. */
struct era {
    const struct log_file *file;
    int64_t first_step;
};

/* What one file logged, in the order of writing. */
struct track {
    const struct log_file *file;
    struct series samples; /* see tag_track_samples */
    VECTOR(size_t) turns;  /* the indexes at which the step goes back */
    size_t nonfinite;
    int64_t first_nonfinite; /* the least such step */
};

struct tag {
    struct span name;
    enum tag_kind kind;
    struct tag *successor;            /* the tag that was logged next, last time: it usually is again */
    const struct log_file *sole_file; /* while there is one track and its steps only rise; else NULL */
    struct series samples;
    VECTOR(struct era) eras;
    struct track *tracks;
    size_t track_count;
    uint64_t serial;  /* tells it from a tag of the same name that was read before */
    uint64_t edition; /* the store's revision when it was made, or when a step last came twice running */
    VECTOR(struct place) places;
};

/* True if the file's previous sample has the same step. */
bool tag_add(struct tag *tag, const struct log_file *file, struct sample sample);

/* The usual case of tag_add, with no call. False, doing nothing, in any other. */
static inline bool tag_try_append(struct tag *tag, const struct log_file *file, struct sample sample)
{
    return tag->sole_file == file && isfinite(sample.value) && series_try_append(&tag->samples, sample);
}

static inline const struct series *tag_track_samples(const struct tag *tag, size_t track)
{
    return tag->sole_file ? &tag->samples : &tag->tracks[track].samples;
}

void tag_pack(struct tag *tag);
void tag_clear(struct tag *tag);

static inline struct sample tag_last(const struct tag *tag)
{
    return series_at(&tag->samples, tag->samples.count - 1);
}
