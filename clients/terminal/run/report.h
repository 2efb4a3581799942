/* What one run has found, and how much of the job it watched. It is put together from the status of each
 * process on this machine; the server adds the ranks on other machines, and each finding's node. */
#pragma once

#include "streams/jobs/job.h"

struct report {
    struct job job;
    json_t *heading;      /* our own status: the command, and how it ended */
    json_t *listed;       /* the findings that the server has listed, by id */
    struct buffer status; /* our status file: the heading, and the findings of other machines */
    json_t *whole;        /* as --report has it */
    json_t *findings;     /* borrowed from that */
    bool fails_on_warning;
    const char *path;
    int fd; /* -1 without a path */
};

/* `path` may be NULL. The file is made now, so that a bad path does not show only after a night's work. */
bool report_open(struct report *report, const char *path, struct error *err);

/* A process's latest status. Gives it back, parsed. */
const json_t *report_add_status(struct report *report, const char *name, struct span text);
void report_add_listed(struct report *report, const json_t *findings);

/* After a change of `heading`. */
void report_refresh(struct report *report);

/* Whether we ended a process, for a hit or because a person said so. */
bool report_has_ended_process(const struct report *report);

bool report_has_standing_hit(const struct report *report);
bool report_has_saved_step(const struct report *report);

/* Writes the file, and frees the report. */
bool report_close(struct report *report, struct error *err);
