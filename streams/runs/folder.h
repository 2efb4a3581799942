/* A node of the scan's tree, and what its children make of it. */
#pragma once

#include "streams/runs/run.h"

struct folder {
    char *path;
    const char *name; /* the end of `path` */
    char *id;
    unsigned depth;
    struct folder *parent;
    VECTOR(struct folder *) children;
    struct run *run; /* NULL if it holds nothing of ours */

    dev_t device;
    ino_t inode;
    double modified, changed;
    int watch; /* -1 for none */

    unsigned profile_marks;
    bool has_dump_metadata;
    bool is_dump;

    TAILQ_ENTRY(folder) in_queue;
    bool is_queued;
    bool wants_deep_visit;
    bool must_list;
    bool is_listed; /* in its parent's listing, while that is in progress */
};

/* With no parent, `name` is the base folder's path. */
struct folder *folder_new(struct folder *parent, const char *name);
void folder_free(struct folder *folder); /* it alone */

/* Whether a file of this kind counts here. MindSpore's do only in the base folder and its children. */
bool folder_takes(const struct folder *folder, enum log_kind kind);

bool folder_is_dump(const struct folder *folder); /* by its children as they are now */
struct run_extras folder_extras(const struct folder *folder);
bool folder_extras_equal(const struct run_extras *a, const struct run_extras *b);
