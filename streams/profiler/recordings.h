/* Which of a run's recordings a request is about. A recording is a folder of MindSpore's, or one
 * torch.profiler trace for each rank. The functions follow turn.h. */
#pragma once

#include "streams/profiler/profile.h"

/* The id is the folder's name, or the path in the run of the lowest rank's trace. */
enum {
    RECORDING_KEY,
    RECORDING_ID,
    RECORDING_FOLDER,
    RECORDING_MODIFIED,
    RECORDING_TRACES, /* how many can be read, as far as is known; null for MindSpore's */
    RECORDING_LOWEST_RANK,
    RECORDING_IS_STUB, /* no operator ran in it */
    RECORDING_WIDTH
};

enum { UNREAD_FILE, UNREAD_REASON, UNREAD_WIDTH };

struct recordings {
    struct sheet *list;   /* MindSpore's by name, the last first; then traces, the newest first; then stubs */
    struct sheet *unread; /* the files that were passed over */
    const struct cell *chosen; /* NULL if the run has none */
    uint64_t revision;         /* it changes with the chosen one's files */
};

static inline bool recordings_is_readable(const struct cell *recording)
{
    return recording[RECORDING_TRACES].type == CELL_NULL || recording[RECORDING_TRACES].integer;
}

/* Opens the recording that has this folder or trace, or for an empty `asked` the first that can be read. */
const struct recordings *recordings_open(struct profile *profile, struct span run, struct span asked);

/* The same by MindInsight's rules: a `subfolder` need hold no recording, and "profiler" is also the name of
 * traces that lie elsewhere. */
bool recordings_open_folder(struct profile *profile, struct span run, struct span subfolder);
