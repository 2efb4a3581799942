/* The tags and remarks that users give to runs. The workspace has a file for each base folder. */
#pragma once

#include <jansson.h>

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

/* A run's object, or NULL if it has never been edited. An edit replaces the object, and does not change it.
 */
json_t *notes_of(const struct notes *notes, const char *id);

/* Merges the edit's members in, and saves them. Another server may have saved edits of its own, so the file
 * is first read into `fresh`, which begins as all zeros. On failure nothing has changed. */
enum outcome notes_edit_step(struct notes *notes, struct notes *fresh, const char *id, json_t *edit,
                             struct error *err);
