/* A folder of training logs: its files, and what has been read from them.
 *
 * A run, and any tag or file of it, can go between two turns of the loop. Whoever takes several turns
 * remembers names, and looks them up again. */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "streams/runs/tag.h"

typedef VECTOR(struct tag *) tag_list;

struct tag_index {
    struct map by_name;
    tag_list list;      /* in the order of their making, which is that of their memory */
    tag_list sorted[2]; /* all but the last few of those, by NAME and by NAME/KIND */
};

/* Dumps and profiles in the run's folder or just below it. Each is named as a run would be. */
struct run_extras {
    VECTOR(char *) dumps; /* the last modified first */
    char *profile;
    unsigned profile_marks;
};

/* Something that was logged and is not shown. */
struct skipped {
    struct span what;
    size_t count;
};

/* Keras logs into the folders `train` and `validation`. Each is a run, as MindInsight's routes have it. Ours
 * show them as the halves of the run above, which has their tags after these prefixes. */
enum { RUN_HALVES = 2 };
extern const char *const RUN_HALF_PREFIXES[RUN_HALVES];

struct run {
    char *id;
    char *path;
    uint64_t revision;
    double folder_changed;
    struct run_extras extras;
    json_t *job, *job_setup; /* if it is a watched job's: see watched.h */

    struct run *whole, *halves[RUN_HALVES]; /* NULL for none */
    bool has_prefixed_tag;                  /* of its own, so that the halves stay apart */

    VECTOR(struct log_file *) files; /* in the order of reading */
    struct map files_by_name;

    struct arena arena; /* the tags, their names, and the keys of `plugins` */
    struct tag_index tags[TAG_KINDS];
    struct tag *last_tag;
    struct map plugins; /* a tensor's tag to the plugin it is for, which some writers say only once */
    VECTOR(struct skipped) skipped;
    struct map trainer_entries;           /* see ingest_trainer.c */
    const struct log_file *trainer_track; /* the file that stands for all of Trainer's states */

    struct explanation *explanation; /* NULL until it is asked for */

    /* The loader's. */
    TAILQ_ENTRY(run) in_queue;
    struct run_queue *queue;
    struct graph_load *graph_trial;
    bool is_wanted;
    bool was_loaded;
};

struct run *run_new(const char *id, const char *path);
void run_free(struct run *run);
void run_extras_free(struct run_extras *extras);

/* Gives it both halves, or with NULL none. True if that is a change. */
bool run_set_halves(struct run *run, struct run *const *halves);

static inline bool run_shows_halves(const struct run *run)
{
    return run && run->halves[0] && !run->has_prefixed_tag;
}

/* The run itself, and then the halves that it shows. */
struct run_members {
    struct run *runs[1 + RUN_HALVES];
    const char *prefixes[1 + RUN_HALVES];
    size_t count;
};

struct run_members run_members(const struct run *run);

/* The scan's: note each log file by its path below the folder, then end the listing. True if any came or
 * went. */
void run_note_file(struct run *run, const char *name);
bool run_end_listing(struct run *run);

/* Compares a file with what the scan last saw of it. True if it has changed. */
bool run_update_file(struct run *run, struct log_file *file, const struct stat *status);

/* Forgets what came from the file. Its samples cannot be told from others', so those go too. */
void run_rewind_file(struct run *run, struct log_file *file);

size_t run_count_files(const struct run *run, enum log_kind kind);
bool run_is_listed(const struct run *run);                /* an explainer's folder is not */
bool run_has_summaries(const struct run *run);            /* a file with samples or a graph */
struct log_file *run_explain_file(const struct run *run); /* the newest, or NULL */

const char *run_title(const struct run *run); /* the name that its writer gave it, or NULL */

/* Counts one more of what the text names. */
PRINTF_LIKE(2, 3) void run_skip(struct run *run, const char *format, ...);

/* Whether the loader has yet to read some of the file. */
bool run_must_read(const struct run *run, const struct log_file *file);

struct run_status {
    double created, updated;
    uint64_t bytes_read, bytes_total;
    bool is_loaded, has_lineage_to_read, is_damaged;
};

struct run_status run_status(const struct run *run);

/* `name` may be as it was logged, or as it is shown. A tag is never empty. */
struct tag *run_find_tag(const struct run *run, enum tag_kind kind, struct span name);
struct tag *run_find_shown_tag(const struct run *run, enum tag_kind kind,
                               struct span name); /* of any member */
struct tag *run_make_tag(struct run *run, enum tag_kind kind, struct span name);

/* In the byte order of NAME, or of NAME/KIND. It lasts until the end of the turn. */
struct tag *const *run_sorted_tags(struct run *run, enum tag_kind kind, bool with_kind, size_t *count);

/* How a name is shown: bytes that are not UTF-8 become \xNN, so that it survives JSON and can be asked
 * for again. The result is `name` itself, or lies in the buffer. */
struct span run_show_name(struct span name, struct buffer *room);
