/* From a run's file to samples, lineage or explanations. */
#pragma once

#include "proto/histogram.h"
#include "streams/runs/run.h"

/* Set the first four, and leave the rest zero until ingest_end. */
struct ingest {
    struct run *run;
    struct log_file *file;
    uint64_t *serials;      /* the store's counter, for editions and graphs */
    struct buffer *scratch; /* kept between turns */

    struct event event;
    struct span payload;
    uint64_t offset;
    struct histogram histogram;
    struct buffer name;
};

/* For struct log_format. Each is in ingest.c, or in the file of its name. */
enum outcome ingest_records(struct ingest *ingest, int fd);
enum outcome ingest_model(struct ingest *ingest, int fd);
enum outcome ingest_embeddings(struct ingest *ingest, int fd);
enum outcome ingest_rows(struct ingest *ingest, int fd);
enum outcome ingest_table(struct ingest *ingest, int fd);
enum outcome ingest_trainer(struct ingest *ingest, int fd);
enum outcome ingest_settings(struct ingest *ingest, int fd);
enum outcome ingest_mlflow_metric(struct ingest *ingest, int fd);
enum outcome ingest_mlflow_parameter(struct ingest *ingest, int fd);
enum outcome ingest_mlflow_meta(struct ingest *ingest, int fd);

/* For a format's own reader: adds a point to a curve, at `event.step` and `event.wall_time`. Always true. */
bool ingest_scalar(struct ingest *ingest, struct span name, double value);

/* The whole of a reader for a format with a line for each step. `take` is false for a damaged line. */
enum outcome ingest_text_lines(struct ingest *ingest, int fd,
                               bool (*take)(struct ingest *, struct span line));

/* Gives up to `count` bytes of the file, in the scratch buffer. */
struct span ingest_text_read(struct ingest *ingest, int fd, uint64_t offset, size_t count);

/* Gives all of a small file, in the scratch buffer. False, with the damage noted, for a large one. */
bool ingest_text_whole(struct ingest *ingest, int fd, struct span *text);

/* A file's settings as an object, which the caller owns. NULL, with the damage noted, if it is no YAML. */
json_t *ingest_settings_read(struct ingest *ingest, int fd);

/* A record_callback, whose subject is a struct ingest. */
const char *ingest_record(void *subject, struct span payload, uint64_t offset);

void ingest_end(struct ingest *ingest);
