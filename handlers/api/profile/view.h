/* Our own routes about a profile, by the file that holds them. Each writes the members of its reply, which
 * docs/api/profiler.md describes. */
#pragma once

#include "handlers/api/profile/request.h"
#include "streams/profiler/device.h"
#include "streams/profiler/recordings.h"

/* routes.c */

/* Opens the recording that two of the request's parameters name. */
const struct recordings *view_open(struct request *req, struct profile *profile, const char *run,
                                   const char *recording);

/* The device that was asked for, or for an empty `asked` the first. */
bool view_choose_device(struct profile *profile, struct span asked, struct span *device);

static inline double view_microseconds(int64_t ns)
{
    return (double)ns / 1e3;
}

/* overview.c */
profile_reply view_overview, view_steps, view_advice;
void view_emit_times(struct buffer *out, const struct step *step);

/* operators.c */
profile_reply view_operators, view_comparison;

/* memory.c */
profile_reply view_memory, view_holders;

/* timeline.c */
profile_reply view_timeline, view_events;
