/* All that a run has logged under one name and kind: one sample for each step. */
#pragma once

#include <math.h>

#include "proto/event.h"
#include "proto/shape.h"
#include "streams/runs/log_file.h"
#include "streams/runs/series.h"

enum tag_kind { TAG_SCALAR, TAG_IMAGE, TAG_HISTOGRAM, TAG_TENSOR, TAG_LANDSCAPE, TAG_TEXT, TAG_KINDS };

extern const char *const TAG_KIND_NAMES[TAG_KINDS];

enum tag_kind tag_kind_named(struct span name); /* TAG_KINDS if there is none */

/* Where a sample that is no scalar lies, and what a list of samples shows of it. */
struct place {
    const struct log_file *file;
    struct extent extent; /* of the value's message, or of an image's encoded bytes */
    enum value_form form;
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

struct tag {
    struct span name;
    enum tag_kind kind;
    struct tag *successor; /* the tag that was logged next, last time: it usually is again */
    struct series samples;
    VECTOR(struct era) eras;
    uint64_t edition;        /* the store's revision at the last change that was not an append */
    struct series nonfinite; /* those scalars again, so that counting them costs nothing */
    VECTOR(struct place) places;
};

/* Training that resumes from a step drops what earlier files logged after it. The result is the same in
 * whatever order the files are read or grow. False if the sample changed what was there before. */
bool tag_add(struct tag *tag, const struct log_file *file, struct sample sample);

/* The usual case of tag_add, with no call. False, doing nothing, in any other. */
static inline bool tag_try_append(struct tag *tag, const struct log_file *file, struct sample sample)
{
    return tag->eras.count && VECTOR_LAST(&tag->eras)->file == file && isfinite(sample.value) &&
           series_try_append(&tag->samples, sample);
}

void tag_pack(struct tag *tag);
void tag_clear(struct tag *tag);

static inline struct sample tag_last(const struct tag *tag)
{
    return series_at(&tag->samples, tag->samples.count - 1);
}
