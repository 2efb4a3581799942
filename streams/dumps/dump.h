/* A dump folder: its settings, and each rank's graphs and iterations. Tensors are found through listing.h.
 *
 * Step S shows iteration S - 1. docs/dumps.md has the layouts that are read. */
#pragma once

#include <dirent.h>
#include <jansson.h>

#include "base/error.h"
#include "streams/debugger/recorder.h"
#include "streams/graph/set.h"
#include "streams/jobs/findings.h"

enum { DUMP_MAX_RANKS = 4096 };

#define NO_ITERATION ((int64_t)-1)

extern const struct error_kind NOT_A_DUMP;
extern const struct error_kind BAD_DUMP_SETTINGS;

typedef VECTOR(int64_t) iterations; /* rising */

/* The runs of one root graph, which has the folders of its sub-graphs too. */
struct dump_root {
    int64_t number;
    iterations history; /* those in which it ran */
    iterations dumped;  /* those that have a folder */
};

struct dump_rank {
    int64_t id;
    char *folder; /* its name */
    struct graph_set graphs;
    VECTOR(struct dump_root) roots; /* by number */
    bool has_history;               /* and it covers what was dumped */
    int64_t total_steps;

    bool was_watched; /* stepscope run wrote it, and these are all that the job found */
    struct findings findings;
    struct recorder recorder; /* until a session takes it */
};

/* Where dumps may lie. Both strings must outlive the dump. */
struct dump_fence {
    const char *base; /* a real path */
    bool follow_links;
};

struct dump {
    struct dump_fence fence;
    char *folder;                           /* below the base */
    json_t *settings, *config, *rank_table; /* the last two may be NULL */
    const char *net_name;
    VECTOR(struct dump_rank) ranks; /* by id; never empty */
    int64_t total_steps;
    uint64_t stamp; /* is another once a job has added steps, or written the dump anew */

    size_t unreadable_graphs;
    struct error first_graph_fault;

    struct {
        struct arena arena;
        const char *path;
        DIR *folder;
        size_t entries, ranks; /* so far */
    } opening;
};

/* These find the ranks and read the settings; loader.h does the rest. NOT_A_DUMP or BAD_DUMP_SETTINGS on
 * failure. */
struct dump *dump_new(struct dump_fence fence, struct span folder, struct error *err);
enum outcome dump_open_step(struct dump *dump, struct error *err);
void dump_free(struct dump *dump); /* accepts NULL */

/* False, with NOT_A_DUMP, if its folder has gone since it was opened. */
bool dump_is_there(const struct dump *dump, struct error *err);

const char *dump_device_target(const struct dump *dump);
const char *dump_version(const struct dump *dump); /* MindSpore's, or NULL */

struct dump_rank *dump_find_rank(const struct dump *dump, int64_t id);          /* or NULL */
struct dump_root *dump_find_root(const struct dump_rank *rank, int64_t number); /* or NULL */
int64_t dump_root_of(const struct graph *graph);

/* The index of the first that is not below `iteration`. */
size_t dump_seek_iteration(const iterations *list, int64_t iteration);
bool dump_has_iteration(const iterations *list, int64_t iteration);

/* The first iteration from this one on that has a folder, or NO_ITERATION. */
int64_t dump_next_iteration(const struct dump_rank *rank, int64_t from);

/* The run of that root before this one, or NO_ITERATION. */
int64_t dump_previous_run(const struct dump_root *root, int64_t iteration);

/* The real path of something in the dump, in the arena. NULL if it is absent or leads outside the fence. */
PRINTF_LIKE(4, 5)
const char *dump_path(const struct dump *dump, struct arena *arena, struct error *err, const char *format,
                      ...);

/* NULL likewise. */
PRINTF_LIKE(2, 3) DIR *dump_open_folder(const struct dump *dump, const char *format, ...);

/* A file of a rank's .dump_metadata. The caller owns it. */
json_t *dump_read_metadata(const struct dump *dump, const struct dump_rank *rank, const char *name,
                           struct error *err);
