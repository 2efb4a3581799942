/* Every sample of a tag, arranged in strands. docs/logs.md has the rules.
 *
 * The samples are numbered: first those that were superseded, then those of other writers, and last those of
 * the leading strand. An arrangement stays as it was made while the tag grows. */
#pragma once

#include "streams/runs/tag.h"

/* Some samples of one track, whose steps never fall. */
struct stretch {
    size_t track, first, end;
    size_t number; /* of its first sample */
};

struct strand {
    size_t first, end; /* numbers */
    bool is_superseded;
    bool is_ordered; /* its steps never fall */
};

struct strands {
    const struct tag *tag; /* see strands_follow */
    uint64_t serial;
    VECTOR(struct stretch) stretches;
    VECTOR(struct strand) list;
    size_t count, superseded, nonfinite; /* samples */
    int64_t first_nonfinite;
    struct sample latest; /* the one that was written last */
    uint64_t edition;     /* stays while the tag only gains later steps in its leading strand */
};

/* Begin with all zeros. It may be arranged again and again. */
void strands_arrange(struct strands *strands, const struct tag *tag);
void strands_free(void *subject); /* a struct strands, so that an arena can defer it */

/* For each later turn, with the tag as it is found then, or NULL. False if that is not the one arranged. */
bool strands_follow(struct strands *strands, const struct tag *tag);

/* Strand 0 leads, and the others follow from the newest to the oldest. */
static inline struct strand strands_get(const struct strands *strands, size_t strand)
{
    return strands->list.items[strands->list.count - 1 - strand];
}

size_t strands_which(const struct strands *strands, size_t number); /* the strand that has the sample */

/* Gives up to SERIES_BLOCK of the samples from `first` up to `end`, all of one strand, and says how many. */
size_t strands_read(const struct strands *strands, size_t first, size_t end, struct sample *samples);
struct sample strands_at(const struct strands *strands, size_t number);

/* In an ordered strand: the number of the first sample whose step is above this one, or the strand's end. */
size_t strands_first_above(const struct strands *strands, struct strand strand, int64_t step);

/* Of the samples at the step, the one that was written last. It is not for scalars. */
bool strands_find(const struct strands *strands, int64_t step, struct sample *sample);

/* Of the finite scalars that are not superseded. False if there is none. */
bool strands_extremes(const struct strands *strands, struct sample *least, struct sample *greatest);
