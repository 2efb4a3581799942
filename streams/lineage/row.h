/* A run's row in the lineage table, made from its files when it is asked for. */
#pragma once

#include "streams/runs/runs.h"

#define LINEAGE_METRIC_PREFIX "metric/"
#define LINEAGE_USER_PREFIX "user_defined/"

/* Which filters a column takes. */
enum column_class { COLUMN_TEXT, COLUMN_INTEGER, COLUMN_NUMBER, COLUMN_ANY };

struct lineage_column {
    const char *name;
    enum column_class class;
};

/* The members that every row has, other than its id, its metrics and its user values. */
enum { LINEAGE_COLUMN_COUNT = 14 };
extern const struct lineage_column LINEAGE_COLUMNS[LINEAGE_COLUMN_COUNT];

/* It owns its four objects, which do not change with the run. */
struct lineage_row {
    json_t *columns; /* those that are set */
    json_t *metrics;
    json_t *user;
    json_t *pipeline;
    bool is_tensorboard; /* then the metrics are the last scalars */
};

/* False, with nothing to free, if the run has no row. */
bool lineage_row_build(struct lineage_row *row, struct run *run);
void lineage_row_free(struct lineage_row *row);

/* Its settings from files other than MindSpore's, which the caller owns; or NULL. */
json_t *lineage_row_hparams(const struct run *run);

/* Sets `dataset_mark`, which rows share exactly when their pipelines are equal. */
void lineage_row_mark(struct lineage_row *row, struct runs *runs);

/* Takes a plain column, "metric/KEY" or "user_defined/KEY". */
bool lineage_row_column_class(const char *name, enum column_class *class);
json_t *lineage_row_get(const struct lineage_row *row, const char *name); /* NULL if it is not set */
