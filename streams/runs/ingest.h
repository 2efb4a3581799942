/* From one record of a run's file to samples, lineage or explanations. */
#pragma once

#include "proto/histogram.h"
#include "streams/runs/run.h"

/* Set the first three, and leave the rest zero until ingest_end. */
struct ingest {
    struct run *run;
    struct log_file *file;
    uint64_t *serials; /* the store's counter, for editions and graphs */

    struct event event;
    struct span payload;
    uint64_t offset;
    struct histogram histogram;
    struct buffer name;
};

/* A record_callback, whose subject is a struct ingest. */
const char *ingest_record(void *subject, struct span payload, uint64_t offset);

void ingest_end(struct ingest *ingest);
