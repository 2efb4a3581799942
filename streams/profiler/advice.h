/* What to try, each piece with the figure that prompted it. The function follows turn.h. */
#pragma once

#include "streams/profiler/profile.h"

/* The weight is roughly the share of a step that is at stake. */
enum { ADVICE_KIND, ADVICE_FIGURE, ADVICE_UNIT, ADVICE_FINDING, ADVICE_REMEDY, ADVICE_WEIGHT, ADVICE_WIDTH };

/* A row for each piece, the weightiest first. */
const struct table_selection *advice_for(struct profile *profile, struct span device);
