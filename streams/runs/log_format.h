/* The kinds of log file: how each is known by its name, and how it is read. */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum log_kind {
    LOG_MLFLOW_METRIC,
    LOG_MLFLOW_PARAMETER,
    LOG_TENSORBOARD,
    LOG_EXPLAIN,
    LOG_LINEAGE,
    LOG_SUMMARY,
    LOG_MODEL,
    LOG_CURVES,
    LOG_TABLE,
    LOG_TRAINER,
    LOG_SETTINGS,
    LOG_MLFLOW_META,
    LOG_EMBEDDINGS,
    LOG_NONE
};

#define MLFLOW_METRICS "metrics"
#define MLFLOW_PARAMETERS "params"

struct ingest;

struct log_format {
    bool (*is_named)(struct span name);
    /* Reads a piece from `file->reader.offset` on, and moves that. DONE when it can do no more with a file of
     * `file->size` bytes. FAILED, with no error, if what was read earlier has changed. */
    enum outcome (*read_step)(struct ingest *ingest, int fd);
    const char *time_follows; /* the word before the start time in its name, or NULL */
    const char *names;        /* instead of `is_named`: its files have one of these, written "a|b" */
    const char *below;        /* instead of `is_named`: it is any file below this folder of the run */
    bool holds_samples;       /* which are dropped when such a file is rewritten or removed */
    bool is_found_deep;       /* else only in the base folder and its children */
    bool is_read_whole;       /* again, after any change */
    bool is_accessory;        /* it makes no run by itself */
};

extern const struct log_format LOG_FORMATS[LOG_NONE];

enum log_kind log_format_of(struct span path);                       /* below the run; the first that fits */
int64_t log_format_start_time(enum log_kind kind, struct span name); /* 0 if it has none */
