/* The PROF_*_* folders that Ascend's msprof leaves in a profile, one for each rank. It follows turn.h. */
#pragma once

#include "streams/profiler/profile.h"

/* A row for each rank, in numeric order. */
enum { MSPROF_ID, MSPROF_RANK, MSPROF_OUTPUT, MSPROF_WIDTH };
const struct table_selection *msprof_ranks(struct profile *profile);

/* The rank's files that fit the pattern and bear the latest stamp, as paths within the profile. */
const struct names *msprof_files(struct profile *profile, const struct cell *rank, const char *pattern);

/* Adds the rank's models to a sheet of their ids as text, then as numbers. */
bool msprof_add_models(struct profile *profile, const struct cell *rank, struct sheet *models);
