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

/* For struct log_format: files of checksummed records, a job's rows of numbers, and a file that is one graph.
 */
enum outcome ingest_rows(struct ingest *ingest, int fd);
enum outcome ingest_records(struct ingest *ingest, int fd);
enum outcome ingest_model(struct ingest *ingest, int fd);

/* For a format's own reader: adds a point to a curve, at `event.step` and `event.wall_time`. Always true. */
bool ingest_scalar(struct ingest *ingest, struct span name, double value);

/* A record_callback, whose subject is a struct ingest. */
const char *ingest_record(void *subject, struct span payload, uint64_t offset);

void ingest_end(struct ingest *ingest);
