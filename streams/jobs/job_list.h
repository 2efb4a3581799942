/* Lists the jobs of a history. The file `index` holds what was read of those that have ended, so that their
 * folders are not opened again. It is only a cache: any program may replace it, and anyone may delete it. */
#pragma once

#include <dirent.h>

#include "streams/jobs/job_walk.h"

struct job_list_entry {
    char id[JOB_ID_SIZE];
    struct span summary; /* a JSON object; empty if the job has gone */
    uint64_t bytes[PART_COUNT];
    double modified;
    bool is_settled, is_running;
};

/* Set the first, and leave the rest zero. */
struct job_list {
    const struct history *history;
    VECTOR(struct job_list_entry) entries; /* newest first */
    bool is_index_outdated;

    enum { JOB_LIST_LISTING, JOB_LIST_RECALLING, JOB_LIST_READING, JOB_LIST_WHOLE } stage;
    DIR *folder;
    struct buffer index;
    struct span unread;
    size_t at;
    struct job_walk walk;
    struct job job;
    struct arena arena;
};

/* Only the entries' ids, for one who needs no more. */
enum outcome job_list_ids_step(struct job_list *self, struct error *err);

enum outcome job_list_step(struct job_list *self, struct error *err);
void job_list_save_index(struct job_list *self); /* if it is outdated */
void job_list_free(struct job_list *self);

bool job_list_entry_is_named(const struct job_list_entry *entry, struct span quoted_name);
