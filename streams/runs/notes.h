/* The tags and remarks that users give to runs. The workspace has a file for each log folder.
 *
 * A note lists the fingerprints of some of its run's files. A later run of the same id has none of them, and
 * so does not inherit it. */
#pragma once

#include <jansson.h>

#include "streams/runs/run.h"
#include "streams/workspace/state_file.h"

struct notes {
    struct state_file file;
    json_t *runs;                 /* by id */
    const struct json_node *next; /* while they are being read */
    uint64_t edits;               /* that this server had saved when they were read */
};

/* It reads the whole file at once, so call it before the loop runs. */
void notes_open(struct notes *notes, const char *workspace, const char *logdir);
void notes_close(void *notes); /* a struct notes, so that an arena can defer it */

/* Each is NULL if it has never been set. They last until the next edit. */
struct note {
    json_t *tag, *remark;
};

/* `id` is the run's within its log folder. */
struct note notes_of(const struct notes *notes, const char *id, const struct run *run);

/* Merges the edit's members in, and saves them. Another server may have saved edits of its own, so the file
 * is first read into `fresh`, which begins as all zeros. On failure nothing has changed. */
enum outcome notes_edit_step(struct notes *notes, struct notes *fresh, const char *id, const struct run *run,
                             json_t *edit, struct error *err);
