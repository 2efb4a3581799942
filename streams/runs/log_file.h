/* One file of a run: what its name says, and how far it has been read. */
#pragma once

#include <sys/stat.h>

#include "proto/lineage.h"
#include "proto/record.h"
#include "streams/runs/log_format.h"

/* Bytes that stay on disk. */
struct extent {
    uint64_t offset, length;
};

enum graph_mode { GRAPH_PLAIN, GRAPH_OPTIMISED, GRAPH_MODES };

/* The last graph in a file. It is built once in each mode, to learn whether it gives a tree. */
struct file_graph {
    struct extent extent; /* of the GraphProto or GraphDef, or of the whole of a model file */
    uint64_t serial;      /* differs from that of every other graph; 0 for none */
    unsigned modes_tried;
    bool has_tree[GRAPH_MODES];
    bool is_keras; /* the extent is a Keras model's JSON */
};

struct log_file {
    char *path;
    const char *name; /* the end of `path`, from the run's folder on */
    enum log_kind kind;
    int64_t timestamp; /* in its name; 0 for none */

    /* As the scan last saw it. */
    ino_t inode;
    uint64_t size;
    double modified, changed;
    bool is_listed;

    bool is_behind; /* it has changed since it was last read to its end */
    bool is_unreadable;
    struct record_reader reader;
    struct file_graph graph;
    struct lineage_events lineage;
    const char *passed_over; /* why it is not read, as a literal that follows its name; or NULL */
    const char *title;       /* the name that it gives its run, or NULL */
    uint32_t fingerprint;    /* of its first record or row, by which a run is known again; 0 until then */

    void *state; /* of its format's reader, in the arena */
    struct arena arena;
    struct buffer heading; /* of a job's curves: the tags of its columns, each before a tab */
    int64_t rank;          /* for which those tags are named, unless it is 0 */
};

struct log_file *log_file_new(const char *folder, const char *name);
void log_file_free(struct log_file *file);

/* Forgets all that has been read from it. */
void log_file_rewind(struct log_file *file);

/* -1 if it cannot be opened, or is no longer the file that the scan saw. */
int log_file_open(const char *path, ino_t inode);

/* Which of two files is of an earlier start of the training. 0 for the ranks of one start. */
int log_file_compare_starts(const struct log_file *a, const struct log_file *b);

/* The order of reading, for qsort on pointers. */
int log_file_compare(const void *a, const void *b);

/* Its first fault. The reason is NULL if it has none. */
struct damage log_file_damage(const struct log_file *file);

static inline double log_file_seconds(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
