/* Chooses the scalars for a list that cannot hold them all, so that no spike is lost: the last one, and
 * from each stretch of the others its least, its greatest and one that is not finite. */
#pragma once

#include "streams/runs/series.h"

enum { THINNING_LIMIT = 1000, THINNING_PICKS = 3 };

struct thinning {
    struct sample chosen[THINNING_LIMIT];
    size_t count;

    struct series_cursor cursor;
    struct sample last;
    size_t total, seen; /* not counting the last */
    size_t stretch, stretch_end;
    size_t filler_count;
    struct sample fillers[THINNING_PICKS]; /* the stretch's first few, for the picks that are left over */
    struct sample least, greatest, nonfinite;
    bool has_nonfinite;
};

void thinning_begin(struct thinning *thinning, const struct series *series); /* it is not empty */

enum outcome thinning_step(struct thinning *thinning, const struct series *series);
