/* MindSpore's LineageEvent and TensorBoard's hparams, decoded to JSON values. A number that is not finite
 * becomes the string "NaN", "Infinity" or "-Infinity", and text is repaired to UTF-8. */
#pragma once

#include <jansson.h>

#include "base/span.h"

#define LINEAGE_MAX_BYTES ((size_t)1 << 20)

/* What counts of one file. Each is an object, or NULL while the file has had no such event. */
struct lineage_events {
    json_t *train;      /* the last one's fields, by their column names */
    json_t *evaluation; /* the same */
    json_t *pipeline;   /* the last dataset graph */
    json_t *user;       /* the user's values, of all events */
};

/* Takes in one LineageEvent. Returns NULL, or why some or all of it is of no use. */
const char *lineage_decode(struct lineage_events *events, struct span bytes);

/* Takes in an HParamsPluginData. A session's start replaces `user`. */
bool lineage_decode_hparams(struct lineage_events *events, struct span bytes);

void lineage_events_clear(struct lineage_events *events);

json_t *lineage_number(double value);
bool lineage_is_nonfinite(const json_t *value);
