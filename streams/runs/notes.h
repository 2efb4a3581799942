/* The tags and remarks that users give to runs. They are kept in the workspace, a file for each base folder.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct notes {
    char *path;
    json_t *runs; /* by id; NULL until the file has been read */
};

void notes_open(struct notes *notes, const char *workspace, const char *logdir);
void notes_close(struct notes *notes);

/* A run's object, or NULL if it has never been edited. An edit replaces the object, and does not change it.
 */
json_t *notes_of(struct notes *notes, const char *id);

/* Merges the edit's members in, and saves them. On failure nothing has changed. */
bool notes_edit(struct notes *notes, const char *id, json_t *edit, struct error *err);
