/* What one run has found, and how much of the job it watched. It is put together from the status of each
 * process on this machine; the server adds the ranks on other machines, and each finding's node. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

struct report {
    json_t *processes; /* the latest status of each */
    json_t *listed;    /* the findings that the server has listed, by finding_identity */
    json_t *findings;  /* of both, earliest cause first */
    long long server_steps;
    bool fails_on_warning;
    const char *path;
    int fd; /* -1 without a path */
};

/* `path` may be NULL. The file is made now, so that a bad path does not show only after a night's work. */
bool report_open(struct report *report, const char *path, struct error *err);

void report_add_statuses(struct report *report, json_t *statuses);
void report_add_listed(struct report *report, const json_t *findings);

/* Whether we ended a process, for a hit or because a person said so. */
bool report_has_ended_process(const struct report *report);

bool report_has_standing_hit(const struct report *report);

/* A line on the whole, and one for each error and warning. */
void report_summarise(struct buffer *out, const struct report *report);

/* Writes the file, and frees the report. */
bool report_close(struct report *report, struct error *err);
