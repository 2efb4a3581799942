/* A node of the scan's tree, and what its children make of it. */
#pragma once

#include "streams/runs/run.h"

/* What it may be of a run further up: see joining.h. */
enum folder_part {
    PART_NONE,
    PART_HPARAMS,
    PART_CHECKPOINT,
    PART_KERAS,
    PART_TRAINER_RUNS,
    PART_TRAINER_EVENTS,
    PART_MLFLOW,
};

typedef VECTOR(char *) file_names;

struct folder {
    char *path;
    const char *name; /* the end of `path` */
    char *id;
    unsigned depth;
    struct folder *parent;
    VECTOR(struct folder *) children;
    struct run *run; /* NULL if it holds nothing of ours */

    file_names logs; /* as it was last listed */
    unsigned kinds;  /* a bit for each kind among those */
    enum folder_part part;
    struct folder *host;  /* whose run has those files; NULL until that is known */
    bool holds_trials;    /* its children from add_hparams differ, and so are runs */
    const char *left_out; /* a literal that says what in it is not read, or NULL */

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
    bool must_gather;
    bool is_listed; /* in its parent's listing, while that is in progress */
};

struct folder *folder_new_root(const char *path, const char *id);
struct folder *folder_new(struct folder *parent, const char *name);
void folder_free(struct folder *folder); /* it alone */

/* Takes the names over, and leaves the list empty. */
void folder_set_logs(struct folder *folder, file_names *names);

/* Whether a file of this kind counts here. MindSpore's do only in the base folder and its children. */
bool folder_takes(const struct folder *folder, enum log_kind kind);

/* Whether the file is among its logs. MLflow's have any names. */
bool folder_lists(const struct folder *folder, struct span name);

bool folder_is_dump(const struct folder *folder); /* by its children as they are now */
struct run_extras folder_extras(const struct folder *folder);
bool folder_extras_equal(const struct run_extras *a, const struct run_extras *b);
