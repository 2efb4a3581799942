/* The findings of one run. They are kept here, since the server may forget them or die. */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct report {
    json_t *findings; /* earliest cause first */
    const char *path;
    int fd; /* -1 without a path */
};

/* `path` may be NULL. The file is made now, so that a bad path does not show only after a night's work. */
bool report_open(struct report *report, const char *path, struct error *err);

/* Takes in the server's list, and gives those of it that are new. The caller owns both arrays. */
json_t *report_merge(struct report *report, const json_t *listed);

bool report_has(const struct report *report, const char *kind, const char *name); /* NULL is any name */

/* Writes the file, and frees the report. */
bool report_close(struct report *report, struct error *err);
